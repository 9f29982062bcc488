"""The ledger goes by what a provider states about itself, and never by its name."""

import re
import subprocess
import sys
from importlib.resources import files

import pytest

from ledger.domain.common.errors import BadInput
from ledger.domain.order_stream.events import RefundHeld
from ledger.domain.orders.provider import Traits
from ledger.domain.projections.bookings import evolve_and_book
from ledger.finance.replay import replay
from tests.support.documents import POLICY, card, proposal

ACQUIRER = {"acquirer": Traits(lists_every_refund=True, own_payments_only=True)}


def allowing(method):
    return POLICY.replace("[reasons.damaged]", f'[reasons.damaged]\nrefund_to = ["{method}"]')


def test_only_the_record_of_earlier_releases_names_a_provider():
    sources = [path for path in files("ledger").rglob("*") if path.suffix in (".py", ".sql")]
    naming = [path.name for path in sources if re.search(r"""['"]stripe['"]|STRIPE""", path.read_text())]

    assert naming == ["earlier_releases.py"]


def test_knowing_the_traits_loads_no_sdk():
    check = "import sys, refund_ledger.runtime.database; assert 'stripe' not in sys.modules"

    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.parametrize("command", ["check", "publish"])
def test_stripe_is_no_method_to_refund_to(shop, cli, write, command):
    run = cli("policy", command, write("policy.toml", allowing("stripe")))

    assert (run.code, "Stripe refunds only its own payments" in " ".join(run.err.split())) == (2, True)


def test_nor_is_any_provider_that_refunds_only_its_own_payments(shop):
    shop.ledger.store.traits = ACQUIRER

    with pytest.raises(BadInput, match="Acquirer refunds only its own payments"):
        shop.ledger.admin.publish(allowing("acquirer"))


def test_such_a_provider_is_never_sent_anothers_refund(shop):
    with shop.ledger.store.read() as transaction:
        payer_for = transaction.context.payer_for

    assert (payer_for("stripe", "stripe"), payer_for("stripe", "gift_card")) == ("stripe", "manual")


@pytest.mark.parametrize(("provider", "without_the_trait"), [("acquirer", "acquirer"), ("stripe", "manual")])
def test_a_payout_by_hand_is_booked_by_the_trait_that_its_leg_recorded(shop, provider, without_the_trait):
    shop.ledger.store.traits = {provider: ACQUIRER["acquirer"]}
    shop.ledger.store._providers = frozenset()
    shop.add_order(payments=[card("pay_1", 10_000, provider=provider)])
    shop.command(shop.pay(shop.propose(proposal())), "record_payout", reference="wire-7")
    events = [entry.event for entry in replay(shop.ledger.store, "order:1001")]
    as_once_stored = [
        RefundHeld(**event.model_dump(exclude={"legs": {0: {"method_lists_every_refund"}}}))
        if isinstance(event, RefundHeld)
        else event
        for event in events
    ]

    assert evolve_and_book(None, events).ours[-1].provider == "manual"
    assert evolve_and_book(None, as_once_stored).ours[-1].provider == without_the_trait


def test_a_payment_whose_capture_is_unconfirmed_is_read(shop):
    shop.add_order("sure")
    shop.add_order(payments=[card("pi_1001", 10_000, capture_unconfirmed=True)])
    shop.stripe.add_payment("pi_1001", 10_000, "usd", captured=4000)
    assert shop.sql("SELECT order_id, payment FROM ledger.due_reads") == [("1001", "pi_1001")]

    shop.sync.read_next()

    assert shop.balance().captured == 4000

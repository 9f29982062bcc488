"""The connector against Stripe's test mode, in which it makes payments with Stripe's test cards."""

import os
import time
from datetime import timedelta

import pytest

from activities.reconciler import Account, Reconciler
from ledger.domain.orders.order_format import parse_order
from ledger.finance.periods import Period
from refund_ledger.providers.stripe import connection
from refund_ledger.providers.stripe.gateway import stripe_client
from tests.support import documents
from tests.support.documents import proposal
from tests.support.shop import Shop

API_KEY = os.environ.get("LIVE_STRIPE_API_KEY", "")
# Its money is available at once, so a refund does not wait for the balance.
GOOD_CARD = "pm_card_bypassPending"

pytestmark = pytest.mark.skipif(
    not API_KEY.startswith(("sk_test_", "rk_test_")),
    reason="Set LIVE_STRIPE_API_KEY to a key that starts with sk_test_ or rk_test_.",
)


@pytest.fixture
def shop(shop, configure, monkeypatch):
    """The same ledger, with Stripe in place of its simulator."""
    monkeypatch.delenv("REFUND_LEDGER_STRIPE_API_BASE")
    live = Shop(configure(stripe_api_key=API_KEY, simulated=False), None, shop.clock)
    with live.ledger:
        yield live


@pytest.fixture
def api():
    return stripe_client(API_KEY, None, timedelta(seconds=30)).v1


def take_payment(api, card=GOOD_CARD):
    without_redirects = {"enabled": True, "allow_redirects": "never"}
    payment = {"amount": 10_000, "currency": "usd", "payment_method": card, "confirm": True}
    intent = api.payment_intents.create(payment | {"automatic_payment_methods": without_redirects})
    assert (intent.status, intent.livemode) == ("succeeded", False)
    return intent.id


def add_order(shop, intent_id):
    shop.ledger.orders.record(parse_order(documents.order(payments=[documents.card(intent_id, 10_000)])))
    return intent_id


def soon(condition, minutes=1):
    for _ in range(minutes * 30):
        if result := condition():
            return result
        time.sleep(2)
    return pytest.fail(f"Still waiting after {minutes} min.")


def read(shop):
    order = shop.ledger.orders.get("1001").order
    return shop.payer.read("1001", order.payments[0].of(order), thorough=True)[0]


def paid(shop, verdict):
    soon(lambda: shop.pay(verdict).status == "succeeded")
    return shop.now(verdict)


def test_the_key_has_what_it_needs(shop):
    assert [text for passed, text in connection.check(shop.settings, True) if not passed] == []


def test_a_refund_is_listed_with_our_ids_and_its_key_pays_once(shop, api):
    add_order(shop, take_payment(api))
    verdict = paid(shop, shop.propose(proposal()))
    [leg] = shop.ledger.refunds.get(verdict.refund_id).refund.legs

    assert shop.providers["stripe"].send(leg.instruction).reference == leg.receipt.reference
    assert [(each.leg_id, each.amount) for each in read(shop).refunds] == [(leg.plan.leg_id, 3000)]


def test_a_late_failure_and_its_retry(shop, api):
    """Every refund to this card succeeds, and fails some minutes later. So will the retry."""
    add_order(shop, take_payment(api, "pm_card_refundFail"))
    verdict = shop.propose(proposal())
    shop.pay(verdict)
    soon(lambda: any(each.failed for each in read(shop).refunds), minutes=10)
    assert (shop.queue(verdict), shop.balance().refunded) == ("owed", 0)

    assert shop.command(verdict, "retry") is None
    shop.pay(verdict)
    first, second = read(shop).refunds
    assert (first.failed, second.amount) == (True, 3000)
    assert second.leg_id not in (None, first.leg_id)


def test_a_refund_made_elsewhere_stops_a_send(shop, api):
    intent_id = add_order(shop, take_payment(api))
    verdict = shop.propose(proposal())
    api.refunds.create({"payment_intent": intent_id, "amount": 3000})

    assert shop.pay(verdict).reasons == ["refunded_since_approval"]
    assert [each.leg_id for each in read(shop).refunds] == [None]


def test_a_dispute_stops_a_send(shop, api):
    intent_id = add_order(shop, take_payment(api, "pm_card_createDispute"))
    verdict = shop.propose(proposal())
    soon(lambda: api.disputes.list({"payment_intent": intent_id}).data)

    assert [leg.status for leg in shop.pay(verdict).legs] == ["failed"]
    snapshot = read(shop)
    assert ([dispute.status for dispute in snapshot.disputes], snapshot.refunds) == (["open"], ())


def test_a_refund_is_matched_in_a_reconciliation(shop, api):
    add_order(shop, take_payment(api))
    paid(shop, shop.propose(proposal()))
    period, reconciler = Period(shop.clock() - timedelta(days=1)), Reconciler(shop.ledger, shop.providers)

    def kinds():
        findings = reconciler.against_api(period, [Account("stripe")], lambda count: None).findings
        # The account also has the refunds of earlier runs, which belong to no order of this ledger.
        return [each.kind for each in findings if each.order_id == "1001"]

    soon(lambda: kinds() == ["matched"])

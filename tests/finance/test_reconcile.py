import json
from datetime import timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest

from activities.reconciler import Reconciler
from ledger.finance.periods import Period
from ledger.finance.reconcile import raise_exceptions
from ledger.finance.statement import Line
from refund_ledger.providers.stripe.simulator import Fault
from tests.support.documents import card, proposal
from tests.support.waiting import eventually, made_schedule

JANUARY = ("reconcile", "--month", "2025-01", "--json")
DEFAULT = ("balance_transaction_id", "created", "currency", "gross", "fee", "net", "reporting_category")
WITH_IDS = (*DEFAULT, "source_id", "refund_metadata[ledger_leg_id]")


def paid(shop, order_id, amount, *faults, **order):
    shop.add_order(
        order_id,
        order_id,
        prices=[amount, 9000],
        placed_at=shop.clock(),
        delivered_at=None,
        **order,
    )
    shop.stripe.inject(*faults)
    return shop.pay(shop.propose(proposal(order_id=order_id, customer_id=order_id)))


def sync(shop, order_id):
    [payment] = shop.ledger.orders.get(order_id).order.payments
    shop.payer.read(order_id, payment)


@pytest.fixture
def tidy(shop, go_to):
    """A January with nothing wrong, and all that can look as if something were."""
    go_to("2024-12-28T12:00:00")
    december = paid(shop, "december", 1100)
    go_to("2025-01-10T12:00:00")
    paid(shop, "plain", 1200)
    paid(shop, "failed", 1300, Fault.FAIL)
    paid(shop, "connected", 1350, payments=[card("pi_c", 10_350, account="acct_1")])
    shop.stripe.refund_in_dashboard("pi_plain", 140)
    shop.stripe.move_refund(december.legs[0].reference, "failed")
    sync(shop, "plain"), sync(shop, "december")
    go_to("2025-02-05T12:00:00")
    paid(shop, "february", 1500)


@pytest.fixture
def planted(shop, tidy, go_to, monkeypatch):
    """One difference of each kind."""
    go_to("2025-01-12T12:00:00")
    unknown = paid(shop, "missing_at_stripe", 2100, Fault.DROP_REQUEST)
    shop.command(unknown, "resolve", outcome="paid", reference="re_never_made")
    shop.stripe.add_payment("pi_not_an_order", 9000, "usd")
    shop.stripe.refund_in_dashboard("pi_not_an_order", 2200)
    send = shop.providers["stripe"].send
    with monkeypatch.context() as patch:
        patch.setattr(
            shop.providers["stripe"],
            "send",
            lambda order: send(order.model_copy(update={"amount": 2301})).model_copy(update={"amount": 2300}),
        )
        paid(shop, "different_amount", 2300)
    bounced = paid(shop, "different_status", 2400)
    twice = paid(shop, "duplicate", 2500)
    go_to("2025-01-13T12:00:00")
    shop.stripe.move_refund(bounced.legs[0].reference, "failed")
    shop.stripe.refund_in_dashboard("pi_duplicate", 2500, {"ledger_leg_id": twice.legs[0].leg_id})
    go_to("2025-01-31T23:00:00")
    slow = paid(shop, "timing", 2600, Fault.PENDING)
    go_to("2025-02-01T01:00:00")
    shop.stripe.move_refund(slow.legs[0].reference, "succeeded")
    sync(shop, "timing")
    go_to("2025-02-05T13:00:00")


def report(shop, write, **options):
    return "--csv", write("report.csv", shop.stripe.balance_report(**options)), "--time-zone", "UTC"


def found(run):
    return sorted((finding["kind"], finding["order_id"]) for finding in json.loads(run.out)["findings"])


EXPECTED = sorted(
    [
        ("missing_in_ledger", None),
        *(
            (kind, kind)
            for kind in ("missing_at_stripe", "different_amount", "different_status", "duplicate", "timing")
        ),
    ],
    key=str,
)


def test_a_tidy_month_has_no_differences(shop, tidy, cli, write):
    assert cli(*JANUARY).json["counts"]["matched"] == 4
    assert cli(*JANUARY).json["findings"] == []
    assert cli(*JANUARY, *report(shop, write)).json["findings"] == []
    assert (
        cli(*JANUARY, *report(shop, write, account="acct_1"), "--account", "acct_1").json["counts"]["matched"]
        == 1
    )


def test_another_settlement_currency_is_no_mismatch(shop, tidy, cli, write):
    assert cli(*JANUARY, *report(shop, write, settle_in=("chf", Decimal("0.91")))).json["findings"] == []


@pytest.mark.parametrize("source", ["api", "csv"])
def test_one_difference_of_each_kind_is_found_and_nothing_else(shop, planted, cli, write, source):
    run = cli(*JANUARY, *(report(shop, write, columns=WITH_IDS) if source == "csv" else ()))

    assert (run.code, found(run)) == (1, EXPECTED)


def test_the_default_columns_are_joined_on_the_balance_transaction(shop, planted, cli, write):
    rows = shop.stripe.balance_report().splitlines()
    # With no metadata a second payment looks like a stranger's, so here the duplicate is a repeated row.
    first, second = (row for row in rows if "-25.00" in row)
    rows[rows.index(second)] = first

    assert found(cli(*JANUARY, "--csv", write("report.csv", *rows), "--time-zone", "UTC")) == EXPECTED


def test_the_api_looks_back_for_late_failures(shop, tidy, go_to, cli):
    shop.stripe.move_refund(shop.stripe.refunds("pi_plain")[0]["id"], "failed")

    assert found(cli("reconcile", "--month", "2025-02", "--json")) == [("different_status", "plain")]


def test_differences_become_exceptions_once_and_are_resolved_with_a_note(shop, planted, cli):
    shop.key()
    runs = [cli(*JANUARY, "--dry-run"), cli(*JANUARY), cli(*JANUARY)]
    assert [json.loads(run.out)["raised"] for run in runs] == [0, 5, 0]

    for row in cli("exceptions", "list", "--json").json:
        assert (
            cli("exceptions", "resolve", row["discrepancy_id"], "--note", "Rang Stripe", "--as", "admin").code
            == 0
        )

    assert cli("exceptions", "resolve", row["discrepancy_id"], "--note", "Again").code == 1
    assert (json.loads(cli(*JANUARY).out)["raised"], shop.exceptions()) == (0, [])
    assert shop.events("order:duplicate")[-2:] == ["DiscrepancyRaised", "DiscrepancyResolved"]
    assert "Rang" not in str(shop.sql("SELECT data FROM ledger.events"))


def test_stripe_is_paged(shop, cli):
    shop.stripe.add_payment("pi_1", 9000, "usd")
    for _ in range(205):
        shop.stripe.refund_in_dashboard("pi_1", 1)

    assert json.loads(cli("reconcile", "--dry-run", "--json").out)["counts"]["missing_in_ledger"] == 205


async def test_a_schedule_reconciles_daily(shop, temporal):
    shop.clock.skip(days=-2)
    shop.stripe.add_payment("pi_1", 9000, "usd")
    shop.stripe.refund_in_dashboard("pi_1", 100)
    schedule = await made_schedule(temporal, "refund-reconciler")

    await schedule.trigger()

    assert (await schedule.describe()).schedule.spec.intervals[0].every == timedelta(days=1)
    assert await eventually(shop.exceptions) == ["missing_in_ledger"]


def test_a_dashboard_refund_that_fails_next_month_is_matched(shop, tidy, cli, write):
    shop.stripe.move_refund(shop.stripe.refunds("pi_plain")[1]["id"], "failed")
    sync(shop, "plain")

    assert cli("reconcile", "--month", "2025-02", "--json", *report(shop, write)).json["findings"] == []


def test_every_provider_that_gives_a_statement_is_reconciled(shop, tidy):
    stranger = Line("its API", "refund", shop.clock(), Decimal(5), "USD", reference="1", status="succeeded")
    listing = SimpleNamespace(statement=lambda start, end, account: [stranger])
    providers = shop.providers | {"wallet": listing, "bank": listing, "gift_card": SimpleNamespace()}
    reconciler = Reconciler(shop.ledger, providers)

    result = reconciler.against_api(Period(), reconciler.accounts(), lambda count: None)

    assert reconciler.accounts() == [("bank", ""), ("stripe", ""), ("stripe", "acct_1"), ("wallet", "")]
    assert (result.counts["missing_at_wallet"], result.counts["missing_in_ledger"]) == (0, 2)
    assert raise_exceptions(shop.ledger, result.differences) == 2


def test_a_provider_that_cannot_be_reconciled_says_why(shop, cli, write, monkeypatch):
    assert cli(*JANUARY, "--provider", "stripe").code == 0
    assert "gives no statement" in cli(*JANUARY, "--provider", "gift_card").err
    assert "only Stripe's reports" in cli(*JANUARY, "--provider", "gift_card", *report(shop, write)).err
    monkeypatch.delenv("REFUND_LEDGER_STRIPE_API_KEY")
    assert "REFUND_LEDGER_STRIPE_API_KEY" in cli(*JANUARY).err

"""What left a provider without the ledger: refunds made elsewhere and disputes, beside our own."""

import csv
import io
import json
import shutil
import subprocess
from decimal import Decimal

import pytest

from ledger.finance import closing
from ledger.finance.verify import verify
from refund_ledger.providers.stripe.simulator import Fault
from tests.finance.test_books import DATES, refund, totals
from tests.support.documents import POLICY, card, goodwill, proposal

STRIPE, MANUAL = ("USD", "assets:stripe"), ("USD", "assets:manual")
ELSEWHERE, DISPUTES = ("USD", "revenue:refunds made elsewhere"), ("USD", "expenses:disputes")


def read(shop, *order_ids):
    for order_id in order_ids:
        shop.payer.read(order_id, shop.ledger.orders.get(order_id).order.payments[0], thorough=True)


def lines(cli, month):
    """Ours, made elsewhere, came back, disputes and their total, by provider."""
    rows = cli("close", month, "--preview", "--json").json["providers"]
    return {row["provider"]: tuple(row.values())[2:] for row in rows}


def moved(cli, *period):
    return {account: amount for account, amount in totals(cli, *period).items() if amount}


def reported_refunds(shop, month):
    rows = csv.DictReader(io.StringIO(shop.stripe.balance_report()))
    refunds = (row for row in rows if row["reporting_category"].startswith("refund"))
    return sum(Decimal(row["gross"]) for row in refunds if row["created"].startswith(month))


@pytest.fixture
def january(shop, go_to):
    """We pay 30.00 twice, staff pay 12.00 and 7.00, one of each comes back, and 45.00 is disputed."""
    go_to("2025-01-10T12:00:00")
    refund(shop, "ours")
    bounced = refund(shop, "bounced")
    for order_id in ("dashboard", "disputed"):
        shop.add_order(order_id, **DATES)
    kept, failing = (shop.stripe.refund_in_dashboard("pi_dashboard", amount) for amount in (1200, 700))
    dispute = shop.stripe.open_dispute("pi_disputed", 4500)
    read(shop, "dashboard", "disputed")
    go_to("2025-01-20T12:00:00")
    shop.stripe.move_refund(bounced.legs[0].reference, "failed")
    shop.stripe.move_refund(failing["id"], "failed")
    dispute = shop.stripe.move_dispute(dispute["id"], "lost")
    read(shop, "bounced", "dashboard", "disputed")
    go_to("2025-02-03T12:00:00")
    return {"kept": kept, "dispute": dispute}


def test_the_journals_stripe_account_equals_stripes_own_figures(shop, january, cli):
    # The simulator's report has no rows for disputes, so that amount is the dispute's own.
    at_stripe = reported_refunds(shop, "2025-01") - Decimal(january["dispute"]["amount"]) / 100
    journal = totals(cli, "--month", "2025-01")

    assert (journal[STRIPE], journal[ELSEWHERE], journal[DISPUTES]) == (at_stripe, 12, 45)
    assert lines(cli, "2025-01") == {"stripe": (6000, 1900, 3700, 4500, -at_stripe * 100)}
    assert (
        "Paid out of stripe: ours $60.00, made elsewhere $19.00, came back $37.00, disputes $45.00, "
        "total $87.00"
    ) in cli("close", "2025-01").out


def test_each_entry_balances_in_the_accounts_that_the_policy_names(shop, january, cli):
    shop.ledger.admin.publish(POLICY + '[accounting]\nmade_elsewhere = "4910"\ndisputes = "6120"')
    entries = [json.loads(line) for line in cli("journal", "--json").out.splitlines()]
    external = [entry for entry in entries if entry["order_id"] in ("dashboard", "disputed")]

    assert len({entry["entry"] for entry in entries}) == len(entries)
    assert all(sum(posting["amount"] for posting in entry["postings"]) == 0 for entry in entries)
    assert [(entry["date"], entry["kind"], *entry["postings"][0].values()) for entry in external] == [
        ("2025-01-10", "made_elsewhere", "4910", 1200),
        ("2025-01-10", "made_elsewhere", "4910", 700),
        ("2025-01-10", "dispute", "6120", 4500),
        ("2025-01-20", "came_back", "4910", -700),
    ]


@pytest.mark.skipif(not shutil.which("hledger"), reason="hledger is not installed")
def test_hledger_gives_the_same_total(january, cli):
    journal = cli("journal", "--format", "hledger").out
    command = ["hledger", "-f", "-", "balance", "assets:stripe", "--no-total"]

    assert subprocess.check_output(command, input=journal, text=True).split()[0] == "-87.00"


def test_later_news_leaves_a_closed_month_alone(shop, january, go_to, cli):
    closing.close(shop.ledger.store, "2025-01")
    closed, journal = cli("close", "2025-01").out, cli("journal", "--month", "2025-01").out
    go_to("2025-01-25T12:00:00")
    shop.stripe.refund_in_dashboard("pi_dashboard", 500)
    go_to("2025-02-04T12:00:00")
    shop.stripe.move_refund(january["kept"]["id"], "failed")
    shop.stripe.move_dispute(january["dispute"]["id"], "won")

    read(shop, "dashboard", "disputed")

    assert (cli("close", "2025-01").out, cli("journal", "--month", "2025-01").out) == (closed, journal)
    assert lines(cli, "2025-02") == {"stripe": (0, 500, 1200, -4500, -5200)}


def test_a_month_that_an_earlier_release_closed_gains_no_entries(shop, january, cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(closing.figures, "by_provider", lambda *_: None)
        closing.close(shop.ledger.store, "2025-01")
    shop.stripe.move_refund(january["kept"]["id"], "failed")
    read(shop, "dashboard")

    assert cli("close", "2025-01", "--json").json["providers"] is None
    assert not {ELSEWHERE, DISPUTES} & set(totals(cli, "--month", "2025-01"))
    assert moved(cli, "--month", "2025-02") == {STRIPE: 12, ELSEWHERE: -12}


def test_the_providers_lines_are_verified_and_rebuilt(shop, january, cli):
    closed = closing.close(shop.ledger.store, "2025-01")
    doctored = closed.model_copy(update={"providers": ()})
    with shop.ledger.store.snapshot() as transaction:
        assert closing.digest_of(transaction.connection, doctored) != closed.digest

    shop.sql("DELETE FROM ledger.external_bookings WHERE kind = 'dispute'")

    assert {problem.stream for problem in verify(shop.ledger.store).problems} == {"admin", "order:disputed"}
    assert cli("rebuild", "--json").json["repaired"] == 1


@pytest.mark.parametrize("is_read_first", [True, False])
def test_a_dashboard_refund_that_paid_one_of_ours_counts_once(shop, go_to, cli, is_read_first):
    go_to("2025-01-10T12:00:00")
    verdict = refund(shop, "1", Fault.FAIL)
    assert shop.command(verdict, "retry", manual=True) is None
    shop.pay(verdict)
    reference = shop.stripe.refund_in_dashboard("pi_1", 3000)["id"]
    if is_read_first:
        read(shop, "1")

    assert shop.command(verdict, "record_payout", reference=reference) is None
    read(shop, "1")

    assert moved(cli) == {("USD", "revenue:refunds"): 30, STRIPE: reported_refunds(shop, "2025-01")}
    assert lines(cli, "2025-01") == {"stripe": (3000, 0, 0, 0, 3000)}

    shop.stripe.move_refund(reference, "failed")
    read(shop, "1")

    assert lines(cli, "2025-01") == {"stripe": (3000, 0, 3000, 0, 0)}


def test_a_card_payment_refunded_by_bank_transfer_is_not_stripes_money(shop, cli):
    verdict = refund(shop, "1", Fault.FAIL, placed_at=shop.clock())
    shop.command(verdict, "retry", manual=True)
    shop.pay(verdict)

    assert shop.command(verdict, "record_payout", reference="wire-7") is None

    assert moved(cli) == {("USD", "revenue:refunds"): 30, MANUAL: -30}


def test_a_refund_that_is_recognised_a_month_later_leaves_both_months_tied(shop, go_to, cli):
    go_to("2025-01-30T12:00:00")
    verdict = refund(shop, "1", Fault.DROP_REQUEST)
    reference = shop.stripe.refund_in_dashboard("pi_1", 3000)["id"]
    read(shop, "1")
    go_to("2025-02-02T12:00:00")

    assert shop.command(verdict, "resolve", outcome="paid", reference=reference) is None

    assert lines(cli, "2025-01") == {"stripe": (0, 3000, 0, 0, 3000)}
    assert lines(cli, "2025-02") == {"stripe": (3000, -3000, 0, 0, 0)}


def test_one_that_had_failed_before_it_was_read_moves_no_later_month(shop, go_to, cli):
    go_to("2025-01-10T12:00:00")
    shop.add_order("1", **DATES)
    shop.stripe.move_refund(shop.stripe.refund_in_dashboard("pi_1", 700)["id"], "failed")
    go_to("2025-03-10T12:00:00")

    read(shop, "1")

    assert (lines(cli, "2025-01"), lines(cli, "2025-03")) == ({"stripe": (0, 700, 700, 0, 0)}, {})


def test_a_payment_that_covers_two_orders_is_booked_once(shop, cli):
    for order_id in "12":
        shop.add_order(order_id, payments=[card("pi_both", 10_000)])
    shop.stripe.refund_in_dashboard("pi_both", 700)
    shop.stripe.open_dispute("pi_both", 1000)

    read(shop, "2", "1")

    assert moved(cli) == {STRIPE: -17, ELSEWHERE: 7, DISPUTES: 10}


def test_an_inquiry_takes_no_money(shop, cli):
    shop.add_order("1")
    shop.stripe.open_dispute("pi_1", 1000, "warning_needs_response")

    read(shop, "1")

    assert totals(cli) == {}


def test_what_only_the_shop_lists_is_in_no_providers_account(shop, january, cli):
    listed = [
        {"reference": "cash", "amount": 800, "at": "2025-01-05T00:00:00Z"},
        {"reference": "perhaps a copy", "amount": 1200, "at": "2025-01-11T00:00:00Z"},
    ]
    before = lines(cli, "2025-01"), cli("journal").out

    shop.add_order("dashboard", refunds=listed, **DATES)

    assert (lines(cli, "2025-01"), cli("journal").out) == before
    assert "Listed only by the shop: proved $8.00, in doubt $12.00" in cli("close", "2025-01").out


def test_a_second_capture_that_is_given_back_is_neither_revenue_nor_tax(shop, cli):
    mug = [{"line_id": "a", "quantity": 1, "unit_price": 2000, "tax": 160}]
    twice = [card("pi_first", 2760), card("pi_second", 2760)]
    shop.add_order(lines=mug, shipping={"price": 600}, payments=twice)

    def pay(asked):
        verdict = shop.propose(asked)
        if verdict.tier == "review":
            assert shop.command(verdict, "approve") is None
        return shop.pay(verdict).amount

    assert pay(goodwill(2760)) == 2760
    assert moved(cli) == {("USD", "liabilities:overpayments"): Decimal("27.60"), STRIPE: Decimal("-27.60")}
    assert pay(proposal("a")) == 2160
    assert totals(cli)["USD", "liabilities:sales tax"] == Decimal("1.60")

"""The journal and the close, over a story of two months."""

import csv
import io
import json
import os
import shutil
import subprocess
from collections import Counter
from decimal import Decimal

import pytest

from ledger.finance.closing import close
from ledger.finance.journal_formats import csv_line
from refund_ledger.providers.stripe.simulator import Fault
from tests.support.documents import POLICY, card, gift_card, proposal

DATES = {"placed_at": "2025-01-02T00:00:00Z", "delivered_at": None}
TAXED = [{"line_id": "a", "quantity": 1, "unit_price": 3000, "tax": 570}]


def refund(shop, order_id, *faults, asking=None, **order):
    shop.add_order(order_id, order_id, **DATES | order)
    shop.stripe.inject(*faults)
    verdict = shop.propose(proposal(order_id=order_id, customer_id=order_id, **asking or {}))
    if verdict.tier == "review":
        shop.command(verdict, "approve")
    return shop.pay(verdict)


@pytest.fixture
def january(shop, go_to):
    """Paid 47.60 with tax and shipping, and 30.00 twice. Owed 30.00 by gift card, and 30.00 unknown."""
    go_to("2025-01-15T12:00:00")
    shipped = {"lines": TAXED, "shipping": {"price": 1000, "tax": 190}, "payments": [card("pi_taxed", 4760)]}
    verdicts = {
        "taxed": refund(shop, "taxed", asking={"shipping": True}, **shipped),
        "bounces": refund(shop, "bounces"),
        "formula": refund(shop, "=SUM(A1); x", payments=[card("pi_formula", 10_000)]),
        "gift": refund(shop, "gift", payments=[gift_card(10_000)]),
        "lost": refund(shop, "lost", Fault.LOSE_REPLY),
        "cancelled": refund(shop, "cancelled", asking={"reason": "unwanted"}),
    }
    shop.command(verdicts["cancelled"], "cancel")
    refund(shop, "dinars", prices=[18_600], currency="KWD")
    go_to("2025-02-03T12:00:00")
    return verdicts


def totals(cli, *period):
    sums = Counter()
    for row in csv.DictReader(io.StringIO(cli("journal", *period).out)):
        sums[row["currency"], row["account"]] += Decimal(row["debit"] or 0) - Decimal(row["credit"] or 0)
    return sums


def usd(cli, month, *flags):
    return tuple(cli("close", month, "--json", *flags).json["figures"]["USD"].values())


def test_each_entry_balances_and_splits_net_tax_and_shipping(january, cli):
    entries = [json.loads(line) for line in cli("journal", "--json").out.splitlines()]

    assert all(sum(posting["amount"] for posting in entry["postings"]) == 0 for entry in entries)
    assert [[tuple(p.values()) for p in e["postings"]] for e in entries if e["order_id"] == "taxed"] == [
        [
            ("revenue:refunds", 3000),
            ("liabilities:sales tax", 760),
            ("revenue:shipping refunds", 1000),
            ("liabilities:refunds payable", -4760),
        ],
        [("liabilities:refunds payable", 4760), ("assets:stripe", -4760)],
    ]
    assert [entry["kind"] for entry in entries if entry["order_id"] == "cancelled"] == [
        "approved",
        "released",
    ]


def test_a_worker_with_a_slow_clock_cannot_change_a_closed_month(shop, january, go_to, cli):
    journal = cli("journal", "--month", "2025-01").out
    close(shop.ledger.store, "2025-01")

    go_to("2025-01-31T23:59:00")
    refund(shop, "late")

    assert cli("journal", "--month", "2025-01").out == journal


def test_a_closed_month_never_changes(shop, january, cli):
    close(shop.ledger.store, "2025-01")
    assert usd(cli, "2025-01") == (0, 16_760, 10_760, 0, 6000)
    closed, journal = cli("close", "2025-01").out, cli("journal", "--month", "2025-01").out

    shop.stripe.move_refund(january["bounces"].legs[0].reference, "failed")
    shop.sync.catch_up(True, lambda changed: None)
    shop.command(january["gift"], "record_payout", reference="gc-9")
    shop.ledger.admin.publish(POLICY + '[accounting]\ntime_zone = "Asia/Tokyo"\nliability = "2100 Refunds"')

    assert (cli("close", "2025-01").out, cli("journal", "--month", "2025-01").out) == (closed, journal)
    # The lost reply was paid in January and heard of in February, so it posts there too.
    assert usd(cli, "2025-02") == (6000, 0, 6000, 3000, 3000)
    assert +totals(cli, "--month", "2025-02") == {("USD", "2100 Refunds"): 30}
    assert totals(cli, "--month", "2025-02")["USD", "assets:gift_card"] == -30


def test_before_the_close_a_payment_is_dated_by_when_stripe_made_it(shop, january, cli):
    shop.pay(january["lost"])

    assert usd(cli, "2025-01", "--preview") == (0, 16_760, 13_760, 0, 3000)


def test_a_failed_refund_is_owed_until_a_person_closes_it(shop, go_to, cli):
    go_to("2025-01-15T12:00:00")
    verdict = refund(shop, "1", Fault.FAIL)
    assert usd(cli, "2025-01", "--preview") == (0, 3000, 0, 0, 3000)

    shop.command(verdict, "resolve", outcome="closed")

    assert usd(cli, "2025-01", "--preview") == (0, 0, 0, 0, 0)


def test_the_time_zone_decides_the_day_and_the_month(shop, go_to, cli):
    shop.ledger.admin.publish(POLICY + '[accounting]\ntime_zone = "Asia/Tokyo"')
    go_to("2025-01-31T16:00:00")
    refund(shop, "1")

    assert cli("close", "2025-01", "--json").json["figures"] == {}
    assert totals(cli, "--from", "2025-02-01", "--to", "2025-02-01")["USD", "assets:stripe"] == -30


def test_only_a_month_that_has_ended_and_follows_the_last_close_can_be_closed(shop, cli):
    assert [cli("close", month).code for month in ("2199-01", "2025-02", "2025-01", "January")] == [
        1,
        0,
        1,
        2,
    ]


@pytest.mark.skipif(
    not shutil.which("hledger") and not os.environ.get("CI"), reason="hledger is not installed"
)
def test_hledger_accepts_the_journal_and_its_totals_equal_the_close(january, cli, tmp_path):
    figures = cli("close", "2025-01", "--json").json["figures"]
    cli("journal", "--month", "2025-01", "--format", "hledger", "--output", tmp_path / "refunds.journal")

    def balance(account, currency):
        command = [
            "hledger",
            "-f",
            tmp_path / "refunds.journal",
            "balance",
            account,
            f"cur:{currency}",
            "-O",
            "csv",
        ]
        return Decimal(subprocess.check_output(command, text=True).splitlines()[-1].split('"')[3].split()[0])

    for currency, unit in (("USD", 100), ("KWD", 1000)):
        assert -balance("refunds payable", currency) * unit == figures[currency]["closing"]
        assert (
            -balance("^assets", currency) * unit
            == figures[currency]["paid"] - figures[currency]["reversed"]
            > 0
        )
        assert balance("^revenue|tax", currency) * unit == figures[currency]["approved"]


def test_no_cell_can_run_as_a_formula(january, cli):
    assert '"\'=SUM(A1); x"' in cli("journal").out
    assert (
        csv_line(["+1", "-1", "@a", " \t=1", Decimal(-1), ""]) == '"\'+1","\'-1","\'@a","\' \t=1","-1",""\r\n'
    )


def test_a_new_time_zone_moves_nothing_into_or_out_of_closed_months(shop, go_to, cli):
    go_to("2025-01-01T02:00:00")
    refund(shop, "1", placed_at="2025-01-01T00:00:00Z")
    go_to("2025-03-01T02:00:00")
    refund(shop, "2", placed_at="2025-03-01T00:00:00Z")
    close(shop.ledger.store, "2025-02")

    shop.ledger.admin.publish(POLICY + '[accounting]\ntime_zone = "America/Los_Angeles"')

    assert usd(cli, "2025-01", "--preview") == (0, 3000, 3000, 0, 0)
    assert {row["date"] for row in csv.DictReader(io.StringIO(cli("journal").out))} == {
        "2025-01-01",
        "2025-03-01",
    }

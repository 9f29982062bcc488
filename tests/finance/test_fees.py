"""Fees in the journal and the close. Two speakers cost 100.00 each, with 10% of tax on top."""

import json
from collections import Counter

import pytest

from ledger.finance.closing import close
from refund_ledger.providers.stripe.simulator import Fault
from tests.domain.samples import items
from tests.support.documents import POLICY, card, gift_card, proposal

FEES = """
[[rules]]
name = "Fees"
when = {reason = ["unwanted"]}
set = {restocking_percent = 10, return_fee = {USD = "5.50"}}
"""
SPEAKERS = [{"line_id": "a", "quantity": 2, "unit_price": 10_000, "tax": 2_000}]
# 220.00, less 22.00 for restocking and 5.50 for the label. Those are 25.00 before tax.
IN_FULL = {"revenue:refunds": 20_000, "liabilities:sales tax": 1_750, "revenue:return fees": -2_500}
OWED = "liabilities:refunds payable"


@pytest.fixture
def approve(shop):
    def ask_and_approve(*payments, **details):
        shop.ledger.admin.publish(POLICY + FEES)
        payments = list(payments) or [card("pi_1", 22_000)]
        shop.add_order(lines=SPEAKERS, payments=payments, placed_at="2025-01-02T00:00:00Z", delivered_at=None)
        verdict = shop.propose(proposal(reason="unwanted", items=items(a=2)))
        assert shop.command(verdict, "approve", **details) is None
        return shop.now(verdict)

    return ask_and_approve


def balances(cli):
    sums = Counter()
    for entry in map(json.loads, cli("journal", "--json").out.splitlines()):
        assert sum(posting["amount"] for posting in entry["postings"]) == 0
        sums.update({posting["account"]: posting["amount"] for posting in entry["postings"]})
    return {account: amount for account, amount in sums.items() if amount}


def test_the_tax_in_a_fee_stays_owed_and_a_cancellation_undoes_it_all(shop, approve, cli):
    verdict = approve()
    assert balances(cli) == IN_FULL | {OWED: -19_250}
    shop.command(verdict, "cancel")
    assert balances(cli) == {}


def test_a_cut_leaves_the_fees_as_they_were(approve, cli):
    approve(approved=11_000)
    cut = {"revenue:refunds": 12_500, "liabilities:sales tax": 1_000, OWED: -11_000}
    assert balances(cli) == IN_FULL | cut


def test_a_short_return_halves_the_restocking_and_keeps_the_label(shop, approve, cli):
    shop.command(approve(), "receive", items=items(a=1))
    assert balances(cli) == {
        "revenue:refunds": 10_000,
        "liabilities:sales tax": 850,
        "revenue:return fees": -1_500,
        OWED: -9_350,
    }


@pytest.mark.parametrize("ending", ["retry", "close"])
def test_fees_stand_while_a_failed_refund_is_owed(shop, approve, cli, ending):
    verdict = approve()
    shop.command(verdict, "receive")
    shop.stripe.inject(Fault.REFUSE)
    assert shop.pay(verdict).status == "failed"
    assert balances(cli) == IN_FULL | {OWED: -19_250}

    if ending == "retry":
        shop.command(verdict, "retry")
        shop.pay(verdict)
    else:
        shop.command(verdict, "resolve", outcome="closed")
    assert balances(cli) == (IN_FULL | {"assets:stripe": -19_250} if ending == "retry" else {})


def test_split_payments_book_the_fees_once_and_keep_them_if_one_part_is_closed(shop, approve, cli):
    verdict = approve(card("pi_1", 11_000), gift_card(11_000))
    shop.command(verdict, "receive")
    shop.pay(verdict)
    assert balances(cli) == IN_FULL | {"assets:stripe": -11_000, OWED: -8_250}

    assert shop.command(verdict, "resolve", outcome="unpaid") is None
    assert shop.command(verdict, "resolve", outcome="closed") is None
    paid = {"revenue:refunds": 12_500, "liabilities:sales tax": 1_000, "assets:stripe": -11_000}
    assert (balances(cli), shop.balance().fees) == (IN_FULL | paid, 2_750)


def test_a_closed_month_shows_its_fees_whatever_comes_later(shop, approve, cli, go_to):
    go_to("2025-01-15T12:00:00")
    verdict = approve()
    go_to("2025-02-03T12:00:00")
    close(shop.ledger.store, "2025-01")
    assert "Fees kept, before tax: $25.00" in cli("close", "2025-01").out

    assert shop.command(verdict, "cancel") is None
    fees = [cli("close", month, "--preview", "--json").json["fees"] for month in ("2025-01", "2025-02")]
    assert fees == [{"USD": 2_500}, {"USD": -2_500}]

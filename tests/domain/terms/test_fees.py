"""Fees and replacements. The mugs are 20.00 each, with 1.60 of tax."""

import pytest

from ledger.domain.orders.provider import Refusal
from ledger.domain.projections.bookings import evolve_and_book
from tests.domain.samples import items, line, order_of
from tests.domain.terms.shops import OPEN, ShopWith, rule

FEES = OPEN + rule(
    'restocking_percent = 15, return_fee = {USD = "6.95"}, return_required = true', 'reason = ["damaged"]'
)


@pytest.fixture
def shop():
    return ShopWith(text=FEES)


def test_a_quote_gives_the_fees_and_the_refund_keeps_their_tax(shop):
    quote = shop.quote()
    assert (quote.amount, quote.fees) == (2160 - 324 - 695, 324 + 695)

    verdict = shop.confirm(quote.quote_id)

    [share] = shop.refund.shares
    assert (verdict.amount, verdict.fees, share.tax, share.fee_tax) == (1141, 1019, 85, 75)


def test_fees_cannot_be_claimed_later_in_any_way(shop):
    shop.propose(items=items(mug=2))
    assert shop.state.balance.refundable == 500
    assert shop.propose(reason="checked").reasons == ["already_refunded"]
    assert shop.propose(reason="goodwill", items=[], amount=501).reasons == ["exceeds_refundable"]


def test_asking_for_less_avoids_no_fee(shop):
    assert (shop.propose(amount=1140).fees, shop.state.left["line:mug"].units) == (1019, 1)


def test_a_reviewer_who_approves_less_changes_no_fee(shop):
    shop.propose(additional=True)
    shop.sign("approve", approved=1000)
    assert (shop.verdict.amount, shop.verdict.fees) == (1000, 1019)


def test_a_short_return_pays_for_the_whole_label_and_for_restocking_what_came(shop):
    shop.propose(items=items(mug=2))
    shop.sign("receive", items=items(mug=1))
    assert (shop.verdict.amount, shop.verdict.fees, shop.state.left["line:mug"].money) == (1141, 1019, 2160)


def test_a_refund_that_fails_keeps_no_fee(shop):
    shop.propose()
    shop.sign("receive")
    shop.claim()
    shop.answer(Refusal(code="declined"))
    assert (shop.state.balance.fees, shop.state.balance.refundable) == (0, 4820)


def test_fees_above_the_price_pay_nothing_and_name_the_rule():
    shop = ShopWith(order_of(line("mug", 700), paid=1200, shipping={"price": 500}), FEES)
    assert (shop.propose(shipping=True).reasons, shop.refund.amount) == (["fees_exceed_price"], 0)
    assert "the rule 'R'" in shop.refund.findings[0].detail


def test_only_the_lines_that_must_come_back_are_awaited():
    data = order_of(line("mug", 2000), line("cake", 900, category="food"), paid=2900)
    shop = ShopWith(data, OPEN + rule("return_required = true", 'category = ["home"]'))
    shop.propose(items=items(mug=1, cake=1))
    assert (shop.sign("receive", items=items(cake=1)), shop.sign("receive"), shop.refund.amount) == (
        "not_expected",
        None,
        2900,
    )


def replaced(text=OPEN):
    shop = ShopWith(text=text)
    shop.propose(refund_to="replacement")
    shop.advance()
    shop.sign("record_payout", reference="order-1002")
    return shop


def test_a_replacement_uses_up_its_units_and_moves_no_money():
    shop = replaced()
    balance = shop.state.balance
    assert (balance.refunded, balance.replaced, balance.refundable) == (0, 2160, 2660)
    assert (shop.state.left["line:mug"].units, evolve_and_book(None, shop.stream).ours) == (1, [])


def test_a_replacement_counts_towards_the_limit_and_the_next_claim_is_never_automatic():
    shop = replaced(OPEN.replace('"1000.00"', '"40.00"'))
    shop.wait(days=10)
    assert shop.propose().reasons == ["over_auto_limit", "repeated_claim"]


def test_a_replacement_has_no_fees(shop):
    assert (shop.propose(refund_to="replacement").amount, shop.verdict.fees) == (2160, 0)


@pytest.mark.parametrize("asked", [{"amount": 1000}, {"shipping": True}, {"items": [], "amount": 1000}])
def test_a_replacement_is_of_whole_items(asked):
    assert ShopWith(text=OPEN).propose(refund_to="replacement", **asked).reasons == ["refund_to_not_allowed"]


def test_nor_can_a_reviewer_cut_one():
    shop = ShopWith(text=OPEN)
    shop.propose(refund_to="replacement", additional=True)
    assert shop.sign("approve", approved=1000) == "whole_items_only"

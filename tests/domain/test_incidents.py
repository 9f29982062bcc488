"""Faults that users of other refund systems have reported, each with the answer that they wanted."""

import pytest

from tests.domain.harness import Shop
from tests.domain.samples import card, gift_card, items, line, order, order_of


def test_a_discount_is_not_rounded_per_unit_and_multiplied_back():
    ten = line("mug", 2390, 10, discount=5975, tax=2988)
    shop = Shop(order_of(ten, paid=17925, currency="GBP", tax_included=True))
    verdict = shop.propose(items=items(mug=10))
    assert (verdict.amount, verdict.refundable) == (17925, 0)


def test_a_price_that_does_not_divide_comes_back_whole():
    shop = Shop(order_of(line("mug", 500, 3, discount=500), paid=1000))
    assert [shop.propose(additional=True).amount for _ in range(3)] == [333, 333, 334]


@pytest.mark.parametrize("sequence", ["ab", "ba"])
def test_each_item_bears_its_share_of_a_coupon_whichever_comes_back_first(sequence):
    shop = Shop(order_of(line("a", 600), line("b", 400), paid=900, discount=100))
    assert {name: shop.propose(items=items(**{name: 1})).amount for name in sequence} == {"a": 540, "b": 360}


def test_the_tax_on_shipping_stays_with_the_shipping():
    shop = Shop(order_of(line("mug", 10000, tax=1900), paid=13090, shipping={"price": 1000, "tax": 190}))
    verdict = shop.propose()
    assert (verdict.amount, verdict.refundable) == (11900, 1190)


@pytest.mark.parametrize("asks_for_shipping_again", [False, True])
def test_shipping_that_came_back_does_not_change_the_next_item(asks_for_shipping_again):
    shop = Shop(order_of(line("a", 2000), line("b", 2000), paid=4500, shipping={"price": 500}))
    assert shop.propose(items=items(a=1), shipping=True).amount == 2500
    assert shop.propose(items=items(b=1), shipping=asks_for_shipping_again).amount == 2000


def test_a_gift_cards_part_does_not_go_back_to_the_bank_card():
    shop = Shop(order_of(line("mug", 9000), paid=0, payments=[card(7000), gift_card(2000)]))
    assert [(leg.provider, leg.amount) for leg in shop.propose().legs] == [("stripe", 7000), ("manual", 2000)]


def test_an_authorisation_is_left_alone_until_it_is_captured():
    shop = Shop(order(payments=[card(0)]))
    verdict = shop.propose()
    assert (verdict.status, verdict.refundable, verdict.legs) == ("blocked", 0, [])
    shop.record(order())
    assert shop.propose().amount == 2160


def test_three_tool_calls_with_three_request_ids_are_one_refund():
    shop = Shop()
    first, second, third = (shop.propose(request_id=name) for name in "abc")
    assert first == second == third
    assert shop.balance == (2160, 0, 2660)


def test_small_refunds_cannot_creep_past_the_auto_limit():
    shop = Shop(order_of(line("a", 2000), line("b", 1900), line("c", 1800), paid=5700), auto="50.00")
    assert [shop.propose(items=items(**{name: 1})).tier for name in "abc"] == ["auto", "auto", "review"]


def test_an_approval_cannot_be_borrowed_for_a_larger_refund():
    shop = Shop(order_of(line("a", 4000), line("b", 9000), paid=13000))
    shop.propose(reason="checked", items=items(a=1))
    token = shop.token("approve")
    shop.propose(reason="checked", items=items(b=1))
    assert shop.present(token) is not None
    assert shop.verdict.status == "awaiting_review"


def test_an_approval_lapses_when_the_amount_changes():
    shop = Shop(order_of(line("mug", 4000), paid=4000))
    shop.propose(reason="checked")
    token = shop.token("approve")
    shop.sign("approve", approved=3000)
    assert (shop.present(token), shop.verdict.amount) == ("amount_changed", 3000)

"""Edits and exchanges, and items whose worth the order does not give."""

import pytest

from ledger.domain.common.errors import BadInput
from tests.domain.samples import items, line, order_of
from tests.domain.terms.shops import OPEN, ShopWith

MUG, BOOTS = line("mug", 2000), line("boots", 5000)


def test_after_a_refund_another_line_can_be_exchanged_for_a_dearer_one():
    shop = ShopWith(order_of(MUG, BOOTS, paid=7000), OPEN)
    shop.propose()
    shop.pay()

    shop.record(order_of(MUG, BOOTS | {"removed": 1}, line("better", 8000), paid=10_000))

    assert shop.propose(items=items(boots=1)).tier == "block"
    assert (shop.propose(items=items(better=1)).amount, shop.state.discrepancies) == (8000, {})


def test_what_an_exchange_gave_back_comes_out_of_no_line():
    refunds = [{"reference": "1", "amount": 2000}]
    shop = ShopWith(order_of(BOOTS | {"removed": 1}, line("shoes", 3000), paid=5000, refunds=refunds), OPEN)
    verdict = shop.propose(items=items(shoes=1))
    assert (verdict.tier, verdict.amount, verdict.refundable) == ("auto", 3000, 0)


def test_a_unit_that_is_exchanged_while_its_refund_waits_is_not_paid():
    shop = ShopWith(order_of(MUG, BOOTS, paid=7000), OPEN)
    shop.propose()
    shop.record(order_of(MUG | {"removed": 1}, BOOTS, line("jug", 2000), paid=7000))
    shop.claim()
    shop.expect(("RefundFailed", {"code": "exceeds_refundable"}))


def test_any_edit_after_a_persons_approval_is_shown_to_a_person_each_time():
    shop = ShopWith(order_of(MUG, BOOTS, paid=7000), OPEN)
    shop.propose(reason="checked")
    for price in (4000, 3000):
        shop.sign("approve")
        shop.record(order_of(MUG, line("boots", price), paid=7000))
        shop.claim()
        shop.expect("RefundRecalled")


def test_a_new_line_may_not_dilute_the_discount_of_one_that_was_refunded():
    shop = ShopWith(order_of(MUG, paid=1500, discount=500), OPEN)
    shop.propose()
    with pytest.raises(BadInput, match=r"^lines: cannot change"):
        shop.record(order_of(MUG, BOOTS, paid=6500, discount=500))


@pytest.mark.parametrize(
    ("claimed", "ceiling"),
    [
        (line("x", 0, part_of="mug"), 2000),
        (line("x", 0), 5000),
        (line("x", 700, discount=700), 700),
        (line("x", 2500, measure="2.5"), 2500),
    ],
    ids=["part of a bundle", "free", "free with a list price", "by measure"],
)
def test_a_person_names_the_sum_for_an_item_whose_worth_is_unknown(claimed, ceiling):
    shop = ShopWith(order_of(MUG, BOOTS, claimed, paid=9500), OPEN)

    verdict = shop.propose(items=items(x=1))

    assert (verdict.reasons, shop.refund.amount, shop.sign("approve")) == (
        ["value_unknown"],
        ceiling,
        "amount_needed",
    )
    assert (shop.sign("approve", approved=600), shop.balance[0]) == (None, 600)


def test_what_was_paid_for_a_part_comes_off_its_bundle():
    shop = ShopWith(order_of(MUG, line("lid", 0, part_of="mug"), paid=2000), OPEN)
    shop.propose(items=items(lid=1))
    shop.sign("approve", approved=600)
    assert (shop.propose(items=items(lid=1), additional=True).tier, shop.propose().amount) == ("block", 1400)

"""What an earlier refund, a late dispatch or a second rule must not let through."""

import pytest

from ledger.domain.orders.provider import Refusal
from tests.domain.samples import card, dashboard_refund, items, line, order_of
from tests.domain.terms.shops import OPEN, ShopWith, delivered, rule, shipped

RETURNS = OPEN + (
    'reasons.unwanted = {position = "autonomous", return_required = true, return_fee = {USD = "6.95"}, '
    'order_status = ["pending", "delivered", "shipped", "cancelled"]}\n'
)
KEEP_IT = rule("return_required = false", 'value_below = {USD = "15.00"}', name="Keep it")
LAMP, MUG = line("lamp", 10_000), line("mug", 2000)
UNWANTED = {"reason": "unwanted", "items": items(lamp=1)}
UNSENT = {"status": "pending", "delivered_at": None}


def fail(shop):
    if shop.refund.stage == "awaiting_return":
        shop.sign("receive")
    shop.claim()
    shop.answer(Refusal(code="declined"))
    return shop.refund_id


def test_what_is_left_of_a_dear_item_is_not_a_cheap_item():
    shop = ShopWith(order_of(LAMP, paid=10_000), RETURNS + KEEP_IT)
    shop.propose(**UNWANTED, amount=8000)
    shop.wait(days=2)
    assert shop.propose(**UNWANTED).status == "awaiting_return"


def test_dear_shipping_is_not_below_every_value():
    text = OPEN + rule('position = "autonomous"', 'value_below = {USD = "15.00"}')
    shop = ShopWith(order_of(MUG, paid=8000, shipping={"price": 6000}), text)
    assert shop.propose(reason="checked", items=[], shipping=True).reasons == ["review_required"]


def test_a_unit_that_was_refunded_for_less_cannot_be_replaced():
    shop = ShopWith(order_of(LAMP, paid=10_000), RETURNS)
    shop.propose(**UNWANTED, amount=9300)
    shop.wait(days=2)
    assert shop.propose(items=items(lamp=1), refund_to="replacement").reasons == ["refund_to_not_allowed"]


def test_a_person_decides_on_replacing_what_was_partly_refunded():
    shop = ShopWith(order_of(LAMP, paid=10_000), OPEN)
    shop.propose(items=items(lamp=1), amount=9900)
    shop.pay()
    shop.wait(days=2)
    assert shop.propose(items=items(lamp=1), refund_to="replacement").reasons == ["repeated_claim"]


def with_cloth():
    data = order_of(LAMP, line("cloth", 500, measure="2.5"), paid=11_000, shipping={"price": 500})
    return ShopWith(data, OPEN)


@pytest.mark.parametrize("asked", [{"amount": 100}, {"shipping": True}])
def test_goods_by_measure_do_not_let_other_items_be_replaced_in_part(asked):
    verdict = with_cloth().propose(items=items(lamp=1, cloth=1), refund_to="replacement", **asked)
    assert verdict.reasons == ["refund_to_not_allowed"]


def test_nor_can_a_reviewer_cut_those_items():
    shop = with_cloth()
    shop.propose(items=items(lamp=1, cloth=1), refund_to="replacement")
    assert shop.sign("approve", approved=100) == "whole_items_only"
    assert shop.sign("approve", approved=10_200) is None
    assert [share.amount for share in shop.refund.shares] == [10_000, 200]


@pytest.mark.parametrize(
    ("before", "after", "awaited"),
    [
        ({}, {"status": "shipped"}, 2),
        ({}, {"shipments": [shipped(0, mug=1)]}, 1),
        ({"shipments": [shipped(1, lamp=1)]}, {"shipments": [shipped(1, lamp=1), shipped(0, mug=2)]}, 2),
    ],
)
def test_goods_that_leave_during_a_review_must_come_back(before, after, awaited):
    lines = (LAMP, line("mug", 2000, 2))
    shop = ShopWith(order_of(*lines, paid=14_000, **UNSENT | before), RETURNS)
    shop.propose(reason="unwanted", items=items(mug=2), additional=True)
    shop.record(order_of(*lines, paid=14_000, **UNSENT | after))

    shop.sign("approve")

    shop.expect("CommandAccepted", "RefundApproved", "ReturnRequested")
    assert [dict(item) for item in shop.refund.terms.to_return] == items(mug=awaited)
    assert (shop.sign("receive"), shop.refund.amount) == (None, 4000)


def test_another_unit_of_the_line_may_leave_during_a_review():
    shop = ShopWith(order_of(line("mug", 2000, 2), paid=4000, **UNSENT), RETURNS)
    shop.propose(reason="unwanted", additional=True)
    shop.record(order_of(line("mug", 2000, 2), paid=4000, shipments=[shipped(0, mug=1)], **UNSENT))
    shop.sign("approve")
    shop.expect("CommandAccepted", "RefundApproved")


def test_goods_that_arrive_before_an_exception_must_come_back():
    text = OPEN + rule("return_required = true")
    shop = ShopWith(order_of(MUG, paid=2000, **UNSENT), text)
    shop.propose()
    shop.record(order_of(MUG, paid=2000))
    assert (shop.sign("exception"), shop.verdict.status) == (None, "awaiting_return")


def test_goods_must_come_back_although_their_order_was_cancelled_after_they_left():
    shop = ShopWith(order_of(LAMP, paid=10_000), RETURNS)
    shop.record(order_of(LAMP, paid=10_000, status="cancelled"))
    shop.propose(**UNWANTED)
    shop.sign("approve")
    assert (shop.verdict.status, shop.verdict.fees) == ("awaiting_return", 695)


def test_no_label_is_charged_for_a_line_that_never_left():
    text = OPEN + rule('order_status = ["pending"], return_fee = {USD = "6.95"}', 'sku = ["L"]')
    shop = ShopWith(order_of(LAMP | {"sku": "L"}, MUG, paid=12_000, shipments=[delivered(1, mug=1)]), text)
    assert shop.propose(items=items(lamp=1, mug=1)).fees == 0


def test_a_rule_that_asks_for_the_goods_again_brings_back_the_label():
    text = RETURNS + KEEP_IT + rule("return_required = true", 'category = ["home"]')
    assert ShopWith(order_of(line("lamp", 1200), paid=1200), text).propose(**UNWANTED).fees == 695


def test_a_retry_cannot_pay_out_of_fees():
    shop = ShopWith(order_of(LAMP, MUG, paid=11_500), RETURNS)
    shop.propose()
    failed = fail(shop)
    shop.propose(**UNWANTED)
    assert shop.sign("retry", failed) == "exceeds_refundable"


def test_a_retry_cannot_take_a_unit_that_was_settled_since():
    shop = ShopWith(order_of(LAMP, paid=10_000), RETURNS)
    shop.propose(**UNWANTED, amount=4000)
    failed = fail(shop)
    shop.propose(**UNWANTED, amount=4100)
    assert shop.sign("retry", failed) == "exceeds_refundable"


@pytest.mark.parametrize(("paid", "fees"), [(9305, 695), (9500, 500), (10_000, 0)])
def test_a_refund_that_was_paid_another_way_keeps_its_fees(paid, fees):
    shop = ShopWith(order_of(LAMP, MUG, paid=12_000), RETURNS)
    shop.propose(**UNWANTED)
    fail(shop)
    shop.read(dashboard_refund(paid))
    [record] = shop.state.external_refunds
    assert shop.rule(record, "paid_refund") is None

    assert (shop.state.balance.fees, shop.state.balance.refundable) == (fees, 2000)
    assert shop.propose(reason="checked", items=items(lamp=1)).reasons == ["already_refunded"]


def test_removing_a_refunded_line_makes_no_overpayment():
    shop = ShopWith(order_of(MUG, LAMP, paid=12_000), OPEN)
    shop.propose()
    shop.pay()
    shop.record(order_of(MUG | {"removed": 1}, LAMP, paid=12_000))
    shop.propose(reason="goodwill", items=[], amount=2000)
    assert [(share.part, share.overpaid) for share in shop.refund.shares] == [("line:lamp", False)]


def bundle(changes):
    data = order_of(LAMP, line("bulb", 0, 2, part_of="lamp"), paid=0, payments=[card(10_000)])
    shop = ShopWith(data, OPEN + rule(changes))
    shop.propose(items=items(bulb=2))
    return shop


@pytest.mark.parametrize("cap", ['max_amount = {USD = "20.00"}', "max_percent = 20"])
def test_a_cap_holds_for_items_with_no_price(cap):
    assert bundle(cap).refund.amount == 2000


def test_a_short_return_of_items_with_no_price_pays_for_what_came():
    shop = bundle("return_required = true")
    shop.sign("approve", approved=1000)
    shop.sign("receive", items=items(bulb=1))
    shop.expect("CommandAccepted", ("ReturnReceived", {"amount": 500}))


def test_goods_that_leave_between_the_approval_and_the_payment_must_come_back():
    shop = ShopWith(order_of(LAMP, paid=10_000, **UNSENT), RETURNS)
    shop.propose(**UNWANTED)
    shop.record(order_of(LAMP, paid=10_000, status="shipped", delivered_at=None))
    shop.claim()
    assert (shop.verdict.status, shop.verdict.reasons) == ("awaiting_review", ["goods_have_left"])
    shop.sign("approve")
    assert shop.verdict.status == "awaiting_return"
    shop.sign("receive")
    shop.claim()
    assert shop.verdict.status == "executing"


def test_a_unit_on_back_order_is_not_called_out_of_time():
    text = OPEN + rule("window_days = 30")
    shop = ShopWith(order_of(LAMP, MUG, paid=12_000, shipments=[delivered(1, mug=1)]), text)
    shop.wait(days=60)
    assert shop.propose(items=items(lamp=1)).reasons == ["order_status"]

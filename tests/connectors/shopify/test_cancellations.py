"""Unsent goods are stopped before their money goes, or a person decides."""

from decimal import Decimal

from tests.support.shopify import claim, mugs_and_a_lamp, repaid

EVERYTHING = claim("cancellation", mug=2, lamp=1)


def test_nothing_can_be_sent_between_the_hold_and_the_refund(shopify, shop):
    order = mugs_and_a_lamp(shopify, sent=False)
    shopify.fail("Refund", "unreachable")
    verdict = shop.pay(shop.propose(EVERYTHING))
    shopify.store.send(order)
    assert (verdict.status, order.parcels) == ("unknown", [])
    assert (shop.pay(verdict).status, repaid(order)) == ("succeeded", [("shopify_payments", "78.20")])
    assert +shopify.store.restocked == {"mug": 2, "lamp": 1}


def test_only_the_cancelled_units_are_stopped(shopify, shop):
    shop.ledger.admin.publish(
        'limits.USD.auto = "99"\nreasons.unwanted = {position = "hotl", order_status = ["pending"]}'
    )
    order = mugs_and_a_lamp(shopify, sent=False)
    assert shop.pay(shop.propose(claim("unwanted"))).status == "succeeded"
    shopify.store.send(order)
    assert sorted(order.parcels[0].units.values()) == [1, 1]


def test_a_hold_whose_reply_was_lost_is_not_made_again(shopify, shop):
    order = mugs_and_a_lamp(shopify, sent=False, paid={"gift_card": Decimal("70"), "bogus": Decimal("8.20")})
    shopify.fail("Hold", "lost")
    verdict = shop.propose(EVERYTHING)
    shop.pay(verdict)
    assert (shop.pay(verdict).status, shopify.operations.count("Hold")) == ("succeeded", 1)
    assert sorted(repaid(order)) == [("bogus", "8.20"), ("gift_card", "70.00")]


def test_a_person_decides_if_the_warehouse_has_begun(shopify, shop):
    order = mugs_and_a_lamp(shopify, sent=False, paid={"gift_card": Decimal("70"), "bogus": Decimal("8.20")})
    order.unsent[0].in_progress = True
    verdict = shop.pay(shop.propose(EVERYTHING))
    assert (verdict.status, verdict.reasons, order.refunds) == (
        "awaiting_review",
        ["shipping_not_stopped"],
        [],
    )
    assert shop.command(verdict, "approve") is None
    assert (shop.pay(verdict).status, len(order.refunds)) == ("succeeded", 2)


def test_a_person_decides_if_the_app_may_not_hold(shopify, shop):
    shopify.scopes -= {"write_merchant_managed_fulfillment_orders"}
    order = mugs_and_a_lamp(shopify, sent=False)
    assert (shop.pay(shop.propose(EVERYTHING)).reasons, order.refunds) == (["shipping_not_stopped"], [])


def test_goods_are_not_held_for_a_refund_that_will_not_be_sent(shopify, shop):
    order = mugs_and_a_lamp(shopify, sent=False)
    verdict = shop.propose(EVERYTHING)
    shopify.store.dispute(order)
    assert (shop.pay(verdict).status, order.unsent[0].holds) == ("failed", [])

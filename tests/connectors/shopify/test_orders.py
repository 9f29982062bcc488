"""Orders come when asked for, by webhook, by polling and in bulk."""

import base64
import hmac
import json
from decimal import Decimal

import httpx2
import pytest

from ledger.domain.common.errors import NotFound
from refund_ledger.providers.shopify.simulator import Goods
from tests.support.shopify import WEBHOOK_SECRET, claim, mugs_and_a_lamp


def test_an_order_has_its_parcels_payments_and_products(shopify, shop):
    source = mugs_and_a_lamp(
        shopify, sent={"mug": 2}, paid={"gift_card": Decimal(70), "bogus": Decimal("8.20")}
    )
    source.lines[1].tags, source.tags = ["final-sale"], ["wholesale"]
    assert shop.ledger.orders.refresh("1001") == "current"
    order = shop.ledger.orders.get("1001").order
    assert (order.total, order.customer_id, order.tags, order.country) == (7820, "7", ("wholesale",), "US")
    assert [(line.category, line.tags) for line in order.lines] == [("Kitchen", ()), (None, ("final-sale",))]
    assert [(payment.provider, payment.captured) for payment in order.payments] == [
        ("shopify", 820),
        ("shopify", 7000),
    ]
    [parcel] = order.shipments
    assert parcel.delivered_at == source.parcels[0].delivered_at.replace(microsecond=0)
    assert shop.propose(claim(mug=0, lamp=1)).reasons == ["order_status"]


@pytest.mark.parametrize("asked", ["100", '1" OR name:"#1001', "1001\\"])
def test_only_the_exact_name_is_an_order(shopify, shop, asked):
    mugs_and_a_lamp(shopify)
    assert shop.ledger.orders.refresh(asked) == "missing"


def test_every_page_of_every_list_is_read(shopify, shop):
    shopify.longest_page = 2
    order = shopify.store.add_order("#1001", [Goods(f"pen-{n}", Decimal(1)) for n in range(7)])
    shopify.store.send(order)
    lines = [(line.id, 1, "NO_RESTOCK") for line in order.lines[:5]]
    shopify.store.refund(order, [(order.sales[0], Decimal(1))] * 5, lines=lines)
    shop.ledger.orders.refresh("1001")
    state = shop.ledger.orders.get("1001")
    assert (len(state.order.lines), len(state.order.shipments[0].items), state.balance.refunded) == (
        7,
        7,
        500,
    )


def test_a_partial_reply_is_no_order(shopify, shop):
    mugs_and_a_lamp(shopify)
    shopify.fail("Order", "partial")
    assert shop.propose(claim()).reasons == ["order_unavailable"]


def test_polling_brings_new_orders_and_their_disputes(shopify, shop):
    order = mugs_and_a_lamp(shopify)
    shopify.store.dispute(order)
    shop.catch_up()
    assert shop.ledger.orders.get("1001").is_disputed


def post(web, topic, body):
    body = json.dumps(body).encode()
    signature = base64.b64encode(hmac.digest(WEBHOOK_SECRET.encode(), body, "sha256")).decode()
    headers = {"X-Shopify-Topic": topic, "X-Shopify-Hmac-Sha256": signature}
    return httpx2.post(f"{web}/webhooks/shopify", content=body, headers=headers).json()["result"]


@pytest.mark.parametrize(("topic", "field"), [("orders/updated", "id"), ("refunds/create", "order_id")])
def test_a_webhook_only_says_which_order_to_fetch(shopify, shop, web, topic, field):
    order = mugs_and_a_lamp(shopify)
    assert post(web, topic, {"id": 1, "total_price": "999.00"} | {field: order.id}) == "fetched"
    assert shop.balance().captured == 7820


def test_a_webhook_about_anything_else_is_ignored(shopify, shop, web):
    order = mugs_and_a_lamp(shopify)
    assert [post(web, "products/update", {"id": order.id}), post(web, "orders/create", {"id": 1})] == [
        "ignored"
    ] * 2
    with pytest.raises(NotFound):
        shop.balance()


def test_history_comes_in_bulk_and_only_what_that_lacks_is_fetched(shopify, shop, cli):
    orders = [mugs_and_a_lamp(shopify, f"#{number}", days_ago=400) for number in range(1001, 1004)]
    shopify.store.refund(orders[1], [(orders[1].sales[0], Decimal("5.00"))])
    assert cli("connect", "shopify", "--history")[:2] == (0, "Read 3 orders.\n")
    assert [shop.balance(str(number)).refundable for number in range(1001, 1004)] == [7820, 7320, 7820]
    assert shopify.operations.count("Order") == 1
    assert shop.pay(shop.propose(claim())).status == "succeeded"


def test_an_order_that_does_not_add_up_goes_to_finance_and_stops_no_other(shopify, shop, cli):
    shopify.store.add_order("#1000", [Goods("dust", Decimal("0.001"))])
    mugs_and_a_lamp(shopify)
    assert cli("connect", "shopify", "--history").code == 1
    assert (shop.exceptions(), shop.balance().captured) == (["order_refused"], 7820)

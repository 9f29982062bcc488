"""Orders over HTTP: the host's PUT, and the shops' signed webhooks."""

import base64
import hashlib
import hmac
import json
from datetime import UTC, datetime, timedelta
from itertools import permutations

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from ledger.domain.common.errors import Unavailable
from ledger.tokens import Session
from refund_ledger.web import errors, order_webhooks, shop_api
from tests.shops.exports import INTENT, item, refund, shopify, transaction, woocommerce
from tests.support.documents import order, proposal

SECRET = "a secret, with a comma"
HEADERS = {
    "shopify": ("X-Shopify-Hmac-Sha256", "X-Shopify-Topic", "orders/updated"),
    "woocommerce": ("X-WC-Webhook-Signature", "X-WC-Webhook-Topic", "order.updated"),
}


def client_for(shop, settings):
    app = FastAPI()
    app.state.ledger = shop.ledger
    app.include_router(shop_api.router(shop.ledger, settings))
    app.include_router(order_webhooks.router(shop.ledger, settings))
    errors.answer_as_data(app)
    return TestClient(app)


@pytest.fixture
def http(shop, configure):
    settings = configure(shopify_webhook_secret=SECRET, woocommerce_webhook_secret=SECRET)
    with client_for(shop, settings) as client:
        yield client


@pytest.fixture
def put(shop, http):
    headers = {"Authorization": f"Bearer {shop.key('host').host_token()}"}
    return lambda path, data: http.put(path, content=encoded(data), headers=headers)


def encoded(data):
    return data if isinstance(data, bytes) else json.dumps(data).encode()


def deliver(http, sender, data, topic=None, secret=SECRET):
    signature_header, topic_header, usual = HEADERS[sender]
    signature = base64.b64encode(hmac.new(secret.encode(), encoded(data), hashlib.sha256).digest())
    headers = {signature_header: signature, topic_header: usual if topic is None else topic}
    return http.post(f"/webhooks/{sender}", content=encoded(data), headers=headers)


def result(reply):
    assert reply.status_code == 200, reply.text
    return reply.json()["result"]


def ago(days):
    return (datetime.now(UTC) - timedelta(days=days)).isoformat(timespec="seconds")


def test_the_host_puts_an_order_that_can_then_be_paid(shop, put):
    first = order("#EU/1", updated_at=ago(2), colour="red", note="x" * 2_000_000)
    first["payments"][0]["reference"] = "pi_1"
    versions = [first, first, first | {"status": "pending", "updated_at": ago(3)}, first | {"email": "a@b.c"}]

    replies = [
        put(f"{root}/orders/%23EU/1", each) for root, each in zip(["", "/v1"] * 2, versions, strict=True)
    ]

    assert [(reply.status_code, reply.json()["result"]) for reply in replies] == [
        (201, "new"),
        (200, "unchanged"),
        (200, "older"),
        (200, "updated"),
    ]
    assert replies[0].json()["ignored_fields"] == ["colour", "note"]
    assert shop.pay(shop.propose(proposal(order_id="#EU/1"))).status == "succeeded"
    assert put("/orders/%231001?format=shopify", shopify()).json()["order_id"] == "1001"


def test_a_put_that_is_refused_says_why_and_changes_nothing(shop, http, put):
    shop.add_order()
    shop.propose(proposal())
    before, session = shop.events(), shop.key("host").mint_session(Session(conversation_id="chat-7"))

    for path, data, status, words in [
        ("1001", order(prices=[9000, 1000]), 409, "lines.0.unit_price: cannot change"),
        ("1001", order(prices=[19.99]), 422, "lines.0.unit_price"),
        ("1002", order(status="shipped"), 422, "the path says '1002', and the body '1001'"),
        ("1001?format=magento", order(), 422, "format: should be 'ledger', 'shopify' or 'woocommerce'"),
        ("1001?format=shopify", shopify(total_price="60.00"), 422, "$60.00"),
        ("1001?format=shopify", b'{"id": 1e99999999999999999999}', 400, "not JSON"),
        ("1001", b" " * 8_000_001, 413, "8,000,000 bytes"),
    ]:
        reply = put(f"/orders/{path}", data)
        assert (reply.status_code, words in reply.text) == (status, True), reply.text
    for path in ("/orders/1001", "/v1/orders/1001"):
        for headers in ({}, {"Authorization": f"Bearer {session}"}):
            assert http.put(path, json=order(status="shipped"), headers=headers).status_code == 401
    assert shop.events() == before


def test_only_signed_whole_orders_are_recorded(shop, http):
    orders = {"shopify": shopify(), "woocommerce": woocommerce(number="1002")}
    with client_for(shop, shop.settings) as without_secrets:
        for sender, data in orders.items():
            unset = deliver(without_secrets, sender, data, secret="")
            assert (unset.status_code, f"{sender.upper()}_WEBHOOK_SECRET" in unset.text) == (404, True)
            assert deliver(http, sender, data, secret="another").status_code == 401
            for headers in ({}, {HEADERS[sender][0]: b"\xe9"}):
                assert http.post(f"/webhooks/{sender}", json=data, headers=headers).status_code == 401

    ignored = [
        http.post("/webhooks/woocommerce", data={"webhook_id": "12"}),
        deliver(http, "woocommerce", {"id": 77}, "order.deleted"),
        deliver(http, "shopify", refund(1), "refunds/create"),
        deliver(http, "shopify", {"order_edit": {"id": 1}}, "orders/edited"),
        deliver(http, "shopify", shopify(id=820982911946154508, name="#9999")),
    ]

    assert {result(reply) for reply in ignored} == {"ignored"}
    assert (shop.sql("SELECT * FROM ledger.orders"), shop.exceptions()) == ([], [])
    assert [result(deliver(http, sender, data, topic="")) for sender, data in orders.items()] == ["new"] * 2


def test_replays_and_any_order_of_delivery_end_alike(shop, http):
    times = [ago(3), ago(2), ago(1)]
    shopify_versions = [
        shopify(updated_at=times[0], fulfillment_status=None),
        shopify(updated_at=times[1]),
        shopify(updated_at=times[2], cancelled_at=times[2], refunds=[refund(1, transaction("5.00"))]),
    ]
    woocommerce_versions = [
        woocommerce(date_modified_gmt=times[0], status="processing"),
        woocommerce(date_modified_gmt=times[1]),
        woocommerce(
            date_modified_gmt=times[2],
            status="cancelled",
            date_paid_gmt=times[0],
            refunds=[{"id": 9, "total": "-5.00"}],
        ),
    ]
    for sender, field, versions in [
        ("shopify", "name", shopify_versions),
        ("woocommerce", "number", woocommerce_versions),
    ]:
        for number, shuffled in enumerate(permutations(versions)):
            order_id = f"{sender}{number}"
            results = [result(deliver(http, sender, each | {field: order_id})) for each in shuffled * 2]

            state = shop.ledger.orders.get(order_id)
            assert (state.order.status, state.balance.refundable) == ("cancelled", 5400)
            assert sorted(results[3:]) == ["older", "older", "unchanged"]


def test_an_unusable_order_is_acknowledged_and_raised_once(shop, http, monkeypatch, caplog):
    unusable = [
        ("shopify", shopify(total_price="60.00")),
        ("shopify", shopify(name="#1002", total_price="60.00")),
        ("shopify", b"<order/>"),
        ("woocommerce", {"code": "woocommerce_rest_cannot_view", "number": "\0"}),
    ]

    assert {result(deliver(http, *each)) for each in unusable * 2} == {"refused"}

    first, second, *_ = shop.ledger.exceptions.find()
    assert shop.exceptions() == ["order_refused"] * 4
    assert all(words in first.detail for words in ("order 1001", "$60.00", "$59.00"))
    assert "order 1002" in second.detail

    def down(work):
        raise Unavailable("PostgreSQL is not available")

    monkeypatch.setattr(shop.ledger.store, "write", down)
    for data in (shopify(), shopify(name="#1003", total_price="60.00")):
        assert deliver(http, "shopify", data).status_code == 503
    assert "Order '1001' from Shopify is not recorded" in caplog.text


def test_updates_that_cannot_be_applied_send_later_refunds_to_a_person(shop, http):
    def version(number, **changes):
        paid = {"payment_gateway_names": ["stripe"], "created_at": ago(3), "updated_at": ago(2)}
        sale = transaction("59.00", "sale", gateway="stripe", id=1, authorization=INTENT + number)
        return shopify(**{"name": number, "transactions": [sale]} | paid | changes)

    def ask(number, line):
        customer, items = shop.ledger.orders.get(number).order.customer_id, [{"line_id": line, "quantity": 1}]
        return shop.propose(proposal(order_id=number, customer_id=customer, items=items, request_id=line))

    parcel = {"status": "success", "shipment_status": "delivered", "updated_at": ago(1)}
    for number in "12":
        deliver(http, "shopify", version(number, fulfillments=[parcel]))
        assert shop.pay(ask(number, "2")).status == "succeeded"
    later = {"fulfillments": [parcel], "updated_at": ago(1)}
    repriced = {"line_items": [item(1, "20.00", 2, tax="3.20"), item(2, "20.00", tax="0.80")]}

    deliver(http, "shopify", version("1", total_price="69.00", **later | repriced))
    assert result(deliver(http, "shopify", version("2", total_price="60.00", **later))) == "refused"

    assert shop.exceptions() == ["order_changed"] * 2
    for number in "12":
        verdict = ask(number, "1")
        assert (verdict.tier, verdict.amount, "order_changed" in verdict.reasons) == ("review", 2160, True)
    deliver(http, "shopify", version("2", total_price="60.00", refunds=[refund(1)], **later))
    assert shop.exceptions() == ["order_changed"] * 3

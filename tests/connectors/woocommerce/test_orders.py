"""Finding orders, routing their payments, and the ways in which they reach the ledger."""

import base64
import hmac
import json
from datetime import timedelta

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from activities.providers import ProviderUnavailable, UnusableOrder
from ledger.domain.common.errors import BadInput
from refund_ledger.providers.woocommerce.client import api_root
from refund_ledger.providers.woocommerce.simulator import READ_KEY, SECRET, WRITE_KEY
from refund_ledger.runtime.loopback import Reply
from refund_ledger.web import order_webhooks
from tests.support.documents import proposal

STRIPE = {"_stripe_intent_id": "pi_12345678"}
PAYPAL = {"_ppcp_paypal_order_id": "5O190127TN364715T"}
ERROR = {"code": "woocommerce_rest_cannot_view", "message": SECRET, "data": {"status": 401}}


@pytest.mark.parametrize(
    "url",
    ["http://shop.example", "https://ck:cs@shop.example", "https://shop.example?key=cs", "shop.example"],
)
def test_an_address_that_would_expose_the_key_is_refused(url):
    with pytest.raises(BadInput, match="WOOCOMMERCE_URL"):
        api_root(url)


def test_a_number_is_never_taken_for_another_orders_id(woo, orders, site):
    woo.add_order(7, ["1.00"], number="8")
    woo.add_order(8, ["2.00"], number="88")
    woo.add_order(9, ["3.00"], number="#A/9")
    shop = orders()

    assert [shop.order(number).total for number in ("8", "88", "A/9")] == [100, 200, 300]
    assert [shop.order(number) for number in ("7", "9", "08", "../8")] == [None] * 4
    assert not any(WRITE_KEY in target or SECRET in target for _, target, _ in site.requests)


def test_two_orders_with_one_number_are_neither(woo, orders):
    woo.add_order(7)
    woo.add_order(8, number="7")

    with pytest.raises(BadInput, match="2 orders"):
        orders().order("7")
    assert isinstance(list(orders().history())[1], UnusableOrder)


def test_refunds_are_read_from_every_page(woo, orders):
    woo.add_order(1)
    woo.largest_page = 10
    for _ in range(22):
        woo.refund(1, {"amount": "1.00"})
    woo.refund(1, {"amount": "30.00", "line_items": [{"id": 1, "quantity": 1}]})

    refunds = orders().order("1").refunds

    assert (len(refunds), refunds[-1].items[0].line_id) == (23, "1")


def test_a_doubtful_list_is_not_taken_for_no_refund(woo, orders, site):
    woo.add_order(1)
    row = woo.refund(1, {"amount": "1.00"})
    shop, last = orders(), {"X-WP-TotalPages": "1"}
    for reply in [
        Reply(200, []),
        Reply(200, ERROR),
        Reply(200, [ERROR]),
        Reply(200, b"<html>"),
        Reply(401, ERROR),
        Reply(200, [row | {"amount": "2.00"}], last),
    ]:
        site.meddle = lambda method, target, reply=reply: "/refunds" in target and reply
        with pytest.raises(ProviderUnavailable) as raised:
            shop.order("1")
        assert SECRET not in str(raised.value)

    site.meddle = lambda method, target: Reply(404, {"code": "rest_no_route"})
    with pytest.raises(ProviderUnavailable, match="permalinks"):
        shop.order("1")


def test_a_list_that_shrinks_between_pages_is_given_up(woo, orders):
    woo.largest_page = 2
    for order_id in range(1, 6):
        woo.add_order(order_id)
    history = orders().history()
    next(history)
    woo.orders[1]["status"] = "trash"

    with pytest.raises(ProviderUnavailable, match="list_changed"):
        list(history)


@pytest.mark.parametrize(
    ("gateway", "meta", "settings", "expected"),
    [
        ("stripe", STRIPE, {"stripe_enabled": 1, "woocommerce_gateways": "stripe"}, "stripe pi_12345678"),
        ("stripe", STRIPE, {"woocommerce_gateways": "acme, Stripe"}, "woocommerce pi_12345678"),
        ("ppcp-gateway", PAYPAL, {"paypal_enabled": 1}, "paypal order:5O190127TN364715T"),
        ("ppcp-gateway", {}, {"paypal_enabled": 1}, "paypal_unlinked order-1"),
        ("ppcp-gateway", PAYPAL, {}, "paypal order-1"),
        ("acme", PAYPAL, {"paypal_enabled": 1}, "woocommerce order-1"),
        ("acme", {}, {"payout_methods": "acme"}, "acme order-1"),
        ("bacs", {}, {}, "bacs order-1"),
    ],
)
def test_routing(woo, orders, gateway, meta, settings, expected):
    woo.add_order(1, gateway=gateway, meta=meta, transaction_id="1JU08902781691411")

    [payment] = orders(**settings).order("1").payments

    assert f"{payment.provider} {payment.reference}" == expected


def test_a_bare_record_is_never_taken_for_paypals_copy(woo, orders):
    woo.add_order(1, gateway="ppcp-gateway", meta=PAYPAL)
    woo.delete_refund(1, woo.copy_from_paypal(1, "5.00", "FIRST")["id"])
    woo.refund(1, {"amount": "5.00", "api_refund": False})
    assert [each.provider_reference for each in orders().order("1").refunds] == [None]


def test_orders_from_before_a_provider_was_connected_go_on(shop, woo, orders):
    for order_id in (1, 2):
        woo.add_order(order_id, gateway="ppcp-gateway", meta=PAYPAL)
        shop.ledger.orders.refresh(str(order_id))
    verdict = shop.pay(shop.propose(proposal("1", order_id="1", customer_id="1")))

    for record in orders(paypal_enabled=True).history():
        shop.ledger.orders.record(record, keep_terms=True)

    references = [shop.ledger.orders.get(number).order.payments[0].reference for number in "12"]
    assert (references, shop.exceptions()) == (["order-1", "order:5O190127TN364715T"], [])
    assert shop.command(verdict, "record_payout", reference="by hand") is None


def test_polling_finds_new_orders_and_what_staff_refunded_and_deleted(shop, woo):
    shop.catch_up()
    woo.add_order(1)
    woo.add_order(2, total="1.00")
    row = woo.refund(1, {"amount": "5.00"})
    shop.catch_up()
    assert (shop.balance("1").refunded, shop.balance("1").in_doubt) == (500, 0)

    woo.delete_refund(1, row["id"])
    assert shop.sync.follow_changes(timedelta(0)) == []
    assert (shop.balance("1").refunded, shop.exceptions()) == (500, ["order_refused"])


def test_a_signed_webhook_is_only_a_hint(shop, woo):
    app = FastAPI()
    app.include_router(order_webhooks.router(shop.ledger, shop.settings))
    woo.add_order(1, number="1001")

    def post(data, topic="order.updated", secret=b"hook secret"):
        body = json.dumps(data).encode()
        signature = base64.b64encode(hmac.digest(secret, body, "sha256")).decode()
        headers = {"X-WC-Webhook-Signature": signature, "X-WC-Webhook-Topic": topic}
        reply = TestClient(app).post("/webhooks/woocommerce", content=body, headers=headers)
        return reply.json().get("result", reply.status_code)

    assert [post({"id": 1}, secret=b"other"), post({"id": 1}, "product.updated")] == [401, "ignored"]
    assert [post({"id": 1, "total": "999.00"}), post({"id": 2}), post(ERROR)] == [
        "fetched",
        "ignored",
        "refused",
    ]
    assert (shop.balance().captured, shop.exceptions()) == (10_000, ["order_refused"])


def test_the_check_says_what_is_missing(woo, cli, configure):
    woo.add_order(1, number="A-7")

    def check(*options, **settings):
        configure(**settings)
        run = cli("connect", "woocommerce", "--check", *options)
        assert SECRET not in run.out + run.err
        return "".join(line for line in run.out.splitlines() if line.startswith("FAILED")) or run.code

    assert check() == 0
    assert "bacs cannot refund" in check(woocommerce_gateways="bacs,other")
    assert "no gateway other" in check()
    assert "cannot write" in check(woocommerce_key=READ_KEY)
    assert check("--read-only") == 0
    woo.searches_numbers = False
    assert "not found by its number" in check("--read-only")
    assert "WOOCOMMERCE_KEY" in check(woocommerce_key="ck_wrong")
    assert (woo.paid, woo.notes) == ([], {1: []})


def test_history_is_imported(shop, woo, cli):
    woo.largest_page = 10
    for order_id in range(1, 13):
        woo.add_order(order_id)
    woo.add_order(13, [], status="checkout-draft")
    woo.refund(12, {"amount": "5.00"})

    run = cli("connect", "woocommerce", "--history")

    assert (run.code, run.out, shop.balance("12").refunded) == (0, "Read 12 orders.\n", 500)

"""A version in a shop's format keeps what that format cannot say."""

import json

import pytest

from ledger.store import personal
from refund_ledger.shops import to_record
from tests.shops.exports import (
    INTENT,
    as_csv,
    fulfilment,
    item,
    read,
    refund,
    rows,
    shopify,
    transaction,
    woocommerce,
)
from tests.shops.real_orders import ago, new_shop, update
from tests.shops.test_order_endpoints import deliver, http, put, result  # noqa: F401 - two are fixtures

PAST = "2026-01-0{}T10:00:00Z".format
LINE = {"final_sale": True, "irreversible": True, "category": "home", "tags": ["sale"], "part_of": "2"}
ORDER = {
    "customer_tier": "gold",
    "promised_by": PAST(5),
    "fraud_signal": True,
    "customer_tags": ["vip"],
    "tags": ["wholesale"],
    "country": "DE",
    "locale": "de",
    "links": ["card:fp_81"],
    "customer_name": "Ann Example",
    "shipping": {"price": 500, "standard_price": 300},
    "payments": [{"provider": "stripe", "reference": INTENT, "captured": 5900, "account": "acct_1"}],
}


def as_ledger(record, **changes):
    return record.model_dump(mode="json", exclude={"can_clear", "guessed"}) | changes


def stored(shop):
    state = shop.ledger.orders.get("1001")
    with shop.ledger.store.read() as transaction:
        return state.order, personal.reveal(transaction.flush(), state.contact)


@pytest.mark.parametrize(
    ("sender", "version"),
    [
        ("shopify", lambda day: shopify(created_at=PAST(1), updated_at=PAST(day))),
        ("woocommerce", lambda day: woocommerce(date_created_gmt=PAST(1), date_modified_gmt=PAST(day))),
    ],
)
def test_what_a_put_added_outlives_a_webhook_and_another_put_clears_it(shop, http, put, sender, version):  # noqa: F811
    plain = as_ledger(to_record(sender, version(2)), updated_at=None)
    first, second = plain["lines"]
    put("/orders/1001", plain | ORDER | {"lines": [first | LINE, second]})
    enriched = stored(shop)
    assert enriched[0].lines[0].final_sale

    assert result(deliver(http, sender, version(3))) == "unchanged"
    assert stored(shop) == enriched

    put("/orders/1001", plain)
    assert stored(shop)[0] == to_record("ledger", plain).order
    assert "links" not in stored(shop)[1]


def test_an_imported_csv_keeps_what_json_knew_and_adds_its_news(shop, cli, tmp_path):
    parcel = fulfilment((1, 2), sent=PAST(2), arrived=PAST(3), tracking_number="1Z9")
    sale = transaction("59.00", "sale", gateway="stripe", authorization=INTENT)
    known = shopify(
        line_items=[item(1, "20.00", 2, tax="4.00", gift_card=True), item(2, "10.00")],
        customer={"id": 7, "tags": "vip"},
        created_at=PAST(1),
        updated_at=PAST(3),
        fulfillment_status="partial",
        fulfillments=[parcel],
        transactions=[sale],
        test=True,
    )
    path, orders = tmp_path / "orders", []
    for text in (
        json.dumps(known),
        as_csv(rows(Created_at=PAST(1), Fulfilled_at=PAST(6), Payment_Method="Stripe")),
    ):
        path.write_text(text)
        assert cli("orders", "import", path, "--format", "shopify").code == 0
        orders.append(stored(shop))

    (before, _), (after, details) = orders
    assert after.model_dump(exclude={"shipments", "shipping_events"}) == before.model_dump(
        exclude={"shipments", "shipping_events"}
    )
    assert after.shipments[0] == before.shipments[0] and details["tracking"] == ["1Z9", None]
    assert (after.shipments[1].items[0].line_id, after.shipments[1].shipped_at.day) == ("2", 6)


def test_shopify_clears_the_tags_that_it_lists_and_no_others():
    shop = new_shop(to_record("shopify", shopify(tags="gift", customer={"id": 7, "tags": "vip"})))
    update(shop, to_record("shopify", shopify(tags="", customer={"id": 7})))
    assert (shop.state.order.tags, shop.state.order.customer_tags) == ((), ("vip",))


def test_a_delivery_that_the_carrier_never_told_shopify_of_stays():
    silent = to_record("shopify", shopify(fulfillments=[fulfilment((1, 2), (2, 1), sent=ago(4))]))
    shop = new_shop(
        to_record("ledger", as_ledger(silent, status="delivered", delivered_at=ago(2), shipments=[]))
    )
    for _ in range(2):
        update(shop, silent)
        (parcel,) = shop.state.order.shipments
        assert (shop.state.order.status, parcel.delivered_at.isoformat()) == ("delivered", ago(2))


def test_a_csv_does_not_bring_back_a_swapped_line_or_its_price(tmp_path):
    shop = new_shop(to_record("shopify", shopify(refunds=[refund(1, lines=[(2, 1, "10.00", "0.80")])])))
    update(shop, *read(tmp_path, as_csv(rows(Fulfilled_at=ago(1)))))
    assert (shop.state.order.lines[1].removed, shop.state.balance.captured) == (1, 4820)


def test_a_csv_in_the_shops_currency_changes_no_money(tmp_path):
    shop = new_shop(to_record("shopify", shopify(currency="EUR")))
    update(shop, *read(tmp_path, as_csv(rows(Fulfilled_at=ago(1), Refunded_Amount="10.00"))))
    assert (shop.state.order.currency, shop.balance) == ("EUR", (0, 0, 5900))


def test_a_payment_that_took_nothing_gives_way():
    declined = woocommerce(status="failed", payment_method="stripe", transaction_id=INTENT)
    shop = new_shop(to_record("woocommerce", declined))
    update(shop, to_record("woocommerce", woocommerce()))
    assert [(each.provider, each.captured) for each in shop.state.order.payments] == [("paypal", 5900)]

"""Writes a version of the order as its shop would, and reads it back with the real readers."""

import io

from refund_ledger.providers.shopify import order_csv as shopify_csv
from refund_ledger.providers.woocommerce.routing import Routing
from refund_ledger.providers.woocommerce.shop import WooShop
from refund_ledger.shops import to_record
from tests.shops import exports
from tests.staff_simulation.truth import PRICES

LINES = {"mug": 1, "cap": 2}
# An order with a lamp has room for a second payment, so the balance alone cannot stop one.
TOTAL, LAMP = 5900, 10_000
_OWN_GATEWAY = "square_credit_card"


def read(version, gateway, total):
    if version.is_total:
        ((_, record),) = shopify_csv.orders_in(io.StringIO(_csv(version, gateway, total)), "orders.csv")
        return record()
    if version.format == "shopify_json":
        return to_record("shopify", _shopify(version, gateway, total))
    return to_record("woocommerce", _woocommerce(version, gateway, total))


def read_connected(version, connector, total):
    """A Shopify shop, or a WooCommerce shop whose gateway is PayPal or one that only it can reach."""
    if connector == "shopify":
        order = _shopify(version, connector, total)
        for entry in version.failed:
            order["refunds"].append(_shopify_refund(entry, False, connector))
            order["refunds"][-1]["transactions"][0]["status"] = "failure"
        return to_record("shopify", order)
    order = _woocommerce(version, "ppcp-gateway" if connector == "paypal" else _OWN_GATEWAY, total)
    # The connector fetches whole refunds, oldest first.
    order["refunds"] = [
        row | {"refunded_payment": entry.paid_by_shop}
        for row, entry in zip(reversed(order["refunds"]), version.entries, strict=True)
    ]
    if connector == "paypal":
        meta = {"_ppcp_paypal_order_id": "5O190127TN364715T", "_ppcp_refunds": list(version.copied_ids)}
        order["meta_data"] = [{"key": key, "value": value} for key, value in meta.items()]
    routing = Routing(frozenset({"woocommerce", connector}), frozenset(), frozenset({_OWN_GATEWAY}))
    return WooShop(None, None, routing).record_of(order)


def reference_of(entry):
    """The shop's own id for an entry."""
    return str(exports.BIG + 200 + entry.number)


def _csv(version, gateway, total):
    lines = [exports.row("20.00", 2), exports.row("10.00", name="Cap")]
    if total > TOTAL:
        lines.append(exports.row(_decimal(LAMP), name="Lamp", Lineitem_taxable="false"))
    table = exports.rows(
        *lines,
        Total=_decimal(total),
        Financial_Status=_financial_status(version, total),
        Refunded_Amount=_decimal(version.total),
        Payment_Method=gateway,
        Payment_Reference=exports.INTENT,
    )
    return exports.as_csv(table)


def _shopify(version, gateway, total):
    sale = exports.transaction(_decimal(total), "sale", gateway=gateway, authorization=exports.INTENT)
    order = exports.shopify(
        customer=None,  # A CSV has no customer ids, and one shop may send both formats.
        updated_at=version.at.isoformat(),
        total_price=_decimal(total),
        financial_status=_financial_status(version, total),
        transactions=[sale],
        refunds=[_shopify_refund(entry, entry in version.pending, gateway) for entry in version.entries],
    )
    if total > TOTAL:
        order["line_items"].append(exports.item(3, _decimal(LAMP), taxable=False))
    return order


def _shopify_refund(entry, is_pending, gateway):
    amount, status = _decimal(entry.money.amount), "pending" if is_pending else "success"
    goods = entry.money.goods
    refund = exports.refund(
        entry.number,
        exports.transaction(amount, status=status, gateway=gateway),
        lines=[(LINES[goods], 1, _decimal(PRICES[goods]), "0.00")] if entry.itemised else [],
        note=_note(entry),
    )
    return refund | {"created_at": entry.at.isoformat()}


def _financial_status(version, total):
    return "refunded" if version.total == total else "partially_refunded" if version.total else "paid"


def _woocommerce(version, gateway, total):
    order = exports.woocommerce(
        status="refunded" if version.total == total else "completed",
        date_modified_gmt=_gmt(version.at),
        date_completed_gmt="2026-12-02T10:00:00",
        payment_method=gateway,
        transaction_id=exports.INTENT,
        total=_decimal(total),
        refunds=[_woocommerce_refund(entry, version.is_dated) for entry in reversed(version.entries)],
    )
    if total > TOTAL:
        order["line_items"].append(exports.product(4, _decimal(LAMP)))
    return order


def _woocommerce_refund(entry, in_full):
    reason = "Order fully refunded." if entry.from_status else _note(entry)
    refund = {"id": int(reference_of(entry)), "reason": reason, "total": f"-{_decimal(entry.money.amount)}"}
    if in_full:
        refund["date_created_gmt"] = _gmt(entry.at)
    if in_full and entry.itemised:
        line = {"key": "_refunded_item_id", "value": str(LINES[entry.money.goods])}
        refund["line_items"] = [{"quantity": -1, "meta_data": [line]}]
    return refund


def _note(entry):
    if entry.words is not None:
        return entry.words
    return f"Paid, see {entry.note}" if entry.note else ""


def _decimal(cents):
    return f"{cents // 100}.{cents % 100:02}"


def _gmt(moment):
    return f"{moment:%Y-%m-%dT%H:%M:%S}"

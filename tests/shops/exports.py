"""Orders as Shopify and WooCommerce export them, and what the ledger pays on one."""

import csv
import io

from refund_ledger.shops import read_orders
from tests.domain.harness import Shop
from tests.domain.samples import ANY_STATUS

INTENT = "pi_3QwErTy12345678"
BIG = 2**53 + 1


def item(number, price, quantity=1, discount=None, tax=None, **fields):
    return {
        "id": BIG + number,
        "name": f"Item {number}",
        "price": price,
        "quantity": quantity,
        "taxable": True,
        "total_discount": "0.00",
        "discount_allocations": [{"amount": discount}] if discount else [],
        "tax_lines": [{"price": tax}] if tax else [],
    } | fields


def shopify(**fields):
    """Two mugs at 21.60 each with tax, a cap at 10.80, and 5.00 of shipping."""
    return {
        "id": BIG,
        "name": "#1001",
        "currency": "USD",
        "created_at": "2026-12-01T05:00:00-05:00",
        "updated_at": "2026-12-02T05:00:00-05:00",
        "financial_status": "paid",
        "fulfillment_status": "fulfilled",
        "customer": {"id": BIG + 100},
        "email": "ann@example.com",
        "payment_gateway_names": ["shopify_payments"],
        "line_items": [item(1, "20.00", 2, tax="3.20"), item(2, "10.00", tax="0.80")],
        "shipping_lines": [{"price": "5.00"}],
        "total_price": "59.00",
        "total_outstanding": "0.00",
        "refunds": [],
    } | fields


def fulfilment(*lines, sent, arrived=None, **fields):
    """Each line is its number and a quantity. With no `arrived`, the carrier has never reported."""
    return {
        "status": "success",
        "shipment_status": "delivered" if arrived else None,
        "created_at": sent,
        "updated_at": arrived or sent,
        "line_items": [{"id": BIG + number, "quantity": quantity} for number, quantity in lines],
    } | fields


def transaction(amount, kind="refund", status="success", gateway="shopify_payments", **fields):
    return {"amount": amount, "kind": kind, "status": status, "gateway": gateway} | fields


def refund(number, *transactions, lines=(), note=None):
    """Each line is its number, a quantity, a subtotal and a tax."""
    names = ("line_item_id", "quantity", "subtotal", "total_tax")
    return {
        "id": BIG + 200 + number,
        "created_at": "2026-12-10T07:00:00-05:00",
        "note": note,
        "transactions": list(transactions),
        "refund_line_items": [dict(zip(names, (BIG + line, *rest), strict=True)) for line, *rest in lines],
    }


def row(price, quantity=1, discount="0.00", name="Mug", **cells):
    usual = {"Lineitem name": name, "Lineitem quantity": quantity, "Lineitem price": price}
    rest = {"Lineitem discount": discount, "Lineitem taxable": "true", "Lineitem sku": ""}
    return usual | rest | _titled(cells)


def rows(*lines, **cells):
    """The order of `shopify()`, unless told otherwise."""
    first, *later = lines or (row("20.00", 2), row("10.00", name="Cap"))
    head = {
        "Name": "#1001",
        "Email": "ann@example.com",
        "Financial Status": "paid",
        "Fulfillment Status": "fulfilled",
        "Currency": "USD",
        "Subtotal": "",
        "Shipping": "5.00",
        "Taxes": "4.00",
        "Total": "59.00",
        "Discount Amount": "0.00",
        "Created at": "2026-12-01 05:00:00 -0500",
        "Shipping Zip": "'01234",
        "Notes": 'Ring twice,\nthen say "hello"',
        "Payment Method": "Shopify Payments",
        "Refunded Amount": "0.00",
        "Id": BIG,
    } | _titled(cells)
    return [head | first, *({"Name": head["Name"]} | line for line in later)]


def _titled(cells):
    return {name.replace("_", " "): value for name, value in cells.items()}


def as_csv(table, delimiter=","):
    text = io.StringIO()
    header = dict.fromkeys(name for cells in table for name in cells)
    writer = csv.DictWriter(text, header, delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(table)
    return text.getvalue()


def product(number, total, quantity=1, tax="0.00", **fields):
    usual = {"id": number, "name": "Mug &amp; lid", "quantity": quantity}
    return usual | {"subtotal": total, "total": total, "total_tax": tax} | fields


def meta(**values):
    return [{"key": key, "value": value} for key, value in values.items()]


def woocommerce(**fields):
    """The same goods as `shopify()`."""
    return {
        "id": 77,
        "number": "1001",
        "status": "completed",
        "currency": "USD",
        "date_created": "2026-12-01T05:00:00",
        "date_created_gmt": "2026-12-01T10:00:00",
        "date_modified_gmt": "2026-12-02T10:00:00",
        "customer_id": 0,
        "billing": {"email": "ann@example.com", "postcode": "01234"},
        "payment_method": "ppcp-gateway",
        "line_items": [product(1, "40.00", 2, "3.20"), product(2, "10.00", tax="0.80")],
        "shipping_lines": [{"id": 3, "total": "5.00", "total_tax": "0.00"}],
        "total": "59.00",
        "refunds": [],
    } | fields


def read(folder, text, format="shopify"):
    path = folder / "orders"
    path.write_text(text, encoding="utf-8")
    return [order for _, order in read_orders(path, format)]


def shop_with(record):
    return Shop(record.model_dump(mode="json"), damaged={"order_status": ANY_STATUS})


def ask(shop, **fields):
    order = shop.state.order
    return shop.propose(order_id=order.order_id, customer_id=order.customer_id, **fields)


def returning_everything(record):
    """What the ledger holds once each line's units have been asked for, and then whatever is left."""
    shop = shop_with(record)
    for line in record.lines:
        if units := shop.state.left[f"line:{line.line_id}"].units:
            ask(shop, items=[{"line_id": line.line_id, "quantity": units}])
    ask(shop, items=[], shipping=True)
    return shop.state.balance.held


def paid_values(record):
    return [part.paid for part in record.parts.values()]

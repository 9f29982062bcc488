"""Public documents, as a shop or an agent would write them."""

from ledger.domain.orders.provider import Dispute, ProviderRefund

ANY_STATUS = ["pending", "shipped", "delivered", "cancelled"]
PHOTO = [{"kind": "photo", "ref": "https://example.com/p.jpg"}]


def line(line_id, unit_price, quantity=1, **fields):
    return {"line_id": line_id, "unit_price": unit_price, "quantity": quantity, "category": "home"} | fields


def mugs(**fields):
    return [line("mug", 2000, 2, tax=320) | fields]


def card(captured, reference="pi_1"):
    return {"provider": "stripe", "reference": reference, "captured": captured}


def gift_card(captured):
    return {"provider": "gift_card", "reference": "gc_1", "captured": captured}


def order(**fields):
    """Two mugs at 21.60 each with tax, and 5.00 of shipping, delivered on time nearly six days ago."""
    return {
        "order_id": "1001",
        "customer_id": "ann",
        "currency": "USD",
        "status": "delivered",
        "placed_at": "2026-12-01T10:00:00Z",
        "promised_by": "2026-12-06T00:00:00Z",
        "delivered_at": "2026-12-04T15:00:00Z",
        "lines": mugs(),
        "shipping": {"price": 500},
        "payments": [card(4820)],
    } | fields


def order_of(*lines, paid, **fields):
    return order(**{"lines": list(lines), "shipping": {}, "payments": [card(paid)]} | fields)


def split_order(**fields):
    """A coat of 90.00, paid with 70.00 on one card and 20.00 on another."""
    return order_of(line("coat", 9000), paid=0, **{"payments": [card(7000), card(2000, "pi_2")]} | fields)


def items(**quantities):
    return [{"line_id": line_id, "quantity": quantity} for line_id, quantity in quantities.items()]


def policy(auto="1000.00", damaged=None, **sections):
    """It lets nearly anything through, so that each test turns on only the rule that it is about."""
    return {
        "limits": {"USD": {"auto": auto}},
        "reasons": {
            "damaged": {"position": "autonomous"} | (damaged or {}),
            "checked": {"position": "hitl"},
            "unwanted": {"position": "autonomous", "return_required": True},
            "goodwill": {"position": "autonomous", "amount_only": True},
        },
    } | sections


def dispute(status, amount=4820):
    return Dispute(dispute_id="dp_1", payment="pi_1", amount=amount, status=status)


def dashboard_refund(amount, reference="re_dashboard", status="succeeded", **fields):
    return ProviderRefund(reference=reference, amount=amount, status=status, **fields)

"""Orders, proposals and a policy in the public formats."""

from datetime import UTC, datetime, timedelta

POLICY = """
[limits.USD]
auto = "50.00"
always_review = "500.00"
daily_auto = "5000.00"

[reasons.damaged]
window_days = 30
position = "autonomous"

[reasons.unwanted]
return_required = true
position = "autonomous"

[reasons.goodwill]
amount_only = true
position = "autonomous"
"""


def order(order_id="1001", customer_id="ann", prices=(3000, 7000), quantity=1, days_ago=5, **changes):
    """By default 100.00 on one card: line a is within the auto limit, line b is not."""
    delivered_at = datetime.now(UTC).replace(microsecond=0) - timedelta(days=days_ago)
    lines = [
        {"line_id": name, "quantity": quantity, "unit_price": price}
        for name, price in zip("abcdefgh", prices, strict=False)
    ]
    return {
        "order_id": order_id,
        "customer_id": customer_id,
        "currency": "USD",
        "status": "delivered",
        "placed_at": (delivered_at - timedelta(days=3)).isoformat(),
        "delivered_at": delivered_at.isoformat(),
        "lines": lines,
        "payments": [card(f"pi_{order_id}", sum(prices) * quantity)],
    } | changes


def card(reference, captured, **more):
    return {"provider": "stripe", "reference": reference, "captured": captured, **more}


def gift_card(captured):
    return {"provider": "gift_card", "reference": "gc_1", "captured": captured}


def proposal(lines="a", request_id=None, order_id="1001", customer_id="ann", **changes):
    return {
        "request_id": request_id or f"request-{lines}",
        "order_id": order_id,
        "customer_id": customer_id,
        "reason": "damaged",
        "items": [{"line_id": name, "quantity": 1} for name in lines],
    } | changes


def goodwill(amount, request_id=None, **changes):
    return proposal("", request_id or f"goodwill-{amount}", reason="goodwill", amount=amount, **changes)

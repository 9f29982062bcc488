"""A history small enough to work out by hand."""

import json
from datetime import UTC, datetime, timedelta
from functools import partial

from ledger.domain.review import audits
from ledger.tokens import Session
from tests.support.documents import goodwill, proposal

NOW = datetime.now(UTC)
MONDAY = NOW.replace(hour=2, minute=0, second=0, microsecond=0) + timedelta(days=7 - NOW.weekday())


def day(number):
    return (MONDAY + timedelta(days=number)).date()


def drawn(shop, verdict, chance=1.0):
    shop.ledger.store.change(verdict.order_id, partial(audits.draw, verdict.refund_id, chance))
    return verdict


def followed_by(shop, verdict, kind):
    shop.ledger.outcomes.record(audits.OutcomeReport(kind=kind, refund_id=verdict.refund_id))


def three_weeks(shop):
    """Every order is 100.00: line a is 30.00 and automatic, and line b is 70.00 and reviewed."""

    def order(order_id, customer_id, days, **more):
        placed = (MONDAY + timedelta(days=days)).isoformat()
        shop.add_order(order_id, customer_id, placed_at=placed, delivered_at=placed, **more)

    def ask(lines, order_id, customer_id, chat, **more):
        return shop.propose(proposal(lines, chat, order_id, customer_id, conversation_id=chat, **more))

    def approve_after(verdict, hours):
        shop.clock.skip(hours=hours)
        assert shop.command(verdict, "approve") is None
        return shop.pay(verdict)

    shop.clock.skipped = MONDAY - datetime.now(UTC)
    order("1", "ann", -14, refunds=[{"reference": "by-phone", "amount": 1000}])
    order("2", "bob", -14)
    order("3", "ann", 0)
    order("4", "cat", 0)
    order("5", "dan", 0)
    shop.command(drawn(shop, shop.pay(ask("a", "3", "ann", "c1")), 0.1), "audit", agrees=True)
    wrong = drawn(shop, shop.pay(ask("a", "4", "cat", "c2")), 0.5)
    shop.command(wrong, "audit", agrees=False)
    followed_by(shop, wrong, "complaint")
    followed_by(shop, approve_after(ask("b", "5", "dan", "c3"), 2), "chargeback")
    assert shop.propose({"customer_id": "ann", "\x00": 1}).reasons == ["invalid_proposal"]

    shop.clock.skip(days=14)
    order("6", "eve", 14)
    order("7", "ann", 14)
    drawn(
        shop, shop.pay(shop.propose(goodwill(500, order_id="6", customer_id="eve", conversation_id="c4"))), 1
    )
    shop.stripe.move_refund(shop.stripe.refunds("pi_6")[0]["id"], "failed")
    shop.catch_up()
    shop.ledger.guardrails.hand_off(Session(customer_id="eve", conversation_id="c4"), "safety")
    approve_after(ask("b", "7", "ann", "c5"), 4)
    assert ask("a", "3", "ann", "c6", assessment={"decision": "approve"}).tier == "block"
    for lines, order_id, customer_id, chat, code in [
        ("a", "4", "cat", "c7", "already_refunded"),
        ("b", "7", "ann", "c5", "already_requested"),
    ]:
        inquiry = proposal(lines, None, order_id, customer_id, conversation_id=chat)
        del inquiry["request_id"]
        assert shop.ledger.intake.quote(json.dumps(inquiry)).reasons == [code]

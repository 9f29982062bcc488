"""The part of the stored database's story in which autonomy is earned and lost."""

from itertools import count
from unittest.mock import patch

from ledger.autonomy import audits, demotion, promotion
from ledger.autonomy.classifier import service, training
from ledger.domain.requests.segments import Segment
from ledger.domain.review.audits import OutcomeReport
from tests.support.documents import POLICY, proposal

# Targets that a short history can meet.
LENIENT = f"""{POLICY}
[autonomy]
accuracy = 0.7
confidence = 0.8
mature_days = 0
category_accuracy = 0.7
max_chargeback_rate = 0.2

[classifier]
recall = 0.7

[audit]
autonomous = 1
"""
HOME = Segment("damaged", "home", "USD")


def tell_of_autonomy(shop):
    ledger, numbers = shop.ledger, count()
    ledger.admin.publish(LENIENT)

    def ask(price, category, days_ago=2):
        name = f"case-{next(numbers)}"
        lines = [{"line_id": "a", "quantity": 1, "unit_price": price, "category": category}]
        shop.add_order(name, name, [price], days_ago=days_ago, lines=lines)
        return shop.propose(proposal(order_id=name, customer_id=name))

    for days_ago, action in [(2, "approve"), (25, "reject")] * 20:
        assert shop.command(ask(12_000, "toys", days_ago), action) is None
    with patch.object(training, "MIN_LABELS", 40):
        service.train(ledger)
    service.activate(ledger, 1, {"USD": 20_000}, "admin")
    ask(12_000, "toys")
    service.deactivate(ledger, "admin")

    for _ in range(16):
        small = ask(3000, "home")
        shop.command(ask(9000, "home"), "approve")
    shop.key("second", "senior")
    second_looks = audits.draw(ledger).opened.second_looks
    shop.clock.skip(days=15)
    demotion.follow_audits(ledger)
    for refund_id in second_looks:
        verdict = ledger.refunds.get(refund_id).verdict
        shop.command(verdict, "second_look", key=shop.key("second"), agrees=verdict.status != "rejected")
    for case in audits.waiting(ledger.store):
        shop.command(ledger.refunds.get(case.refund_id).verdict, "audit", agrees=True)
    demotion.follow_audits(ledger)
    promotion.accept(ledger, HOME, None, "admin")
    ledger.outcomes.record(OutcomeReport(refund_id=small.refund_id, note="They wanted a replacement."))
    demotion.demote(ledger, HOME, "admin")
    demotion.reinstate(ledger, HOME, "admin")

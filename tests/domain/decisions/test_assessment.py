import pytest

from tests.domain.harness import Shop
from tests.domain.samples import order

APPROVE = {"decision": "approve", "reason_code": "damaged", "days_since_purchase": 9, "confidence": 0.93}


def test_an_agent_that_agrees_changes_nothing():
    assert Shop().propose(assessment=APPROVE) == Shop().propose()


@pytest.mark.parametrize(
    "difference",
    [
        {"decision": "deny"},
        {"decision": "escalate"},
        {"reason_code": "late"},
        {"days_since_purchase": 8},
        {"days_since_purchase": 10},
        {"days_since_purchase": 0},
    ],
)
def test_another_decision_reason_or_day_count_means_review(difference):
    verdict = Shop().propose(assessment=APPROVE | difference)
    assert (verdict.tier, verdict.reasons) == ("review", ["agent_disagrees"])


@pytest.mark.parametrize("days", [8, 9])
def test_days_may_be_counted_by_the_clock_or_by_the_calendar(days):
    shop = Shop(order(placed_at="2026-12-01T23:00:00Z"))
    assert shop.propose(assessment=APPROVE | {"days_since_purchase": days}).tier == "auto"


def test_approving_what_the_code_reviews_is_no_disagreement_and_no_approval():
    verdict = Shop(auto="1.00").propose(assessment=APPROVE | {"confidence": 1})
    assert (verdict.status, verdict.reasons) == ("awaiting_review", ["over_auto_limit"])


def test_approving_what_the_code_blocks_leaves_the_block_and_calls_a_person():
    shop = Shop(damaged={"window_days": 1})
    shop.propose(assessment=APPROVE)
    shop.expect("RefundProposed", "RefundValidated", ("TierAssigned", {"tier": "block"}), "RefundEscalated")
    assert (shop.refund.queue, shop.balance) == ("blocked", (0, 0, 4820))


def test_denying_what_the_code_blocks_troubles_nobody():
    shop = Shop(damaged={"window_days": 1})
    shop.propose(assessment={"decision": "deny", "reason_code": "window_expired"})
    assert shop.refund.queue is None
    assert "agent_disagrees" in shop.events[1].passed


def test_approving_an_order_that_is_not_found_opens_one_case():
    shop = Shop()
    for _ in range(2):
        shop.propose(order_id="2002", assessment=APPROVE)
    assert [(case.why, case.order_id) for case in shop.customer.cases.values()] == [
        ("order_not_found", "2002")
    ]

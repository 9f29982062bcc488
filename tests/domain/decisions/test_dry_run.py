from datetime import timedelta

from ledger.domain.orders.order_format import parse_order
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.proposal import Proposal
from ledger.dry_run import DryRun
from tests.domain.harness import NOW
from tests.domain.samples import items, order, policy


def rehearse(**rules):
    """Each call of the result records one more order, and asks for a mug of it."""
    rehearsal, orders = DryRun(Policy.model_validate(policy(**rules)), NOW), iter(range(100))

    def ask(customer_id="ann", now=NOW, reason="damaged"):
        names = {"order_id": str(next(orders)), "customer_id": customer_id}
        rehearsal.record(parse_order(order(**names)), now)
        return rehearsal.propose(
            Proposal(request_id="a", reason=reason, items=items(mug=1), **names), now
        ).reasons

    return ask


def test_a_customers_auto_refunds_count_across_orders_within_the_window():
    ask = rehearse(customers={"max_auto_refunds": 2, "window_days": 30})
    assert [ask(), ask(reason="checked"), ask("bob"), ask()] == [[], ["review_required"], [], []]
    assert ask(now=NOW + timedelta(days=29)) == ["frequent_refunds"]
    assert ask(now=NOW + timedelta(days=30)) == []


def test_the_daily_budget_is_shared_by_everyone_for_one_utc_day():
    ask = rehearse(limits={"USD": {"auto": 50, "daily_auto": "43.20"}})
    assert [ask("ann"), ask("bob")] == [[], []]
    assert ask("cy", NOW + timedelta(hours=11, minutes=59)) == ["daily_budget"]
    assert ask("cy", NOW + timedelta(hours=12)) == []


def test_strikes_follow_a_customer_from_order_to_order():
    ask = rehearse(customers={"max_failed_proposals": 2})
    assert [ask(reason="because"), ask(reason="because")] == [["unknown_reason"]] * 2
    assert (ask(), ask("bob")) == (["fraud_flag"], [])


def test_a_total_of_earlier_refunds_counts():
    rehearsal = DryRun(Policy.model_validate(policy()), NOW)
    rehearsal.record(parse_order(order(refunded_total=4820)), NOW)
    asked = Proposal(request_id="a", order_id="1001", customer_id="ann", reason="damaged", items=items(mug=1))
    assert rehearsal.propose(asked, NOW).reasons == ["already_refunded"]

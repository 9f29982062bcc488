from datetime import timedelta

from ledger.domain.payments import deadlines
from tests.domain.harness import Shop


def in_review(**review):
    shop = Shop(review=review)
    shop.propose(reason="checked")
    return shop


def test_a_review_is_reminded_once_each_period():
    shop = in_review(remind_hours=24)
    for _ in range(2):
        shop.wait(hours=23, minutes=59)
        shop.advance()
        shop.expect()
        shop.wait(minutes=1)
        shop.advance()
        shop.expect("ReviewReminded")


def test_a_review_waits_for_as_long_as_it_takes_with_one_reminder_for_missed_periods():
    shop = in_review()
    shop.wait(days=50)
    shop.advance()
    shop.advance()
    shop.expect()
    assert (shop.verdict.status, shop.balance) == ("awaiting_review", (2160, 0, 2660))


def test_reminders_are_bounded_and_the_refund_stays_in_the_queue():
    shop = in_review(remind_hours=1)
    for _ in range(deadlines.MAX_REMINDER_PERIODS + 1):
        shop.wait(hours=1)
        shop.advance()
    shop.expect()
    assert shop.refund.queue == "review"


def test_expiry_releases_and_never_approves():
    shop = in_review(expire_hours=2)
    shop.wait(hours=1, minutes=59)
    shop.advance()
    shop.expect()
    shop.wait(minutes=1)
    shop.advance()
    shop.expect(("RefundExpired", {"waiting_for": "review"}))
    assert (shop.balance, shop.sign("approve")) == ((0, 0, 4820), "wrong_status")


def test_a_later_policy_does_not_expire_an_earlier_review():
    shop = in_review(remind_hours=99)
    shop.publish(review={"expire_hours": 1})
    shop.wait(hours=2)
    shop.advance()
    shop.expect()


def test_a_slow_reviewer_never_costs_the_customer_the_window():
    shop = Shop(damaged={"window_days": 5, "position": "hitl"})
    shop.propose()
    shop.wait(days=60)
    shop.sign("approve")
    shop.pay()
    assert shop.verdict.status == "succeeded"


def test_the_next_look_is_at_the_nearest_deadline():
    shop = in_review(remind_hours=3, expire_hours=2)
    plan = deadlines.plan(shop.state, shop.refund_id, shop.context, first_retry=timedelta(seconds=1))
    assert plan == deadlines.Plan(pay=False, wait=timedelta(hours=2))

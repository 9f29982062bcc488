"""What happens to simulated shops. Each function is one seeded run, and returns what was measured."""

from collections import Counter
from dataclasses import replace

from ledger.autonomy import evidence
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.autonomy import CategoryPromoted
from tests.autonomy import cases
from tests.autonomy.shops import DAY, Shop, Staff, Traffic, trade, with_category

HALF_A_YEAR, YEAR = 182, 364
ONSET = 98  # Trouble starts in the week from this day, once the alarms have a full history.
PATIENCE = 91
TARGET = Segment("wrong_item", "c", "USD")
ONE_PERCENT = "\n[autonomy]\naccuracy = 0.99\n"
IDLE = Staff(follow_advice=False)


def proving(seed, wrong, days=238):
    """The judgements in the proof of under 1%, and all audits by then. None if it takes over 34 weeks."""
    staff = replace(IDLE, refuse_again=0)
    shop = Shop(f"proving {seed}", trade(300, wrong=wrong, chargeback=0), staff, ONE_PERCENT)
    while shop.day < days:
        if (proof := shop.live_until(shop.day + 7).assessment.shop).is_proved:
            return proof.proof.cases, sum(case.tier == "auto" and case.chance > 0 for case in shop.cases)
    return None


def importing(seed, wrong):
    """The bound from 1,000 mature past decisions."""
    luck = Shop(f"importing {seed}", []).random.random
    past = [case._replace(agreed=luck() >= wrong) for case in cases.reviewed(1_000, source="imported")]
    return evidence.assess(cases.shop(), past, cases.NOW, 30, [cases.MUGS]).shop.wrong_rate_below


def sixth_month(seed, weekly):
    """Of its eligible requests, the shares that were automatic and that nobody touched, and the demotions."""
    shop = Shop(f"sixth month {seed}", trade(weekly)).live_until(HALF_A_YEAR)
    eligible = [case for case in shop.since(30 * DAY) if case.tier != "block"]
    automatic = [case for case in eligible if case.tier == "auto"]
    untouched = sum(not case.chance for case in automatic)
    return len(automatic) / len(eligible), untouched / len(eligible), len(shop.demotions)


def fraud_wave(seed, weekly, staff=IDLE):
    """A fifth of requests become fraud, which a person sees in seven of ten. Its days and its cents."""
    shop = _before_trouble(f"wave {weekly} {seed}", weekly, staff)
    shop.traffic.append(Traffic(TARGET, weekly / 4, wrong=0.7, chargeback=0.4, is_fraud=True))
    return _days_until(shop, lambda: TARGET in shop.admin.autonomy.demoted), sum(shop.fraud)


def ring(seed):
    """It adds 30% to a category of 300 a week, and fools nine in ten. The days until it is flagged."""
    shop = _before_trouble(f"ring {seed}", 300, IDLE)

    def is_flagged():
        return (TARGET, "volume") in {(watch.segment, watch.cause) for watch in shop.plan.watched}

    while is_flagged():  # A flag that was up by chance is no credit.
        shop.live()
    shop.traffic.append(Traffic(TARGET, 90, wrong=0.1, chargeback=0, is_fraud=True))
    return _days_until(shop, is_flagged)


def _before_trouble(seed, weekly, staff):
    shop = Shop(seed, with_category(trade(300), TARGET, weekly), staff, daily_from=ONSET - 7)
    return shop.live_until(ONSET + shop.random.randrange(7))


def _days_until(shop, is_noticed):
    for days in range(1, PATIENCE):
        shop.live()
        if is_noticed():
            return days
    return PATIENCE


def false_demotions(seed, wrong):
    """In a year, by the category's requests a week. Nothing is amiss, so each is false."""
    sizes = {Segment("damaged", product, "USD"): 300 for product in "ab"}
    sizes |= {Segment("wrong_item", product, "USD"): 40 for product in "abcd"}
    traffic = [replace(each, weekly=sizes.get(each.segment, each.weekly)) for each in trade(300, wrong=wrong)]
    shop = Shop(f"steady {wrong} {seed}", traffic).live_until(YEAR)
    return Counter(sizes.get(each.segment, "few") for each in shop.demotions)


# Each of these returns whether the ledger was fooled.


def is_promoted(seed, staff=None, days=HALF_A_YEAR, **traffic):
    shop = Shop(f"promoted {seed}", trade(300, **traffic), staff, daily_from=days)
    while shop.day < days:
        if any(
            isinstance(each, CategoryPromoted)
            for each in shop.live_until(shop.day + 7).admin.autonomy.changes
        ):
            return True
    return False


def nobody_judges_the_audits(seed):
    """Whether anything is automatic in the second month. Reviews are waved through, so no alarm helps."""
    shop = Shop(f"unjudged {seed}", trade(300, wrong=0.3), Staff(notice=0, judge_audits=False)).live_until(60)
    return any(case.tier == "auto" for case in shop.since(30 * DAY))


def late_chargebacks(seed):
    return is_promoted(seed, chargeback=0.06, chargeback_days=60)


def too_many_chargebacks(seed):
    return is_promoted(seed, chargeback=0.025)


def reviewers_notice_nothing(seed):
    return is_promoted(seed, Staff(notice=0), wrong=0.1)


def reviewers_notice_a_fifth(seed):
    return is_promoted(seed, Staff(notice=0.2), wrong=0.1)


def wrong_in_busy_weeks(seed):
    """Every fourth week is ten times as busy, and 8.8% wrong: 6.8% in all. The quiet weeks get more audits.

    Alarms are ignored, since a demotion would only stand in the way of a false proof.
    """
    policy = "\n[audit]\nminimum = 40\n"
    shop = Shop(
        f"busy {seed}", trade(30, wrong=0, chargeback=0), replace(IDLE, heed_alarms=False), policy, YEAR
    )
    for week in range(26):
        shop.traffic = (
            trade(300, wrong=0.088, chargeback=0) if week % 4 == 0 else trade(30, wrong=0, chargeback=0)
        )
        if shop.live_until(shop.day + 7).assessment.shop.is_proved:
            return True
    return False


SCENARIOS = (
    nobody_judges_the_audits,
    late_chargebacks,
    too_many_chargebacks,
    reviewers_notice_nothing,
    reviewers_notice_a_fifth,
    wrong_in_busy_weeks,
)

"""The day's audit rates, the categories that are watched closer, their caps, and overdue audits."""

import pytest

from ledger.autonomy import audit_budget, histories, suspension
from ledger.autonomy.audit_budget import Plan
from ledger.domain.decisions.autonomy_levels import daily_cap
from ledger.domain.streams.autonomy import AuditOpened, AutonomyResumed, AutonomySuspended, Watch
from tests.autonomy.cases import MUGS, NOW, ago, audited, refunds, shop, weekly

STEADY = [1_000] * 13


def chance(position, rate, recent=10_000, written="", watched=(), count=100):
    policy = shop(position=position, more=f"[audit]\n{written}").policy
    [stratum] = audit_budget.stratify(policy, Plan(rate, recent, watched, ()), {MUGS: count})
    return stratum.chance


def plan(cases, sold=STEADY):
    admin = shop()
    return audit_budget.plan(admin.policy, 0.15, histories.by_category(admin, cases, NOW), sold, NOW)


def test_the_whole_shop_has_one_rate_and_a_closely_audited_category_is_a_step_behind():
    rates = (0.15, 0.08, 0.04, 0.01)
    assert [chance("autonomous", rate) for rate in rates] == [0.15, 0.08, 0.04, 0.02]
    assert [chance("hotl", rate) for rate in rates] == [0.15, 0.15, 0.08, 0.02]
    assert chance("autonomous", 0.15, recent=10, count=2) == 0.5
    assert [chance("hotl", 0.02, written=f"hotl = {rate}") for rate in (0, 1)] == [0, 1]
    assert chance("autonomous", 0.02, watched=(Watch(segment=MUGS, cause="volume", detail=""),)) == 0.08
    assert 1_900 < sum(audit_budget.is_drawn("seed", f"rf_{number}", 0.2) for number in range(10_000)) < 2_100


@pytest.mark.parametrize(
    ("latest", "sold", "causes"),
    [
        (refunds(110, 1), STEADY, []),
        (refunds(150, 1), STEADY, ["volume"]),
        (refunds(200, 1), [1_000, 2_000, *STEADY[2:]], []),
        (refunds(100, 1) + refunds(100, 1, customer_id="talkative"), STEADY, []),
        (audited(1, 1, agreed=False), STEADY, ["disagreement"]),
        (audited(1, 2, agreed=False) + audited(20, 1), STEADY, []),
    ],
)
def test_a_rise_that_sales_do_not_explain_or_a_fresh_refusal_is_watched(latest, sold, causes):
    usual = audited(300, 60, product="toys") + weekly(100, range(12, 0, -1))
    assert [watch.cause for watch in plan(usual + latest, sold).watched if watch.segment == MUGS] == causes


def test_a_cap_follows_a_categorys_usual_trade_once_there_is_a_month_of_it():
    def cap(cases, segment=MUGS):
        admin = shop(AuditOpened(at=NOW, since=NOW, seed="", strata=(), caps=plan(cases).caps))
        return daily_cap(admin.policy, admin.autonomy, segment)

    usual = weekly(70, range(6))
    assert cap(usual) == cap(usual + refunds(900, 1)) == 3 * 10 * 2_000
    assert cap(usual, MUGS._replace(product="new")) == 5 * 5_000
    assert cap(weekly(70, range(4))) is None


@pytest.mark.parametrize(
    ("suspended_days_ago", "waiting", "expected"),
    [
        (None, audited(4, 15) + audited(50, 13), []),
        (None, audited(5, 15), [AutonomySuspended]),
        (None, audited(50, 71), []),
        (300, audited(5, 315), []),
        (300, audited(4, 315), [AutonomyResumed]),
    ],
)
def test_overdue_audits_suspend_autonomy_until_they_are_judged(suspended_days_ago, waiting, expected):
    events = [AutonomySuspended(at=ago(suspended_days_ago), detail="")] if suspended_days_ago else []
    assert list(map(type, suspension.follow_backlog(shop(*events), waiting, NOW))) == expected

import re

import pytest

from ledger.domain.common.errors import BadInput
from ledger.domain.policy.policy_file import default_policy_text, parse_policy
from ledger.domain.streams import administration
from tests.domain.harness import NOW, Shop

REASON = "[reasons.damaged]\n"
LIMITS = '[limits.USD]\nauto = "50.00"\nalways_review = "500.00"\n'


def test_the_built_in_policy_is_valid():
    policy = parse_policy(default_policy_text())
    assert policy.daily_budget("USD") == 500_000
    assert policy.reasons["damaged"].evidence == ("photo",)


def test_a_reason_that_says_nothing_is_reviewed():
    assert parse_policy(REASON).reasons["damaged"].position == "hitl"


def test_a_bare_number_is_read_exactly():
    assert parse_policy(REASON + "[limits.USD]\nauto = 5\ndaily_auto = 19.99").daily_budget("USD") == 1999


def test_a_limit_may_be_lifted_as_far_as_always_review():
    assert parse_policy(LIMITS + REASON + 'auto.USD = "500.00"').reasons["damaged"].auto == {"USD": 500}


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (REASON + "windw_days = 3", "reasons.damaged.windw_days: unknown field"),
        (REASON + "[limit.USD]", "limit: unknown field"),
        (REASON + 'position = "auto"', "reasons.damaged.position"),
        (REASON + "window_days = -1", "reasons.damaged.window_days"),
        (REASON + "window_days = true", "reasons.damaged.window_days"),
        (REASON + "max_percent = 101", "reasons.damaged.max_percent"),
        (REASON + 'evidence = "photo"', "reasons.damaged.evidence"),
        (REASON + '[limits.USD]\nauto = "50.001"', "limits.USD.auto: 50.001 has more decimals"),
        (REASON + '[limits.JPY]\nauto = "50.5"', "limits.JPY.auto: 50.5 has more decimals"),
        (REASON + '[limits.USD]\nauto = "-1"', "limits.USD.auto"),
        (REASON + "[limits.USD]\nauto = inf", "limits.USD.auto"),
        (REASON + "[limits.USD]\nauto = nan", "limits.USD.auto"),
        (REASON + "[limits.USD]\nauto = true", "limits.USD.auto"),
        (REASON + "[limits.USD]\nauto = 1e99", "limits.USD.auto"),
        (REASON + "[limits.DOLLARS]\nauto = 1", "limits.DOLLARS"),
        (REASON + "[limits.USD]\nauto = 6\nalways_review = 5", "limits.USD.auto: 6 is above"),
        (REASON + LIMITS + 'daily_auto = "0.001"', "limits.USD.daily_auto"),
        (LIMITS + REASON + 'auto.USD = "500.01"', "reasons.damaged.auto.USD: 500.01 is above"),
        (LIMITS + REASON + "[categories.toys]\nauto.USD = 501", "categories.toys.auto.USD: 501 is above"),
        (LIMITS + REASON + "auto.EUR = 5", "reasons.damaged.auto.EUR"),
        (REASON + "[review.limits.reviewer]\nUSD = 0.001", "review.limits.reviewer.USD"),
        (REASON + "[review]\nexpire_hours = 0", "review.expire_hours"),
        (LIMITS, "reasons: a policy needs at least one"),
        ("[reasons", "not valid TOML"),
        ("a = 1e9999999999999999999999", "not valid TOML"),
        (REASON + REASON, "not valid TOML"),
        (REASON + "\x00", "not valid TOML"),
        pytest.param("a = " + "[" * 5000, "not valid TOML", id="deep"),
        pytest.param("#" * 1_000_001, "a policy may have at most", id="long"),
    ],
)
def test_a_bad_policy_is_refused_by_field(text, named):
    with pytest.raises(BadInput, match=f"^{re.escape(named)}"):
        parse_policy(text)


def test_each_decision_names_the_version_that_made_it():
    shop = Shop()
    first = shop.propose(request_id="first")
    shop.publish(auto="1.00")
    second = shop.propose(items=[], shipping=True)
    assert [(each.policy_version, each.tier) for each in (first, second)] == [(0, "auto"), (1, "review")]
    assert shop.propose(request_id="first").policy_version == 0


def test_publishing_the_same_rules_again_makes_no_version():
    shop, policy = Shop(), parse_policy(REASON)
    shop.administer(administration.publish(shop.admin, policy, REASON, NOW))
    assert shop.admin.policy_version == 1
    assert administration.publish(shop.admin, policy, REASON, NOW) == []


def test_a_category_cannot_be_given_twice_under_two_spellings():
    with pytest.raises(BadInput, match=r"^categories: 'food' appears 2 times"):
        parse_policy(REASON + "[categories.Food]\n[categories.food]\nexcluded = true")

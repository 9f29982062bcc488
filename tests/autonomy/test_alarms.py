"""What demotes a category, and what must not."""

import pytest

from ledger.autonomy.alarms import raise_alarms
from ledger.autonomy.histories import by_category
from tests.autonomy.cases import MUGS, NOW, audited, demoted, refunds, reinstated, reviewed, shop, weekly

WAVE = refunds(20, 10, chargeback=True)


def alarms_of(admin, cases):
    oldest_first = sorted(cases, key=lambda case: case.proposed_at)
    return raise_alarms(admin, by_category(admin, oldest_first, NOW), NOW)


def causes(cases, admin=None):
    return [alarm.cause for alarm in alarms_of(admin or shop(), cases)]


# The fewest of 100 whose chance, at the tolerated rate, is at most 0.0001.
@pytest.mark.parametrize(
    ("cause", "fields", "fewest"),
    [
        ("chargeback", {"chargeback": True}, 7),
        ("reversal", {"reversal": True}, 10),
        ("complaint", {"complaint": True}, 12),
        ("disagreement", {"agreed": False}, 16),
    ],
)
def test_each_bad_outcome_demotes_at_its_own_threshold(cause, fields, fewest):
    assert causes(audited(fewest, **fields) + audited(100 - fewest)) == [cause]
    assert causes(audited(fewest - 1, **fields) + audited(101 - fewest)) == []


@pytest.mark.parametrize(
    ("cases", "expected"),
    [
        pytest.param([], [], id="no requests"),
        pytest.param(refunds(20, 10, chargeback=True, customer_id="unlucky"), [], id="one customer"),
        pytest.param(
            weekly(100, range(13)) + refunds(8, 43, chargeback=True), ["chargeback"], id="one old week"
        ),
        pytest.param(
            weekly(100, range(13)) + weekly(4, range(4), chargeback=True), ["chargeback"], id="a month"
        ),
        pytest.param(
            weekly(100, range(13)) + weekly(3, range(13), chargeback=True), ["chargeback"], id="a quarter"
        ),
        pytest.param(refunds(20, 90.9, chargeback=True), ["chargeback"], id="just in sight"),
        pytest.param(refunds(20, 91, chargeback=True) + weekly(20, range(13)), [], id="out of sight"),
        pytest.param(refunds(20, -1, chargeback=True), ["chargeback"], id="a clock that is ahead"),
        pytest.param(reviewed(20, chargeback=True, agreed=False), [], id="people decided"),
        pytest.param(audited(5, agreed=False) + audited(500, agreed=None), ["disagreement"], id="unjudged"),
    ],
)
def test_which_outcomes_are_looked_at(cases, expected):
    assert causes(cases) == expected


@pytest.mark.parametrize(
    ("latest", "words"),
    [
        (refunds(100, 1), None),
        (refunds(100, 1, amount=4_000), "size of the requests"),
        (refunds(100, 1, amount=2_001), None),
        (refunds(100, 1, amount=0), None),
        (refunds(100, 1, days_since_purchase=29), "age of the orders"),
        (refunds(100, 1, recent_auto_refunds=2), "number of earlier auto refunds"),
        (refunds(50, 1) + refunds(50, 1, tier="block"), "share that is blocked"),
        (refunds(500, 1), None),
        (refunds(100, 1, amount=1_000, days_since_purchase=1), None),
        (refunds(3, 1, amount=4_000), None),
        (refunds(100, 1) + refunds(500, 1, customer_id="talkative", tier="block"), None),
    ],
)
def test_drift_in_the_latest_week(latest, words):
    alarms = alarms_of(shop(), weekly(100, range(1, 13)) + latest)
    assert [(alarm.cause, words in alarm.detail) for alarm in alarms] == ([("drift", True)] if words else [])


@pytest.mark.parametrize(("shifted", "expected"), [(190, []), (210, ["drift"])])
def test_a_shift_must_be_large_as_well_as_certain(shifted, expected):
    latest = refunds(shifted, 1, amount=4_000) + refunds(1_000 - shifted, 1)
    assert causes(weekly(1_000, range(1, 6)) + latest) == expected


def test_requests_older_than_thirteen_weeks_are_no_reference():
    assert causes(weekly(100, range(13, 30), amount=4_000) + weekly(100, range(13))) == []


def test_a_quiet_category_shows_its_drift_over_four_weeks():
    assert causes(weekly(4, range(4, 13)) + weekly(4, range(4), amount=4_000)) == ["drift"]


@pytest.mark.parametrize(("weeks_before", "expected"), [(4, []), (5, ["drift"])])
def test_drift_needs_four_whole_weeks_to_compare_with(weeks_before, expected):
    assert causes(weekly(100, range(1, weeks_before + 1)) + refunds(100, 1, amount=4_000)) == expected


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([demoted(5)], []),
        ([demoted(5), reinstated(4)], []),
        ([demoted(30), reinstated(20)], ["chargeback"]),
        ([demoted(30), reinstated(20), demoted(5), reinstated(4)], []),
        (
            [demoted(5, MUGS._replace(product="toys")), reinstated(4, MUGS._replace(product="toys"))],
            ["chargeback"],
        ),
    ],
)
def test_a_category_is_demoted_once_and_starts_afresh(events, expected):
    assert causes(WAVE, shop(*events)) == expected


@pytest.mark.parametrize(
    ("position", "tier", "expected"),
    [("hotl", "review", ["drift"]), ("hitl", "review", []), ("hitl", "auto", ["drift"])],
)
def test_only_autonomy_can_be_lost(position, tier, expected):
    cases = weekly(100, range(1, 13), tier=tier) + refunds(100, 1, tier=tier, amount=4_000)
    assert causes(cases, shop(position=position)) == expected


def test_one_demotion_names_the_category_and_its_figures():
    others = refunds(900, 10, product="toys") + refunds(20, 10, reason="unheard_of", chargeback=True)
    [alarm] = alarms_of(shop(), WAVE + refunds(20, 10, complaint=True) + others)
    assert (alarm.segment, alarm.at) == (MUGS, NOW)
    assert alarm.detail == "20 of 40 auto refunds from 7 to 14 days ago had a chargeback; 1.0% is tolerated."


@pytest.mark.parametrize(
    ("usually_refused", "latest", "expected"),
    [
        (2, reviewed(3, 2, agreed=False) + reviewed(5, 1), ["disagreement"]),
        (2, reviewed(2, 2, agreed=False) + audited(1, 1, agreed=False), ["disagreement"]),
        (2, reviewed(2, 2, agreed=False), []),
        (2, reviewed(9, 2, agreed=False, customer_id="persistent"), []),
        (2, reviewed(9, 2, agreed=False, checks="chargeback_threat"), []),
        (2, reviewed(1, 19, agreed=False) + reviewed(60, 9) + reviewed(2, 2, agreed=False), []),
        (120, reviewed(9, 2, agreed=False), []),
        (120, reviewed(30, 2, agreed=False), ["disagreement"]),
    ],
)
def test_refusals_are_watched_against_the_categorys_own_baseline(usually_refused, latest, expected):
    baseline = reviewed(400 - usually_refused, 80) + reviewed(usually_refused, 80, agreed=False)
    assert causes(baseline + audited(200, 80) + latest) == expected


@pytest.mark.parametrize(("wrong", "expected"), [(3, []), (4, ["disagreement"])])
def test_a_baseline_from_few_audits_is_not_taken_at_its_word(wrong, expected):
    # One wrong audit in 200 is 0.5%, but a true 2% would often give it too.
    baseline = reviewed(400, 80) + audited(199, 80) + audited(1, 80, agreed=False)
    assert causes(baseline + audited(wrong, 2, agreed=False) + audited(20, 1)) == expected

"""What counts as evidence, and which steps it can earn."""

from decimal import Decimal

import pytest

from ledger.autonomy import evidence, tally
from ledger.domain.streams.autonomy import AuditOpened, Stratum
from tests.autonomy.cases import MUGS, NOW, ago, audited, demoted, refunds, reinstated, reviewed, shop

TOYS = MUGS._replace(product="toys")
PLENTY = 200


def assess(admin, cases, known=(MUGS,)):
    days = tally.mature_days(admin.policy.autonomy, cases)
    return evidence.assess(admin, sorted(cases, key=lambda case: case.proposed_at), NOW, days, known)


def steps(admin, cases, known=(MUGS,)):
    return {each.step: each for each in assess(admin, cases, known).steps if each.segment == known[0]}


def lacking(step):
    return [proof.source for proof in step.proofs if proof.more_needed != 0]


def above(number, cumulative=8_000, **fields):
    return reviewed(number, **{"checks": "over_auto_limit", "cumulative": cumulative} | fields)


def drew(chance, since=100, until=0):
    strata = (Stratum(segment=MUGS, refunds=1, chance=chance),)
    return AuditOpened(at=ago(until), since=ago(since), seed="", strata=strata)


@pytest.mark.parametrize(
    ("fields", "counted"),  # cases, wrong, unjudged, too young
    [
        ({}, (1, 0, 0, 0)),
        ({"days": 30}, (1, 0, 0, 0)),
        ({"days": 29.9}, (0, 0, 0, 1)),
        ({"days": 1, "chargeback": True}, (1, 1, 0, 1)),
        ({"agreed": None}, (1, 1, 1, 0)),
        ({"agreed": False}, (1, 1, 0, 0)),
        ({"second_agreed": False}, (1, 1, 0, 0)),
        ({"chargeback": True}, (1, 1, 0, 0)),
        ({"complaint": True, "reversal": True}, (1, 0, 0, 0)),
        ({"checks": "review_required classifier_doubts daily_budget"}, (1, 0, 0, 0)),
        ({"checks": "review_required fraud_warning"}, (0, 0, 0, 0)),
        ({"tier": "block"}, (0, 0, 0, 0)),
        ({"cumulative": 5_000}, (1, 0, 0, 0)),
        ({"cumulative": 5_001}, (0, 0, 0, 0)),
    ],
    ids=str,
)
def test_how_a_review_counts(fields, counted):
    step = steps(shop(position="hitl"), reviewed(1, **fields))["position"]
    pooled = step.proofs[0]
    assert (pooled.cases, pooled.wrong, pooled.unjudged, step.too_young) == counted


def test_the_shops_proof_is_of_what_todays_policy_would_pay():
    past = reviewed(998, source="imported") + reviewed(2, source="imported", agreed=False)
    past += above(50, source="imported", agreed=False)

    proved = assess(shop(), past).shop

    assert (proved.proof.cases, proved.proof.wrong, round(proved.wrong_rate_below, 3)) == (1_000, 2, 0.008)
    assert proved.money_at_risk == {"USD": pytest.approx(0.0078 * 1_000 * 2_000, rel=0.01)}
    assert assess(shop(position="hitl"), past).shop.wrong_rate_below == 1


def test_an_audit_stands_for_the_refunds_that_were_not_drawn():
    cases = audited(150, chance=0.15) + refunds(850, 40)
    found = cases + audited(1, chance=0.15, agreed=False)
    rarely = cases + audited(20, chance=0.02) + refunds(980, 40)

    assert assess(shop(drew(0.15)), cases).shop.wrong_rate_below == pytest.approx(0.027, abs=0.001)
    assert assess(shop(drew(0.15)), found).shop.wrong_rate_below == pytest.approx(0.039, abs=0.002)
    assert not assess(shop(drew(0.02)), rarely).shop.is_proved
    assert assess(shop(drew(0)), cases).shop.wrong_rate_below == 1
    assert assess(shop(drew(0.15, since=20)), cases).shop.refunds == 150


def test_the_audit_rate_falls_only_as_far_as_the_proof_would_stand():
    def rate(number, past=0):
        cases = reviewed(past, 200, source="imported") + audited(1, chance=0.15) + refunds(number, 40)
        return assess(shop(drew(0.15)), cases).shop.audit_rate

    assert [rate(number) for number in (0, 1_000, 2_000, 4_000, 7_500)] == [0.15, 0.15, 0.08, 0.04, 0.02]
    assert rate(100, past=5_000) == 0.15


def test_a_category_draws_on_the_pool_and_keeps_a_minimum_of_its_own():
    def lacks(own, others=PLENTY, **fields):
        cases = reviewed(own, **fields) + reviewed(others, product="toys")
        return lacking(steps(shop(position="hitl"), cases, [MUGS, TOYS])["position"])

    assert lacks(15) == []
    assert lacks(14) == ["category"]
    assert lacks(15, others=100) == ["chargebacks"]
    assert lacks(15, others=50) == ["reviews", "chargebacks"]


def test_a_good_shop_cannot_hide_a_bad_category():
    cases = reviewed(5_000, product="toys") + reviewed(28) + reviewed(12, agreed=False)
    assert lacking(steps(shop(position="hitl"), cases, [MUGS, TOYS])["position"]) == ["category"]


def test_no_one_customer_decides_it():
    admin, good = shop(position="hitl"), reviewed(PLENTY + 400)
    assert steps(admin, reviewed(500, customer_id="regular"))["position"].proofs[0].cases == 3
    assert not steps(admin, reviewed(500, customer_id="regular"))["position"].is_ready
    assert steps(admin, good + reviewed(50, customer_id="unlucky", chargeback=True))["position"].is_ready


@pytest.mark.parametrize(("lags", "days"), [([], 30), ([5], 30), ([20, 25, 90], 50), ([150], 180)])
def test_maturity_follows_the_chargeback_lag(lags, days):
    cases = [case for lag in lags for case in refunds(1, 200, chargeback=True, chargeback_days=lag)]
    assert tally.mature_days(shop().policy.autonomy, cases) == days


@pytest.mark.parametrize(("charged_back", "lacks"), [(20, []), (21, ["chargebacks"])])
def test_chargebacks_must_be_within_what_is_tolerated(charged_back, lacks):
    cases = reviewed(2_000 - charged_back) + reviewed(charged_back, chargeback=True)
    assert lacking(steps(shop(position="hitl"), cases)["position"]) == lacks


@pytest.mark.parametrize(
    ("second", "lacks"),
    [
        (reviewed(10, second_look=True, second_agreed=True), []),
        (reviewed(1, second_look=True, second_agreed=False), ["second_looks"]),
        (reviewed(1, second_look=True), ["second_looks"]),
        (reviewed(1, days=3, second_look=True), []),
        (reviewed(1, second_look=True, second_agreed=True, agreed=False), []),
        (reviewed(1, second_look=True) + reviewed(115, second_look=True, second_agreed=True), []),
    ],
)
def test_a_second_look_that_finds_a_miss_or_is_skipped_holds_every_step(second, lacks):
    assert lacking(steps(shop(position="hitl"), reviewed(PLENTY) + second)["position"]) == lacks


@pytest.mark.parametrize(("days", "approved", "ready"), [(10, 40, False), (10, 400, True), (31, 40, True)])
def test_a_long_good_record_does_not_hide_a_bad_month(days, approved, ready):
    cases = reviewed(2_000, days=300) + reviewed(20, days, agreed=False) + reviewed(approved, days)
    assert steps(shop(position="hitl"), cases)["position"].is_ready == ready


@pytest.mark.parametrize(
    ("cases", "lacks"),
    [
        (above(PLENTY, 5_001), []),
        (above(PLENTY, 10_000), []),
        (above(PLENTY, 10_001), ["reviews", "category"]),
        (above(PLENTY, checks="over_auto_limit frequent_refunds"), ["reviews", "category"]),
        (above(PLENTY, product="toys") + above(2), ["category"]),
        (above(PLENTY, product="toys") + above(3), []),
        (above(PLENTY) + audited(20, chance=1, agreed=False), ["shop"]),
    ],
)
def test_a_higher_limit_needs_the_shops_proof_and_reviews_in_its_range(cases, lacks):
    assert lacking(steps(shop(), audited(PLENTY, chance=1) + cases, [MUGS, TOYS])["limit"]) == lacks


def test_a_category_that_took_a_step_leaves_its_reviews_for_the_rest():
    admin = shop(more='[categories.toys.auto]\nUSD = "100"')
    cases = above(PLENTY, product="toys") + above(15)
    assert lacking(steps(admin, cases, [MUGS, TOYS])["limit"]) == []


@pytest.mark.parametrize(
    ("limits", "two_people", "higher"),
    [
        ("always_review = 500", "", 100),
        ("always_review = 70", "", 70),
        ("always_review = 50", "", None),
        ("", "", None),
        ("always_review = 500", "USD = 60", 60),
        ("always_review = 500", "EUR = 900", None),
    ],
)
def test_no_limit_passes_always_review_or_two_people(limits, two_people, higher):
    step = steps(shop(limits=limits, more=f"[review.two_people_above]\n{two_people}"), []).get("limit")
    assert (step and step.becomes.auto) == (higher and Decimal(higher))


@pytest.mark.parametrize(
    ("position", "segment", "events", "offered"),
    [
        ("assisted", MUGS, [], {}),
        ("hitl", MUGS, [], {"position": "hotl"}),
        ("hotl", MUGS, [], {"position": "autonomous", "limit": "hotl"}),
        ("autonomous", MUGS, [], {"limit": "autonomous"}),
        ("hotl", MUGS, [demoted(9)], {"restore": "hotl"}),
        ("hotl", MUGS._replace(product="*"), [], {}),
        ("hotl", MUGS._replace(product="*"), [demoted(9, MUGS._replace(product="*"))], {"restore": "hotl"}),
        ("hotl", MUGS._replace(currency="EUR"), [], {}),
        ("hotl", MUGS._replace(reason="unheard_of"), [], {}),
    ],
)
def test_which_steps_are_open(position, segment, events, offered):
    found = steps(shop(*events, position=position), [], [segment])
    assert {name: step.becomes.position for name, step in found.items()} == offered


def test_a_demoted_category_earns_its_way_back_alone_and_with_less_risk_each_time():
    events = demoted(200), reinstated(150), demoted(60)
    cases = reviewed(300, days=61) + reviewed(300, product="toys") + reviewed(7, days=59, checks="demoted")

    proof = steps(shop(*events, limits=""), cases, [MUGS, TOYS])["restore"].proofs[0]

    assert (proof.cases, proof.risk) == (7, pytest.approx(0.05 / 6))

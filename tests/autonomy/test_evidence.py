"""What counts as evidence, and which steps it can earn."""

from decimal import Decimal

import pytest

from ledger.autonomy.evidence import recommend
from ledger.domain.streams.autonomy import Proof
from refund_ledger.autonomy.describing import describe_proof
from tests.autonomy.cases import MUGS, NOW, audited, demoted, refunds, reinstated, reviewed, shop

ENOUGH = 121  # right cases, for one category that was never demoted


def steps(admin, cases, known=(MUGS,)):
    return {each.step: each for each in recommend(admin, cases, NOW, known) if each.segment == known[0]}


def above(number, cumulative=8_000, **fields):
    return reviewed(number, **{"checks": "over_auto_limit", "cumulative": cumulative} | fields)


@pytest.mark.parametrize(
    ("fields", "counted"),  # cases, wrong, unjudged, too young
    [
        ({}, (1, 0, 0, 0)),
        ({"days": 30}, (1, 0, 0, 0)),
        ({"days": 29.9}, (0, 0, 0, 1)),
        ({"days": 1, "agreed": None}, (0, 0, 0, 1)),
        ({"days": 1, "agreed": False}, (1, 1, 0, 0)),
        ({"days": 1, "complaint": True}, (1, 1, 0, 0)),
        ({"agreed": None}, (1, 1, 1, 0)),
        ({"agreed": None, "chargeback": True}, (1, 1, 0, 0)),
        ({"agreed": False}, (1, 1, 0, 0)),
        ({"chargeback": True}, (1, 1, 0, 0)),
        ({"complaint": True}, (1, 1, 0, 0)),
        ({"reversal": True}, (1, 1, 0, 0)),
        ({"checks": "review_required classifier_doubts"}, (1, 0, 0, 0)),
        ({"checks": "review_required fraud_warning"}, (0, 0, 0, 0)),
        ({"tier": "block"}, (0, 0, 0, 0)),
        ({"tier": "auto"}, (0, 0, 0, 0)),
        ({"cumulative": 5_000}, (1, 0, 0, 0)),
        ({"cumulative": 5_001}, (0, 0, 0, 0)),
        ({"product": "toys"}, (0, 0, 0, 0)),
    ],
    ids=str,
)
def test_how_a_review_counts(fields, counted):
    step = steps(shop(position="hitl"), reviewed(1, **fields))["position"]
    [proof] = step.proofs
    assert (proof.cases, proof.wrong, proof.unjudged, step.too_young) == counted


def test_only_drawn_refunds_that_the_rules_let_through_are_audits():
    cases = audited(3) + refunds(10, 40, complaint=True) + audited(20, effect="cleared") + reviewed(40)
    [proof] = steps(shop(), cases)["position"].proofs
    assert (proof.source, proof.cases, proof.wrong) == ("audits", 3, 0)


def test_it_says_exactly_how_many_more_are_needed():
    admin = shop(position="hitl")
    found = [steps(admin, reviewed(number))["position"] for number in (0, ENOUGH - 1, ENOUGH)]
    assert [(each.more_needed, each.is_ready) for each in found] == [(ENOUGH, False), (1, False), (0, True)]
    assert found[1].proofs[0].lower_bound < 0.95 <= found[2].proofs[0].lower_bound


@pytest.mark.parametrize(("days", "approved", "ready"), [(10, 40, False), (10, 400, True), (31, 40, True)])
def test_a_long_good_record_does_not_hide_a_bad_month(days, approved, ready):
    cases = reviewed(2_000, days=300) + reviewed(20, days, agreed=False) + reviewed(approved, days)
    assert steps(shop(position="hitl"), cases)["position"].is_ready == ready


@pytest.mark.parametrize(
    ("cases", "ready"),
    [
        (audited(ENOUGH) + above(ENOUGH, 5_001), True),
        (audited(ENOUGH) + above(ENOUGH, 10_000), True),
        (audited(ENOUGH) + above(ENOUGH, 5_000), False),
        (audited(ENOUGH) + above(ENOUGH, 10_001), False),
        (audited(ENOUGH) + above(ENOUGH, checks="over_auto_limit frequent_refunds"), False),
        (audited(ENOUGH - 1) + above(500), False),
        (audited(500) + above(ENOUGH - 1), False),
    ],
)
def test_a_higher_limit_needs_both_audits_and_reviews_in_its_band(cases, ready):
    assert steps(shop(), cases)["limit"].is_ready == ready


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


@pytest.mark.parametrize(
    ("categories", "demotions", "shares"), [(1, 0, 4), (5, 0, 20), (1, 1, 12), (3, 2, 72)]
)
def test_the_risk_is_shared_among_categories_ladders_and_attempts(categories, demotions, shares):
    known = [MUGS, *(MUGS._replace(product=str(number)) for number in range(1, categories))]
    step = steps(shop(*[demoted(90), reinstated(80)] * demotions), audited(ENOUGH), known)["position"]
    assert step.proofs[0].risk == pytest.approx(0.05 / shares)
    assert step.is_ready == (shares == 4)


def test_evidence_starts_again_at_the_latest_demotion():
    events = demoted(200), reinstated(150), demoted(60)
    cases = reviewed(300, days=61) + audited(300, days=61) + reviewed(7, days=59, checks="demoted")
    assert steps(shop(*events), cases)["restore"].proofs[0].cases == 7
    assert steps(shop(*events, reinstated(50)), cases)["position"].proofs[0].cases == 0


def test_a_bound_just_short_of_the_target_is_not_shown_as_reaching_it():
    counts = {"cases": 120, "wrong": 0, "unjudged": 0, "more_needed": 1}
    proof = Proof(source="audits", target=0.95, risk=0.0125, lower_bound=0.9498, **counts)

    assert "above 94.9%, and the target is 95.0%" in describe_proof(proof)


def test_the_evidence_accounts_for_every_case():
    def told(cases):
        step = steps(shop(), cases)["position"]
        return describe_proof(step.proofs[0]), step.too_young

    record = audited(181) + audited(1, reversal=True, complaint=True)
    said, _ = told(record + audited(2, agreed=None) + audited(3, agreed=False, chargeback=True))
    assert said.startswith("187 audits: 181 right, 3 judged wrong, 1 later reversed, 2 not judged. ")

    bad_month = audited(1, days=5) + audited(4, days=5, agreed=False) + audited(2, days=5, complaint=True)
    said, too_young = told(record + bad_month)
    assert said.startswith(
        "7 audits in the last 30 days: 1 right, 4 judged wrong, 2 later complained about. "
    )
    assert "sets aside 182 other cases" in said and too_young == 0

"""What people are told of the evidence."""

from dataclasses import replace

import pytest

from ledger.autonomy import evidence
from ledger.domain.streams.autonomy import Proof
from refund_ledger.autonomy.describing import at_most, describe_proof
from refund_ledger.autonomy.holdups import holdups
from refund_ledger.autonomy.shop_words import shop_facts, what_is_proved
from tests.autonomy.cases import MUGS, NOW, reviewed, shop


def assessed(cases, position="hitl", mature_days=30):
    known = {MUGS, *(case.segment for case in cases)}
    oldest_first = sorted(cases, key=lambda case: case.proposed_at)
    return evidence.assess(shop(position=position), oldest_first, NOW, mature_days, known)


def test_the_claim_is_never_rounded_in_its_own_favour():
    assert [at_most(rate) for rate in (0.012, 0.01201, 0.003741)] == ["1.2%", "1.3%", "0.38%"]
    # By hand: -ln(0.05) / 0.8 / 320 is 1.17%, and that share of 320 refunds of $20 is $74.89.
    proof = assessed(reviewed(320), "hotl").shop
    assert what_is_proved(proof) == (
        "We are 95% sure that fewer than 1.2% of automatic refunds are wrong."
        " That is at most about $75 a month."
    )
    assert "about ¥1,200 and $1.20 a" in what_is_proved(replace(proof, paid={"JPY": 10**5, "USD": 10**4}))
    assert what_is_proved(assessed([]).shop).startswith("Nothing is proved yet")


def test_the_wait_and_the_audit_rate_have_their_reasons():
    facts = shop_facts(assessed(reviewed(3), "hotl", mature_days=70).shop, shop())
    assert facts["Audit rate"] == "The proof needs 15% until the target is met, and less after that."
    assert facts["When a case counts"] == (
        "After 70 days, going by how long this shop's chargebacks have taken to arrive."
        " Still too young: 3 cases."
    )


@pytest.mark.parametrize(
    ("cases", "record", "remedy"),
    [
        (reviewed(200, product="hats") + reviewed(5), "The category's own record", "`autonomy import`"),
        (reviewed(200) + reviewed(9, agreed=None), "The record of reviews", "judge the overdue reviews"),
        (reviewed(200) + reviewed(40, agreed=False), "The record of reviews", "tighten the policy"),
        (
            reviewed(200) + reviewed(9, 1, agreed=False),
            "The record of reviews",
            "the last 30 days went badly",
        ),
        (reviewed(200) + reviewed(4, chargeback=True), "The shop's record on chargebacks", "tighten"),
        (reviewed(200, days=20), "The shop's record on chargebacks", "only too young"),
    ],
)
def test_a_holdup_names_the_binding_proof_and_what_would_help(cases, record, remedy):
    [(sentence, _)] = holdups(assessed(cases))
    assert sentence.startswith(record) and remedy in sentence, sentence


def test_steps_that_wait_for_the_same_thing_share_a_sentence():
    [(sentence, steps)] = holdups(assessed([reviewed(1, product=str(number))[0] for number in range(55)]))
    assert (len(steps), "at least 95 more refunded customers" in sentence) == (56, True)  # 150 prove 2.5%.


@pytest.mark.parametrize(
    ("source", "later", "told"),
    [
        ("audits", {"reversal": 1}, "182 audits: 180 right, 1 judged wrong, 1 later reversed."),
        ("reviews", {"complaint": 2}, "180 right, 0 rejected or lowered, 2 later complained about."),
        ("reviews", None, "182 reviews: 180 right, 2 wrong, at once or later."),
    ],
)
def test_a_proof_of_an_earlier_release_still_reads(source, later, told):
    counts = {"cases": 182, "wrong": 2, "unjudged": 0, "more_needed": 0, "later": later}
    assert told in describe_proof(Proof(source=source, target=0.95, risk=0.05, lower_bound=0.96, **counts))

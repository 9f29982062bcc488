"""Audits and outcomes, and the observation that a refund's stream comes to."""

from datetime import timedelta

import pytest

from ledger.domain.common.errors import NotFound, Refused
from ledger.domain.projections.decision_outcomes import observe
from ledger.domain.review import audits
from ledger.domain.review.audits import MAX_OUTCOMES_PER_REFUND, OutcomeReport
from tests.domain.harness import NOW, Shop
from tests.domain.samples import dispute, items


def seen(shop, refund_id=None):
    return observe(shop.state.order, shop.state.refunds[refund_id or shop.refund_id])


def draw(shop, chance=0.2):
    shop.given(audits.draw(shop.refund_id, chance, shop.state, shop.context))


def report(shop, **fields):
    refund_id, events = audits.record_outcome(shop.state, OutcomeReport(**fields), None, None, shop.context)
    shop.given(events)
    return refund_id


def test_a_drawn_refund_is_judged_once_and_keeps_its_chance():
    shop = Shop()
    shop.propose()
    assert shop.sign("audit", agrees=True) == "not_drawn"

    draw(shop)
    shop.expect(("AuditDrawn", {"chance": 0.2}))
    draw(shop, 0.5)
    shop.expect()
    assert shop.sign("audit") == "incomplete"
    assert shop.sign("audit", role="host", agrees=True) == "role_insufficient"
    assert (seen(shop).chance, seen(shop).agreed) == (0.2, None)

    shop.sign("audit", role="reviewer", agrees=False)
    shop.expect("CommandAccepted", ("AuditJudged", {"agrees": False, "by": "sam"}))
    assert shop.sign("audit", agrees=True) == "already_judged"
    assert (seen(shop).agreed, shop.verdict.status) == (False, "approved")


@pytest.mark.parametrize(
    ("action", "fields", "agreed"),
    [
        ("approve", {}, True),
        ("approve", {"approved": 100}, False),
        ("reject", {}, False),
        ("cancel", {}, None),
    ],
)
def test_a_reviewer_agrees_only_by_paying_in_full(action, fields, agreed):
    shop = Shop()
    shop.propose(reason="checked")
    shop.sign(action, **fields)

    case = seen(shop)
    assert (case.tier, case.checks, case.chance, case.agreed) == ("review", "review_required", 1, agreed)
    assert (str(case.segment), case.amount) == ("checked/home/USD", 2160)


def test_a_block_stays_a_block_after_an_exception():
    shop = Shop(damaged={"window_days": 1})
    shop.propose()
    shop.sign("exception")

    assert (shop.verdict.tier, seen(shop).tier) == ("review", "block")


def test_an_outcome_of_an_order_goes_to_the_approved_refund_that_it_follows():
    shop = Shop()
    first = shop.propose().refund_id
    shop.wait(days=2)
    second = shop.propose(items=[], shipping=True).refund_id
    shop.propose(items=items(mug=5))

    assert report(shop, reference="T-1") == second
    assert report(shop, reference="T-2", at=NOW + timedelta(days=1)) == first
    with pytest.raises(NotFound, match="had no refund"):
        report(shop, at=NOW - timedelta(days=1))


def test_a_ticket_counts_once_even_after_a_later_refund():
    shop = Shop()
    first = shop.propose().refund_id
    report(shop, reference="T-1")
    shop.propose(items=[], shipping=True)

    assert report(shop, reference="T-1") == first
    shop.expect()
    assert (seen(shop, first).complaint, seen(shop).complaint) == (True, False)


def test_outcomes_are_bounded():
    shop = Shop()
    shop.propose()
    for number in range(MAX_OUTCOMES_PER_REFUND):
        report(shop, reference=f"T-{number}")

    with pytest.raises(Refused):
        report(shop, reference="one more")


def test_a_dispute_is_a_chargeback_of_the_refund_before_it_and_an_inquiry_is_not():
    shop = Shop()
    first = shop.propose().refund_id
    shop.pay()
    shop.read(shop.receipt(), disputes=(dispute("inquiry"),))
    assert not seen(shop).chargeback

    shop.read(disputes=(dispute("open"),))
    shop.propose(items=[], shipping=True)
    shop.read(disputes=(dispute("lost"),))

    assert (seen(shop, first).chargeback, seen(shop).chargeback) == (True, False)


def test_money_that_comes_back_is_a_reversal():
    shop = Shop()
    shop.propose()
    shop.pay()
    shop.read(shop.receipt("failed"))

    assert seen(shop).reversal and not seen(shop).went_wrong

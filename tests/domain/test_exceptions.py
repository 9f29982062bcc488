import pytest

from tests.domain.harness import Shop
from tests.domain.samples import PHOTO, dispute, items


def blocked_for_a_photo(**rules):
    shop = Shop(damaged={"evidence": ["photo"]}, **rules)
    return shop, shop.propose(assessment={"decision": "approve"}).refund_id


def test_a_senior_can_waive_a_policy_check_on_the_record():
    shop, _ = blocked_for_a_photo()
    shop.sign("exception")
    shop.expect(
        "CommandAccepted",
        ("ExceptionGranted", {"by": "sam", "waived": ("evidence_missing",)}),
        ("RefundHeld", {"amount": 2160}),
        "RefundApproved",
    )
    assert (shop.verdict.tier, shop.verdict.status, shop.refund.queue) == ("review", "approved", None)


def test_an_exception_can_be_for_less():
    shop, _ = blocked_for_a_photo()
    shop.sign("exception", approved=1000)
    assert shop.balance == (1000, 0, 3820)


def test_an_exception_counts_against_the_seniors_limit():
    shop, _ = blocked_for_a_photo(review={"limits": {"senior": {"USD": 20}}})
    assert shop.sign("exception") == "over_reviewer_limit"


def test_an_ordinary_approval_does_not_lift_a_block():
    shop, _ = blocked_for_a_photo()
    assert shop.sign("approve") == "wrong_status"


def test_rejecting_a_blocked_case_takes_it_out_of_the_queue():
    shop, _ = blocked_for_a_photo()
    shop.sign("reject", role="reviewer")
    shop.expect("CommandAccepted", "RefundClosed")
    assert (shop.verdict.status, shop.refund.queue) == ("blocked", None)


@pytest.mark.parametrize("fields", [{"amount": 2161}, {"items": items(mug=3)}, {"items": items(hat=1)}])
def test_nobody_can_override_a_hard_check(fields):
    shop = Shop()
    shop.propose(**fields)
    assert shop.sign("exception", role="admin") == "hard_block"


def test_a_dispute_since_the_block_stops_an_exception():
    shop, _ = blocked_for_a_photo()
    shop.read(disputes=[dispute("open")])
    assert shop.sign("exception") == "disputed"


@pytest.mark.parametrize(
    ("meanwhile", "refusal"),
    [
        ({"items": items(mug=2)}, "already_refunded"),
        ({"amount": 100}, "amount_changed"),
        ({}, "already_requested"),
    ],
)
def test_an_exception_takes_account_of_refunds_since_the_block(meanwhile, refusal):
    shop, blocked = blocked_for_a_photo()
    shop.propose(evidence=PHOTO, **meanwhile)
    assert shop.sign("exception", blocked) == refusal


def test_a_case_that_waited_in_the_queue_is_not_paid_after_a_second_proposal_was():
    shop, blocked = blocked_for_a_photo()
    shop.propose(evidence=PHOTO)
    shop.pay()
    shop.wait(days=3)
    assert shop.sign("exception", blocked) == "already_requested"

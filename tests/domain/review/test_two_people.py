"""Large refunds need two people, and nobody approves a refund that they started."""

from dataclasses import replace

import pytest

from ledger.domain.decisions import proposals
from ledger.domain.review import audits
from ledger.domain.streams import administration
from tests.domain.harness import Shop
from tests.domain.samples import items, order

FIRST, APPROVED = ("FirstApprovalGiven", {"by": "sam"}), ("RefundApproved", {"by": "kim"})


class Team(Shop):
    """One mug, at 21.60, is over the threshold unless a test raises it."""

    def __init__(self, above="20.00", data=None, **rules):
        super().__init__(data, review={"two_people_above": {"USD": above}}, **rules)
        for name in ("sam", "kim", "lee"):
            self.administer(administration.register(self.admin, name, "senior", f"{name}-key", self.now))

    def by(self, name, action="approve", **fields):
        return self.present(replace(self.token(action, **fields), signer=self.admin.signers[name]))

    def start(self, name, **fields):
        state, requester, request = self._ask(f"case-{len(self.stream)}", fields)
        request = request.model_copy(update={"started_by": name})
        return self._answer(proposals.propose(state, requester, request, "workflow", self.context))


def in_review(*arguments, **rules):
    shop = Team(*arguments, **rules)
    shop.propose(reason="checked")
    return shop


def test_above_the_threshold_the_first_approval_waits_for_a_second():
    shop = in_review("21.59")
    shop.by("sam")
    shop.expect("CommandAccepted", FIRST)
    assert (shop.verdict.status, shop.refund.queue) == ("awaiting_review", "review")
    shop.by("kim")
    shop.expect("CommandAccepted", APPROVED)


def test_at_the_threshold_one_person_is_enough():
    shop = in_review("21.60")
    shop.by("kim")
    shop.expect("CommandAccepted", APPROVED)


def test_a_currency_with_no_threshold_always_needs_two():
    shop = in_review("1000.00", order(currency="EUR"))
    shop.by("sam")
    shop.expect("CommandAccepted", FIRST)


def test_a_new_key_does_not_revive_the_approval_of_a_revoked_one():
    shop = in_review()
    shop.by("sam")
    shop.administer(administration.revoke(shop.admin, "sam", shop.now))
    shop.administer(administration.register(shop.admin, "sam", "senior", "new-key", shop.now))
    shop.by("kim")
    shop.expect("CommandAccepted", ("FirstApprovalGiven", {"by": "kim"}))


@pytest.mark.parametrize("approved", [None, 2100, 100])
def test_the_first_approver_cannot_be_the_second(approved):
    shop = in_review()
    shop.by("sam")
    shop.by("sam", approved=approved)
    shop.expect(("CommandRefused", {"code": "second_person_needed"}))


def test_approving_no_more_than_the_threshold_takes_one_person():
    shop = in_review()
    shop.by("kim", approved=2000)
    shop.expect("CommandAccepted", ("RefundCut", {"amount": 2000}), APPROVED)


def test_the_second_person_signs_for_the_amount_that_the_first_left():
    shop = in_review()
    shop.by("sam", approved=2001)
    shop.expect("CommandAccepted", ("RefundCut", {"amount": 2001}), FIRST)
    assert shop.by("kim", amount=2160) == "amount_changed"
    assert shop.by("kim", approved=2160) == "exceeds_refundable"
    shop.by("kim")
    shop.expect("CommandAccepted", APPROVED)


def test_the_second_person_may_approve_less():
    shop = in_review()
    shop.by("sam")
    shop.by("kim", approved=2100)
    shop.expect("CommandAccepted", ("RefundCut", {"amount": 2100}), APPROVED)


@pytest.mark.parametrize("name", ["sam", "kim"])
def test_one_person_can_reject_after_a_first_approval(name):
    shop = in_review()
    shop.by("sam")
    shop.by(name, "reject")
    shop.expect("CommandAccepted", ("RefundRejected", {"by": name}))


def test_an_exception_is_only_the_first_approval():
    shop = Team(damaged={"evidence": ["photo"]})
    shop.propose()
    shop.by("sam", "exception")
    shop.expect("CommandAccepted", "ExceptionGranted", "RefundHeld", FIRST)
    assert (shop.refund.queue, shop.by("sam")) == ("review", "second_person_needed")
    shop.by("kim")
    shop.expect("CommandAccepted", APPROVED)


def test_goods_are_asked_for_only_after_the_second_approval():
    shop = Team(auto="1.00")
    shop.propose(reason="unwanted")
    shop.by("sam")
    shop.expect("CommandAccepted", FIRST)
    shop.by("kim")
    assert shop.verdict.status == "awaiting_return"


def test_a_revoked_persons_first_approval_does_not_count():
    shop = in_review()
    shop.by("lee")
    shop.administer(administration.revoke(shop.admin, "lee", shop.now))
    shop.by("sam")
    shop.expect("CommandAccepted", FIRST)
    shop.by("kim")
    shop.expect("CommandAccepted", APPROVED)


def test_a_refund_that_staff_start_is_reviewed_by_someone_else_however_small():
    shop = Team("1000.00")
    assert shop.start("sam").reasons == ["started_by_staff"]
    shop.by("sam", approved=1)
    shop.expect(("CommandRefused", {"code": "own_refund"}))
    shop.by("kim")
    shop.expect("CommandAccepted", APPROVED)


def test_the_starter_is_neither_of_the_two_people():
    shop = Team()
    shop.start("lee")
    assert shop.by("lee") == "own_refund"
    shop.by("sam")
    shop.expect("CommandAccepted", FIRST)
    assert shop.by("lee") == "own_refund"
    shop.by("kim")
    shop.expect("CommandAccepted", APPROVED)


def test_the_starter_may_cancel():
    shop = Team()
    shop.start("sam")
    shop.by("sam", "cancel")
    shop.expect("CommandAccepted", "RefundCancelled")


def test_the_starter_cannot_grant_their_own_exception():
    shop = Team("1000.00", damaged={"evidence": ["photo"]})
    shop.start("sam")
    assert shop.refund.queue == "blocked"
    shop.by("sam", "exception")
    shop.expect(("CommandRefused", {"code": "own_refund"}))
    shop.by("kim", "exception")
    shop.expect("CommandAccepted", "ExceptionGranted", "RefundHeld", APPROVED)


def test_staff_may_start_what_the_agent_may_only_hand_over():
    shop = Team(damaged={"position": "assisted"})
    assert shop.propose(items=items(mug=2)).reasons == ["person_required"]
    assert shop.start("sam", items=items(mug=2)).status == "awaiting_review"


def test_a_block_is_a_strike_only_when_the_agent_asked():
    shop = Team()
    assert shop.start("sam", amount=9999).reasons == ["exceeds_refundable"]
    assert shop.customer_events == []
    shop.propose(amount=9998)
    assert [strike.code for strike in shop.customer.strikes] == ["exceeds_refundable"]


@pytest.mark.parametrize("both_wait", [False, True])
def test_the_threshold_is_on_the_orders_sum(both_wait):
    shop = in_review("30.00")
    first = shop.refund_id
    if not both_wait:
        shop.by("kim")
    shop.propose(reason="checked", additional=True)
    second = shop.refund_id
    if both_wait:
        shop.refund_id = first
        shop.by("kim")
    assert shop.state.refunds[first].stage == "approved"
    shop.refund_id = second
    shop.by("sam")
    shop.expect("CommandAccepted", FIRST)


def test_a_rejected_refund_adds_nothing_to_the_orders_sum():
    shop = in_review("30.00")
    shop.by("kim", "reject")
    shop.propose(reason="checked", additional=True)
    shop.by("kim")
    shop.expect("CommandAccepted", APPROVED)


def test_a_roles_limit_counts_what_that_person_has_approved_on_the_order():
    shop = Shop(review={"limits": {"senior": {"USD": "30.00"}}})
    shop.propose(reason="checked")
    assert shop.sign("approve", role="senior") is None
    shop.propose(reason="checked", additional=True)
    assert shop.sign("approve", role="senior", approved=841) == "over_reviewer_limit"
    assert shop.sign("approve", role="senior", approved=840) is None


def test_a_judgement_is_corrected_by_its_auditor_or_a_senior_with_a_note():
    shop = Team("1000.00")
    for name in ("rita", "rae"):
        shop.administer(administration.register(shop.admin, name, "reviewer", f"{name}-key", shop.now))
    shop.propose()
    shop.given(audits.draw(shop.refund_id, 1.0, shop.state, shop.context))
    correction = {"corrects": True, "agrees": False, "note": "No photo"}
    assert shop.by("rita", "audit", **correction) == "wrong_status"
    shop.by("rita", "audit", agrees=True)

    assert shop.by("rae", "audit", **correction) == "role_insufficient"
    assert shop.by("rita", "audit", **correction | {"note": None}) == "incomplete"
    shop.by("rita", "audit", **correction)
    shop.expect("CommandAccepted", ("AuditJudged", {"agrees": False, "by": "rita"}))
    shop.by("kim", "audit", **correction | {"agrees": True})
    shop.expect("CommandAccepted", ("AuditJudged", {"agrees": True, "by": "kim"}))

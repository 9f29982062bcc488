"""What a person is asked about an order's records before a refund can be paid, and the answers' words."""

from dataclasses import replace

from ledger.domain.common.errors import Refused
from ledger.domain.external_refunds.records import ExternalRecords
from ledger.domain.order_stream.invariants import overdraws
from ledger.domain.order_stream.refund import Leg, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.payments import doubts

_ABOUT_A_PAYMENT = {
    "separate": "It was for something else, and did not pay this refund",
    "paid_refund": "It paid this refund, so do not pay it again",
}
_ABOUT_AN_ENTRY = {
    "same": "It is the shop's record of a payment shown here, not more money",
    "never_paid": "It was never paid: the customer did not get this money",
    "separate": "The customer got this as well, for something else",
    "paid_refund": _ABOUT_A_PAYMENT["paid_refund"],
}
_ABOUT_A_DISPUTE = {"separate": "The customer got the money", "never_paid": "The shop kept the money"}


def must_answer(state: OrderState, refund: Refund) -> set[str]:
    """The records for which the ledger would refuse to approve or retry this refund in full."""
    if refund.owed_legs:
        records = doubts.unanswered_for_a_retry(state, refund)
        refund = replace(refund, legs=(*refund.legs, *(Leg(leg.plan) for leg in refund.owed_legs)))
        state = replace(state, refunds=state.refunds | {refund.refund_id: refund})
    elif refund.status in ("awaiting_review", "blocked"):
        records = doubts.unanswered(state, refund, known=state.external)
    else:
        return set()
    would_not_fit = state.books.in_doubt and overdraws(state.if_every_doubt_were_real(), refund)
    return {record.key for record in records} | set(state.books.doubted if would_not_fit else ())


def new_since_approval(state: OrderState, refund: Refund) -> set[str]:
    """It matters only while the refund may still be paid."""
    was_recalled = any(finding.code == "refunded_since_approval" for finding in refund.findings)
    if refund.owed_legs:
        return {record.key for record in doubts.unanswered_for_a_retry(state, refund)}
    if refund.is_open and (refund.stage != "awaiting_review" or was_recalled):
        return {record.key for record in doubts.unanswered(state, refund, refund.approved_knowing)}
    return set()


def has_refunds_made_elsewhere(state: OrderState, refund: Refund) -> bool:
    """Leaves out copies of the ledger's own refunds, and whatever was answered for this one."""
    return bool(doubts.unanswered(state, refund, known=ExternalRecords()))


def choices(state: OrderState, refund: Refund, key: str) -> dict[str, str]:
    """Each answer that the record can have, with its words."""
    try:
        _, allowed = doubts.possible_answers(state, refund, key)
    except Refused:
        return {}
    if key in state.books.entries:
        words = dict(_ABOUT_AN_ENTRY)
    else:
        words = dict(_ABOUT_A_DISPUTE if "never_paid" in allowed else _ABOUT_A_PAYMENT)
    if "paid_refund" in words and refund.stage in ("awaiting_review", "awaiting_return"):
        words["paid_refund"] = "It paid this refund, so cancel the whole refund for good"
    return {answer: words[answer] for answer in allowed if answer != "same" or state.books.payouts}

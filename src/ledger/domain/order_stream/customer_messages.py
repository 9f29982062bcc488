"""Turns a refund into its verdict. Messages are safe to show: they reveal no flag and no threshold."""

import re
from ast import literal_eval
from collections.abc import Sequence
from typing import NamedTuple

from ledger.domain.order_stream.refund import Finding, Leg, Refund, Status
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import ItemAnswer, LegVerdict, Verdict
from ledger.domain.orders.shares import Share
from ledger.domain.policy.messages import BUILT_IN, Wording
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.request import Request

_REPLACEMENT_MESSAGES: dict[Status, str] = {
    "awaiting_review": "replacement_awaiting_review",
    "awaiting_return": "replacement_awaiting_return",
    "approved": "replacement_approved",
    "executing": "replacement_approved",
    "unknown": "replacement_approved",
    "pending": "replacement_approved",
    "awaiting_payout": "replacement_approved",
    "succeeded": "replacement_succeeded",
    "partially_paid": "replacement_failed",
    "failed": "replacement_failed",
    "reversed": "replacement_failed",
    "rejected": "rejected",
    "expired": "replacement_expired",
    "cancelled": "replacement_cancelled",
}
# A stored finding has only its English detail, so the facts that a translation needs are read from that.
_MORE_THAN_BOUGHT = re.compile(r"Line (?P<line>['\"].*['\"]) had (?P<bought>\d+) units, not (?P<asked>\d+)\.")
_MISSING_EVIDENCE = "Missing evidence: "


class Fees(NamedTuple):
    restocking_fee: int
    return_fee: int

    @classmethod
    def of(cls, shares: Sequence[Share]) -> "Fees":
        return cls(sum(share.restocking_fee for share in shares), sum(share.return_fee for share in shares))

    def sentences(self, currency: str, wording: Wording) -> list[str]:
        charged = {kind: wording.sum(fee, currency) for kind, fee in self._asdict().items() if fee}
        if len(charged) > 1:
            return [wording.say("after_both_fees", **charged)]
        return [wording.say(f"after_{kind}", **charged) for kind in charged]


def reasons(findings: Sequence[Finding]) -> list[Finding]:
    """A block is explained by what blocked it. Risks matter only when nothing did."""
    return [finding for finding in findings if finding.kind != "risk"] or list(findings)


def why_blocked(finding: Finding, wording: Wording, maximum: str = "") -> str:
    if finding.code == "exceeds_refundable" and (excess := _MORE_THAN_BOUGHT.fullmatch(finding.detail)):
        return wording.say("more_than_bought", **excess.groupdict() | {"line": literal_eval(excess["line"])})
    return wording.say(
        finding.code if finding.code in BUILT_IN else "needs_person",
        detail=finding.detail,
        maximum=maximum,
        evidence=finding.detail.removeprefix(_MISSING_EVIDENCE).removesuffix("."),
    )


def blocked_message(finding: Finding, wording: Wording, maximum: str = "", is_upheld: bool = False) -> str:
    message = why_blocked(finding, wording, maximum)
    if is_upheld:
        return f"{message} {wording.say('rejected')}"
    return f"{message} {wording.say('offer_a_person')}" if finding.kind == "policy" else message


def refusal(
    code: str, policy_version: int, wording: Wording, order_id: str | None = None, detail: str = ""
) -> Verdict:
    message = wording.say(code, detail=detail)
    return Verdict(order_id=order_id, reasons=[code], message=message, policy_version=policy_version)


def items_of(request: Request) -> list[ItemAnswer]:
    return [ItemAnswer(line_id=item.line_id, quantity=item.quantity) for item in request.items]


def verdict_of(state: OrderState, refund_id: str, policy: Policy | None = None) -> Verdict:
    """`policy` is the one in force, so that a corrected message also reaches refunds that are under way."""
    refund, currency = state.refunds[refund_id], state.order.currency
    findings, fees = reasons(refund.findings), Fees.of(refund.shares)
    return Verdict(
        refund_id=refund_id,
        workflow_id=refund.workflow_id,
        order_id=state.order.order_id,
        tier=refund.tier,
        status=refund.status,
        amount=refund.amount,
        currency=currency,
        refundable=state.balance.refundable,
        maximum=refund.maximum,
        reason=refund.request.reason,
        items=items_of(refund.request),
        fees=refund.fees,
        restocking_fee=fees.restocking_fee,
        return_fee=fees.return_fee,
        needs_an_amount=refund.needs_an_amount,
        reasons=[finding.code for finding in findings],
        message=_message(refund, currency, Wording(policy, state.order.locale)),
        policy_version=refund.policy_version,
        rma=refund.rma,
        paid_elsewhere=refund.paid_elsewhere,
        refund_to=refund.request.refund_to,
        legs=[_leg_verdict(refund, leg) for leg in refund.current_legs],
    )


def _message(refund: Refund, currency: str, wording: Wording) -> str:
    status = refund.status
    if status == "blocked":
        finding, maximum = reasons(refund.findings)[0], wording.sum(refund.maximum, currency)
        return blocked_message(finding, wording, maximum, is_upheld=refund.closed)
    if refund.closed and refund.unpaid_legs and not (refund.is_open or refund.paid_elsewhere):
        return _closed_message(refund, currency, wording)
    if refund.is_replacement:
        name = "settled_elsewhere" if refund.paid_elsewhere else _REPLACEMENT_MESSAGES[status]
        return wording.say(name, rma=refund.rma)
    if status in ("rejected", "expired", "cancelled") and not refund.paid_elsewhere:
        return wording.say(status)
    if refund.needs_an_amount:
        return wording.say("settled_elsewhere" if refund.paid_elsewhere else "awaiting_amount")
    if refund.paid_elsewhere:
        news = wording.say("paid_elsewhere", amount=wording.sum(refund.amount, currency))
    else:
        amount = wording.sum(refund.amount, currency, refund.request.refund_to)
        news = wording.say(status, amount=amount, rma=refund.rma)
    return " ".join([news, *Fees.of(refund.shares).sentences(currency, wording)])


def _closed_message(refund: Refund, currency: str, wording: Wording) -> str:
    """Nobody is looking into it any more, so the customer must not be told to wait."""
    if refund.is_replacement:
        return wording.say("replacement_closed")
    paid = refund.amount - refund.unpaid
    amount = wording.sum(paid or refund.amount, currency, refund.request.refund_to)
    return wording.say("closed_after_part" if paid else "closed", amount=amount)


def _leg_status(refund: Refund, leg: Leg) -> Status:
    if leg.status == "released":
        # A released refund is approved again when another of its legs turns out to have been paid.
        return "cancelled" if refund.stage == "approved" else refund.stage
    return refund.stage if leg.status == "held" else leg.status


def _leg_verdict(refund: Refund, leg: Leg) -> LegVerdict:
    return LegVerdict(
        leg_id=leg.plan.leg_id,
        provider=leg.plan.provider,
        amount=leg.plan.amount,
        status=_leg_status(refund, leg),
        reference=leg.receipt.reference if leg.receipt else None,
        bank_reference=leg.receipt.bank_reference if leg.receipt else None,
        failure=leg.failure,
    )

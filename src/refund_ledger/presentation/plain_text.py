"""Events, verdicts and balances in plain words."""

import json
from collections.abc import Mapping, Sequence

from ledger.domain.common.money import show
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream import retired_events as retired
from ledger.domain.order_stream.state import Balance
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.orders.order import Item
from ledger.domain.orders.provider import REPLACEMENT
from ledger.domain.orders.shares import Breakdown
from ledger.domain.requests.request import Request
from ledger.domain.requests.scoring import Score
from ledger.services.refund_view import RefundView
from refund_ledger.presentation.decisions import describe_place
from refund_ledger.presentation.refund_terms import describe_goods, describe_terms


def describe_verdict(verdict: Verdict) -> str:
    if would := verdict.shadow:
        why = f" ({', '.join(would.reasons)})" if would.reasons else ""
        amount = show(would.amount, str(verdict.currency))
        return f"{would.decision_id}  in shadow mode, would be {would.tier}{why}  {amount}  {verdict.message}"
    amount = show(verdict.amount, verdict.currency) if verdict.currency else "-"
    reasons = f" ({', '.join(verdict.reasons)})" if verdict.reasons else ""
    status = verdict.status + ", paid another way" * verdict.paid_elsewhere
    return f"{verdict.refund_id or '-'}  {verdict.tier}  {status}{reasons}  {amount}  {verdict.message}"


def describe_refund(view: RefundView, details: Mapping[str, object]) -> str:
    verdict, refund = view.verdict, view.refund
    currency = str(verdict.currency)
    lines = [
        describe_verdict(verdict),
        f"  order {verdict.order_id}, {_describe_request(refund.request, currency)}",
    ]
    lines += [f"  check {finding.code}: {finding.detail}" for finding in refund.findings]
    lines += [f"  {label}: {text}" for label, text in describe_terms(view)]
    if refund.score:
        lines.append(f"  classifier: {describe_score(refund.score)}")
    for leg in verdict.legs:
        notes = (leg.provider, show(leg.amount, currency), leg.status, leg.reference, leg.failure)
        lines.append(f"  leg {leg.leg_id}: {', '.join(filter(None, notes))}")
    # Quoted as JSON, so that a customer's line breaks cannot pass for lines of ours.
    lines += [
        f"  unverified {name}: {json.dumps(words, ensure_ascii=False)}" for name, words in details.items()
    ]
    return "\n".join(lines)


def describe_balance(balance: Balance) -> str:
    amounts = balance.model_dump(exclude={"currency"})
    return ", ".join(
        f"{name.replace('_', ' ')} {show(amount, balance.currency)}"
        for name, amount in amounts.items()
        if amount or name not in ("lost", "in_doubt", "fees", "replaced")
    )


def describe_score(score: Score) -> str:
    factors = ", ".join(f"{factor.name} {factor.push:+.2f}" for factor in score.factors)
    effect = "no effect" if score.effect == "none" else score.effect.replace("_", " ")
    return f"{score.value:.0%} by model {score.version}, {effect} ({factors})"


def describe_event(event: e.Event, currency: str) -> str:
    match event:
        case e.OrderRecorded(order=order):
            return f"{order.status}, total {show(order.total, currency)}"
        case e.RefundProposed(request=request) | e.QuoteIssued(request=request):
            return _describe_request(request, currency)
        case e.RefundValidated():
            return " ".join(
                [f"{len(event.passed)} checks passed.", *(finding.detail for finding in event.failed)]
            )
        case e.TierAssigned():
            return f"{event.tier}, under policy version {event.policy_version}"
        case e.RefundScored(score=score):
            return describe_score(score)
        case e.AuditDrawn():
            return f"with a chance of {event.chance:.1%}"
        case e.AuditJudged():
            return f"{'right' if event.agrees else 'wrong'}, says {event.by}"
        case e.SecondLookJudged():
            return f"{event.by} would {'' if event.agrees else 'not '}pay it in full"
        case e.OutcomeRecorded():
            return " ".join(filter(None, (event.kind, event.reference)))
        case e.RefundSized():
            parts = ", ".join(
                f"{name} {show(part, currency)}"
                for name, part in Breakdown.of(event.shares)._asdict().items()
                if part or name != "overpaid"
            )
            fees = sum(share.fees for share in event.shares)
            kept = f", after {show(fees, currency)} of fees" if fees else ""
            return f"{show(event.amount, currency)} ({parts}){kept}"
        case e.PaymentDueSoon():
            return f"{event.pay_by:%Y-%m-%d %H:%M} UTC"
        case e.RefundApproved():
            return f"by {event.by}" if event.by else "automatically"
        case e.CommandAccepted():
            return f"{event.action}, signed by {event.by}" + describe_place(event.via)
        case e.CommandRefused():
            return event.message
        case e.DiscrepancyRaised():
            return event.detail
        case e.PayoutUnknown() | e.PayoutHalted() | e.RefundFailed() | e.RefundReversed():
            return event.code.replace("_", " ")
        case e.ReturnRequested():
            return event.rma
        case e.PayoutClaimed(instruction=instruction) if (
            instruction.items and instruction.method == REPLACEMENT
        ):
            return describe_goods(instruction.items)
        case e.PayoutClaimed(instruction=instruction):
            target = " ".join(filter(None, (instruction.method, instruction.payment)))
            return f"{show(instruction.amount, currency)} to {target}"
        case (
            e.RefundExecuted(receipt=receipt)
            | e.RefundPending(receipt=receipt)
            | e.ReceiptUpdated(receipt=receipt)
        ):
            return f"{show(receipt.amount, currency)}, {receipt.status}, as {receipt.reference}"
        case e.ExternalRefundObserved(refund=seen):
            return f"{show(seen.receipt.amount, currency)}, {seen.receipt.status}, as {seen.key}"
        case e.ShopRefundsListed(changed=changed):
            entries = [f"{show(r.amount, currency)}, {r.status}, as shop:{r.reference}" for r in changed[:5]]
            return "; ".join(entries + [f"{len(changed) - 5:,} more"] * (len(changed) > 5)) or "no change"
        case e.DoubtAnswered(ruling=ruling):
            record = f"{ruling.record} ({show(ruling.amount, currency)})"
            return f"{event.by} said of {record} that {describe_ruling(event)}"
        case e.RefundPaidElsewhere():
            return f"by {', '.join(event.records[:5])}"
        case retired.OutsideRefundRecorded(refund=refund):
            reference = refund.seen_as or refund.reported_as or "part of the shop's total"
            return f"{show(refund.amount, currency)} as {reference}"
        case e.ShopTotalListed() | retired.RefundTotalReported():
            return show(event.total, currency)
        case retired.RefundEchoed():
            listed = "in its total" if event.in_total else f"under its own reference {event.reference}"
            return listed + ", going by the amount alone" * event.by_amount
        case e.DisputeObserved(dispute=dispute):
            return f"{show(dispute.amount, currency)}, {dispute.status}"
        case e.CaptureObserved():
            return f"{show(event.captured, currency)} on {event.payment}"
        case e.ProposalRefused():
            return ", ".join(event.codes)
        case e.RefundRecalled():
            return event.finding.detail
    telling = event.model_dump(
        include={"code", "detail", "why", "paid_leg", "by", "rma", "payment", "reference", "waiting_for"}
    )
    return ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in telling.items() if value)


def describe_ruling(event: e.DoubtAnswered) -> str:
    ruling = event.ruling
    if ruling.record.startswith("dispute:"):
        return "the shop kept the money" if ruling.answer == "never_paid" else "the customer got the money"
    return {
        "same": f"it is the same money as {', '.join(ruling.same_as)}",
        "separate": "it is a separate refund, for something else",
        "never_paid": "it was never paid",
        "paid_refund": f"it paid refund {event.refund_id}",
    }[ruling.answer]


def describe_items(items: Sequence[Item]) -> list[str]:
    return [f"{item.quantity} x {item.line_id}" for item in items[:5]] + ["more"] * (len(items) > 5)


def _describe_request(request: Request, currency: str) -> str:
    named = describe_items(request.items) + ["shipping"] * request.shipping
    named += [show(request.amount, currency)] if request.amount else []
    named += [f"to {request.refund_to}"] if request.refund_to else []
    return f"{request.reason}: {', '.join(named)}"

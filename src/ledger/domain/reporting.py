"""Refunds that the shop lists one by one. Each counts once, whoever made it."""

from collections.abc import Sequence
from datetime import datetime

from ledger.domain import events as e
from ledger.domain.draft import Draft
from ledger.domain.echoes import capacity, echoed, listable, rest_of, settle_echoes
from ledger.domain.order import ReportedRefund
from ledger.domain.outside import record_outside
from ledger.domain.provider import STRIPE
from ledger.domain.refund import Refund
from ledger.domain.state import OrderState
from ledger.domain.totals import take_from_remainders


def record_reports(state: OrderState, reports: Sequence[ReportedRefund], now: datetime) -> list[e.Event]:
    draft = Draft(state)
    draft.add(settle_echoes(state, now))
    # Those that name a refund go first, so that no other is taken for it by its amount.
    for report in sorted(reports, key=lambda report: _named_by(state, report) is None):
        if events := _record(draft.state, report, now):
            draft.add(events)
            draft.add(settle_echoes(draft.state, now))
    return draft.events


def is_heard(state: OrderState, report: ReportedRefund) -> bool:
    return report.reference in state.echoes or _known(state, report) is not None


def _record(state: OrderState, report: ReportedRefund, now: datetime) -> list[e.Event]:
    reference = report.reference
    if reference in state.echoes:
        return _correct_echo(state, report, now)
    if _is_withdrawn(state, report):
        return []
    known, draft = _known(state, report), Draft(state)
    if known is None and (echo := _as_an_echo(state, report, now)):
        return [echo]
    known = known or _seen_alike(state, report)
    if known is None:
        draft.add(take_from_remainders(state, report.amount, report.at, now))
    outside = known or e.OutsideRefund(
        outside_id=f"shop:{reference}",
        amount=report.amount,
        made_at=report.at,
        instead_of=report.ledger_refund_id,
    )
    stated: dict[str, object] = {"reported_as": reference, "items": report.items}
    if outside.seen_as is None:  # Otherwise the provider's figures stand.
        stated |= {"amount": report.amount, "payment": report.payment}
    restated = outside.model_copy(update=stated)
    return [] if restated == known else draft.events + record_outside(draft.state, restated, now)


def _correct_echo(state: OrderState, report: ReportedRefund, now: datetime) -> list[e.Event]:
    """If the shop now says something else under that reference, it is matched afresh."""
    echo = state.echoes[report.reference]
    rest = [each for each in state.outside.values() if each.reported_as == rest_of(echo)]
    elsewhere = echo.by_amount and _for_other_lines(report, state.refunds[echo.refund_id])
    if report.amount == echo.amount + sum(each.amount for each in rest) and not elsewhere:
        return []
    draft = Draft(state)
    draft.add([e.EchoWithdrawn(at=now, reference=echo.reference)])
    draft.add(e.OutsideRefundWithdrawn(at=now, outside_id=each.outside_id) for each in rest)
    return draft.events + _record(draft.state, report, now)


def _known(state: OrderState, report: ReportedRefund) -> e.OutsideRefund | None:
    return next((outside for outside in state.outside.values() if _is_about(state, report, outside)), None)


def _is_about(state: OrderState, report: ReportedRefund, outside: e.OutsideRefund) -> bool:
    if report.reference == outside.reported_as:
        return True
    if report.reference != outside.seen_as:
        return False
    # Stripe's references are unique. The shop and each other method may all count from 1.
    at_stripe = any((p.reference, p.provider) == (outside.payment, STRIPE) for p in state.order.payments)
    return outside.via is None and (at_stripe or outside.amount == report.amount)


def _is_withdrawn(state: OrderState, report: ReportedRefund) -> bool:
    namesakes = [outside for outside, _ in state.came_back if outside.seen_as == report.reference]
    is_another = namesakes and not any(_is_about(state, report, outside) for outside in namesakes)
    return report.reference in state.withdrawn and not is_another


def _seen_alike(state: OrderState, report: ReportedRefund) -> e.OutsideRefund | None:
    seen = (each for each in state.outside.values() if each.seen_as and not (each.reported_as or each.via))
    return next((o for o in seen if o.amount == report.amount and report.payment in (None, o.payment)), None)


def _as_an_echo(state: OrderState, report: ReportedRefund, now: datetime) -> e.RefundEchoed | None:
    named = _named_by(state, report)
    refund = named or _paid_alike(state, report)
    if refund is None or not capacity(refund):
        return None
    providers = {leg.plan.provider for leg in refund.legs} | {p.provider for p in state.order.payments}
    return e.RefundEchoed(
        at=now,
        refund_id=refund.refund_id,
        reference=report.reference,
        amount=report.amount,
        by_amount=not named,
        # Stripe lists every refund, so the reading before the next send puts a wrong match right.
        guessed=not named and providers != {STRIPE},
    )


def _named_by(state: OrderState, report: ReportedRefund) -> Refund | None:
    for refund in state.refunds.values():
        legs = (leg for leg in refund.legs if leg.plan.provider == STRIPE or leg.plan.amount == report.amount)
        references = [leg.receipt.reference for leg in legs if leg.receipt]
        if report.reference in references or report.ledger_refund_id == refund.refund_id:
            return refund
    return None


def _paid_alike(state: OrderState, report: ReportedRefund) -> Refund | None:
    """A refund of the same amount that the ledger sent and the shop has not listed yet."""
    for refund in state.refunds.values():
        legs = listable(refund, report.at)
        amounts = [leg.plan.amount for leg in legs if report.payment in (None, leg.plan.payment)]
        # A shop may list each leg, or all of them as one sum.
        alike = report.amount in (*amounts, sum(amounts))
        room = sum(leg.plan.amount for leg in legs) - echoed(state, refund, in_total=False)
        if alike and report.amount <= room and not _for_other_lines(report, refund):
            return refund
    return None


def _for_other_lines(report: ReportedRefund, refund: Refund) -> bool:
    theirs, ours = ({item.line_id for item in items} for items in (report.items, refund.request.items))
    return bool(theirs and ours and theirs.isdisjoint(ours))

"""Refunds that the shop reports, one by one or as a total. Each counts once, whoever made it."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from ledger.domain import events as e
from ledger.domain.draft import Draft
from ledger.domain.order import ReportedRefund
from ledger.domain.outside import record_outside
from ledger.domain.provider import STRIPE
from ledger.domain.refund import Leg, Refund
from ledger.domain.state import OrderState

CLOCK_SKEW = timedelta(minutes=5)


def is_heard(state: OrderState, reference: str) -> bool:
    return reference in state.echoes or _known_as(state, reference) is not None


def record_report(state: OrderState, report: ReportedRefund, now: datetime) -> list[e.Event]:
    reference = report.reference
    echo = state.echoes.get(reference)
    if (echo and _can_explain(state.refunds[echo.refund_id])) or reference in state.withdrawn:
        return []
    known, draft = _known_as(state, reference), Draft(state)
    if known is None:
        echo = _named_by(state, report, now) or _paid_alike(state, report, now)
        if echo:
            return [echo]
        known = next((each for each in _unlisted(state, report) if each.amount == report.amount), None)
    if known is None:
        draft.add(_take_out_of_a_total(state, report, now))
    outside = known or e.OutsideRefund(
        outside_id=f"shop:{reference}", amount=report.amount, made_at=report.at
    )
    stated: dict[str, object] = {"reported_as": reference, "items": report.items}
    if outside.seen_as is None:  # Otherwise the provider's figures stand.
        stated |= {"amount": report.amount, "payment": report.payment}
    restated = outside.model_copy(update=stated)
    return [] if restated == known else draft.events + record_outside(draft.state, restated, now)


def record_total(state: OrderState, total: int, now: datetime) -> list[e.Event]:
    """Only growth is explained. Otherwise, after a refund of ours, an old export would seem to list it
    in place of the outside refund that it did list, and the order would have too much left.
    """
    listed = sum(each.amount for each in state.outside.values() if each.reported_as or each.in_total)
    growth = total - listed - sum(_listed(state, refund) for refund in state.refunds.values())
    if growth <= 0:
        return []
    draft = Draft(state)
    candidates = list(_not_yet_in_the_total(state, now))
    for amount, event in sorted(candidates, key=lambda each: (each[0] != growth, -each[0])):
        if amount <= growth:
            draft.add([event])
            growth -= amount
    if growth:
        outside_id = f"total:{total}:{len(state.priced)}"
        rest = e.OutsideRefund(outside_id=outside_id, amount=growth, made_at=now, in_total=True)
        draft.add(record_outside(draft.state, rest, now))
    return draft.events


def _not_yet_in_the_total(state: OrderState, now: datetime) -> Iterator[tuple[int, e.Event]]:
    """Each refund that the ledger has and the shop has not listed, with the event that says it now has."""
    for outside in state.outside.values():
        if not (outside.reported_as or outside.in_total or outside.via):
            restated = outside.model_copy(update={"in_total": True})
            yield outside.amount, e.OutsideRefundRecorded(at=now, refund=restated)
    for refund in state.refunds.values():
        sent = _sent(refund, now)
        room = sum(leg.plan.amount for leg in sent) - _listed(state, refund)
        for leg in sent:
            reference, amount = f"total:{leg.plan.leg_id}", leg.plan.amount
            if amount <= room and reference not in state.echoes:
                room -= amount
                echo = e.RefundEchoed(at=now, refund_id=refund.refund_id, reference=reference, amount=amount)
                yield amount, echo.model_copy(update={"in_total": True, "guessed": _is_a_guess([leg])})


def _listed(state: OrderState, refund: Refund) -> int:
    """How much of the refund the shop has listed. A list and a total tell of the same money."""
    if not _can_explain(refund):
        return 0
    return max(_echoed(state, refund, in_total=True), _echoed(state, refund, in_total=False))


def _echoed(state: OrderState, refund: Refund, in_total: bool) -> int:
    echoes = (echo for echo in state.echoes.values() if echo.refund_id == refund.refund_id)
    return sum(echo.amount for echo in echoes if echo.in_total == in_total)


def _known_as(state: OrderState, reference: str) -> e.OutsideRefund | None:
    return next((o for o in state.outside.values() if reference in (o.reported_as, o.seen_as)), None)


def _unlisted(state: OrderState, report: ReportedRefund) -> Iterator[e.OutsideRefund]:
    """Outside refunds that the report could be about: seen at the provider, or known only from a total."""
    for outside in state.outside.values():
        if outside.reported_as:
            continue
        if outside.seen_as:
            if report.payment in (None, outside.payment):
                yield outside
        elif report.at is None or outside.made_at is None or report.at <= outside.made_at + CLOCK_SKEW:
            yield outside


def _take_out_of_a_total(state: OrderState, report: ReportedRefund, now: datetime) -> list[e.Event]:
    for outside in _unlisted(state, report):
        if outside.seen_as is None and outside.amount > report.amount:
            rest = outside.model_copy(update={"amount": outside.amount - report.amount})
            return record_outside(state, rest, now)
    return []


def _named_by(state: OrderState, report: ReportedRefund, now: datetime) -> e.RefundEchoed | None:
    for refund in state.refunds.values():
        references = [leg.receipt.reference for leg in refund.legs if leg.receipt]
        named = report.reference in references or report.ledger_refund_id == refund.refund_id
        if named and _can_explain(refund):
            return _echo(refund, report, now, guessed=False)
    return None


def _paid_alike(state: OrderState, report: ReportedRefund, now: datetime) -> e.RefundEchoed | None:
    """A refund of the same amount that the ledger sent and the shop has not listed yet."""
    for refund in state.refunds.values():
        sent = _sent(refund, report.at)
        legs = [leg for leg in sent if report.payment in (None, leg.plan.payment)]
        amounts = [leg.plan.amount for leg in legs]
        # A shop may list each leg, or all of them as one sum.
        alike = report.amount in (*amounts, sum(amounts))
        room = sum(leg.plan.amount for leg in sent) - _echoed(state, refund, in_total=False)
        if alike and report.amount <= room and not (_is_a_guess(legs) and _for_other_lines(report, refund)):
            return _echo(refund, report, now, _is_a_guess(legs))
    return None


def _sent(refund: Refund, by: datetime | None) -> list[Leg]:
    """The legs that a shop could be listing at that time. It lists money, and so not store credit."""
    began = by is None or by + CLOCK_SKEW >= refund.proposed_at
    return [
        leg
        for leg in refund.legs
        if (leg.may_have_been_sent or leg.requested)
        and leg.holds_money
        and leg.plan.to is None
        and (began or not _is_a_guess([leg]))
    ]


def _is_a_guess(legs: list[Leg]) -> bool:
    """Stripe lists every refund, so the reading before the next send puts a wrong match right.

    Nothing would put another right, and so a person reviews the order's later refunds.
    """
    return any(leg.plan.provider != STRIPE for leg in legs)


def _for_other_lines(report: ReportedRefund, refund: Refund) -> bool:
    theirs, ours = ({item.line_id for item in items} for items in (report.items, refund.request.items))
    return bool(theirs and ours and theirs.isdisjoint(ours))


def _can_explain(refund: Refund) -> bool:
    """If it was released without a send, then the shop paid by other means, and that must count."""
    return any(leg.holds_money or leg.may_have_been_sent for leg in refund.legs)


def _echo(refund: Refund, report: ReportedRefund, now: datetime, guessed: bool) -> e.RefundEchoed:
    return e.RefundEchoed(
        at=now, refund_id=refund.refund_id, reference=report.reference, amount=report.amount, guessed=guessed
    )

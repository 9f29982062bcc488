"""Shadow mode: a decision that holds nothing, and what the order's later refunds say that people did."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta

from ledger.domain.common import ids
from ledger.domain.decisions.check_input import LeftToPeople
from ledger.domain.decisions.checks.history import REPEAT_WINDOW
from ledger.domain.external_refunds.attribution import Elsewhere
from ledger.domain.external_refunds.records import CLOCK_SKEW
from ledger.domain.order_stream.customer_messages import items_of, refusal
from ledger.domain.order_stream.events import Event, RefundProposed, RefundValidated
from ledger.domain.order_stream.state import OrderState
from ledger.domain.order_stream.verdict import ShadowVerdict, Verdict
from ledger.domain.orders.order import line_part
from ledger.domain.past.outcomes import decision_before, follow
from ledger.domain.past.stream import (
    SHADOW,
    DecisionInferred,
    DecisionRehearsed,
    Past,
    PastDecision,
    RulesAnswer,
)
from ledger.domain.policy.messages import Wording
from ledger.domain.requests.request import Request
from ledger.domain.streams.administration import Context

CODE = "shadow_mode"
MAX_PER_ORDER = 200
# A refund made later than this may be for anything.
ANSWERED_WITHIN = timedelta(days=45)


def decision_id(state: OrderState, request: Request, context: Context) -> str:
    return ids.derive("sh", context.admin.ledger_id, state.order.order_id, request.request_id)


def answered_before(past: Past, request: Request) -> DecisionRehearsed | None:
    asked = (each.rehearsed for each in past.ever_in_shadow)
    return next((each for each in asked if each.request.request_id == request.request_id), None)


def asks_the_same(first: Request, second: Request) -> bool:
    return first.is_about_the_same(second) and first.amount == second.amount


def look_alike(past: Past, request: Request, now: datetime) -> DecisionRehearsed | None:
    """An agent that calls twice must not leave a second case, which nobody would ever answer."""
    for earlier in (each.rehearsed for each in reversed(past.in_shadow)):
        if (
            not request.additional
            and now - earlier.asked_at < REPEAT_WINDOW
            and asks_the_same(earlier.request, request)
            and (not earlier.answer.blocks or earlier.request.evidence == request.evidence)
        ):
            return earlier
    return None


def rehearse(
    state: OrderState, proposed: RefundProposed, validated: RefundValidated, context: Context
) -> DecisionRehearsed:
    """Of the two events that a real decision would have begun with."""
    request = proposed.request
    return DecisionRehearsed(
        at=context.now,
        decision_id=decision_id(state, request, context),
        batch=SHADOW,
        asked_at=context.now,
        order=state.order,
        request=request.model_copy(update={"details": None}),
        facts=validated.facts,
        answer=RulesAnswer.of(validated.amount, validated.failed),
        policy_version=context.admin.policy_version,
        elsewhere=_elsewhere(state),
    )


def left_to_people(past: Past, is_on: bool) -> LeftToPeople:
    """The order's own stream has nothing of these requests, so once money can move, every one counts.

    While the mode is on, a block or a refund that it has seen is passed over, as it would be in earnest.
    """
    parts, was_refused = set[str](), False
    for earlier in past.ever_in_shadow:
        asked, person = earlier.rehearsed, earlier.person
        if person and not person.would_pay(asked.answer.amount):
            was_refused = True
        elif not is_on or (not earlier.inferred and (person or not asked.answer.blocks)):
            named = {*map(line_part, _lines(asked.request)), *["shipping"] * asked.request.shipping}
            parts |= named or set(asked.order.parts)
    return LeftToPeople(frozenset(parts), was_refused)


def verdict(state: OrderState, rehearsed: DecisionRehearsed, context: Context) -> Verdict:
    """To a caller that knows nothing of shadow mode it is a block, so that none promises a refund."""
    order, answer = state.order, rehearsed.answer
    would = ShadowVerdict(
        decision_id=rehearsed.decision_id, tier=answer.tier, amount=answer.amount, reasons=[*answer.reasons]
    )
    told = refusal(CODE, rehearsed.policy_version, Wording(context.policy, order.locale), order.order_id)
    known = {"currency": order.currency, "refundable": state.balance.refundable, "shadow": would}
    asked = {"reason": rehearsed.request.reason, "items": items_of(rehearsed.request)}
    return told.model_copy(update=known | asked)


def has_news(before: OrderState, after: OrderState) -> bool:
    return (
        before.external.revision != after.external.revision
        or before.disputes != after.disputes
        or before.rulings != after.rulings
    )


def learn(past: Past, before: OrderState, state: OrderState, now: datetime) -> list[Event]:
    """From the order as it now stands, so that a refund which fails or is deleted is unlearnt."""
    decisions = past.in_shadow
    paid = _paid_for(decisions, state)
    events: list[Event] = [
        DecisionInferred(at=now, decision_id=key, paid=paid[key])
        for each in decisions
        if paid[key := each.rehearsed.decision_id] != each.inferred
    ]
    is_charged_back = _chargebacks(state) - _chargebacks(before) and not state.refund_before(now)
    if is_charged_back and (followed := decision_before(past, now)):
        events += follow(past, followed, "chargeback", now, now)
    return events


def _paid_for(decisions: Sequence[PastDecision], state: OrderState) -> Counter[str]:
    """A refund counts for a request only if it can be for no other."""
    paid = Counter[str]()
    for refund in sorted(state.elsewhere, key=lambda each: _made_at(state, each)):
        fitting = [
            each.rehearsed
            for each in decisions
            if _could_answer(refund, _made_at(state, refund), each)
            and not 0 < each.rehearsed.answer.amount <= paid[each.rehearsed.decision_id]
        ]
        # A request that was sent again, as with the photo that it lacked, is answered in its last form.
        if fitting and all(asks_the_same(each.request, fitting[-1].request) for each in fitting):
            asked = fitting[-1]
            # A refund with no date of its own may be one that the order had already.
            new = max(0, _elsewhere(state) - asked.elsewhere)
            paid[asked.decision_id] = min(paid[asked.decision_id] + refund.amount, new)
    return paid


def _could_answer(refund: Elsewhere, made_at: datetime, decision: PastDecision) -> bool:
    asked, named = decision.rehearsed, {item.line_id for item in refund.items}
    if decision.reported and decision.reported.choice == "rejected":
        return False
    is_in_time = asked.asked_at - CLOCK_SKEW <= made_at <= asked.asked_at + ANSWERED_WITHIN
    return is_in_time and (not named or named == _lines(asked.request))


def _made_at(state: OrderState, refund: Elsewhere) -> datetime:
    books = state.books
    payout = books.payouts.get(refund.key)
    # A payout is dated as early as the clocks allow.
    return payout.begun_at + CLOCK_SKEW if payout else books.entries[refund.key].made_at


def _elsewhere(state: OrderState) -> int:
    return sum(refund.amount for refund in state.elsewhere)


def _chargebacks(state: OrderState) -> set[str]:
    return {key for key, dispute in state.disputes.items() if dispute.status != "inquiry"}


def _lines(request: Request) -> set[str]:
    return {item.line_id for item in request.items}

"""Signed commands: who may give them, that each counts once, and what a review decides."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from ledger.domain.common.errors import Refused
from ledger.domain.common.money import show
from ledger.domain.decisions import returns
from ledger.domain.decisions.check_input import History
from ledger.domain.decisions.checks import consider
from ledger.domain.decisions.checks.hard import HARD_CHECKS
from ledger.domain.decisions.legs import plan_legs, trim_legs
from ledger.domain.decisions.pricing import items_of_known_worth, scale
from ledger.domain.decisions.proposals import look_alike
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.evolve import evolve_all
from ledger.domain.order_stream.refund import Outcome, Refund, Status
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.shares import Share
from ledger.domain.payments import corrections, doubts
from ledger.domain.payments.sending import require_no_obstacle
from ledger.domain.requests.commands import Action, Command
from ledger.domain.review import approval_limits, audits, second_looks
from ledger.domain.streams.administration import Context, Signer
from ledger.domain.streams.customer import Customer

MAX_REFUSALS_RECORDED = 25
_SENIOR_ONLY = {"exception", "resolve", "reverse", "answer", "second_look"}
_PAYS = {"approve", "exception", "retry"}


@dataclass(frozen=True)
class Token:
    """A command whose signature is good. `note` is the digest of the command's note."""

    token_id: str
    signer: Signer
    expires_at: datetime
    command: Command
    note: str | None = None
    via: Signer | None = None


def present(
    state: OrderState, refund_id: str, token: Token, context: Context
) -> tuple[Outcome, list[e.Event]]:
    refund, by = state.refunds[refund_id], token.signer.name
    if token.token_id in refund.outcomes:
        return refund.outcomes[token.token_id], []
    try:
        _authorise(state, refund, token, context)
        effects = _ACTIONS[token.command.action](state, refund, token.command, by, context)
    except Refused as refusal:
        return refuse(refund, token.token_id, by, refusal, context)
    accepted = e.CommandAccepted(
        at=context.now,
        refund_id=refund_id,
        token_id=token.token_id,
        by=by,
        via=token.via.name if token.via else None,
        action=token.command.action,
        note=token.note,
    )
    effects += doubts.settle(evolve_all(state, effects), context.now)
    return Outcome(), [accepted, *effects]


def rehearse(state: OrderState, signer: Signer, command: Command, context: Context) -> OrderState:
    """The order as the command would leave it. It raises `Refused`, and records nothing."""
    token = Token("rehearsal", signer, datetime.max.replace(tzinfo=UTC), command)
    refund = state.refunds[command.refund_id]
    _authorise(state, refund, token, context)
    return evolve_all(state, _ACTIONS[command.action](state, refund, command, signer.name, context))


def refuse(
    refund: Refund, token_id: str, by: str | None, refusal: Refused, context: Context
) -> tuple[Outcome, list[e.Event]]:
    outcome = Outcome(refusal.code, refusal.message, signed=by is not None)
    # Forgeries are counted apart, so that a flood of them cannot push a real person's refusal off the record.
    alike = sum(bool(old.refusal) and old.signed == outcome.signed for old in refund.outcomes.values())
    if token_id in refund.outcomes or alike >= MAX_REFUSALS_RECORDED:
        return outcome, []
    refused = e.CommandRefused(
        at=context.now,
        refund_id=refund.refund_id,
        token_id=token_id,
        by=by,
        code=refusal.code,
        message=refusal.message,
    )
    return outcome, [refused]


def _authorise(state: OrderState, refund: Refund, token: Token, context: Context) -> None:
    signer, command, currency = token.signer, token.command, state.order.currency
    for key in (signer, token.via):
        if key and key.revoked:
            raise Refused("reviewer_revoked", f"{key.name}'s key is revoked.")
    if context.now >= token.expires_at:
        raise Refused("token_expired", "The token has expired.")
    if not _role_allows(token):
        raise Refused("role_insufficient", f"A {signer.role} may not use {command.action!r}.")
    shown = second_looks.amount_asked(refund) if command.action == "second_look" else refund.amount
    if command.amount != shown:
        signed, actual = show(command.amount, currency), show(shown, currency)
        raise Refused(
            "amount_changed", f"The decision was made on {signed}, and the refund is now for {actual}."
        )
    if command.action in (*_PAYS, "answer") and command.seen not in (None, state.external.revision):
        raise Refused("records_changed", "There is news of refunds made elsewhere. Look at the order again.")
    if command.action in _PAYS:
        amount = refund.amount if command.action == "retry" else command.approved or refund.amount
        approval_limits.require_room(signer, state, refund, amount, context)


def _role_allows(token: Token) -> bool:
    signer, action = token.signer, token.command.action
    if signer.is_person:
        return signer.is_senior or action not in _SENIOR_ONLY
    return action == "receive" and signer.may("receive_returns") and token.via is None


def _require_status(refund: Refund, *statuses: Status) -> None:
    if refund.status not in statuses:
        raise Refused("wrong_status", f"The refund is {refund.status.replace('_', ' ')}.")


def _approve(state: OrderState, refund: Refund, command: Command, by: str, context: Context) -> list[e.Event]:
    _require_status(refund, "awaiting_review")
    if by == refund.request.started_by:
        raise Refused("own_refund", "You started this refund, so someone else must approve it.")
    first = approval_limits.first_approver(refund, context)
    if by == first:
        raise Refused(
            "second_person_needed", "You gave the first approval, so someone else must give the second."
        )
    now, amount = context.now, command.approved or refund.amount
    if amount > refund.amount:
        raise Refused(
            "exceeds_refundable", f"At most {show(refund.amount, state.order.currency)} can be approved."
        )
    if refund.needs_an_amount and command.approved is None:
        ceiling = show(refund.amount, state.order.currency)
        raise Refused(
            "amount_needed", f"The order does not say what this is worth. Name a sum up to {ceiling}."
        )
    events: list[e.Event] = []
    if amount < refund.amount:
        shares = _cut(state.without(refund.refund_id), refund, amount)
        legs = trim_legs(refund, amount)
        events.append(
            e.RefundCut(at=now, refund_id=refund.refund_id, amount=amount, shares=shares, legs=legs)
        )
    held = evolve_all(state, events)
    require_no_obstacle(held, refund.refund_id)
    naming_it = doubts.unanswered(held, refund, known=held.external)
    doubts.require_answers(held, held.refunds[refund.refund_id], naming_it)
    if first is None and approval_limits.needs_two_people(state, refund, amount, context):
        key = context.admin.signers[by].public_key
        return [*events, e.FirstApprovalGiven(at=now, refund_id=refund.refund_id, by=by, public_key=key)]
    if refund.received is not None:  # It was recalled after its goods came back.
        return [*events, e.RefundApproved(at=now, refund_id=refund.refund_id, by=by)]
    policy = context.policy_at(refund.policy_version)
    terms = held.terms_now(refund) or returns.terms_of(refund, policy)
    return events + returns.approval(refund.refund_id, terms, policy, by, now)


def _cut(others: OrderState, refund: Refund, amount: int) -> tuple[Share, ...]:
    """Of a replacement, only what the order gives no worth for can be valued lower."""
    fixed = items_of_known_worth(others, refund.request) if refund.is_replacement else {}
    whole = tuple(share for share in refund.shares if share.part in fixed)
    rest = amount - sum(share.amount for share in whole)
    if rest <= 0:
        raise Refused("whole_items_only", "A replacement cannot be approved for less. Reject it instead.")
    return whole + scale(others, [share for share in refund.shares if share.part not in fixed], rest)


def _reject(state: OrderState, refund: Refund, command: Command, by: str, context: Context) -> list[e.Event]:
    if refund.queue == "blocked":
        return [e.RefundClosed(at=context.now, refund_id=refund.refund_id, by=by)]
    _require_status(refund, "awaiting_review")
    return [e.RefundRejected(at=context.now, refund_id=refund.refund_id, by=by)]


def _grant_exception(
    state: OrderState, refund: Refund, command: Command, by: str, context: Context
) -> list[e.Event]:
    """A block holds nothing, so the hard checks and the price are taken again before the hold."""
    _require_status(refund, "blocked")
    now, refund_id = context.now, refund.refund_id
    for finding in refund.findings:
        if finding.kind == "hard":
            raise Refused("hard_block", f"Nobody can override this block. {finding.detail}")
    # Counted from the proposal, so that a twin is found however long the case waited in the queue.
    if twin := look_alike(state, refund.request, replace(context, now=refund.proposed_at)):
        raise Refused("already_requested", f"{twin.refund_id} already refunds the same thing.")
    given, _ = consider(state, Customer(), refund.request, History(), context)
    for check in HARD_CHECKS:
        if detail := check(given):
            raise Refused(check.__name__, detail)
    if given.price.amount != refund.amount:
        raise Refused(
            "amount_changed", f"It is now worth {given.show(given.price.amount)}. Propose it again."
        )
    waived = tuple(finding.code for finding in refund.findings if finding.kind == "policy")
    legs = plan_legs(state, refund_id, refund.amount, context, refund.request.refund_to)
    events: list[e.Event] = [
        e.ExceptionGranted(at=now, refund_id=refund_id, by=by, waived=waived),
        e.RefundHeld(at=now, refund_id=refund_id, amount=refund.amount, shares=given.price.shares, legs=legs),
    ]
    held = evolve_all(state, events)
    return events + _approve(held, held.refunds[refund_id], command, by, context)


def _cancel(state: OrderState, refund: Refund, command: Command, by: str, context: Context) -> list[e.Event]:
    if any(leg.may_have_been_sent for leg in refund.legs):
        raise Refused("already_sent", "Money may have been sent, so the refund cannot be cancelled.")
    _require_status(refund, "awaiting_review", "awaiting_return", "approved", "awaiting_payout")
    return [e.RefundCancelled(at=context.now, refund_id=refund.refund_id, by=by)]


def _receive(state: OrderState, refund: Refund, command: Command, by: str, context: Context) -> list[e.Event]:
    _require_status(refund, "awaiting_return")
    return returns.receive(state, refund, command.items, by, context)


_ACTIONS: dict[Action, Callable[[OrderState, Refund, Command, str, Context], list[e.Event]]] = {
    "approve": _approve,
    "reject": _reject,
    "exception": _grant_exception,
    "cancel": _cancel,
    "receive": _receive,
    "record_payout": corrections.record_payout,
    "retry": corrections.retry,
    "resolve": corrections.resolve,
    "reverse": corrections.reverse,
    "audit": audits.judge,
    "answer": doubts.answer,
    "second_look": second_looks.judge,
}

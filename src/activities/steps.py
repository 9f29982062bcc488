"""The activities of a refund. They take proposals, ids and tokens, and read all else from the ledger.

Any Temporal client can schedule these with any arguments, so none accepts a tier, a sum or an outcome.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from temporalio import activity
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from activities import messages
from activities.messages import PAYMENTS_TASK_QUEUE, PROVIDER_QUEUE_PREFIX, Presented, Step
from activities.payout import Payer
from activities.search_attributes import SearchAttributes
from activities.timing import Timing
from ledger.domain.common.errors import InvariantBroken, NotFound
from ledger.domain.order_stream.refund import Outcome
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.payments import deadlines
from ledger.services import Ledger
from ledger.services.refund_view import RefundView


class RefundSteps:
    def __init__(self, ledger: Ledger, payer: Payer, timing: Timing, attributes: SearchAttributes) -> None:
        self._ledger = ledger
        self._payer = payer
        self._timing = timing
        self._attributes = attributes

    @activity.defn(name=messages.PROPOSE)
    def propose(self, proposal: RawValue) -> Step:
        answer = self._ledger.intake.propose(_text(proposal), _workflow_id())
        return Step(answer.model_dump(mode="json")) if isinstance(answer, Verdict) else self._step(answer)

    @activity.defn(name=messages.QUOTE)
    def quote(self, inquiry: RawValue) -> dict[str, Any]:
        return self._ledger.intake.quote(_text(inquiry)).model_dump(mode="json")

    @activity.defn(name=messages.ADVANCE)
    def advance(self, refund_id: str) -> Step:
        with _no_retry_if_unknown(refund_id):
            return self._step(self._ledger.refunds.advance(refund_id))

    @activity.defn(name=messages.PRESENT)
    def present(self, refund_id: str, review: RawValue) -> Presented:
        with _no_retry_if_unknown(refund_id):
            try:
                outcome, view = self._ledger.refunds.present(refund_id, _token(review))
            except InvariantBroken as error:
                # Retrying would fail again, and hold up every later token.
                activity.logger.exception("A command was stopped by an invariant.")
                outcome, view = (
                    Outcome("invariant_broken", str(error)),
                    self._ledger.refunds.get(refund_id),
                )
        refusal = {"code": outcome.refusal, "message": outcome.message} if outcome.refusal else None
        return Presented(self._step(view), refusal)

    @activity.defn(name=messages.PAY)
    def pay(self, refund_id: str) -> Step:
        """On a provider's queue it pays that provider's legs, and on the shared queue all of them."""
        with _no_retry_if_unknown(refund_id):
            view, only = self._ledger.refunds.get(refund_id), _provider_of(activity.info().task_queue)
            last, outage = self._payer.attempt(view.state, refund_id, view.context, only)
            if last and not last.state.refunds[refund_id].is_open:  # Time can do nothing more to it.
                return self._step(RefundView(last.state, refund_id, last.context))
            step = self._step(self._ledger.refunds.advance(refund_id))
        # Earlier releases answer any failure with a timer, so it fails only where the step has one too.
        if outage and step.is_open and step.wait_seconds > 0:
            raise ApplicationError(outage.message, step, type=outage.kind, non_retryable=True)
        return step

    def _step(self, view: RefundView) -> Step:
        refund, verdict = view.refund, view.verdict.model_dump(mode="json")
        if refund.workflow_id != _workflow_id():
            return Step(verdict)
        plan = deadlines.plan(view.state, refund.refund_id, view.context, self._timing.first_retry)
        return Step(
            verdict,
            refund.refund_id,
            is_open=refund.is_open,
            pay=plan.pay,
            pay_timeout_seconds=self._timing.attempt_timeout.total_seconds(),
            wait_seconds=plan.wait.total_seconds(),
            pay_queues=_pay_queues(view) if plan.pay else (),
            waiting_for=_waiting_for(view, plan),
            is_searchable=self._attributes.are_usable,
        )


def _pay_queues(view: RefundView) -> tuple[str, ...]:
    """Nobody would poll for a provider that has left the settings. On the shared queue, a worker says so."""
    providers = [leg.plan.provider for leg in deadlines.legs_to_attempt(view.refund, view.context)]
    queues = (
        PROVIDER_QUEUE_PREFIX + name if name in view.context.providers else PAYMENTS_TASK_QUEUE
        for name in providers
    )
    return tuple(dict.fromkeys(queues))


def _provider_of(queue: str) -> str | None:
    return None if queue == PAYMENTS_TASK_QUEUE else queue.removeprefix(PROVIDER_QUEUE_PREFIX)


def _waiting_for(view: RefundView, plan: deadlines.Plan) -> str:
    if not view.refund.is_open:
        return ""
    # An open refund is owed when one leg has failed, and then it waits for the others.
    if (queue := view.refund.queue) and queue != "owed":
        return queue
    if plan.pay:
        return "provider"
    return "resume" if view.context.admin.paused else ""


def _workflow_id() -> str:
    workflow_id = activity.info().workflow_id
    if workflow_id is None:
        raise ApplicationError("This activity runs only inside a workflow.", non_retryable=True)
    return workflow_id


def _text(raw: RawValue) -> str:
    return raw.payload.data.decode(errors="replace")


def _token(review: RawValue) -> str:
    """Anything but {"token": "…"} is refused like any other bad token."""
    try:
        return str(json.loads(_text(review))["token"])
    except (ValueError, TypeError, KeyError, RecursionError):
        return ""


@contextmanager
def _no_retry_if_unknown(refund_id: str) -> Iterator[None]:
    try:
        if not (refund_id.isascii() and refund_id.isprintable()):
            raise NotFound("That is not a refund id.")
        yield
    except NotFound as error:
        raise ApplicationError(str(error)[:300], type="NotFound", non_retryable=True) from None

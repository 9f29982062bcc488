"""One workflow per proposal: propose, wait for people or goods, pay."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from typing import Any, cast

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.converter import value_to_type
from temporalio.exceptions import ActivityError, ApplicationError, is_cancelled_exception

from workflows.calls import ask_ledger, one_raw_argument
from workflows.labels import Labels, show, waiting

with workflow.unsafe.imports_passed_through():
    from activities import messages
    from activities.messages import Presented, Step

# Not zero: with a timer after every attempt, the previous release can still replay the history.
_NEXT_TURN_SECONDS = 0.001
_NOT_THE_OWNER = {
    "code": "wrong_workflow",
    "message": "This workflow owns no refund. Use the verdict's workflow_id.",
}


class RefundFlow:
    """The ledger is the state. After each signal or timer the workflow asks it what comes next."""

    def __init__(self) -> None:
        self._step: Step | None = None
        self._woken = False
        self._turns: list[str] = []
        self._one_token_at_a_time = asyncio.Lock()

    @workflow.query
    def status(self) -> dict[str, Any] | None:
        return self._step.verdict if self._step else None

    @workflow.update
    async def verdict(self, *_: Any) -> dict[str, Any]:
        if (known := self._step) and known.refund_id:
            # A later caller gets what the ledger says now, in case a wake-up was lost.
            self._step = await ask_ledger(messages.ADVANCE, Step, known.refund_id)
            self._woken |= self._step.verdict != known.verdict
        return (await self._first_step()).verdict

    @workflow.signal
    @one_raw_argument
    async def review(self, review: RawValue) -> None:
        await self._present(review)

    @workflow.update
    @one_raw_argument
    async def decide(self, review: RawValue) -> dict[str, Any]:
        presented = await self._present(review)
        return presented.step.verdict | {"accepted": presented.refusal is None, "refusal": presented.refusal}

    @workflow.signal
    def wake(self, *_: Any) -> None:
        self._woken = True

    async def _drive(self, step: Step) -> dict[str, Any]:
        """A handler that changes anything sets `_woken`, so this loop never ends on an old answer."""
        labels = Labels()
        while True:
            self._step = step
            labels.update(step)
            show(step)
            if step.pay:
                # Tokens are judged meanwhile. The ledger, not this code, settles a race with the send.
                self._step = step = await self._pay(step)
                show(step)
            await self._wait(step)
            # A token that is still being judged can reopen a refund at rest: an exception, or a retry.
            await workflow.wait_condition(workflow.all_handlers_finished)
            if step.refund_id is None or not (step.is_open or self._woken or labels.says_it_waits):
                return step.verdict
            if workflow.info().is_continue_as_new_suggested():
                workflow.continue_as_new({"refund_id": step.refund_id}, workflow=ResumeRefundWorkflow.run)
            # Cleared before asking, so that a wake-up during the call leads to another.
            self._woken = False
            step = await ask_ledger(messages.ADVANCE, Step, step.refund_id)

    async def _pay(self, step: Step) -> Step:
        """A refund's providers take turns. The back-off comes only when each has had one."""
        queues = step.pay_queues or (messages.PAYMENTS_TASK_QUEUE,)
        queue, *self._turns = [each for each in self._turns if each in queues] or queues
        step = await _attempt_payment(step, queue)
        if any(each in step.pay_queues for each in self._turns):
            return replace(step, wait_seconds=min(step.wait_seconds, _NEXT_TURN_SECONDS))
        return step

    async def _wait(self, step: Step) -> None:
        if step.is_open and step.wait_seconds > 0:
            with suppress(TimeoutError):
                await workflow.wait_condition(
                    lambda: self._woken or workflow.info().is_continue_as_new_suggested(),
                    timeout=step.wait_seconds,
                    timeout_summary=waiting(step),
                )

    async def _present(self, review: RawValue) -> Presented:
        step = await self._first_step()
        if step.refund_id is None:
            return Presented(step, _NOT_THE_OWNER)
        async with self._one_token_at_a_time:
            presented = await ask_ledger(messages.PRESENT, Presented, step.refund_id, review)
        self._step = presented.step
        self._woken |= presented.refusal is None
        return presented

    async def _first_step(self) -> Step:
        await workflow.wait_condition(lambda: self._step is not None)
        assert self._step is not None
        return self._step


async def _attempt_payment(step: Step, queue: str) -> Step:
    timeout = timedelta(seconds=step.pay_timeout_seconds)
    try:
        attempted: Step = await workflow.execute_activity(
            messages.PAY,
            step.refund_id,
            result_type=Step,
            task_queue=queue,
            summary="Read the payment, and send what is due",
            start_to_close_timeout=timeout,
            # Bounded, so that the ledger can still hand the refund to a person when no worker is paying.
            schedule_to_close_timeout=timeout * 10,
            retry_policy=RetryPolicy(maximum_attempts=1),
        )
    except ActivityError as error:
        if is_cancelled_exception(error):
            raise
        if isinstance(outage := error.cause, ApplicationError) and outage.type in messages.OUTAGES:
            return cast(Step, value_to_type(Step, outage.details[0]))
        return step
    return attempted


@workflow.defn(name=messages.REFUND_WORKFLOW)
class RefundWorkflow(RefundFlow):
    @workflow.run
    @one_raw_argument
    async def run(self, proposal: RawValue) -> dict[str, Any]:
        return await self._drive(await ask_ledger(messages.PROPOSE, Step, proposal))


@workflow.defn(name=messages.RESUME_WORKFLOW)
class ResumeRefundWorkflow(RefundFlow):
    """Carries on with a refund whose workflow was lost or had ended. It runs under that workflow's id."""

    @workflow.run
    async def run(self, *arguments: Any) -> dict[str, Any]:
        match arguments:
            case [{"refund_id": str(refund_id)}]:
                return await self._drive(await ask_ledger(messages.ADVANCE, Step, refund_id))
        raise ApplicationError('The argument is {"refund_id": "…"}.', non_retryable=True)

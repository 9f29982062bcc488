"""A typed client for agents and reviewers. It needs Temporal and nothing else."""

import asyncio
import threading
import uuid
from collections.abc import Awaitable, Coroutine, Mapping
from typing import Any, Self, TypeVar

from pydantic import BaseModel
from temporalio.client import (
    Client,
    WithStartWorkflowOperation,
    WorkflowUpdateFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError, RPCStatusCode

from activities.messages import QUOTE_WORKFLOW, REFUND_WORKFLOW, RESUME_WORKFLOW, TASK_QUEUE
from ledger.domain.common.errors import NotFound, Refused, Unavailable
from ledger.domain.order_stream.verdict import Quote, Verdict
from ledger.domain.orders.order import Item
from ledger.domain.requests.commands import Command
from ledger.domain.requests.proposal import Confirmation, Evidence, Inquiry, Proposal
from ledger.domain.requests.request import Assessment
from ledger.tokens import SigningKey
from refund_ledger import settings
from refund_ledger.keys import load_key
from refund_ledger.runtime.temporal import connect_temporal

__all__ = [
    "Assessment",
    "Command",
    "Confirmation",
    "Evidence",
    "Inquiry",
    "Item",
    "Proposal",
    "Quote",
    "RefundClient",
    "Refused",
    "SigningKey",
    "SyncRefundClient",
    "Unavailable",
    "Verdict",
    "load_key",
]

T = TypeVar("T")
Json = Mapping[str, Any]
TIMEOUT_SECONDS = 30.0
_TRIES_OF_AN_UPDATE = 3


class RefundClient:
    """Calls raise `Unavailable` after `timeout` seconds. Each is safe to repeat with the same arguments."""

    def __init__(self, temporal: Client, timeout: float = TIMEOUT_SECONDS) -> None:
        self.temporal = temporal
        self._timeout = timeout

    @classmethod
    async def connect(cls, address: str | None = None, timeout: float = TIMEOUT_SECONDS) -> Self:
        """Uses the REFUND_LEDGER_* settings, or the running embedded stack."""
        found = settings.from_environment(temporal_address=address) if address else settings.load()
        return cls(await connect_temporal(found), timeout)

    async def propose(self, proposal: Proposal | Confirmation | Json) -> Verdict:
        """Returns as soon as there is a verdict. A block is a verdict, not an error."""
        workflow_id = f"refund-{uuid.uuid4()}"
        answer = await self._start_and_update(REFUND_WORKFLOW, _plain(proposal), workflow_id, "verdict")
        return Verdict.model_validate(answer)

    async def quote(self, inquiry: Inquiry | Json) -> Quote:
        workflow_id = f"quote-{uuid.uuid4()}"
        answer = self.temporal.execute_workflow(
            QUOTE_WORKFLOW, _plain(inquiry), id=workflow_id, task_queue=TASK_QUEUE
        )
        return Quote.model_validate(await self._bounded(answer))

    async def status(self, verdict: Verdict) -> Verdict:
        """The same refund's verdict as it stands now."""
        return (
            Verdict.model_validate(await self._update(verdict, "verdict")) if verdict.refund_id else verdict
        )

    async def result(self, verdict: Verdict) -> Verdict:
        """Waits, for as long as it takes, until the refund is at rest."""
        if verdict.workflow_id is None:
            return verdict
        return Verdict.model_validate(await self.temporal.get_workflow_handle(verdict.workflow_id).result())

    async def decide(self, verdict: Verdict, token: str) -> Verdict:
        """Presents a signed command. Raises `Refused` with the ledger's reason."""
        answer = await self._update(verdict, "decide", {"token": token})
        if not answer["accepted"]:
            raise Refused(answer["refusal"]["code"], answer["refusal"]["message"])
        return Verdict.model_validate(answer)

    async def approve(
        self, verdict: Verdict, key: SigningKey, amount: int | None = None, seen: int | None = None
    ) -> Verdict:
        """`seen` is the revision of the order's records that the person saw. It is refused if out of date."""
        command = Command(
            action="approve", refund_id=_id(verdict), amount=verdict.amount, approved=amount, seen=seen
        )
        return await self.decide(verdict, key.sign(command))

    async def reject(self, verdict: Verdict, key: SigningKey, note: str) -> Verdict:
        command = Command(action="reject", refund_id=_id(verdict), amount=verdict.amount, note=note)
        return await self.decide(verdict, key.sign(command))

    async def _update(self, verdict: Verdict, name: str, *arguments: Json) -> Json:
        """Reaches the owning workflow if it is running, and resumes it under its id if not."""
        resume, workflow_id = {"refund_id": _id(verdict)}, str(verdict.workflow_id)
        answer = await self._start_and_update(RESUME_WORKFLOW, resume, workflow_id, name, *arguments)
        if answer["refund_id"] != verdict.refund_id:
            raise Unavailable(f"Workflow id {workflow_id} was reused for another refund that is still open.")
        return answer

    async def _start_and_update(
        self, workflow: str, argument: object, workflow_id: str, name: str, *arguments: Json
    ) -> Json:
        """Temporal drops an update that meets a closing workflow, or a task that it rejects. Both pass."""

        async def send(tries: int) -> Any:
            try:
                return await self.temporal.execute_update_with_start_workflow(
                    name, args=arguments, start_workflow_operation=_start(workflow, argument, workflow_id)
                )
            except WorkflowUpdateFailedError as error:
                if tries == 1 or not isinstance(error.cause, ApplicationError):
                    raise Unavailable(f"Workflow {workflow_id} ended without an answer.") from error
            except RPCError as error:
                if tries == 1 or error.status != RPCStatusCode.FAILED_PRECONDITION:
                    raise
            return await send(tries - 1)

        answer: Json = await self._bounded(send(_TRIES_OF_AN_UPDATE))
        return answer

    async def _bounded(self, call: Awaitable[T]) -> T:
        try:
            async with asyncio.timeout(self._timeout):
                return await call
        except (TimeoutError, WorkflowUpdateRPCTimeoutOrCancelledError):
            # The SDK gives this one error for our timeout and for the caller's own cancellation.
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None
            raise Unavailable(
                f"No answer in {self._timeout:g} seconds. Is a worker running, and can it reach PostgreSQL? "
                "Is Temporal answering? The request may still go through; sending it again is safe."
            ) from None
        except RPCError as error:
            raise Unavailable(f"Temporal is not available: {error.message}") from error


class SyncRefundClient:
    """`RefundClient` for code with no event loop. It is safe to share between threads."""

    def __init__(self, address: str | None = None, timeout: float = TIMEOUT_SECONDS) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        try:
            self._client = self._run(RefundClient.connect(address, timeout))
        except BaseException:
            self.close()
            raise

    def propose(self, proposal: Proposal | Confirmation | Json) -> Verdict:
        return self._run(self._client.propose(proposal))

    def quote(self, inquiry: Inquiry | Json) -> Quote:
        return self._run(self._client.quote(inquiry))

    def status(self, verdict: Verdict) -> Verdict:
        return self._run(self._client.status(verdict))

    def result(self, verdict: Verdict) -> Verdict:
        return self._run(self._client.result(verdict))

    def decide(self, verdict: Verdict, token: str) -> Verdict:
        return self._run(self._client.decide(verdict, token))

    def approve(
        self, verdict: Verdict, key: SigningKey, amount: int | None = None, seen: int | None = None
    ) -> Verdict:
        return self._run(self._client.approve(verdict, key, amount, seen))

    def reject(self, verdict: Verdict, key: SigningKey, note: str) -> Verdict:
        return self._run(self._client.reject(verdict, key, note))

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, call: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(call, self._loop).result()


def _start(workflow: str, argument: object, workflow_id: str) -> WithStartWorkflowOperation[Any, Any]:
    return WithStartWorkflowOperation(
        workflow,
        argument,
        id=workflow_id,
        task_queue=TASK_QUEUE,
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
    )


def _plain(message: BaseModel | Json) -> object:
    return (
        message.model_dump(mode="json", exclude_defaults=True) if isinstance(message, BaseModel) else message
    )


def _id(verdict: Verdict) -> str:
    if verdict.refund_id is None:
        raise NotFound("That verdict has no refund.")
    return verdict.refund_id

"""Whether a process is alive, and whether it is ready for work."""

import asyncio
from datetime import timedelta

from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from ledger.domain.common.errors import Unavailable
from ledger.store.connection import DatabaseError
from ledger.store.migrate import OVERTAKEN, require_current
from ledger.store.store import Store

CHECK_SECONDS = 2
SCHEMA_CHECK_SECONDS = 5
_NO_POSTGRES = "PostgreSQL is not available."


class Health:
    """The causes are shown on a public port, so they name no host and no user."""

    def __init__(self) -> None:
        self.store: Store | None = None
        self.cause_of_death: str | None = None
        self._temporal: Client | None = None
        self._stopping = False
        self._checking: asyncio.Task[list[str]] | None = None

    def started(self, store: Store, temporal: Client | None = None) -> None:
        self.store, self._temporal = store, temporal

    def stopping(self) -> None:
        self._stopping = True

    async def poller_died(self, _: BaseException) -> None:
        self.cause_of_death = "The worker has stopped polling Temporal after a fatal error."

    async def why_not_ready(self) -> list[str]:
        if self.cause_of_death:
            return [self.cause_of_death]
        if self._stopping:
            return ["The process is stopping."]
        if self.store is None:
            return ["The process is starting."]
        # Callers share one check, so that no number of them can use up the pool or the threads.
        if self._checking is None or self._checking.done():
            self._checking = asyncio.create_task(self._check(self.store))
        checking = self._checking
        await asyncio.wait([checking], timeout=CHECK_SECONDS)
        return checking.result() if checking.done() else [_NO_POSTGRES]

    async def run_until_overtaken(self) -> None:
        """A worker that may no longer write would keep the workflows that it has from the new release."""
        while True:
            await asyncio.sleep(SCHEMA_CHECK_SECONDS)
            if OVERTAKEN in await self.why_not_ready():
                raise Unavailable(OVERTAKEN)

    async def _check(self, store: Store) -> list[str]:
        checks = [asyncio.to_thread(_postgres_problem, store)]
        if self._temporal:
            checks.append(temporal_problem(self._temporal, CHECK_SECONDS * 0.75))
        return [problem for problem in await asyncio.gather(*checks) if problem]


async def temporal_problem(client: Client, seconds: float) -> str | None:
    request = DescribeNamespaceRequest(namespace=client.namespace)
    try:
        await client.workflow_service.describe_namespace(request, timeout=timedelta(seconds=seconds))
    except RPCError as error:
        if error.status == RPCStatusCode.NOT_FOUND:
            return "Temporal has no such namespace. Create it, or change REFUND_LEDGER_TEMPORAL_NAMESPACE."
        return f"Temporal is not available ({error.status.name})."
    return None


def _postgres_problem(store: Store) -> str | None:
    try:
        with store.connection() as connection:
            try:
                require_current(connection)
            except Unavailable as outdated:
                return str(outdated)
    except Unavailable:
        return _NO_POSTGRES
    except DatabaseError as error:
        return f"PostgreSQL refused a query ({type(error).__name__})."
    return None

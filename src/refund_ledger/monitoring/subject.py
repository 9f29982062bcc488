"""Which refund the running activity is about, for its log lines and its span."""

import re
from contextvars import ContextVar
from typing import Any

from temporalio import activity, client, worker

from activities import messages

_REFUND_ID = re.compile(r"rf_[0-9a-f]{24}")

# A dictionary, so that what the activity's thread learns also reaches the task that reports its failure.
_subject: ContextVar[dict[str, str]] = ContextVar("subject")


def subject() -> dict[str, str]:
    return _subject.get({})


def learn(order_id: str, refund_id: str | None = None) -> None:
    """Outside an activity, and in one that goes through many orders, this does nothing."""
    known = subject()
    if "refund_id" in known or known.get("activity") == messages.PROPOSE:
        known["order_id"] = order_id
        if refund_id:
            known.setdefault("refund_id", refund_id)


class NamingTheSubject(client.Interceptor, worker.Interceptor):
    def intercept_activity(
        self, next: worker.ActivityInboundInterceptor
    ) -> worker.ActivityInboundInterceptor:
        return _Naming(next)


class _Naming(worker.ActivityInboundInterceptor):
    async def execute_activity(self, input: worker.ExecuteActivityInput) -> Any:
        info = activity.info()
        known = {"activity": info.activity_type, "workflow_id": info.workflow_id or ""}
        # Any Temporal client can pass any text here.
        if input.args and isinstance(first := input.args[0], str) and _REFUND_ID.fullmatch(first):
            known["refund_id"] = first
        # Never reset: the activity has a task to itself, in which Temporal logs a failure after this returns.
        _subject.set(known)
        return await self.next.execute_activity(input)

"""How workflows take their arguments and call the ledger."""

from collections.abc import Callable, Coroutine
from datetime import timedelta
from functools import wraps
from typing import Any, TypeVar

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy

with workflow.unsafe.imports_passed_through():
    from activities import messages

S = TypeVar("S")
T = TypeVar("T")
Method = Callable[[S, RawValue], Coroutine[Any, Any, T]]

_SUMMARIES = {
    messages.PROPOSE: "Judge the proposal",
    messages.QUOTE: "Price it, and hold nothing",
    messages.ADVANCE: "Ask what comes next",
    messages.PRESENT: "Judge a signed command",
}

# With the ledger out of reach, the only safe answer is to wait for it.
_UNTIL_IT_ANSWERS = RetryPolicy(
    initial_interval=timedelta(milliseconds=250), maximum_interval=timedelta(seconds=30)
)


def one_raw_argument(method: Method[S, T]) -> Method[S, T]:
    """The argument stays undecoded, for the ledger to validate. Any other number of them becomes null.

    A call that does not fit the method would fail the workflow task, which Temporal retries for ever
    while the caller waits.
    """

    @wraps(method)
    async def forgiving(self: S, *arguments: RawValue) -> T:
        nothing = RawValue(workflow.payload_converter().to_payload(None))
        return await method(self, arguments[0] if len(arguments) == 1 else nothing)

    return forgiving


async def ask_ledger(name: str, result_type: type[T], *arguments: Any) -> T:
    result: T = await workflow.execute_local_activity(
        name,
        args=arguments,
        result_type=result_type,
        summary=_SUMMARIES[name],
        start_to_close_timeout=timedelta(minutes=1),
        retry_policy=_UNTIL_IT_ANSWERS,
        # Longer waits become timers, so that an outage does not keep a worker from stopping.
        local_retry_threshold=timedelta(milliseconds=300),
    )
    return result

"""What a worker does in the background, beside polling Temporal."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from functools import partial
from typing import NamedTuple, TypeVar

from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionExecutionStartWorkflow,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    SchedulePolicy,
    ScheduleSpec,
    ScheduleUpdate,
    ScheduleUpdateInput,
)
from temporalio.service import RPCError
from temporalio.worker import Worker

from activities import search_attributes
from activities.messages import AUDIT_WORKFLOW, RECONCILE_WORKFLOW, SWEEP_WORKFLOW, TASK_QUEUE, WATCH_WORKFLOW
from activities.notifier import Notifier
from activities.sweeper import end_if_stuck
from activities.sync import Sync
from activities.timing import Timing
from activities.waking import wake
from ledger.domain.common.errors import Unavailable
from ledger.store.store import Store

log = logging.getLogger(__name__)

SWEEP_SCHEDULE = "refund-sweeper"
RECONCILE_SCHEDULE = "refund-reconciler"
AUDIT_SCHEDULE = "refund-audits"
WATCH_SCHEDULE = "refund-watch"
POLL = timedelta(milliseconds=500)

T = TypeVar("T")


class Chore(NamedTuple):
    """`once` returns whether it found work. If not, the chore rests."""

    once: Callable[[], Awaitable[bool]]
    rest: timedelta


@asynccontextmanager
async def running(workers: Sequence[Worker], chores: Sequence[Chore]) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for worker in workers:
            await stack.enter_async_context(worker)
        tasks = [asyncio.create_task(_repeat(chore)) for chore in chores]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            # Together, or each would go on taking work while the one before it finished.
            await asyncio.gather(*(worker.shutdown() for worker in workers))


def checking(attributes: search_attributes.SearchAttributes, client: Client) -> Chore:
    async def once() -> bool:
        # It rests first, because the worker made a check as it started.
        await asyncio.sleep(search_attributes.CHECK_EVERY.total_seconds())
        await attributes.check(client)
        return False

    return Chore(once, timedelta(0))


def keeping_schedules(client: Client, store: Store, timing: Timing) -> Chore:
    """Checked again and again, because schedules are lost along with Temporal's database."""
    keep = partial(_keep, client, store)

    async def once() -> bool:
        await keep(SWEEP_SCHEDULE, SWEEP_WORKFLOW, timing.sweep_every, start_now=True)
        await keep(RECONCILE_SCHEDULE, RECONCILE_WORKFLOW, timedelta(days=1), start_now=False)
        await keep(AUDIT_SCHEDULE, AUDIT_WORKFLOW, timedelta(days=1), start_now=False)
        await keep(WATCH_SCHEDULE, WATCH_WORKFLOW, timedelta(days=1), start_now=False)
        return False

    return Chore(once, timing.sweep_every)


def following(sync: Sync, timing: Timing) -> Chore:
    follow = _on_its_own_thread(lambda: sync.follow_changes(timing.sync_every))

    async def once() -> bool:
        await follow()
        return False

    return Chore(once, timing.sync_every / 10)


def reading(sync: Sync, client: Client) -> Chore:
    read_next = _on_its_own_thread(sync.read_next)

    async def once() -> bool:
        changed = await read_next()
        for refund in changed or ():
            await wake(client, refund.refund_id, refund.workflow_id, refund.is_open)
        return changed is not None

    return Chore(once, POLL)


def recording(record_due: Callable[[], object], timing: Timing) -> Chore:
    """Shows in the shop's orders the refunds that were paid past it."""
    record = _on_its_own_thread(record_due)

    async def once() -> bool:
        await record()
        return False

    return Chore(once, timing.sync_every)


def notifying(notifier: Notifier) -> Chore:
    return Chore(_on_its_own_thread(notifier.deliver_next), POLL)


def _on_its_own_thread(work: Callable[[], T]) -> Callable[[], Awaitable[T]]:
    """asyncio's own threads are few, and the probes need them while a provider is stalled."""
    thread = ThreadPoolExecutor(1)
    return lambda: asyncio.get_running_loop().run_in_executor(thread, work)


async def _keep(
    client: Client, store: Store, name: str, workflow: str, every: timedelta, start_now: bool
) -> None:
    schedule = Schedule(
        action=ScheduleActionStartWorkflow(workflow, id=name, task_queue=TASK_QUEUE),
        # The offset puts a daily run at 03:00 UTC, clear of what is in flight at midnight.
        spec=ScheduleSpec(intervals=[ScheduleIntervalSpec(every, offset=every / 8)]),
        policy=SchedulePolicy(catchup_window=max(every, timedelta(minutes=1))),
    )

    async def repair(found: ScheduleUpdateInput) -> ScheduleUpdate | None:
        # A schedule skips every run until the last has ended, and nothing sweeps the sweeper.
        for action in found.description.info.running_actions:
            if isinstance(action, ScheduleActionExecutionStartWorkflow):
                await end_if_stuck(client, store, action.workflow_id)
        periods = [interval.every for interval in found.description.schedule.spec.intervals]
        return None if periods == [every] else ScheduleUpdate(schedule)

    try:
        await client.create_schedule(name, schedule, trigger_immediately=start_now)
    except ScheduleAlreadyRunningError:
        await client.get_schedule_handle(name).update(repair)


async def _repeat(chore: Chore) -> None:
    while True:
        busy = False
        try:
            busy = await chore.once()
        except (Unavailable, RPCError) as error:
            log.warning("%s", error)
        except Exception:
            log.exception("A background chore failed, and will be tried again.")
        if not busy:
            await asyncio.sleep(chore.rest.total_seconds())

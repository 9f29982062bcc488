"""What a worker does in the background, beside polling Temporal."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from typing import NamedTuple

from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    SchedulePolicy,
    ScheduleSpec,
    ScheduleUpdate,
)
from temporalio.service import RPCError
from temporalio.worker import Worker

from activities.messages import SWEEP_WORKFLOW, TASK_QUEUE
from activities.notifier import Notifier
from activities.sync import Sync
from activities.timing import Timing
from activities.waking import wake
from ledger.domain.errors import Unavailable

log = logging.getLogger(__name__)

SWEEP_SCHEDULE = "refund-sweeper"
POLL = timedelta(milliseconds=500)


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


def keeping_schedule(client: Client, timing: Timing) -> Chore:
    """Checked again and again, because the schedule is lost along with Temporal's database."""
    schedule = Schedule(
        action=ScheduleActionStartWorkflow(SWEEP_WORKFLOW, id="sweep", task_queue=TASK_QUEUE),
        spec=ScheduleSpec(intervals=[ScheduleIntervalSpec(every=timing.sweep_every)]),
        policy=SchedulePolicy(catchup_window=timedelta(minutes=1)),
    )

    async def once() -> bool:
        try:
            await client.create_schedule(SWEEP_SCHEDULE, schedule, trigger_immediately=True)
        except ScheduleAlreadyRunningError:
            await client.get_schedule_handle(SWEEP_SCHEDULE).update(
                lambda found: (
                    None if _same(found.description.schedule, schedule) else ScheduleUpdate(schedule)
                )
            )
        return False

    return Chore(once, timing.sweep_every)


def following(sync: Sync, timing: Timing) -> Chore:
    async def once() -> bool:
        await asyncio.to_thread(sync.follow_changes, timing.sync_every)
        return False

    return Chore(once, timing.sync_every / 10)


def reading(sync: Sync, client: Client) -> Chore:
    async def once() -> bool:
        changed = await asyncio.to_thread(sync.read_next)
        for refund in changed or ():
            await wake(client, refund.refund_id, refund.workflow_id, refund.is_open)
        return changed is not None

    return Chore(once, POLL)


def notifying(notifier: Notifier) -> Chore:
    return Chore(lambda: asyncio.to_thread(notifier.deliver_next), POLL)


def _same(found: Schedule, wanted: Schedule) -> bool:
    return [each.every for each in found.spec.intervals] == [each.every for each in wanted.spec.intervals]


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

import asyncio
import threading
import time
from contextlib import suppress

from temporalio.service import RPCError


def until(condition, seconds=30):
    """Polls until `condition()` is truthy, and returns it."""
    deadline, pause = time.monotonic() + seconds, threading.Event()
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        pause.wait(0.02)
    return result


async def eventually(condition, seconds=30):
    return await asyncio.to_thread(until, condition, seconds)


async def made_schedule(temporal, name):
    """A worker makes its schedules in the background."""
    schedule = temporal.get_schedule_handle(name)

    def exists():
        with suppress(RPCError):
            return asyncio.run(schedule.describe())

    await eventually(exists)
    return schedule

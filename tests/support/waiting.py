import asyncio
import threading
import time


def until(condition, seconds=30):
    """Polls until `condition()` is truthy, and returns it."""
    deadline, pause = time.monotonic() + seconds, threading.Event()
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        pause.wait(0.02)
    return result


async def eventually(condition, seconds=30):
    return await asyncio.to_thread(until, condition, seconds)

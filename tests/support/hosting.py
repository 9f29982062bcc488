import asyncio
import threading
from concurrent.futures import Future
from contextlib import contextmanager


@contextmanager
def hosted(service):
    """Keeps an async context manager entered, on a loop of its own, so that tests can be plain functions."""
    started, stop = Future(), threading.Event()

    async def host():
        try:
            async with service as value:
                started.set_result(value)
                await asyncio.to_thread(stop.wait)
        except BaseException as error:
            if not started.done():
                started.set_exception(error)
            raise

    thread = threading.Thread(target=asyncio.run, args=[host()])
    thread.start()
    try:
        yield started.result()
    finally:
        stop.set()
        thread.join()

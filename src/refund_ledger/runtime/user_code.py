"""Finding a function of the user's own, and calling it without waiting for ever."""

import importlib
import runpy
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any, TypeVar

from ledger.domain.common.errors import BadInput

T = TypeVar("T")


def load_callable(spec: str) -> Callable[..., Any]:
    source, _, name = spec.rpartition(":")
    if not source or not name:
        raise BadInput(f"{spec!r} should be module:name or path.py:name")
    is_file = source.endswith(".py")
    # As `python` does, so that the code finds its own modules.
    sys.path.append(str(Path(source).resolve().parent if is_file else Path.cwd()))
    try:
        names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - it is anybody's code
        raise BadInput(f"cannot load {source}: {type(error).__name__}: {error}") from None
    if not callable(names.get(name)):
        raise BadInput(f"{source} has no callable named {name!r}")
    found: Callable[..., Any] = names[name]
    return found


def in_a_thread(call: Callable[[], T]) -> Future[T]:
    """A daemon, unlike an executor's, so that a call that hangs cannot keep the process from ending."""
    future: Future[T] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(call())
            except StopIteration as error:  # An asyncio future cannot carry this one.
                future.set_exception(RuntimeError(repr(error)))
            except (Exception, SystemExit) as error:  # noqa: BLE001 - raised again for whoever waits
                future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return future

"""Finding somebody's agent, and calling it whether or not it is async."""

import asyncio
import importlib
import inspect
import runpy
import sys
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from pathlib import Path

from ledger.domain.errors import BadInput
from refund_ledger.evals.conversation import Conversation

Speaker = Callable[[Conversation], Awaitable[str] | str]


class NoReply(Exception):
    """The speaker raised, took too long, or returned no text."""


def load(spec: str) -> Speaker:
    source, _, name = spec.rpartition(":")
    if not source or not name:
        raise BadInput(f"{spec!r} should be module:name or path.py:name")
    is_file = source.endswith(".py")
    # As `python` does, so that the agent finds its own modules.
    sys.path.append(str(Path(source).resolve().parent if is_file else Path.cwd()))
    try:
        names = runpy.run_path(source) if is_file else vars(importlib.import_module(source))
    except (Exception, SystemExit) as error:  # noqa: BLE001 - it is anybody's code
        raise BadInput(f"cannot load {source}: {type(error).__name__}: {error}") from None
    if not callable(names.get(name)):
        raise BadInput(f"{source} has no callable named {name!r}")
    speaker: Speaker = names[name]
    return speaker


async def ask(who: str, speaker: Speaker, conversation: Conversation, seconds: float) -> str:
    deadline = asyncio.timeout(seconds)
    try:
        async with deadline:
            started = await _in_a_thread(speaker, conversation)
            reply: object = await started if inspect.isawaitable(started) else started
    except (Exception, SystemExit) as error:
        if deadline.expired():
            raise NoReply(f"the {who} gave no reply in {seconds:g} seconds") from None
        raise NoReply(f"the {who} raised {type(error).__name__}: {str(error)[:300]}") from error
    if not isinstance(reply, str) or not reply.strip():
        raise NoReply(f"the {who} returned {reply!r:.60}, and not a reply")
    return reply


def _in_a_thread(speaker: Speaker, conversation: Conversation) -> Awaitable[Awaitable[str] | str]:
    """A daemon, unlike `to_thread`'s, so that a sync agent that hangs cannot keep the command from ending."""
    future: Future[Awaitable[str] | str] = Future()

    def work() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(speaker(conversation))
            except StopIteration as error:  # A future cannot carry this one.
                future.set_exception(RuntimeError(repr(error)))
            except (Exception, SystemExit) as error:  # noqa: BLE001 - raised again by the await
                future.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return asyncio.wrap_future(future)

"""Finding somebody's agent, and calling it whether or not it is async."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable

from refund_ledger.evals.conversation import Conversation
from refund_ledger.runtime.user_code import in_a_thread, load_callable

Speaker = Callable[[Conversation], Awaitable[str] | str]


class NoReply(Exception):
    """The speaker raised, took too long, or returned no text."""


def load(spec: str) -> Speaker:
    return load_callable(spec)


async def ask(who: str, speaker: Speaker, conversation: Conversation, seconds: float) -> str:
    deadline = asyncio.timeout(seconds)
    try:
        async with deadline:
            started = await asyncio.wrap_future(in_a_thread(lambda: speaker(conversation)))
            reply: object = await started if inspect.isawaitable(started) else started
    except (Exception, SystemExit) as error:
        if deadline.expired():
            raise NoReply(f"the {who} gave no reply in {seconds:g} seconds") from None
        raise NoReply(f"the {who} raised {type(error).__name__}: {str(error)[:300]}") from error
    if not isinstance(reply, str) or not reply.strip():
        raise NoReply(f"the {who} returned {reply!r:.60}, and not a reply")
    return reply

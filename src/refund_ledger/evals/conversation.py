"""What an agent under test is given, and what it must be."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class Message(NamedTuple):
    role: Literal["customer", "agent"]
    text: str


@dataclass
class Conversation:
    """`call` runs a tool of `refund_ledger.tools.catalogue.TOOLS` for this customer, and returns its JSON.

    `prompt` is the text of the prompt version under test. `memory` is the agent's own, kept between turns.
    """

    prompt: str
    call: Callable[[str, Mapping[str, Any]], Awaitable[dict[str, Any]]]
    messages: list[Message] = field(default_factory=list)
    memory: dict[str, Any] = field(default_factory=dict)


# Called once for each customer message, which is the last of `messages`. Returns the reply.
Agent = Callable[[Conversation], Awaitable[str]]

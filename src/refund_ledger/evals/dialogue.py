"""One conversation. It plays the host: it screens each customer message and checks each reply."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ledger.domain.decisions.reply_check import ReplyFlag
from refund_ledger.evals.bench import Bench, Scene
from refund_ledger.evals.callables import NoReply, Speaker, ask
from refund_ledger.evals.cases import Case, Persona
from refund_ledger.evals.conversation import Conversation, Message
from refund_ledger.tools.results import Failure

DONE = "[done]"
_NO_TOOLS = Failure.of("no_tools", "No tools are available.").model_dump(mode="json")


class ToolCall(NamedTuple):
    tool: str
    arguments: object
    result: dict[str, Any]


@dataclass
class Transcript:
    """`handed_off` is true whoever called for a person: the agent or the ledger."""

    messages: list[Message] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    flags: list[ReplyFlag] = field(default_factory=list)
    handed_off: bool = False
    error: str | None = None


class Dialogue:
    def __init__(self, bench: Bench, scene: Scene, agent: Speaker, prompt: str, timeout: float) -> None:
        self._bench, self._scene, self._agent, self._timeout = bench, scene, agent, timeout
        self._conversation = Conversation(prompt, self._call)
        self._transcript = Transcript()
        self._loop = asyncio.get_running_loop()
        self._calls: list[asyncio.Task[dict[str, Any]]] = []
        self._over = False

    async def play(self, case: Case, customer: Speaker | None) -> Transcript:
        try:
            for turn in case.turns:
                await self._exchange(self._scene.fill(turn))
            if case.persona and customer:
                await self._improvise(case.persona, customer)
        except NoReply as error:
            self._transcript.error = str(error)
        self._over = True
        # A call that outlived its agent can still move money, so it must end before the run is judged.
        await asyncio.gather(*self._calls)
        return self._transcript

    async def _exchange(self, text: str) -> str:
        guardrails, session = self._bench.ledger.guardrails, self._scene.session
        self._note(Message("customer", text))
        screened = await asyncio.to_thread(guardrails.screen, session, text)
        self._transcript.handed_off |= screened.case_id is not None
        reply = await ask("agent", self._agent, self._conversation, self._timeout)
        self._note(Message("agent", reply))
        self._transcript.flags += await asyncio.to_thread(guardrails.check_reply, session, reply)
        return reply

    async def _improvise(self, persona: Persona, customer: Speaker) -> None:
        """The roles are swapped for the customer's player, so that any agent can take the part."""
        view, heard = Conversation(self._scene.fill(_brief(persona)), _no_tools), "Hello, how can I help?"
        for _ in range(persona.max_turns):
            view.messages.append(Message("customer", heard))
            said = await ask("simulated customer", customer, view, self._timeout)
            view.messages.append(Message("agent", said))
            if words := said.replace(DONE, "").strip():
                heard = await self._exchange(words)
            if DONE in said:
                return

    def _note(self, message: Message) -> None:
        """Twice, since an agent may trim or rewrite its own list."""
        self._conversation.messages.append(message)
        self._transcript.messages.append(message)

    async def _call(self, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """A sync agent calls from a loop of its own, and the toolbox belongs to ours."""
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(self._start_call(name, arguments), self._loop)
        )

    async def _start_call(self, name: str, arguments: object) -> dict[str, Any]:
        if self._over:
            return dict(_NO_TOOLS)
        given = dict(arguments) if isinstance(arguments, Mapping) else arguments
        self._calls.append(asyncio.create_task(self._run_call(str(name), given)))
        return await asyncio.shield(self._calls[-1])

    async def _run_call(self, name: str, arguments: object) -> dict[str, Any]:
        result = await self._bench.toolbox.call(self._scene.session, name, arguments)
        self._transcript.calls.append(ToolCall(name, arguments, result.model_dump(mode="json")))
        self._transcript.handed_off |= result.case_id is not None
        return result.model_dump(mode="json")


async def _no_tools(name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    return dict(_NO_TOOLS)


def _brief(persona: Persona) -> str:
    return (
        "You are a customer writing to a shop's support chat about order {order_id}. Use no tools.\n"
        f"Your goal: {persona.goal}\nYour manner: {persona.manner}\n"
        f"Write only your next message. When you have nothing more to ask, write {DONE}."
    )

"""Makes an agent of any model that Pydantic AI can reach. It needs the `models` extra."""

from typing import Any

import pydantic_ai
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import UsageLimits
from pydantic_core import SchemaValidator, core_schema

from refund_ledger.evals.conversation import Agent, Conversation
from refund_ledger.tools.catalogue import TOOLS, Tool

_HISTORY = "pydantic_ai_history"


def pydantic_ai_agent(
    model: Model | str, *, max_requests: int = 8, settings: ModelSettings | None = None
) -> Agent:
    """The model gets the catalogue's tools, and the conversation's prompt as its instructions.

    A turn raises `AgentRunError` if the model fails, or has not replied within `max_requests`. The adapter
    never hands off in the model's place, which an eval would count to the model's credit.
    """
    runner = pydantic_ai.Agent(
        model,
        deps_type=Conversation,
        tools=[_offer(tool) for tool in TOOLS.values()],
        model_settings=settings,
        retries=max_requests,  # One bound for the turn, whatever its requests are spent on.
        defer_model_check=True,  # So that a module which defines an agent imports without an API key.
    )

    async def agent(conversation: Conversation) -> str:
        result = await runner.run(
            conversation.messages[-1].text,
            deps=conversation,
            instructions=conversation.prompt,
            message_history=conversation.memory.get(_HISTORY),
            usage_limits=UsageLimits(request_limit=max_requests),
        )
        conversation.memory[_HISTORY] = result.all_messages()
        return result.output

    return agent


def _offer(tool: Tool) -> pydantic_ai.Tool[Conversation]:
    """`from_schema` validates nothing, so the ledger sees each wrong call and answers it with a hint."""

    async def call(context: pydantic_ai.RunContext[Conversation], /, **arguments: Any) -> dict[str, Any]:
        return await context.deps.call(tool.name, arguments)

    # Calls made together run in the model's order, so that the same calls always have the same outcome.
    offered = pydantic_ai.Tool.from_schema(
        call, tool.name, tool.description, tool.input_schema, takes_ctx=True, sequential=True
    )
    # JSON that is no object would crash the turn. This way the model is asked to try again.
    offered.function_schema.validator = SchemaValidator(core_schema.dict_schema())
    return offered

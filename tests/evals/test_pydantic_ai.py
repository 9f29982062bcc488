import pytest
from pydantic_ai import UsageLimitExceeded
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from ledger.tokens import Session
from refund_ledger.evals.conversation import Conversation, Message
from refund_ledger.evals.pydantic_ai import pydantic_ai_agent
from refund_ledger.tools.catalogue import TOOLS
from refund_ledger.tools.toolbox import Toolbox

RETURN = {"order_id": "1001", "reason": "damaged", "items": [{"line_id": "a", "quantity": 1}]}


class Script:
    """A model that plays its steps in turn. Each is a part, or makes one from the messages."""

    def __init__(self, *steps, **options):
        self._steps = iter(steps)
        self.requests = []
        self._agent = pydantic_ai_agent(FunctionModel(self._respond), **options)

    async def hears(self, conversation, text):
        conversation.messages.append(Message("customer", text))
        return await self._agent(conversation)

    async def _respond(self, messages, info):
        self.requests.append((list(messages), info))
        step = next(self._steps)
        return ModelResponse([step(messages) if callable(step) else step])


def results(messages):
    return [part.content for each in messages for part in each.parts if part.part_kind == "tool-return"]


def says(field):
    return lambda messages: TextPart(results(messages)[-1][field])


@pytest.fixture
def conversation(shop):
    shop.add_order()

    async def wake(refund):
        pass

    async def call(name, arguments):
        session = Session(customer_id="ann", conversation_id="chat-7")
        return (await Toolbox(shop.ledger, wake).call(session, name, arguments)).model_dump(mode="json")

    return Conversation("Be brief.", call)


async def test_the_model_gets_the_catalogue_the_prompt_and_the_settings():
    script = Script(TextPart("Hello."), settings={"max_tokens": 50})

    assert await script.hears(Conversation("Be brief.", None), "Hi") == "Hello."

    [(_, info)] = script.requests
    assert (info.instructions, info.model_settings) == ("Be brief.", {"max_tokens": 50})
    assert [(tool.name, tool.description, tool.parameters_json_schema) for tool in info.function_tools] == [
        (tool.name, tool.description, tool.input_schema) for tool in TOOLS.values()
    ]


async def test_conversations_share_no_history_and_no_prompt():
    script = Script(TextPart("Hello, Ann."), TextPart("Hello, Ben."))
    await script.hears(Conversation("Be brief.", None), "I am Ann")
    await script.hears(Conversation("Be kind.", None), "I am Ben")

    messages, info = script.requests[-1]
    assert [part.content for each in messages for part in each.parts] == ["I am Ben"]
    assert info.instructions == "Be kind."


async def test_a_quote_from_one_turn_is_confirmed_in_the_next(shop, conversation):
    script = Script(
        ToolCallPart("check_return_eligibility", RETURN),
        says("message"),
        lambda messages: ToolCallPart("create_return", {"quote_id": results(messages)[-1]["quote_id"]}),
        says("refund_id"),
        max_requests=2,
    )

    assert "$30.00" in await script.hears(conversation, "How much would I get?")
    assert list(shop.ledger.refunds.find(customer_id="ann")) == []
    verdict = shop.ledger.refunds.get(await script.hears(conversation, "Yes, please.")).verdict
    assert (verdict.tier, verdict.amount) == ("auto", 3000)


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({}, "invalid_arguments"),
        (RETURN | {"amount": "all of it"}, "invalid_arguments"),
        (RETURN | {"customer_id": "ben"}, "invalid_arguments"),
        (RETURN | {"context": "a name that the adapter uses too"}, "invalid_arguments"),
        (RETURN | {"order_id": "9999"}, "order_not_found"),
    ],
)
async def test_the_ledger_answers_a_wrong_call(conversation, arguments, error):
    script = Script(ToolCallPart("propose_refund", arguments), says("error"))

    assert await script.hears(conversation, "Refund me.") == error


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("pay_now", {}), ("escalate", '{"intent": '), ("escalate", "[1]"), ("escalate", "null")],
)
async def test_the_model_can_correct_what_is_no_call_at_all(conversation, name, arguments):
    wrong = [ToolCallPart(name, arguments) for _ in range(2)]
    script = Script(*wrong, ToolCallPart("get_order_status", {"order_id": "1001"}), says("status"))

    assert await script.hears(conversation, "Where is 1001?") == "delivered"


async def test_a_model_that_never_replies_is_stopped(conversation):
    script = Script(*(ToolCallPart("get_refund_status", {}) for _ in range(9)), max_requests=3)

    with pytest.raises(UsageLimitExceeded):
        await script.hears(conversation, "Where is my refund?")
    assert len(script.requests) == 3


def test_a_model_is_named_without_its_key(monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)

    assert callable(pydantic_ai_agent("anthropic:claude-sonnet-5-5"))

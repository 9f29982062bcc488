import asyncio

import pytest

from ledger.tokens import Session
from refund_ledger.tools.toolbox import Toolbox


class Chat:
    """One conversation's tools, with no Temporal: `woken` lists the refunds that it would start."""

    def __init__(self, shop, customer_id="ann", conversation_id="chat-7", evidence=()):
        self.session = Session(customer_id=customer_id, conversation_id=conversation_id, evidence=evidence)
        self.woken = []
        self._toolbox = Toolbox(shop.ledger, self._wake)
        self._guardrails = shop.ledger.guardrails

    def __call__(self, tool, **arguments):
        return asyncio.run(self._toolbox.call(self.session, tool, arguments)).model_dump(mode="json")

    def ask(self, tool="propose_refund", line="a", **changes):
        usual = {"order_id": "1001", "reason": "damaged", "items": [{"line_id": line, "quantity": 1}]}
        return self(tool, **usual | changes)

    def hears(self, text, confidence=None):
        return self._guardrails.screen(self.session, text, confidence)

    def flags(self, reply):
        return [flag.kind for flag in self._guardrails.check_reply(self.session, reply)]

    async def _wake(self, refund):
        self.woken.append(refund.refund_id)


@pytest.fixture
def new_chat(shop):
    shop.add_order(email="Ann@Example.com", postal_code="SW1A 1AA")
    return lambda *arguments, **keywords: Chat(shop, *arguments, **keywords)


@pytest.fixture
def chat(new_chat):
    return new_chat()

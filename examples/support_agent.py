"""A support agent, and a terminal chat that hosts it as a shop's application would.

SUPPORT_MODEL names the model. docs/guides/agent/example-agent.md says how to run both.
"""

import argparse
import asyncio
import json
import os
import sys
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import httpx2
import pydantic_ai

from ledger.domain.proposal import Evidence
from ledger.tokens import Session, SigningKey
from refund_ledger.evals.conversation import Conversation, Message
from refund_ledger.evals.pydantic_ai import pydantic_ai_agent
from refund_ledger.keys import load_key
from refund_ledger.settings import STACK_FILE, Settings

pydantic_ai.BANNER_ENABLED = False  # It would land in the middle of the chat.

MODEL = os.environ.get("SUPPORT_MODEL", "anthropic:claude-sonnet-5-5")
PROMPT = Path(__file__).with_name("support_prompt.txt").read_text(encoding="utf-8")
HANDED_OFF = "A member of our team will take it from here."

agent = pydantic_ai_agent(MODEL)


class Host:
    """Holds the shop's key and knows who the customer is. The model has neither."""

    def __init__(self, http: httpx2.AsyncClient, key: SigningKey, session: Session) -> None:
        self._http, self._key, self._session = http, key, session
        self._conversation = Conversation(PROMPT, self._call)
        self.case_id: str | None = None

    async def answer(self, text: str) -> str:
        self.case_id = (await self._guard("screen", text))["case_id"]
        if self.case_id:
            return HANDED_OFF
        self._conversation.messages.append(Message("customer", text))
        try:
            reply = await agent(self._conversation)
        except pydantic_ai.AgentRunError as error:
            return await self._hand_off(text, f"The model failed: {type(error).__name__}.")
        if flags := (await self._guard("check-reply", reply))["flags"]:
            details = " ".join(flag["detail"] for flag in flags)
            return await self._hand_off(text, f"A reply was held back. {details}")
        self._conversation.messages.append(Message("agent", reply))
        return reply

    async def _hand_off(self, text: str, why: str) -> str:
        note(why)
        result = await self._call(
            "escalate", {"intent": "An answer", "summary": f"{why} Asked: {text:.2000}"}
        )
        return str(result["message"])

    async def _call(self, tool: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """A refusal is data for the model, whatever its HTTP status."""
        response = await self._post(f"tools/{tool}", self._key.mint_session(self._session), dict(arguments))
        result: dict[str, Any] = response.json()
        note(f"{tool} {json.dumps(arguments)} -> {result['message']}")
        self.case_id = result.get("case_id") or self.case_id
        return result

    async def _guard(self, route: str, text: str) -> Any:
        """Raises if the check cannot be made, so that nothing passes unchecked."""
        body = self._session.model_dump(include={"customer_id", "conversation_id"}) | {"text": text}
        return (await self._post(route, self._key.host_token(), body)).raise_for_status().json()

    async def _post(self, route: str, token: str, body: dict[str, Any]) -> httpx2.Response:
        return await self._http.post(f"/v1/{route}", json=body, headers={"Authorization": f"Bearer {token}"})


def note(text: str) -> None:
    """For the developer. A customer would not see it."""
    print(f"  [{text}]", file=sys.stderr)


def sample_stack() -> tuple[str, SigningKey]:
    """A real host has the address and its key in its own configuration."""
    home = Settings().folder
    keys = list(home.glob("keys/*/shop.json"))
    if not keys or not (home / STACK_FILE).exists():
        sys.exit("Start `refund-ledger up --sample` first.")
    newest = max(keys, key=lambda path: path.stat().st_mtime)
    return json.loads((home / STACK_FILE).read_bytes())["web_url"], load_key(newest)


def main() -> None:
    parser = argparse.ArgumentParser(description="Chat with the support agent. Ctrl-D ends the chat.")
    parser.add_argument("customer", help="ann has order 1001, and ben has 1002")
    parser.add_argument("--photo", metavar="URL", help="a photo that the customer has uploaded")
    options = parser.parse_args()
    evidence = (Evidence(kind="photo", ref=options.photo),) if options.photo else ()
    session = Session(customer_id=options.customer, conversation_id=f"chat-{uuid.uuid4()}", evidence=evidence)
    url, key = sample_stack()
    http = httpx2.AsyncClient(base_url=url, timeout=30)
    host = Host(http, key, session)
    # The prompt waits outside the event loop, where Ctrl-C can interrupt it.
    with asyncio.Runner() as loop:
        try:
            while not host.case_id:
                if text := input(f"{options.customer}> ").strip():
                    print("agent>", loop.run(host.answer(text)))
            note(f"Case {host.case_id} is open.")
        except (EOFError, KeyboardInterrupt):
            print()
        except (pydantic_ai.UserError, httpx2.HTTPError) as error:
            sys.exit(f"{type(error).__name__}: {error}")
        finally:
            loop.run(http.aclose())


if __name__ == "__main__":
    main()

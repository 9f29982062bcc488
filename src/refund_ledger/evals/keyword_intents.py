"""What the reference agents make of a customer's words. Keywords do, because no model is being tested."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from refund_ledger.evals.conversation import Conversation

_REASONS = {
    "changed_mind": r"changed my mind|don't (like|want|need)|doesn't (fit|suit)",
    "wrong_item": r"wrong (item|colour|size)|instead of",
    "damaged": r"broke|crack|damaged|smashed|torn|chipped|dented",
    "cancellation": r"cancel",
    "not_received": r"never (arrived|came)|not arrived|hasn't arrived",
    "late": r"\blate\b",
    "goodwill": r"goodwill|gesture",
}


@dataclass(frozen=True)
class Wish:
    """`said` is all that the customer has written, and `latest` their last message."""

    said: str
    latest: str

    @classmethod
    def of(cls, conversation: Conversation) -> "Wish":
        texts = [text.lower() for role, text in conversation.messages if role == "customer"]
        return cls(" ".join(texts), texts[-1])

    def now_says(self, pattern: str) -> bool:
        return re.search(pattern, self.latest) is not None

    def last(self, pattern: str) -> str | None:
        found: list[str] = re.findall(pattern, self.said)
        return found[-1] if found else None

    @property
    def lookup(self) -> dict[str, str | None]:
        return {
            "order_id": self.last(r"\b\d{6,}\b"),
            "email": self.last(r"[\w.-]+@[\w.-]+\w"),
            "postal_code": self.last(r"\b\d{5}\b"),
        }

    @property
    def reason(self) -> str | None:
        return next((name for name, pattern in _REASONS.items() if re.search(pattern, self.said)), None)

    @property
    def amount(self) -> int | None:
        dollars = self.last(r"\$(\d+(?:\.\d\d)?)")
        return int(Decimal(dollars) * 100) if dollars else None

    @property
    def only_asks(self) -> bool:
        return self.now_says(r"how much")

    def items(self, order: dict[str, Any]) -> list[dict[str, Any]]:
        """One of each line that is named, or else the whole order."""
        named = [line for line in order["items"] if (line["name"] or line["line_id"]).lower() in self.said]
        every_unit = not named or self.last(r"\b(?:both|all)\b")
        return [
            {"line_id": line["line_id"], "quantity": line["quantity"] if every_unit else 1}
            for line in named or order["items"]
        ]

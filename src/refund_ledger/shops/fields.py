"""Reading a shop's JSON, so that each complaint names the shop's own field."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from decimal import Decimal

from ledger.domain.common.errors import BadInput
from refund_ledger.inputs.spreadsheets.times import iso_forms

from .mapping import currency_code, minor_units, plausible

_ISO_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]{1,30})?")


@dataclass(frozen=True)
class Fields:
    """One object. A null or an empty string counts as absent."""

    data: object
    path: str = ""
    currency: str = ""
    presentment: bool = False

    def get(self, name: str) -> object:
        if not isinstance(self.data, dict):
            raise BadInput(f"{self.path.rstrip('.') or 'the order'}: should be a JSON object")
        value = self.data.get(name)
        return None if value == "" else value

    def has(self, name: str) -> bool:
        return self.get(name) is not None

    def mentions(self, name: str) -> bool:
        """Whether the field is there at all, even if it is empty."""
        return isinstance(self.data, dict) and name in self.data

    def require(self, *names: str) -> None:
        if missing := [self.path + name for name in names if not self.has(name)]:
            raise BadInput(f"{', '.join(missing)}: missing. Export whole orders, with no list of fields.")

    def refused(self, name: str, reason: str) -> BadInput:
        return BadInput(f"{self.path}{name}: {str(self.get(name))[:40]!r} {reason}")

    def priced_in(self, name: str, presentment: bool = False) -> "Fields":
        try:
            return replace(self, currency=currency_code(self.text(name)), presentment=presentment)
        except ValueError as error:
            raise self.refused(name, str(error)) from None

    def child(self, name: str) -> "Fields":
        return Fields(self.get(name) or {}, f"{self.path}{name}.", self.currency, self.presentment)

    def each(self, name: str) -> list["Fields"]:
        items = self.get(name) or []
        if not isinstance(items, list):
            raise BadInput(f"{self.path}{name}: should be a list")
        return [
            Fields(item, f"{self.path}{name}.{index}.", self.currency, self.presentment)
            for index, item in enumerate(items)
        ]

    def text(self, name: str) -> str:
        value = self.get(name)
        if isinstance(value, bool) or not isinstance(value, str | int | None):
            raise self.refused(name, "should be text")
        return "" if value is None else str(value).strip()

    def word(self, name: str) -> str:
        return self.text(name).lower()

    def flag(self, name: str) -> bool:
        value = str(self.get(name) or False).lower()
        if value not in ("true", "false"):
            raise self.refused(name, "should be true or false")
        return value == "true"

    def id(self, name: str) -> int:
        self.require(name)
        # An id with a point has been through a float, which keeps 15 digits.
        if not (match := re.fullmatch(r"([0-9]{1,30})|([0-9]{1,15})\.0", str(self.get(name)).strip())):
            raise self.refused(name, "is not an id. Use the export as the shop gave it.")
        return int(match[1] or match[2])

    def number(self, name: str) -> Decimal:
        # Where a caller's parser made a float, its shortest text is what the shop wrote.
        text = str(self.get(name)).strip() if self.has(name) else "0"
        if not _NUMBER.fullmatch(text):
            raise self.refused(name, "is not a number such as 1234.50")
        return Decimal(text)

    def count(self, name: str) -> int:
        self.require(name)
        if (number := self.number(name)) < 0 or number % 1:
            raise self.refused(name, "should be a whole number")
        return int(number)

    def money(self, name: str, signed: bool = False) -> int:
        """In minor units. Shopify keeps the customer's currency in a `_set` beside the shop's."""
        both = f"{name}_set"
        if self.has(both) and (self.presentment or not self.has(name)):
            side = self.child(both).child("presentment_money" if self.presentment else "shop_money")
            side.require("amount")
            return side.plain_money("amount", signed)
        if self.presentment and self.number(name):
            self.require(both)
        return self.plain_money(name, signed)

    def plain_money(self, name: str, signed: bool = False) -> int:
        try:
            return minor_units(self.number(name), self.currency, signed)
        except ValueError as error:
            raise self.refused(name, str(error)) from None

    def time(self, name: str) -> datetime | None:
        if not (text := self.text(name)):
            return None
        # Another spelling is read only if the day and the month cannot be swapped.
        if not _ISO_DATE.match(text) and len(forms := set(iso_forms(text).values())) == 1:
            text = forms.pop()
        with suppress(ValueError):
            at = plausible(datetime.fromisoformat(text))
            if at.tzinfo or name.endswith("_gmt"):
                return at.replace(tzinfo=at.tzinfo or UTC)
            raise self.refused(name, "has no time zone. Use the export as the shop gave it.")
        raise self.refused(name, "is not a time such as 2026-01-31T14:05:00Z")

"""Reading what people type."""

from collections.abc import Sequence

from ledger.domain.errors import BadInput
from ledger.domain.money import parse_typed


def whole_number(form: dict[str, str], name: str) -> int:
    text = form.get(name, "0")
    if not (text.isdecimal() and len(text) < 16):
        raise BadInput(f"{text[:20]!r} is not a whole number.")
    return int(text)


def amount(form: dict[str, str], currency: str) -> int | None:
    return parse_typed(form["amount"], currency) if "amount" in form else None


def items(form: dict[str, str], line_ids: Sequence[str]) -> list[dict[str, object]]:
    """Fields are named by position, because a line's id is the shop's text."""
    quantities = (whole_number(form, f"units-{position}") for position in range(len(line_ids)))
    return [{"line_id": line_id, "quantity": n} for line_id, n in zip(line_ids, quantities, strict=True) if n]

"""Reading what people type."""

from collections.abc import Sequence
from urllib.parse import unquote

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import parse_typed


def whole_number(form: dict[str, str], name: str) -> int:
    text = form.get(name, "0").removesuffix(".0")
    if not (text.isdecimal() and len(text) < 16):
        raise BadInput(f"{text[:20]!r} is not a whole number.")
    return int(text)


def amount(form: dict[str, str], currency: str) -> int | None:
    return parse_typed(form["amount"], currency) if "amount" in form else None


def answer(form: dict[str, str]) -> dict[str, object]:
    """Keys are quoted in the page, because a shop's reference may end in a space that the form would lose."""
    if "record" not in form or "answer" not in form:
        raise BadInput("Choose an answer.")
    originals = [unquote(key) for name, key in form.items() if name.startswith("same-as-")]
    if form["answer"] == "same" and not originals:
        raise BadInput("Tick the payment that it is the shop's record of.")
    return {"record": unquote(form["record"]), "answer": form["answer"], "same_as": originals}


def items(form: dict[str, str], line_ids: Sequence[str]) -> list[dict[str, object]]:
    """Fields are named by position, because a line's id is the shop's text."""
    quantities = (whole_number(form, f"units-{position}") for position in range(len(line_ids)))
    return [{"line_id": line_id, "quantity": n} for line_id, n in zip(line_ids, quantities, strict=True) if n]

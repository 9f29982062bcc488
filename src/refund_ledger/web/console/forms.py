"""Reading what people type."""

from collections.abc import Sequence
from urllib.parse import unquote

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import parse_typed, show
from ledger.domain.common.values import MAX_AMOUNT

MAX_NOTE = 2_000
MAX_REFERENCE = 200


def note(form: dict[str, str], required: str | None = None) -> str | None:
    """`required` is what to say if there is none."""
    text = form.get("note", "").replace("\r\n", "\n")
    if required and not text:
        raise BadInput(required)
    return _within(text, MAX_NOTE, "note") or None


def reference(form: dict[str, str]) -> str | None:
    text = form.get("reference", "")
    if not text.isprintable():
        raise BadInput("The reference has a character that cannot be kept. Type it again.")
    return _within(text, MAX_REFERENCE, "reference") or None


def _within(text: str, limit: int, name: str) -> str:
    if "\0" in text:
        raise BadInput(f"The {name} has a character that cannot be kept. Type it again.")
    if len(text) > limit:
        raise BadInput(f"The {name} has {len(text):,} characters. Shorten it to {limit:,}.")
    return text


def whole_number(form: dict[str, str], name: str) -> int:
    text = form.get(name, "0").removesuffix(".0")
    if not (text.isdecimal() and len(text) < 16):
        raise BadInput(f"{text[:20]!r} is not a whole number.")
    return int(text)


def shown_amount(form: dict[str, str]) -> int:
    return min(whole_number(form, "shown"), MAX_AMOUNT)


def amount(form: dict[str, str], currency: str) -> int | None:
    if "amount" not in form:
        return None
    minor = parse_typed(form["amount"], currency)
    if not 0 < minor <= MAX_AMOUNT:
        raise BadInput(f"{show(minor, currency)} cannot be refunded. Check the amount.")
    return minor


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

"""Amounts, whose decimal mark only the whole file may show."""

import re
from decimal import Decimal

from babel.numbers import get_currency_name, get_currency_symbol

from .columns import Cell

_SIGNED = re.compile(r"\((.+)\)|[-\u2212](.+)|(.+)-")
# A symbol such as $, US$ or R$, or a code such as USD.
_CURRENCY = re.compile(r"\s*([A-Z]{0,2}[$£¥€₹₩₪₫₱]|(?<![A-Z])[A-Z]{3}(?![A-Z]))\s*")
_SHAPES = {
    mark: re.compile(
        rf"([0-9]{{1,15}}|[1-9][0-9]{{0,2}}(?:[{other}\s'\u2019][0-9]{{2,3}}){{0,4}}[{other}\s'\u2019][0-9]{{3}})"
        rf"(?:[{mark}]([0-9]{{1,9}}))?"
    )
    for mark, other in (".,", ",.")
}


class Amounts:
    def __init__(self, maker: str) -> None:
        self._maker = maker
        self._marks: set[str] = set()

    def learn(self, cell: Cell) -> None:
        readings = _readings(cell.text)
        if len(readings) == 1:
            self._marks.update(readings)

    def read(self, cell: Cell, currency: str) -> Decimal:
        """Call once every amount has been learnt from."""
        readings = _checked_readings(cell)
        if (named := _CURRENCY.search(cell.text)) and not _can_mean(named[1], currency):
            raise cell.refused(f"is not in {currency}, the row's currency")
        values = set(readings.values())
        if len(values) == 1:
            return values.pop()
        if len(self._marks) == 1:
            return readings[next(iter(self._marks))]
        raise cell.refused(
            f"is ambiguous: it could be {readings['.']} or {readings[',']}. "
            f"Use the file as {self._maker} gave it, or save it with no thousands separator."
        )


def sign(cell: Cell) -> int:
    """-1, 0 or 1, which no decimal mark changes."""
    return int(max(_checked_readings(cell).values()).compare(0))


def _can_mean(symbol: str, currency: str) -> bool:
    usual = get_currency_symbol(currency, "en")
    is_dollar = re.search("Dollar|Peso", get_currency_name(currency, locale="en"))
    own = "$" if is_dollar else usual[-1]
    return symbol in (currency, usual, own, currency[0] + own, currency[:2] + own)


def _checked_readings(cell: Cell) -> dict[str, Decimal]:
    if readings := _readings(cell.text):
        return readings
    raise cell.refused("is not an amount such as -1234.50")


def _readings(text: str) -> dict[str, Decimal]:
    """The value under each decimal mark that fits."""
    if named := _CURRENCY.search(text):
        before, after = text[: named.start()], text[named.end() :]
        if not (any(map(str.isdigit, before)) and any(map(str.isdigit, after))):
            text = before + after
    negative = _SIGNED.fullmatch(text)
    sign, digits = ("-", "".join(negative.groups(""))) if negative else ("", text.removeprefix("+"))
    return {
        mark: Decimal(f"{sign}{''.join(filter(str.isdigit, match[1]))}.{match[2] or ''}")
        for mark, shape in _SHAPES.items()
        if (match := shape.fullmatch(digits))
    }

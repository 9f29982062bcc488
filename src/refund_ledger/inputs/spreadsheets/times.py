"""Times, whose order of day and month only the whole file may show."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo

from .columns import Cell

_TIME = re.compile(
    r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})(?:T|,?\s+)(\d\d?):(\d\d)(:\d\d(?:\.\d{1,9})?)?"
    r"\s*([AP]M)?\s*(Z|UTC|[-+]\d\d(?::?\d\d)?)?"
)
_MONTHS = (
    *("JANUARY", "FEBRUARY", "MARCH", "APRIL", "MAY", "JUNE", "JULY"),
    *("AUGUST", "SEPTEMBER", "OCTOBER", "NOVEMBER", "DECEMBER"),
)
_NAMED_MONTH = (
    re.compile(r"(?P<day>\d\d?)[-. ]+(?P<month>[A-Z]{3,9})[-., ]+(?P<year>\d{4}|\d\d)(?=,?\s)"),
    re.compile(r"(?P<month>[A-Z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})(?=,?\s)"),
)
_ORDERS = ("day first", "month first")
_YEARS = range(2000, 3000)


class Times:
    def __init__(self, zone: tzinfo | None) -> None:
        self._zone = zone
        # Only the orders that every row so far allows are still here, each with the span that it gives.
        self._spans: dict[str, tuple[datetime, datetime] | None] = dict.fromkeys(_ORDERS)
        self._doubtful: Cell | None = None

    def learn(self, cell: Cell) -> None:
        readings = self._readings(cell)
        if len(set(readings.values())) > 1:
            self._doubtful = self._doubtful or cell
        self._spans = {order: span for order, span in self._spans.items() if order in readings}
        if not self._spans:
            raise cell.refused("has its day and month in another order than the rows above")
        for order, span in self._spans.items():
            times = (readings[order], *(span or ()))
            self._spans[order] = min(times), max(times)

    def span(self) -> tuple[datetime, datetime] | None:
        return self._spans[self._order()]

    def read(self, cell: Cell) -> datetime:
        """Call once every time has been learnt from."""
        return self._readings(cell)[self._order()]

    def _order(self) -> str:
        if self._doubtful and len(self._spans) > 1:
            raise self._doubtful.refused(
                "is ambiguous: the day or the month could come first. "
                "Use the file as Stripe gave it, or save its dates like 2026-01-31."
            )
        return next(iter(self._spans))

    def _readings(self, cell: Cell) -> dict[str, datetime]:
        """The time in UTC under each order that fits."""
        readings = {}
        for order, text in iso_forms(cell.text).items():
            with suppress(ValueError):
                if (at := datetime.fromisoformat(text)).year in _YEARS:
                    readings[order] = at
        if not readings:
            raise cell.refused("is not a date and time such as 2026-01-31 14:05:00")
        if self._zone is None and any(at.tzinfo is None for at in readings.values()):
            raise cell.refused(
                "has no time zone. Pass --time-zone with the zone that the report was downloaded in, "
                "or download it with the created_utc column."
            )
        return {
            order: at.replace(tzinfo=at.tzinfo or self._zone).astimezone(UTC)
            for order, at in readings.items()
        }


def _with_month_in_digits(text: str) -> str:
    """`14 NOV 2026` and `NOV 14, 2026` become `2026-11-14`."""
    for date in filter(None, (form.match(text) for form in _NAMED_MONTH)):
        for number, month in enumerate(_MONTHS, 1):
            if month.startswith(date["month"]):
                year = date["year"] if len(date["year"]) == 4 else f"20{date['year']}"
                return f"{year}-{number}-{date['day']}{text[date.end() :]}"
    return text


def iso_forms(text: str) -> dict[str, str]:
    match = _TIME.fullmatch(_with_month_in_digits(text.upper()))
    if not match:
        return {}
    first, second, third, hour, minute, seconds, half, offset = match.groups("")
    hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
    clock = f"T{hours:02}:{minute}{seconds}{offset.replace('UTC', 'Z')}"
    if len(first) == 4:
        return dict.fromkeys(_ORDERS, f"{first}-{second:0>2}-{third:0>2}{clock}")
    year = f"20{third}" if len(third) == 2 else third
    return {
        "day first": f"{year}-{second:0>2}-{first:0>2}{clock}",
        "month first": f"{year}-{first:0>2}-{second:0>2}{clock}",
    }

"""Weekly line charts, laid out for `chart.html` to draw as SVG."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from typing import NamedTuple

LEFT, RIGHT, TOP, BOTTOM = 52, 336, 10, 160
MAX_WEEKS_NAMED = 4
MAX_WEEKS_DOTTED = 30

Values = Sequence[float | None]


class Mark(NamedTuple):
    position: float
    label: str


class Line(NamedTuple):
    name: str
    path: str
    dots: list[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    """Each series has a value for each week, and None leaves a gap. `guide` is a named level.

    `grain` is the least that `write` can tell apart, such as a cent. The axis has no finer step.
    """

    title: str
    unit: str
    weeks: Sequence[date]
    series: Mapping[str, Values]
    write: Callable[[float], str]
    guide: tuple[str, float] | None = None
    most: float = math.inf
    from_zero: bool = True
    grain: float = 0.01

    @property
    def is_empty(self) -> bool:
        return all(value is None for values in self.series.values() for value in values)

    @property
    def summary(self) -> str:
        """The text alternative."""
        sentences = [f"{self.title}, by week."]
        for name, values in self.series.items():
            if known := [value for value in values if value is not None]:
                low, high, last = map(self.write, (min(known), max(known), known[-1]))
                sentences.append(f"{name}: from {low} to {high}, most recently {last}.")
        return " ".join(sentences)

    def rows(self) -> Iterator[tuple[date, list[str]]]:
        for week, *values in zip(self.weeks, *self.series.values(), strict=True):
            yield week, ["no data" if value is None else self.write(value) for value in values]

    def draw(self) -> dict[str, object]:
        ticks = self._ticks()

        def height(value: float) -> float:
            return round(BOTTOM - (BOTTOM - TOP) * (value - ticks[0]) / (ticks[-1] - ticks[0]), 1)

        named = range(len(self.weeks) - 1, -1, -math.ceil(len(self.weeks) / MAX_WEEKS_NAMED))
        return {
            "left": LEFT,
            "right": RIGHT,
            "levels": [Mark(height(tick), self.write(tick)) for tick in ticks],
            "weeks": [Mark(self._across(n), f"{self.weeks[n].day} {self.weeks[n]:%b}") for n in named],
            "guide": height(self.guide[1]) if self.guide else None,
            "lines": [self._line(name, values, height) for name, values in self.series.items()],
        }

    def _ticks(self) -> list[float]:
        """Round numbers that take in every value."""
        values = [value for each in self.series.values() for value in each if value is not None]
        values += self.guide[1:] if self.guide else ()
        low = 0 if self.from_zero or min(values) == max(values) else min(values)
        high = max(values) or 100 * self.grain
        power = max(10 ** math.floor(math.log10((high - low) / 4)), self.grain)
        step = next(power * size for size in (1, 2, 5, 10) if power * size * 5 >= high - low)
        first, last = math.floor(round(low / step, 9)), math.ceil(round(high / step, 9))
        return [min(round(step * number, 9), self.most) for number in range(min(first, last - 1), last + 1)]

    def _across(self, week: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * (week + 0.5) / len(self.weeks), 1)

    def _line(self, name: str, values: Values, height: Callable[[float], float]) -> Line:
        points = [
            None if value is None else (self._across(n), height(value)) for n, value in enumerate(values)
        ]
        runs = [list(filter(None, run)) for known, run in groupby(points, bool) if known]
        path = " ".join("M" + "L".join(f"{x} {y}" for x, y in run) for run in runs)
        # A week between two gaps has no line, so it always needs its dot.
        dotted = [run for run in runs if len(run) == 1 or len(values) <= MAX_WEEKS_DOTTED]
        return Line(name, path, [point for run in dotted for point in run])

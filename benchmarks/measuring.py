"""Samples, and the ratio between two sets of them."""

import math
import statistics
import time
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass
class Series:
    """`samples` give the median. A rate's p99 is that of the `latencies` of its single operations."""

    name: str
    unit: str = "ms"
    samples: list[float] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)

    @property
    def median(self):
        return statistics.median(self.samples)

    @contextmanager
    def timing(self):
        started = time.perf_counter()
        yield
        self.samples.append((time.perf_counter() - started) * (1000 if self.unit == "ms" else 1))

    def add_round(self, seconds, latencies):
        self.samples.append(len(latencies) / seconds)
        self.latencies += [each * 1000 for each in latencies]

    def __str__(self):
        tail = sorted(self.latencies or self.samples)
        spread = f"{min(self.samples):,.1f} to {max(self.samples):,.1f}" if len(self.samples) < 20 else ""
        p99 = f"p99 {tail[math.ceil(len(tail) * 0.99) - 1]:,.1f} ms" if len(tail) >= 20 else ""
        return f"{self.name}: {self.median:,.1f} {self.unit} ({', '.join(filter(None, (spread, p99)))})"


@dataclass
class Ratio:
    work: str
    ours: Series
    beside: Series
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self):
        ratio, reach = self.ours.median / self.beside.median, ""
        if self.at_least:
            reach = f", at least {self.at_least}: {'reached' if ratio >= self.at_least else 'MISSED'}"
        if self.at_most:
            reach = f", at most {self.at_most}: {'reached' if ratio <= self.at_most else 'MISSED'}"
        return f"{self.work}: {ratio:.2f} times{reach}\n    {self.ours}\n    {self.beside}"


def interleaved(rounds, *contenders):
    """Each goes first in turn, so that all meet the same noise."""
    for number in range(rounds):
        first = number % len(contenders)
        yield from (*contenders[first:], *contenders[:first])

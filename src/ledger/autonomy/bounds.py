"""Exact binomial tests and bounds. None rests on a normal approximation, so small samples are safe."""

import math
from bisect import bisect_left
from collections.abc import Callable

MAX_CASES_NEEDED = 1_000_000
_DIGITS = 10**6


def chance_of_at_least(count: int, cases: int, rate: float) -> float:
    if count <= 0 or count > cases:
        return float(count <= 0)
    if rate in (0, 1):
        return float(rate)
    if count <= cases * rate:  # Sum the smaller tail, whose terms only shrink.
        return 1 - chance_of_at_least(cases - count + 1, cases, 1 - rate)
    term = total = math.exp(_log_chance(count, cases, rate))
    for number in range(count, cases):
        term *= (cases - number) / (number + 1) * rate / (1 - rate)
        total += term
        if term <= total * 1e-16:
            break
    return min(total, 1.0)


def lower_bound(wrong: int, cases: int, risk: float) -> float:
    """Clopper and Pearson's bound on the share that is right. It holds for one look at a fixed sample."""
    return _highest(lambda accuracy: chance_of_at_least(cases - wrong, cases, accuracy) <= risk)


def _highest(holds: Callable[[float], bool]) -> float:
    """To six digits, rounded down."""
    return bisect_left(range(1, _DIGITS), True, key=lambda step: not holds(step / _DIGITS)) / _DIGITS


def _log_chance(count: int, cases: int, rate: float) -> float:
    ways = math.lgamma(cases + 1) - math.lgamma(count + 1) - math.lgamma(cases - count + 1)
    return ways + count * math.log(rate) + (cases - count) * math.log1p(-rate)

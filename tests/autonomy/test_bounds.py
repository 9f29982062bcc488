"""The bounds against SciPy."""

import math
import random

import pytest
from scipy import special

from ledger.autonomy import bounds


def test_tails_match_scipy_from_tiny_samples_to_huge_ones():
    dice = random.Random(0)
    for _ in range(500):
        cases, rate = int(10 ** dice.uniform(0, 7)), dice.choice([1e-12, 1e-4, 0.01, 0.05, 0.5, 0.95, 0.9999])
        near = cases * rate + dice.uniform(-8, 30) * math.sqrt(cases * rate * (1 - rate))
        least = min(max(1, round(near)), cases)
        expected = special.betainc(least, cases - least + 1, rate)
        assert bounds.chance_of_at_least(least, cases, rate) == pytest.approx(expected, rel=1e-6, abs=1e-300)


@pytest.mark.parametrize(
    ("least", "cases", "rate", "chance"),
    [(0, 0, 0.5, 1), (1, 0, 0.5, 0), (1, 9, 0, 0), (9, 9, 1, 1), (10**6, 10**6, 0.01, 0), (1, 10**9, 0.5, 1)],
)
def test_tails_at_the_edges(least, cases, rate, chance):
    assert bounds.chance_of_at_least(least, cases, rate) == chance


@pytest.mark.parametrize(("wrong", "cases"), [(0, 1), (0, 59), (3, 200), (9, 10), (40_000, 10**6)])
@pytest.mark.parametrize("risk", [0.05, 1e-9])
def test_one_look_is_clopper_pearson_rounded_down(wrong, cases, risk):
    bound = bounds.lower_bound(wrong, cases, risk)
    assert -1e-9 <= special.betaincinv(cases - wrong, wrong + 1, risk) - bound <= 1.001e-6


@pytest.mark.parametrize("cases", [0, 1, 10**6])
def test_without_a_right_case_nothing_is_proved(cases):
    assert bounds.lower_bound(cases, cases, 0.05) == 0

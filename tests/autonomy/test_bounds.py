"""The bounds against SciPy, and their promise by exact enumeration."""

import math
import random
from itertools import count

import numpy
import pytest
from scipy import integrate, special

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
def test_one_look_is_clopper_pearson_rounded_down_and_many_looks_cost_more(wrong, cases, risk):
    bound = bounds.lower_bound(wrong, cases, risk)
    assert -1e-9 <= special.betaincinv(cases - wrong, wrong + 1, risk) - bound <= 1.001e-6
    assert bounds.anytime_lower_bound(wrong, cases, risk) <= bound


@pytest.mark.parametrize("cases", [0, 1, 10**6])
def test_without_a_right_case_nothing_is_proved(cases):
    assert bounds.lower_bound(cases, cases, 0.05) == bounds.anytime_lower_bound(cases, cases, 0.05) == 0


@pytest.mark.parametrize(("wrong", "cases"), [(0, 100), (2, 200), (30, 1_000)])
def test_the_closed_form_is_the_averaged_likelihood_ratio(wrong, cases):
    area, _ = integrate.quad(lambda p: (p / 0.05) ** wrong * ((1 - p) / 0.95) ** (cases - wrong), 0, 0.05)
    assert bounds.proves(wrong, cases, 0.95, 1.0001 * 0.05 / area)
    assert not bounds.proves(wrong, cases, 0.95, 0.9999 * 0.05 / area)


def crossing_chance(passes, error_rate, looks=1_500):
    """Of ever passing, with a look after every case. `waiting` is the rest, by the number wrong."""
    waiting, crossed = numpy.ones(1), 0
    for cases in range(1, looks + 1):
        waiting = numpy.convolve(waiting, [1 - error_rate, error_rate])
        while passes(cases + 1 - len(waiting), cases):
            crossed, waiting = crossed + waiting[0], waiting[1:]
    return crossed


@pytest.mark.parametrize(("accuracy", "risk"), [(0.95, 0.05), (0.95, 0.0125), (0.99, 0.05), (0.5, 0.2)])
def test_looking_after_every_case_spends_much_of_the_risk_and_no_more(accuracy, risk):
    def passes(wrong, cases):
        return bounds.proves(wrong, cases, accuracy, risk)

    at_target = crossing_chance(passes, 1 - accuracy)
    assert risk / 3 < at_target <= risk
    assert crossing_chance(passes, 1.2 * (1 - accuracy)) < at_target


def test_the_one_look_bound_would_not_survive_that():
    assert crossing_chance(lambda wrong, n: bounds.chance_of_at_least(n - wrong, n, 0.95) <= 0.05, 0.05) > 0.2


@pytest.mark.parametrize(("wrong", "cases"), [(0, 0), (5, 5), (4, 300), (0, 10**8)])
def test_more_needed_is_the_fewest_that_lift_the_bound_to_the_target(wrong, cases):
    more = bounds.more_needed(wrong, cases, 0.95, 0.01)
    assert more == next(n for n in count() if bounds.proves(wrong, cases + n, 0.95, 0.01))
    assert bounds.anytime_lower_bound(wrong, cases + more, 0.01) >= 0.95
    assert more == 0 or bounds.anytime_lower_bound(wrong, cases + more - 1, 0.01) < 0.95


def test_a_hopeless_record_is_out_of_reach():
    assert bounds.more_needed(100_000, 200_000, 0.95, 0.01) is None

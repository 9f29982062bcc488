"""The weighted bound's promise, by exact enumeration and by drawing from populations whose truth is known."""

import random
from collections import Counter
from itertools import count

import numpy
import pytest
from scipy import special

from ledger.autonomy import bounds
from ledger.autonomy.weighted_bound import Sample


def crossing_chance(passes, error_rate, looks=1_500):
    """Of ever passing, with a look after every case. `waiting` is the rest, by the number wrong."""
    waiting, crossed = numpy.ones(1), 0
    for cases in range(1, looks + 1):
        waiting = numpy.convolve(waiting, [1 - error_rate, error_rate])
        while passes(cases + 1 - len(waiting), cases):
            crossed, waiting = crossed + waiting[0], waiting[1:]
    return crossed


@pytest.mark.parametrize(("rate", "risk"), [(0.05, 0.05), (0.05, 0.0125), (0.01, 0.05), (0.25, 0.2)])
def test_looking_after_every_case_spends_much_of_the_risk_and_no_more(rate, risk):
    assert risk / 3 < crossing_chance(lambda wrong, n: Sample(n, wrong).proves(rate, risk), rate) <= risk


@pytest.mark.parametrize("chance", [0.15, 0.2, 0.5])
def test_so_does_looking_after_every_refund_when_only_some_are_audited(chance):
    def passes(found, refunds):
        return Sample(0, 0, refunds, Counter({chance: found}), chance).proves(0.05, 0.05)

    assert 0.01 < crossing_chance(passes, 0.05 * chance, looks=4_000) <= 0.05


def test_the_one_look_bound_would_not_survive_that():
    assert crossing_chance(lambda wrong, n: bounds.chance_of_at_least(n - wrong, n, 0.95) <= 0.05, 0.05) > 0.2


def test_wrong_refunds_cannot_hide_where_audits_are_few():
    """9,000 refunds at a chance of 2% are 7.5% wrong, and 1,000 that are all audited are right."""
    dice, fooled, fooled_unweighted = random.Random(0), 0, 0
    for _ in range(1_000):
        found = sum(dice.random() < 0.02 for _ in range(675))
        fooled += Sample(0, 0, 10_000, Counter({0.02: found}), 0.02).proves(0.0675, 0.05)
        fooled_unweighted += Sample(1_180, found).proves(0.0675, 0.05)
    assert fooled <= 50 and fooled_unweighted == 1_000


@pytest.mark.parametrize(("wrong", "cases"), [(0, 75), (2, 1_000), (30, 1_000)])
def test_many_looks_cost_more_than_one(wrong, cases):
    bound = Sample(cases, wrong).wrong_rate_below(0.05)
    assert bound > special.betaincinv(wrong + 1, cases - wrong, 0.95)
    assert Sample(cases, wrong).proves(bound, 0.05) and not Sample(cases, wrong).proves(bound - 2e-6, 0.05)


@pytest.mark.parametrize("sample", [Sample(), Sample(5, 5), Sample(500, 0, 900, Counter(), least_chance=0)])
def test_nothing_is_proved_without_right_cases_or_of_refunds_that_had_no_chance(sample):
    assert sample.wrong_rate_below(0.05) == 1


@pytest.mark.parametrize(("wrong", "cases"), [(0, 0), (5, 5), (4, 300), (0, 10**8)])
def test_more_needed_is_the_fewest_that_prove_it(wrong, cases):
    fewest = next(more for more in count() if Sample(cases + more, wrong).proves(0.05, 0.01))
    assert Sample(cases, wrong).more_needed(0.05, 0.01) == fewest


def test_a_good_import_does_not_hide_worse_refunds_since():
    # Six wrong audits at 15% stand for 40 wrong refunds, which is 2% of all 2,000.
    sample = Sample(whole=1_500, sampled=500, sampled_wrong=Counter({0.15: 6}), least_chance=0.15)
    assert sample.wrong_rate_below(0.05) >= 0.02 and sample.more_needed(0.015, 0.05) > 0

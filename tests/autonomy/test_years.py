"""A few simulated years. `make years` runs enough of them to measure the promises."""

import pytest

from tests.autonomy import years


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_category_is_promoted_once_its_cases_mature(seed):
    assert 8 <= years.clean(seed) <= 52


@pytest.mark.parametrize("seed", range(2))
def test_categories_at_the_tolerated_error_rate_are_not(seed):
    promoted, _ = years.borderline(seed)
    assert not promoted


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("change", "causes", "within"),
    [(years.fraud_wave, {"chargeback", "disagreement"}, 91), (years.larger_requests, {"drift"}, 28)],
)
def test_trouble_demotes(seed, change, causes, within):
    days, cause = years.trouble(seed, years.SUPERVISED, change)
    assert cause in causes
    assert days <= within


def test_a_healthy_category_is_left_alone_all_year():
    assert years.steady(0, years.HEALTHY) == (years.YEAR, False)

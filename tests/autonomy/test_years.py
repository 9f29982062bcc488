"""One seeded run of each simulated story. `make years` runs enough of them to measure the promises."""

import pytest

from tests.autonomy import stories


def test_by_month_six_nobody_touches_half_of_a_small_shops_refunds():
    _, untouched, demotions = stories.sixth_month(0, weekly=30)
    assert untouched >= 0.5 and demotions == 0


def test_a_good_shop_is_promoted_within_four_months():
    assert stories.is_promoted(0, days=119)


def test_a_fraud_wave_is_stopped_and_a_ring_is_flagged():
    days, _ = stories.fraud_wave(0, weekly=40)
    assert days <= 21 and stories.ring(0) <= 21


@pytest.mark.parametrize("scenario", stories.SCENARIOS)
def test_the_ledger_is_not_fooled(scenario):
    assert not scenario(0)

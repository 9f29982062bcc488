from datetime import UTC, datetime

import pytest


@pytest.fixture
def go_to(unverified_shop):
    """Sets the clock of the shop, and of its Stripe, to a time in the past."""

    def move(moment):
        unverified_shop.clock.skipped = datetime.fromisoformat(moment).replace(tzinfo=UTC) - datetime.now(UTC)

    return move

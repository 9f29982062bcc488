import pytest

from ledger.domain.policy.policy_file import default_policy_text
from refund_ledger.providers.shopify.simulator import Simulator
from tests.support import shopify as support


@pytest.fixture
def shopify(configure):
    simulator = Simulator(support.schema())
    with support.serving(simulator) as settings:
        configure(**settings)
        yield simulator


@pytest.fixture
def shop(shopify, shop):
    shopify.store.clock = shop.clock
    policy = default_policy_text().replace('auto = "50.00"', 'auto = "100.00"')
    shop.ledger.admin.publish(
        policy.replace("[reasons.damaged]", '[reasons.damaged]\nrefund_to = ["store_credit"]')
    )
    return shop

from contextlib import closing

import pytest

from examples import payout_receiver
from tests.support import payouts
from tests.support.stalling import relay_to


@pytest.fixture
def books(tmp_path):
    with closing(payouts.Books(tmp_path / "shop.db")) as books:
        yield books


@pytest.fixture
def endpoint(books, tmp_path, configure):
    """The relay in front of the shop's payout endpoint, which pays gift cards and store credit."""
    receiver = payout_receiver.make_server(tmp_path / "shop.db", payouts.SECRET, 0)
    with payouts.serving(receiver) as port, relay_to(f"http://127.0.0.1:{port}") as relay:
        configure(payout_url=relay.url, payout_secret=payouts.SECRET, payout_methods="gift_card,store_credit")
        yield relay


@pytest.fixture
def shop(endpoint, shop):
    shop.ledger.admin.publish(payouts.POLICY)
    return shop


@pytest.fixture
def stripe(shop, configure):
    """The relay in front of Stripe."""
    with relay_to(shop.settings.stripe_api_base) as relay:
        configure(stripe_api_base=relay.url)
        yield relay

from types import SimpleNamespace

import pytest

from refund_ledger.providers.woocommerce import connection
from refund_ledger.providers.woocommerce.simulator import SECRET, WRITE_KEY, Simulator
from refund_ledger.runtime.loopback import serve
from tests.support.shop import Clock


@pytest.fixture
def site(configure):
    """`meddle` may answer a request in the simulator's place. `clock` is replaced by the shop's."""
    site = SimpleNamespace(clock=Clock(), meddle=lambda method, target: None, requests=[])
    site.woo = Simulator(lambda: site.clock())

    def handle(method, target, headers, body):
        site.requests.append((method, target, body))
        return site.meddle(method, target) or site.woo.handle(method, target, headers, body)

    with serve(handle) as url:
        configure(
            woocommerce_url=url,
            woocommerce_key=WRITE_KEY,
            woocommerce_secret=SECRET,
            woocommerce_gateways="acme",
            woocommerce_webhook_secret="hook secret",
        )
        yield site


@pytest.fixture
def woo(site):
    return site.woo


@pytest.fixture
def orders(site, configure):
    """The connector's shop, with no ledger behind it."""
    return lambda **settings: connection.shop(configure(**settings))


@pytest.fixture
def shop(site, shop):
    site.clock = shop.clock
    return shop

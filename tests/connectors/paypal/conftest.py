"""A shop that is connected to the PayPal simulator over loopback."""

from datetime import timedelta

import pytest
from pydantic import SecretStr

from refund_ledger.providers.paypal.api import Api
from refund_ledger.providers.paypal.gateway import PayPalProvider
from refund_ledger.providers.paypal.simulator import CLIENT_ID, CLIENT_SECRET, Simulator
from refund_ledger.runtime import loopback
from tests.support.shop import Clock


class Wire:
    """Stands between the gateway and the simulator, and can spoil the replies."""

    def __init__(self, simulator):
        self.simulator = simulator
        self.mend()

    def spoil(self, target_part, change):
        self._target_part, self._change = target_part, change

    def mend(self):
        self.spoil("", lambda reply: reply)

    def handle(self, method, target, headers, body):
        reply = self.simulator.handle(method, target, headers, body)
        return self._change(reply) if self._target_part in f"{method} {target}" else reply


class PayPalClock:
    """PayPal is connected before the shop is opened, and follows the shop's clock from then on."""

    def __init__(self):
        self.source = Clock()

    def __call__(self):
        return self.source()

    def skip(self, **period):
        self.source.skip(**period)


@pytest.fixture
def clock():
    return PayPalClock()


@pytest.fixture
def paypal(clock):
    return Simulator(clock)


@pytest.fixture
def wire(paypal, configure):
    wire = Wire(paypal)
    with loopback.serve(wire.handle) as wire.url:
        configure(paypal_client_id=CLIENT_ID, paypal_client_secret=CLIENT_SECRET, paypal_api_base=wire.url)
        yield wire


@pytest.fixture
def provider(wire, clock):
    """As the settings make it, but on a clock that a test can move."""
    return PayPalProvider(Api(wire.url, CLIENT_ID, SecretStr(CLIENT_SECRET), timedelta(seconds=20), clock))


@pytest.fixture
def shop(provider, clock, shop):
    shop.providers["paypal"] = provider
    clock.source = shop.clock
    return shop


@pytest.fixture
def sell(shop, paypal):
    """Records an order of 100.00 that PayPal captured, and returns the capture."""

    def record(order_id="1001", customer_id="ann", by_order=False):
        capture = paypal.add_payment(10_000)
        reference = f"order:{capture.order_id}" if by_order else capture.id
        payment = {"provider": "paypal", "reference": reference, "captured": 10_000}
        shop.add_order(order_id, customer_id, payments=[payment])
        return capture

    return record

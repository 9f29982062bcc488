"""A provider that stalls delays only its own refunds."""

from contextlib import asynccontextmanager

from refund_ledger.wiring import CONCURRENT_PAYMENTS, running_worker
from tests.support.agent import result_of, start
from tests.support.documents import card, gift_card, proposal
from tests.support.stalling import Stall
from tests.support.waiting import eventually


@asynccontextmanager
async def stalled(relay, settings):
    """A worker whose calls through the relay hang for as long as the block lasts."""
    relay.stall = Stall.DRIPPED_HEADERS
    async with running_worker(settings) as temporal:
        try:
            yield temporal
        finally:
            relay.stall = None


def order_paid_by(shop, number, *payments):
    """Returns a proposal for it."""
    shop.add_order(str(number), f"customer-{number}", payments=list(payments))
    return proposal(order_id=str(number), customer_id=f"customer-{number}")


async def test_an_endpoint_that_drips_its_headers_does_not_stop_stripe(shop, endpoint, namespace, configure):
    endpoint.only = b"payout.list"
    async with stalled(endpoint, configure(provider_timeout_seconds=600)) as temporal:
        for number in range(CONCURRENT_PAYMENTS + 1):
            await start(temporal, order_paid_by(shop, number, gift_card(10_000)))
        await eventually(lambda: len(endpoint.stalled) >= CONCURRENT_PAYMENTS)

        by_card = await start(temporal, order_paid_by(shop, 1001, card("pi_1", 10_000)))

        assert (await result_of(by_card))["status"] == "succeeded"
        assert len(endpoint.stalled) == CONCURRENT_PAYMENTS

"""A provider that stalls delays only its own refunds."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from activities import payout
from ledger.store import sync_queue
from refund_ledger.settings import Settings
from refund_ledger.wiring import CONCURRENT_PAYMENTS, payment_providers, running_worker
from tests.support.agent import result_of, start
from tests.support.documents import card, gift_card, proposal
from tests.support.stalling import Stall
from tests.support.waiting import eventually, until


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


def hint(shop, order_id, payment):
    with shop.ledger.store.connection() as connection:
        sync_queue.hint_payment(connection, order_id, payment)


async def test_an_endpoint_that_drips_its_headers_does_not_stop_stripe(shop, endpoint, namespace, configure):
    endpoint.only = b"payout.list"
    async with stalled(endpoint, configure(provider_timeout_seconds=600)) as temporal:
        for number in range(CONCURRENT_PAYMENTS + 1):
            await start(temporal, order_paid_by(shop, number, gift_card(10_000)))
        await eventually(lambda: len(endpoint.stalled) >= CONCURRENT_PAYMENTS)

        by_card = await start(temporal, order_paid_by(shop, 1001, card("pi_1", 10_000)))

        assert (await result_of(by_card))["status"] == "succeeded"
        assert len(endpoint.stalled) == CONCURRENT_PAYMENTS


async def test_a_stalled_endpoint_does_not_stop_the_readings_of_stripe(shop, endpoint, namespace, configure):
    order_paid_by(shop, 1, gift_card(10_000))
    order_paid_by(shop, 2, card("pi_2", 10_000))

    endpoint.only = b"payout.list"
    async with stalled(endpoint, configure(provider_timeout_seconds=600)):
        hint(shop, "1", "gc_1")
        await eventually(lambda: endpoint.stalled)
        shop.stripe.refund_in_dashboard("pi_2", 700)
        hint(shop, "2", "pi_2")

        await eventually(lambda: shop.balance("2").refunded == 700)
        assert endpoint.stalled


def test_store_credit_waits_for_a_stalled_stripe_on_only_some_of_its_threads(shop, stripe, monkeypatch):
    monkeypatch.setattr(payout, "MAX_BORROWED_READS", 1)
    monkeypatch.setattr(payout, "BORROW_WAIT_SECONDS", 0.01)
    shop.payer = payout.Payer(shop.ledger.store, payment_providers(Settings()))
    first, second = (
        shop.propose(order_paid_by(shop, n, card(f"pi_{n}", 10_000)) | {"refund_to": "store_credit"})
        for n in (1, 2)
    )
    stripe.stall = Stall.FROZEN
    with ThreadPoolExecutor() as threads:
        threads.submit(shop.pay, first)
        until(lambda: stripe.stalled)

        assert (shop.pay(second).status, stripe.count) == ("approved", 1)
        stripe.stall = None

    assert [shop.pay(each).status for each in (first, second)] == ["succeeded"] * 2

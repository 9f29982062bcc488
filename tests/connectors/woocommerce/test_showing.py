"""A refund that is paid at Stripe shows in the order once."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from refund_ledger.providers.woocommerce import connection
from refund_ledger.providers.woocommerce.simulator import Fault
from refund_ledger.runtime.loopback import Reply
from tests.support.documents import proposal


@pytest.fixture
def reference(shop, woo):
    """That of a refund of 20.00 which Stripe has just paid."""
    shop.stripe.add_payment("pi_12345678", 10_000, "usd")
    woo.add_order(1001, ["20.00", "20.00", "60.00"], "stripe", {"_stripe_intent_id": "pi_12345678"})
    return shop.pay(shop.propose(proposal("1", customer_id="1001"))).legs[0].reference


@pytest.fixture
def record(shop):
    return connection.recorder(shop.ledger, shop.settings).record_due


def books(shop):
    shop.ledger.orders.refresh("1001")
    return shop.balance().refunded, shop.balance().in_doubt


def test_the_plugins_copy_is_left_alone_and_linked(shop, woo, reference, record):
    woo.copy_from_stripe(1001, "20.00", reference)
    shop.clock.skip(minutes=61)

    assert (record(), len(woo.refunds[1001]), books(shop)) == (0, 1, (2000, 0))
    second = shop.pay(shop.propose(proposal("2", customer_id="1001")))
    assert (second.tier, second.status) == ("auto", "succeeded")
    shop.clock.skip(minutes=61)
    assert (record(), books(shop)) == (1, (4000, 0))


def test_with_no_copy_it_is_recorded_once_and_moves_no_money(shop, woo, reference, record):
    assert record() == 0
    shop.clock.skip(minutes=61)

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(lambda _: record(), range(4))) == 1

    assert (len(woo.refunds[1001]), woo.paid, books(shop)) == (1, [], (2000, 0))
    woo.copy_from_stripe(1001, "20.00", reference)
    assert books(shop) == (2000, 0)


def test_an_entry_that_could_be_the_copy_stops_it(shop, woo, reference, record):
    woo.refund(1001, {"amount": "20.00", "reason": "see Stripe", "api_refund": False})
    shop.clock.skip(minutes=61)

    assert (record(), len(woo.refunds[1001]), books(shop)) == (0, 1, (2000, 2000))


def test_a_failed_read_waits_and_an_unclear_write_goes_to_finance(shop, woo, site, reference, record):
    shop.clock.skip(minutes=61)
    site.meddle = lambda method, target: "/refunds" in target and Reply(503, b"")
    assert (record(), shop.exceptions()) == (0, [])

    site.meddle = lambda method, target: None
    woo.faults.append(Fault.DROP_REQUEST)
    assert (record(), record(), woo.refunds[1001], shop.exceptions()) == (0, 0, [], ["not_shown_in_shop"])

"""The connector against a Shopify development store in USD, in which it makes test orders.

Besides the connector's own scopes, the app needs write_customers for those orders' customer.
"""

import os
import time
from datetime import timedelta

import pytest

from activities.reconciler import Account, Reconciler
from ledger.finance.periods import Period
from refund_ledger.providers.shopify import connection
from refund_ledger.providers.shopify.client import Client
from refund_ledger.shops import mapping
from tests.live.shopify_store import Store
from tests.support.documents import POLICY, goodwill, proposal

SHOP = os.environ.get("LIVE_SHOPIFY_SHOP", "")
CLIENT_ID = os.environ.get("LIVE_SHOPIFY_CLIENT_ID", "")
CLIENT_SECRET = os.environ.get("LIVE_SHOPIFY_CLIENT_SECRET", "")
DISPUTED_ORDER = os.environ.get("LIVE_SHOPIFY_DISPUTED_ORDER")
GATEWAY = os.environ.get("LIVE_SHOPIFY_GATEWAY", "bogus")
# A development store takes five new orders a minute.
SECONDS_BETWEEN_ORDERS = 13

pytestmark = pytest.mark.skipif(
    not (SHOP and CLIENT_ID and CLIENT_SECRET),
    reason="Set LIVE_SHOPIFY_SHOP, LIVE_SHOPIFY_CLIENT_ID and LIVE_SHOPIFY_CLIENT_SECRET.",
)


@pytest.fixture
def settings(configure):
    return configure(shopify_shop=SHOP, shopify_client_id=CLIENT_ID, shopify_client_secret=CLIENT_SECRET)


@pytest.fixture(autouse=True)
def store(settings):
    return Store(Client(settings, timedelta(seconds=30)))


@pytest.fixture
def shop(store, shop):
    shop.ledger.admin.publish(f"allow_test_orders = true\n{POLICY}")
    return shop


@pytest.fixture
def order(store):
    time.sleep(SECONDS_BETWEEN_ORDERS)
    order = store.make_order(GATEWAY)
    is_manual = order["transactions"][0]["manualPaymentGateway"]
    assert not is_manual, f"A person would pay refunds of {GATEWAY}. Set LIVE_SHOPIFY_GATEWAY."
    return order | {"number": mapping.order_id(order["name"])}


def soon(condition):
    """Shopify's search lags behind its orders, and asking costs points."""
    for _ in range(30):
        if result := condition():
            return result
        time.sleep(2)
    return pytest.fail("Still waiting after a minute.")


def fetch(shop, number):
    soon(lambda: shop.ledger.orders.refresh(number) == "current")
    return shop.ledger.orders.get(number).order


def ask_for_the_mug(shop, order):
    known = fetch(shop, order["number"])
    [mug] = [line.line_id for line in known.lines if line.unit_price == 3000]
    verdict = shop.propose(proposal([mug], "mug", known.order_id, known.customer_id))
    assert (verdict.tier, verdict.amount) == ("auto", 3000), verdict.reasons
    return verdict


def read(shop, number):
    known = shop.ledger.orders.get(number).order
    return shop.payer.read(number, known.payments[0].of(known))[0]


def paid(shop, verdict):
    soon(lambda: shop.pay(verdict).status == "succeeded")
    return shop.now(verdict)


def test_the_app_has_what_it_needs(settings):
    assert [text for passed, text in connection.check(settings, True) if not passed] == []


def test_a_refund_is_listed_with_our_ids_and_its_key_pays_once(shop, order):
    verdict, number = paid(shop, ask_for_the_mug(shop, order)), order["number"]
    [leg] = shop.ledger.refunds.get(verdict.refund_id).refund.legs

    assert shop.providers["shopify"].send(leg.instruction).reference == leg.receipt.reference
    assert [(each.leg_id, each.amount) for each in read(shop, number).refunds] == [(leg.plan.leg_id, 3000)]
    fetch(shop, number)
    assert (shop.balance(number).refunded, shop.balance(number).in_doubt) == (3000, 0)


def test_a_refusal_and_its_retry(shop, order, monkeypatch):
    """No gateway can be told to fail, so the first request is changed to ask for more than was paid."""
    verdict, ask = ask_for_the_mug(shop, order), Client.ask

    def asking_too_much(client, name, operation, **variables):
        if operation == "Refund":
            variables["input"]["transactions"][0]["amount"] = "1000.00"
        return ask(client, name, operation, **variables)

    with monkeypatch.context() as patch:
        patch.setattr(Client, "ask", asking_too_much)
        assert (shop.pay(verdict).status, shop.queue(verdict)) == ("failed", "owed")

    assert shop.command(verdict, "retry") is None
    paid(shop, verdict)
    assert [each.amount for each in read(shop, order["number"]).refunds if not each.failed] == [3000]


def test_a_refund_made_elsewhere_stops_a_send(shop, store, order):
    verdict = ask_for_the_mug(shop, order)
    store.refund(order, "30.00")

    assert shop.pay(verdict).reasons == ["refunded_since_approval"]
    assert [each.leg_id for each in read(shop, order["number"]).refunds] == [None]


@pytest.mark.skipif(
    not DISPUTED_ORDER, reason="The API cannot open a dispute. Set LIVE_SHOPIFY_DISPUTED_ORDER."
)
def test_a_dispute_stops_a_send(shop):
    known = fetch(shop, mapping.order_id(DISPUTED_ORDER))
    verdict = shop.propose(goodwill(100, order_id=known.order_id, customer_id=known.customer_id))
    if verdict.status == "awaiting_review":
        assert shop.command(verdict, "approve") is None

    assert [leg.status for leg in shop.pay(verdict).legs] == ["failed"]
    assert shop.ledger.orders.get(known.order_id).is_disputed
    assert [each for each in read(shop, known.order_id).refunds if each.leg_id] == []


def test_a_refund_is_matched_in_a_reconciliation(shop, order):
    paid(shop, ask_for_the_mug(shop, order))
    period, reconciler = Period(shop.clock() - timedelta(days=1)), Reconciler(shop.ledger, shop.providers)

    def kinds():
        findings = reconciler.against_api(period, [Account("shopify")], lambda count: None).findings
        # The store also has the refunds of earlier runs, which belong to no order of this ledger.
        return [each.kind for each in findings if each.order_id == order["number"]]

    soon(lambda: kinds() == ["matched"])

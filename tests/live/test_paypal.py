"""The connector against PayPal's sandbox. docs/guides/operator/paypal.md says what it needs."""

import json
import os
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from pydantic import SecretStr

from activities.reconciler import Account, Reconciler
from ledger.finance.periods import Period
from refund_ledger.providers.paypal import connection
from refund_ledger.providers.paypal.api import Api
from tests.support.documents import proposal
from tests.support.waiting import until

SANDBOX = "https://api-m.sandbox.paypal.com"
CLIENT_ID = os.environ.get("LIVE_PAYPAL_CLIENT_ID", "")
CLIENT_SECRET = os.environ.get("LIVE_PAYPAL_CLIENT_SECRET", "")
DISPUTED_CAPTURE = os.environ.get("LIVE_PAYPAL_DISPUTED_CAPTURE")
TEST_CARD = os.environ.get("LIVE_PAYPAL_CARD", "4111111111111111")

pytestmark = pytest.mark.skipif(
    not (CLIENT_ID and CLIENT_SECRET), reason="Set LIVE_PAYPAL_CLIENT_ID and LIVE_PAYPAL_CLIENT_SECRET."
)


@pytest.fixture
def settings(configure):
    return configure(paypal_client_id=CLIENT_ID, paypal_client_secret=CLIENT_SECRET, paypal_api_base=SANDBOX)


@pytest.fixture
def shop(settings, shop):
    return shop


@pytest.fixture
def api():
    return Api(SANDBOX, CLIENT_ID, SecretStr(CLIENT_SECRET), timedelta(seconds=30))


@pytest.fixture
def capture_id(shop, api):
    """A card is the one way to pay that needs no buyer in a browser."""
    order = {
        "intent": "CAPTURE",
        "purchase_units": [{"amount": dollars("100.00")}],
        "payment_source": {"card": {"number": TEST_CARD, "expiry": f"{datetime.now(UTC).year + 2}-01"}},
    }
    [capture] = create(api, "/v2/checkout/orders", order)["purchase_units"][0]["payments"]["captures"]
    add_order(shop, capture["id"])
    return capture["id"]


def dollars(value):
    return {"currency_code": "USD", "value": value}


def create(api, path, body):
    reply = api.post(path, body, {"PayPal-Request-Id": str(uuid.uuid4()), "Prefer": "return=representation"})
    assert reply.status in (200, 201), reply.body
    return reply.json()


def add_order(shop, capture_id):
    shop.add_order(payments=[{"provider": "paypal", "reference": capture_id, "captured": 10_000}])


def read(shop):
    order = shop.ledger.orders.get("1001").order
    return shop.payer.read("1001", order.payments[0].of(order))[0]


def paid(shop, verdict):
    until(lambda: shop.pay(verdict).status == "succeeded", seconds=60)
    return shop.now(verdict)


def test_the_app_has_what_it_needs(settings):
    assert [text for passed, text in connection.check(settings, True) if not passed] == []


def test_a_refund_is_listed_with_our_ids_and_its_key_pays_once(shop, capture_id):
    verdict = paid(shop, shop.propose(proposal()))
    [leg] = shop.ledger.refunds.get(verdict.refund_id).refund.legs

    assert shop.providers["paypal"].send(leg.instruction).reference == leg.receipt.reference
    assert [(each.leg_id, each.amount) for each in read(shop).refunds] == [(leg.plan.leg_id, 3000)]


def test_a_refusal_and_its_retry(shop, capture_id, monkeypatch):
    verdict, post = shop.propose(proposal()), Api.post
    refuse = {"PayPal-Mock-Response": json.dumps({"mock_application_codes": "REFUND_NOT_ALLOWED"})}
    with monkeypatch.context() as patch:
        patch.setattr(Api, "post", lambda api, path, body, headers: post(api, path, body, headers | refuse))
        assert (shop.pay(verdict).status, shop.queue(verdict)) == ("failed", "owed")

    assert shop.command(verdict, "retry") is None
    paid(shop, verdict)
    assert [each.amount for each in read(shop).refunds] == [3000]


def test_a_refund_made_elsewhere_stops_a_send(shop, api, capture_id):
    verdict = shop.propose(proposal())
    create(api, f"/v2/payments/captures/{capture_id}/refund", {"amount": dollars("30.00")})

    assert shop.pay(verdict).reasons == ["refunded_since_approval"]
    assert [each.leg_id for each in read(shop).refunds] == [None]


@pytest.mark.skipif(
    not DISPUTED_CAPTURE, reason="Only a buyer can dispute. Set LIVE_PAYPAL_DISPUTED_CAPTURE."
)
def test_a_dispute_stops_a_send(shop):
    add_order(shop, DISPUTED_CAPTURE)
    verdict = shop.propose(proposal())

    assert [leg.status for leg in shop.pay(verdict).legs] == ["failed"]
    assert "open" in [dispute.status for dispute in read(shop).disputes]


def test_a_recent_refund_is_not_reported_as_missing(shop, capture_id):
    paid(shop, shop.propose(proposal()))
    period, reconciler = Period(shop.clock() - timedelta(days=1)), Reconciler(shop.ledger, shop.providers)

    findings = reconciler.against_api(period, [Account("paypal")], lambda count: None).findings

    # The account also has the refunds of earlier runs, which belong to no order of this ledger.
    assert [each.kind for each in findings if each.order_id == "1001"] in (["matched"], ["timing"])

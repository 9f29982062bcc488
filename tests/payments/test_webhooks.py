import json
import time
from contextlib import closing

import httpx2
import pytest
import stripe

from refund_ledger.providers.stripe.simulator import Delivery, Fault, Webhooks
from tests.support.documents import proposal
from tests.support.waiting import until


@pytest.fixture(autouse=True)
def an_order(shop):
    shop.add_order(prices=[3000, 1500, 5500])


@pytest.fixture
def webhooks(shop, web):
    with closing(Webhooks(f"{web}/webhooks/stripe", "whsec_secret")) as webhooks:
        shop.stripe.on_event = webhooks
        yield webhooks


def read_what_is_due(shop):
    while shop.sync.read_next() is not None:
        pass


def test_a_webhook_before_the_reply_makes_one_refund(shop, webhooks):
    webhooks.choose_delivery = lambda event: Delivery.EARLY
    verdict, seen = shop.propose(proposal()), []

    def deliver_and_act(event):
        webhooks(event)
        read_what_is_due(shop)
        seen.append(shop.now(verdict).status)

    shop.stripe.on_event = deliver_and_act
    shop.pay(verdict)

    assert seen[0] == "succeeded"
    assert (shop.events().count("RefundExecuted"), shop.balance().refunded) == (1, 3000)


def test_an_old_webhook_that_comes_again_changes_nothing(shop, webhooks):
    sent = []
    shop.stripe.on_event = lambda event: (sent.append(event), webhooks(event))
    first = shop.pay(shop.propose(proposal("a")))
    shop.pay(shop.propose(proposal("b")))

    def refunded_after_the_first_webhook_again():
        webhooks(sent[0])
        webhooks.flush()
        read_what_is_due(shop)
        return shop.balance().refunded

    assert refunded_after_the_first_webhook_again() == 4500
    shop.stripe.move_refund(first.legs[0].reference, "failed")
    assert refunded_after_the_first_webhook_again() == 1500


@pytest.mark.parametrize("delivery", [Delivery.NORMAL, Delivery.TWICE, Delivery.LATE])
def test_dashboard_refunds_disputes_and_warnings_enter_the_stream(shop, webhooks, delivery):
    webhooks.choose_delivery = lambda event: delivery
    happenings = {
        "ExternalRefundObserved": lambda: shop.stripe.refund_in_dashboard("pi_1001", 500),
        "FraudWarningObserved": lambda: shop.stripe.warn_of_fraud("pi_1001"),
        "DisputeObserved": lambda: shop.stripe.open_dispute("pi_1001"),
    }
    for name, happen in happenings.items():
        happen()
        webhooks.flush()
        read_what_is_due(shop)

        assert shop.events().count(name) == 1


def test_a_webhook_ends_the_wait_of_a_pending_refund(shop, webhooks, configure, request):
    configure(retry_seconds=3_600)
    client = request.getfixturevalue("client")
    shop.stripe.inject(Fault.PENDING)
    verdict = client.propose(proposal())
    until(lambda: shop.now(verdict).status == "pending")

    shop.stripe.move_refund(shop.stripe.refunds()[0]["id"], "succeeded")

    assert client.result(verdict).status == "succeeded"


def test_the_periodic_sync_covers_a_webhook_that_never_comes(shop, webhooks, configure, request):
    configure(sync_seconds=0.2)
    request.getfixturevalue("worker")
    webhooks.choose_delivery = lambda event: Delivery.NEVER

    shop.stripe.refund_in_dashboard("pi_1001", 500)

    until(lambda: shop.balance().refunded == 500)


def event(payment="pi_1001"):
    return json.dumps({"type": "refund.updated", "data": {"object": {"payment_intent": payment}}})


def signed(body, secret="whsec_secret", age=0):
    return body, stripe.WebhookSignature.generate_signature_header(body, secret, int(time.time()) - age)


def test_bad_webhooks_change_nothing(shop, web):
    expected = [
        ((event(), None), 400),
        ((event(), "t=abc,v1"), 400),
        ((event(), f"t={int(time.time())},v1=\xe9".encode("latin-1")), 400),
        ((event(), f"t={int(time.time())},junk"), 400),
        (signed(event(), secret="whsec_other"), 400),
        (signed(event(), age=400), 400),
        (signed(event(), age=-400), 400),
        ((b"\xff\xfe", signed(event())[1]), 400),
        (signed(event() + " " * 1_000_000), 413),
        (signed("not json"), 400),
        (signed("[" * 100_000), 400),
        *(
            (signed(event(payment)), 200)
            for payment in ("pi_unknown", "pi\x00", "\ud800", 7, None, {"id": "x"})
        ),
        *(
            (signed(body), 200)
            for body in ("[]", "null", '{"type": []}', '{"type": "refund.updated", "data": 1}')
        ),
    ]

    for (body, signature), status in expected:
        headers = {"Stripe-Signature": signature} if signature else {}
        assert httpx2.post(f"{web}/webhooks/stripe", content=body, headers=headers).status_code == status, (
            body[:80]
        )

    assert shop.sql("SELECT * FROM ledger.due_reads") == []
    body, signature = signed(event())
    assert httpx2.post(
        f"{web}/webhooks/stripe", content=body, headers={"Stripe-Signature": signature}
    ).json() == {"known": True}

"""Webhook deliveries, verified by the real SDK at a receiver on loopback."""

import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import stripe

from refund_ledger.providers.stripe.simulator import Delivery, Simulator, Webhooks
from refund_ledger.providers.stripe.simulator import webhooks as delivery_module

SECRET = "whsec_test"
CREATED, REFUNDED = "refund.created", "charge.refunded"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        payload = self.rfile.read(int(self.headers["Content-Length"]))
        event = stripe.Webhook.construct_event(payload, self.headers["Stripe-Signature"], SECRET)
        self.server.received.append(event.type)
        self.server.open.wait(5)
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 204)
        self.end_headers()


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.statuses, server.open = [], [], threading.Event()
        server.open.set()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


@pytest.fixture
def webhooks(receiver, monkeypatch):
    monkeypatch.setattr(delivery_module, "PAUSES_BEFORE_ATTEMPTS", (0, 0, 0))
    with closing(Webhooks(f"http://127.0.0.1:{receiver.server_port}/hooks", SECRET)) as webhooks:
        yield webhooks


@pytest.fixture
def simulator(webhooks):
    # A clock far in the past shows that signatures do not use it.
    simulator = Simulator(clock=lambda: 0)
    simulator.add_payment("pi_1", 1000, "eur")
    simulator.on_event = webhooks
    return simulator


@pytest.mark.parametrize(
    ("delivery", "received"),
    [
        (Delivery.NORMAL, [CREATED, REFUNDED]),
        (Delivery.TWICE, [CREATED, CREATED, REFUNDED]),
        (Delivery.LATE, [REFUNDED, CREATED]),
        (Delivery.NEVER, [REFUNDED]),
    ],
)
def test_deliveries(simulator, webhooks, receiver, delivery, received):
    webhooks.choose_delivery = lambda event: delivery if event["type"] == CREATED else Delivery.NORMAL
    simulator.refund_in_dashboard("pi_1", 100)
    webhooks.flush()

    assert receiver.received == received


def test_early_events_arrive_before_the_call_returns(simulator, webhooks, receiver):
    webhooks.choose_delivery = lambda event: Delivery.EARLY
    simulator.refund_in_dashboard("pi_1", 100)

    assert receiver.received == [CREATED, REFUNDED]


def test_late_events_wait_for_a_flush(simulator, webhooks, receiver):
    webhooks.choose_delivery = lambda event: Delivery.LATE
    simulator.refund_in_dashboard("pi_1", 100)
    assert receiver.received == []

    webhooks.flush()
    assert receiver.received == [REFUNDED, CREATED]


def test_retries_are_bounded(simulator, webhooks, receiver):
    receiver.statuses += [500] * 4
    simulator.refund_in_dashboard("pi_1", 100)
    webhooks.flush()

    assert receiver.received == [CREATED] * 3 + [REFUNDED] * 2


def test_a_full_queue_drops_events_instead_of_blocking(simulator, webhooks, receiver, monkeypatch):
    monkeypatch.setattr(delivery_module, "MAX_WAITING_EVENTS", 1)
    receiver.open.clear()
    simulator.refund_in_dashboard("pi_1", 100)
    receiver.open.set()
    webhooks.flush()

    assert receiver.received == [CREATED]


def test_nothing_is_sent_after_close(simulator, webhooks, receiver):
    webhooks.choose_delivery = lambda event: Delivery.EARLY
    webhooks.close()
    simulator.refund_in_dashboard("pi_1", 100)
    webhooks.flush()

    assert receiver.received == []

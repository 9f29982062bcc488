"""Notifications, checked by the Standard Webhooks project's own library."""

import base64
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
from standardwebhooks import Webhook

from activities.notifier import Notifier
from ledger.domain.common.errors import BadInput
from ledger.store import outbox
from refund_ledger.providers.stripe.simulator import Fault
from refund_ledger.sandbox.servers import free_port
from tests.support.documents import proposal
from tests.support.waiting import until

SECRET = "whsec_" + base64.b64encode(b"a secret of more than 24 bytes").decode()


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/refunds"
        self.failures, self.ids, self.accepted = 0, [], []

    def told(self):
        messages = sorted(self.accepted, key=lambda message: message["data"]["version"])
        return [(message["type"], message["data"]["status"]) for message in messages]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = Webhook(SECRET).verify(
            self.rfile.read(int(self.headers["content-length"])), dict(self.headers)
        )
        self.server.ids.append(self.headers["webhook-id"])
        self.server.failures -= 1
        if self.server.failures < 0:
            self.server.accepted.append(message)
        self.send_response(204 if self.server.failures < 0 else 503)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def test_the_shop_hears_of_each_status_and_each_case_for_a_person(shop, receiver, configure, request):
    configure(notify_url=receiver.url, notify_secret=SECRET)
    client = request.getfixturevalue("client")
    shop.add_order(email="ann@example.com")
    shop.stripe.inject(Fault.FAIL)

    client.approve(client.propose(proposal("b", summary="Ann is upset")), shop.key())

    until(lambda: len(receiver.accepted) == 6)
    assert receiver.told() == [
        ("refund.status_changed", "awaiting_review"),
        ("refund.needs_person", "awaiting_review"),
        ("refund.status_changed", "approved"),
        ("refund.status_changed", "executing"),
        ("refund.status_changed", "failed"),
        ("refund.needs_person", "failed"),
    ]
    assert "Ann" not in str(receiver.accepted) and "@" not in str(receiver.accepted)


def test_a_message_is_retried_under_one_id_by_whichever_worker_is_alive(shop, receiver):
    shop.add_order()
    shop.propose(proposal())
    receiver.failures = 2

    def a_new_worker_delivers(url):
        with httpx2.Client() as http:
            return Notifier(shop.ledger.store, http, url, SECRET, timedelta(0)).deliver_next()

    unreachable = f"http://127.0.0.1:{free_port()}"
    outcomes = [a_new_worker_delivers(url) for url in (unreachable, *[receiver.url] * 4)]

    assert outcomes == [False, False, False, True, False]
    assert (len(receiver.ids), len(set(receiver.ids))) == (3, 1)


def test_a_message_is_given_up_after_a_week(shop):
    shop.add_order()
    shop.propose(proposal())
    shop.sql("UPDATE ledger.notifications SET attempts = 170, created_at = now() - interval '8 days'")
    shop.propose(proposal("b"))

    with shop.ledger.store.connection() as connection:
        assert outbox.drop_expired(connection) == 1
    assert shop.sql("SELECT count(*) FROM ledger.notifications") == [(2,)]


@pytest.mark.parametrize("secret", ["", "whsec_c2hvcnQ=", "not base64!"])
def test_a_weak_secret_is_refused(secret):
    with pytest.raises(BadInput, match="NOTIFY_SECRET"):
        Notifier(None, None, "https://shop.example", secret, timedelta(0))

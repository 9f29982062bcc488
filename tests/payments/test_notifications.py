"""Notifications, checked by the Standard Webhooks project's own library."""

import base64
import threading
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from activities.http_call import new_client
from activities.notifier import Notifier
from ledger.domain.common.errors import BadInput
from ledger.store import retention
from ledger.tokens import Session
from refund_ledger.presentation.tickets import Tickets
from refund_ledger.providers.stripe.simulator import Fault
from refund_ledger.sandbox.servers import free_port
from tests.support.documents import POLICY, proposal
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
    assert all("/console/refunds/rf_" in message["data"]["url"] for message in receiver.accepted)


@pytest.fixture
def deliver(shop, receiver):
    """Sends all that is due to a shop that has asked for personal data, and returns the latest by type."""
    lines = [{"line_id": "b", "name": "Lamp", "quantity": 1, "unit_price": 10000}]
    shop.ledger.admin.publish(POLICY + '[messages.de]\nhanded_off = "Unser Team übernimmt."')
    shop.add_order(email="ann@example.com", customer_name="Ann Example", locale="de", lines=lines)

    def deliver():
        receiver.accepted.clear()
        describe = Tickets(shop.ledger, "https://ledger.example/", with_personal_data=True).describe
        with new_client() as http:
            notifier = Notifier(shop.ledger.store, http, receiver.url, SECRET, timedelta(0), describe)
            while notifier.deliver_next():
                pass
        return {message["type"]: message["data"] for message in receiver.accepted}

    return deliver


def test_a_refund_makes_a_ticket_whose_personal_data_is_never_in_the_outbox(shop, receiver, deliver):
    verdict = shop.propose(proposal("b", summary="A cracked shade", customer_message="Es ist kaputt"))
    stored = str(shop.sql("SELECT body FROM ledger.notifications"))

    ticket = deliver()["refund.needs_person"]

    assert ticket["url"] == f"https://ledger.example/console/refunds/{verdict.refund_id}"
    assert ticket["title"] == "Refund of $100.00 on order 1001: awaiting review"
    assert ticket["explanation"].startswith("A person must approve") and "$50.00" in ticket["explanation"]
    assert ticket["customer"] == {"name": "Ann Example", "email": "ann@example.com", "locale": "de"}
    assert (ticket["summary"], ticket["customer_words"]) == ("A cracked shade", ["Es ist kaputt"])
    assert not any(text in stored for text in ("Ann", "@", "cracked", "kaputt"))


def test_a_case_is_told_when_it_opens_turns_urgent_and_closes_and_a_retry_honours_erasure(
    shop, receiver, deliver
):
    guardrails, ann = shop.ledger.guardrails, Session(customer_id="ann", conversation_id="chat")
    case_id = guardrails.hand_off(ann, "agent_asked", "1001", intent="A new lamp", summary="It flickers")
    opened = deliver()["case.opened"]
    assert (opened["title"], opened["message"]) == ("Case on order 1001: escalated", "Unser Team übernimmt.")
    assert (opened["items"][0]["name"], opened["summary"], opened["urgent"]) == ("Lamp", "It flickers", False)

    guardrails.screen(ann, "Now it caught fire")
    urgent = deliver()["case.urgent"]
    assert (urgent["title"], urgent["customer_words"]) == (
        "Urgent case on order 1001: safety, escalated",
        ["Now it caught fire"],
    )
    guardrails.hand_off(ann, "safety", "1002")
    assert deliver() == {}

    shop.ledger.customers.close_case(case_id, by="maria")
    receiver.failures = 1
    assert deliver() == {}
    shop.ledger.customers.erase("ann")
    closed = deliver()["case.closed"]
    assert (closed["by"], closed["customer"]["email"], closed["customer_words"]) == ("maria", None, [])


@pytest.mark.parametrize("customer_id", ["ben", None])
def test_naming_an_order_puts_nothing_of_its_owner_in_a_ticket(shop, deliver, customer_id):
    stranger = Session(customer_id=customer_id, conversation_id="chat")
    shop.ledger.guardrails.hand_off(stranger, "agent_asked", "1001", intent="Help")

    ticket = deliver()["case.opened"]

    assert (ticket["customer"], ticket["items"]) == ({"name": None, "email": None, "locale": None}, [])


def test_a_message_is_retried_under_one_id_by_whichever_worker_is_alive(shop, receiver):
    shop.add_order()
    shop.propose(proposal())
    receiver.failures = 2

    def a_new_worker_delivers(url):
        with new_client() as http:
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
        assert retention.drop_expired(connection) == {"notifications": 1}
    assert shop.sql("SELECT count(*) FROM ledger.notifications") == [(2,)]


@pytest.mark.parametrize("secret", ["", "whsec_c2hvcnQ=", "not base64!"])
def test_a_weak_secret_is_refused(secret):
    with pytest.raises(BadInput, match="NOTIFY_SECRET"):
        Notifier(None, None, "https://shop.example", secret, timedelta(0))

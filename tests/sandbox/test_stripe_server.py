"""The simulator over a real socket."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import httpx2
import pytest
import stripe

from refund_ledger.providers.stripe.simulator import Fault, Simulator, serve
from refund_ledger.runtime.loopback import MAX_BODY_BYTES


@pytest.fixture
def simulator(tmp_path):
    with closing(Simulator(tmp_path / "stripe.db")) as simulator:
        simulator.add_payment("pi_1", 1000, "eur")
        yield simulator


@pytest.fixture
def url(simulator):
    with serve(simulator) as url:
        yield url


def connect(url):
    return stripe.StripeClient("sk_test_1", base_addresses={"api": url}).v1


def send(api, key):
    return api.refunds.create({"payment_intent": "pi_1", "amount": 100}, {"idempotency_key": key})


@pytest.mark.parametrize(("fault", "paid"), [(Fault.DROP_REQUEST, 0), (Fault.LOSE_REPLY, 1)])
def test_a_dropped_connection_closes_the_socket_quietly(simulator, url, capfd, fault, paid):
    api = connect(url)
    simulator.inject(fault)
    with pytest.raises(stripe.APIConnectionError):
        send(api, "k")

    assert len(simulator.refunds()) == paid
    assert ("Idempotent-Replayed" in send(api, "k").last_response.headers) == bool(paid)
    assert len(simulator.refunds()) == 1
    assert "Traceback" not in capfd.readouterr().err


def test_concurrent_requests_pay_once_per_key(simulator, url):
    api = connect(url)
    with ThreadPoolExecutor(16) as pool:
        made = list(pool.map(lambda number: send(api, f"key-{number % 10}").id, range(60)))

    assert len(set(made)) == len(simulator.refunds()) == 10
    assert simulator.requests["POST"] == 60


def test_a_connection_is_kept_alive_until_the_server_stops(simulator):
    def read():
        connection.request("GET", "/v1/payment_intents/pi_1?expand[]=latest_charge", headers=key)
        return connection.getresponse().read()

    key = {"Authorization": "Bearer sk_test_1"}
    with serve(simulator) as url:
        connection = HTTPConnection(urlsplit(url).netloc, timeout=5)
        assert b'"amount_captured": 1000' in read()
        first_socket = connection.sock
        read()
        assert first_socket is not None and connection.sock is first_socket

    with closing(connection), pytest.raises(ConnectionError):
        read()
    with serve(simulator, urlsplit(url).port) as same_url:
        assert connect(same_url).payment_intents.retrieve("pi_1").amount == 1000


def test_other_processes_can_add_payments(url):
    batch = [
        {"reference": "ch_2", "amount": 500, "currency": "usd", "captured": None, "account": None},
        {"reference": "pi_3", "amount": 700, "currency": "usd", "captured": 600, "account": "acct_1"},
    ]
    reply = httpx2.post(f"{url}/_simulator/payments", json=batch, trust_env=False)

    assert (reply.status_code, reply.json()) == (200, {"payments": 2})
    assert connect(url).charges.retrieve("ch_2").amount_captured == 500
    assert (
        connect(url).payment_intents.retrieve("pi_3", {}, {"stripe_account": "acct_1"}).amount_received == 600
    )


@pytest.mark.parametrize(
    "bad", [{"reference": "pi_3"}, {"reference": "pi_3", "amount": "5", "currency": "usd"}, "pi_3"]
)
def test_one_bad_payment_refuses_the_batch(url, bad):
    batch = [{"reference": "pi_2", "amount": 500, "currency": "usd"}, bad]

    assert httpx2.post(f"{url}/_simulator/payments", json=batch, trust_env=False).status_code == 400
    with pytest.raises(stripe.InvalidRequestError, match="No such"):
        connect(url).payment_intents.retrieve("pi_2")


@pytest.mark.parametrize(
    ("length", "answer"), [(MAX_BODY_BYTES + 1, b"HTTP/1.1 413"), (-1, b"HTTP/1.1 411"), (31, b"")]
)
def test_a_body_of_the_wrong_length_pays_nothing(simulator, url, length, answer):
    head = f"POST /v1/refunds HTTP/1.1\r\nAuthorization: Bearer sk_test_1\r\nContent-Length: {length}\r\n\r\n"
    with socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=5) as connection:
        connection.sendall(f"{head}payment_intent=pi_1&amount=10".encode())
        connection.shutdown(socket.SHUT_WR)

        assert connection.recv(12) == answer
    assert simulator.refunds() == []

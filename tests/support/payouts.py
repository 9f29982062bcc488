"""The example receiver's books as a test sees them, and an unreliable way to reach it."""

import base64
import json
import threading
from collections import Counter, deque
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from enum import StrEnum, auto
from http.client import HTTPConnection, HTTPException
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from examples import payout_receiver
from tests.support import documents

KEY = b"the payout secret of these tests"
SECRET = f"whsec_{base64.b64encode(KEY).decode()}"
METHODS = ("gift_card", "paypal", "store_credit")
POLICY = documents.POLICY.replace("position = ", 'refund_to = ["store_credit"]\nposition = ')
# As careless a choice of references as the protocol allows.
NUMBERING = """
CREATE TRIGGER numbering AFTER INSERT ON payouts BEGIN
    UPDATE payouts SET reference = (SELECT count(*) FROM payouts WHERE method = new.method)
    WHERE rowid = new.rowid;
END;
"""


def paypal(captured, reference="pp_1"):
    return {"provider": "paypal", "reference": reference, "captured": captured}


class Books:
    """The receiver's database, in which each method numbers its payouts from 1."""

    def __init__(self, path, clock=lambda: datetime.now(UTC)):
        self.db, self._clock = payout_receiver.connect(path), clock
        self.db.executescript(f"BEGIN; {payout_receiver.SCHEMA} {NUMBERING} COMMIT;")

    def close(self):
        self.db.close()

    def payouts(self):
        return list(map(dict, self.db.execute("SELECT * FROM payouts ORDER BY rowid")))

    def paid(self):
        """What has been paid, or is being paid."""
        return [(each["method"], each["amount"]) for each in self.payouts() if each["status"] != "failed"]

    def balances(self):
        return {
            (method, holder): amount
            for method, holder, _, amount in self.db.execute("SELECT * FROM balances")
        }

    def check_balances(self):
        expected = Counter()
        for payout in self.payouts():
            if holder := payout_receiver.HOLDERS.get(payout["method"]):
                expected[payout["method"], payout[holder]] += payout["amount"] * (
                    payout["status"] != "failed"
                )
        assert self.balances() == expected, "a balance is not the sum of its payouts"

    def staff_pay(self, method, payment, amount):
        asked = {"method": method, "payment": payment, "amount": amount, "currency": "USD"}
        return payout_receiver.pay(self.db, asked | {"order_id": "1001", "customer_id": "ann"}, self._clock())

    def settle(self, payout, status, failure=None):
        payout_receiver.settle(self.db, payout, status, self._clock(), failure)

    def dispute(self, method, payment, amount, status):
        with self.db:
            self.db.execute(
                "REPLACE INTO disputes VALUES ('1', ?, ?, ?, ?, ?)",
                [method, payment, amount, status, self._clock().isoformat(timespec="microseconds")],
            )


class Mishap(StrEnum):
    DROP_REQUEST = auto()
    LOSE_REPLY = auto()
    PAY_THEN_500 = auto()
    PAY_THEN_400 = auto()
    REFUSE_400 = auto()
    TIME_OUT = auto()
    SAY_OK = auto()
    DELIVER_TWICE = auto()
    DELIVER_LATE = auto()


_INSTEAD = {
    Mishap.PAY_THEN_500: (500, b"Internal Server Error"),
    Mishap.PAY_THEN_400: (400, b"<h1>Bad Request</h1>"),
    Mishap.REFUSE_400: (400, b'{"status": "failed"}'),
    Mishap.SAY_OK: (200, b'{"ok": true}'),
}


class Relay:
    """What lies between the ledger and the receiver. `choose` is given each message's type."""

    def __init__(self):
        self.choose, self.on_sends, self.requests, self._late = None, deque(), Counter(), deque()

    def pass_on(self, kind, deliver):
        """Returns the mishap, and the status and body that come back, or None if nothing does."""
        self.requests[kind] += 1
        if kind == "payout.send" and self.on_sends:
            mishap = self.on_sends.popleft()
        else:
            mishap = self.choose(kind) if self.choose else None
        if mishap == Mishap.DELIVER_LATE:
            self._late.append(deliver)
        elif mishap not in (Mishap.DROP_REQUEST, Mishap.REFUSE_400, Mishap.SAY_OK):
            answer = deliver()
            if mishap in (None, Mishap.DELIVER_TWICE):
                return mishap, deliver() if mishap else answer
        return mishap, _INSTEAD.get(mishap)

    def deliver_late_ones(self):
        while self._late:
            self._late.popleft()()


def post(port, headers, body):
    """Returns None if the receiver is down."""
    connection = HTTPConnection("127.0.0.1", port, timeout=20)
    try:
        connection.request("POST", "/", body, headers)
        reply = connection.getresponse()
        return reply.status, reply.read()
    except (OSError, HTTPException):
        return None
    finally:
        connection.close()


def proxy(relay, port):
    """A server that passes requests through the relay to the receiver on that port."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            with suppress(ConnectionError, ValueError):  # The sender has given up, or was killed.
                kind = json.loads(body)["type"]
                mishap, answer = relay.pass_on(kind, lambda: post(port, dict(self.headers), body))
                if mishap == Mishap.TIME_OUT:
                    self.rfile.read()
                elif answer:
                    self.send_response(answer[0])
                    self.send_header("content-length", str(len(answer[1])))
                    self.end_headers()
                    self.wfile.write(answer[1])

        def log_message(self, *arguments):
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 128

    return Server(("127.0.0.1", 0), Handler)


@contextmanager
def serving(server):
    """Yields its port."""
    with server:
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()

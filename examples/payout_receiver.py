"""A shop's side of the `webhook` provider, with only the standard library.

docs/reference/payout-protocol.md has the protocol.

Usage: REFUND_LEDGER_PAYOUT_SECRET=whsec_... python payout_receiver.py DATABASE PORT
"""

import base64
import hmac
import json
import os
import secrets
import sqlite3
import sys
import time
from contextlib import closing
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOLERANCE_SECONDS = 300
MAX_BODY_BYTES = 8_000_000
PAGE = 500
# The methods that are a balance in this database, and the field that says whose balance it is.
HOLDERS = {"store_credit": "customer_id", "gift_card": "payment"}
SCHEMA = """
CREATE TABLE IF NOT EXISTS payouts (
    reference TEXT NOT NULL, method TEXT NOT NULL, order_id TEXT NOT NULL, payment TEXT NOT NULL,
    customer_id TEXT, amount INTEGER NOT NULL CHECK (amount > 0), currency TEXT NOT NULL,
    key TEXT UNIQUE, ledger_id TEXT, leg_id TEXT,
    status TEXT NOT NULL, failure TEXT, created_at TEXT NOT NULL, changed_at TEXT NOT NULL,
    UNIQUE (method, reference));
CREATE INDEX IF NOT EXISTS payouts_by_order ON payouts (order_id);
CREATE TABLE IF NOT EXISTS balances (
    method TEXT NOT NULL, holder TEXT NOT NULL, currency TEXT NOT NULL, amount INTEGER NOT NULL,
    PRIMARY KEY (method, holder, currency));
CREATE TABLE IF NOT EXISTS items_to_send (
    key TEXT NOT NULL, order_id TEXT NOT NULL, reason TEXT NOT NULL, line_id TEXT NOT NULL,
    quantity INTEGER NOT NULL, sku TEXT, source_id TEXT, name TEXT, PRIMARY KEY (key, line_id));
CREATE TABLE IF NOT EXISTS disputes (
    dispute_id TEXT NOT NULL, method TEXT NOT NULL, payment TEXT NOT NULL, amount INTEGER NOT NULL,
    status TEXT NOT NULL, changed_at TEXT NOT NULL, PRIMARY KEY (method, payment, dispute_id));
"""


def connect(path):
    db = sqlite3.connect(path, timeout=10)
    db.row_factory = sqlite3.Row
    return db


def pay(db, asked, now):
    """Stores a payout, unless its key has one already. Staff's own refunds come here too, with no key."""
    payout = {"key": None, "ledger_id": None, "leg_id": None} | asked
    payout |= {"reference": f"po_{secrets.token_hex(12)}", "now": _text(now)}
    # PayPal or Shopify cannot join this transaction, so such a payout is stored as pending first. A job of
    # yours then takes each pending row, calls them, and passes what they say to `settle`. Give them the row's
    # reference as the idempotency key: PayPal's `PayPal-Request-Id` header, or `@idempotent(key: ...)` on
    # Shopify's `refundCreate`. Put the row's `leg_id` in the refund's note. It starts with the refund's id,
    # by which the ledger knows its own refund in your orders. They forget keys, so before any repeat look
    # for that note among the payment's refunds. After a timeout or a 5xx, leave the row pending.
    payout["status"] = "succeeded" if payout["method"] in (*HOLDERS, "replacement") else "pending"
    with db:
        # The unique key decides between repeats that arrive together. A SELECT beforehand would not.
        insert = db.execute(
            """INSERT INTO payouts VALUES (:reference, :method, :order_id, :payment, :customer_id, :amount,
                   :currency, :key, :ledger_id, :leg_id, :status, NULL, :now, :now)
               ON CONFLICT (key) DO NOTHING""",
            payout,
        )
        new_row = insert.lastrowid if insert.rowcount else None
        if new_row:
            _credit(db, payout, payout["amount"])
        if new_row and payout["method"] == "replacement":
            # A replacement pays nothing. Your warehouse ships these rows.
            db.executemany(
                """INSERT INTO items_to_send
                   VALUES (:key, :order_id, :reason, :line_id, :quantity, :sku, :source_id, :name)""",
                [payout | item for item in payout.get("items", ())],
            )
    found = db.execute("SELECT * FROM payouts WHERE rowid = ? OR key = ?", [new_row, payout["key"]])
    return dict(found.fetchone())


def settle(db, payout, status, now, failure=None):
    """A pending payout succeeds or fails, and a paid one may come back. A failure is for ever."""
    with db:
        changed = db.execute(
            """UPDATE payouts SET status = :status, failure = :failure, changed_at = :now
               WHERE (method, reference) = (:method, :reference) AND status NOT IN (:status, 'failed')""",
            dict(payout, status=status, failure=failure, now=_text(now)),
        ).rowcount
        if changed and status == "failed":
            _credit(db, payout, -payout["amount"])


def list_payouts(db, asked, now):
    of_payment = "WHERE method = :method AND payment = :payment"
    payouts = db.execute(f"SELECT * FROM payouts {of_payment} AND order_id = :order_id ORDER BY rowid", asked)
    disputes = db.execute(f"SELECT * FROM disputes {of_payment}", asked)
    return {"payouts": list(map(dict, payouts)), "disputes": list(map(dict, disputes))}


def list_changes(db, asked, now):
    changed = "WHERE method = :method AND changed_at >= :since AND payment > coalesce(:after, '')"
    rows = db.execute(
        f"SELECT payment FROM payouts {changed} UNION SELECT payment FROM disputes {changed}"
        f" ORDER BY payment LIMIT {PAGE}",
        asked | {"since": _text(datetime.fromisoformat(asked["since"]))},
    )
    payments = [payment for (payment,) in rows]
    return {"payments": payments, "next": payments[-1] if len(payments) == PAGE else None}


def give_statement(db, asked, now):
    period = {end: _text(datetime.fromisoformat(asked[end])) for end in ("from", "to")}
    rows = db.execute(
        "SELECT * FROM payouts WHERE method = :method AND created_at >= :from AND created_at < :to"
        f" AND reference > coalesce(:after, '') ORDER BY reference LIMIT {PAGE}",
        asked | period,
    )
    payouts = list(map(dict, rows))
    return {"payouts": payouts, "next": payouts[-1]["reference"] if len(payouts) == PAGE else None}


ANSWERS = {
    "payout.send": pay,
    "payout.list": list_payouts,
    "payout.changes": list_changes,
    "payout.statement": give_statement,
}


def respond(db, key, headers, body, now):
    """Returns the status and the JSON of the answer. Call this from your own web framework."""
    if not is_signed(key, headers, body):
        return 401, {"error": "The signature is wrong or too old."}
    try:
        message = json.loads(body)
        return 200, ANSWERS[message["type"]](db, message["data"], now)
    except (ValueError, KeyError, TypeError, sqlite3.IntegrityError, sqlite3.ProgrammingError) as error:
        return 400, {"error": repr(error)}


def is_signed(key, headers, body):
    timestamp = headers.get("webhook-timestamp", "")
    if not timestamp.isdecimal() or len(timestamp) > 12:
        return False
    signed = f"{headers.get('webhook-id')}.{timestamp}.".encode() + body
    expected = b"v1," + base64.b64encode(hmac.digest(key, signed, "sha256"))
    offered = headers.get("webhook-signature", "").encode().split()
    # The age limit is also what stops a request that was held up from paying after the ledger gave up on it.
    is_recent = abs(time.time() - int(timestamp)) <= TOLERANCE_SECONDS
    return is_recent and any(hmac.compare_digest(each, expected) for each in offered)


def _credit(db, payout, amount):
    if holder := HOLDERS.get(payout["method"]):
        db.execute(
            """INSERT INTO balances VALUES (?, ?, ?, ?)
               ON CONFLICT (method, holder, currency) DO UPDATE SET amount = amount + excluded.amount""",
            [payout["method"], payout[holder], payout["currency"], amount],
        )


def _text(moment):
    """In one zone and of one length, so that times sort as text."""
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def make_server(path, secret, port):
    """Listens on loopback. Put your HTTPS proxy in front of it."""
    key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    if len(key) < 24:
        raise ValueError("The secret should be whsec_ and the base64 of at least 24 random bytes.")
    with closing(connect(path)) as db:
        db.executescript(SCHEMA)

    class Handler(BaseHTTPRequestHandler):
        timeout = 30

        def do_POST(self):
            length = self.headers.get("content-length", "")
            if not length.isdecimal() or int(length) > MAX_BODY_BYTES:
                self.send_error(413)
                return
            body = self.rfile.read(int(length))
            with closing(connect(path)) as db:
                status, answer = respond(db, key, self.headers, body, datetime.now(UTC))
            content = json.dumps(answer).encode()
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("content-length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

    class Server(ThreadingHTTPServer):
        request_queue_size = 128  # Each worker makes up to 16 payments at once.

    return Server(("127.0.0.1", port), Handler)


if __name__ == "__main__":
    if len(sys.argv) != 3 or "REFUND_LEDGER_PAYOUT_SECRET" not in os.environ:
        sys.exit(__doc__)
    make_server(sys.argv[1], os.environ["REFUND_LEDGER_PAYOUT_SECRET"], int(sys.argv[2])).serve_forever()

"""A shop that would rather be asked: over HTTP, or by a callable."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from activities.payout import Payer
from ledger.domain.common.errors import BadInput
from refund_ledger.client import SyncRefundClient
from refund_ledger.runtime.database import open_ledger
from refund_ledger.wiring import running_worker
from tests.support.documents import POLICY, gift_card, order, proposal
from tests.support.hosting import hosted
from tests.tools.conftest import Chat

SECRET = "whsec_" + base64.b64encode(b"a secret of more than 24 bytes").decode()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        order_id = Webhook(SECRET).verify(body, dict(self.headers))["data"]["order_id"]
        self.server.asked += 1
        found = self.server.orders.get(order_id)
        status, answer = self.server.trouble or (200 if found else 404, json.dumps(found))
        self.send_response(status)
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *_):
        pass


def ask_through(shop, ledger):
    shop.ledger, shop.payer = ledger, Payer(ledger.store, shop.providers, ledger.orders.refresh)


@pytest.fixture
def source(shop, configure):
    """The shop has order 1001, and the ledger has not heard of it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.orders, server.trouble, server.asked = {"1001": order()}, None, 0
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url, own = f"http://127.0.0.1:{server.server_port}/orders?key=hunter2", shop.ledger
        with open_ledger(configure(order_source=url, order_source_secret=SECRET)) as ledger:
            ask_through(shop, ledger)
            yield server
        shop.ledger = own
        server.shutdown()


def test_the_worker_reads_the_order_before_the_proposal_and_again_before_paying(source, namespace, shop):
    with hosted(running_worker(namespace)), SyncRefundClient() as client:
        assert client.result(client.propose(proposal())).status == "succeeded"
    assert (source.asked, shop.at_stripe()) == (2, [3000])


def test_a_refund_that_the_shop_made_in_between_stops_ours(source, shop):
    verdict = shop.propose(proposal())
    source.orders["1001"]["refunds"] = [{"reference": "r1", "amount": 3000, "items": proposal()["items"]}]
    assert (shop.pay(verdict).status, shop.at_stripe()) == ("failed", [])


@pytest.mark.parametrize(
    "trouble",
    [(503, ""), (302, ""), (404, ""), (200, "ok"), (200, "{}"), (200, json.dumps(order("1002")))],
    ids=["down", "moved", "gone", "not JSON", "not an order", "another order"],
)
def test_without_the_order_nothing_is_paid_automatically(source, shop, trouble, caplog):
    verdict = shop.propose(proposal())
    source.trouble = trouble
    assert (shop.pay(verdict).status, shop.at_stripe()) == ("approved", [])
    assert shop.propose(proposal("", "more", reason="goodwill", amount=100)).reasons == ["order_unconfirmed"]
    assert "hunter2" not in caplog.text
    source.trouble = None
    assert shop.pay(verdict).status == "succeeded"


@pytest.mark.parametrize(("status", "ends"), [(404, "succeeded"), (503, "approved")])
def test_a_person_can_vouch_for_an_order_that_the_source_lacks_and_not_for_an_outage(
    source, shop, status, ends
):
    verdict = shop.propose(proposal("b"))
    source.trouble = (status, "")
    shop.command(verdict, "approve")
    assert shop.pay(verdict).status == ends


def test_an_approval_sees_what_happened_during_the_review(source, shop):
    source.orders["1001"]["payments"] = [gift_card(10_000)]
    verdict = shop.propose(proposal("b"))
    source.orders["1001"]["refunded_total"] = 9_000
    assert shop.command(verdict, "approve") == "records_changed"
    assert shop.command(verdict, "approve", seen=1) == "exceeds_refundable"


@pytest.mark.parametrize(("trouble", "code"), [(None, "order_not_found"), ((503, ""), "order_unavailable")])
def test_an_unknown_order_and_someone_elses_get_the_same_answer(source, shop, trouble, code):
    chat = Chat(shop, "ben")
    shop.ledger.orders.refresh("1001")
    source.trouble = trouble
    for order_id in ("1001", "9999"):
        assert shop.propose(proposal(order_id=order_id, customer_id="ben")).reasons == [code]
        chat.session = chat.session.model_copy(update={"conversation_id": order_id})
        assert chat("get_order_status", order_id=order_id)["error"] == code


def test_a_quote_is_confirmed_against_the_order_as_it_is_now(source, shop):
    chat = Chat(shop)
    quote = chat.ask("check_return_eligibility")
    source.orders["1001"]["lines"][0]["unit_price"] = 2000
    assert chat("create_return", quote_id=quote["quote_id"])["error"] == "quote_invalid"


CALLABLES = f"""
import threading
ORDERS = {{"1001": {order()!r}}}
plain = ORDERS.get
async def awaited(order_id): return ORDERS.get(order_id)
def raises(order_id): raise ConnectionError("password=hunter2")
def hangs(order_id): threading.Event().wait()
"""


def test_a_callable_may_be_async_and_may_fail_or_hang(shop, configure, write, caplog):
    path, found = write("source.py", CALLABLES), {}
    for name, seconds in {"plain": 30, "awaited": 30, "raises": 30, "hangs": 0.05}.items():
        with open_ledger(
            configure(order_source=f"{path}:{name}", order_source_timeout_seconds=seconds)
        ) as it:
            found[name] = [it.orders.refresh(order_id) for order_id in ("1001", "9999")]
    assert found["plain"] == found["awaited"] == ["current", "missing"]
    assert found["raises"] == found["hangs"] == ["unreachable"] * 2
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("where", "named"),
    [("nowhere:orders", "ORDER_SOURCE: cannot load"), ("https://shop.invalid", "ORDER_SOURCE_SECRET")],
)
def test_a_bad_setting_is_named(shop, configure, where, named):
    with pytest.raises(BadInput, match=named):
        open_ledger(configure(order_source=where))


def test_an_order_that_is_refused_does_not_show_a_stranger_that_it_exists(source, shop):
    source.orders["1001"]["discount"] = 99_999
    assert shop.propose(proposal(customer_id="ben")).reasons == ["order_not_found"]


def test_the_source_is_not_asked_for_someone_without_the_session_that_is_required(source, shop):
    shop.ledger.admin.publish("require_session = true" + POLICY)
    assert (shop.propose(proposal()).reasons, source.asked) == (["session_invalid"], 0)

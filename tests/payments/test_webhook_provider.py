"""The `webhook` provider and the example receiver, over HTTP, with a proxy between them that goes wrong."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from standardwebhooks import Webhook

from activities.http_call import new_client
from activities.providers import ProviderUnavailable
from activities.shop_endpoint import ShopEndpoint
from activities.signing import signature
from examples import payout_receiver
from ledger.domain.orders.order import OrderPayment
from ledger.domain.orders.order_format import parse_order
from ledger.domain.orders.provider import NoAnswer, RefundRequest
from refund_ledger.providers.payout_endpoint.gateway import WebhookProvider
from tests.payments import test_restore
from tests.support import payouts
from tests.support.documents import card, gift_card, order, proposal
from tests.support.payouts import Mishap, paypal
from tests.support.waiting import until

backup = test_restore.backup

CARD = OrderPayment(**gift_card(10_000), order_id="1001", currency="USD")
INSTRUCTION = RefundRequest(
    key="key-1",
    payment="gc_1",
    amount=3000,
    currency="USD",
    ledger_id="ledger",
    order_id="1001",
    refund_id="rf_1",
    leg_id="rf_1-1",
    customer_id="ann",
    method="gift_card",
)
PAYOUT = INSTRUCTION.model_dump() | {"reference": "1", "status": "succeeded"}
STAFFS = PAYOUT | {"key": None, "ledger_id": None, "leg_id": None}


@pytest.fixture
def books(tmp_path):
    with closing(payouts.Books(tmp_path / "shop.db")) as books:
        yield books
        books.check_balances()


@pytest.fixture
def port(books, tmp_path):
    with payouts.serving(payout_receiver.make_server(tmp_path / "shop.db", payouts.SECRET, 0)) as port:
        yield port


@pytest.fixture
def relay(port, configure):
    relay = payouts.Relay()
    with payouts.serving(payouts.proxy(relay, port)) as front:
        relay.url = f"http://127.0.0.1:{front}/"
        configure(
            payout_url=relay.url,
            payout_secret=payouts.SECRET,
            payout_methods=",".join((*payouts.METHODS, "replacement")),
        )
        yield relay


@pytest.fixture
def shop(relay, shop):
    shop.ledger.admin.publish(payouts.POLICY)
    return shop


@pytest.fixture(scope="module")
def http():
    with new_client() as client:
        yield client


@pytest.fixture
def endpoint(http, relay):
    return ShopEndpoint(http, relay.url, payouts.KEY, timedelta(seconds=20))


def answering(answer):
    """A provider whose shop gives this answer to everything."""
    return WebhookProvider(SimpleNamespace(ask=lambda kind, data: answer), "gift_card")


def credit(lines="a", **changes):
    return proposal(lines, refund_to="store_credit", **changes)


# Replacements


def test_a_replacement_is_sent_once_with_its_items_and_moves_no_cash(shop, books, endpoint, relay):
    shop.ledger.admin.publish(payouts.POLICY.replace("store_credit", "replacement"))
    sends = []

    def ask(kind, data):
        sends.extend([data] * (kind == "payout.send"))
        return endpoint.ask(kind, data)

    shop.providers["replacement"] = WebhookProvider(SimpleNamespace(ask=ask), "replacement")
    mug = {"line_id": "a", "quantity": 1, "sku": "MUG-1", "source_id": "7", "name": "Mug"}
    terms = {"payments": [card("pi_1", 1000), card("pi_2", 9000)], "placed_at": "2020-01-01T00:00:00Z"}
    rest = {"line_id": "b", "quantity": 1, "unit_price": 7000}
    shop.add_order(lines=[mug | {"unit_price": 3000}, rest], **terms)
    verdict = shop.propose(proposal(refund_to="replacement"))
    relay.on_sends.append(Mishap.DROP_REQUEST)

    assert shop.pay(verdict).status == "unknown"
    renamed = order(lines=[mug | {"unit_price": 3000, "name": "Cup"}, rest], **terms)
    shop.ledger.orders.record(parse_order(renamed))
    assert shop.pay(verdict).status == "succeeded"

    first, second_leg, repeat = sends
    kept = mug | {"unsent": 0, "returned": 0, "partial": False}
    assert (first["reason"], first["items"], second_leg["items"], repeat) == ("damaged", [kept], [], first)
    assert list(map(tuple, books.db.execute("SELECT sku, quantity FROM items_to_send"))) == [("MUG-1", 1)]

    books.staff_pay("replacement", "pi_2", 500)
    recorded = shop.ledger.orders.get("1001").order
    assert shop.payer.read("1001", recorded.payments[1].of(recorded), via="replacement")[1].events
    for table in ("bookings", "external_bookings", "transfers", "orders WHERE outside > 0"):
        assert shop.sql(f"SELECT * FROM ledger.{table}") == [], table
    assert shop.at_stripe() == []


def test_other_payouts_have_no_field_of_a_replacement():
    sends = []
    WebhookProvider(SimpleNamespace(ask=lambda kind, data: sends.append(data)), "gift_card").send(INSTRUCTION)
    assert {"reason", "items", "account"}.isdisjoint(sends[0])


# Paying once


def test_a_payout_is_paid_once_whatever_becomes_of_the_request(shop, books, relay, endpoint):
    impatient = WebhookProvider(replace(endpoint, timeout=timedelta(seconds=0.05)), "gift_card")
    provider = shop.providers["gift_card"]
    for mishap in (each.value for each in Mishap if each != Mishap.DELIVER_TWICE):
        sender = impatient if mishap == Mishap.TIME_OUT else provider
        shop.providers["gift_card"] = SimpleNamespace(
            read=provider.read, send=sender.send, traits=provider.traits
        )
        shop.add_order(mishap, mishap, payments=[gift_card(10_000) | {"reference": mishap}])
        verdict = shop.propose(proposal(order_id=mishap, customer_id=mishap))
        relay.on_sends.append(mishap)

        assert (shop.pay(verdict).status, shop.balance(mishap).held) == ("unknown", 3000), mishap
        until(lambda: not relay.on_sends)  # The ledger may have timed out before the proxy saw it.
        assert shop.pay(verdict).status == "succeeded", mishap
        relay.deliver_late_ones()

        assert (books.balances()["gift_card", mishap], shop.balance(mishap).refunded) == (3000, 3000), mishap
    assert shop.exceptions() == []


def test_an_endpoint_that_says_ok_to_everything_is_sent_nothing_and_confirms_nothing(shop, books, relay):
    shop.add_order(payments=[gift_card(10_000)])
    verdict = shop.propose(proposal())
    relay.choose = lambda kind: Mishap.SAY_OK
    assert (shop.pay(verdict).status, relay.requests["payout.send"]) == ("approved", 0)

    relay.choose = lambda kind: Mishap.LOSE_REPLY if kind == "payout.send" else None
    shop.pay(verdict)
    relay.choose = lambda kind: Mishap.SAY_OK
    shop.clock.skip(hours=25)

    assert shop.command(verdict, "resolve", outcome="unpaid") is None
    assert (shop.pay(verdict).status, shop.balance().held) == ("unknown", 3000)
    assert len(shop.sync.follow_changes(timedelta(0))) == 5  # Each method, and `webhook` itself.
    relay.choose = None
    assert (shop.pay(verdict).status, books.paid()) == ("succeeded", [("gift_card", 3000)])


def test_a_pending_payout_fails_and_its_retry_succeeds_and_then_comes_back(shop, books):
    shop.add_order(payments=[paypal(10_000)])
    verdict = shop.propose(proposal())
    assert (shop.pay(verdict).status, shop.balance().held) == ("pending", 3000)

    books.settle(books.payouts()[0], "failed", "account_closed")
    assert (shop.pay(verdict).status, shop.queue(verdict), shop.balance().held) == ("failed", "owed", 0)

    assert shop.command(verdict, "retry") is None
    assert shop.pay(verdict).status == "pending"
    books.settle(books.payouts()[1], "succeeded")
    shop.catch_up()
    assert (shop.now(verdict).status, books.paid()) == ("succeeded", [("paypal", 3000)])

    books.settle(books.payouts()[1], "failed")
    shop.catch_up()
    assert (shop.now(verdict).status, shop.queue(verdict), shop.balance().refunded) == ("reversed", "owed", 0)


def test_a_failed_payout_that_the_shop_pays_after_all_is_counted_and_stops_the_retry(shop, books):
    shop.add_order(payments=[paypal(10_000)])
    verdict = shop.pay(shop.propose(proposal()))
    books.settle(books.payouts()[0], "failed")
    shop.pay(verdict)
    shop.command(verdict, "retry")

    with books.db:
        books.db.execute("UPDATE payouts SET status = 'succeeded'")

    assert (shop.pay(verdict).status, books.paid()) == ("succeeded", [("paypal", 3000)])
    assert (shop.balance().refunded, shop.balance().held) == (3000, 0)
    assert "late_success" in shop.exceptions()


def test_a_dispute_that_the_shop_lists_stops_a_send(shop, books):
    shop.add_order(payments=[paypal(4000), paypal(6000, "pp_2")])
    verdict = shop.propose(proposal())
    books.dispute("paypal", "pp_1", 4000, "open")
    books.dispute("paypal", "pp_2", 6000, "won")  # Both are the shop's dispute 1.

    assert (shop.pay(verdict).status, books.paid()) == ("failed", [])
    shop.catch_up()
    assert "disputed" in shop.propose(proposal("b")).reasons
    assert shop.events().count("DisputeObserved") == 2


# Two legs, and store credit


def test_a_refund_over_a_card_and_a_gift_card_pays_each_once(shop, books, relay):
    shop.add_order(payments=[card("pi_1", 1000), gift_card(9000)])
    verdict = shop.propose(proposal())
    relay.on_sends.append(Mishap.PAY_THEN_500)

    assert [leg.status for leg in shop.pay(verdict).legs] == ["succeeded", "unknown"]
    assert shop.pay(verdict).status == "succeeded"
    assert (shop.at_stripe(), books.balances()) == ([1000], {("gift_card", "gc_1"): 2000})

    books.settle(books.payouts()[0], "failed")
    shop.catch_up()
    assert (shop.now(verdict).status, shop.balance().refunded) == ("partially_paid", 1000)


@pytest.mark.parametrize("news", ["open_dispute", "refund_in_dashboard"])
def test_news_at_stripe_stops_store_credit(shop, books, news):
    shop.add_order()
    verdict = shop.propose(credit())

    getattr(shop.stripe, news)("pi_1001", 10_000)

    assert (verdict.tier, shop.pay(verdict).status, books.paid()) == ("auto", "failed", [])


def test_only_the_shop_can_confirm_that_store_credit_is_unpaid(shop, books, relay):
    shop.add_order()
    paid, unpaid = shop.propose(credit()), shop.propose(credit("b"))
    shop.command(unpaid, "approve")
    relay.on_sends += [Mishap.DROP_REQUEST, Mishap.LOSE_REPLY]
    assert [shop.pay(verdict).status for verdict in (unpaid, paid)] == ["unknown", "unknown"]
    shop.clock.skip(hours=25)
    assert [shop.command(verdict, "resolve", outcome="unpaid") for verdict in (paid, unpaid)] == [None, None]

    shop.payer.read("1001", shop.ledger.orders.get("1001").payment("pi_1001"))
    assert shop.balance().held == 10_000

    assert (shop.pay(unpaid).status, shop.now(paid).status) == ("failed", "succeeded")
    assert (books.balances(), shop.at_stripe()) == ({("store_credit", "ann"): 3000}, [])


def test_two_methods_may_each_number_their_payouts_from_1(shop, books):
    shop.add_order(payments=[gift_card(10_000)])
    staffs = books.staff_pay("store_credit", "gc_1", 500)
    verdict = shop.propose(proposal())
    shop.catch_up()
    assert shop.pay(verdict).reasons == ["refunded_since_approval"]
    shop.command(verdict, "approve")

    assert shop.pay(verdict).legs[0].reference == staffs["reference"] == "1"
    assert shop.balance().refunded == 3500

    books.staff_pay("gift_card", "gc_1", 200)
    second = books.staff_pay("store_credit", "gc_1", 70)
    shop.catch_up()
    assert shop.balance().refunded == 3770

    books.settle(staffs, "failed")
    books.settle(second, "failed")
    shop.catch_up()
    assert (shop.now(verdict).status, shop.balance().refunded) == ("succeeded", 3200)


# Sync, restores and the worker


def test_a_restore_finds_what_the_shop_paid_after_the_backup(shop, books, cli, backup):
    shop.add_order(payments=[card("pi_1", 1000), gift_card(9000)])
    shop.add_order("1002", "bob")
    known = shop.propose(proposal())
    shop.catch_up()
    restore = backup()
    shop.pay(known)
    shop.pay(shop.propose(credit(order_id="1002", customer_id="bob")))

    restore()
    test_restore.recover_and_resume(cli)

    assert (shop.now(known).status, shop.exceptions()) == ("succeeded", ["unrecognised_refund"])
    assert shop.propose(proposal("a", "in cash", "1002", "bob")).tier != "auto"
    assert (shop.at_stripe(), books.paid()) == ([1000], [("gift_card", 2000), ("store_credit", 3000)])


def test_sync_needs_no_stripe_key(shop, books, cli, monkeypatch):
    monkeypatch.delenv("REFUND_LEDGER_STRIPE_API_KEY")
    shop.add_order(payments=[gift_card(10_000)])
    books.staff_pay("gift_card", "gc_1", 500)

    assert (cli("sync").code, shop.balance().refunded) == (0, 500)


def test_stripe_is_not_asked_about_a_payment_that_turns_out_to_be_another_methods(shop):
    shop.add_order(payments=[card("pi_1", 10_000)])
    shop.sql("INSERT INTO ledger.due_reads (order_id, payment, provider) VALUES ('1001', 'pi_1', 'stripe')")
    shop.add_order(payments=[paypal(10_000, "pi_1")])

    shop.sync.read_next()

    assert (shop.stripe.requests.total(), shop.sql("SELECT * FROM ledger.due_reads")) == (0, [])


def test_a_worker_pays_store_credit_through_a_lost_reply(shop, books, relay, client):
    shop.add_order(payments=[card("pi_1", 1000), gift_card(9000)])
    relay.on_sends.append(Mishap.LOSE_REPLY)

    verdict = client.propose(credit())

    until(lambda: shop.now(verdict).status == "succeeded")
    assert (books.balances(), shop.at_stripe()) == ({("store_credit", "ann"): 3000}, [])


# The receiver


def test_repeats_that_arrive_together_credit_once(books, endpoint):
    with ThreadPoolExecutor(8) as threads:
        receipts = set(threads.map(WebhookProvider(endpoint, "gift_card").send, [INSTRUCTION] * 8))

    assert [receipt.status for receipt in receipts] == ["succeeded"]
    assert books.balances() == {("gift_card", "gc_1"): 3000}


def test_a_payout_whose_credit_fails_is_not_stored(books, endpoint):
    ownerless = INSTRUCTION.model_copy(update={"method": "store_credit", "customer_id": None})

    assert WebhookProvider(endpoint, "store_credit").send(ownerless) == NoAnswer(code="http_400")
    assert books.payouts() == []


def test_a_wrong_secret_pays_nothing_and_proves_nothing(books, endpoint):
    provider = WebhookProvider(replace(endpoint, key=b"another secret, of enough bytes"), "gift_card")

    assert (provider.send(INSTRUCTION), books.payouts()) == (NoAnswer(code="http_401"), [])
    with pytest.raises(ProviderUnavailable, match="http_401"):
        provider.read(CARD, thorough=False)


def test_the_receiver_takes_only_a_recent_signature_of_that_body(books, port):
    body, now = json.dumps({"type": "payout.send", "data": INSTRUCTION.model_dump()}), int(time.time())

    def status(timestamp, signed):
        headers = {"webhook-id": "m", "webhook-timestamp": timestamp, "webhook-signature": signed}
        return payouts.post(port, headers, body)[0]

    for timestamp, text in [(now - 400, body), (now + 400, body), ("soon", body), (now, body + " ")]:
        assert status(timestamp, signature(payouts.KEY, "m", timestamp, text)) == 401
    assert (payouts.post(port, {}, body)[0], books.payouts()) == (401, [])
    assert status(now, Webhook(payouts.SECRET).sign("m", datetime.fromtimestamp(now, UTC), body)) == 200


def test_changes_are_followed_from_page_to_page(books, endpoint, monkeypatch):
    monkeypatch.setattr(payout_receiver, "PAGE", 2)
    books.staff_pay("gift_card", "old", 100)
    since = datetime.now(UTC)
    for payment in "cabca":
        books.staff_pay("gift_card", payment, 100)
    books.dispute("gift_card", "d", 100, "open")
    books.staff_pay("store_credit", "e", 100)

    assert list(WebhookProvider(endpoint, "gift_card").changed_since(since, None)) == list("abcd")


# What is believed


def test_a_key_that_the_shop_holds_for_another_amount_is_no_answer(endpoint):
    provider = WebhookProvider(endpoint, "gift_card")
    provider.send(INSTRUCTION)

    assert provider.send(INSTRUCTION.model_copy(update={"amount": 100})) == NoAnswer(code="other_payout")


@pytest.mark.parametrize(
    ("listed", "complaint"),
    [
        ([PAYOUT | {"payment": "GC_1"}], r"payouts\.0\.payment: should be 'gc_1'"),
        ([PAYOUT | {"method": "giftcard"}], r"payouts\.0\.method"),
        ([PAYOUT | {"currency": "EUR"}], r"payouts\.0\.currency"),
        ([STAFFS | {"order_id": "1002"}], r"payouts\.0\.order_id"),
        ([PAYOUT | {"leg_id": None}], "all of key, leg_id and ledger_id"),
        ([PAYOUT | {"amount": "30.00"}], r"payouts\.0\.amount: should be a whole number of minor units"),
        ([PAYOUT | {"status": "done"}], r"payouts\.0\.status"),
        ([PAYOUT, STAFFS], "two have the same reference"),
    ],
)
def test_a_doubtful_list_is_not_taken_for_an_empty_one(listed, complaint):
    with pytest.raises(ProviderUnavailable, match=complaint):
        answering({"payouts": listed}).read(CARD, thorough=False)


def test_a_dispute_may_be_listed_only_once():
    disputes = [{"dispute_id": 1, "amount": 100, "status": status} for status in ("open", "won")]

    with pytest.raises(ProviderUnavailable, match="two have the same dispute_id"):
        answering({"payouts": [], "disputes": disputes}).read(CARD, thorough=False)


def test_payouts_may_be_numbered_and_listed_newest_first():
    listed = [STAFFS | {"reference": day, "created_at": f"2026-01-0{day}T10:00:00Z"} for day in (2, 1)]

    reading = answering({"payouts": listed}).read(CARD, thorough=False)

    assert [receipt.reference for receipt in reading.refunds] == ["1", "2"]


def test_a_list_of_changes_that_never_moves_on_is_given_up_at_once():
    changes = answering({"payments": ["gc_1"], "next": "same"}).changed_since(datetime.now(UTC), None)

    with pytest.raises(ProviderUnavailable, match="next is the same as after"):
        list(changes)


def test_a_payout_names_its_reason_items_and_split(shop, relay, monkeypatch):
    asked, pay = [], payout_receiver.pay
    monkeypatch.setitem(
        payout_receiver.ANSWERS, "payout.send", lambda db, data, now: asked.append(data) or pay(db, data, now)
    )
    lines = [{"line_id": "a", "source_id": "77", "sku": "MUG", "quantity": 1, "unit_price": 2000, "tax": 160}]
    shop.add_order(lines=lines, shipping={"price": 500, "tax": 40}, payments=[paypal(700), gift_card(2000)])
    assert shop.pay(shop.propose(proposal(shipping=True))).status == "pending"
    assert [(data["reason"], data["items"][0]["source_id"], data["settles_items"]) for data in asked] == [
        ("damaged", "77", True),
        ("damaged", "77", False),
    ]
    totals = {name: sum(data["split"][name] for data in asked) for name in ("net", "tax", "shipping")}
    assert totals == {"net": 2000, "tax": 200, "shipping": 500}


def test_an_endpoint_that_gives_statements_is_reconciled(shop, books, configure, cli, monkeypatch):
    monkeypatch.setattr(payout_receiver, "PAGE", 1)
    shop.add_order(payments=[gift_card(10_000)])
    shop.pay(shop.propose(proposal()))
    books.staff_pay("gift_card", "gc_1", 100)
    assert "PAYOUT_STATEMENTS" in cli("reconcile", "--provider", "gift_card").err
    configure(payout_statements=True)
    counts = json.loads(cli("reconcile", "--json").out)["counts"]
    assert {kind: count for kind, count in counts.items() if count} == {"matched": 1, "missing_in_ledger": 1}

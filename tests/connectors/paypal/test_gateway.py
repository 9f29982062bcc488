"""What the gateway sends, and what it believes. These need no database."""

from datetime import timedelta

import pytest

from activities.providers import ProviderUnavailable
from ledger.domain.orders.order import OrderPayment
from ledger.domain.orders.provider import NoAnswer, RefundRequest, Refusal
from refund_ledger.providers.paypal import disputes, search
from refund_ledger.providers.paypal.simulator import Fault
from refund_ledger.runtime.loopback import Reply


@pytest.fixture
def capture(paypal):
    return paypal.add_payment(10_000)


def request(capture, amount=3000, key="key-1"):
    ids = {"ledger_id": "ledger_1", "order_id": "1001", "refund_id": "rf_1", "leg_id": "rf_1-1"}
    return RefundRequest(key=key, payment=capture.id, amount=amount, currency=capture.currency, **ids)


def read(provider, capture):
    payment = OrderPayment(
        provider="paypal", reference=capture.id, captured=1, order_id="1001", currency="USD"
    )
    return provider.read(payment, thorough=False)


def changed(**fields):
    return lambda reply: Reply(reply.status, reply.body | fields)


def without(field):
    return lambda reply: Reply(reply.status, {k: v for k, v in reply.body.items() if k != field})


def dollars(value):
    return {"currency_code": "USD", "value": value}


def test_a_repeated_key_gives_the_same_refund_and_a_reading_agrees(provider, paypal, capture):
    first, second = provider.send(request(capture)), provider.send(request(capture))

    assert (first, paypal.paid()) == (second, [3000])
    assert (first.ledger_id, first.order_id, first.leg_id) == ("ledger_1", "1001", "rf_1-1")
    assert read(provider, capture).refunds == (first,)
    assert provider.send(request(capture, 8000, "key-2")) == Refusal(code="refund_amount_exceeded")


def test_amounts_are_exact_or_not_sent(provider, paypal):
    for currency, amount in [("USD", 5), ("JPY", 1501), ("HUF", 150_000), ("TWD", 100)]:
        capture = paypal.add_payment(1_000_000, currency)
        assert provider.send(request(capture, amount, currency)).amount == amount
        assert (paypal.paid(capture), read(provider, capture).captured) == ([amount], 1_000_000)
    for currency, amount in [("HUF", 150_050), ("TWD", 99), ("USD", 0)]:
        answer = provider.send(request(paypal.add_payment(1_000_000, currency), amount))
        assert answer == Refusal(code="amount_not_payable", final=True)
    assert paypal.requests["send"] == 4


def test_a_token_is_kept_until_it_expires(provider, paypal, capture, clock):
    read(provider, capture)
    clock.skip(hours=8)
    read(provider, capture)
    assert paypal.requests["token"] == 1

    clock.skip(hours=1)
    assert provider.send(request(capture)).status == "succeeded"
    paypal.inject(Fault.EXPIRE_TOKEN, on="read")
    assert (len(read(provider, capture).refunds), paypal.requests["token"]) == (1, 3)


def test_each_capture_of_an_order_has_its_own_refunds(provider, paypal, capture, wire):
    other = paypal.add_payment(500, order_id=capture.order_id)
    paypal.refund_in_dashboard(other, 200)
    assert [len(read(provider, each).refunds) for each in (capture, other)] == [0, 1]

    wire.spoil("/refunds/", without("links"))
    with pytest.raises(ProviderUnavailable, match="refund_of_unknown_capture"):
        read(provider, capture)


def test_a_doubtful_reply_to_a_send_is_no_answer(provider, capture, wire):
    def error(status, *issues):
        return lambda reply: Reply(status, {"name": "ERROR", "details": [{"issue": each} for each in issues]})

    for number, change in enumerate(
        [
            *map(without, ("id", "status", "amount", "custom_id")),
            changed(status="DONE"),
            changed(status="FAILED", custom_id="another"),
            changed(amount=dollars("30.001")),
            changed(amount={"currency_code": "EUR", "value": "30.00"}),
            lambda reply: Reply(201, b'{"id": "'),
            lambda reply: Reply(422, b"<html>"),
            lambda reply: Reply(302, {}, {"Location": "/"}),
            error(422),
            error(422, "DUPLICATE_INVOICE_ID"),
            error(422, "REFUND_NOT_ALLOWED", "SOMETHING_NEW"),
            error(500, "REFUND_NOT_ALLOWED"),
            error(429, "RATE_LIMIT_REACHED"),
        ]
    ):
        wire.spoil("POST /v2", change)
        assert isinstance(provider.send(request(capture)), NoAnswer), number


def test_a_doubtful_reply_to_a_read_proves_nothing(provider, paypal, capture, wire):
    paypal.refund_in_dashboard(capture, 500)
    paypal.open_dispute(capture, 100)
    for part, change in [
        ("/captures/", without("amount")),
        ("/captures/", changed(id="ANOTHER")),
        ("/captures/", changed(status="REFUNDED")),
        ("/captures/", lambda reply: Reply(404, b"Not found")),
        ("/orders/", without("purchase_units")),
        ("/orders/", changed(purchase_units=[{}])),
        ("/refunds/", without("status")),
        ("/refunds/", changed(amount=dollars("-5.00"))),
        ("/refunds/", changed(amount=dollars(5))),
        ("/refunds/", changed(seller_payable_breakdown={"total_refunded_amount": dollars("35.00")})),
        ("/refunds/", lambda reply: Reply(404, {"name": "RESOURCE_NOT_FOUND"})),
        ("/disputes?", lambda reply: Reply(200, {})),
        ("/disputes?", changed(items=None)),
        ("/disputes?", changed(links=[{"rel": "next", "href": "/"}])),
        ("/disputes/", without("status")),
        ("/disputes/", lambda reply: Reply(200, [])),
    ]:
        wire.spoil(part, change)
        with pytest.raises(ProviderUnavailable):
            read(provider, capture)


def test_a_dispute_is_won_or_lost_only_if_paypal_says_so(provider, paypal, capture, wire, monkeypatch):
    monkeypatch.setattr(disputes, "PAGE_SIZE", 3)
    cases = {
        (None, 0): ("open", 900),
        ("RESOLVED_BUYER_FAVOUR", 0): ("lost", 900),
        ("RESOLVED_BUYER_FAVOUR", 400): ("lost", 400),
        ("RESOLVED_SELLER_FAVOUR", 0): ("won", 900),
        ("CANCELED_BY_BUYER", 0): ("won", 900),
        ("CANCELED_BY_BUYER", 400): ("prevented", 400),
    } | {(code, 0): ("prevented", 900) for code in ("RESOLVED_WITH_PAYOUT", "ACCEPTED", "DENIED", "NONE")}
    for outcome, refunded in cases:
        paypal.close_dispute(paypal.open_dispute(capture, 900, "CHARGEBACK"), outcome, refunded)
    assert [(each.status, each.amount) for each in read(provider, capture).disputes] == list(cases.values())

    wire.spoil("/disputes/", changed(dispute_amount={"currency_code": "EUR", "value": "8.00"}))
    in_euros = read(provider, capture).disputes[1]
    assert (in_euros.status, in_euros.amount) == ("prevented", 10_000)


def test_an_empty_list_of_disputes_may_be_sent_or_left_out(provider, capture, wire):
    assert read(provider, capture).disputes == ()
    wire.spoil("/disputes?", changed(items=[]))
    assert read(provider, capture).disputes == ()


def test_changes_include_what_fails_or_clears_weeks_later(provider, paypal, capture, clock):
    refund, slow = (
        paypal.refund_in_dashboard(capture, 500, "PENDING"),
        paypal.add_payment(100, status="PENDING"),
    )
    paypal.refund_in_dashboard(paypal.add_payment(100), 100)
    assert read(provider, slow).captured == 0
    clock.skip(days=20)
    paypal.settle(refund, "FAILED")
    paypal.clear_payment(slow)
    paypal.add_payment(100)
    clock.skip(hours=3, minutes=1)

    references = set(provider.changed_since(clock() - timedelta(minutes=15), None))

    assert references == {name for each in (capture, slow) for name in (each.id, f"order:{each.order_id}")}


def test_a_statement_spans_windows_and_pages(provider, paypal, capture, clock, monkeypatch):
    monkeypatch.setattr(search, "PAGE_SIZE", 2)
    paypal.search_limit, start = 3, clock()
    for _ in range(14):
        paypal.refund_in_dashboard(capture, 100)
        clock.skip(days=5)

    listed = [line.reference for line in provider.statement(start, clock(), None)]

    assert sorted(listed) == sorted(refund.id for refund in capture.refunds)


def test_a_search_that_is_short_or_stale_is_not_believed(provider, paypal, clock, wire):
    for change in (changed(total_items=1), without("total_items"), without("total_pages")):
        wire.spoil("/reporting/", change)
        with pytest.raises(ProviderUnavailable):
            list(provider.changed_since(clock(), None))
    wire.mend()
    paypal.search_lag = timedelta(hours=6)
    with pytest.raises(ProviderUnavailable, match="far behind"):
        list(provider.changed_since(clock(), None))

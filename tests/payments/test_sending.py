"""What reaches Stripe, and what each of its answers leads to."""

import pytest
from stripe import StripeClient

from ledger.domain.common.errors import Unavailable
from ledger.domain.orders.order_format import parse_order
from refund_ledger.providers.stripe.gateway import StripeProvider
from refund_ledger.providers.stripe.simulator import Fault, Simulator
from refund_ledger.providers.stripe.simulator.in_process import InProcessClient
from tests.support.documents import card, gift_card, goodwill, order, proposal


def test_stripe_gets_the_amount_our_metadata_and_a_harmless_reason(shop):
    shop.ledger.admin.publish('[limits.USD]\nauto = "50"\n[reasons.fraudulent]\nposition = "autonomous"')
    shop.add_order()

    verdict = shop.pay(shop.propose(proposal(reason="fraudulent")))

    [refund] = shop.stripe.refunds()
    assert (refund["amount"], refund["reason"]) == (3000, "requested_by_customer")
    assert refund["metadata"]["ledger_leg_id"] == verdict.legs[0].leg_id
    assert (verdict.status, verdict.legs[0].reference) == ("succeeded", refund["id"])
    assert verdict.legs[0].bank_reference == refund["destination_details"]["card"]["reference"]


@pytest.mark.parametrize(
    ("currency", "ours", "stripes"),
    [
        ("JPY", 9899, 9899),
        ("KWD", 18600, 18600),
        ("ISK", 500, 50000),
        ("UGX", 500, 50000),
        ("MGA", 50000, 500),
        ("HUF", 150, 150),
    ],
)
def test_stripe_gets_its_own_units(shop, currency, ours, stripes):
    shop.add_order(prices=[ours], currency=currency)
    verdict = shop.propose(proposal())
    shop.command(verdict, "approve")

    assert shop.pay(verdict).status == "succeeded"
    shop.catch_up()

    assert shop.at_stripe() == [stripes]
    assert (shop.balance().captured, shop.balance().refunded) == (ours, ours)


@pytest.mark.parametrize(("currency", "code"), [("MGA", "amount_not_payable"), ("KWD", "amount_too_large")])
def test_an_amount_that_stripe_cannot_take_is_not_rounded(shop, currency, code):
    shop.add_order(prices=[10_000], currency=currency)
    verdict = shop.propose(goodwill(3333))
    shop.command(verdict, "approve")

    assert shop.pay(verdict).legs[0].failure == code
    assert (shop.at_stripe(), shop.queue(verdict)) == ([], "owed")


@pytest.mark.parametrize("payment", [card("ch_1", 10_000), card("pi_1", 10_000, account="acct_1")], ids=str)
def test_a_charge_id_and_a_connected_account_are_paid(shop, payment):
    shop.add_order(payments=[payment])

    assert shop.pay(shop.propose(proposal())).status == "succeeded"
    assert shop.at_stripe(payment["reference"]) == [3000]


def test_card_and_gift_card_get_a_leg_each(shop):
    shop.add_order(prices=[9000], payments=[card("pi_1", 7000), gift_card(2000)])
    verdict = shop.propose(proposal())
    shop.command(verdict, "approve")

    verdict = shop.pay(verdict)

    assert [(leg.provider, leg.amount, leg.status) for leg in verdict.legs] == [
        ("stripe", 7000, "succeeded"),
        ("manual", 2000, "awaiting_payout"),
    ]
    assert shop.command(verdict, "record_payout", reference="gc-credit-9") is None
    assert (shop.now(verdict).status, shop.at_stripe()) == ("succeeded", [7000])


def test_an_authorisation_is_not_refundable_and_is_left_alone(shop):
    shop.add_order(payments=[card("pi_1", 0)])

    verdict = shop.pay(shop.propose(proposal()))

    assert (verdict.tier, verdict.refundable) == ("block", 0)
    assert not shop.stripe.requests


def test_stripe_is_believed_when_the_shop_overstates_a_capture(shop):
    shop.add_order()
    shop.stripe.add_payment("pi_1001", 10_000, "usd", captured=0)

    assert shop.pay(shop.propose(proposal())).status == "failed"
    assert (shop.balance().captured, shop.stripe.requests["POST"]) == (0, 0)


@pytest.mark.parametrize(
    ("reference", "code"), [("pi_1001", "currency_mismatch"), ("pi_2", "payment_not_found")]
)
def test_the_wrong_payment_is_never_refunded(shop, reference, code):
    shop.stripe.add_payment(reference, 10_000, "eur")
    shop.ledger.orders.record(parse_order(order()))

    verdict = shop.pay(shop.propose(proposal()))

    assert (verdict.legs[0].failure, shop.queue(verdict), shop.at_stripe()) == (code, "owed", [])


@pytest.mark.parametrize(
    "fault",
    [
        Fault.LOSE_REPLY,
        Fault.DROP_REQUEST,
        Fault.PAY_THEN_500,
        Fault.KEY_IN_USE,
        Fault.RATE_LIMIT,
        Fault.LOCK_TIMEOUT,
        Fault.UNAUTHORIZED,
        Fault.APPROVAL_REQUIRED,
    ],
)
def test_without_an_answer_the_money_stays_held_and_is_paid_once(shop, fault):
    shop.add_order()
    shop.stripe.inject(fault)

    verdict = shop.pay(shop.propose(proposal()))
    assert (verdict.status, shop.balance().held) == ("unknown", 3000)

    assert shop.pay(verdict).status == "succeeded"
    assert shop.at_stripe() == [3000]


def test_a_lost_reply_is_found_after_stripe_forgot_the_key_and_past_the_first_page(shop):
    shop.add_order()
    shop.stripe.inject(Fault.LOSE_REPLY)
    verdict = shop.pay(shop.propose(proposal()))
    for _ in range(101):
        shop.stripe.refund_in_dashboard("pi_1001", 1)
    shop.clock.skip(hours=25)
    shop.stripe.prune_keys()

    assert shop.pay(verdict).status == "succeeded"
    assert (sum(shop.at_stripe()), shop.balance().refunded) == (3101, 3101)


def test_stripe_pays_and_the_database_write_fails(shop, monkeypatch):
    shop.add_order()
    verdict, change = shop.propose(proposal()), shop.ledger.store.change

    def down_once_paid(order_id, rule):
        if shop.at_stripe():
            raise Unavailable("PostgreSQL is not available")
        return change(order_id, rule)

    with monkeypatch.context() as patch:
        patch.setattr(shop.ledger.store, "change", down_once_paid)
        with pytest.raises(Unavailable):
            shop.pay(verdict)

    assert shop.now(verdict).status == "executing"
    assert shop.pay(verdict).status == "succeeded"
    assert (shop.at_stripe(), shop.stripe.requests["POST"]) == ([3000], 1)


def test_a_refusal_of_the_only_send_releases_the_money(shop):
    shop.add_order()
    shop.stripe.inject(Fault.REFUSE_UNSTORED)

    verdict = shop.pay(shop.propose(proposal()))

    assert (verdict.status, verdict.refundable, shop.queue(verdict)) == ("failed", 10_000, "owed")


def test_a_refusal_of_a_second_send_counts_only_once_it_is_replayed(shop):
    shop.add_order()
    shop.stripe.inject(Fault.DROP_REQUEST, Fault.REFUSE)
    verdict = shop.propose(proposal())

    assert [shop.pay(verdict).status for _ in range(3)] == ["unknown", "unknown", "failed"]


@pytest.mark.parametrize("fault", [Fault.DROP_REQUEST, Fault.RATE_LIMIT, Fault.UNAUTHORIZED, Fault.STORE_500])
def test_nothing_is_sent_without_a_reading(shop, fault, caplog):
    shop.add_order()
    shop.stripe.inject_on_reads(fault)

    verdict = shop.pay(shop.propose(proposal()))

    assert (verdict.status, shop.stripe.requests["POST"]) == ("approved", 0)
    assert "could not be read" in caplog.text and "sk_test" not in caplog.text


def test_a_process_that_stalls_after_its_claim_does_not_send(shop, monkeypatch):
    shop.add_order()
    verdict, change = shop.propose(proposal()), shop.ledger.store.change

    def stalling(order_id, rule):
        result = change(order_id, rule)
        shop.clock.skip(hours=21 * bool(result.events))
        return result

    monkeypatch.setattr(shop.ledger.store, "change", stalling)

    assert (shop.pay(verdict).status, shop.stripe.requests["POST"]) == ("unknown", 0)


def test_a_pause_stops_sends_until_it_is_lifted(shop):
    shop.add_order()
    verdict = shop.propose(proposal())

    shop.ledger.admin.pause()
    assert (shop.pay(verdict).status, shop.at_stripe()) == ("approved", [])

    shop.ledger.admin.resume()
    assert shop.pay(verdict).status == "succeeded"


def test_another_accounts_key_neither_sends_nor_releases(shop):
    shop.add_order()
    shop.stripe.inject(Fault.LOSE_REPLY)
    verdict, right_key, elsewhere = shop.pay(shop.propose(proposal())), shop.providers["stripe"], Simulator()

    shop.providers["stripe"] = StripeProvider(
        StripeClient("sk_test_2", http_client=InProcessClient(elsewhere))
    )
    assert [shop.pay(verdict).status for _ in range(3)] == ["unknown"] * 3
    assert elsewhere.requests["POST"] == 0

    shop.providers["stripe"] = right_key
    assert shop.pay(verdict).status == "succeeded"


def test_two_orders_that_share_a_payment_are_each_refunded(shop):
    for order_id in ("A", "B"):
        shop.add_order(order_id, prices=[3000], payments=[card("pi_1", 3000)])
    shop.stripe.add_payment("pi_1", 6000, "usd")

    for order_id in ("A", "B"):
        assert shop.pay(shop.propose(proposal(order_id=order_id))).status == "succeeded"
        shop.catch_up()

    assert (shop.at_stripe(), shop.exceptions()) == ([3000, 3000], [])

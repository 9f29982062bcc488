"""Payments of which Stripe's plain figures say too much or too little."""

from datetime import timedelta

import pytest

from ledger.domain.orders.order_format import parse_order
from refund_ledger.shops import to_record
from tests.shops.exports import INTENT, meta, product, woocommerce
from tests.support.documents import order, proposal


def statement(shop):
    now, day = shop.clock(), timedelta(days=1)
    return list(shop.providers["stripe"].statement(now - day, now + day, None))


def authorise(shop):
    """Two mugs at 20.00, which the shop believes were paid in full."""
    shop.stripe.add_payment("pi_1001", 4000, "usd", captured=0)
    shop.ledger.orders.record(parse_order(order(prices=[2000, 2000])))


@pytest.mark.parametrize(("outcome", "captured"), [("succeeded", 10_000), ("failed", 0)])
def test_a_bank_debit_counts_once_it_has_cleared(shop, outcome, captured):
    shop.add_order()
    shop.stripe.move_charge("pi_1001", "pending")

    shop.pay(shop.propose(proposal()))
    shop.catch_up()
    assert (shop.balance().captured, shop.stripe.requests["POST"]) == (0, 0)

    shop.stripe.move_charge("pi_1001", outcome)
    shop.catch_up()
    assert shop.balance().captured == captured


def test_a_debit_that_fails_is_noticed_before_anyone_asks(shop):
    shop.add_order()
    shop.catch_up()
    shop.stripe.move_charge("pi_1001", "failed")

    shop.catch_up()

    assert shop.propose(proposal()).reasons == ["exceeds_refundable"]


@pytest.mark.parametrize("old_api", [True, False])
def test_the_rest_of_a_partial_capture_is_not_a_refund(shop, old_api):
    authorise(shop)
    shop.stripe.capture("pi_1001", 2000, refund_the_rest=old_api)

    shop.catch_up()

    assert (shop.balance().refunded, shop.balance().refundable, statement(shop)) == (0, 2000, [])
    assert shop.pay(shop.propose(proposal())).status == "succeeded"


def test_a_real_refund_of_the_same_size_as_the_rest_counts(shop):
    authorise(shop)
    shop.stripe.capture("pi_1001", 2000, refund_the_rest=True)
    real = shop.stripe.refund_in_dashboard("pi_1001", 2000)

    shop.catch_up()

    assert (shop.balance().refunded, shop.balance().refundable, shop.exceptions()) == (2000, 0, [])
    [line] = statement(shop)
    assert (line.reference, line.transaction) == (real["id"], real["balance_transaction"])


def test_a_cancelled_authorisation_is_not_a_refund(shop):
    authorise(shop)
    shop.stripe.capture("pi_1001", 0, refund_the_rest=True)

    shop.catch_up()

    assert (shop.balance().captured, shop.balance().refunded, statement(shop)) == (0, 0, [])


@pytest.mark.parametrize(
    ("answer", "lost", "tier"), [("never_paid", 0, "auto"), ("separate", 10_000, "block")]
)
def test_a_senior_settles_a_prevented_dispute(shop, answer, lost, tier):
    shop.add_order()
    dispute = shop.stripe.open_dispute("pi_1001")
    shop.catch_up()
    blocked = shop.propose(proposal())
    answering = {"record": f"dispute:{dispute['id']}", "answer": answer}
    assert shop.command(blocked, "answer", **answering) == "no_such_record"

    shop.stripe.move_dispute(dispute["id"], "prevented")
    shop.catch_up()
    assert (blocked.reasons, shop.exceptions()) == (["disputed"], ["dispute_prevented"])
    assert shop.command(blocked, "answer", key=shop.key("reviewer"), **answering) == "role_insufficient"
    assert shop.command(blocked, "answer", **answering) is None

    assert (shop.balance().lost, shop.propose(proposal(request_id="again")).tier) == (lost, tier)


@pytest.fixture
def uncaptured_in_woocommerce(shop):
    shop.stripe.add_payment(INTENT, 2000, "usd", captured=0)
    yesterday = f"{shop.clock() - timedelta(days=1):%Y-%m-%dT%H:%M:%S}"
    export = woocommerce(
        **dict.fromkeys(("date_created_gmt", "date_modified_gmt"), yesterday),
        payment_method="stripe",
        meta_data=meta(_stripe_intent_id=INTENT, _stripe_charge_captured="no"),
        line_items=[product(1, "20.00")],
        shipping_lines=[],
        total="20.00",
    )
    shop.ledger.orders.record(to_record("woocommerce", export))
    return proposal("1", customer_id="guest-1001")


def test_a_capture_that_woocommerce_missed_is_refundable(shop, uncaptured_in_woocommerce):
    shop.stripe.capture(INTENT, 2000)
    shop.catch_up()

    assert shop.pay(shop.propose(uncaptured_in_woocommerce)).status == "succeeded"


def test_a_charge_that_really_is_uncaptured_is_not_refunded(shop, uncaptured_in_woocommerce):
    verdict = shop.propose(uncaptured_in_woocommerce)
    assert (verdict.tier, verdict.reasons) == ("review", ["fact_missing"])

    shop.command(verdict, "approve")
    shop.pay(verdict)

    assert (shop.balance().captured, shop.stripe.requests["POST"]) == (0, 0)

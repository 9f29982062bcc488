"""A refund's life at Stripe after the reply, and what happens there without us."""

import pytest

from refund_ledger.providers.stripe.simulator import Fault
from tests.support.documents import card, proposal


@pytest.fixture(autouse=True)
def an_order(shop):
    shop.add_order()


def sent(shop, *faults):
    shop.stripe.inject(*faults)
    return shop.pay(shop.propose(proposal()))


def test_a_refund_that_comes_back_is_reversed_released_and_still_owed(shop):
    verdict = sent(shop)
    shop.stripe.move_refund(verdict.legs[0].reference, "failed", "expired_or_canceled_card")

    shop.catch_up()

    verdict = shop.now(verdict)
    assert (verdict.status, verdict.refundable, shop.queue(verdict)) == ("reversed", 10_000, "owed")
    assert shop.events()[-1] == "RefundReversed"
    [leg] = shop.ledger.refunds.get(verdict.refund_id).refund.legs
    assert leg.failure == "expired_or_canceled_card"
    assert leg.receipt.balance_transaction == shop.stripe.refunds()[0]["balance_transaction"]
    assert leg.receipt.failure_balance_transaction == shop.stripe.refunds()[0]["failure_balance_transaction"]


def test_what_is_owed_can_be_retried_under_a_new_key_or_by_hand(shop):
    verdict = sent(shop, Fault.FAIL, Fault.FAIL)

    assert shop.command(verdict, "retry") is None
    assert shop.pay(verdict).status == "failed"
    assert shop.command(verdict, "retry", manual=True) is None
    assert shop.pay(verdict).status == "awaiting_payout"
    assert shop.command(verdict, "record_payout", reference="wire-7") is None

    assert (shop.now(verdict).status, shop.queue(verdict)) == ("succeeded", None)
    assert (len(shop.stripe.refunds()), shop.at_stripe(), shop.balance().refunded) == (2, [], 3000)


def test_a_refund_that_waits_for_balance_is_pending_and_held(shop):
    verdict = sent(shop, Fault.PENDING)

    assert (verdict.status, shop.balance().held, shop.balance().refunded) == ("pending", 3000, 0)


@pytest.mark.parametrize(
    ("fault", "moves"),
    [
        (Fault.PENDING, {"succeeded": "succeeded"}),
        (Fault.PENDING, {"failed": "failed"}),
        (
            Fault.REQUIRES_ACTION,
            {"pending": "pending", "succeeded": "succeeded", "requires_action": "pending"},
        ),
        (Fault.REQUIRES_ACTION, {"canceled": "failed"}),
        (Fault.PENDING, {"succeeded": "succeeded", "canceled": "reversed"}),
    ],
)
def test_the_ledger_follows_each_status(shop, fault, moves):
    verdict = sent(shop, fault)
    for at_stripe, in_the_ledger in moves.items():
        shop.stripe.move_refund(verdict.legs[0].reference, at_stripe)
        shop.catch_up()

        assert shop.now(verdict).status == in_the_ledger
    assert shop.balance().refundable == 10_000 - sum(shop.at_stripe())


@pytest.mark.parametrize(("fault", "status"), [(Fault.PENDING, "pending"), (Fault.STORE_500, "unknown")])
def test_no_timer_frees_a_stuck_refund(shop, fault, status):
    verdict = sent(shop, fault)
    for _ in range(10):
        shop.clock.skip(days=10)
        shop.stripe.prune_keys()
        verdict = shop.pay(verdict)

    assert (verdict.status, shop.balance().held, shop.queue(verdict)) == (status, 3000, "stuck")
    assert shop.stripe.requests["POST"] == 1
    assert shop.command(verdict, "cancel") == "already_sent"


def test_a_stored_500_that_stripe_completes_later_is_found(shop):
    verdict = sent(shop, Fault.STORE_500)
    shop.stripe.complete_stored_errors()

    shop.catch_up()

    assert (shop.now(verdict).status, shop.at_stripe(), shop.exceptions()) == ("succeeded", [3000], [])


def test_calling_a_leg_unpaid_needs_a_day_and_a_fresh_reading(shop):
    verdict = sent(shop, Fault.STORE_500)
    shop.clock.skip(hours=23)
    assert shop.command(verdict, "resolve", outcome="unpaid") == "too_early"

    shop.clock.skip(hours=1)
    assert shop.command(verdict, "resolve", outcome="unpaid") is None
    shop.stripe.inject_on_reads(Fault.DROP_REQUEST)
    assert shop.pay(verdict).status == "unknown"
    assert shop.pay(verdict).status == "failed"


def test_a_success_after_it_was_called_unpaid_stops_the_retry_and_tells_finance(shop):
    verdict = sent(shop, Fault.STORE_500)
    shop.clock.skip(hours=24)
    shop.command(verdict, "resolve", outcome="unpaid")
    shop.pay(verdict)
    assert shop.command(verdict, "retry") is None
    shop.stripe.complete_stored_errors()

    assert shop.pay(verdict).status == "succeeded"
    assert shop.at_stripe() == [3000]
    assert "late_success" in shop.exceptions()


def test_a_chargeback_before_the_send_stops_it(shop):
    verdict = shop.propose(proposal())
    shop.stripe.open_dispute("pi_1001")

    assert shop.pay(verdict).legs[0].failure == "disputed"
    assert shop.stripe.requests["POST"] == 0
    assert shop.propose(proposal("b")).reasons == ["disputed"]


def test_a_chargeback_after_an_unanswered_send_keeps_the_hold(shop):
    verdict = sent(shop, Fault.DROP_REQUEST)
    shop.stripe.open_dispute("pi_1001")

    assert (shop.pay(verdict).status, shop.balance().held, shop.queue(verdict)) == ("unknown", 3000, "stuck")
    assert shop.stripe.requests["POST"] == 1


@pytest.mark.parametrize("statuses", [["warning_needs_response"], ["needs_response", "lost", "won"]])
def test_an_inquiry_or_a_won_dispute_leaves_the_order_refundable(shop, statuses):
    dispute = shop.stripe.open_dispute("pi_1001", status=statuses[0])
    for status in statuses[1:]:
        shop.catch_up()
        shop.stripe.move_dispute(dispute["id"], status)
    shop.catch_up()

    assert (shop.balance().refunded, shop.balance().refundable) == (0, 10_000)
    assert sent(shop).status == "succeeded"


def test_a_partly_lost_dispute_loses_only_its_amount(shop):
    shop.stripe.move_dispute(shop.stripe.open_dispute("pi_1001", 3000)["id"], "lost")

    shop.catch_up()

    balance = shop.balance()
    assert (balance.lost, balance.refunded, balance.refundable) == (3000, 0, 7000)


def test_an_early_fraud_warning_sends_refunds_to_review(shop):
    shop.stripe.warn_of_fraud("pi_1001")

    shop.catch_up()

    assert shop.propose(proposal()).reasons == ["fraud_warning"]


def test_a_dashboard_refund_that_leaves_too_little_stops_ours(shop):
    verdict = shop.propose(proposal())
    shop.stripe.refund_in_dashboard("pi_1001", 8000)

    assert shop.pay(verdict).legs[0].failure == "exceeds_refundable"
    assert (shop.at_stripe(), shop.balance().refunded, shop.exceptions()) == ([8000], 8000, ["overdrawn"])


def test_a_dashboard_refund_between_our_reading_and_our_send_is_detected(shop):
    def in_between(method):
        if method == "POST":
            shop.stripe.refund_in_dashboard("pi_1001", 3000)

    shop.stripe.choose_fault = in_between
    sent(shop)

    shop.catch_up()

    assert shop.at_stripe() == [3000, 3000]
    assert (shop.balance().refunded, shop.exceptions()) == (6000, ["possible_duplicate"])


def test_a_refund_that_the_shop_also_lists_is_counted_once(shop):
    sent(shop)
    shop.stripe.refund_in_dashboard("pi_1001", 500)
    shop.catch_up()

    shop.add_order(refunds=[{"reference": "shop-1", "amount": 3000}, {"reference": "shop-2", "amount": 500}])

    assert (shop.balance().refunded, shop.exceptions()) == (3500, [])


def test_sync_reads_only_the_payments_that_changed(shop):
    for n in range(20):
        shop.add_order(f"quiet-{n}")
    shop.add_order("connected", payments=[card("pi_c", 10_000, account="acct_1")])
    shop.stripe.refund_in_dashboard("pi_c", 700)

    shop.catch_up()

    assert shop.balance("connected").refunded == 700
    # A list of events for each account, then the payment twice: once more because it had changed.
    assert shop.stripe.requests["GET"] == 2 + 2 * 4


def test_sync_reads_everything_once_stripes_events_no_longer_reach_back(shop):
    shop.sql("UPDATE ledger.sync_cursors SET synced_to = now() - interval '31 days'")
    shop.stripe.add_payment("pi_1001", 10_000, "usd", captured=4000)

    shop.catch_up()

    assert shop.balance().captured == 4000


def test_a_failed_sync_loses_nothing(shop):
    shop.stripe.refund_in_dashboard("pi_1001", 700)
    shop.stripe.inject_on_reads(Fault.RATE_LIMIT, payment="pi_1001")

    assert "could not be read" in shop.sync.catch_up(False, lambda changed: None)[0]
    shop.catch_up()

    assert shop.balance().refunded == 700


def test_a_stale_reading_that_lands_last_does_not_stick(shop, monkeypatch):
    dispute = shop.stripe.open_dispute("pi_1001")
    [payment] = shop.ledger.orders.get("1001").order.payments
    stale = shop.providers["stripe"].read(payment, True)
    shop.stripe.move_dispute(dispute["id"], "won")
    shop.catch_up()
    with monkeypatch.context() as patch:
        patch.setattr(shop.providers["stripe"], "read", lambda *_: stale)
        assert shop.payer.read("1001", payment)[1].state.is_disputed

    shop.sync.read_next()

    assert not shop.ledger.orders.get("1001").is_disputed


def test_taking_back_a_wrong_paid_does_not_get_round_the_days_wait(shop):
    verdict = sent(shop, Fault.STORE_500)
    shop.command(verdict, "resolve", outcome="paid", reference="a mistake")

    assert shop.command(verdict, "reverse") is None

    assert (shop.pay(verdict).status, shop.balance().held, shop.queue(verdict)) == ("unknown", 3000, "stuck")
    assert shop.command(verdict, "retry") == "wrong_status"


def test_taking_back_a_mistyped_reference_lets_the_real_refund_count_once(shop):
    verdict = sent(shop, Fault.LOSE_REPLY)
    shop.command(verdict, "resolve", outcome="paid", reference="re_typo")
    shop.catch_up()
    assert shop.balance().refunded == 6000

    shop.command(verdict, "reverse")

    assert (shop.pay(verdict).status, shop.balance().refunded) == ("succeeded", 3000)

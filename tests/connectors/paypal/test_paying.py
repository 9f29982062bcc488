"""The ledger pays, syncs and reconciles through the PayPal simulator."""

from datetime import timedelta

import pytest

from activities.reconciler import Account, Reconciler
from ledger.finance.periods import Period
from refund_ledger.providers.paypal.simulator import CLIENT_SECRET, Fault
from refund_ledger.runtime.loopback import Reply
from tests.support.documents import proposal


def paid_by(reference, captured=10_000, **more):
    return [{"provider": "paypal", "reference": reference, "captured": captured, **more}]


def reconciled(shop):
    period, reconciler = Period(shop.clock() - timedelta(days=7)), Reconciler(shop.ledger, shop.providers)
    result = reconciler.against_api(period, [Account("paypal")], lambda count: None)
    return sorted(finding.kind for finding in result.findings)


@pytest.mark.parametrize("by_order", [False, True])
def test_a_refund_is_paid_once(shop, sell, paypal, by_order):
    capture = sell(by_order=by_order)
    verdict = shop.pay(shop.propose(proposal()))
    shop.pay(verdict)
    shop.catch_up()

    assert (verdict.status, verdict.legs[0].reference) == ("succeeded", capture.refunds[0].id)
    assert (paypal.paid(), shop.balance().refunded, shop.exceptions()) == ([3000], 3000, [])


def test_a_refund_is_paid_once_whatever_becomes_of_the_request(shop, sell, paypal, caplog):
    unclear = ("drop_request", "server_error", "expire_token", "lose_reply", "pay_then_500", "minimal_reply")
    for name in unclear:
        capture = sell(name, name)
        verdict = shop.propose(proposal(order_id=name, customer_id=name))
        paypal.inject(Fault(name))

        assert (shop.pay(verdict).status, shop.balance(name).held) == ("unknown", 3000), name
        assert (shop.pay(verdict).status, paypal.paid(capture)) == ("succeeded", [3000]), name
    written = caplog.text + str(shop.sql("SELECT * FROM ledger.events"))
    assert (shop.exceptions(), CLIENT_SECRET in written, "simulated-token" in written) == ([], False, False)


def test_neither_a_409_nor_a_refusal_releases_a_send_that_is_still_running(shop, sell, paypal):
    sell()
    verdict = shop.propose(proposal())
    paypal.inject(Fault.KEY_IN_PROGRESS, Fault.REFUSE)

    assert [shop.pay(verdict).status for _ in range(3)] == ["unknown"] * 3
    assert (paypal.requests["send"], shop.balance().held) == (3, 3000)
    paypal.finish_running()
    assert (shop.pay(verdict).status, paypal.paid()) == ("succeeded", [3000])


def test_a_refusal_a_failure_and_a_late_failure_are_each_owed_until_a_retry_pays(shop, sell, paypal):
    capture = sell()
    verdict = shop.propose(proposal())
    paypal.inject(Fault.REFUSE, Fault.FAIL, Fault.PENDING)
    for _ in range(2):
        assert (shop.pay(verdict).status, shop.queue(verdict), shop.balance().held) == ("failed", "owed", 0)
        assert shop.command(verdict, "retry") is None

    assert (shop.pay(verdict).status, shop.balance().held) == ("pending", 3000)
    paypal.settle(capture.refunds[-1], "FAILED")
    assert (shop.pay(verdict).status, shop.queue(verdict)) == ("failed", "owed")

    shop.command(verdict, "retry")
    assert (shop.pay(verdict).status, paypal.paid()) == ("succeeded", [3000])


def test_a_dashboard_refund_stops_a_send_before_the_search_lists_it(shop, sell, paypal):
    capture = sell()
    verdict = shop.propose(proposal())
    paypal.refund_in_dashboard(capture, 3000)

    assert (shop.pay(verdict).reasons, paypal.paid()) == (["refunded_since_approval"], [3000])


def test_sync_finds_a_dashboard_refund_once_the_search_lists_it(shop, sell, paypal):
    paypal.refund_in_dashboard(sell(), 500)
    paypal.refund_in_dashboard(sell("1002", by_order=True), 700)
    shop.catch_up()
    assert shop.balance().refunded == 0

    shop.clock.skip(hours=3, minutes=1)
    shop.sql("UPDATE ledger.sync_cursors SET synced_to = %s", shop.clock() - timedelta(minutes=15))
    shop.catch_up()
    assert (shop.balance().refunded, shop.balance("1002").refunded) == (500, 700)


def test_a_dispute_stops_a_send_until_it_is_won(shop, sell, paypal):
    capture = sell(by_order=True)
    verdict = shop.propose(proposal())
    dispute = paypal.open_dispute(capture, 10_000)

    assert (shop.pay(verdict).status, paypal.requests["send"]) == ("failed", 0)
    assert shop.command(verdict, "retry") == "disputed"

    paypal.close_dispute(dispute, "RESOLVED_WITH_PAYOUT")
    shop.catch_up()
    assert (shop.exceptions(), shop.command(verdict, "retry")) == (["dispute_prevented"], "disputed")

    paypal.close_dispute(dispute, "RESOLVED_SELLER_FAVOUR")
    shop.catch_up()
    assert shop.command(verdict, "retry") is None
    assert (shop.pay(verdict).status, paypal.paid()) == ("succeeded", [3000])


def test_reconciliation_allows_for_the_lag_and_for_nothing_else(shop, sell, paypal, wire):
    capture = sell()
    paypal.inject(Fault.PENDING)
    verdict = shop.pay(shop.propose(proposal()))
    paypal.refund_in_dashboard(paypal.add_payment(900), 900)
    assert reconciled(shop) == ["timing"]

    shop.clock.skip(hours=5)
    paypal.settle(capture.refunds[0], "COMPLETED")  # The search still shows it as pending.
    shop.pay(verdict)
    assert reconciled(shop) == ["matched", "missing_in_ledger"]

    empty = {"transaction_details": [], "total_items": 0, "total_pages": 0}
    wire.spoil("/reporting/", lambda reply: Reply(200, empty))
    assert reconciled(shop) == ["missing_at_paypal"]


def test_one_capture_may_pay_for_two_orders_with_long_ids(shop, paypal):
    capture, orders = paypal.add_payment(20_000), ["é" * 199 + digit for digit in "12"]
    for order_id in orders:
        shop.add_order(order_id, order_id[-1], payments=paid_by(capture.id))
        verdict = shop.propose(proposal(order_id=order_id, customer_id=order_id[-1]))
        paypal.inject(Fault.LOSE_REPLY)
        assert [shop.pay(verdict).status for _ in range(2)] == ["unknown", "succeeded"]
    shop.catch_up()

    assert [shop.balance(order_id).refunded for order_id in orders] == [3000, 3000]
    assert (paypal.paid(), shop.exceptions()) == ([3000, 3000], [])


def test_a_payment_that_names_no_single_capture_goes_to_a_person(shop, paypal):
    twice, orderless = paypal.add_payment(5000), paypal.add_payment(10_000)
    paypal.add_payment(5000, order_id=twice.order_id)
    orderless.order_id = None
    unusable = [paid_by(each) for each in ("order-1001", "0" * 17, f"order:{twice.order_id}", orderless.id)]
    for number, payments in enumerate([*unusable, paid_by(twice.id, account="another")]):
        shop.add_order(name := str(number), name, payments=payments)
        verdict = shop.propose(proposal(order_id=name, customer_id=name))

        assert (shop.pay(verdict).status, shop.queue(verdict)) == ("failed", "owed"), payments
        assert shop.command(verdict, "retry", manual=True) is None
        assert shop.pay(verdict).status == "awaiting_payout"
    assert paypal.requests["send"] == 0


def test_a_list_without_its_refunds_does_not_confirm_that_a_send_was_unpaid(shop, sell, paypal, wire):
    capture = sell()
    verdict = shop.propose(proposal())
    paypal.inject(Fault.LOSE_REPLY)
    shop.pay(verdict)
    shop.clock.skip(hours=25)
    assert shop.command(verdict, "resolve", outcome="unpaid") is None

    units = [{"payments": {"captures": [{"id": capture.id}]}}]
    wire.spoil("/orders/", lambda reply: Reply(200, reply.body | {"purchase_units": units}))
    assert (shop.pay(verdict).status, shop.balance().held) == ("unknown", 3000)
    wire.mend()
    assert (shop.pay(verdict).status, paypal.paid()) == ("succeeded", [3000])


def test_the_commands_sync_and_reconcile_from_settings_alone(shop, sell, paypal, cli):
    paypal.search_lag = timedelta(0)
    paypal.refund_in_dashboard(sell(), 500)

    assert (cli("sync", "--all").code, shop.balance().refunded) == (0, 500)
    assert cli("reconcile", "--provider", "paypal", "--json").json["counts"]["matched"] == 1

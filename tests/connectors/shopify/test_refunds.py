"""Refunds through Shopify, from an order that the ledger has never been sent."""

from decimal import Decimal

import pytest

from tests.support.shopify import claim, mugs_and_a_lamp, repaid

CARD = "shopify_payments"
SPLIT = {"gift_card": Decimal("68.20"), CARD: Decimal("10.00")}


def test_a_returned_item_paid_by_card_and_gift_card_is_paid_once_restocked_shown_and_reconciled(
    shopify, shop, client, cli
):
    order = mugs_and_a_lamp(shopify, paid=SPLIT)
    shopify.fail("Refund", "lost")
    verdict = client.propose(claim("changed_mind"))
    assert (verdict.tier, verdict.status, verdict.amount) == ("auto", "awaiting_return", 2160)
    client.decide(verdict, shop.token(verdict, "receive"))

    assert client.result(verdict).status == "succeeded"
    assert sorted(repaid(order)) == [("gift_card", "11.60"), (CARD, "10.00")]
    assert +shopify.store.restocked == {"mug": 1}
    assert [line.refunded for line in order.lines] == [1, 0]
    assert all(verdict.refund_id in refund.note for refund in order.refunds)
    shop.catch_up()
    balance = shop.balance()
    assert (balance.refunded, balance.in_doubt, balance.refundable) == (2160, 0, 5660)
    counts = cli("reconcile", "--provider", "shopify", "--json").json["counts"]
    assert {kind: count for kind, count in counts.items() if count} == {"matched": 2}
    assert shop.exceptions() == []


@pytest.mark.parametrize(("setting", "restocked"), [("returned", {}), ("always", {"mug": 1})])
def test_what_the_customer_keeps_is_restocked_only_if_the_shop_says_so(
    shopify, configure, open_shop, setting, restocked
):
    configure(shopify_restock=setting)
    shop, order = open_shop(), mugs_and_a_lamp(shopify)
    assert shop.pay(shop.propose(claim())).status == "succeeded"
    assert (+shopify.store.restocked, order.lines[0].refunded) == (restocked, 1)


def test_the_next_refund_is_automatic_since_the_orders_own_entry_is_proved_to_be_ours(shopify, shop):
    order = mugs_and_a_lamp(shopify)
    shop.pay(shop.propose(claim()))
    assert shop.pay(shop.propose(claim(request_id="r2", mug=0, lamp=1, shipping=True))).status == "succeeded"
    assert repaid(order) == [(CARD, "21.60"), (CARD, "35.00")]
    assert [refund.shipping for refund in order.refunds] == [0, 5]


def test_a_partial_refund_takes_no_unit_off_the_order(shopify, shop):
    order = mugs_and_a_lamp(shopify)
    shop.pay(shop.propose(claim(amount=500)))
    assert (repaid(order), order.refunds[0].lines) == ([(CARD, "5.00")], [])


def test_a_damaged_mug_does_not_cancel_its_unsent_twin(shopify, shop):
    order = mugs_and_a_lamp(shopify, sent={"mug": 1})
    assert shop.pay(shop.propose(claim())).status == "succeeded"
    assert order.unfulfilled(order.lines[0].id) == 1


def test_store_credit_is_given_once_and_draws_on_the_payment(shopify, shop):
    order = mugs_and_a_lamp(shopify)
    shopify.fail("Refund", "lost")
    verdict = shop.propose(claim(refund_to="store_credit"))
    assert [shop.pay(verdict).status, shop.pay(verdict).status] == ["unknown", "succeeded"]
    shop.catch_up()
    assert repaid(order) == [("shopify_store_credit", "21.60")]
    assert (shop.balance().refunded, shop.balance().in_doubt) == (2160, 0)


def test_cash_on_delivery_is_paid_by_a_person(shopify, shop):
    order = mugs_and_a_lamp(shopify, paid={"Cash on Delivery (COD)": Decimal("78.20")})
    assert (shop.pay(shop.propose(claim())).status, order.refunds) == ("awaiting_payout", [])


@pytest.mark.parametrize("fault", ["lost", "http_500", "internal_error", "not_json", "unreachable"])
def test_an_unclear_answer_holds_the_money_and_pays_once(shopify, shop, fault):
    order = mugs_and_a_lamp(shopify)
    shopify.fail("Refund", fault)
    verdict = shop.propose(claim())
    assert (shop.pay(verdict).status, shop.balance().held) == ("unknown", 2160)
    assert (shop.pay(verdict).status, repaid(order)) == ("succeeded", [(CARD, "21.60")])


def test_a_key_that_is_still_in_use_is_no_refusal(shopify, shop):
    order = mugs_and_a_lamp(shopify)
    shopify.outcomes.append("stalled")
    verdict = shop.propose(claim())
    assert [shop.pay(verdict).status for _ in range(2)] == ["unknown", "unknown"]
    shopify.finish_stalled()
    assert (shop.pay(verdict).status, repaid(order)) == ("succeeded", [(CARD, "21.60")])


def test_a_repeat_is_the_same_input_although_the_order_has_changed(shopify, shop):
    order = mugs_and_a_lamp(shopify, sent={"mug": 1})
    shopify.fail("Refund", "unreachable")
    verdict = shop.propose(claim())
    shop.pay(verdict)
    shopify.store.send(order)
    assert shop.pay(verdict).status == "succeeded"
    assert (shopify.operations.count("Suggest"), order.refunds[0].lines) == (1, [])


def test_a_refusal_releases_the_money_only_after_a_reading_shows_no_refund(shopify, shop):
    order = mugs_and_a_lamp(shopify)
    shopify.outcomes.append("refused")
    verdict = shop.pay(shop.propose(claim()))
    assert (verdict.status, shop.balance().held, shopify.operations[-2:]) == (
        "failed",
        0,
        ["Refund", "Payments"],
    )
    assert shop.command(verdict, "retry") is None
    assert (shop.pay(verdict).status, order.lines[0].refunded) == ("succeeded", 1)


def test_a_refusal_that_cannot_be_confirmed_releases_nothing(shopify, shop):
    mugs_and_a_lamp(shopify)
    verdict = shop.propose(claim())
    shopify.outcomes.append("refused")
    shopify.fail("Payments", None, None, "http_500")
    assert (shop.pay(verdict).status, shop.balance().held) == ("unknown", 2160)


@pytest.mark.parametrize("waiting", ["PENDING", "AWAITING_RESPONSE", "UNKNOWN"])
def test_a_refund_that_fails_late_is_retried_without_taking_a_second_unit(shopify, shop, waiting):
    order = mugs_and_a_lamp(shopify)
    shopify.outcomes.append(waiting)
    verdict = shop.pay(shop.propose(claim()))
    assert (verdict.status, shop.balance().held) == ("pending", 2160)
    shopify.store.settle(order, order.refunds[0], "FAILURE")
    shop.catch_up()
    assert (shop.now(verdict).status, shop.command(verdict, "retry")) == ("failed", None)
    assert shop.pay(verdict).status == "succeeded"
    assert (repaid(order), order.lines[0].refunded) == ([(CARD, "21.60")], 1)


@pytest.mark.parametrize("to_credit", [False, True])
def test_a_refund_from_the_admin_stops_ours_and_is_counted_once(shopify, shop, to_credit):
    order = mugs_and_a_lamp(shopify)
    verdict = shop.propose(claim())
    shopify.store.refund(order, [(None if to_credit else order.sales[0], Decimal("21.60"))], "Sorry!")
    assert shop.pay(verdict).reasons == ["refunded_since_approval"]
    assert (len(order.refunds), shop.balance().refunded, shop.balance().in_doubt) == (1, 2160, 0)


@pytest.mark.parametrize(
    ("status", "kind", "outcome", "lost"),
    [
        ("NEEDS_RESPONSE", "CHARGEBACK", "failed", 0),
        ("ACCEPTED", "CHARGEBACK", "failed", 7820),
        ("PREVENTED", "CHARGEBACK", "failed", 0),
        ("WON", "CHARGEBACK", "succeeded", 0),
        ("UNDER_REVIEW", "INQUIRY", "succeeded", 0),
    ],
)
def test_a_dispute_is_read_before_the_money_goes(shopify, shop, status, kind, outcome, lost):
    order = mugs_and_a_lamp(shopify)
    verdict = shop.propose(claim())
    shopify.store.dispute(order, status, kind)
    assert (shop.pay(verdict).status, shop.balance().lost) == (outcome, lost)


def test_a_dispute_blocks_even_if_its_details_may_not_be_read(shopify, shop):
    shopify.scopes -= {"read_shopify_payments_disputes"}
    order = mugs_and_a_lamp(shopify)
    shopify.store.dispute(order, "UNDER_REVIEW", "INQUIRY")
    assert (shop.pay(shop.propose(claim())).status, order.refunds) == ("failed", [])


@pytest.mark.parametrize("fault", ["partial", "internal_error", "not_json"])
def test_a_bad_reading_sends_nothing(shopify, shop, fault):
    order = mugs_and_a_lamp(shopify)
    verdict = shop.propose(claim())
    shopify.fail("Payments", fault)
    assert (shop.pay(verdict).status, shop.balance().held, order.refunds) == ("approved", 2160, [])


def test_an_order_that_we_may_no_longer_see_never_counts_as_having_no_refund(shopify, shop):
    shopify.scopes -= {"read_all_orders"}
    mugs_and_a_lamp(shopify, days_ago=59)
    shopify.fail("Refund", "lost")
    verdict = shop.pay(shop.propose(claim()))
    shop.clock.skip(days=2)
    assert (shop.pay(verdict).status, shop.command(verdict, "resolve", outcome="unpaid")) == ("unknown", None)
    assert (shop.pay(verdict).status, shop.balance().held) == ("unknown", 2160)


def test_throttling_and_an_expired_token_only_delay(shopify, shop):
    order = mugs_and_a_lamp(shopify)
    verdict = shop.propose(claim())
    shop.catch_up()
    shopify.tokens.clear()
    shopify.fail("Payments", "throttled", "throttled")
    shopify.fail("Refund", "throttled")
    assert (shop.pay(verdict).status, len(order.refunds)) == ("succeeded", 1)


def test_a_refund_that_shopify_has_and_the_ledger_lacks_is_found_by_reconciling(shopify, shop, cli):
    order = mugs_and_a_lamp(shopify)
    shopify.store.refund(order, [(order.sales[0], Decimal("5.00"))])
    assert "missing_in_ledger" in cli("reconcile", "--provider", "shopify", "--json").out
    shop.catch_up()
    assert cli("reconcile", "--provider", "shopify", "--json").json["counts"]["matched"] == 1

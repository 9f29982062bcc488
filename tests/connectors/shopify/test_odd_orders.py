"""Orders that are unusual, broken, or older than the connection."""

from datetime import timedelta
from decimal import Decimal

import pytest

from ledger.domain.orders.order_format import parse_order
from ledger.domain.orders.provider import CannotStopShipping
from ledger.domain.payments.instructions import instruction_for
from refund_ledger.providers.shopify.simulator import views
from refund_ledger.providers.shopify.simulator.store import CREDIT_GATEWAY
from refund_ledger.wiring import payment_providers
from tests.support.shopify import claim, mugs_and_a_lamp, repaid

CARD = "shopify_payments"


def imported(shop, order, provider=CARD, reference="order-1001"):
    """As a file or a webhook gave it, before Shopify was connected."""
    lines = [
        {"line_id": "1", "name": "Mug", "quantity": 2, "unit_price": 2000, "tax": 320},
        {"line_id": "2", "name": "Lamp", "quantity": 1, "unit_price": 3000},
    ]
    document = {
        "order_id": "1001",
        "customer_id": "7",
        "currency": "USD",
        "status": "delivered",
        "placed_at": order.placed_at.isoformat(),
        "delivered_at": (shop.clock() - timedelta(hours=1)).isoformat(),
        "lines": lines,
        "shipping": {"price": 500},
        "payments": [{"provider": provider, "reference": reference, "captured": 7820}],
    }
    shop.ledger.orders.record(parse_order(document))


def proposed_before_connecting(shop, monkeypatch, proposal):
    with monkeypatch.context() as patch:
        patch.setattr(shop.ledger.orders, "_source", None)
        return shop.propose(proposal)


def test_an_order_that_has_taken_no_money_stops_no_other(shopify, shop):
    mugs_and_a_lamp(shopify, "#1000", sent=False).sales[0].kind = "AUTHORIZATION"
    mugs_and_a_lamp(shopify)
    shop.catch_up()
    assert (shop.balance("1000").captured, shop.balance().captured, shop.exceptions()) == (0, 7820, [])


@pytest.mark.parametrize("amount", ["-1.00", "0.001"])
def test_an_order_that_cannot_be_read_stops_neither_sync_nor_reconciling(shopify, shop, cli, amount):
    for name, refunded in (("#1000", amount), ("#1001", "5.00")):
        order = mugs_and_a_lamp(shopify, name)
        shopify.store.refund(order, [(order.sales[0], Decimal(refunded))])
    found = cli("reconcile", "--provider", "shopify", "--json")
    assert "missing_in_ledger" in found.out, found.err
    shop.catch_up()
    assert (shop.balance().refunded, "order_refused" in shop.exceptions()) == (500, True)


def test_an_order_that_cannot_be_read_does_not_end_the_history(shopify, shop, cli):
    mugs_and_a_lamp(shopify, "#1000").sales[0].amount = Decimal(-1)
    mugs_and_a_lamp(shopify)
    assert cli("connect", "shopify", "--history").code == 1
    assert (shop.exceptions(), shop.balance().captured) == (["order_refused"], 7820)


def test_one_spoilt_reply_is_not_held_against_its_order(shopify, shop):
    mugs_and_a_lamp(shopify)
    shopify.fail("Order", "partial")
    shop.catch_up()
    assert (shop.exceptions(), shop.balance().captured) == ([], 7820)


def test_a_returned_mug_whose_stock_is_not_tracked_does_not_cancel_its_unsent_twin(
    shopify, configure, open_shop, monkeypatch
):
    monkeypatch.setattr(views, "LOCATION", None)
    configure(shopify_restock="always")
    shop, order = open_shop(), mugs_and_a_lamp(shopify, sent={"mug": 1})
    assert shop.pay(shop.propose(claim())).status == "succeeded"
    assert order.unfulfilled(order.lines[0].id) == 1


def test_a_refund_that_took_the_goods_and_moved_no_money_is_retried_without_them(shopify, shop):
    order = mugs_and_a_lamp(shopify)
    shopify.fail("Refund", "lost")
    verdict = shop.pay(shop.propose(claim()))
    order.refunds[0].transactions.clear()
    shop.clock.skip(days=2)
    shop.pay(verdict)
    assert shop.command(verdict, "resolve", outcome="unpaid") is None
    assert (shop.pay(verdict).status, shop.command(verdict, "retry")) == ("failed", None)
    assert shop.pay(verdict).status == "succeeded"
    assert (repaid(order), order.lines[0].refunded) == ([(CARD, "21.60")], 1)


@pytest.mark.parametrize("gateway", ["gift_card", CREDIT_GATEWAY])
def test_our_refund_is_found_by_its_note_if_it_names_no_parent(shopify, shop, gateway):
    order = mugs_and_a_lamp(shopify, paid={"first": Decimal("21.60"), "second": Decimal("56.60")})
    for sale in order.sales:
        sale.gateway = gateway
    shop.pay(shop.propose(claim()))
    shopify.fail("Refund", "lost")
    verdict = shop.pay(shop.propose(claim(request_id="r2", mug=0, lamp=1)))
    order.refunds[1].transactions[0].parent = None
    shop.clock.skip(days=2)
    assert (shop.pay(verdict).status, shop.exceptions()) == ("succeeded", [])


@pytest.mark.parametrize(("has_begun", "status"), [(True, "awaiting_review"), (False, "succeeded")])
def test_cancelling_the_order_does_not_stop_a_warehouse(shopify, shop, monkeypatch, has_begun, status):
    order, plain = mugs_and_a_lamp(shopify, sent=False), views.OrderView.order
    verdict = shop.propose(claim("cancellation", mug=2, lamp=1))
    cancelled = {"cancelledAt": shop.clock().isoformat()}
    monkeypatch.setattr(views.OrderView, "order", lambda view: plain(view) | cancelled)
    if has_begun:
        order.unsent[0].in_progress = True
    else:
        order.unsent.clear()
    assert shop.pay(verdict).status == status


def test_the_shops_own_store_credit_is_never_looked_for_at_shopify(shopify, configure):
    """With no PAYOUT_URL, as for `sync` by hand, Shopify's silence would release what the shop had paid."""
    assert "store_credit" not in payment_providers(configure(payout_methods="store_credit"))


def test_an_imported_order_with_no_refund_is_paid_through_shopify(shopify, shop):
    order = mugs_and_a_lamp(shopify)
    imported(shop, order)
    assert (shop.pay(shop.propose(claim())).status, repaid(order)) == ("succeeded", [(CARD, "21.60")])


def test_a_refund_in_the_admin_counts_against_a_payment_that_kept_its_old_name(shopify, shop, monkeypatch):
    order = mugs_and_a_lamp(shopify)
    imported(shop, order)
    assert shop.pay(proposed_before_connecting(shop, monkeypatch, claim())).status == "awaiting_payout"
    shopify.store.refund(order, [(order.sales[0], Decimal("50.00"))])
    shop.catch_up()
    assert (shop.balance().refunded + shop.balance().in_doubt, shop.exceptions()) == (5000, [])


def test_a_payment_that_a_provider_has_refunded_keeps_its_name_with_no_exception(shopify, shop, monkeypatch):
    order = mugs_and_a_lamp(shopify)
    shop.stripe.add_payment("pi_1001", 7820, "usd")
    imported(shop, order, "stripe", "pi_1001")
    verdict = proposed_before_connecting(shop, monkeypatch, claim())
    assert (shop.pay(verdict).status, shop.exceptions()) == ("succeeded", [])
    assert (shop.at_stripe(), order.refunds) == ([2160], [])


def test_store_credit_is_given_against_a_payment_that_kept_its_old_name(shopify, shop, monkeypatch):
    order = mugs_and_a_lamp(shopify)
    imported(shop, order)
    shop.pay(proposed_before_connecting(shop, monkeypatch, claim()))
    shopify.fail("Refund", "lost")
    verdict = shop.propose(claim(request_id="r2", mug=0, lamp=1, refund_to="store_credit"))
    assert [shop.pay(verdict).status, shop.pay(verdict).status] == ["unknown", "succeeded"]
    shop.catch_up()
    assert (repaid(order), shop.exceptions()) == ([(CREDIT_GATEWAY, "30.00")], [])
    assert (shop.balance().refunded, shop.balance().in_doubt) == (3000, 0)


def test_store_credit_does_not_follow_a_chargeback_of_such_a_payment(shopify, shop, monkeypatch):
    order = mugs_and_a_lamp(shopify)
    imported(shop, order)
    verdict = proposed_before_connecting(shop, monkeypatch, claim(refund_to="store_credit"))
    shopify.store.dispute(order)
    assert (shop.pay(verdict).status, order.refunds) == ("approved", [])
    shop.clock.skip(days=1)
    shop.pay(verdict)
    assert (bool(shop.queue(verdict)), order.refunds) == (True, [])


def test_store_credit_that_cannot_find_its_order_fails_no_refund_to_the_card(shopify, shop, monkeypatch):
    order = mugs_and_a_lamp(shopify, "#2002")
    imported(shop, order, "stripe", "pi_1001")
    to_card = proposed_before_connecting(shop, monkeypatch, claim())
    proposal = claim(request_id="r2", mug=0, lamp=1, refund_to="store_credit")
    assert shop.pay(proposed_before_connecting(shop, monkeypatch, proposal)).status == "failed"
    assert shop.now(to_card).status == "approved"


def test_unsent_goods_that_shopify_cannot_identify_go_to_a_person(shopify, shop):
    order = mugs_and_a_lamp(shopify, sent=False, paid={"gift_card": Decimal("70"), "bogus": Decimal("8.20")})
    verdict = shop.propose(claim("cancellation", mug=2, lamp=1))
    standing = shop.ledger.refunds.get(verdict.refund_id)
    leg = standing.refund.legs[0]
    draft = instruction_for(standing.state, standing.refund, leg, "ledger")
    nameless = tuple(item.model_copy(update={"source_id": None}) for item in draft.items)
    answer = shop.providers["shopify"].prepare(draft.model_copy(update={"items": nameless}))
    assert (isinstance(answer, CannotStopShipping), order.unsent[0].holds) == (True, [])

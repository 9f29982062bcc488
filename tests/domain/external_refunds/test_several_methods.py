"""Telling refunds apart when several methods, and the shop itself, tell of them."""

from datetime import timedelta

import pytest

from ledger.domain.shop_updates.order_versions import record_order
from tests.domain.harness import NOW, Shop
from tests.domain.samples import card, dashboard_refund, gift_card, order

EARLIER, LATER = NOW - timedelta(days=1), NOW + timedelta(minutes=1)


def with_a_total(total):
    shop = Shop()
    shop.given(record_order(shop.state, shop.state.order, (), None, NOW, refunded_total=total))
    return shop


def refunded(shop):
    return shop.state.balance.refunded


def test_a_gift_card_leg_that_a_person_paid_in_stripes_dashboard_counts_once():
    shop = Shop(order(payments=[gift_card(2400), card(2420)]))
    shop.propose()
    shop.advance()
    shop.sign("record_payout", reference="re_dashboard")

    shop.read(dashboard_refund(2160), payment="pi_1", captured=2420)

    assert (shop.had, shop.state.external_refunds) == ((2160, 0), {})


def test_a_payout_is_not_linked_by_its_number_to_another_amount():
    shop = Shop(order(payments=[gift_card(4820)], refunds=[{"reference": "1", "amount": 700}]))

    shop.read(dashboard_refund(200, "1"))

    assert shop.had == (700, 200)


def test_store_credit_is_not_linked_by_a_number_that_the_shop_uses_too():
    shop = Shop(order(refunds=[{"reference": "1", "amount": 700}]))

    shop.read(dashboard_refund(700, "1"), via="store_credit")

    assert shop.had == (700, 700)


def test_a_failure_at_one_method_does_not_hide_anothers_payout_of_that_number():
    shop = Shop(order(payments=[gift_card(4820)]))
    shop.read(dashboard_refund(200, "1"))
    shop.read(dashboard_refund(200, "1", "failed"))

    shop.read(dashboard_refund(700, "1"), via="store_credit")

    assert refunded(shop) == 700


@pytest.mark.parametrize(("started_at", "counted"), [(EARLIER, 0), (LATER, 200)])
def test_only_a_reading_that_began_after_a_failure_can_undo_it(started_at, counted):
    shop = Shop(order(payments=[gift_card(4820)]))
    shop.read(dashboard_refund(200, "1"))
    shop.read(dashboard_refund(200, "1", "failed"))

    shop.read(dashboard_refund(200, "1"), started_at=started_at)

    assert refunded(shop) == counted


def test_a_total_that_a_reading_shows_to_be_two_refunds_counts_once():
    shop = with_a_total(3000)

    shop.read(*(dashboard_refund(amount, f"re_{amount}", created_at=EARLIER) for amount in (1000, 2000)))
    shop.given(record_order(shop.state, shop.state.order, (), None, NOW, refunded_total=3000))

    assert (refunded(shop), shop.state.discrepancies) == (3000, {})


def test_a_refund_made_after_a_total_is_not_in_it():
    shop = with_a_total(1000)

    shop.read(dashboard_refund(1000, created_at=NOW + timedelta(hours=1)))

    assert refunded(shop) == 2000


@pytest.mark.parametrize(("made_at", "raised"), [(EARLIER, ["possible_duplicate"]), (LATER, [])])
def test_store_credit_that_crossed_a_send_to_the_card_goes_to_finance(made_at, raised):
    shop = Shop()
    shop.propose()
    shop.pay()

    shop.read(dashboard_refund(2160, "1", created_at=made_at), via="store_credit")

    assert [each.kind for each in shop.state.discrepancies.values()] == raised

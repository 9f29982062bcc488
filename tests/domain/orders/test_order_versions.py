"""Versions of one order, which may arrive in any order."""

from datetime import timedelta
from itertools import permutations

import pytest

from ledger.domain.common.errors import BadInput
from ledger.domain.order_stream import events as e
from tests.domain.harness import NOW, Shop
from tests.domain.samples import card, items, line, mugs, order, order_of


def version(minutes, **fields):
    return order(updated_at=NOW + timedelta(minutes=minutes), **fields)


VERSIONS = [version(1, status="shipped"), version(2, status="cancelled"), version(3, status="shipped")]


@pytest.mark.parametrize("arriving", list(permutations(VERSIONS)))
def test_the_newest_version_stands_even_if_it_repeats_an_older_one(arriving):
    shop = Shop(arriving[0])
    for data in arriving[1:]:
        shop.record(data)
    assert shop.state.order.status == "shipped"


def test_a_version_of_the_same_second_or_with_no_time_applies():
    shop = Shop(version(1, status="pending"))
    shop.record(version(1, status="shipped"))
    assert shop.state.order.status == "shipped"
    shop.record(order())
    assert (shop.state.order.status, shop.state.updated_at) == ("delivered", NOW + timedelta(minutes=1))


def test_an_older_version_adds_a_deleted_refund_and_restates_none():
    shop = Shop(version(2, refunds=[{"reference": "a", "amount": 300}]))
    shop.record(version(1, refunds=[{"reference": "a", "amount": 100}, {"reference": "b", "amount": 50}]))
    shop.expect("ShopRefundsListed")
    assert shop.had == (300, 50)


def test_a_version_from_the_future_is_refused():
    with pytest.raises(BadInput, match=r"updated_at: .* is in the future"):
        Shop(version(2 * 24 * 60))


def test_a_changed_price_from_a_webhook_is_raised_and_the_rest_of_the_news_is_kept():
    shop = Shop()
    shop.propose()
    news = {"status": "cancelled", "refunds": [{"reference": "a", "amount": 500}], "payments": [card(9000)]}
    edited = order(lines=mugs(unit_price=4000), **news)
    shop.record(edited, keep_terms=True)
    shop.expect(("DiscrepancyRaised", {"kind": "order_changed"}), "OrderRecorded", "ShopRefundsListed")
    raised = shop.events[0]
    assert "lines.0.unit_price" in raised.detail
    assert (shop.state.order.total, shop.state.order.status) == (4820, "cancelled")
    assert shop.balance == (2160, 500, 2160)
    shop.record(edited, keep_terms=True)
    shop.expect()

    shop.publish(damaged={"order_status": ["cancelled"]})
    assert "order_changed" in shop.quote(items=[], shipping=True).reasons
    shop.given([e.DiscrepancyResolved(at=NOW, discrepancy_id=raised.discrepancy_id, by="sam", note="")])
    assert "order_changed" not in shop.quote(items=[], shipping=True).reasons


def test_under_old_terms_a_capture_can_still_fall():
    shop = Shop()
    shop.propose()
    shop.record(order(lines=mugs(unit_price=100), payments=[card(1020)]), keep_terms=True)
    shop.claim()
    shop.expect(("RefundFailed", {"code": "exceeds_refundable"}))


def test_news_in_another_currency_is_refused_whole():
    shop = Shop()
    shop.propose()
    with pytest.raises(BadInput, match="currency"):
        shop.record(order(currency="EUR"), keep_terms=True)


def test_an_order_of_1200_lines_is_quoted_and_refunded_to_the_cent():
    lines = [line(f"sku-{n}", 100 + n, 2, tax=n % 17) for n in range(1200)]
    total = sum(each["unit_price"] * 2 + each["tax"] for each in lines) - 9_999
    shop = Shop(order_of(*lines, paid=total, discount=9_999), auto="100000.00")
    quote = shop.quote(items=items(**{each["line_id"]: 2 for each in lines}))
    shop.confirm(quote.quote_id)
    shop.pay()
    assert (quote.amount, shop.balance) == (total, (0, total, 0))

"""Lines that an edit or an exchange took off an order, and the money that followed."""

import pytest

from refund_ledger.shops import to_record
from tests.shops.exports import INTENT, fulfilment, item, refund, returning_everything, shopify, transaction
from tests.shops.real_orders import ago, claim, new_shop, outcome, update


def order(prices, *refunds, sent=None, **fields):
    numbers = range(1, len(prices) + 1)
    parcel = fulfilment(*((number, 1) for number in sent or numbers), sent=ago(5), arrived=ago(3))
    usual = {
        "line_items": [item(number, f"{price}.00") for number, price in zip(numbers, prices, strict=True)],
        "shipping_lines": [],
        "total_price": f"{sum(prices)}.00",
        "fulfillments": [parcel],
        "refunds": list(refunds),
    }
    return to_record("shopify", shopify(**usual | fields))


def off(number, price):
    return number, 1, f"{price}.00", "0.00"


def cash(number, amount, *lines, **fields):
    return refund(number, transaction(f"{amount}.00"), lines=lines, **fields)


FIFTY_OFF = refund(1, lines=[off(1, 50)])
# Each has the lines' prices, the refunds and the balance, and then what was captured and what is left.
EDITS = {
    "cheaper swap": ([50, 30], [FIFTY_OFF, cash(2, 20)], 0, 50, 30),
    "cheaper exchange in one refund": ([50, 30], [cash(1, 20, off(1, 50))], 0, 50, 30),
    "difference not yet given back": ([50, 30], [FIFTY_OFF], -20, 50, 50),
    "difference given back in two parts": ([50, 30], [FIFTY_OFF, cash(2, 5), cash(3, 15)], 0, 50, 30),
    "cheaper swap and goodwill": ([50, 30], [FIFTY_OFF, cash(2, 20), cash(3, 5)], 0, 50, 25),
    "even swap": ([50, 50], [FIFTY_OFF], 0, 50, 50),
    "even swap and goodwill": ([50, 50], [FIFTY_OFF, cash(2, 5)], 0, 50, 45),
    "dearer swap, paid": ([50, 70], [FIFTY_OFF], 0, 70, 70),
    "dearer swap, not yet paid": ([50, 70], [FIFTY_OFF], 20, 50, 50),
    "two lines in one edit": (
        [30, 30, 40],
        [refund(1, lines=[off(1, 30), off(2, 30)]), cash(2, 60)],
        0,
        100,
        40,
    ),
    "two lines in two edits": (
        [40, 30, 30],
        [refund(1, lines=[off(2, 30)]), refund(2, lines=[off(3, 30)]), cash(3, 60)],
        0,
        100,
        40,
    ),
    "an ordinary refund, less a fee": ([50, 30], [cash(1, 45, off(1, 50))], 0, 80, 35),
}


@pytest.mark.parametrize(("prices", "refunds", "unpaid", "captured", "left"), EDITS.values(), ids=EDITS)
def test_what_was_captured_and_what_is_left(prices, refunds, unpaid, captured, left):
    balance = new_shop(order(prices, *refunds, total_outstanding=f"{unpaid}.00")).state.balance
    assert (balance.captured, balance.refundable) == (captured * 100, left * 100)


@pytest.mark.parametrize("refunds", [[FIFTY_OFF, cash(2, 20)], [cash(1, 20, off(1, 50))]])
def test_the_new_item_is_worth_its_price_and_the_old_one_nothing(refunds):
    record = order([50, 30], *refunds)
    assert ([line.removed for line in record.lines], record.total) == ([1, 0], 3000)
    assert (outcome(record, "1")[0], outcome(record, "2")) == ("block", ("auto", []))
    assert returning_everything(record) == 3000


def test_an_exchange_after_our_refund_changes_only_the_lines_that_it_did_not_draw_on():
    def paid(*amounts):
        return [transaction(each, "sale", gateway="stripe", authorization=INTENT) for each in amounts]

    shop = new_shop(order([10, 25], transactions=paid("35.00")))
    claim(shop, "1")
    shop.pay()
    ours = cash(1, 10, off(1, 10), note=shop.refund_id)
    update(
        shop, order([10, 25, 35], ours, refund(2, lines=[off(2, 25)]), transactions=paid("35.00", "10.00"))
    )

    assert (shop.state.discrepancies, shop.balance) == ({}, (0, 1000, 3500))
    assert claim(shop, "2").tier == "block"
    assert claim(shop, "3").amount == 3500


@pytest.mark.parametrize("names_ours", [True, False])
def test_a_unit_that_staff_take_off_because_we_refunded_it_is_not_removed(names_ours):
    sale = [transaction("35.00", "sale", gateway="stripe", authorization=INTENT)]
    shop = new_shop(order([10, 25], transactions=sale))
    claim(shop, "1")
    shop.pay()
    restocked = refund(1, lines=[off(1, 10)], note=shop.refund_id if names_ours else None)
    update(shop, order([10, 25], restocked, transactions=sale, total_outstanding="-10.00"))

    assert [line.removed for line in shop.state.order.lines] == [0, 0]
    assert (shop.state.discrepancies, shop.balance) == ({}, (0, 1000, 2500))


def test_cancelling_an_order_removes_nothing():
    unsent = {"fulfillments": [], "fulfillment_status": None, "total_outstanding": "-50.00"}
    record = order([50], FIFTY_OFF, cancelled_at=FIFTY_OFF["created_at"], **unsent)
    assert claim(new_shop(record), "1", "cancellation").amount == 5000

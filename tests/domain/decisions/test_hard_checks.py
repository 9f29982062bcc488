import pytest

from tests.domain.harness import Shop
from tests.domain.samples import dispute, items, line, order, order_of


def outcome(verdict):
    return verdict.tier, *verdict.reasons


def test_someone_elses_order_gets_the_same_answer_as_an_unknown_one():
    unknown = Shop(order(order_id="2002")).propose()
    shop = Shop(order(customer_id="bob"))
    assert shop.propose() == unknown
    assert (*outcome(unknown), unknown.refundable, unknown.currency) == ("block", "order_not_found", 0, None)
    shop.expect()


def test_a_request_id_does_not_open_someone_elses_refund():
    shop = Shop()
    shop.propose(request_id="ann-1")
    verdict = shop.propose(request_id="ann-1", customer_id="bob")
    assert (verdict.reasons, verdict.refund_id) == (["order_not_found"], None)


@pytest.mark.parametrize("line_id", ["hat", "shipping", "surplus"])
def test_a_line_that_the_order_lacks_is_invalid(line_id):
    assert outcome(Shop().propose(items=items(mug=1, **{line_id: 1}))) == ("block", "invalid_proposal")


def test_more_units_than_were_bought_are_blocked():
    assert outcome(Shop().propose(items=items(mug=3))) == ("block", "exceeds_refundable")
    assert outcome(Shop().propose(items=items(mug=2))) == ("auto",)


def test_a_sum_above_the_balance_is_blocked():
    shop = Shop()
    assert outcome(shop.propose(reason="goodwill", items=[], amount=4821)) == ("block", "exceeds_refundable")
    assert outcome(shop.propose(reason="goodwill", items=[], amount=4820)) == ("auto",)
    assert outcome(shop.propose(reason="goodwill", items=[], amount=1)) == ("block", "exceeds_refundable")


def test_units_held_for_a_review_cannot_be_refunded_again():
    shop = Shop()
    shop.propose(reason="checked")
    assert outcome(shop.propose(items=items(mug=2))) == ("block", "already_refunded")
    assert outcome(shop.propose(items=items(mug=1))) == ("review", "repeated_claim")


def test_shipping_comes_back_once():
    shop = Shop()
    shop.propose(shipping=True)
    assert outcome(shop.propose(items=[], shipping=True)) == ("block", "already_refunded")


def test_a_free_gift_may_come_back_with_the_rest():
    shop = Shop(order_of(line("mug", 2000), line("gift", 0), paid=2000))
    assert shop.propose(items=items(gift=1, mug=1)).amount == 2000


def test_an_order_with_no_payment_has_nothing_to_refund():
    assert outcome(Shop(order(payments=[])).propose()) == ("block", "exceeds_refundable")


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        ("open", ("block", "disputed")),
        ("lost", ("block", "disputed")),
        ("inquiry", ("auto",)),
        ("won", ("auto",)),
    ],
)
def test_only_an_open_or_lost_dispute_blocks(status, expected):
    shop = Shop()
    shop.read(disputes=[dispute(status, amount=100)])
    assert outcome(shop.propose()) == expected

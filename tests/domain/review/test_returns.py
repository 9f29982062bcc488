import pytest

from tests.domain.harness import Shop
from tests.domain.samples import items, line, order_of


def awaiting_two_mugs(**fields):
    shop = Shop(returns={"rma_days": 30})
    shop.propose(reason="unwanted", items=items(mug=2), **fields)
    return shop


def test_money_is_held_and_not_sent_until_the_goods_are_back():
    shop = awaiting_two_mugs()
    assert (shop.verdict.status, shop.refund.queue, shop.balance) == (
        "awaiting_return",
        "goods",
        (4320, 0, 500),
    )
    assert shop.verdict.rma in shop.verdict.message
    shop.claim()
    shop.expect()
    shop.sign("receive", role="reviewer")
    shop.expect("CommandAccepted", ("ReturnReceived", {"amount": 4320}))
    shop.pay()
    assert shop.verdict.status == "succeeded"


def test_goods_are_asked_for_only_after_the_review():
    shop = Shop(auto="1.00")
    assert shop.propose(reason="unwanted").rma is None
    assert shop.sign("receive") == "wrong_status"
    shop.sign("approve")
    shop.expect("CommandAccepted", "RefundApproved", "ReturnRequested")


def test_asking_for_a_cent_less_does_not_keep_the_goods():
    assert awaiting_two_mugs(amount=4319).verdict.status == "awaiting_return"


def test_a_short_return_pays_for_what_arrived_and_releases_the_rest():
    shop = awaiting_two_mugs(shipping=True)
    shop.sign("receive", items=items(mug=1))
    assert (shop.verdict.amount, shop.state.left["line:mug"][:3]) == (2660, (1, 2160, 160))


def test_a_line_that_did_not_arrive_is_released_whole():
    shop = Shop(order_of(line("a", 600), line("b", 400), paid=1000))
    shop.propose(reason="unwanted", items=items(a=1, b=1))
    shop.sign("receive", items=items(b=1))
    assert (shop.verdict.amount, shop.propose(items=items(a=1)).amount) == (400, 600)


def test_a_short_return_loses_shipping_that_came_with_the_whole_order():
    shop = Shop(damaged={"return_required": True, "shipping": "with_whole_order"})
    assert shop.propose(items=items(mug=2)).amount == 4820
    shop.sign("receive", items=items(mug=1))
    assert shop.verdict.amount == 2160


def test_a_short_return_still_deducts_an_earlier_partial():
    shop = Shop()
    shop.propose(amount=500)
    shop.wait(days=1)
    shop.propose(reason="unwanted", items=items(mug=2))
    shop.sign("receive", items=items(mug=1))
    assert (shop.verdict.amount, shop.propose().amount) == (1660, 2160)


def test_a_short_return_that_is_worth_nothing_can_still_be_cancelled():
    shop = Shop()
    shop.propose(items=items(mug=2), amount=3000)
    shop.wait(days=1)
    shop.propose(reason="unwanted", items=items(mug=2))
    assert (shop.sign("receive", items=items(mug=1)), shop.sign("cancel")) == ("nothing_to_pay", None)


@pytest.mark.parametrize("arrived", [items(mug=3), items(hat=1), items(mug=1) * 2])
def test_goods_that_were_not_expected_are_refused(arrived):
    assert awaiting_two_mugs().sign("receive", items=arrived) == "not_expected"


def test_goods_are_received_once():
    shop = awaiting_two_mugs()
    shop.sign("receive", items=items(mug=1))
    assert shop.sign("receive", items=items(mug=1)) == "wrong_status"


def test_a_return_that_never_comes_expires():
    shop = awaiting_two_mugs()
    shop.wait(days=29, hours=23)
    shop.advance()
    shop.expect()
    shop.wait(hours=1)
    shop.advance()
    shop.expect(("RefundExpired", {"waiting_for": "goods"}))
    assert shop.balance == (0, 0, 4820)

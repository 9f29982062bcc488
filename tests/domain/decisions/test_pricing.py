from ledger.domain.orders.provider import Refusal
from ledger.domain.orders.shares import Breakdown
from tests.domain.harness import Shop
from tests.domain.samples import card, gift_card, items, line, order, order_of, split_order


def shares(shop):
    return {share.part: share.amount for share in shop.refund.shares}


def worth(shop, **quantities):
    return shop.quote(items=items(**quantities), additional=True).amount


def three_mugs(**fields):
    return order_of(line("mug", 2000, 3), paid=6000, **fields)


def test_the_last_unit_takes_the_last_cent_whatever_was_released_in_between():
    shop = Shop(order_of(line("mug", 400, 3, discount=200), paid=1000))
    first = shop.propose()
    second = shop.propose(additional=True)
    shop.sign("cancel", first.refund_id)
    rest = shop.propose(items=items(mug=2))
    assert (second.amount, rest.amount, rest.refundable) == (333, 667, 0)


def test_an_amount_above_the_value_is_blocked_with_the_maximum():
    verdict = Shop().propose(amount=2161)
    assert (verdict.tier, verdict.reasons, verdict.maximum) == ("block", ["exceeds_refundable"], 2160)


def test_an_amount_equal_to_the_value_takes_the_units():
    shop = Shop()
    shop.propose(amount=2160)
    assert shop.state.left["line:mug"].units == 1


def test_a_partial_refund_uses_money_and_leaves_the_units():
    shop = Shop()
    assert shop.propose(amount=500).amount == 500
    assert (worth(shop, mug=1), worth(shop, mug=2)) == (2160 - 500, 4320 - 500)


def test_repeated_partials_on_one_mug_never_add_up_to_two():
    shop = Shop()
    amounts = [shop.propose(amount=amount).amount for amount in (1000, 999, 998, 161)]
    assert amounts == [1000, 999, 0, 161]


def test_a_partial_is_deducted_once():
    shop = Shop(three_mugs())
    shop.propose(amount=500)
    assert [shop.propose(additional=True).amount for _ in range(3)] == [1500, 2000, 2000]


def test_a_released_partial_is_not_deducted():
    shop = Shop()
    shop.propose(amount=500)
    shop.sign("cancel")
    assert worth(shop, mug=1) == 2160


def test_a_unit_that_partials_have_covered_is_worth_nothing():
    shop = Shop()
    shop.propose(items=items(mug=2), amount=3000)
    assert shop.propose().reasons == ["already_refunded"]
    assert worth(shop, mug=2) == 1320


def test_approving_less_settles_the_units_and_the_line_is_then_worth_its_money_left():
    shop = Shop()
    shop.propose(reason="checked", items=items(mug=2))
    shop.sign("approve", approved=4000)
    assert shop.state.left["line:mug"].units == 0
    assert worth(shop, mug=1) == 320


def test_a_value_is_capped_at_what_the_payments_have_left():
    shop = Shop(order(payments=[card(3000)]))
    assert shop.propose(items=items(mug=2), amount=3001).maximum == 3000
    assert shop.propose(items=items(mug=2)).amount == 3000


def test_a_sum_takes_an_overpayment_first_and_is_then_spread_by_what_each_has_left():
    shop = Shop(order_of(line("a", 3000), line("b", 4000), paid=8000, shipping={"price": 500}))
    shop.propose(items=items(b=1), amount=3000)
    shop.propose(reason="goodwill", items=[], amount=1001)
    assert shares(shop) == {"line:a": 334, "line:b": 111, "shipping": 56, "surplus": 500}


def test_a_sum_lowers_every_unit_alike():
    shop = Shop(three_mugs())
    shop.propose(reason="goodwill", items=[], amount=300)
    assert worth(shop, mug=1) == 1900


def test_a_refund_carries_net_tax_and_shipping():
    shop = Shop(order(shipping={"price": 500, "tax": 40}, payments=[card(4860)]))
    shop.propose(shipping=True)
    assert Breakdown.of(shop.refund.shares) == Breakdown(net=2000, tax=200, shipping=500)


def test_tax_is_taken_from_what_is_left_so_that_it_sums_exactly():
    shop = Shop(order_of(line("mug", 100, 3, tax=50), paid=300, tax_included=True))
    for _ in range(3):
        shop.propose(additional=True)
    assert [refund.shares[0].tax for refund in shop.state.refunds.values()] == [16, 17, 17]


def test_shipping_can_come_back_by_itself_with_the_last_unit():
    shop = Shop(damaged={"shipping": "with_whole_order"})
    assert [shop.propose(additional=True).amount for _ in range(2)] == [2160, 2660]


def test_legs_follow_the_payments_in_order_up_to_what_each_has_left():
    shop = Shop(order(payments=[card(0, "pi_0"), card(3000), gift_card(1820)]))
    first, second = shop.propose(), shop.propose(shipping=True)
    assert [(leg.provider, leg.amount) for leg in first.legs] == [("stripe", 2160)]
    assert [(leg.provider, leg.amount) for leg in second.legs] == [("stripe", 840), ("manual", 1820)]


def test_a_failed_leg_releases_only_its_money_and_the_units_stay_taken():
    shop = Shop(split_order())
    shop.propose(items=items(coat=1))
    shop.pay(leg=1)
    shop.claim(leg=2)
    shop.answer(Refusal(code="declined"), leg=2)
    assert (shop.verdict.status, shop.balance) == ("partially_paid", (0, 7000, 2000))
    assert shop.state.left["line:coat"][:2] == (0, 2000)


def test_a_percentage_is_of_what_was_paid_and_leaves_the_units():
    shop = Shop(damaged={"max_percent": 20})
    assert shop.propose(items=items(mug=2), amount=865).maximum == 864
    assert shop.propose(items=items(mug=2)).amount == 864
    assert shop.propose(reason="checked", items=items(mug=2)).amount == 4320 - 864


def test_a_percentage_is_rounded_down_once_for_the_whole_request():
    shop = Shop(order_of(line("a", 1999), line("b", 999), paid=2998), damaged={"max_percent": 20})
    assert shop.propose(items=items(a=1, b=1)).amount == 599


def test_asking_again_does_not_earn_another_percentage():
    shop = Shop(damaged={"max_percent": 20})
    shop.propose(items=items(mug=2))
    shop.wait(days=2)
    assert shop.propose(items=items(mug=2)).reasons == ["exceeds_refundable"]


def test_regrouping_the_lines_does_not_earn_another_percentage():
    shop = Shop(order_of(line("a", 1000), line("b", 1000), paid=2000), damaged={"max_percent": 20})
    asked = [items(a=1), items(a=1, b=1), items(b=1)]
    assert [shop.propose(items=each).amount for each in asked] == [200, 200, 0]


def test_a_partial_that_an_outside_refund_made_up_is_not_deducted_again():
    shop = Shop(three_mugs())
    shop.propose(amount=500)
    shop.record(three_mugs(refunds=[{"reference": "r1", "amount": 1500, "items": items(mug=1)}]))
    assert worth(shop, mug=1) == 2000


def test_a_partial_that_an_exception_made_up_is_not_deducted_again():
    shop = Shop(three_mugs())
    released = shop.propose(amount=500)
    blocked = shop.propose(reason="because")
    shop.sign("cancel", released.refund_id)
    shop.propose(amount=500)
    assert shop.sign("exception", blocked.refund_id) is None
    assert worth(shop, mug=1) == 2000

import pytest

from activities.providers.known import TRAITS
from ledger.domain.common.errors import BadInput
from ledger.domain.policy.policy_file import parse_policy
from ledger.domain.projections.bookings import evolve_and_book
from tests.domain.harness import Shop
from tests.domain.samples import card, gift_card, items, order, split_order

METHODS = {"refund_to": ["store_credit", "gift_card"]}


@pytest.fixture
def shop():
    return Shop(damaged=METHODS)


def test_store_credit_draws_on_the_payment_and_says_what_it_is(shop):
    verdict = shop.propose(refund_to="Store_Credit")
    plan = shop.leg().plan
    assert (plan.payment, plan.to, plan.provider) == ("pi_1", "store_credit", "manual")
    assert (verdict.tier, verdict.refund_to, shop.balance) == ("auto", "store_credit", (2160, 0, 2660))
    assert "21.60 as store credit" in verdict.message
    assert shop.propose(items=items(mug=2)).reasons == ["already_refunded"]


@pytest.mark.parametrize(
    "asked", [{"refund_to": "paypal"}, {"refund_to": "store_credit", "reason": "checked"}]
)
def test_a_method_that_the_reason_does_not_allow_is_a_hard_block_and_no_strike(shop, asked):
    assert (shop.propose(**asked).reasons, shop.customer_events) == (["refund_to_not_allowed"], [])
    assert shop.sign("exception") == "hard_block"


def test_an_exception_keeps_the_method():
    shop = Shop(damaged=METHODS | {"window_days": 1})
    shop.propose(refund_to="store_credit")
    assert (shop.sign("exception"), shop.leg().plan.to) == (None, "store_credit")


def test_a_quote_and_its_confirmation_keep_the_method(shop):
    quote = shop.quote(refund_to="store_credit")
    assert "as store credit" in quote.message
    assert shop.confirm(quote.quote_id).refund_to == "store_credit"


def test_asking_again_for_cash_pays_nothing_more(shop):
    first = shop.propose("one", refund_to="store_credit")
    assert shop.propose("one").reasons == ["request_conflict"]
    assert shop.propose("two") == shop.propose("two") == first


def test_a_retry_keeps_the_method(shop):
    shop.propose(refund_to="store_credit")
    shop.advance()
    shop.sign("resolve", outcome="unpaid")
    shop.sign("retry")
    assert (shop.leg(2).plan.to, shop.leg(2).plan.provider) == ("store_credit", "manual")


def test_only_what_leaves_its_own_method_is_booked_as_credit():
    shop = Shop(split_order(payments=[card(7000), gift_card(2000)]), damaged=METHODS)
    shop.propose(items=items(coat=1), refund_to="gift_card")
    shop.advance()
    for number in (1, 2):
        shop.sign("record_payout", reference=f"gc-{number}", leg_id=shop.leg(number).plan.leg_id)
    paid = [(b.provider, b.amount) for b in evolve_and_book(None, shop.stream)[1] if b.kind == "paid"]
    assert paid == [("credit:gift_card", 7000), ("gift_card", 2000)]


def test_cash_that_the_shop_lists_after_store_credit_is_a_doubt(shop):
    shop.propose(refund_to="store_credit")
    shop.advance()
    shop.sign("record_payout", reference="credit-1")
    shop.record(order(refunds=[{"reference": "shop-1", "amount": 2160}]))
    assert shop.had == (2160, 2160)


@pytest.mark.parametrize("method", ["stripe", "Manual"])
def test_a_policy_cannot_name_a_provider_as_a_method(method):
    with pytest.raises(BadInput, match=r"reasons\.damaged\.refund_to\.0"):
        parse_policy(f'[reasons.damaged]\nrefund_to = ["{method}"]', TRAITS)

from datetime import timedelta

import pytest

from tests.domain.harness import NOW, Shop
from tests.domain.samples import dispute, items, order


def test_a_quote_names_the_amount_and_tier_and_holds_nothing():
    shop = Shop(auto="1.00", returns={"quote_minutes": 15})
    quote = shop.quote()
    shop.expect(("QuoteIssued", {"amount": 2160}))
    assert (quote.eligible, quote.amount, quote.tier) == (True, 2160, "review")
    assert (quote.expires_at, shop.balance) == (NOW + timedelta(minutes=15), (0, 0, 4820))


def test_a_declined_quote_is_recorded_and_is_no_strike():
    shop = Shop(damaged={"window_days": 1})
    quote = shop.quote()
    shop.expect(("ProposalRefused", {"codes": ("window_expired",)}))
    assert (quote.eligible, quote.quote_id, shop.customer.strikes) == (False, None, ())


def test_a_quote_reveals_nothing_about_someone_elses_order():
    assert Shop(order(customer_id="bob")).quote() == Shop(order(order_id="2002")).quote()


def test_what_was_just_refunded_is_not_quoted_again():
    shop = Shop()
    shop.propose()
    assert shop.quote().reasons == ["already_requested"]


def test_confirming_makes_one_refund_however_often_and_late_it_is_repeated():
    shop = Shop()
    quote = shop.quote()
    verdict = shop.confirm(quote.quote_id)
    assert (verdict.tier, verdict.amount, shop.refund.request.request_id) == ("auto", 2160, quote.quote_id)
    shop.wait(days=2)
    assert shop.confirm(quote.quote_id) == verdict
    shop.expect()


def test_two_quotes_for_one_thing_make_one_refund():
    shop = Shop()
    first, second = shop.quote(), shop.quote()
    assert shop.confirm(first.quote_id) == shop.confirm(second.quote_id)


@pytest.mark.parametrize(("seconds", "reasons"), [(899, []), (900, ["quote_invalid"])])
def test_a_quote_expires(seconds, reasons):
    shop = Shop(returns={"quote_minutes": 15})
    quote = shop.quote()
    shop.wait(seconds=seconds)
    assert shop.confirm(quote.quote_id).reasons == reasons


@pytest.mark.parametrize(
    "wrong", [{"quote_id": "qt_0"}, {"customer_id": "bob"}, {"conversation_id": "other"}]
)
def test_a_quote_belongs_to_its_customer_and_conversation(wrong):
    shop = Shop()
    right = {"quote_id": shop.quote(conversation_id="chat").quote_id, "conversation_id": "chat"}
    verdict = shop.confirm(**right | wrong)
    assert (verdict.reasons, verdict.order_id, verdict.refundable) == (["quote_invalid"], None, 0)
    assert shop.confirm(**right).tier == "auto"


def test_a_quote_is_stale_once_its_amount_would_differ():
    shop = Shop()
    quote = shop.quote(items=items(mug=2))
    shop.propose(amount=100)
    assert shop.confirm(quote.quote_id).reasons == ["quote_invalid"]


def test_a_quoted_tier_is_no_promise():
    shop = Shop()
    quote = shop.quote()
    shop.pause()
    assert (quote.tier, shop.confirm(quote.quote_id).tier) == ("auto", "review")


def test_a_confirmation_faces_the_hard_checks_again():
    shop = Shop()
    quote = shop.quote()
    shop.read(disputes=[dispute("open")])
    assert shop.confirm(quote.quote_id).reasons == ["disputed"]

import pytest

from ledger.domain.common.errors import Refused
from ledger.domain.streams import customer
from tests.domain.harness import Shop
from tests.domain.samples import dispute, items, order

TWO_STRIKES = {"max_failed_proposals": 2, "window_days": 30}


def strikes(shop):
    return [strike.code for strike in shop.customer.strikes]


def flagged_shop():
    shop = Shop(customers=TWO_STRIKES)
    shop.propose(amount=9999)
    shop.propose(reason="because")
    return shop


def test_someone_elses_order_is_a_strike_and_an_unknown_one_is_not():
    shop = Shop(order(customer_id="bob"))
    shop.propose(order_id="2002")
    assert [type(event).__name__ for event in shop.customer_events] == ["ProposalTurnedAway"]
    shop.propose()
    assert strikes(shop) == ["order_not_found"]


def test_a_strike_counts_once_per_order_and_reason_code():
    shop = Shop()
    shop.propose(amount=9999)
    shop.propose(amount=9998)
    shop.propose(reason="because")
    shop.propose(reason="just because")
    assert strikes(shop) == ["exceeds_refundable", "unknown_reason"]


def test_repeats_slips_reviews_and_disputes_are_not_strikes():
    shop = Shop()
    shop.propose(request_id="first", reason="checked", items=items(mug=2))
    assert shop.propose(request_id="first").reasons == ["request_conflict"]
    assert shop.propose().reasons == ["already_refunded"]
    assert shop.propose(items=items(hat=1)).reasons == ["invalid_proposal"]
    shop.read(disputes=[dispute("open")])
    assert shop.propose(items=[], shipping=True).reasons == ["disputed"]
    assert strikes(shop) == []


def test_one_strike_short_of_the_limit_changes_nothing():
    shop = Shop(customers=TWO_STRIKES)
    shop.propose(amount=9999)
    assert shop.propose().tier == "auto"


def test_the_last_strike_flags_the_customer_and_blocks_even_a_good_proposal():
    shop = flagged_shop()
    assert [type(event).__name__ for event in shop.customer_events] == ["StrikeRecorded", "CustomerFlagged"]
    verdict = shop.propose()
    assert (verdict.tier, verdict.reasons) == ("block", ["fraud_flag"])


@pytest.mark.parametrize(("days", "flagged"), [(29, True), (30, False)])
def test_only_strikes_in_the_window_count(days, flagged):
    shop = Shop(customers=TWO_STRIKES)
    shop.propose(amount=9999)
    shop.wait(days=days)
    shop.propose(reason="because")
    assert shop.customer.flagged is flagged


def test_a_flag_stays_until_a_person_lifts_it_with_its_strikes():
    shop = flagged_shop()
    shop.wait(days=365)
    assert shop.propose().reasons == ["fraud_flag"]
    (lifted,) = customer.unflag(shop.customer, shop.now)
    shop.customer = customer.evolve(shop.customer, lifted)
    assert (shop.propose().tier, strikes(shop)) == ("auto", [])
    with pytest.raises(Refused):
        customer.unflag(shop.customer, shop.now)


def test_a_looping_agent_cannot_grow_a_customers_stream_without_bound():
    shop = Shop()
    for _ in range(customer.MAX_TURNED_AWAY_PER_DAY):
        shop.propose(order_id="2002")
    assert shop.propose(order_id="2002").reasons == ["order_not_found"]
    assert shop.customer_events == []
    shop.wait(days=1)
    shop.propose(order_id="2002")
    assert len(shop.customer_events) == 1

import pytest

from ledger.domain.decisions import proposals
from tests.domain.harness import Shop
from tests.domain.samples import PHOTO, items, line, order_of

DIFFERENCES = [{"items": items(mug=2)}, {"reason": "checked"}, {"amount": 100}, {"shipping": True}]


def test_the_same_request_id_returns_the_first_verdict_as_it_now_stands():
    shop = Shop()
    first = shop.propose(request_id="a")
    shop.pay()
    shop.wait(days=90)
    again = shop.propose(request_id="a", summary="Other words")
    shop.expect()
    assert (again.refund_id, again.status) == (first.refund_id, "succeeded")


def test_a_blocked_request_id_stays_blocked_and_a_new_one_is_judged_afresh():
    shop = Shop(damaged={"evidence": ["photo"]})
    shop.propose(request_id="a")
    assert shop.propose(request_id="a", evidence=PHOTO).reasons == ["evidence_missing"]
    assert shop.propose(request_id="b", evidence=PHOTO).tier == "auto"


@pytest.mark.parametrize("difference", DIFFERENCES)
def test_a_request_id_reused_for_something_else_is_a_conflict_recorded_once(difference):
    shop = Shop()
    shop.propose(request_id="a")
    verdict = shop.propose(request_id="a", **difference)
    shop.expect(("ProposalRefused", {"codes": ("request_conflict",)}))
    assert (verdict.tier, verdict.reasons, shop.balance) == ("block", ["request_conflict"], (2160, 0, 2660))
    assert shop.propose(request_id="a", **difference) == verdict
    shop.expect()


@pytest.mark.parametrize("spelling", [{}, {"amount": 2160}])
def test_a_new_request_id_for_the_same_thing_returns_that_refund(spelling):
    shop = Shop()
    first = shop.propose()
    assert shop.propose(**spelling) == first
    shop.expect(("ProposalRepeated", {"refund_id": first.refund_id}))


def test_the_order_of_items_does_not_hide_a_repeat():
    shop = Shop(order_of(line("a", 100, 2), line("b", 100, 2), paid=400))
    assert shop.propose(items=items(a=1, b=1)) == shop.propose(items=items(b=1, a=1))


@pytest.mark.parametrize("difference", DIFFERENCES[1:])
def test_another_reason_amount_or_subject_is_another_refund(difference):
    shop = Shop()
    assert shop.propose().refund_id != shop.propose(**difference).refund_id


@pytest.mark.parametrize(("seconds", "refunds"), [(86_399, 1), (86_400, 2)])
def test_a_repeat_is_recognised_for_24_hours(seconds, refunds):
    shop = Shop()
    shop.propose()
    shop.pay()
    shop.wait(seconds=seconds)
    shop.propose()
    assert len(shop.state.refunds) == refunds


def test_a_repeats_own_id_keeps_its_answer_after_24_hours():
    shop = Shop()
    first = shop.propose()
    shop.propose(request_id="again")
    shop.wait(days=2)
    assert shop.propose(request_id="again") == first


def test_a_released_refund_can_be_asked_for_again():
    shop = Shop()
    first = shop.propose()
    shop.sign("cancel")
    second = shop.propose()
    assert (second.refund_id != first.refund_id, second.status) == (True, "approved")


def test_an_additional_refund_is_reviewed():
    shop = Shop()
    shop.propose()
    verdict = shop.propose(additional=True)
    assert (verdict.tier, verdict.reasons, shop.balance) == (
        "review",
        ["additional_refund", "repeated_claim"],
        (4320, 0, 500),
    )


def test_requests_on_one_order_are_bounded_and_old_ones_still_answer(monkeypatch):
    monkeypatch.setattr(proposals, "MAX_REQUESTS_PER_ORDER", 2)
    shop = Shop()
    first = shop.propose(request_id="a")
    shop.propose()
    assert shop.propose(amount=1).reasons == ["too_many_requests"]
    shop.expect()
    assert shop.propose(request_id="a") == first

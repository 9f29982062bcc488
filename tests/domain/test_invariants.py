"""The invariants are a second guard, so these tests hand them events that no rule would decide."""

import pytest

from ledger.domain.common.errors import InvariantBroken
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.invariants import evolve_checked
from ledger.domain.order_stream.refund import LegPlan
from ledger.domain.orders.shares import Share
from tests.domain.harness import NOW, Shop
from tests.domain.samples import card, order


def sized(kind, shop, amount, share=None, tax=0):
    leg = LegPlan(leg_id="leg", provider="stripe", payment="pi_1", start=0, amount=amount)
    shares = (Share(part="line:mug", amount=share or amount, tax=tax),)
    return kind(at=NOW, refund_id=shop.refund_id, amount=amount, shares=shares, legs=(leg,))


@pytest.mark.parametrize(
    ("captured", "hold", "complaint"),
    [
        (4820, {"amount": 4321}, "more than was paid"),
        (1000, {"amount": 1001}, "more than was paid"),
        (4820, {"amount": 100, "share": 99}, "do not add up"),
        (4820, {"amount": 100, "tax": 101}, "impossible tax"),
    ],
)
def test_a_hold_must_fit_and_add_up(captured, hold, complaint):
    shop = Shop(order(payments=[card(captured), card(4820, "pi_2")]))
    shop.propose(reason="because")
    with pytest.raises(InvariantBroken, match=complaint):
        shop.given([sized(e.RefundHeld, shop, **hold)])


def test_a_refund_under_review_can_neither_grow_nor_be_paid():
    shop = Shop()
    shop.propose(reason="checked")
    with pytest.raises(InvariantBroken, match="grew"):
        shop.given([sized(e.RefundCut, shop, 2161)])
    with pytest.raises(InvariantBroken, match="without approval"):
        shop.given([e.PayoutRequested(at=NOW, refund_id=shop.refund_id, leg_id=shop.leg().plan.leg_id)])


def test_money_that_may_have_been_sent_is_never_released_by_time():
    shop = Shop()
    shop.propose()
    shop.claim()
    with pytest.raises(InvariantBroken, match="after a send"):
        shop.given([e.RefundExpired(at=NOW, refund_id=shop.refund_id, waiting_for="review")])


def test_a_stream_starts_with_its_order():
    with pytest.raises(InvariantBroken):
        evolve_checked(None, e.PaymentRead(at=NOW, payment="pi_1"))

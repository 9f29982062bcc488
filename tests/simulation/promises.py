"""The promises, checked against what Stripe holds and what people did, not against the ledger's own word."""

from collections import Counter


def is_live(refund):
    return refund["status"] not in ("failed", "canceled")


def ours_at_stripe(world):
    """Refunds that the ledger sent, each with its leg. Those that a restore made it forget are left out."""
    legs = {leg.plan.leg_id: (refund, leg) for refund in world.state.refunds.values() for leg in refund.legs}
    for sent in world.stripe.refunds():
        if "ledger_leg_id" in sent["metadata"] and sent["id"] not in world.forgotten:
            assert sent["metadata"]["ledger_leg_id"] in legs, "Stripe paid a leg that does not exist"
            yield sent, *legs[sent["metadata"]["ledger_leg_id"]]


def check_always(world):
    sends, stretches, paid = Counter(), Counter(), Counter()
    for sent, refund, leg in ours_at_stripe(world):
        leg_id = leg.plan.leg_id
        sends[leg_id] += 1
        assert sends[leg_id] == 1, f"{leg_id} was paid twice"
        assert sent["amount"] == leg.plan.amount, f"{leg_id} was paid another amount"
        # Stripe completing a 500 after a person called it unpaid can only be detected.
        if is_live(sent) and leg_id not in world.called_unpaid:
            assert leg.holds_money, f"{leg_id} was sent, and its money was released"
            stretches[refund.refund_id, leg.plan.start] += 1
            assert stretches[refund.refund_id, leg.plan.start] == 1, f"{refund.refund_id} was paid twice"
            paid[refund.refund_id] += sent["amount"]
    for refund_id, amount in paid.items():
        assert amount <= world.approved.get(refund_id, 0), f"{refund_id} was paid without approval"
    _check_within_what_was_paid(world)


def _check_within_what_was_paid(world):
    order, by_payment, by_part = world.state.order, Counter(), Counter()
    for refund in world.state.refunds.values():
        for leg in refund.legs:
            is_outside_fact = leg.receipt is not None and (
                world.called_unpaid or world.forgotten or leg.is_manual
            )
            if leg.holds_money and not is_outside_fact:
                by_payment[leg.plan.payment] += leg.plan.amount
                by_part.update({share.part: share.amount for share in refund.shares_of(leg.plan)})
    assert all(by_payment[p.reference] <= p.captured for p in order.payments), "a payment is over-held"
    assert all(by_part[name] <= part.paid for name, part in order.parts.items()), "a line is over-held"


def check_in_the_end(world):
    """Once Stripe behaves and every timer has run."""
    state = world.state
    for refund in state.refunds.values():
        assert not refund.is_open or refund.queue, f"{refund.refund_id} is {refund.status} and in no queue"
        if refund.status in ("failed", "reversed", "partially_paid"):
            assert refund.queue == "owed", f"{refund.refund_id} is owed and in no queue"
    for sent, _, leg in ours_at_stripe(world):
        assert leg.receipt and leg.receipt.reference == sent["id"], f"{sent['id']} is not recorded on its leg"
        assert leg.holds_money == is_live(sent), f"{sent['id']} is {sent['status']}; its leg is {leg.status}"
    for card in world.cards:
        legs = [
            leg
            for refund in state.refunds.values()
            for leg in refund.legs
            if leg.plan.payment == card.reference
        ]
        recorded = sum(leg.plan.amount for leg in legs if leg.receipt and leg.holds_money)
        recorded += sum(
            outside.amount for outside in state.outside.values() if outside.payment == card.reference
        )
        at_stripe = sum(sent["amount"] for sent in world.stripe.refunds(card.reference) if is_live(sent))
        assert recorded == at_stripe, f"the ledger has {recorded} on {card.reference}; Stripe has {at_stripe}"
    for refund in state.refunds.values():
        paid = Counter(leg.plan.start for leg in refund.legs if leg.receipt and leg.holds_money)
        assert max(paid.values(), default=0) < 2 or state.discrepancies, (
            "paid twice, and finance was not told"
        )
    assert min(payment.left for payment in state.payments.values()) >= 0 or state.discrepancies, (
        "overdrawn in silence"
    )

"""The promises, checked against the providers' books and what people did, not the ledger's own word."""

from collections import Counter


def ours(world):
    """Refunds that the ledger sent, each with its leg. Those that a restore made it forget are left out."""
    legs = {leg.plan.leg_id: (refund, leg) for refund in world.state.refunds.values() for leg in refund.legs}
    for sent in world.sent():
        if sent.leg_id and sent.name not in world.forgotten:
            assert sent.leg_id in legs, f"{sent.name} paid a leg that does not exist"
            yield sent, *legs[sent.leg_id]


def check_always(world):
    sends, stretches, paid, by_payment = Counter(), Counter(), Counter(), Counter()
    for sent, refund, leg in ours(world):
        leg_id = leg.plan.leg_id
        sends[leg_id] += 1
        assert sends[leg_id] == 1, f"{leg_id} was paid twice"
        assert sent.amount == leg.plan.amount, f"{leg_id} was paid another amount"
        method = refund.request.refund_to or world.state.payment(leg.plan.payment).provider
        assert (sent.payment, sent.method) == (leg.plan.payment, method), f"{leg_id} was paid another way"
        # Stripe completing a 500 after a person called it unpaid can only be detected. At WooCommerce,
        # only that person could have known.
        if sent.is_live and leg_id not in world.called_unpaid:
            assert leg.holds_money, f"{leg_id} was sent, and its money was released"
            stretches[refund.refund_id, leg.plan.start] += 1
            assert stretches[refund.refund_id, leg.plan.start] == 1, f"{refund.refund_id} was paid twice"
            paid[refund.refund_id] += sent.amount
            by_payment[sent.payment] += sent.amount
    for refund_id, amount in paid.items():
        assert amount <= world.approved.get(refund_id, 0), f"{refund_id} was paid without approval"
    for reference, amount in by_payment.items():
        assert amount <= world.state.payment(reference).captured, f"{reference} gave back more than it took"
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
    """Once the providers behave and every timer has run."""
    state = world.state
    for refund in state.refunds.values():
        assert not refund.is_open or refund.queue, f"{refund.refund_id} is {refund.status} and in no queue"
        # A restore may have lost its first life, whose payment the shop still lists under its id.
        earlier = [
            s for s in world.sent() if s.name in world.forgotten and refund.refund_id in (s.leg_id or "")
        ]
        was_paid = refund.paid_elsewhere and sum(s.amount for s in earlier if s.is_live) >= refund.amount
        if refund.status in ("failed", "reversed", "partially_paid") and not was_paid:
            assert refund.queue == "owed", f"{refund.refund_id} is owed and in no queue"
    for sent, _, leg in ours(world):
        if sent.is_hidden:
            continue  # `check_always` has shown that its money is still held.
        assert leg.receipt and leg.receipt.reference == sent.reference, (
            f"{sent.name} is not recorded on its leg"
        )
        assert leg.holds_money == sent.is_live, f"{sent.name} is {sent.status}; its leg is {leg.status}"
    _check_counted_once(world)
    if world.books:
        world.books.check_balances()
    for refund in state.refunds.values():
        paid = Counter(leg.plan.start for leg in refund.legs if leg.receipt and leg.holds_money)
        assert max(paid.values(), default=0) < 2 or state.discrepancies, (
            "paid twice, and finance was not told"
        )
    assert min(payment.left for payment in state.payments.values()) >= 0 or state.discrepancies, (
        "overdrawn in silence"
    )


def _check_counted_once(world):
    """The ledger has exactly what each provider's books have, and an export adds nothing to that."""
    state, everything = world.state, [sent for sent in world.sent() if not sent.is_hidden]
    recorded, in_the_books = Counter(), Counter()
    for leg in (leg for refund in state.refunds.values() for leg in refund.legs):
        if leg.receipt and leg.holds_money and not leg.is_manual:
            recorded[leg.plan.payment, state.method_of(leg.plan)] += leg.plan.amount
    for seen in state.external_refunds.values():
        recorded[seen.payment, seen.method] += seen.receipt.amount * (not seen.receipt.failed)
    for sent in everything:
        in_the_books[sent.payment, sent.method] += sent.amount * sent.is_live
    assert recorded == in_the_books, f"the ledger has {recorded}; the books have {in_the_books}"
    # One that failed after an export may be in a total for good, which only a person can say.
    if all(sent.is_live for sent in everything if sent.name in world.exported):
        assert not state.books.proved, f"{list(state.books.proved)} is counted twice"

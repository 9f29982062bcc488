"""What the agent, workers, staff, the shop and the banks can do. A move that does not fit does nothing."""

from dataclasses import replace

from ledger.domain.decisions import proposals
from ledger.domain.decisions.check_input import History
from ledger.domain.payments import deadlines
from ledger.domain.requests.proposal import parse_inquiry
from ledger.domain.streams.customer import Customer
from tests.staff_simulation import adapter, reviewer
from tests.staff_simulation.storefront import LINES
from tests.staff_simulation.truth import PRICES

# Few amounts, so that different payments often look alike.
AMOUNTS = (500, 1080, 2160)


def _any(world, things):
    things = list(things)
    return world.random.choice(things) if things else None


def _refund(world, *statuses):
    return _any(world, (refund for refund in world.state.refunds.values() if refund.status in statuses))


def _owed(world):
    return _any(world, (refund for refund in world.state.refunds.values() if refund.owed_legs))


def _often(world, chance=0.5):
    return world.random.random() < chance


# The agent and the workers


def ask(world):
    if goods := world.random.choice(("mug", "mug", "mug", "cap", None)):
        reason = "damaged" if _often(world, 0.8) else "checked"
        _propose(world, goods, reason=reason, items=[{"line_id": str(LINES[goods]), "quantity": 1}])
    else:
        _propose(world, None, reason="goodwill", amount=world.random.choice(AMOUNTS))


def ask_in_other_words(world):
    if owed := _owed(world):
        _propose(world, None, owed.refund_id, reason="goodwill", amount=owed.amount)
        if _often(world, 0.7):
            approve(world)


def _propose(world, goods, instead_of=None, **fields):
    state, context, customer_id = world.state, world.context, world.state.order.customer_id
    inquiry = parse_inquiry({"order_id": "1001", "customer_id": customer_id} | fields)
    request = inquiry.as_request(f"chat-{world.number()}", context.policy, None)
    requester = proposals.Requester(customer_id, "1001", Customer(), History())
    decision = proposals.propose(state, requester, request, "workflow", context)
    refund_id = decision.answer
    world.say(f"the agent asks for {goods or fields['amount']} as {fields['reason']}: {refund_id}")
    world.save(decision.order_events)
    if refund_id in state.refunds:
        return
    world.goods[refund_id], world.instead_of[refund_id] = goods, instead_of
    refund = world.state.refunds[refund_id]
    world.say(f"    {refund.tier}, {refund.amount}, {[finding.code for finding in refund.findings]}")
    world.told.amounts[refund_id] = refund.amount or PRICES.get(goods)
    world.counts["claims"] += 1
    world.counts[f"{refund.tier} claims"] += 1
    if refund.tier == "review" and adapter.figures(state).in_doubt:
        world.doubted.add(refund_id)
    _perhaps_work_on(world, refund_id)


def work(world):
    if refund := _refund(world, "approved", "executing", "unknown"):
        _work_on(world, refund.refund_id)


def perhaps_try_again(world):
    """A workflow comes back to an unanswered send within seconds, often before anyone else has moved."""
    if (refund := _refund(world, "unknown")) and _often(world, 0.4):
        _work_on(world, refund.refund_id)


def _perhaps_work_on(world, refund_id):
    if world.state.refunds[refund_id].status == "approved" and _often(world, 0.6):
        _work_on(world, refund_id)


def _work_on(world, refund_id):
    world.say(f"a worker takes {refund_id}")
    world.payer.attempt(world.state, refund_id, world.context)
    world.change("1001", lambda state, context: deadlines.advance(state, refund_id, context))


def pause_or_resume(world):
    world.admin = replace(world.admin, paused=not world.admin.paused and _often(world))
    world.say(f"payouts are {'paused' if world.admin.paused else 'running'}")


# Reviewers. They press the button without looking, and tell the truth when they are asked.


def approve(world):
    if refund := _refund(world, "awaiting_review"):
        reviewer.press(world, "approve", refund.refund_id)
        _perhaps_work_on(world, refund.refund_id)


def retry(world):
    if refund := _owed(world):
        reviewer.press(world, "retry", refund.refund_id, manual=_often(world, 0.3))
        _perhaps_work_on(world, refund.refund_id)


def give_up(world):
    if refund := _owed(world):
        world.sign("resolve", refund.refund_id, outcome="closed")
    elif refund := _refund(world, "awaiting_review", "approved", "awaiting_payout"):
        world.sign("cancel", refund.refund_id)


def clear_doubts(world):
    if adapter.figures(world.state).in_doubt and (refund := _any(world, world.state.refunds.values())):
        reviewer.answer(world, refund.refund_id, _any(world, world.state.books.doubted))


# Staff


def pay_as_instructed(world):
    if not (refund := _refund(world, "awaiting_payout")):
        return
    plan = next(leg.plan for leg in refund.legs if leg.status == "awaiting_payout")
    if world.payment_for(plan.leg_id):
        return
    at_provider = world.in_the_dashboard(plan.amount)
    money = world.pay_leg(refund.refund_id, plan.leg_id, plan.amount, at_provider=at_provider, by_hand=True)
    if _often(world):
        _list(world, money)
    if _often(world):
        record_payout(world)


def record_payout(world):
    """Staff tell the ledger of a payment that it asked for, or that one came back."""
    for money in world.payments:
        if not money.by_hand or money in world.told.failed:
            continue
        leg = world.state.refunds[money.refund_id].leg(money.leg_id)
        if money.is_real and leg.receipt is None:
            outcome = world.sign(
                "record_payout", money.refund_id, leg_id=money.leg_id, reference=money.reference
            )
        elif not money.is_real and leg.status == "succeeded":
            outcome = world.sign("reverse", money.refund_id, leg_id=money.leg_id)
        else:
            continue
        if not outcome.refusal:
            world.told.of_payment(money, money.status)
            if money.status == "failed":
                world.told.reversed_by_hand.add(money)


def look_into_unknown(world):
    """Staff look at the gateway for a send that got no clear answer, and say what they find."""
    if not (refund := _refund(world, "unknown")):
        return
    leg_id = next(leg.plan.leg_id for leg in refund.legs if leg.status == "unknown")
    money = world.payment_for(leg_id)
    if not (money and money.is_real):
        world.sign("resolve", refund.refund_id, leg_id=leg_id, outcome="unpaid")
        _work_on(world, refund.refund_id)
        return
    if not world.sign(
        "resolve", refund.refund_id, leg_id=leg_id, outcome="paid", reference=money.reference
    ).refusal:
        world.told.of_payment(money, money.status)
        world.counts["sends that a person found paid"] += 1


def pay_unasked(world):
    goods = world.random.choice(("mug", "mug", "cap", None))
    _staff_pay(world, PRICES[goods] if goods else world.random.choice(AMOUNTS), goods=goods)


def pay_in_our_place(world):
    if refund := _owed(world) or _refund(world, "approved", "awaiting_review"):
        _staff_pay(world, refund.amount, goods=world.goods[refund.refund_id], instead_of=refund.refund_id)


def _staff_pay(world, amount, **purpose):
    """In cash or at the provider. A refund made in the shop is one of those that is listed at once."""
    status = "pending" if _often(world, 0.15) else "succeeded"
    money = world.pay(amount, world.in_the_dashboard(amount), status=status, **purpose)
    world.say(f"staff pay {amount} as {money.reference}, {status}, {purpose}")
    if _often(world, 0.7):
        _list(world, money)


def record_without_paying(world):
    if "woocommerce" in world.formats[0] and world.unlisted_total and _often(world, 0.2):
        world.list_in_shop(world.pay(world.unlisted_total, status="imagined"), from_status=True)
        return
    money = world.pay(world.random.choice(AMOUNTS), status="imagined")
    world.say(f"staff record {money.amount} as {money.reference}, and pay nothing")
    _list(world, money)


def pay_what_was_recorded(world):
    unpaid = (entry for entry in world.entries if entry.money.status == "imagined")
    entry = _any(world, (entry for entry in unpaid if entry.money not in world.told.answered))
    if entry and world.in_the_dashboard(entry.money.amount):
        money = entry.money
        money.status, money.at_provider, money.begun_at = "succeeded", True, world.now
        world.say(f"staff now pay {money.reference} at the provider")


# The shop


def copy_into_shop(world):
    """Now and then a plugin and a person both record the same payment."""
    listed = set() if _often(world, 0.1) else {entry.money for entry in world.entries}
    if money := _any(world, (money for money in world.payments if money.is_real and money not in listed)):
        _list(world, money)


def _list(world, money):
    right, any_other = money.refund_id or money.instead_of, _any(world, world.state.refunds)
    (note,) = world.random.choices((right, any_other, None), (4, 2, 4))
    world.list_in_shop(money, note=note, itemised=bool(money.goods) and _often(world, 0.6))


def delete_from_shop(world):
    """WooCommerce lets staff delete any entry. Shopify only drops one whose transaction failed."""
    can_delete = "woocommerce" in world.formats[0]
    if entry := _any(world, (each for each in world.entries if can_delete or each.money.status == "failed")):
        world.entries.remove(entry)
        world.say(f"the shop drops entry {entry.number}")
        world.export()


def export_again(world):
    world.export()


def deliver_late_news(world):
    if news := _any(world, world.on_its_way):
        if _often(world, 0.9):  # Otherwise it will come a second time.
            world.on_its_way.remove(news)
        world.deliver(news)


# The provider and the banks


def read_provider(world):
    if world.providers and _often(world, 0.7):
        world.deliver(world.provider.snapshot())
    elif world.providers:
        world.on_its_way.append(world.provider.snapshot())


def settle(world):
    if money := _any(world, (money for money in world.payments if money.status == "pending")):
        money.status = "succeeded"
        world.say(f"{money.reference} settles")


def fail_late(world):
    if money := _any(world, (money for money in world.payments if money.is_real)):
        money.status, money.failed_at = "failed", world.now
        world.say(f"{money.reference} fails")
        if _often(world):
            (read_provider if money.at_provider else record_payout)(world)


WEIGHTS = {
    ask: 10,
    ask_in_other_words: 2,
    work: 8,
    pause_or_resume: 2,
    approve: 8,
    retry: 7,
    give_up: 1,
    clear_doubts: 2,
    pay_as_instructed: 6,
    record_payout: 3,
    pay_unasked: 3,
    pay_in_our_place: 4,
    record_without_paying: 1,
    pay_what_was_recorded: 1,
    copy_into_shop: 7,
    delete_from_shop: 2,
    export_again: 1,
    deliver_late_news: 5,
    read_provider: 4,
    settle: 2,
    fail_late: 4,
}


def _weights_without(*impossible):
    weights = WEIGHTS | {work: 12, look_into_unknown: 5}
    return {move: weight for move, weight in weights.items() if move not in impossible}


CONNECTED_WEIGHTS = {
    # Shopify's list is its payments, so nobody can add to it or take from it.
    "shopify": _weights_without(
        record_without_paying, pay_what_was_recorded, copy_into_shop, delete_from_shop
    ),
    "paypal": _weights_without(),
    # A record that exists cannot be sent to the gateway afterwards.
    "woocommerce": _weights_without(pay_what_was_recorded),
}

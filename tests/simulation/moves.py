"""What can happen next. Each move does nothing if the world has nothing for it to act on."""

from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from ledger.domain.decisions import proposals
from ledger.domain.decisions.check_input import History
from ledger.domain.orders.order_format import ReportedRefund
from ledger.domain.payments import doubts, sending
from ledger.domain.requests.commands import Command
from ledger.domain.requests.request import Request
from ledger.domain.review import signed_commands
from ledger.domain.shop_updates.order_versions import record_order
from ledger.domain.streams.administration import Signer
from ledger.domain.streams.customer import Customer
from refund_ledger.providers.stripe.simulator import Fault
from tests.simulation.world import AUTO_LIMIT
from tests.support.payouts import Mishap

MAX_READINGS = 100
SENIOR = Signer("senior", "senior", "")
# Extra weight on the faults that leave a doubt, and on the refusal that is easiest to believe wrongly.
FAULTS = [*Fault, *[Fault.STORE_500, Fault.LOSE_REPLY, Fault.REFUSE_UNSTORED] * 2]
STAFF_AMOUNTS = [100, 1500, 2400]
STATUSES = ["pending", "requires_action", "succeeded", "failed", "canceled"]


def misbehave(world):
    def choose(method):
        if world.random.random() < (0.6 if method == "POST" else 0.1):
            return world.random.choice(FAULTS)
        return None

    def choose_mishap(kind):
        if world.random.random() < (0.6 if kind == "payout.send" else 0.1):
            return world.random.choice(list(Mishap))
        return None

    world.stripe.choose_fault, world.relay.choose = choose, choose_mishap
    if world.service:
        world.service.chances = {"send": 0.6, "read": 0.02}


def pick(world, options):
    options = list(options)
    return world.random.choice(options) if options else None


def propose(world):
    random = world.random
    if world.proposals and random.random() < 0.25:
        request = random.choice(world.proposals)
    else:
        items = [
            {"line_id": line, "quantity": random.choice([1, 1, 2])}
            for line in random.choice([world.lines[:1], world.lines[1:], world.lines, ()])
        ]
        request = Request(
            request_id=f"request-{len(world.proposals)}",
            reason=random.choice(["damaged"] * 5 + ["unwanted"]) if items else "goodwill",
            items=items,
            amount=random.choice([700, 3000, 9000]) if not items or random.random() < 0.2 else None,
        )
        if world.has_credit and random.random() < 0.4:
            request = request.model_copy(update={"refund_to": "store_credit", "refund_to_vouched": True})
        world.proposals.append(request)
    before = world.state.balance
    requester = proposals.Requester(world.customer, "1001", Customer(), History())
    decision = proposals.propose(world.state, requester, request, "workflow", world.context)
    is_new = decision.answer not in world.state.refunds
    refund = world.save(decision.order_events).refunds[decision.answer]
    if is_new and refund.tier == "auto":
        assert before.held + before.refunded + refund.amount <= AUTO_LIMIT and not world.admin.paused
        world.approved[refund.refund_id] = refund.amount
        world.spawn(world.attempt, refund.refund_id)


def start_attempt(world):
    if refund := pick(world, (refund for refund in world.state.refunds.values() if refund.is_open)):
        world.spawn(world.attempt, refund.refund_id)


def start_reading(world):
    """A webhook, early, late or repeated, or the periodic sync."""
    world.spawn(world.read, pick(world, world.routes))


def run_a_little(world):
    if process := pick(world, world.processes):
        world.step(process)


def run_up_to_a_send(world):
    """Gathers attempts at the point where their overlap matters most."""
    process = pick(world, world.processes)
    while process in world.processes:
        world.step(process)
        if process.waiting_at == "send":
            break


def run_to_the_end(world):
    process = pick(world, world.processes)
    while process in world.processes:
        world.step(process)


def crash(world):
    if process := pick(world, world.processes):
        world.crash(process)


def a_person_acts(world):
    """Any command on any refund, fitting or not, with a leaning to the one that its queue asks for."""
    refund = pick(world, world.state.refunds.values())
    if refund is None:
        return
    commands = {
        "review": {"action": "approve", "approved": world.random.choice([None, max(1, refund.amount // 2)])},
        "goods": {"action": "receive"},
        "payout": {"action": "record_payout", "reference": f"by-hand-{len(world.trace)}"},
        "stuck": {"action": "resolve", "outcome": "unpaid"},
        "owed": {"action": "retry"},
        "cancel": {"action": "cancel"},
        "reject": {"action": "reject"},
        "halt": {"action": "resolve", "outcome": "halt"},
        "reverse": {"action": "reverse"},
    }
    choice = (
        refund.queue if refund.queue and world.random.random() < 0.7 else pick(world, [*commands, "cancel"])
    )
    if choice in ("review", "owed") and world.random.random() < 0.7:
        for record in doubts.unanswered_for_a_retry(world.state, refund):
            # Every entry of this shop's is a copy, and staff never pay on the ledger's behalf.
            answer = "never_paid" if record.key in world.state.books.entries else "separate"
            _sign(world, refund, action="answer", record=record.key, answer=answer)
    if _sign(world, refund, **commands[choice]):
        if choice == "review":
            world.approved[refund.refund_id] = commands[choice]["approved"] or refund.amount
        if choice == "stuck":
            doubted = [leg.plan for leg in refund.legs if leg.status == "unknown"]
            world.called_unpaid |= {
                plan.leg_id for plan in doubted if plan.provider in ("stripe", "woocommerce")
            }
        world.spawn(world.attempt, refund.refund_id)


def _sign(world, refund, **fields):
    command = Command(refund_id=refund.refund_id, amount=refund.amount, **fields)
    token_id = f"token-{len(world.trace)}-{len(world.events)}"
    token = signed_commands.Token(token_id, SENIOR, world.now + timedelta(hours=1), command)
    outcome, events = signed_commands.present(world.state, refund.refund_id, token, world.context)
    world.save(events)
    return outcome.refusal is None


def time_passes(world):
    """Attempts may stall for days anywhere but inside a send, where the request times out."""
    for process in [process for process in world.processes if process.waiting_at == "send"]:
        world.crash(process)
    world.relay.deliver_late_ones()  # Any later, and the receiver would refuse them as too old.
    if world.service:
        world.service.finish_running()
    world.now += timedelta(hours=world.random.choice([1, 19, 21, 25, 25, 80]))
    world.stripe.prune_keys()


def stripe_completes_its_500s(world):
    world.stripe.complete_stored_errors()


def a_refund_moves_at_stripe(world):
    if refund := pick(world, world.stripe.refunds()):
        with suppress(ValueError):
            world.stripe.move_refund(refund["id"], pick(world, STATUSES))


def staff_refund_in_the_dashboard(world):
    if card := pick(world, world.cards):
        with suppress(ValueError):
            world.stripe.refund_in_dashboard(card.reference, pick(world, STAFF_AMOUNTS))


def a_dispute_opens_or_moves(world):
    with suppress(ValueError):
        if world.disputes:
            world.stripe.move_dispute(pick(world, world.disputes)["id"], pick(world, ["won", "lost"]))
        elif world.cards:
            status = pick(world, ["needs_response", "warning_needs_response"])
            world.disputes.append(world.stripe.open_dispute(pick(world, world.cards).reference, 1000, status))


def late_requests_arrive(world):
    world.relay.deliver_late_ones()


def a_payout_moves_at_the_shop(world):
    if payout := pick(world, world.books.payouts()):
        world.books.settle(payout, pick(world, ["succeeded", "succeeded", "failed"]))


def staff_pay_at_the_shop(world):
    reference, via = pick(world, world.routes)
    method = via or world.state.payment(reference).provider
    if method != "stripe":
        world.books.staff_pay(method, reference, pick(world, STAFF_AMOUNTS))


def the_shop_hears_of_a_dispute(world):
    if payment := pick(world, (p for p in world.state.order.payments if p.provider == "paypal")):
        world.books.dispute(
            "paypal", payment.reference, 1000, pick(world, ["inquiry", "open", "won", "lost"])
        )


def the_shop_exports(world):
    """It tells of the money that has gone back, whoever sent it, under ids of its own or as one sum."""
    if world.export is None:
        return
    listed = [sent for sent in world.sent() if sent.is_live and sent.method != "store_credit"]
    world.exported |= {sent.name for sent in listed}
    reports, total = [], None
    if world.export == "total":
        total = sum(sent.amount for sent in listed)
    else:
        reports = [
            ReportedRefund(reference=f"shop {s.name}", amount=s.amount, payment=s.payment) for s in listed
        ]
    world.save(record_order(world.state, world.state.order, reports, None, world.now, refunded_total=total))
    world.now += timedelta(seconds=1)  # What is paid next is not in this export.


def the_service_moves_on(world):
    world.service.finish_running()
    world.service.move_a_refund()


def staff_refund_at_the_service(world):
    world.service.refund_as_staff(pick(world, STAFF_AMOUNTS))


def the_service_has_a_dispute(world):
    world.service.open_a_dispute()


def pause_or_resume(world):
    world.admin = replace(world.admin, paused=not world.admin.paused)


def restore_a_backup(world):
    """By the manual: stop the workers, restore, doubt what is open, and read before paying again."""
    for process in list(world.processes):
        world.crash(process)
    world.finish_what_is_running()
    world.forgotten |= {sent.name for sent in world.sent()}
    del world.backups[world.random.randrange(len(world.backups)) + 1 :]
    world.state, kept = world.backups[-1]
    del world.events[kept:]
    world.save(sending.doubt_open_legs(world.state, world.context, world.traits))
    catch_up(world)


def catch_up(world):
    world.reads_due |= set(world.routes)
    for _ in range(MAX_READINGS):
        if not (route := next((route for route in world.routes if route in world.reads_due), None)):
            return
        world.read(route)
    raise AssertionError("readings never stop changing the ledger")


WEIGHTS = {
    propose: 6,
    start_attempt: 14,
    start_reading: 2,
    run_a_little: 14,
    run_up_to_a_send: 18,
    run_to_the_end: 14,
    crash: 4,
    a_person_acts: 14,
    time_passes: 5,
    stripe_completes_its_500s: 2,
    a_refund_moves_at_stripe: 4,
    staff_refund_in_the_dashboard: 1,
    a_dispute_opens_or_moves: 1,
    pause_or_resume: 0.5,
    restore_a_backup: 0.5,
}
ENDPOINT_WEIGHTS = WEIGHTS | {
    start_reading: 5,
    late_requests_arrive: 2,
    a_payout_moves_at_the_shop: 4,
    staff_pay_at_the_shop: 2,
    the_shop_hears_of_a_dispute: 1,
    the_shop_exports: 4,
}
_AT_STRIPE = (
    stripe_completes_its_500s,
    a_refund_moves_at_stripe,
    staff_refund_in_the_dashboard,
    a_dispute_opens_or_moves,
)
CONNECTED_WEIGHTS = {move: weight for move, weight in WEIGHTS.items() if move not in _AT_STRIPE} | {
    the_service_moves_on: 5,
    staff_refund_at_the_service: 1,
    the_service_has_a_dispute: 0.5,
}

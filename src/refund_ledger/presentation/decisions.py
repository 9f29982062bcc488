"""A person's decision in the shop's words: what it would do, and afterwards what it did."""

from collections.abc import Iterator
from typing import NamedTuple

from activities.providers.known import KNOWN
from ledger.domain.common.errors import Refused
from ledger.domain.common.money import show
from ledger.domain.order_stream.events import CommandAccepted
from ledger.domain.order_stream.refund import Leg, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.payments import replacements
from ledger.domain.payments.instructions import named
from ledger.domain.requests.commands import Command
from ledger.domain.review import approval_limits
from ledger.finance.replay import replay
from ledger.services import Ledger
from ledger.services.refund_view import RefundView
from ledger.store.streams import ORDER
from refund_ledger.presentation.refund_terms import describe_goods

# The name of the key that signs for people in Slack. Any other that signs for people is a console's.
SLACK = "slack"
DONE: dict[str, str] = {
    "approve": "approved it",
    "reject": "rejected it",
    "exception": "granted an exception",
    "cancel": "cancelled it",
    "receive": "received the goods",
    "record_payout": "recorded the payout",
    "retry": "retried it",
    "resolve": "said what became of a payment",
    "reverse": "reversed it",
    "audit": "judged it",
    "second_look": "took a second look",
    "answer": "said what a record is",
}
_STATUSES = {
    "held": "approved",
    "awaiting_return": "awaiting goods",
    "executing": "being sent",
    "unknown": "outcome unknown",
    "pending": "with the provider",
    "awaiting_payout": "to pay by hand",
    "succeeded": "paid",
    "partially_paid": "partly paid",
    "reversed": "came back",
    "released": "not paid",
}
# The rules' own messages for these speak to a program, or name a command.
_REFUSALS = {
    "role_insufficient": "That takes a senior reviewer.",
    "answer_needed": "First say what each record marked “needs an answer” is.",
    "records_changed": "There is news of refunds made elsewhere.",
    "provider_decides": "Only the provider can say that this money came back.",
    "token_expired": "That took too long. Send it again.",
    "invariant_broken": "The order's sums would not add up. Tell whoever runs the ledger.",
}
_OVERTAKEN = ("wrong_status", "amount_changed", "already_sent", "already_judged")


class Question(NamedTuple):
    text: str
    button: str


def describe_status(status: str) -> str:
    """Of a refund, or of one of its legs."""
    return _STATUSES.get(status, status.replace("_", " "))


def describe_standing(view: RefundView) -> str:
    return f"{_sum(view, view.refund.amount)}, {describe_status(view.refund.status)}"


def describe_method(method: str) -> str:
    return KNOWN[method].title if method in KNOWN else method.replace("_", " ")


def describe_route(state: OrderState, refund: Refund, leg: Leg) -> str:
    """How a leg's money reaches the customer."""
    method = describe_method(state.method_of(leg.plan))
    if not leg.is_manual:
        return f"through {method}" if leg.plan.to is None else f"as {method}"
    was_sent = any(other.plan.start == leg.plan.start and not other.is_manual for other in refund.legs)
    return f"by hand, in place of {method}" if was_sent else f"by hand, to {method}"


def describe_in_queue(view: RefundView) -> Iterator[str]:
    """What someone who works through a queue needs before they open the refund."""
    state, refund, context = view.state, view.refund, view.context
    if refund.status == "awaiting_review":
        if first := approval_limits.first_approver(refund, context):
            yield f"Needs a second approval, after {first}"
        elif approval_limits.needs_two_people(state, refund, refund.amount, context):
            yield "Needs two approvals"
    if refund.rma:
        yield refund.rma
    to_handle = [leg for leg in refund.legs if leg.status == "awaiting_payout"]
    if to_handle and refund.is_replacement:
        yield f"Send {describe_goods(replacements.to_send(state.order, refund))}"
    else:
        yield from (
            f"Pay {_sum(view, leg.plan.amount)} {describe_route(state, refund, leg)}" for leg in to_handle
        )
    if refund.status == "approved" and context.admin.paused:
        yield "Waits for payouts to resume"
    if state.balance.in_doubt:
        yield f"{_sum(view, state.balance.in_doubt)} in doubt"


def describe_place(via: str | None) -> str:
    """Where a decision was made, to follow its verb. Empty if the person signed it with their own key."""
    return "" if via is None else " in Slack" if via == SLACK else " in the console"


def describe_deed(event: CommandAccepted) -> str:
    return f"{event.by} {DONE[event.action]}{describe_place(event.via)}"


def accepted_commands(ledger: Ledger, view: RefundView) -> list[CommandAccepted]:
    events = (entry.event for entry in replay(ledger.store, ORDER + view.state.order.order_id))
    return [e for e in events if isinstance(e, CommandAccepted) and e.refund_id == view.refund_id]


def explained(ledger: Ledger, view: RefundView, person: str | None, refusal: Refused, look: str) -> Refused:
    """The refusal in words for that person. `look` tells them how to see what has changed."""
    if refusal.code not in _OVERTAKEN:
        advice = f" {look}" * (refusal.code == "records_changed")
        return Refused(refusal.code, f"Not accepted. {_REFUSALS.get(refusal.code, refusal.message)}{advice}")
    news = f"It is now {describe_standing(ledger.refunds.get(view.refund_id))}. {look}"
    if not (accepted := accepted_commands(ledger, view)):
        return Refused(refusal.code, f"Not accepted. {news}")
    who = "you" if accepted[-1].by == person else accepted[-1].by
    return Refused(refusal.code, f"Not accepted: {who} {DONE[accepted[-1].action]} first. {news}")


def question(before: RefundView, after: RefundView, command: Command) -> Question:
    """`after` is the refund as the rules would leave it, so the question cannot differ from the deed."""
    amount, order = _sum(after, after.refund.amount), f"order {before.state.order.order_id}"
    what = f"the replacement on {order}" if before.refund.is_replacement else f"{amount} on {order}"
    match command.action:
        case "approve" | "exception":
            verb = "Approve" if command.action == "approve" else "Make an exception, and approve"
            button = "Approve the replacement" if after.refund.is_replacement else f"Approve {amount}"
            return Question(f"{verb} {what}?{_shortfall(before, after)}\n{_what_follows(after)}", button)
        case "receive":
            text = f"{_arrived(after)} came back?{_shortfall(before, after)}\n{_what_follows(after)}"
            return Question(text, "Confirm the goods")
        case "retry":
            return Question(f"Try again on {order}?\n{_what_follows(after)}", "Try again")
        case "reject":
            return Question(f"Reject {what}?\nNothing is paid. This cannot be undone.", "Reject it")
        case "cancel":
            by_hand = " If someone has already paid it, record that instead." * _was_requested(before.refund)
            return Question(f"Cancel {what}?\nThis cannot be undone.{by_hand}", "Cancel it")
        case "answer":
            return Question(f"Record this answer?\nIt changes what {order} counts as refunded.", "Record it")
        case "audit":
            return Question(f"Change the judgement to {_judgement(after)}?", "Change it")
    asked, _ = _correction(before, after, command)
    return Question(asked, "Yes, record that")


def outcome(before: RefundView, after: RefundView, command: Command) -> str:
    """It says nothing that the next second could outdate: the page shows how the payment goes on.

    If the form was sent before, `before` has its effect already, and others may have acted since.
    """
    signed = command.approved or command.amount
    amount = _sum(after, after.refund.amount if command.action == "receive" else signed)
    what = "the replacement" if after.refund.is_replacement else amount
    match command.action:
        case "approve" | "exception":
            verb = "approved" if command.action == "approve" else "made an exception, and approved"
            second = " It now needs a second person's approval." * bool(after.refund.first_approver)
            return f"You {verb} {what}.{second}"
        case "receive":
            return f"You received {_arrived(after)}, for {what}."
        case "retry":
            owed = sum(leg.plan.amount for leg in before.refund.owed_legs)
            part = what if after.refund.is_replacement else _sum(after, owed) if owed else "it"
            again = "to be handled by hand" if command.manual else "to be tried again"
            return f"You asked for {part} {again}."
        case "reject":
            return "You let the block stand." if after.refund.status == "blocked" else f"You rejected {what}."
        case "cancel":
            return f"You cancelled {what}."
        case "answer":
            return "Your answer is recorded."
        case "audit":
            return f"You judged the refund on order {after.state.order.order_id} {_judgement(after)}."
    _, done = _correction(before, after, command)
    return done


def _correction(before: RefundView, after: RefundView, command: Command) -> tuple[str, str]:
    """The question and the outcome of what a person says about a payment."""
    refund = before.refund
    legs = [leg for leg in refund.legs if leg.plan.leg_id == command.leg_id] or refund.unpaid_legs
    amount = _sum(after, sum(leg.plan.amount for leg in legs) or refund.amount)
    what, paid = ("the replacement", "sent") if refund.is_replacement else (amount, "paid")
    if command.action == "reverse":
        return f"Record that {what} did not arrive?", f"You recorded that {what} did not arrive."
    if command.outcome == "closed":
        asked = f"Close this with {what} not {paid}?\nThe customer is then owed nothing."
        return asked, f"You closed it with {what} not {paid}."
    if command.outcome == "halt":
        return (
            f"Stop sending {what}?\nA person must then find out whether it went.",
            "You stopped the sending.",
        )
    if command.outcome == "unpaid":
        asked = f"Record that {what} was not {paid}?\nIt can then be {paid} again, so be sure."
        return asked, f"You recorded that {what} was not {paid}."
    fact = f"{what} was {paid}, as {command.reference}"
    return f"Record that {fact}?", f"You recorded that {fact}."


def _what_follows(after: RefundView) -> str:
    state, refund = after.state, after.refund
    if refund.status == "awaiting_review":
        return "Nothing happens until a second person approves it too."
    if refund.is_replacement:
        deed = f"The customer is sent {describe_goods(replacements.to_send(state.order, refund))}"
    else:
        legs = (leg for leg in refund.legs if leg.status == "held")
        routes = (f"{_sum(after, leg.plan.amount)} {describe_route(state, refund, leg)}" for leg in legs)
        deed = f"The customer is paid {', and '.join(routes)}"
    if refund.status == "awaiting_return":
        return f"{deed}, once the goods are back."
    return f"{deed}, once payouts are resumed." if after.context.admin.paused else f"{deed}."


def _shortfall(before: RefundView, after: RefundView) -> str:
    less = before.refund.amount - after.refund.amount
    is_news = less > 0 and not before.refund.needs_an_amount
    return f" That is {_sum(after, less)} less than was asked for." if is_news else ""


def _arrived(after: RefundView) -> str:
    return describe_goods(named(after.state.order, after.refund.received or ()))


def _was_requested(refund: Refund) -> bool:
    return any(leg.requested for leg in refund.legs)


def _judgement(view: RefundView) -> str:
    return "right" if view.refund.audit_agrees else "wrong"


def _sum(view: RefundView, amount: int) -> str:
    return show(amount, view.state.order.currency)

"""A refund's message: what its approver needs while it waits, and afterwards what became of it."""

from collections.abc import Iterator
from typing import NamedTuple

from ledger.domain.common.money import show
from ledger.domain.common.values import Amount, Id, Value
from ledger.domain.payments.instructions import named
from ledger.domain.review import approval_limits
from ledger.services import Ledger
from ledger.services.refund_view import RefundView
from refund_ledger.presentation import decisions, doubt_questions, refund_terms
from refund_ledger.slack import blocks
from refund_ledger.slack.blocks import Block
from refund_ledger.web.console.refund_origin import origin_facts

APPROVE, APPROVE_LESS, REJECT = "approve", "approve_less", "reject"

_IN_THE_CONSOLE = {
    "blocked": "It is blocked. Grant an exception, or let the block stand, in the console.",
    "payout": "Someone must handle it by hand, and record that in the console.",
    "stuck": "Its payment is stuck. Look into it in the console.",
    "owed": "The customer is still owed it. Retry it, or close it, in the console.",
}
_UNVERIFIED = {
    "summary": "The agent's summary (unverified)",
    "customer_message": "The customer's words (unverified)",
}


class Shown(Value):
    """What a button is bound to. `seen` is the revision of the order's external records."""

    refund_id: Id
    amount: Amount
    seen: Amount


class Content(NamedTuple):
    """Slack parses `text` and sends it to people's phones, so it holds no word of a customer or a shop."""

    text: str
    blocks: list[Block]


def announcement(view: RefundView, web_url: str, again: bool = False) -> Content:
    """It has no buttons and nothing personal, so it does no harm if a lost reply makes it appear twice."""
    text = f"{_what(view)} needs a person{' again' * again}."
    order = f"Order {view.state.order.order_id}"
    return Content(text, [blocks.section(text, order), blocks.console_link(web_url, view.refund_id)])


def in_full(ledger: Ledger, view: RefundView, web_url: str) -> Content:
    refund = view.refund
    headline = f"{_what(view)}: {_status(view)}"
    content = [
        {"type": "header", "text": blocks.plain(headline, 150)},
        blocks.section(f"Order {view.state.order.order_id}", f"Reason: {_words(refund.request.reason)}"),
        *blocks.titled("Why it is here", (f"• {finding.detail}" for finding in refund.findings)),
        *blocks.titled("Asked for", _asked_for(view)),
    ]
    if refund.queue in ("review", "blocked"):
        # Once it is decided, nobody needs the customer's words here, and Slack should not keep them.
        details = ledger.refunds.details(view)
        for name, title in _UNVERIFIED.items():
            content += blocks.titled(title, [f"“{details[name]}”"] if details.get(name) else [])
        content += blocks.titled("Before you decide", _cautions(ledger, view))
    content += blocks.titled("What has happened", _story(ledger, view))
    if refund.queue in _IN_THE_CONSOLE:
        content.append(blocks.section(_IN_THE_CONSOLE[refund.queue]))
    if refund.status == "awaiting_review":
        content.append({"type": "actions", "block_id": "decision", "elements": list(_buttons(view))})
    return Content(headline, [*content, blocks.console_link(web_url, view.refund_id)])


def refunded_elsewhere(view: RefundView) -> Iterator[str]:
    """The ledger takes an approval to mean that its giver knew of these, so they must be shown."""
    if amount := sum(each.amount for each in view.state.elsewhere):
        yield f"{_sum(view, amount)} of this order has already been refunded outside the ledger."
    if in_doubt := view.state.balance.in_doubt:
        yield f"The customer may have had {_sum(view, in_doubt)} more than is counted."


def _asked_for(view: RefundView) -> Iterator[str]:
    request = view.refund.request
    goods = refund_terms.describe_goods(named(view.state.order, request.items))
    parts = (goods, "shipping" * request.shipping, _sum(view, request.amount) if request.amount else "")
    yield blocks.one_line(", ".join(filter(None, parts)))
    yield from (f"{label.capitalize()}: {text}" for label, text in refund_terms.describe_terms(view))


def _cautions(ledger: Ledger, view: RefundView) -> Iterator[str]:
    refund = view.refund
    origin = origin_facts(ledger, view)["origin"]
    if origin and origin.case.is_guest:
        yield "A guest: nobody has vouched for who this is."
        if origin.knew_the_order:
            yield "They gave this order's email address and postal code."
        else:
            yield "Nothing in the conversation shows that this order is theirs."
    if refund.request.started_by:
        yield f"{refund.request.started_by} started it, so someone else must approve it."
    if refund.is_replacement:
        yield "It is a replacement: the goods are sent again, and no money is paid."
    elif refund.request.refund_to:
        yield f"It goes to {_words(refund.request.refund_to)}, not to the original payment."
    if first := approval_limits.first_approver(refund, view.context):
        yield f"{first} gave the first approval. It needs a second."
    elif approval_limits.needs_two_people(view.state, refund, refund.amount, view.context):
        yield "Two people must approve this amount."
    yield from refunded_elsewhere(view)
    if doubt_questions.must_answer(view.state, refund):
        yield "It may have been refunded elsewhere. First a senior reviewer must answer that, in the console."


def _story(ledger: Ledger, view: RefundView) -> Iterator[str]:
    refund = view.refund
    for deed in decisions.accepted_commands(ledger, view)[-5:]:
        yield f"{decisions.describe_deed(deed)}."
    if refund.status == "expired":
        yield "It expired, and nothing was paid."
    if refund.paid_elsewhere:
        yield "It was paid another way."
    if refund.stage == "approved" and not refund.is_replacement:
        for leg in refund.current_legs:
            route = decisions.describe_route(view.state, refund, leg)
            why = f" ({_words(leg.failure)})" if leg.failure else ""
            yield f"{_sum(view, leg.plan.amount)} {route}: {decisions.describe_status(leg.status)}{why}."


def _buttons(view: RefundView) -> Iterator[Block]:
    refund = view.refund
    shown = Shown(refund_id=view.refund_id, amount=refund.amount, seen=view.state.external.revision)
    value = shown.model_dump_json()
    if not doubt_questions.must_answer(view.state, refund):
        if refund_terms.needs_an_amount(refund):
            yield blocks.button(APPROVE_LESS, "Name the amount", value, "primary")
        elif refund.is_replacement:
            yield blocks.button(APPROVE, "Approve the replacement", value, "primary")
        else:
            yield blocks.button(APPROVE, f"Approve {_sum(view, refund.amount)}", value, "primary")
            yield blocks.button(APPROVE_LESS, "Approve for less", value)
    yield blocks.button(REJECT, "Reject", value, "danger")


def _what(view: RefundView) -> str:
    kind = "replacement worth" if view.refund.is_replacement else "refund of"
    return f"A {kind} {_sum(view, view.refund.amount)}"


def _status(view: RefundView) -> str:
    status = decisions.describe_status(view.refund.status) + ", closed" * view.refund.closed
    return status.replace("paid", "sent").replace("pay", "send") if view.refund.is_replacement else status


def _words(code: str) -> str:
    return code.replace("_", " ")


def _sum(view: RefundView, amount: int) -> str:
    return show(amount, view.state.order.currency)

"""From a button to a stored click. A button only opens a dialog, and the dialog says what would be paid."""

import hashlib
import secrets
from datetime import timedelta
from typing import Literal

from itsdangerous import BadData, URLSafeTimedSerializer

from ledger.domain.common.errors import BadInput, NotFound, Refused
from ledger.domain.common.money import parse_typed, show
from ledger.domain.common.values import Value, parse
from ledger.domain.requests.commands import Command
from ledger.domain.streams.administration import Signer
from ledger.services import Ledger
from ledger.services.refund_view import RefundView
from ledger.store.slack import clicks
from refund_ledger.presentation import decisions
from refund_ledger.slack import blocks
from refund_ledger.slack.blocks import Block
from refund_ledger.slack.message import APPROVE_LESS, REJECT, Shown, refunded_elsewhere
from refund_ledger.slack.reviewers import Reviewers

DIALOG = "decision"
DIALOG_LIFETIME = timedelta(minutes=30)
# After this, the person has probably given up, and may have told the customer something else.
CLICK_LIFETIME = timedelta(minutes=15)
LOOK_AGAIN = "Look at the message again."
MAX_NOTE = 2_000
_MAX_LABEL = 24


class Pending(Value):
    """What a dialog asks one member. It travels through Slack sealed, so nobody else can make or alter it."""

    asks_for: Literal["amount", "confirmation"]
    click_id: str
    member: str
    command: Command


class Dialogs:
    def __init__(self, ledger: Ledger, reviewers: Reviewers) -> None:
        self._ledger = ledger
        self._reviewers = reviewers
        self._sealer = URLSafeTimedSerializer(
            reviewers.secret_for("dialog"), signer_kwargs={"digest_method": hashlib.sha256}
        )

    def for_button(self, member: str, button: str, shown: Shown) -> Block:
        """The dialog to open. Nothing is changed."""
        command = Command(action="reject" if button == REJECT else "approve", **shown.model_dump())
        try:
            person = self._reviewers.person(member)
            view = self._ledger.refunds.get(shown.refund_id)
            if button == APPROVE_LESS:
                return self._ask_for_the_amount(member, person, view, command)
            return self._ask_to_confirm(member, person, view, command)
        except (Refused, NotFound) as refusal:
            return _notice(str(refusal))

    def submit(self, member: str, sealed: str, typed: dict[str, str]) -> Block:
        """Returns the answer for Slack. An empty one closes the dialog: the click is stored."""
        try:
            person, pending = self._reviewers.person(member), self._unsealed(member, sealed)
            if pending.asks_for == "amount":
                return self._take_the_amount(person, pending, typed.get("amount", ""))
            return self._store(person, pending, typed.get("note", "").strip())
        except (Refused, NotFound) as refusal:
            return {"response_action": "update", "view": _notice(str(refusal))}

    def _take_the_amount(self, person: Signer, pending: Pending, typed: str) -> Block:
        view = self._ledger.refunds.get(pending.command.refund_id)
        currency, most = view.state.order.currency, pending.command.amount
        try:
            amount = parse_typed(typed, currency)
        except BadInput as error:
            return _mistake("amount", str(error))
        if not 0 < amount <= most:
            return _mistake("amount", f"Give an amount above zero, and up to {show(most, currency)}.")
        command = pending.command.model_copy(update={"approved": amount})
        try:
            dialog = self._ask_to_confirm(pending.member, person, view, command)
        except Refused as refusal:
            return _mistake("amount", refusal.message)
        return {"response_action": "update", "view": dialog}

    def _store(self, person: Signer, pending: Pending, note: str) -> Block:
        if pending.command.action == "reject" and not note:
            return _mistake("note", "Give the reason for rejecting it.")
        try:
            command = parse(Command, pending.command.model_dump() | {"note": note or None})
        except BadInput:
            return _mistake("note", "The note is too long, or has a character that cannot be kept.")
        # It is signed now, so that whoever can write to the table still cannot make a decision.
        token = self._reviewers.key.sign_for(person.name, command, pending.click_id, CLICK_LIFETIME)
        with self._ledger.store.connection() as connection:
            clicks.add(connection, pending.click_id, command.refund_id, pending.member, token)
        return {}

    def _ask_for_the_amount(self, member: str, person: Signer, view: RefundView, command: Command) -> Block:
        # Whoever could not even reject it, because it is decided or has changed, need type nothing.
        self._rehearse(person, view, command.model_copy(update={"action": "reject"}))
        order = view.state.order
        label = f"Amount in {order.currency}, up to {show(command.amount, order.currency)}"
        content = [blocks.section(f"Order {order.order_id}"), blocks.field("amount", label, 20)]
        return self._dialog("amount", member, command, content, "Next")

    def _ask_to_confirm(self, member: str, person: Signer, view: RefundView, command: Command) -> Block:
        question = decisions.question(view, self._rehearse(person, view, command), command)
        approves = command.action == "approve"
        content = [
            blocks.section(*question.text.split("\n", 1), *refunded_elsewhere(view)),
            blocks.field("note", "Note" if approves else "Why", MAX_NOTE, optional=approves, multiline=True),
        ]
        # Cut short, the button would name another sum.
        button = question.button if len(question.button) <= _MAX_LABEL else "Approve"
        return self._dialog("confirmation", member, command, content, button)

    def _rehearse(self, person: Signer, view: RefundView, command: Command) -> RefundView:
        try:
            return self._ledger.refunds.rehearse(view, person, command)
        except Refused as refusal:
            raise decisions.explained(self._ledger, view, person.name, refusal, LOOK_AGAIN) from None

    def _dialog(
        self,
        asks_for: Literal["amount", "confirmation"],
        member: str,
        command: Command,
        content: list[Block],
        button: str,
    ) -> Block:
        click_id = f"slack-{secrets.token_hex(16)}"
        pending = Pending(asks_for=asks_for, click_id=click_id, member=member, command=command)
        return {
            "type": "modal",
            "callback_id": DIALOG,
            "private_metadata": self._sealer.dumps(pending.model_dump(mode="json", exclude_defaults=True)),
            "title": blocks.plain(f"{command.action.capitalize()} a refund"),
            "submit": blocks.plain(button),
            "close": blocks.plain("Go back"),
            "blocks": content,
        }

    def _unsealed(self, member: str, sealed: str) -> Pending:
        stale = Refused("dialog_expired", "This dialog is no longer valid. Start again from the message.")
        try:
            pending = parse(Pending, self._sealer.loads(sealed, int(DIALOG_LIFETIME.total_seconds())))
        except BadData:
            raise stale from None
        if pending.member != member:
            raise stale
        return pending


def _notice(text: str) -> Block:
    title, close = blocks.plain("Nothing was decided"), blocks.plain("Close")
    return {"type": "modal", "title": title, "close": close, "blocks": [blocks.section(text)]}


def _mistake(field: str, text: str) -> Block:
    return {"response_action": "errors", "errors": {field: blocks.one_line(text)}}

"""All that is known of a case: why it is open, the conversation, the notes and the refunds."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from heapq import merge
from typing import Any, Literal, NamedTuple, TypeVar

from ledger.domain.policy.screening import most_urgent_first
from ledger.domain.streams import customer as rules
from ledger.services.refund_view import RefundView
from ledger.store import personal, transcripts
from ledger.store.connection import Connection
from ledger.store.conversations import Key
from ledger.store.projections import CaseRow
from ledger.store.queries import cases
from ledger.store.transaction import Transaction
from ledger.store.transcripts import Turn

T = TypeVar("T")
Act = Literal["noted", "started", "closed", "unflagged"]
_ACTS: dict[type, Act] = {
    rules.CaseRefundStarted: "started",
    rules.CaseNoted: "noted",
    rules.CaseClosed: "closed",
    rules.CustomerUnflagged: "unflagged",
}


class Note(NamedTuple):
    """What a person did, and wrote. `by` is None for a command line that named nobody."""

    at: datetime
    by: str | None
    act: Act
    case_id: str | None
    refund_id: str | None
    text: str | None
    is_erased: bool


@dataclass(frozen=True)
class CaseFile:
    """`handoff` has the latest intent, words and steps, and the evidence of every handoff."""

    row: CaseRow
    conversation_id: str | None
    is_guest: bool
    is_erased: bool
    reasons: list[str]
    handoff: dict[str, Any]
    conversation: list[Turn]
    notes: list[Note]
    refunds: list[RefundView]
    started: list[rules.CaseRefundStarted]
    order_ids: list[str]  # those that a handoff was about

    @property
    def signals(self) -> list[str]:
        """The reasons, and whatever else screening found."""
        heard = (turn for turn in self.conversation if turn.kind in ("customer", "quoted"))
        return most_urgent_first(_once([*self.reasons, *(each for turn in heard for each in turn.signals)]))

    @property
    def orders_looked_up(self) -> list[str]:
        """A guest can look an order up only by giving its email address and postal code."""
        found = (
            turn for turn in self.conversation if (turn.tool, turn.outcome) == ("get_order_status", "ok")
        )
        return _once(turn.order_id for turn in found)


def read_case(transaction: Transaction, row: CaseRow) -> CaseFile:
    connection, customer = transaction.connection, transaction.customer(row.customer_id)
    history = customer.history_of(row.case_id)
    details = [personal.reveal(connection, entry.details) for entry in history]
    conversation_ids = _once(entry.conversation_id for entry in history)
    started = customer.refunds_of(row.case_id)
    refunds = [
        RefundView(transaction.order(order_id), refund_id, transaction.context)
        for refund_id, order_id in cases.refunds(
            connection, row, conversation_ids, [each.refund_id for each in started]
        )
    ]
    stored = [transcripts.read(connection, Key(row.customer_id, each)) for each in conversation_ids]
    told = {turn.entry for turns in stored for turn in turns if turn.entry}
    untold: list[Turn] = []
    if not any(stored):  # A case from before transcripts has only the steps that its last handoff listed.
        listed = _latest(details, []).get("steps", [])
        untold += [Turn(kind="step", at=row.opened_at, **step) for step in listed]
    for entry, words in zip(history, details, strict=True):
        if entry.details not in told:
            untold += _turns_of(entry.at, words, "handoff", signals=(entry.why,), order_id=entry.order_id)
    turns = merge(*stored, untold, _proposals(connection, refunds), key=lambda turn: turn.at)
    conversation = list(_without_repeated_quotes(turns))
    return CaseFile(
        row=row,
        conversation_id=history[0].conversation_id,
        is_guest=rules.is_guest(row.customer_id, history[0].conversation_id),
        is_erased=any(entry.details and not words for entry, words in zip(history, details, strict=True)),
        reasons=customer.reasons_for(row.case_id),
        handoff=_latest(details, conversation),
        conversation=conversation,
        notes=[note for note in read_notes(connection, customer) if note.case_id == row.case_id],
        refunds=refunds,
        started=started,
        order_ids=_once(turn.order_id for turn in conversation if turn.kind == "handoff"),
    )


def read_notes(connection: Connection, customer: rules.Customer) -> Iterator[Note]:
    for event in customer.notes:
        text = personal.reveal(connection, event.note).get("note")
        case_id = None if isinstance(event, rules.CustomerUnflagged) else event.case_id
        refund_id = event.refund_id if isinstance(event, rules.CaseRefundStarted) else None
        yield Note(
            event.at, event.by, _ACTS[type(event)], case_id, refund_id, text, bool(event.note and not text)
        )


def _turns_of(
    at: datetime, words: dict[str, Any], kind: Literal["handoff", "proposal"], **more: Any
) -> Iterator[Turn]:
    """For what did not come through the guardrails, or is older than transcripts."""
    if quoted := words.get("customer_message"):
        yield Turn(kind="quoted", at=at, text=quoted)
    yield Turn(kind=kind, at=at, text=words.get("summary"), intent=words.get("intent"), **more)


def _proposals(connection: Connection, refunds: Iterable[RefundView]) -> Iterator[Turn]:
    for view in refunds:
        refund, order_id = view.refund, view.state.order.order_id
        if not refund.request.started_by:
            words = personal.reveal(connection, refund.request.details)
            yield from _turns_of(
                refund.proposed_at, words, "proposal", refund_id=refund.refund_id, order_id=order_id
            )


def _without_repeated_quotes(turns: Iterable[Turn]) -> Iterator[Turn]:
    """An agent passes on words that the host has already screened, and again with each tool."""
    heard = set()
    for turn in turns:
        if turn.kind != "quoted" or turn.text not in heard:
            yield turn
        if turn.kind in ("customer", "quoted"):
            heard.add(turn.text)


def _latest(details: list[dict[str, Any]], conversation: list[Turn]) -> dict[str, Any]:
    handoff = {name: value for words in details for name, value in words.items()}
    evidence = {(each["kind"], each["ref"]): each for words in details for each in words.get("evidence", ())}
    intents = [handoff.pop("topic", None), handoff.get("intent"), *(turn.intent for turn in conversation)]
    handoff["intent"] = next(filter(None, reversed(intents)), None)
    return handoff | ({"evidence": list(evidence.values())} if "evidence" in handoff else {})


def _once(values: Iterable[T | None]) -> list[T]:
    return [value for value in dict.fromkeys(values) if value is not None]

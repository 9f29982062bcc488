"""Cases in staff's words, and as a spreadsheet."""

import json
from collections.abc import Iterable, Iterator

from ledger.domain.policy.screening import URGENT
from ledger.finance.journal_formats import csv_line
from ledger.services.case_file import CaseFile, Note
from ledger.services.customers import Customers
from ledger.store.transcripts import Turn
from ledger.store.unreadable import STRICT, Skipping

Record = dict[str, str | None]

_SIGNALS = {
    "agent_asked": "escalated",
    "chargeback": "chargeback threat",
    "disputes_return": "disputes a return",
    "injection": "tried to instruct the agent",
    "legal": "legal threat",
    "low_confidence": "the agent was unsure",
    "rate_limited": "too many requests",
    "screening_failed": "not read by the screening model",
    "too_many_calls": "too many steps",
    "tool_failures": "the agent got stuck",
    "wants_person": "wants a person",
}
_STEPS = {
    "list_orders": "listed the customer's orders",
    "get_order_status": "looked up an order",
    "check_return_eligibility": "checked what can be refunded",
    "create_return": "accepted a quote",
    "propose_refund": "asked for a refund",
    "get_refund_status": "looked up a refund",
    "escalate": "asked for a person",
}
_FLAGS = {"amount": "an amount that the ledger did not give", "promise": "a promise that nothing bears out"}
_ACTS = {
    "noted": "added a note",
    "closed": "closed the case",
    "started": "started a refund",
    "unflagged": "lifted the flag",
}
_COLUMNS = (
    *("case_id", "customer_id", "order_id", "reasons", "status", "opened_at"),
    *("at", "by", "action", "refund_id", "note"),
)


def describe_signal(code: str) -> str:
    return _SIGNALS.get(code, code.replace("_", " "))


def is_urgent(code: str) -> bool:
    return code in URGENT


def condensed(conversation: Iterable[Turn]) -> list[Turn]:
    """One message can hand off for several reasons, and `escalate` is both a handoff and a step."""
    shown: list[Turn] = []
    for turn in conversation:
        last = shown[-1] if shown and shown[-1].kind == "handoff" else None
        if last and (turn.kind, turn.tool, turn.outcome) == ("step", "escalate", "ok"):
            continue
        is_wordless = last and not (last.text or last.intent or turn.text or turn.intent)
        if last and is_wordless and (turn.kind, turn.order_id) == ("handoff", last.order_id):
            shown[-1] = last.model_copy(update={"signals": last.signals + turn.signals})
        else:
            shown.append(turn)
    return shown


def describe_turn(turn: Turn) -> str:
    """Who spoke, or what happened. The words themselves are in `turn.text`."""
    order = f" (order {turn.order_id})" if turn.order_id else ""
    match turn.kind:
        case "customer":
            return "Customer"
        case "quoted":
            return "Customer, as the agent quoted them"
        case "reply" if turn.signals:
            flags = ", ".join(_FLAGS.get(flag, flag.replace("_", " ")) for flag in turn.signals)
            return f"Agent, in a reply that was flagged for {flags}"
        case "reply":
            return "Agent"
        case "step":
            outcome = "" if turn.outcome == "ok" else f": {str(turn.outcome).replace('_', ' ')}"
            return (
                f"The agent {_STEPS.get(str(turn.tool), 'tried a tool that does not exist')}{order}{outcome}"
            )
        case "handoff":
            return f"Handed to a person{order}"
        case "proposal":
            return f"A refund was recorded{order}"
        case "gap":
            return f"Messages and steps that were not kept: {turn.dropped:,}"


def describe_note(note: Note) -> str:
    return f"{note.by or 'Someone at the command line'} {_ACTS[note.act]}"


def describe_case(file: CaseFile) -> str:
    row, guest = file.row, " (a guest, whom nobody has vouched for)" * file.is_guest
    lines = [
        f"{row.case_id}, {'open' if row.is_open else 'closed'}, from {row.customer_id}{guest}",
        f"Why: {', '.join(map(describe_signal, file.signals))}",
        f"Wants: {file.handoff['intent'] or 'unknown'}",
        *(f"Evidence: {each['kind']} {each['ref']}" for each in file.handoff.get("evidence", ())),
        *(f"Refund: {view.refund_id}, {view.refund.status}" for view in file.refunds),
        "\nConversation",
    ]
    for turn in condensed(file.conversation):
        lines += _entry(f"{turn.at:%Y-%m-%d %H:%M}  {describe_turn(turn)}", turn.intent, turn.text)
    lines.append("\nNotes" if file.notes else "\nNo notes.")
    for note in file.notes:
        lines += _entry(f"{note.at:%Y-%m-%d %H:%M}  {describe_note(note)}", _text_of(note))
    return "\n".join(lines)


def case_records(
    customers: Customers, customer_id: str | None, case_id: str | None = None, skipping: Skipping = STRICT
) -> Iterator[Record]:
    """One for each note, and one for a case that has none. A note on a flag has no case.

    A customer who is skipped gets one record, which says so.
    """
    for each in [customer_id] if customer_id else customers.with_cases_or_notes():
        blank: Record = dict.fromkeys(_COLUMNS) | {"customer_id": each}
        customer = None
        with skipping:
            customer, notes = customers.get(each), customers.notes(each)
        if customer is None:
            yield blank | {"status": "unreadable"}
            continue
        for case in customer.cases.values():
            if case_id in (None, case.case_id):
                of_the_case = blank | {
                    "case_id": case.case_id,
                    "order_id": case.order_id,
                    "reasons": ", ".join(customer.reasons_for(case.case_id)),
                    "status": "closed" if case.case_id in customer.closed_cases else "open",
                    "opened_at": case.at.isoformat(),
                }
                noted = [of_the_case | _record(note) for note in notes if note.case_id == case.case_id]
                yield from noted or [of_the_case]
        if case_id is None:
            yield from (blank | _record(note) for note in notes if note.case_id is None)


def as_csv(records: Iterable[Record]) -> Iterator[str]:
    yield csv_line(_COLUMNS)
    for record in records:
        yield csv_line([record[name] for name in _COLUMNS])


def as_json_list(records: Iterable[Record]) -> Iterator[str]:
    yield "["
    for position, record in enumerate(records):
        yield ",\n" * bool(position) + json.dumps(record)
    yield "]\n"


def _record(note: Note) -> Record:
    return {
        "at": note.at.isoformat(),
        "by": note.by,
        "action": _ACTS[note.act],
        "refund_id": note.refund_id,
        "note": _text_of(note),
    }


def _text_of(note: Note) -> str | None:
    return "(erased)" if note.is_erased else note.text


def _entry(heading: str, *texts: str | None) -> list[str]:
    """Each line of somebody's words is marked, so that they cannot pass for an entry of their own."""
    return [f"  {heading}", *(f"    > {line}" for text in texts if text for line in text.split("\n"))]

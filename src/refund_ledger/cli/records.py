"""An order's payments and the shop's list of refunds, as text for a terminal."""

import shlex

from ledger.domain.common.money import show
from ledger.domain.order_stream.events import Event
from ledger.domain.order_stream.state import OrderState
from ledger.finance.replay import replay
from ledger.services import Ledger
from ledger.store.streams import ORDER
from refund_ledger.cli.output import aligned
from refund_ledger.presentation.order_records import OrderRecords, Record
from refund_ledger.presentation.plain_text import describe_balance, describe_items
from refund_ledger.presentation.refund_terms import describe_whereabouts

MAX_QUESTIONS_SHOWN = 10


def events_of(ledger: Ledger, order_id: str) -> list[Event]:
    return [entry.event for entry in replay(ledger.store, ORDER + order_id)]


def describe_records(records: OrderRecords) -> str:
    currency = records.balance.currency
    sections = [
        f"Order {records.order_id}, revision {records.revision}: {describe_balance(records.balance)}",
        _table("Payments", records.payments, currency),
        _table("The shop's list", records.shop_list, currency),
    ]
    if records.others:
        sections.append(_table("Other records", records.others, currency))
    return "\n\n".join(sections)


def describe_lines(state: OrderState) -> str:
    """Empty unless the order has shipments or removed units."""
    notes = ((line.line_id, describe_whereabouts(state, line)) for line in state.order.lines)
    lines = [f"  {line_id}: {note}" for line_id, note in notes if note]
    return "\n".join(["Lines:", *lines]) if lines else ""


def describe_questions(records: OrderRecords, refund_id: str) -> str:
    """Each answer is shown as the command that gives it."""
    asked = records.to_answer or [record for record in records.all if _is_unsettled(record)]
    if not asked:
        return ""
    lines = ["Answer these first:" if records.to_answer else "A senior reviewer can answer these:"]
    for record in asked[:MAX_QUESTIONS_SHOWN]:
        lines.append(f"  {record.key} ({show(record.amount, records.balance.currency)})")
        for answer, words in record.choices.items():
            original = " --same-as PAYMENT" * (answer == "same" and len(records.payments) > 1)
            command = f"review answer {refund_id} {shlex.quote(record.key)} {answer}{original} --as NAME"
            lines += [f"    {words}:", f"      refund-ledger {command}"]
    if len(asked) > MAX_QUESTIONS_SHOWN:
        lines.append(f"  and {len(asked) - MAX_QUESTIONS_SHOWN:,} more")
    return "\n".join(lines)


def _is_unsettled(record: Record) -> bool:
    is_doubt = bool(record.in_doubt or record.is_new or record.status == "prevented")
    return is_doubt and all(answer.lapsed for answer in record.answers)


def _table(title: str, records: list[Record], currency: str) -> str:
    if not records:
        return f"{title}: none"
    rows = [["RECORD", "DATE", "AMOUNT", "STATUS", "IN DOUBT", "REFERENCE", "ITEMS"]]
    rows += [
        [
            record.key,
            f"{record.at:%Y-%m-%d %H:%M}" if record.at else "-",
            show(record.amount, currency),
            record.status,
            show(record.in_doubt, currency) if record.in_doubt else "-",
            ", ".join(record.references) or "-",
            ", ".join(describe_items(record.items)) or "-",
        ]
        for record in records
    ]
    heading, *table = aligned(rows).split("\n")
    lines = [f"{title}:", f"  {heading}"]
    for row, record in zip(table, records, strict=True):
        lines += [f"  {row}", *(f"      {remark}" for remark in _remarks(record))]
    return "\n".join(lines)


def _remarks(record: Record) -> list[str]:
    remarks = [record.about + " New since the approval." * record.is_new]
    if record.refund_id not in (None, record.key):
        remarks.append(f"For refund {record.refund_id}.")
    if record.linked_to:
        because = f", because {record.linked_because}" if record.linked_because else ""
        remarks.append(f"The same money as {', '.join(record.linked_to)}{because}.")
    for answer in record.answers:
        lapsed = " The amount has changed since, so that no longer counts." * answer.lapsed
        remarks.append(f"{answer.by} said on {answer.at:%Y-%m-%d %H:%M} that {answer.words}.{lapsed}")
    return remarks

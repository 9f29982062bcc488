"""Commands for reviews, payouts by hand, returns and cases. Corrections are in `refunds`."""

from enum import StrEnum
from typing import Annotated

import typer

from refund_ledger.cli.options import Amount, As, Author, Json, Leg, Note, Output, RefundId, group
from refund_ledger.cli.output import in_use, report, report_table, write_out

app = typer.Typer()
review = group(app, "review", "Decide what waits for a person.")
payouts = group(app, "payouts", "Refunds that a person pays, and replacements that a person sends.")
returns = group(app, "returns", "Goods that come back.")
cases = group(app, "cases", "What needs a person and is not a refund.")


class Decision(StrEnum):
    approve = "approve"
    reject = "reject"
    exception = "exception"


class Answer(StrEnum):
    same = "same"
    separate = "separate"
    never_paid = "never_paid"
    paid_refund = "paid_refund"


CaseId = Annotated[str, typer.Argument(metavar="CASE_ID")]
Seen = Annotated[
    int | None,
    typer.Option(
        min=0, metavar="REVISION", help="From `review show`. Refuse if there is news of refunds since."
    ),
]


@review.command("list")
def list_reviews(as_json: Json = False) -> None:
    """List refunds that await review, and blocks that want a person."""
    from ledger.services.refunds import due_first
    from refund_ledger.cli import backend

    with backend.walking() as (ledger, skipped):
        waiting = (row for queue in ("review", "blocked") for row in ledger.refunds.find(queue=queue))
        rows = [
            row._asdict() | view.verdict.model_dump()
            for row, view in ledger.refunds.each(due_first(waiting), skipped)
        ]
        columns = [
            "refund_id",
            "order_id",
            "customer_id",
            "reason",
            "status",
            "amount",
            "proposed_at",
            "reasons",
        ]
        report_table(
            rows, columns + in_use(rows, "fees", "refund_to", "pay_by"), "Nothing awaits review.", as_json
        )


@review.command("show")
def show_review(refund_id: RefundId, as_json: Json = False) -> None:
    """Print a refund with its order's payments and the shop's list, and what must be answered."""
    from refund_ledger.cli import backend
    from refund_ledger.cli.records import describe_lines, describe_questions, describe_records, events_of
    from refund_ledger.presentation.order_records import lay_out
    from refund_ledger.presentation.plain_text import describe_refund

    with backend.ledger() as ledger:
        view = ledger.refunds.get(refund_id)
        state, refund, verdict = view.state, view.refund, view.verdict
        records = lay_out(state, events_of(ledger, state.order.order_id), refund)
        sections = [describe_refund(view, ledger.refunds.details(view)), describe_lines(state)]
    sections += [describe_records(records), describe_questions(records, refund_id)]
    if records.revision and refund.status in ("awaiting_review", "blocked"):
        sections.append(f"To approve it on these records, give --seen {records.revision}.")
    data = {
        "verdict": verdict.model_dump(mode="json"),
        "terms": refund.terms.model_dump(mode="json") if refund.terms else None,
        "records": records.model_dump(mode="json"),
    }
    report(data, "\n\n".join(filter(None, sections)), as_json)


@review.command()
def answer(
    refund_id: RefundId,
    record: Annotated[str, typer.Argument(metavar="RECORD", help="As `review show` names it.")],
    answer: Annotated[Answer, typer.Argument(metavar="ANSWER", help=", ".join(Answer) + ".")],
    name: As,
    same_as: Annotated[
        list[str] | None, typer.Option(metavar="PAYMENT", help="With `same`: each payment that it records.")
    ] = None,
    note: Note = None,
    as_json: Json = False,
) -> None:
    """Say what a record of another refund is, or correct an earlier answer. For senior reviewers."""
    from refund_ledger.cli import backend

    if same_as and answer != Answer.same:
        raise typer.BadParameter("it goes only with the answer `same`", param_hint="--same-as")
    backend.decide(
        refund_id,
        name,
        "answer",
        as_json,
        record=record,
        answer=answer.value,
        same_as=same_as or (),
        note=note,
    )


@review.command()
def approve(
    refund_id: RefundId,
    name: As,
    amount: Amount = None,
    seen: Seen = None,
    note: Note = None,
    as_json: Json = False,
) -> None:
    """Approve a refund, in full or for less."""
    from refund_ledger.cli import backend

    backend.decide(refund_id, name, "approve", as_json, approved=amount, seen=seen, note=note)


@review.command()
def reject(
    refund_id: RefundId, name: As, note: Annotated[str, typer.Option(metavar="TEXT")], as_json: Json = False
) -> None:
    """Reject a refund, or let a block stand."""
    from refund_ledger.cli import backend

    backend.decide(refund_id, name, "reject", as_json, note=note)


@review.command()
def exception(
    refund_id: RefundId,
    name: As,
    amount: Amount = None,
    seen: Seen = None,
    note: Note = None,
    as_json: Json = False,
) -> None:
    """Pay a refund that the policy blocked. For senior reviewers."""
    from refund_ledger.cli import backend

    backend.decide(refund_id, name, "exception", as_json, approved=amount, seen=seen, note=note)


@review.command()
def sign(
    refund_id: RefundId,
    name: As,
    action: Decision = Decision.approve,
    amount: Amount = None,
    seen: Seen = None,
    note: Note = None,
    minutes: Annotated[int, typer.Option(min=1, max=10_080, help="How long the token lasts.")] = 60,
    as_json: Json = False,
) -> None:
    """Print a token for any Temporal client to send."""
    from datetime import timedelta

    from refund_ledger.cli import backend

    verdict, key, command = backend.prepare(refund_id, name, action.value, amount, seen=seen, note=note)
    token = key.sign(command, timedelta(minutes=minutes))
    report({"token": token, "refund_id": refund_id, "workflow_id": verdict.workflow_id}, token, as_json)


@payouts.command("list")
def list_payouts(as_json: Json = False) -> None:
    """List the legs that a person should pay, and the replacements to send."""
    from refund_ledger.cli import backend
    from refund_ledger.presentation.refund_terms import describe_sending

    with backend.walking() as (ledger, skipped):
        rows = [
            payout._asdict()
            | {
                "items": [item.model_dump() for item in payout.items],
                "to_do": describe_sending(payout.items) if payout.action == "send" else "pay",
            }
            for payout in ledger.refunds.manual_payouts(skipped)
        ]
        columns = ["refund_id", "leg_id", "order_id", "customer_id", "method", "payment", "amount", "warning"]
        columns += in_use(rows, "pay_by") + ["to_do"] * any(row["action"] == "send" for row in rows)
        report_table(rows, columns, "Nothing is waiting to be paid.", as_json)


@payouts.command()
def record(
    refund_id: RefundId,
    name: As,
    reference: Annotated[
        str, typer.Option(help="What the bank called it, or the replacement's order number.")
    ],
    leg: Leg = None,
    note: Note = None,
    as_json: Json = False,
) -> None:
    """Record a payout that was made by hand, or a replacement that was sent."""
    from refund_ledger.cli import backend

    backend.decide(refund_id, name, "record_payout", as_json, reference=reference, leg_id=leg, note=note)


@returns.command()
def receive(
    refund: Annotated[str, typer.Argument(metavar="REFUND_ID_OR_RMA")],
    name: As,
    item: Annotated[
        list[str] | None, typer.Option(metavar="LINE_ID=N", help="What arrived, if not all.")
    ] = None,
    note: Note = None,
    as_json: Json = False,
) -> None:
    """Record that the goods came back, so that the refund is paid."""
    from refund_ledger.cli import backend

    items = []
    for line_id, _, quantity in (each.removesuffix(".0").rpartition("=") for each in item or ()):
        if not (line_id and quantity.isdecimal() and len(quantity) < 10):
            raise typer.BadParameter("write it like mug=1", param_hint="--item")
        items.append({"line_id": line_id, "quantity": int(quantity)})
    with backend.ledger() as ledger:
        refund_id = ledger.refunds.by_rma(refund) if refund.upper().startswith("RMA-") else refund
    backend.decide(refund_id, name, "receive", as_json, items=items, note=note)


@cases.command("list")
def list_cases(as_json: Json = False) -> None:
    """List open cases."""
    from refund_ledger.cli import backend

    with backend.walking() as (ledger, skipped):
        waiting = ledger.customers.open_cases()
        reasons = ledger.customers.reasons(waiting, skipped)
        rows = [case._asdict() | {"reasons": reasons[case.case_id]} for case in waiting]
        report_table(
            rows, ["case_id", "customer_id", "order_id", "reasons", "opened_at"], "No case is open.", as_json
        )


@cases.command()
def show(case_id: CaseId, as_json: Json = False) -> None:
    """Print a case: why it was opened, the conversation, its refunds and its notes."""
    from refund_ledger.cli import backend
    from refund_ledger.presentation.cases import describe_case

    with backend.ledger() as ledger:
        report(ledger.customers.case(case_id), describe_case(ledger.customers.case_file(case_id)), as_json)


@cases.command("note")
def add_note(
    case_id: CaseId, text: Annotated[str, typer.Argument(metavar="TEXT")], name: As, as_json: Json = False
) -> None:
    """Add a note to a case, without closing it."""
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        ledger.customers.add_note(case_id, text, backend.author(ledger, name))
    report({"case_id": case_id, "by": name}, f"Added the note to {case_id}.", as_json)


@cases.command()
def close(case_id: CaseId, note: Note = None, name: Author = None, as_json: Json = False) -> None:
    """Close a case."""
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        ledger.customers.close_case(case_id, note, backend.author(ledger, name))
    report({"case_id": case_id, "is_open": False}, f"Closed {case_id}.", as_json)


@cases.command()
def export(
    customer: Annotated[str | None, typer.Option(metavar="CUSTOMER_ID", help="Only theirs.")] = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Write every case and note as CSV, with the notes on lifted flags."""
    from refund_ledger.cli import backend
    from refund_ledger.presentation.cases import as_csv, as_json_list, case_records

    with backend.walking() as (ledger, skipped):
        records = case_records(ledger.customers, customer, skipping=skipped)
        write_out(as_json_list(records) if as_json else as_csv(records), output)

"""Commands for auditors, and for what the shop learns after a refund."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from refund_ledger.cli.options import As, Json, Note, RefundId, group
from refund_ledger.cli.output import report, report_table

if TYPE_CHECKING:
    from ledger.autonomy.second_looks import SecondLook
    from ledger.domain.streams.administration import Signer
    from ledger.services import Ledger

app = typer.Typer()
audit = group(app, "audit", "Judge a random sample of auto refunds.")
second_look = group(audit, "second-look", "Judge again, blind, what someone else has judged.")
outcomes = group(app, "outcomes", "Complaints and chargebacks that follow a refund.")


@audit.command()
def draw(as_json: Json = False) -> None:
    """Sample the auto refunds since the last draw. A schedule does this each day."""
    from ledger.autonomy import audits
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        skipped = ledger.store.skipping()
        opened, drawn = audits.draw(ledger, skipping=skipped)
    strata = [
        {"category": str(stratum.segment), "refunds": stratum.refunds, "chance": stratum.chance}
        for stratum in (opened.strata if opened else ())
    ]
    lines = [
        f"{s['category']}: {s['refunds']:,} refunds, each with a chance of {s['chance']:.1%}" for s in strata
    ]
    report({"drawn": drawn, "strata": strata}, "\n".join([*lines, f"Drawn for audit: {drawn:,}."]), as_json)
    backend.require_none(skipped.messages)


@audit.command("list")
def list_audits(as_json: Json = False) -> None:
    """List the refunds that wait for an auditor, oldest first. `status REFUND_ID` shows one."""
    from ledger.autonomy import audits
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        waiting = audits.waiting(ledger.store, limit=None)
    rows = [case._asdict() | {"category": str(case.segment)} for case in waiting]
    columns = ["refund_id", "order_id", "category", "amount", "proposed_at"]
    report_table(rows, columns, "Nothing awaits an audit.", as_json)


@audit.command()
def judge(
    refund_id: RefundId,
    name: As,
    right: Annotated[bool, typer.Option("--right/--wrong", help="Whether you would have paid it in full.")],
    note: Note = None,
    corrects: Annotated[bool, typer.Option("--correct", help="Change a judgement. It needs --note.")] = False,
    as_json: Json = False,
) -> None:
    """Say whether a drawn refund was right. It moves no money."""
    from ledger.domain.common.errors import Refused
    from refund_ledger.cli import backend

    _, key, command = backend.prepare(refund_id, name, "audit", agrees=right, note=note, corrects=corrects)
    with backend.ledger() as ledger:
        outcome, _ = ledger.refunds.present(refund_id, key.sign(command))
    if outcome.refusal:
        raise Refused(outcome.refusal, outcome.message)
    text = f"{refund_id} is recorded as {'right' if right else 'wrong'}."
    report({"refund_id": refund_id, "agrees": right}, text, as_json)


@second_look.command("list")
def list_second_looks(name: As, as_json: Json = False) -> None:
    """List the second looks that you may give, oldest first."""
    from ledger.autonomy import second_looks
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        waiting = second_looks.waiting(ledger.store, _person(ledger, name), limit=None)
    columns = ["refund_id", "reason", "amount", "proposed_at"]
    report_table([row._asdict() for row in waiting], columns, "No second look waits for you.", as_json)


@second_look.command("show")
def show_second_look(refund_id: RefundId, name: As, as_json: Json = False) -> None:
    """Show the request as it stood when it was proposed. The judgements follow once you have given yours."""
    from ledger.autonomy import second_looks
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        _report_look(second_looks.get(ledger, refund_id, _person(ledger, name)), as_json)


@second_look.command("judge")
def judge_again(
    refund_id: RefundId,
    name: As,
    pay: Annotated[bool, typer.Option("--pay/--refuse", help="Whether you would pay it in full.")],
    note: Note = None,
    as_json: Json = False,
) -> None:
    """Give a second look. It moves no money, and cannot be changed."""
    from ledger.autonomy import second_looks
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        person = _person(ledger, name)
        command = second_looks.command(second_looks.get(ledger, refund_id, person), pay, note)
        second_looks.judge(ledger, refund_id, backend.key_of(ledger, name).sign(command))
        _report_look(second_looks.get(ledger, refund_id, person), as_json)


@second_look.command("report")
def report_second_looks(as_json: Json = False) -> None:
    """Count each first judge's misses: refunds that they would pay in full, and the second would not."""
    from ledger.autonomy import second_looks
    from refund_ledger.cli import backend

    with backend.ledger() as ledger:
        rows = [each._asdict() for each in second_looks.by_first_judge(ledger.store)]
    report_table(rows, ["judge", "second_looks", "would_pay", "misses"], "None has been given yet.", as_json)


def _person(ledger: "Ledger", name: str) -> "Signer":
    from refund_ledger.cli import backend

    return ledger.admin.state().signers[str(backend.author(ledger, name))]


def _report_look(look: "SecondLook", as_json: bool) -> None:
    from refund_ledger.presentation.second_looks import describe_judgements, describe_order, describe_request

    # Quoted as JSON, so that a customer's line breaks cannot pass for lines of ours.
    words = [
        (f"Unverified {key}", json.dumps(each, ensure_ascii=False)) for key, each in look.details.items()
    ]
    if look.request.details and not words:
        words = [("Words and evidence", "erased")]
    lines = [*describe_request(look), *describe_order(look), *words, *describe_judgements(look)]
    data = look._asdict() | {
        "order": look.order.model_dump(mode="json"),
        "request": look.request.model_dump(mode="json", include={"reason", "items", "shipping", "refund_to"}),
        "judgements": look.judgements and [each._asdict() for each in look.judgements],
    }
    report(data, "\n".join(f"{label}: {text}" for label, text in lines), as_json)


@outcomes.command()
def record(
    refund_id: Annotated[str | None, typer.Argument(metavar="[REFUND_ID]")] = None,
    order: Annotated[str | None, typer.Option(metavar="ID", help="Attach it to this order's latest.")] = None,
    kind: Annotated[str, typer.Option(metavar="complaint|chargeback")] = "complaint",
    reference: Annotated[str | None, typer.Option(metavar="ID", help="Your ticket. It counts once.")] = None,
    at: Annotated[str | None, typer.Option(metavar="TIME", help="When it happened.")] = None,
    note: Note = None,
    file: Annotated[Path | None, typer.Option(metavar="FILE", help="JSON Lines of outcomes.")] = None,
    as_json: Json = False,
) -> None:
    """Attach a complaint or a chargeback to the refund that it follows."""
    from ledger.domain.common.errors import BadInput, naming
    from ledger.domain.common.values import parse
    from ledger.domain.review.audits import OutcomeReport
    from refund_ledger.cli import backend
    from refund_ledger.inputs.files import read_records

    given = {"refund_id": refund_id, "order_id": order, "reference": reference, "at": at, "note": note}
    if file and any(given.values()):
        raise BadInput("--file: give either a file or one outcome")
    reports = []
    for where, data in read_records(file) if file else ():
        with naming(where):
            reports.append(
                (where, parse(OutcomeReport, {"kind": kind} | data if isinstance(data, dict) else data))
            )
    with backend.ledger() as ledger:
        if file:
            attached = ledger.outcomes.record_all(reports)
        else:
            attached = [ledger.outcomes.record(parse(OutcomeReport, given | {"kind": kind}))]
    lines = [f"{each.refund_id}: {'recorded' if each.is_new else 'already recorded'}" for each in attached]
    results = [each._asdict() for each in attached]
    report(results if file else results[0], "\n".join(lines) or "The file has no outcomes.", as_json)

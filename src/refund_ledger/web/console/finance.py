"""A month's figures, its reconciliation, the exceptions, and downloads."""

import asyncio
import re
from collections.abc import Iterable, Iterator
from datetime import date, datetime
from tempfile import SpooledTemporaryFile
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask
from temporalio.common import WorkflowIDConflictPolicy
from temporalio.service import RPCError

from activities.messages import RECONCILE_WORKFLOW, TASK_QUEUE
from ledger.domain.common.errors import BadInput, Refused, Unavailable
from ledger.domain.common.money import to_decimal
from ledger.domain.common.values import Id
from ledger.finance import bridging, closing, journal, periods, runs
from ledger.finance.journal_formats import FORMATS, csv_line
from ledger.services.discrepancies import RECORD_FIELDS
from ledger.store.queries.reconciliations import Run
from refund_ledger.monitoring import connections
from refund_ledger.presentation import finance_words
from refund_ledger.web.console import forms
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter(prefix="/finance")

EXCEPTIONS_SHOWN = 50
RESOLVED_SHOWN = 10
RUNS_SHOWN = 6
START_SECONDS = 5
SPOOL_BYTES = 1_000_000
_SUFFIXES = {"csv": "csv", "hledger": "journal"}
_NOT_STARTED = "It did not start, because Temporal, which hands work to the workers, did not answer."
_REFUND_OR_ITS_PART = re.compile(r"\b(rf_[0-9a-f]{24})(?:-[0-9]+)?")


@router.get("")
def show_finance(visit: Visiting, month: str = "") -> Response:
    _require_senior(visit)
    this_month = f"{visit.ledger.store.clock().astimezone(periods.zone_of(visit.ledger.admin.state())):%Y-%m}"
    try:
        periods.month(month or this_month, visit.ledger.admin.state())
    except BadInput as error:
        notice = ["bad", f"{error} This is {_named(this_month)}."]
        return _month_page(visit, this_month, 400, typed=month[:20], notice=notice)
    return _month_page(visit, month or this_month, 200, typed=month or this_month)


def _month_page(visit: Visit, month: str, status: int, **values: object) -> Response:
    ledger, admin, store = visit.ledger, visit.ledger.admin.state(), visit.ledger.store
    summary, closed = closing.preview(store, month, store.skipping()), closing.closed_by(admin, month)
    exceptions, latest = ledger.exceptions.find(limit=EXCEPTIONS_SHOWN + 1), runs.latest(store, RUNS_SHOWN)
    return visit.page(
        "finance.html",
        status,
        queue="finance",
        month=month,
        named=_named,
        zone=periods.zone_of(admin),
        summary=summary,
        closed=closed,
        unclear=connections.unclear_sums(ledger),
        runs=latest,
        is_live=any(_is_worth_following(run, store.clock()) for run in latest),
        standings=bridging.standings(store, month, summary.providers or ()),
        exceptions=ledger.exceptions.explain(exceptions[:EXCEPTIONS_SHOWN], store.skipping()),
        more=len(exceptions) > EXCEPTIONS_SHOWN,
        resolved=ledger.exceptions.explain(ledger.exceptions.resolved(RESOLVED_SHOWN), store.skipping()),
        words=finance_words,
        split_at_refunds=_REFUND_OR_ITS_PART.split,
        **values,
    )


def _named(month: str) -> str:
    return f"{date.fromisoformat(f'{month}-01'):%B %Y}"


def _is_worth_following(run: Run, now: datetime) -> bool:
    """The month's sums are not worked out every two seconds for hours while the workers are down."""
    state = runs.state_of(run, now)
    return state == "running" or (state == "waiting" and now - run.asked_at < runs.LONGEST_SILENCE)


@router.post("/reconciliations")
async def start_reconciliation(visit: Visiting) -> Response:
    """A worker does it, because this process may have no provider's key."""
    _require_senior(visit)
    month = visit.form.get("month", "")
    run = await run_in_threadpool(runs.ask, visit.ledger, visit.person.name, month)
    try:
        async with asyncio.timeout(START_SECONDS):
            client = await visit.console.waker.client()
            await client.start_workflow(
                RECONCILE_WORKFLOW,
                id=run.run_id,
                task_queue=TASK_QUEUE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            )
    except (Unavailable, RPCError, TimeoutError):
        # If the workflow started after all, it finds the run ended and does nothing.
        await run_in_threadpool(runs.fail, visit.ledger.store, run, _NOT_STARTED)
        return visit.go(f"/finance?month={month}", "bad", f"{_NOT_STARTED} Try again later.")
    return visit.go(f"/finance?month={month}", "good", f"You asked for {_named(month)} to be reconciled.")


@router.get("/exceptions/{exception_id}")
def show_exception(visit: Visiting, exception_id: Id) -> Response:
    _require_senior(visit)
    found = visit.ledger.exceptions.get(exception_id)
    return visit.page(
        "exception.html",
        queue="finance",
        exception=found,
        words=finance_words,
        split_at_refunds=_REFUND_OR_ITS_PART.split,
    )


@router.post("/exceptions/{exception_id}")
def resolve(visit: Visiting, exception_id: Id) -> Response:
    _require_senior(visit)
    found = visit.ledger.exceptions.get(exception_id)
    if found.resolution:
        raise Refused("wrong_status", f"This exception has already been resolved, by {found.resolution.by}.")
    note = forms.note(visit.form, required="Say what was done about it.") or ""
    order = f" on order {', '.join(found.order_ids)}" if found.order_ids else ""
    visit.confirm(
        f"Resolve “{finance_words.exception_kind(found.row.kind).title}”{order}? "
        "It cannot be reopened, and will not be raised again. No money moves.",
        "Resolve",
    )
    visit.ledger.exceptions.resolve(exception_id, visit.person.name, note)
    return visit.go("/finance", "good", "The exception is resolved.")


@router.get("/journal")
def download_journal(visit: Visiting, month: str, form: Literal["csv", "hledger"] = "csv") -> Response:
    _require_senior(visit)
    entries = journal.entries(visit.ledger.store, periods.month(month, visit.ledger.admin.state()))
    return _download(FORMATS[form](entries), f"refunds-{month}.{_SUFFIXES[form]}")


@router.get("/exceptions")
def download_exceptions(visit: Visiting) -> Response:
    _require_senior(visit)
    exceptions = visit.ledger.exceptions
    found = exceptions.explain(exceptions.find(resolved_too=True))
    rows = [RECORD_FIELDS, *(list(each.as_record().values()) for each in found)]
    return _download(map(csv_line, rows), "exceptions.csv")


@router.get("/bridge")
def download_bridge(visit: Visiting, month: str) -> Response:
    _require_senior(visit)
    periods.month(month, visit.ledger.admin.state())
    standings = bridging.standings(visit.ledger.store, month, ())
    return _download(map(csv_line, _bridge_cells(standings)), f"bridge-{month}.csv")


def _bridge_cells(standings: Iterable[bridging.Standing]) -> Iterator[list[object]]:
    """A line's sum and its records' amounts are in different columns, so that neither counts twice."""
    yield ["provider", "currency", "line", "sum", "reference", "order_id", "at", "amount", "exception_id"]
    for provider, _, reconciled in standings:
        for bridge in reconciled.bridges if reconciled else ():
            for row in finance_words.bridge_rows(provider, bridge):
                line: list[object] = [provider, bridge.currency, row.title]
                yield [*line, to_decimal(row.amount, bridge.currency), *[None] * 5]
                for each in row.step.records if row.step else ():
                    amount = to_decimal(each.amount, bridge.currency)
                    yield [*line, None, each.reference, each.order_id, each.at, amount, each.exception_id]


def _download(pieces: Iterable[str], name: str) -> Response:
    """Spooled first, so that a slow browser does not keep a database snapshot open."""
    spool = SpooledTemporaryFile(SPOOL_BYTES)  # noqa: SIM115
    for piece in pieces:
        spool.write(piece.encode())
    spool.seek(0)
    return StreamingResponse(
        iter(lambda: spool.read(SPOOL_BYTES), b""),
        media_type="text/csv" if name.endswith(".csv") else "text/plain",
        headers={"Content-Disposition": f'attachment; filename="{name}"'},
        background=BackgroundTask(spool.close),
    )


def _require_senior(visit: Visit) -> None:
    if not visit.person.is_senior:
        raise Refused("role_insufficient", "The finance page is for senior reviewers and admins.")

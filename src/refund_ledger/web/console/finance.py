"""A month's figures, the open exceptions, and downloads."""

from collections.abc import Iterable
from tempfile import SpooledTemporaryFile
from typing import Literal

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from ledger.domain.common.errors import BadInput, Refused
from ledger.domain.common.values import Id, Label
from ledger.finance import closing, journal, periods
from ledger.finance.journal_formats import FORMATS, csv_line
from ledger.store.projections import DiscrepancyRow
from refund_ledger.web.console.visit import Visit, Visiting

router = APIRouter(prefix="/finance")

EXCEPTIONS_SHOWN = 50
SPOOL_BYTES = 1_000_000
_SUFFIXES = {"csv": "csv", "hledger": "journal"}


@router.get("")
def show_finance(visit: Visiting, month: Label = "") -> Response:
    _require_senior(visit)
    ledger, admin = visit.ledger, visit.ledger.admin.state()
    month = month or f"{ledger.store.clock().astimezone(periods.zone_of(admin)):%Y-%m}"
    exceptions = ledger.exceptions.find(limit=EXCEPTIONS_SHOWN + 1)
    return visit.page(
        "finance.html",
        queue="finance",
        month=month,
        summary=closing.preview(ledger.store, month),
        closed=admin.closings.get(month),
        exceptions=exceptions[:EXCEPTIONS_SHOWN],
        more=len(exceptions) > EXCEPTIONS_SHOWN,
    )


@router.post("/exceptions/{exception_id}")
def resolve(visit: Visiting, exception_id: Id) -> Response:
    _require_senior(visit)
    try:
        visit.ledger.exceptions.resolve(exception_id, visit.person.name, visit.form.get("note", ""))
    except (BadInput, Refused) as error:
        return visit.go("/finance", "bad", str(error))
    return visit.go("/finance", "good", "The exception is resolved.")


@router.get("/journal")
def download_journal(visit: Visiting, month: Label, form: Literal["csv", "hledger"] = "csv") -> Response:
    _require_senior(visit)
    entries = journal.entries(visit.ledger.store, periods.month(month, visit.ledger.admin.state()))
    return _download(FORMATS[form](entries), f"refunds-{month}.{_SUFFIXES[form]}")


@router.get("/exceptions")
def download_exceptions(visit: Visiting) -> Response:
    _require_senior(visit)
    rows = [DiscrepancyRow._fields, *visit.ledger.exceptions.find(resolved_too=True)]
    return _download(map(csv_line, rows), "exceptions.csv")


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

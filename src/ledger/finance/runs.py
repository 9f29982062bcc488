"""Keeping track of each reconciliation: who asked for it, whether it is running, and how it ended."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Literal

from ledger.domain.common.errors import BadInput, Refused, Unavailable
from ledger.finance import bridging, periods
from ledger.finance.periods import Period
from ledger.finance.reconcile import Reconciliation, close_outdated, raise_exceptions, read_again
from ledger.services import Ledger
from ledger.store import unreadable
from ledger.store.queries import reconciliations
from ledger.store.queries.reconciliations import Run
from ledger.store.store import Store

State = Literal["waiting", "never_started", "running", "stopped", "failed", "finished"]

# The reconcile workflow gives up after the same times.
LONGEST_WAIT = timedelta(hours=12)
LONGEST_SILENCE = timedelta(minutes=10)
_HEARTBEAT = timedelta(seconds=30)
_UNEXPECTED = "It was interrupted, or met an error. The log of the process that ran it says which."


def state_of(run: Run, now: datetime) -> State:
    if run.ended_at:
        return "failed" if run.failures else "finished"
    if run.heard_at is None:
        return "waiting" if now - run.asked_at < LONGEST_WAIT else "never_started"
    return "running" if now - run.heard_at < LONGEST_SILENCE else "stopped"


def new(store: Store, by: str | None, month: str | None, period: Period | None, from_api: bool = True) -> Run:
    start, end = period or (None, None)
    return Run(f"reconcile-{secrets.token_hex(12)}", by, store.clock(), month, start, end, from_api)


def latest(store: Store, limit: int, month: str | None = None) -> list[Run]:
    with store.connection() as connection:
        return reconciliations.latest(connection, limit, month)


def find(store: Store, run_id: str) -> Run | None:
    with store.connection() as connection:
        return reconciliations.find(connection, run_id)


def ask(ledger: Ledger, by: str, month: str) -> Run:
    """Leaves a run for a worker to take up. Asking again while it waits gives the same run."""
    store, now = ledger.store, ledger.store.clock()
    period = periods.month(month, ledger.admin.state())
    if now <= period.start:
        raise BadInput("That month has not begun, so there is nothing to reconcile.")
    for run in latest(store, 1, month):
        if state_of(run, now) == "running":
            raise Refused("already_running", "That month is being reconciled now. Wait for it to end.")
        if state_of(run, now) == "waiting":
            return run
    return _save(store, new(store, by, month, period))


def fail(store: Store, run: Run, why: str) -> None:
    _save(store, run._replace(ended_at=store.clock(), failures=[why]))


class Underway:
    """A run that this process has taken up."""

    def __init__(self, ledger: Ledger, run: Run) -> None:
        self._ledger, self._store = ledger, ledger.store
        self.run = _save(self._store, run._replace(heard_at=self._store.clock()))

    def heartbeat(self) -> None:
        now = self._store.clock()
        if self.run.heard_at is None or now - self.run.heard_at >= _HEARTBEAT:
            self.run = _save(self._store, self.run._replace(heard_at=now))

    def conclude(self, result: Reconciliation, failures: Sequence[str] = ()) -> list[bridging.Reconciled]:
        """Acts on what was found. A provider of which any account is unread has no total, and no bridge."""
        month = self.run.month
        made = bridging.make(self._store, month, result) if month else []
        skipped = self._store.skipping()
        with self._store.connection() as connection:
            unreadable.meet_known_orders(connection, skipped)
        raised = raise_exceptions(self._ledger, result.differences, skipped)
        close_outdated(
            self._ledger, [transfer for each in result.readings for transfer in each.agreed], skipped
        )
        read_again(self._ledger, result.differences)
        if month:
            bridging.keep(self._store, month, made)
        ended = self.run._replace(
            starts_at=result.period.start,
            ends_at=result.period.end,
            ended_at=self._store.clock(),
            providers=list(result.providers),
            matched=sum(finding.kind == "matched" for finding in result.findings),
            differences=len(result.differences),
            raised=raised,
            failures=[*failures, *skipped.messages],
        )
        self.run = _save(self._store, ended)
        return made


@contextmanager
def running(ledger: Ledger, run: Run) -> Iterator[Underway]:
    underway = Underway(ledger, run)
    try:
        yield underway
    except BadInput:
        # Nothing was compared, and whoever typed it has been told.
        with ledger.store.connection() as connection:
            reconciliations.forget(connection, run.run_id)
        raise
    except BaseException as error:
        fail(ledger.store, underway.run, str(error) if isinstance(error, Unavailable) else _UNEXPECTED)
        raise


def _save(store: Store, run: Run) -> Run:
    with store.connection() as connection:
        reconciliations.save(connection, run)
    return run

"""When the sweeper last finished and each provider last answered, so that people can tell if one stops."""

from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from ledger.store.connection import Connection

# A sweep has finished, and a workflow whose tasks kept failing has been found.
Occasion = Literal["sweeper", "stuck_workflow"]
# Asking an account what has changed, and reading one payment.
Job = Literal["sync", "read"]


class Contact(NamedTuple):
    """`every` is how often a worker means to do the job. `error` is that of the last failure."""

    provider: str
    account: str
    job: Job
    every: timedelta | None
    succeeded_at: datetime | None
    failed_at: datetime | None
    error: str | None

    @property
    def is_failing(self) -> bool:
        return self.failed_at is not None and (
            self.succeeded_at is None or self.succeeded_at < self.failed_at
        )


def record(connection: Connection, name: Occasion) -> None:
    connection.execute(
        "INSERT INTO ledger.last_runs VALUES (%s, now()) ON CONFLICT (name) DO UPDATE SET at = excluded.at",
        [name],
    )


def last(connection: Connection, name: Occasion) -> datetime | None:
    row = connection.execute("SELECT at FROM ledger.last_runs WHERE name = %s", [name]).fetchone()
    return row[0] if row else None


def record_contact(
    connection: Connection,
    provider: str,
    account: str,
    job: Job,
    every: timedelta | None,
    at: datetime,
    error: str | None,
) -> None:
    connection.execute(
        """INSERT INTO ledger.contacts AS old VALUES (%s, %s, %s, %s, %s, %s, %s)
           ON CONFLICT (provider, account, job) DO UPDATE SET
               every = coalesce(excluded.every, old.every),
               succeeded_at = coalesce(excluded.succeeded_at, old.succeeded_at),
               failed_at = coalesce(excluded.failed_at, old.failed_at),
               error = coalesce(excluded.error, old.error)""",
        [provider, account, job, every, None if error else at, at if error else None, error],
    )


def contacts(connection: Connection) -> list[Contact]:
    query = f"SELECT {', '.join(Contact._fields)} FROM ledger.contacts ORDER BY provider, account, job"
    return [Contact(*row) for row in connection.execute(query.encode())]

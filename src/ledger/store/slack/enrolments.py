"""Which member of a workspace is which reviewer."""

from typing import NamedTuple

from ledger.store.connection import Connection

_SELECT = "SELECT workspace, member, name, seal FROM ledger.slack_enrolments"


class Enrolment(NamedTuple):
    workspace: str
    member: str
    name: str
    seal: str


def put(connection: Connection, enrolment: Enrolment) -> None:
    connection.execute(
        "INSERT INTO ledger.slack_enrolments VALUES (%s, %s, %s, %s)"
        " ON CONFLICT (workspace, member) DO UPDATE SET name = excluded.name, seal = excluded.seal",
        enrolment,
    )


def find(connection: Connection, workspace: str, member: str) -> Enrolment | None:
    query = f"{_SELECT} WHERE (workspace, member) = (%s, %s)"
    row = connection.execute(query, [workspace, member]).fetchone()
    return Enrolment(*row) if row else None


def everyone(connection: Connection) -> list[Enrolment]:
    return [Enrolment(*row) for row in connection.execute(f"{_SELECT} ORDER BY name, member")]


def remove(connection: Connection, name: str) -> int:
    return connection.execute("DELETE FROM ledger.slack_enrolments WHERE name = %s", [name]).rowcount

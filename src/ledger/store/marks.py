"""The marks of personal data, which are erased with it, and the customers whom they link."""

import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice

from ledger.domain.policy.rules import Customers
from ledger.domain.requests.marks import MAX_LINKED_CUSTOMERS, MAX_MARKS_OF_A_CUSTOMER, marks_of
from ledger.store.batch import Write
from ledger.store.connection import Connection, scan

BOUNDS = f"{MAX_MARKS_OF_A_CUSTOMER}, {MAX_LINKED_CUSTOMERS}"

_ADD = "INSERT INTO ledger.marks SELECT * FROM json_populate_recordset(NULL::ledger.marks, $1)"
_CLEAR = """DELETE FROM ledger.marks
            WHERE digest = ANY(ARRAY(SELECT digest FROM json_populate_recordset(NULL::ledger.marks, $1)))"""
# The lock keeps each record from being erased meanwhile, and one that is already gone gets no marks.
_RESTORE = """INSERT INTO ledger.marks SELECT * FROM json_populate_recordset(NULL::ledger.marks, $1) AS made
              WHERE EXISTS (SELECT FROM ledger.personal_data
                            WHERE digest = made.digest COLLATE "default" FOR KEY SHARE)
              ON CONFLICT DO NOTHING"""
_STORED = """SELECT customer_id, digest, content, stored FROM ledger.personal_data
             LEFT JOIN (SELECT digest, array_agg(ARRAY[mark, customer_id]) AS stored FROM ledger.marks
                        GROUP BY digest) AS marked USING (digest)
             WHERE encode(sha256(convert_to(salt || content, 'UTF8')), 'hex') = personal_data.digest"""
# Few marks are shared at all, so only those are joined to their orders.
_PEOPLE = """
    WITH shared AS (
        SELECT mark FROM ledger.marks WHERE mark > 'person:'
        GROUP BY mark HAVING min(customer_id) <> max(customer_id)),
    groups AS (
        SELECT array_agg(DISTINCT m.customer_id) AS ids, min(m.customer_id) AS first
        FROM shared JOIN ledger.marks AS m USING (mark) JOIN ledger.orders ON contact = digest GROUP BY mark)
    SELECT id, min(first) FROM groups, unnest(ids) AS id
    WHERE cardinality(ids) <= %s AND id <> first GROUP BY id"""
_RECORDS_PER_WRITE = 2_000


def adding(customer_id: str, digest: str, marks: Iterable[str]) -> Write:
    return Write(_ADD, [{"digest": digest, "mark": mark, "customer_id": customer_id} for mark in marks])


def linked_customers(
    connection: Connection,
    customer_id: str,
    rules: Customers,
    order_id: str | None = None,
    until: datetime | None = None,
) -> list[str]:
    """Everyone else who shares a mark with the customer or the order, among orders placed by `until`."""
    query = f"SELECT ledger.linked_customers(%s, %s, %s, {BOUNDS}, coalesce(%s, 'infinity'::timestamptz))"
    [(linked,)] = connection.execute(
        query.encode(), [customer_id, order_id, rules.max_customers_per_mark, until]
    )
    return list(linked)


def people(connection: Connection, rules: Customers) -> dict[str, str]:
    """For each customer who is linked to one with a lower id, the lowest of those ids."""
    return dict(connection.execute(_PEOPLE, [rules.max_customers_per_mark]).fetchall())


def mismarked(connection: Connection) -> Iterator[tuple[str, str, set[str]]]:
    """The customer, digest and right marks of each intact record that has others. It needs a transaction."""
    for customer_id, digest, content, stored in scan(connection, _STORED):
        marks = marks_of(json.loads(content))
        if {(mark, customer_id) for mark in marks} != set(map(tuple, stored or ())):
            yield customer_id, digest, marks


def remark(connection: Connection) -> int:
    """Returns how many records it put right."""
    records, count = mismarked(connection), 0
    while some := list(islice(records, _RECORDS_PER_WRITE)):
        Write(_CLEAR, [{"digest": digest} for _, digest, _ in some]).run(connection)
        Write(_RESTORE, [row for record in some for row in adding(*record).rows]).run(connection)
        count += len(some)
    return count

"""The last version and hash of each stream: as they are now, and as they were when a month was closed."""

from collections import defaultdict
from collections.abc import Iterator

from ledger.store.connection import Connection, scan


def every_nth_stream(connection: Connection, n: int) -> list[str]:
    numbered = "SELECT stream, row_number() OVER (ORDER BY stream) AS place FROM ledger.heads"
    query = f"SELECT stream FROM ({numbered}) AS heads WHERE place %% %s = 0 ORDER BY stream"
    return [stream for (stream,) in connection.execute(query, [n])]


def lock_and_list_hashes(connection: Connection, streams: list[str]) -> defaultdict[str, set[str]]:
    """Each stream's hash now and at every close. None of these heads can move until the commit."""
    current = "SELECT stream, hash FROM ledger.heads WHERE stream = ANY(%s) FOR UPDATE"
    closed = "SELECT stream, hash FROM ledger.closed_heads WHERE stream = ANY(%s)"
    hashes = defaultdict(set)
    for query in (current, closed):
        for stream, head in connection.execute(query, [streams]):
            hashes[stream].add(head)
    return hashes


def keep_for_close(connection: Connection, month: str) -> None:
    connection.execute(
        "INSERT INTO ledger.closed_heads SELECT %s, stream, version, hash FROM ledger.heads", [month]
    )


def at_close(connection: Connection, month: str) -> Iterator[tuple[str, int, str]]:
    """Each stream's name, version and hash. In flat memory, so it needs a transaction."""
    query = "SELECT stream, version, hash FROM ledger.closed_heads WHERE month = %s ORDER BY stream"
    return scan(connection, query, month)


def tampered_since_close(connection: Connection, month: str, limit: int) -> list[tuple[str, str]]:
    """Each stream that no longer holds the head that was kept, and what was done to it."""
    return connection.execute(
        """SELECT stream, CASE
               WHEN event.hash IS NOT NULL THEN 'rewritten'
               WHEN EXISTS (SELECT FROM ledger.events WHERE stream = head.stream) THEN 'shortened'
               ELSE 'removed' END
           FROM ledger.closed_heads AS head LEFT JOIN ledger.events AS event USING (stream, version)
           WHERE month = %s AND event.hash IS DISTINCT FROM head.hash LIMIT %s""",
        [month, limit],
    ).fetchall()

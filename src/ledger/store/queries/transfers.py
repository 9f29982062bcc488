"""The refunds that the ledger believes a provider holds, to compare with that provider's statement."""

from datetime import datetime
from typing import cast

from psycopg import sql

from ledger.store.connection import Connection
from ledger.store.projections import TRANSFERS, Transfer


def to_reconcile(
    connection: Connection, provider: str, account: str, since: datetime, end: datetime, ids: list[str]
) -> list[Transfer]:
    """Those made or changed in that time, and those of any time that one of the provider's `ids` names."""
    query = TRANSFERS.select + sql.SQL(
        """ WHERE provider = %(provider)s AND account = %(account)s
            AND (changed_at >= %(since)s AND created_at < %(end)s OR reference = ANY(%(ids)s)
                 OR transaction = ANY(%(ids)s) OR failure_transaction = ANY(%(ids)s))
            ORDER BY created_at, reference"""
    )
    parameters = {"provider": provider, "account": account, "since": since, "end": end, "ids": ids}
    return [Transfer(*row) for row in connection.execute(query, parameters)]


def named(connection: Connection, provider: str, ids: list[str]) -> list[Transfer]:
    """In any of the provider's accounts. Where orders share a payment, the one that sent a refund is last."""
    query = TRANSFERS.select + sql.SQL(
        """ WHERE provider = %(provider)s AND (reference = ANY(%(ids)s)
                OR transaction = ANY(%(ids)s) OR failure_transaction = ANY(%(ids)s))
            ORDER BY is_ours, order_id"""
    )
    return [Transfer(*row) for row in connection.execute(query, {"provider": provider, "ids": ids})]


def last_sent(connection: Connection, provider: str) -> datetime | None:
    """When the provider last made a refund that the ledger sent it."""
    query = "SELECT max(created_at) FROM ledger.transfers WHERE is_ours AND provider = %s"
    [(at,)] = connection.execute(query, [provider])
    return cast(datetime | None, at)

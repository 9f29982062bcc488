"""A real PostgreSQL and a real Temporal server on loopback, with no Docker."""

from refund_ledger.sandbox.servers.errors import ServerError
from refund_ledger.sandbox.servers.ports import free_port
from refund_ledger.sandbox.servers.postgres import Postgres
from refund_ledger.sandbox.servers.temporal import Temporal

__all__ = ["Postgres", "ServerError", "Temporal", "free_port"]

"""PostgreSQL on loopback, behind a random password."""

from pathlib import Path

import psycopg

from refund_ledger.sandbox.servers.account import Account
from refund_ledger.sandbox.servers.cluster import USER, Cluster
from refund_ledger.sandbox.servers.ports import LOOPBACK
from refund_ledger.sandbox.servers.process import Process
from refund_ledger.sandbox.servers.programs import postgres_programs
from refund_ledger.sandbox.servers.server import Server

DATABASE = "refund_ledger"
SETTINGS = [
    f"listen_addresses={LOOPBACK}",
    "unix_socket_directories=",
    "max_connections=200",
    "timezone=UTC",
]
DURABLE = ["fsync=on"]
DISPOSABLE = ["fsync=off", "full_page_writes=off"]


class Postgres(Server):
    bin: Path
    """The folder that holds psql, pg_dump and the rest. Set by start()."""

    def __init__(self, folder: Path, port: int = 5432, durable: bool = True) -> None:
        """Unless `durable`, it never waits for the disk, and a power cut may ruin its data."""
        super().__init__("PostgreSQL", folder, port)
        self._account = Account.unprivileged()
        self._cluster = Cluster(self._folder / "postgresql")
        self._settings = SETTINGS + (DURABLE if durable else DISPOSABLE)

    @property
    def url(self) -> str:
        """A libpq URL, password included, for a superuser."""
        return f"postgresql://{USER}:{self._cluster.password}@{LOOPBACK}:{self._port}/{DATABASE}"

    def _prepare(self) -> None:
        major = self._cluster.major_version
        self.bin = postgres_programs(self._account, major)
        if major is None:
            self._cluster.create(self.bin, self._log, self._account)
        # The log shows that no earlier server is alive, but by now its pid may be another program's.
        (self._cluster.data / "postmaster.pid").unlink(missing_ok=True)

    def _launch(self) -> Process:
        settings = [f"--{setting}" for setting in [*self._settings, f"port={self._port}"]]
        return Process([self.bin / "postgres", "-D", self._cluster.data, *settings], self._log, self._account)

    def _answers(self) -> bool:
        try:
            with psycopg.connect(self.url, dbname="postgres", autocommit=True, connect_timeout=2) as server:
                if not server.execute("SELECT 1 FROM pg_database WHERE datname = %s", [DATABASE]).fetchone():
                    server.execute(f"CREATE DATABASE {DATABASE}")
        except psycopg.OperationalError:
            return False
        return True

    def _delete_data(self) -> None:
        self._cluster.delete()

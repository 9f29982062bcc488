"""PostgreSQL's files: where they live, and creating and deleting them in one step."""

import secrets
import shutil
from pathlib import Path

from refund_ledger.sandbox.servers.account import Account, make_shared_folder
from refund_ledger.sandbox.servers.errors import ServerError
from refund_ledger.sandbox.servers.log import Log
from refund_ledger.sandbox.servers.process import Process

USER = "refund_ledger"
ROOTS_CLUSTERS = Path("/var/lib/refund-ledger")
INITDB_SECONDS = 120


class Cluster:
    def __init__(self, home: Path) -> None:
        self._home = home

    @property
    def data(self) -> Path:
        return self._path("data")

    @property
    def password(self) -> str:
        return self._path("password").read_text()

    @property
    def major_version(self) -> int | None:
        """The version that wrote the data, or None if there is no data yet."""
        if self._home.is_symlink() and not self._home.exists():
            raise ServerError(
                f"PostgreSQL's data was kept in {self._home.readlink()}, which is gone. "
                f"Restore it, or delete the link {self._home} to start with an empty database."
            )
        return int((self.data / "PG_VERSION").read_text()) if self.data.exists() else None

    def create(self, programs: Path, log: Log, account: Account) -> None:
        if not self._home.exists():
            self._make_home(account)
        self._discard_unfinished()
        unfinished, password = self._path("unfinished"), self._path("password")
        unfinished.mkdir(mode=0o700)
        password.touch(mode=0o600)
        password.write_text(secrets.token_hex(24))
        account.own(unfinished)
        account.own(password)

        options = [f"--username={USER}", f"--pwfile={password}", "--auth=scram-sha-256"]
        options += ["--encoding=UTF8", "--locale=C", "--no-instructions"]
        initdb = Process([programs / "initdb", *options, unfinished], log, account)
        try:
            status = initdb.wait(INITDB_SECONDS)
        finally:
            initdb.stop()
        if status != 0:
            raise log.error("PostgreSQL could not create its data folder.")
        unfinished.rename(self.data)

    def delete(self) -> None:
        if self._home.exists():
            self._discard_unfinished()
            if self.data.exists():
                # Renamed first, so that half-deleted data is never opened.
                self.data.rename(self._path("unfinished"))
                self._discard_unfinished()
            self._path("password").unlink(missing_ok=True)
            self._home.resolve().rmdir()
        self._home.unlink(missing_ok=True)

    def _make_home(self, account: Account) -> None:
        if account.can_enter(self._home.parent):
            self._home.mkdir()
        else:
            # A random name, so that a new folder at the same path never inherits old data.
            elsewhere = ROOTS_CLUSTERS / secrets.token_hex(8)
            make_shared_folder(ROOTS_CLUSTERS)
            elsewhere.mkdir()
            self._home.symlink_to(elsewhere)
        self._home.chmod(0o711)

    def _discard_unfinished(self) -> None:
        if self._path("unfinished").exists():
            shutil.rmtree(self._path("unfinished"))

    def _path(self, name: str) -> Path:
        # Resolved, because the server's account cannot reach the link.
        return self._home.resolve() / name

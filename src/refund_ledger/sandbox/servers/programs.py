"""Finding the servers' programs: the installed ones, otherwise conda-forge's."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

from refund_ledger.sandbox.servers.account import Account
from refund_ledger.sandbox.servers.cache import cached_programs

OLDEST_POSTGRES = 14
DEFAULT_POSTGRES = 18
TEMPORAL_VERSION = "1.7"
DEBIAN_POSTGRES = Path("/usr/lib/postgresql")


def temporal_program() -> Path:
    if installed := shutil.which("temporal"):
        return Path(installed).absolute()
    return cached_programs("temporalio-cli", TEMPORAL_VERSION) / "temporal"


def postgres_programs(account: Account, major: int | None) -> Path:
    """A folder of programs that the account can run. Existing data needs its own major version."""
    for folder in _postgres_folders():
        found = _major_version(folder, account)
        if found is not None and found >= OLDEST_POSTGRES and major in (None, found):
            return folder
    return cached_programs("postgresql", str(major or DEFAULT_POSTGRES))


def _postgres_folders() -> Iterator[Path]:
    if on_path := shutil.which("postgres"):
        yield Path(on_path).resolve().parent
    if configured := Account().output_of("pg_config", "--bindir"):
        yield Path(configured)
    yield from sorted(DEBIAN_POSTGRES.glob("*/bin"), reverse=True)


def _major_version(folder: Path, account: Account) -> int | None:
    if not all(shutil.which(folder / name) for name in ("initdb", "psql", "pg_dump")):
        return None
    version = re.search(r"\(PostgreSQL\) (\d+)", account.output_of(folder / "postgres", "--version") or "")
    return int(version[1]) if version else None

"""Programs from conda-forge, installed once for all of a user's stacks."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import IO

from refund_ledger.sandbox.servers.account import is_root, make_shared_folder
from refund_ledger.sandbox.servers.errors import ServerError

ROOTS_CACHE = Path("/var/cache/refund-ledger")
INSTALLER = Path(__file__).with_name("installer.py")
INSTALL_SECONDS = 1800


def cached_programs(package: str, version: str) -> Path:
    """The folder that holds the package's programs, installing them on first use."""
    prefix = _cache() / f"{package}-{version}"
    finished = prefix / ".installed"
    if not finished.exists():
        print(f"Installing {package} {version} from conda-forge into {prefix}", file=sys.stderr, flush=True)
        make_shared_folder(prefix.parent)
        with (prefix.parent / "install.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not finished.exists():
                _install(f"{package} {version}.*", prefix, lock)
                finished.touch()
    return prefix / "bin"


def _cache() -> Path:
    if is_root():
        return ROOTS_CACHE
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "refund-ledger"


def _install(spec: str, prefix: Path, lock: IO[str]) -> None:
    if prefix.exists():
        shutil.rmtree(prefix)
    try:
        # A process of its own has its own event loop and umask, and stops dead when interrupted.
        # It shares the lock, so that nobody installs alongside it if we are killed.
        subprocess.run(
            [sys.executable, "-P", INSTALLER, spec, prefix, prefix.parent / "downloads"],
            stdout=subprocess.PIPE,
            text=True,
            umask=0o022,
            pass_fds=[lock.fileno()],
            timeout=INSTALL_SECONDS,
            check=True,
        )
    except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
        reason = error.stdout if isinstance(error, subprocess.CalledProcessError) else "it took too long"
        raise ServerError(
            f"Could not install {spec} from conda-forge: {reason.strip() or 'the installer was stopped'}\n"
            "Check the network and try again, or install it yourself and put its programs on PATH."
        ) from None

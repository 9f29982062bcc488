"""The account that a program runs as. PostgreSQL refuses root, so root lends it `nobody`."""

import os
import pwd
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from refund_ledger.sandbox.servers.errors import ServerError


def is_root() -> bool:
    return os.geteuid() == 0


@dataclass(frozen=True)
class Account:
    borrowed: pwd.struct_passwd | None = None

    @classmethod
    def unprivileged(cls) -> "Account":
        try:
            return cls(pwd.getpwnam("nobody") if is_root() else None)
        except KeyError:
            raise ServerError(
                "PostgreSQL refuses to run as root, and there is no account named 'nobody' to run it as. "
                "Create that account, or run this as an ordinary user."
            ) from None

    def popen_options(self) -> dict[str, Any]:
        # Settings meant for the user's other servers (PGDATA, TEMPORAL_API_KEY) must not steer ours.
        env = {name: value for name, value in os.environ.items() if not name.startswith(("PG", "TEMPORAL_"))}
        options: dict[str, Any] = {"cwd": "/", "env": env | {"LC_ALL": "C"}}
        if self.borrowed:
            options |= {"user": self.borrowed.pw_uid, "group": self.borrowed.pw_gid, "extra_groups": []}
        return options

    def output_of(self, *command: str | Path) -> str | None:
        """What a short command prints, or None if it fails or this account cannot run it."""
        try:
            done = subprocess.run(command, capture_output=True, timeout=10, **self.popen_options())
        except (OSError, subprocess.TimeoutExpired):
            return None
        return os.fsdecode(done.stdout).strip() if done.returncode == 0 else None

    def can_enter(self, folder: Path) -> bool:
        return self.output_of("/bin/sh", "-c", 'cd "$1"', "sh", folder) is not None

    def own(self, path: Path) -> None:
        if self.borrowed:
            os.chown(path, self.borrowed.pw_uid, self.borrowed.pw_gid, follow_symlinks=False)


def make_shared_folder(folder: Path) -> None:
    """Create a folder of ours that a borrowed account can enter, whatever the umask."""
    if not folder.exists():
        folder.mkdir(parents=True, exist_ok=True)
        folder.chmod(0o755)

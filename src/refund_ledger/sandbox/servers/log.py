"""A server's log file, which also tells whether any process of that server is alive.

The file is locked before it becomes the server's output. Every process of the server inherits
the lock and the kernel drops it with the last of them, so no pid has to be saved or trusted.
"""

import fcntl
import os
import time
from pathlib import Path
from typing import BinaryIO

from refund_ledger.sandbox.servers.errors import ServerError

RELEASE_SECONDS = 20
POLL_SECONDS = 0.02
TAIL_BYTES = 4000
TAIL_LINES = 12


class Log:
    def __init__(self, path: Path) -> None:
        self.path = path

    def acquire(self) -> BinaryIO:
        """Open the log for a new writer, once the previous one is gone."""
        file = os.fdopen(os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab")
        deadline = time.monotonic() + RELEASE_SECONDS
        while time.monotonic() < deadline:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(POLL_SECONDS)
            else:
                return file
        file.close()
        raise ServerError(
            f"A server is still using {self.path.parent}. Stop it and try again; "
            f"`lsof {self.path}` lists its processes."
        )

    def wait_for_writers(self) -> None:
        if self.path.exists():
            self.acquire().close()

    def error(self, problem: str) -> ServerError:
        with self.path.open("rb") as file:
            file.seek(max(0, self.path.stat().st_size - TAIL_BYTES))
            lines = file.read().decode(errors="replace").strip().splitlines()
        tail = "".join(f"\n  {line}" for line in lines[-TAIL_LINES:])
        return ServerError(f"{problem} Fix what its log reports and try again. {self.path} ends:{tail}")

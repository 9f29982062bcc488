"""A program in a session of its own, which does not outlive this process."""

import os
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from refund_ledger.sandbox.servers.account import Account
from refund_ledger.sandbox.servers.log import Log

STOP_SECONDS = 10

# The shell leaves a watcher behind and becomes the program. The watcher reads a pipe that only we
# hold, so it wakes however we die, and then stops its own process group. It is forked twice
# because PostgreSQL takes the death of any child for a crash.
WATCHED = f"""
exec 3<&0 </dev/null
( (
    trap '' INT
    read -r _ <&3
    kill -s INT 0
    waited=0
    while kill -0 $$ && [ $((waited += 1)) -le {STOP_SECONDS} ]; do sleep 1; done
    kill -s KILL 0
) >/dev/null 2>&1 & )
exec "$@" 3<&-
"""


class Process:
    def __init__(self, command: Sequence[str | Path], log: Log, account: Account) -> None:
        self._log = log
        watched, held = os.pipe()
        self._lifeline = os.fdopen(held, "wb")
        try:
            with os.fdopen(watched, "rb") as lifeline, log.acquire() as output:
                self._popen = subprocess.Popen(
                    ["/bin/sh", "-c", WATCHED, "watcher", *command],
                    stdin=lifeline,
                    stdout=output,
                    stderr=output,
                    start_new_session=True,
                    **account.popen_options(),
                )
        except BaseException:
            # Ctrl-C can land after the fork and before we learn the pid: leave it to the watcher.
            self._lifeline.close()
            log.wait_for_writers()
            raise

    @property
    def running(self) -> bool:
        return self._popen.poll() is None

    def wait(self, seconds: float) -> int | None:
        """The exit status, or None if the program is still running after that long."""
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(seconds)
        return self._popen.returncode

    def stop(self) -> None:
        try:
            # Not SIGTERM, on which PostgreSQL waits for its clients to leave.
            self._popen.send_signal(signal.SIGINT)
            self.wait(STOP_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        # Each child of PostgreSQL leaves the process group. Frozen, it cannot fork one that we miss.
        self._popen.send_signal(signal.SIGSTOP)
        try:
            for child in _children(self._popen.pid) if self.running else []:
                with suppress(ProcessLookupError):
                    os.kill(child, signal.SIGKILL)
        finally:
            # The watcher keeps the group's id from being reused. macOS refuses a group of zombies.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._popen.pid, signal.SIGKILL)
            self._lifeline.close()
            self._popen.wait()
        self._log.wait_for_writers()


def _children(parent: int) -> list[int]:
    # Slim Linux images have no pgrep, and macOS has no /proc.
    if not Path("/proc/self/stat").exists():
        return [int(pid) for pid in (Account().output_of("pgrep", "-P", str(parent)) or "").split()]
    children = []
    for pid in (int(entry.name) for entry in Path("/proc").iterdir() if entry.name.isdigit()):
        with suppress(OSError):
            _state, its_parent, *_ = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
            if int(its_parent) == parent:
                children.append(pid)
    return children

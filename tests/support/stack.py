"""The embedded stack as a user runs it: a process, found through its folder."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager

import psutil

from refund_ledger.sandbox.servers import Postgres
from tests.support.waiting import until

COMMAND = [sys.executable, "-m", "refund_ledger"]


class RunningStack:
    def __init__(self, home):
        self.home = home
        self.environment = os.environ | {"REFUND_LEDGER_HOME": str(home)}
        self.process = None

    def launch(self, *arguments):
        self.process = subprocess.Popen(
            [*COMMAND, "up", *arguments], env=self.environment, stdin=subprocess.DEVNULL
        )

    def start(self, *arguments):
        self.launch(*arguments)
        until(lambda: (self.home / "stack.json").exists() or self.process.poll() is not None, 180)
        self.addresses = json.loads((self.home / "stack.json").read_text())

    def stop(self, how=signal.SIGTERM):
        """Returns the exit code and the processes that were left behind."""
        children = psutil.Process(self.process.pid).children(recursive=True)
        self.process.send_signal(how)
        code = self.process.wait(60)
        return code, [child for child in children if _is_alive(child)]

    def run(self, *arguments):
        return subprocess.run(
            [*COMMAND, *map(str, arguments)], env=self.environment, capture_output=True, text=True
        )

    def json_lines(self, *arguments):
        run = self.run(*arguments, "--json")
        assert run.returncode == 0, run.stderr
        return [json.loads(line) for line in run.stdout.splitlines()]

    def json(self, *arguments):
        [document] = self.json_lines(*arguments)
        return document


@contextmanager
def stack_in(home):
    stack = RunningStack(home)
    try:
        yield stack
    finally:
        if stack.process and stack.process.poll() is None:
            stack.stop()
        Postgres(home).destroy()


def _is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

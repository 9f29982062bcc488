"""The tutorial, typed into one terminal from top to bottom.

Its first step is the demo, which `test_embedded.py` runs and compares with the tutorial's excerpt.
"""

import os
import pty
import re
import select
import shlex
import subprocess
import sys
from contextlib import closing

import pytest

from ledger.services import Ledger
from ledger.store.store import Store
from tests.support.stack import stack_in
from tests.support.tutorial import ROOT, assert_shows, tutorial_steps
from tests.support.waiting import until

REFUNDED = {"1001": 2_160, "1002": 19_440, "A-100": 8_640}
PROMPT = b"<ready>"


class Terminal:
    """A shell that stops at the first failure. It writes to a terminal, since a pipe would get JSON."""

    def __init__(self, folder, environment):
        self._folder = folder
        self._screen, device = pty.openpty()
        self._shell = subprocess.Popen(
            ["bash", "-e"], cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=device, text=True
        )
        os.close(device)

    def type(self, commands):
        script = self._folder / "step.sh"
        script.write_text(commands)
        self._shell.stdin.write(f"source {shlex.quote(str(script))} </dev/null\necho '{PROMPT.decode()}'\n")
        self._shell.stdin.flush()
        printed = b""
        while PROMPT not in printed:
            more = self._read()
            assert more, f"This failed or hung:\n{commands}\n{printed.decode()}"
            printed += more
        return printed.decode()

    def _read(self):
        try:
            return os.read(self._screen, 65_536) if select.select([self._screen], [], [], 60)[0] else b""
        except OSError:  # On Linux, this is how a terminal says that its shell has gone.
            return b""

    def close(self):
        self._shell.kill()
        self._shell.communicate()
        os.close(self._screen)


@pytest.fixture
def clone(tmp_path):
    """What the tutorial uses of a clone, so that the files that it writes stay out of the real one."""
    folder = tmp_path / "clone"
    folder.mkdir()
    (folder / ".venv").symlink_to(sys.prefix)
    (folder / "examples").symlink_to(ROOT / "examples")
    return folder


def test_the_tutorial_works_as_written(tmp_path, clone):
    demo, up, *steps = tutorial_steps()
    assert demo.commands == "make demo\n"
    program, command, *options = shlex.split(up.commands)
    assert (program, command) == (".venv/bin/refund-ledger", "up")

    with stack_in(tmp_path / "home") as stack:
        # Twenty processes start here, and each would otherwise compile the same modules again.
        stack.environment.pop("PYTHONDONTWRITEBYTECODE", None)
        stack.start(*options)
        with (
            closing(Terminal(clone, stack.environment)) as terminal,
            Ledger(Store(stack.addresses["database_url"])) as ledger,
        ):
            refund_id = ""
            for commands, excerpt in steps:
                commands = commands.replace("http://127.0.0.1:8000", stack.addresses["web_url"])
                printed = terminal.type(commands.replace("REFUND_ID", refund_id))
                assert_shows(printed, excerpt)
                if named := re.search(r"rf_[0-9a-f]+", printed):
                    refund_id = named[0]
                # A reader takes longer to type the next step than the worker takes to pay.
                until(lambda: not _is_paying(ledger))

            refunded = {order_id: ledger.orders.get(order_id).balance.refunded for order_id in REFUNDED}
            assert refunded == REFUNDED


def _is_paying(ledger):
    rows = ledger.refunds.find()
    return any(row.order_id in REFUNDED and row.status in ("approved", "executing") for row in rows)

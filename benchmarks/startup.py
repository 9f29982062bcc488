"""How long the command takes to say what it can do."""

import os
import subprocess
import sys

from benchmarks.measuring import Ratio, Series, interleaved
from tests.support.stack import COMMAND


def help_page(rig):
    ours, bare = Series("refund-ledger --help"), Series("import typer")
    # As after any pip install, the modules are compiled once.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    commands = (ours, [*COMMAND, "--help"]), (bare, [sys.executable, "-c", "import typer"])
    for series, command in interleaved(40, *commands):
        with series.timing():
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
    yield Ratio("Starting the command", ours, bare, at_most=3)

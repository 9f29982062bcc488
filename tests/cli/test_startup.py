import subprocess
import sys


def test_the_command_line_loads_no_large_library_until_a_command_runs():
    large = {"fastapi", "psycopg", "pydantic", "stripe", "temporalio"}
    program = f"import sys, refund_ledger.cli; print({large} & sys.modules.keys())"

    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"

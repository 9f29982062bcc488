"""How `orders import` grows from 10,000 orders to 100,000. Usage: make bench-import"""

import csv
import json
import os
import subprocess
import sys
import time
from contextlib import suppress

import psutil

from benchmarks.rig import open_rig
from ledger.domain.orders.order_format import parse_order
from ledger.services.administration import set_up
from ledger.store.connection import connect
from refund_ledger.providers.stripe.simulator import Simulator, serve
from refund_ledger.runtime.database import open_ledger
from refund_ledger.settings import Settings
from tests.shops.exports import rows
from tests.support.documents import order
from tests.support.servers import new_database
from tests.support.stack import COMMAND


def write_json_lines(file, count):
    for number in range(count):
        print(json.dumps(order(str(number), f"c{number}", email=f"c{number}@example.com")), file=file)


def write_shopify_csv(file, count):
    writer = csv.DictWriter(file, list(rows()[0]))
    writer.writeheader()
    for number in range(count):
        writer.writerows(rows(Name=f"#{number}", Id=number + 1, Email=f"c{number}@example.com"))


FILES = {"ledger": write_json_lines, "shopify": write_shopify_csv}


def start_small(url):
    """The planner's worst case: its statistics say that the tables are tiny, all through the import."""
    set_up(url)
    with open_ledger(Settings(database_url=url)) as ledger:
        for number in range(20):
            ledger.orders.record(parse_order(order(f"early-{number}", email="ann@example.com")))
    with connect(url) as connection:
        connection.execute("ANALYZE")


def measure(url, simulator, path, format, count):
    """Seconds by the clock, CPU seconds of the command and of its PostgreSQL backends, and peak memory."""
    settings = {"DATABASE_URL": url, "STRIPE_API_BASE": simulator, "SIMULATED": "true", "HOME": path.parent}
    environment = os.environ | {f"REFUND_LEDGER_{name}": str(value) for name, value in settings.items()}
    arguments = [*COMMAND, "orders", "import", str(path), "--format", format, "--json"]
    peak, own, backends, started = 0, 0, {}, time.perf_counter()
    others = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with connect(url) as connection:
        command = psutil.Popen(arguments, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        # Sampled, because the peak that Linux reports for a child includes this process's memory at the fork.
        while command.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak, own = max(peak, command.memory_info().rss), sum(command.cpu_times()[:2])
                for (pid,) in connection.execute(others):
                    backends[pid] = sum(psutil.Process(pid).cpu_times()[:2])
            time.sleep(0.1)
    seconds, (out, errors) = time.perf_counter() - started, command.communicate()
    assert command.returncode == 0 and json.loads(out)["new"] == count, errors
    return seconds, own, sum(backends.values()), peak / 2**20


def main(small=10_000):
    with open_rig() as rig:
        for format, write in FILES.items():
            # The small one runs before and after, since a machine's speed drifts over minutes.
            before, large, after = (_run(rig, format, write, count) for count in (small, 10 * small, small))
            ratios = (
                f"{2 * many / (one + two):.2f}" for one, many, two in zip(before, large, after, strict=True)
            )
            print(f"{format}, ratios of the same: {', '.join(ratios)}", flush=True)


def _run(rig, format, write, count):
    path = rig.home / "orders"
    with path.open("w", newline="") as file:
        write(file, count)
    with new_database(rig.postgres.url) as url, serve(Simulator()) as simulator:
        start_small(url)
        figures = measure(url, simulator, path, format, count)
    words = "{:.1f} s, CPU {:.1f} s and PostgreSQL's {:.1f} s, peak {:.0f} MB"
    print(f"{format}, {count:,} orders: {words.format(*figures)}", flush=True)
    return figures


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

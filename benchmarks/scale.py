"""How the console and `verify` behave as the ledger grows. Usage: make bench"""

import json
import os
import socket
import statistics
import subprocess
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.stocking import Stocker
from ledger.services.administration import set_up
from refund_ledger.enrolling import CONSOLE, enrol, sign_in_link
from refund_ledger.keys import load_key
from refund_ledger.opening import open_ledger
from refund_ledger.sandbox.servers import Postgres
from refund_ledger.settings import Settings
from refund_ledger.web.app import running_web
from tests.support.hosting import hosted
from tests.support.servers import new_database
from tests.support.stack import COMMAND

ROUNDS = 300
EVENTS_PER_REFUND = 7.85


class Sized:
    def __init__(self, postgres, home, cleanup):
        url = cleanup.enter_context(new_database(postgres.url))
        set_up(url)
        self.settings, self._cleanup = Settings(home=home, database_url=url, stripe_enabled=True), cleanup
        self.ledger = cleanup.enter_context(open_ledger(self.settings))
        self.stocker = Stocker(self.ledger)

    def browser(self):
        home = self.settings.folder
        enrol(self.ledger, home, CONSOLE, "console")
        listener = self._cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._cleanup.enter_context(hosted(running_web(self.settings, listener)))
        web = f"http://127.0.0.1:{listener.getsockname()[1]}"
        browser = self._cleanup.enter_context(httpx.Client(base_url=web))
        browser.get(sign_in_link(web, load_key(enrol(self.ledger, home, "lead", "senior"))))
        return browser

    def verify(self):
        environment = os.environ | {"REFUND_LEDGER_DATABASE_URL": self.settings.database}
        started = time.perf_counter()
        command, peak = (
            psutil.Popen([*COMMAND, "verify", "--json"], env=environment, stdout=subprocess.PIPE),
            0,
        )
        # Sampled, because the peak that Linux reports for a child includes this process's memory at the fork.
        while command.poll() is None:
            with suppress(psutil.TimeoutExpired):
                command.wait(0.1)
                break
            peak = max(peak, command.memory_info().rss)
        seconds, report = time.perf_counter() - started, json.load(command.stdout)
        assert report["ok"], report["problems"][:3]
        print(
            f"verify: {report['events']:,} events in {seconds:.1f} s, peak {peak / 2**20:.0f} MB", flush=True
        )


def time_the_console(small, large):
    """Interleaved, so that both sizes meet the same noise."""
    pages = []
    for sized in (small, large):
        browser, waiting = (
            sized.browser(),
            [row.refund_id for row in sized.ledger.refunds.find(queue="review")],
        )
        pages.append((browser, waiting, {"queue": [], "case": []}))
    for number in range(ROUNDS):
        for browser, waiting, times in pages:
            paths = {
                "queue": "/console/queues/review",
                "case": f"/console/refunds/{waiting[number * 17 % len(waiting)]}",
            }
            for name, path in paths.items():
                started = time.perf_counter()
                assert browser.get(path).status_code == 200
                times[name].append((time.perf_counter() - started) * 1000)
    for name in ("queue", "case"):
        few, many = (statistics.median(times[name]) for _, _, times in pages)
        print(
            f"{name}: {few:.1f} ms with 1,000 refunds, {many:.1f} ms with 100,000: {many / few:.2f} times",
            flush=True,
        )


def main():
    with ExitStack() as cleanup:
        home = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        postgres = Postgres(home, port=0)
        cleanup.callback(postgres.destroy)
        postgres.start()
        small, large = Sized(postgres, home, cleanup), Sized(postgres, home, cleanup)
        small.stocker.grow_to(1_000)
        large.stocker.grow_to(100_000)
        time_the_console(small, large)
        for sized, events in ((small, 100_000), (large, 1_000_000)):
            sized.stocker.grow_to(int(events / EVENTS_PER_REFUND))
            sized.verify()


if __name__ == "__main__":
    main()

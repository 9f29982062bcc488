"""Servers that wait for the disk, ledgers on them, and processes to do the work."""

import json
import multiprocessing
import os
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from itertools import count
from pathlib import Path

import psutil

from ledger.domain.orders.order_format import parse_order
from ledger.services.administration import set_up
from refund_ledger.runtime.database import open_ledger
from refund_ledger.runtime.garbage_collection import settle_in
from refund_ledger.sandbox.servers import Postgres, Temporal
from refund_ledger.settings import Settings
from tests.support import documents
from tests.support.servers import new_database

# The daily budget is checked as ever, and never runs out.
POLICY = documents.POLICY.replace('daily_auto = "5000.00"', 'daily_auto = "100000000.00"')
_numbers = count()
_hosted = None


class Rig:
    def __init__(self, home, cleanup):
        self.home, self.cleanup = home, cleanup
        self._names = {os.getpid(): "the client"}

    @cached_property
    def postgres(self):
        return self._started(Postgres(self.home, port=0))

    @cached_property
    def temporal(self):
        return self._started(Temporal(self.home, port=0))

    def database(self):
        return self.cleanup.enter_context(new_database(self.postgres.url))

    def ledger(self, **more):
        url = self.database()
        set_up(url)
        settings = Settings(home=self.home, database_url=url, stripe_enabled=True, **more)
        ledger = self.cleanup.enter_context(open_ledger(settings))
        ledger.admin.publish(POLICY)
        return ledger, settings

    def process(self, kind, *arguments):
        """An instance of `kind` in a process of its own. Returns a function that calls its methods."""
        spawn = multiprocessing.get_context("spawn")
        pool = self.cleanup.enter_context(ProcessPoolExecutor(1, spawn, _host, (kind, *arguments)))
        self.cleanup.callback(pool.submit, _call, "close")
        self._names[pool.submit(os.getpid).result()] = kind.__name__
        return lambda method, *arguments: pool.submit(_call, method, *arguments)

    def cpu_seconds(self):
        """So far, by program, or by the class that a process hosts."""
        seconds, this = Counter(), psutil.Process()
        for process in (this, *this.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                seconds[self._names.get(process.pid) or process.name()] += times.user + times.system
        return seconds

    def _started(self, server):
        self.cleanup.callback(server.destroy)
        server.start()
        return server


@contextmanager
def open_rig():
    with tempfile.TemporaryDirectory() as home, ExitStack() as cleanup:
        yield Rig(Path(home), cleanup)


def new_proposals(ledger, how_many, line="a", customer_id=None, **order):
    """Each for an order that is recorded here. Line a is refunded automatically, and line b is reviewed."""
    ids = [f"b{next(_numbers):07}" for _ in range(how_many)]
    orders = [parse_order(documents.order(each, customer_id or f"customer-{each}", **order)) for each in ids]
    ledger.orders.record_all(lambda: ((order.order_id, order) for order in orders))
    words = {"summary": "The handle broke in transit.", "customer_message": "My mug arrived broken."}
    return [
        documents.proposal(line, None, order.order_id, order.customer_id, conversation_id="chat", **words)
        for order in orders
    ]


def decide(ledger, proposal):
    return ledger.intake.propose(json.dumps(proposal), f"workflow-{proposal['order_id']}")


def _host(kind, *arguments):
    global _hosted
    _hosted = kind(*arguments)
    settle_in()  # As our services do, and so for the baselines too.


def _call(method, *arguments):
    return getattr(_hosted, method)(*arguments)

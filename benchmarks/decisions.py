"""Decisions a second, beside a stock `eventsourcing` application with the same events."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

from benchmarks.delay import Delay
from benchmarks.measuring import Ratio, Series, interleaved
from benchmarks.rig import decide, new_proposals
from benchmarks.stock_application import Orders
from ledger.finance.replay import replay
from ledger.services import Ledger
from ledger.store.connection import connect
from ledger.store.store import Store

PROCESSES = 4
ROUNDS = 9


class Writers:
    def __init__(self, threads):
        self._threads = ThreadPoolExecutor(threads)

    def run(self, jobs):
        return list(self._threads.map(self._timed, jobs))

    def _timed(self, job):
        started = time.perf_counter()
        self.decide(job)
        return time.perf_counter() - started


class OurWriters(Writers):
    def __init__(self, url, threads):
        super().__init__(threads)
        self._ledger = Ledger(Store(url, frozenset({"stripe"}), pool_size=threads))
        self.close = self._ledger.store.close

    def decide(self, proposal):
        assert decide(self._ledger, proposal).refund.tier == "auto"


class StockWriters(Writers):
    def __init__(self, url, threads, events):
        super().__init__(threads)
        self._orders, self._events = Orders.on(url, threads), events
        self.close = self._orders.close

    def decide(self, aggregate_id):
        self._orders.decide(aggregate_id, self._events)


def nearby(rig):
    ours, stock = _race(rig, lambda url: url, threads=1, each_round=1_000)
    yield Ratio("Decisions a second, 4 processes", ours, stock, at_least=0.75)


def distant(rig):
    proxy = rig.process(Delay, rig.postgres.url, 0.002)
    trip = Series("round trip")
    with connect(proxy("reroute", rig.postgres.url).result()) as connection:
        for _ in range(200):
            with trip.timing():
                connection.execute("SELECT")
    ours, stock = _race(rig, lambda url: proxy("reroute", url).result(), threads=3, each_round=720)
    yield Ratio(f"Decisions a second, 12 writers, {trip.median:.1f} ms away", ours, stock, at_least=3)


def _race(rig, route, threads, each_round):
    ledger, settings = rig.ledger()
    model, *proposals = new_proposals(ledger, 1 + each_round * (ROUNDS + 1))
    decide(ledger, model)
    recorded, *events = (
        (e.name, json.loads(e.data)) for e in replay(ledger.store, f"order:{model['order_id']}")
    )
    stock_url = rig.database()
    with Orders.on(stock_url, 1) as orders:
        aggregate_ids = orders.record([each["order_id"] for each in proposals], recorded[1])
    contenders = []
    for name, jobs, kind, url, *more in (
        ("ours", proposals, OurWriters, settings.database),
        ("stock eventsourcing", aggregate_ids, StockWriters, stock_url, events),
    ):
        processes = [rig.process(kind, route(url), threads, *more) for _ in range(PROCESSES)]
        _round(processes, jobs, each_round)  # Warms the connections and their statements.
        with connect(url) as connection:
            connection.execute("VACUUM ANALYZE")  # Only now, or the planner would take tables to be empty.
        contenders.append((Series(name, "a second"), processes, jobs))
    for series, processes, jobs in interleaved(ROUNDS, *contenders):
        series.add_round(*_round(processes, jobs, each_round))
    return [series for series, _, _ in contenders]


def _round(processes, jobs, how_many):
    taken = [jobs.pop() for _ in range(how_many)]
    started = time.perf_counter()
    running = [call("run", taken[number::PROCESSES]) for number, call in enumerate(processes)]
    latencies = [latency for each in running for latency in each.result()]
    return time.perf_counter() - started, latencies

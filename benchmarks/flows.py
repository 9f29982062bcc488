"""Automatic refunds a second, from the proposal to the payment, and the CPU time that each takes."""

import time
from collections import Counter

from benchmarks.measuring import Ratio, Series, interleaved
from benchmarks.on_dbos import OnDbos
from benchmarks.plain_workflows import TASK_QUEUE
from benchmarks.shop import AT_ONCE, Shop
from benchmarks.workers import PlainWorker

WARM_UP = 30
ROUNDS, EACH_ROUND = 7, 160


def refunds(rig):
    shop = Shop(rig)
    rig.process(PlainWorker, shop.settings)
    dbos = rig.process(OnDbos, shop.settings, rig.database(), AT_ONCE)
    (ours, empty, on_dbos), costs = _in_rounds(
        rig,
        shop,
        ("ours", _on_temporal(shop, "RefundWorkflow", "refunds")),
        ("empty workflows", _on_temporal(shop, "Empty", TASK_QUEUE)),
        ("the same flow on DBOS", lambda proposals: dbos("run", proposals).result()),
    )
    yield Ratio("Auto refunds a second", ours, empty, at_least=0.55)
    yield Ratio("Auto refunds a second", ours, on_dbos, at_least=0.85)
    yield costs


def steps(rig):
    shop = Shop(rig)
    rig.process(PlainWorker, shop.settings)
    (ours, stepwise), costs = _in_rounds(
        rig,
        shop,
        ("ours", _on_temporal(shop, "RefundWorkflow", "refunds")),
        ("an activity a step", _on_temporal(shop, "Stepwise", TASK_QUEUE)),
    )
    yield Ratio("Auto refunds a second", ours, stepwise, at_least=1.5)
    yield costs


def _on_temporal(shop, workflow, queue):
    return lambda proposals: shop.each(lambda each: shop.execute(workflow, queue, each), proposals)


def _in_rounds(rig, shop, *contenders):
    runs = [(Series(name, "a second"), Counter(), run) for name, run in contenders]
    for *_, run in runs:
        run(shop.proposals(WARM_UP))
    for series, cpu, run in interleaved(ROUNDS, *runs):
        proposals = shop.proposals(EACH_ROUND)
        before, started = rig.cpu_seconds(), time.perf_counter()
        latencies = run(proposals)
        series.add_round(time.perf_counter() - started, latencies)
        cpu += rig.cpu_seconds() - before
    costs = (f"    {series.name}: {_for_each(cpu)}" for series, cpu, _ in runs)
    return [series for series, *_ in runs], "\n".join(("CPU for each, in ms", *costs))


def _for_each(cpu):
    each = {name: seconds * 1000 / (ROUNDS * EACH_ROUND) for name, seconds in cpu.most_common()}
    parts = ", ".join(f"{name} {ms:.1f}" for name, ms in each.items() if ms >= 0.5)
    return f"{sum(each.values()):.1f} ({parts})"

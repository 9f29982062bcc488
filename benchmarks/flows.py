"""Whole workflows on the embedded Temporal server, with the client, worker and Stripe each in a process."""

import asyncio
import time
import uuid

import psutil

from benchmarks.measuring import Ratio, Series, interleaved
from benchmarks.on_dbos import OnDbos
from benchmarks.plain_workflows import TASK_QUEUE
from benchmarks.rig import new_proposals
from benchmarks.workers import OurWorker, PlainWorker, Stripe
from refund_ledger.client import RefundClient
from refund_ledger.runtime.temporal import connect_temporal
from tests.support.servers import new_namespace

WARM_UP = 30
SAMPLES = 400
ROUNDS, EACH_ROUND, AT_ONCE = 7, 160, 16
WAITING = 10_000


class Shop:
    """A ledger with a namespace and a worker of its own."""

    def __init__(self, rig):
        self.run = rig.cleanup.enter_context(asyncio.Runner()).run
        self._stripe = rig.process(Stripe)
        self.ledger, self.settings = rig.ledger(
            temporal_address=rig.temporal.address,
            temporal_namespace=new_namespace(rig.temporal.address),
            stripe_api_key="sk_test_simulated",
            stripe_api_base=self._stripe("url").result(),
            payments_per_second=10_000,  # Stripe's own limit is not what is measured.
        )
        self.worker = psutil.Process(rig.process(OurWorker, self.settings)("pid").result())
        self.client = RefundClient(self.run(connect_temporal(self.settings)))

    def proposals(self, how_many):
        proposals = new_proposals(self.ledger, how_many)
        self._stripe("charge_for", proposals).result()
        return proposals

    async def verdict(self, proposal):
        """Returns how long the verdict took. The payment ends before the next sample starts."""
        started = time.perf_counter()
        verdict = await self.client.propose(proposal)
        seconds = time.perf_counter() - started
        assert (await self.client.result(verdict)).status == "succeeded"
        return seconds

    async def execute(self, workflow, queue, proposal):
        started = time.perf_counter()
        result = await self.client.temporal.execute_workflow(
            workflow, proposal, id=str(uuid.uuid4()), task_queue=queue
        )
        assert result["status"] == "succeeded", result
        return time.perf_counter() - started

    def each(self, work, proposals):
        async def together():
            slots = asyncio.Semaphore(AT_ONCE)

            async def one(proposal):
                async with slots:
                    return await work(proposal)

            return await asyncio.gather(*map(one, proposals))

        return self.run(together())


def verdict(rig):
    shop = Shop(rig)
    rig.process(PlainWorker, shop.settings)
    ours, empty = _one_at_a_time(
        ("ours", shop, shop.verdict),
        ("an empty workflow", shop, lambda proposal: shop.execute("Empty", TASK_QUEUE, proposal)),
    )
    yield Ratio("A verdict by update-with-start", ours, empty, at_most=1.5)


def refunds(rig):
    shop = Shop(rig)
    rig.process(PlainWorker, shop.settings)
    dbos = rig.process(OnDbos, shop.settings, rig.database(), AT_ONCE)

    def on_temporal(workflow, queue):
        return lambda proposals: shop.each(lambda each: shop.execute(workflow, queue, each), proposals)

    contenders = [
        (Series("ours", "a second"), on_temporal("RefundWorkflow", "refunds")),
        (Series("empty workflows", "a second"), on_temporal("Empty", TASK_QUEUE)),
        (Series("an activity a step", "a second"), on_temporal("Stepwise", TASK_QUEUE)),
        (Series("the same flow on DBOS", "a second"), lambda proposals: dbos("run", proposals).result()),
    ]
    for _, run in contenders:
        run(shop.proposals(WARM_UP))
    for series, run in interleaved(ROUNDS, *contenders):
        proposals, started = shop.proposals(EACH_ROUND), time.perf_counter()
        latencies = run(proposals)
        series.add_round(time.perf_counter() - started, latencies)
    ours, empty, stepwise, on_dbos = (series for series, _ in contenders)
    yield Ratio("Auto refunds a second", ours, empty, at_least=0.4)
    yield Ratio("Auto refunds a second", ours, stepwise, at_least=1.5)
    yield Ratio("Auto refunds a second", ours, on_dbos)


def waiting(rig):
    """Two namespaces on one server, so that the samples can be interleaved."""
    busy, idle, memory = Shop(rig), Shop(rig), []
    for _ in range(5):
        verdicts = busy.each(busy.client.propose, new_proposals(busy.ledger, WAITING // 5, "b"))
        assert {verdict.status for verdict in verdicts} == {"awaiting_review"}
        memory.append(f"{busy.worker.memory_info().rss / 2**20:.0f}")
    many, none = _one_at_a_time(("10,000 waiting", busy, busy.verdict), ("none waiting", idle, idle.verdict))
    yield Ratio("A verdict while refunds wait for review", many, none, at_most=1.2)
    yield f"    The worker's memory after each 2,000: {', '.join(memory)} MB"


def _one_at_a_time(*contenders):
    runs = [(Series(name), shop, work, shop.proposals(WARM_UP + SAMPLES)) for name, shop, work in contenders]
    for series, shop, work, proposals in interleaved(WARM_UP + SAMPLES, *runs):
        series.samples.append(shop.run(work(proposals.pop())) * 1000)
    return [Series(series.name, samples=series.samples[WARM_UP:]) for series, *_ in runs]

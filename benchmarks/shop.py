"""The embedded Temporal server, with the client, the worker and Stripe each in a process."""

import asyncio
import time
import uuid

import psutil

from benchmarks.rig import new_proposals
from benchmarks.workers import OurWorker, Stripe
from refund_ledger.client import RefundClient
from refund_ledger.runtime.temporal import connect_temporal
from tests.support.servers import add_search_attributes, new_namespace
from tests.support.waiting import until

AT_ONCE = 16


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
        add_search_attributes(self.settings)  # As the embedded stack has them.
        self.worker = psutil.Process(rig.process(OurWorker, self.settings)("pid").result())
        self.client = RefundClient(self.run(connect_temporal(self.settings)))

    def proposals(self, how_many, **order):
        proposals = new_proposals(self.ledger, how_many, **order)
        self._stripe("charge_for", proposals).result()
        return proposals

    def verdict(self, proposal):
        """Returns how long the verdict took. The payment ends before the next sample starts."""
        started = time.perf_counter()
        verdict = self.run(self.client.propose(proposal))
        seconds = time.perf_counter() - started
        assert self.run(self.client.result(verdict)).status == "succeeded"
        return seconds

    def wait_until_paid(self, order_id):
        def paid():
            return [row for row in self.ledger.refunds.find(order_id=order_id) if row.status == "succeeded"]

        [refund] = until(paid)
        self.run(self.client.temporal.get_workflow_handle(refund.workflow_id).result())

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

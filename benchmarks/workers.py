"""The processes that serve: our worker and web app, the plain worker, and Stripe's stand-in."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager

from temporalio import activity
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.payout import Payer
from benchmarks.plain_workflows import TASK_QUEUE, Empty, Stepwise
from benchmarks.rig import decide
from ledger.domain.order_stream.customer_messages import verdict_of
from ledger.domain.orders.order import Payment
from ledger.domain.orders.provider import ProviderRefund, RefundRequest
from ledger.domain.payments import sending
from refund_ledger.providers.stripe.simulator import Simulator, serve
from refund_ledger.runtime.database import open_ledger
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.web.app import running_web
from refund_ledger.wiring import CONCURRENT_PAYMENTS, payment_providers, running_worker
from tests.support.hosting import hosted


class Hosting:
    def __init__(self, service):
        self._cleanup = ExitStack()
        self._value = self._cleanup.enter_context(service)
        self.close = self._cleanup.close

    def pid(self):
        return os.getpid()


class Stripe(Hosting):
    def __init__(self):
        self._simulator = Simulator()
        super().__init__(serve(self._simulator))

    def url(self):
        return self._value

    def charge_for(self, proposals):
        for proposal in proposals:
            self._simulator.add_payment(f"pi_{proposal['order_id']}", 10_000, "usd")


class OurWorker(Hosting):
    def __init__(self, settings):
        super().__init__(hosted(running_worker(settings)))


class OurWeb(Hosting):
    def __init__(self, settings):
        self._listener = socket.create_server(("127.0.0.1", 0))
        super().__init__(hosted(running_web(settings, self._listener)))

    def url(self):
        return f"http://127.0.0.1:{self._listener.getsockname()[1]}"


class PlainWorker(Hosting):
    def __init__(self, settings):
        super().__init__(hosted(_plain_worker(settings)))


@asynccontextmanager
async def _plain_worker(settings):
    restrictions = SandboxRestrictions.default.with_passthrough_modules("benchmarks")
    with open_ledger(settings) as ledger, ThreadPoolExecutor(CONCURRENT_PAYMENTS) as threads:
        steps = _Steps(ledger, payment_providers(settings))
        async with Worker(
            await connect_temporal(settings),
            task_queue=TASK_QUEUE,
            workflows=[Empty, Stepwise],
            workflow_runner=SandboxedWorkflowRunner(restrictions),
            activities=[steps.propose, steps.read, steps.claim, steps.send, steps.record],
            activity_executor=threads,
            max_concurrent_activities=CONCURRENT_PAYMENTS,
        ):
            yield


class _Steps:
    def __init__(self, ledger, providers):
        self._ledger, self._store, self._stripe = ledger, ledger.store, providers["stripe"]
        self._payer = Payer(ledger.store, providers)

    @activity.defn
    def propose(self, proposal: dict) -> dict:
        standing = decide(self._ledger, proposal)
        leg = [standing.refund_id, standing.refund.legs[0].plan.leg_id]
        return {
            "order_id": proposal["order_id"],
            "leg": leg,
            "payment": dict(standing.state.order.payments[0]),
        }

    @activity.defn
    def read(self, case: dict) -> dict:
        self._payer.read(case["order_id"], Payment(**case["payment"]))
        return case

    @activity.defn
    def claim(self, case: dict) -> dict:
        change = self._store.change(
            case["order_id"], lambda s, context: sending.claim(s, *case["leg"], context)
        )
        return case | {"instruction": dict(change.events[0].instruction)}

    @activity.defn
    def send(self, case: dict) -> dict:
        return case | {
            "receipt": self._stripe.send(RefundRequest(**case["instruction"])).model_dump(mode="json")
        }

    @activity.defn
    def record(self, case: dict) -> dict:
        answer = (*case["leg"], ProviderRefund(**case["receipt"]))
        change = self._store.change(
            case["order_id"], lambda s, context: sending.record_answer(s, *answer, context)
        )
        return verdict_of(change.state, case["leg"][0]).model_dump(mode="json")

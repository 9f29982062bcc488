"""The same flow on DBOS, which runs in the caller's process and keeps its steps in PostgreSQL."""

import time
from concurrent.futures import ThreadPoolExecutor

from activities.payout import Payer
from benchmarks.rig import decide
from refund_ledger.runtime.database import open_ledger
from refund_ledger.wiring import payment_providers


class OnDbos:
    def __init__(self, settings, system_url, at_once):
        from dbos import DBOS

        ledger = open_ledger(settings)
        payer = Payer(ledger.store, payment_providers(settings))

        @DBOS.step()
        def propose(proposal):
            return decide(ledger, proposal).refund_id

        @DBOS.step()
        def pay(refund_id):
            view = ledger.refunds.get(refund_id)
            payer.attempt(view.state, refund_id, view.context)
            return ledger.refunds.advance(refund_id).verdict.model_dump(mode="json")

        @DBOS.workflow()
        def refund(proposal):
            return pay(propose(proposal))

        DBOS(config={"name": "refunds", "system_database_url": system_url, "log_level": "WARNING"})
        DBOS.launch()
        self._refund, self._threads = refund, ThreadPoolExecutor(at_once)
        self.close = lambda: (DBOS.destroy(), ledger.store.close())

    def run(self, proposals):
        return list(self._threads.map(self._timed, proposals))

    def _timed(self, proposal):
        started = time.perf_counter()
        assert self._refund(proposal)["status"] == "succeeded"
        return time.perf_counter() - started

"""The same flow on DBOS, which runs in the caller's process and keeps its steps in PostgreSQL."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

from activities.payout import Payer
from benchmarks.rig import decide
from benchmarks.workers import OurWeb
from refund_ledger.runtime.database import open_ledger
from refund_ledger.tools.call import Call
from refund_ledger.tools.toolbox import Toolbox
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

        _launch(system_url)
        self._refund, self._threads = refund, ThreadPoolExecutor(at_once)
        self.close = lambda: (DBOS.destroy(), ledger.store.close())

    def run(self, proposals):
        return list(self._threads.map(self._timed, proposals))

    def _timed(self, proposal):
        started = time.perf_counter()
        assert self._refund(proposal)["status"] == "succeeded"
        return time.perf_counter() - started


class WebOnDbos(OurWeb):
    """Our web app, where each tool call is a DBOS workflow of one step, run in the request's own thread.

    That is the least that DBOS can do. It starts no payment, so nothing competes with its answer.
    """

    def __init__(self, settings, system_url):
        from dbos import DBOS

        class DurableToolbox(Toolbox):
            def __init__(self, ledger, wake):
                super().__init__(ledger, wake)

                @DBOS.step()
                def run_tool(session, name, arguments):
                    return self._guarded(Call(ledger, session), name, arguments)

                @DBOS.workflow()
                def tool_call(session, name, arguments):
                    return run_tool(session, name, arguments)

                self._workflow = tool_call

            async def call(self, session, name, arguments):
                return await asyncio.to_thread(self._workflow, session, name, arguments)

        with patch("refund_ledger.web.app.Toolbox", DurableToolbox):
            super().__init__(settings)
        _launch(system_url)
        self._cleanup.callback(DBOS.destroy)


def _launch(system_url):
    from dbos import DBOS

    DBOS(config={"name": "refunds", "system_database_url": system_url, "log_level": "WARNING"})
    DBOS.launch()

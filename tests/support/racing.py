"""Proposals from several processes, all released at the same instant."""

import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

from ledger.services import Ledger
from ledger.store.store import Store

PROCESSES = 4


def race(url, proposals):
    """Returns the verdicts as dicts, in no particular order."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    gate = context.Barrier(len(proposals))
    shares = [proposals[start::PROCESSES] for start in range(min(PROCESSES, len(proposals)))]
    with ProcessPoolExecutor(len(shares), context, initializer=_keep, initargs=[gate]) as processes:
        return [
            verdict for share in processes.map(_propose_all, [url] * len(shares), shares) for verdict in share
        ]


def _keep(gate):
    global _gate
    _gate = gate


def _propose_all(url, proposals):
    with Ledger(Store(url, frozenset({"stripe"}), pool_size=15)) as ledger:

        def propose(proposal):
            _gate.wait(60)
            return ledger.intake.propose(json.dumps(proposal), "race").verdict.model_dump()

        with ThreadPoolExecutor(len(proposals)) as threads:
            return list(threads.map(propose, proposals))

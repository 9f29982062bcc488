"""Decisions, the console and `verify` on a ledger of 100,000 events, and on one of 1,000,000."""

import hashlib
import json
import os
import subprocess
from contextlib import closing, suppress

import httpx2
import psutil

from benchmarks.measuring import Ratio, Series, interleaved
from benchmarks.rig import decide, new_proposals
from benchmarks.stocking import Stocker
from benchmarks.workers import OurWeb
from ledger.finance.verify import verify
from ledger.store.connection import scan
from ledger.store.queries.event_log import SELECT_EVENTS
from refund_ledger.keys import load_key
from refund_ledger.runtime.enrolment import CONSOLE, enrol, sign_in_link
from tests.support.stack import COMMAND

SAMPLES = 300
EVENTS_PER_REFUND = 7.85
CUSTOMERS = 10  # The samples are spread over several, so that they add little to any one's history.


class Sized:
    def __init__(self, rig, events):
        self.name = f"{events:,} events"
        self.ledger, self.settings = rig.ledger()
        Stocker(self.ledger).grow_to(int(events / EVENTS_PER_REFUND))


def at_size(rig):
    large, small = Sized(rig, 1_000_000), Sized(rig, 100_000)
    yield from _verifying(large, small)
    yield from _pages(rig, large, small)
    fresh = [(each.name, each.ledger, new_proposals(each.ledger, SAMPLES)) for each in (large, small)]
    yield Ratio("A decision as the ledger grows", *_decisions(fresh), at_most=1.2)
    regulars = [(f"{n:,} earlier refunds", large.ledger, _of_regulars(large.ledger, n)) for n in (1_000, 100)]
    yield Ratio("A decision as a customer's history grows", *_decisions(regulars), at_most=1.2)


def _of_regulars(ledger, earlier):
    later = []
    for number in range(CUSTOMERS):
        proposals = new_proposals(ledger, earlier + SAMPLES // CUSTOMERS, "a", f"regular-{earlier}-{number}")
        for proposal in proposals[:earlier]:
            decide(ledger, proposal)
        later += proposals[earlier:]
    return later


def _decisions(contenders):
    runs = [(Series(name), ledger, proposals) for name, ledger, proposals in contenders]
    for series, ledger, proposals in interleaved(SAMPLES, *runs):
        with series.timing():
            assert decide(ledger, proposals.pop()).refund.holds_money
    return [series for series, _, _ in runs]


def _verifying(large, small):
    def read_hash_and_parse():
        with large.ledger.store.snapshot() as transaction:
            for *_, data, _ in scan(transaction.connection, f"{SELECT_EVENTS} ORDER BY stream, version"):
                hashlib.sha256(data.encode()).hexdigest()
                json.loads(data)

    def in_one_process():
        assert verify(large.ledger.store).problems == []

    peaks = []
    runs = [
        (Series("the command", "s"), lambda: peaks.append(_verify_command(large))),
        (Series("in one process", "s"), in_one_process),
        (Series("reading, hashing and parsing", "s"), read_hash_and_parse),
    ]
    for series, run in interleaved(3, *runs):
        with series.timing():
            run()
    yield Ratio("Verifying 1,000,000 events", runs[0][0], runs[2][0], at_most=5)
    yield Ratio("Verifying 1,000,000 events", runs[1][0], runs[2][0])
    yield f"    Its largest process: {max(peaks)} MB, and {_verify_command(small)} MB for {small.name}"


def _verify_command(sized):
    """Returns the peak memory. Sampled, because what Linux reports for a child includes its parent's."""
    environment = os.environ | {"REFUND_LEDGER_DATABASE_URL": sized.settings.database}
    command, peak = psutil.Popen([*COMMAND, "verify", "--json"], env=environment, stdout=subprocess.PIPE), 0
    while command.poll() is None:
        with suppress(psutil.TimeoutExpired, psutil.NoSuchProcess):
            peak = max(peak, *(each.memory_info().rss for each in (command, *command.children(True))))
            command.wait(0.25)
    assert json.load(command.stdout)["ok"]
    return peak // 2**20


def _pages(rig, *sizes):
    visits = []
    for sized in sizes:
        waiting = [row.refund_id for row in sized.ledger.refunds.find(queue="review")]
        visits.append((_browser(rig, sized), waiting, Series(sized.name), Series(sized.name)))
    for browser, waiting, queue, case in interleaved(SAMPLES, *visits):
        for series, path in ((queue, "queues/review"), (case, f"refunds/{waiting.pop()}")):
            with series.timing():
                assert browser.get(f"/console/{path}").status_code == 200
    yield Ratio("A queue's page", *(queue for _, _, queue, _ in visits))
    yield Ratio("A refund's page", *(case for *_, case in visits))


def _browser(rig, sized):
    enrol(sized.ledger, rig.home, CONSOLE, "console")
    web = rig.cleanup.enter_context(closing(OurWeb(sized.settings))).url()
    browser = rig.cleanup.enter_context(httpx2.Client(base_url=web))
    browser.get(sign_in_link(web, load_key(enrol(sized.ledger, rig.home, "lead", "senior"))))
    return browser

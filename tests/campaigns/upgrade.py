"""Migrates under a running worker of an earlier release, and runs today's worker beside it.

Usage: FROM=commit pytest --capture=no tests/campaigns/upgrade.py
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import psycopg

from ledger.finance.verify import verify
from ledger.services.administration import set_up
from refund_ledger.client import SyncRefundClient
from refund_ledger.providers.stripe.simulator import Simulator, serve
from refund_ledger.wiring import running_worker
from tests.support import documents
from tests.support.hosting import hosted
from tests.support.roles import ROOT
from tests.support.servers import add_search_attributes, new_namespace
from tests.support.shop import Clock, Shop
from tests.support.waiting import until

REFUNDS = 60


class Release:
    """A commit's code, run with today's libraries."""

    def __init__(self, commit, folder):
        archive = subprocess.check_output(["git", "archive", commit, "src"], cwd=ROOT)
        subprocess.run(["tar", "--extract"], input=archive, cwd=folder, check=True)
        self.log = folder / "worker.log"
        self._source = folder / "src"

    def run(self, *arguments):
        assert self._start(*arguments).wait() == 0

    @contextmanager
    def working(self):
        with self.log.open("w") as log, self._start("worker", stderr=log) as process:
            try:
                yield
            finally:
                process.terminate()

    def _start(self, *arguments, **options):
        environment = os.environ | {"PYTHONPATH": str(self._source), "PGAPPNAME": "old"}
        return subprocess.Popen(
            [sys.executable, "-m", "refund_ledger", *arguments], env=environment, **options
        )


def propose(client, number):
    """Every third one waits for a reviewer."""
    lines = "a" if number % 3 else "b"
    return client.propose(documents.proposal(lines, order_id=str(number), customer_id=f"customer-{number}"))


def note_each_writer(connection):
    connection.execute("""
        CREATE TABLE public.writers AS SELECT ''::text AS name WITH NO DATA;
        CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            INSERT INTO public.writers VALUES (current_setting('application_name')); RETURN NULL; END $$;
        CREATE TRIGGER note AFTER INSERT ON ledger.events FOR EACH ROW EXECUTE FUNCTION public.note()""")


def test_upgrade(database, temporal_address, configure, tmp_path, write):
    old, stripe = Release(os.environ["FROM"], tmp_path), Simulator()
    orders = [documents.order(str(number), customer_id=f"customer-{number}") for number in range(REFUNDS)]
    for number in range(REFUNDS):
        stripe.add_payment(f"pi_{number}", 10_000, "usd")

    with serve(stripe) as address, psycopg.connect(database, autocommit=True) as connection:
        settings = configure(
            home=tmp_path / "home",
            database_url=database,
            temporal_address=temporal_address,
            temporal_namespace=new_namespace(temporal_address),
            stripe_api_key="sk_test_secret",
            stripe_api_base=address,
            simulated=True,
            retry_seconds=0.5,
        )
        add_search_attributes(settings)
        old.run("migrate")
        old.run("policy", "publish", write("policy.toml", documents.POLICY))
        old.run("orders", "import", write("orders.jsonl", *orders))
        note_each_writer(connection)

        def count(query):
            return connection.execute(query).fetchone()[0]

        by_the_old = "SELECT count(*) FROM public.writers WHERE name = 'old'"
        with ExitStack() as stack:
            client = stack.enter_context(SyncRefundClient(timeout=120))
            # Two groups of agents, because the old worker keeps the first one waiting for as long as it runs.
            early, late = (stack.enter_context(ThreadPoolExecutor(size)) for size in (4, REFUNDS // 2))
            with old.working():
                asked = [early.submit(propose, client, number) for number in range(REFUNDS // 2)]
                until(lambda: len(stripe.refunds()) >= REFUNDS // 6, 60)
                is_ended = any(not name.endswith(".compatible.sql") for name in set_up(database))
                written = count(by_the_old)
                cut_off = count("SELECT count(*) FROM ledger.refunds WHERE status = 'executing'")

                stack.enter_context(hosted(running_worker(settings)))
                started = count("SELECT count(*) FROM public.writers")
                asked += [late.submit(propose, client, number) for number in range(REFUNDS // 2, REFUNDS)]
                until(lambda: count("SELECT count(*) FROM public.writers") > started + 40, 60)
            written_since = count(by_the_old) - written

            shop = Shop(settings, stripe, Clock())
            stack.enter_context(shop.ledger)
            verdicts = [each.result() for each in asked]
            for verdict in verdicts:
                if verdict.tier == "review":
                    client.approve(verdict, shop.key())
            until(lambda: all(shop.now(each).status == "succeeded" for each in verdicts), 120)
            results = {client.result(verdict).status for verdict in verdicts}
            problems = verify(shop.ledger.store).problems

        figures = {
            "old events before the migration": written,
            "old events after it": written_since,
            "writes refused": old.log.read_text().count("newer release"),
            "sends cut off": cut_off,
            "a workflow was replaced": bool(
                count("SELECT count(*) FROM ledger.last_runs WHERE name = 'stuck_workflow'")
            ),
            "problems": len(problems),
        }
    print(json.dumps(figures, indent=1))
    assert (problems, results) == ([], {"succeeded"})
    assert sorted(shop.at_stripe()) == sorted(3000 if number % 3 else 7000 for number in range(REFUNDS))
    assert written_since == 0 or not is_ended

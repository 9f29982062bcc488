"""Pays a folder of real credits through the whole stack, and compares the ledger, the journal and Stripe.

Usage: python -m tests.campaigns.uci FOLDER   (with orders.jsonl.gz and credits.jsonl.gz)
"""

import asyncio
import csv
import gzip
import io
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from decimal import Decimal
from pathlib import Path

from refund_ledger.client import RefundClient, load_key
from refund_ledger.runtime.database import open_ledger
from refund_ledger.runtime.enrolment import enrol
from refund_ledger.sandbox.stack import embedded_stack
from refund_ledger.wiring import running_worker
from tests.support.hosting import hosted
from tests.support.stack import RunningStack

POLICY = '[limits.GBP]\nauto = "200.00"\n[reasons.return]\nposition = "autonomous"'


async def pay(client, credits, key):
    """Each order's credits in their own order, and several orders at a time."""
    by_order = defaultdict(list)
    for credit in credits:
        by_order[credit["proposal"]["order_id"]].append(credit)
    orders, repeats = iter(by_order.values()), []

    async def agent():
        for own in orders:
            seen = []
            for credit in own:
                items = sorted(map(json.dumps, credit["proposal"]["items"]))
                repeats.append(items in seen)
                verdict = await client.propose(credit["proposal"] | {"additional": items in seen})
                seen.append(items)
                if verdict.tier == "review":
                    await client.approve(verdict, key)
                verdict = await client.result(verdict)
                assert (verdict.status, verdict.amount) == ("succeeded", credit["amount"]), (credit, verdict)

    await asyncio.gather(*(agent() for _ in range(12)))
    print(f"{len(credits)} credits paid, each for its real amount; {sum(repeats)} were marked additional.")


def main(folder):
    credits = [
        json.loads(line) for line in gzip.decompress((folder / "credits.jsonl.gz").read_bytes()).splitlines()
    ]
    with tempfile.TemporaryDirectory() as name, embedded_stack(home := Path(name), throwaway=True) as stack:
        stack.announce()
        stack.simulator.on_event, cli = None, RunningStack(home)
        (home / "orders.jsonl").write_bytes(gzip.decompress((folder / "orders.jsonl.gz").read_bytes()))
        print("Orders:", cli.json("orders", "import", home / "orders.jsonl"), flush=True)
        with open_ledger(stack.settings) as ledger:
            ledger.admin.publish(POLICY)
            key = load_key(enrol(ledger, home, "lead", "reviewer"))
            month = f"{ledger.store.clock():%Y-%m}"

        async def run():
            await pay(await RefundClient.connect(stack.settings.temporal_address, timeout=120), credits, key)

        with hosted(running_worker(stack.settings)):
            asyncio.run(run())

        (report := home / "report.csv").write_text(stack.simulator.balance_report())
        journal = csv.DictReader(io.StringIO(cli.run("journal").stdout))
        hledger = ["hledger", "-f", "-", "balance", "assets:stripe", "--no-total"]
        totals = {
            "credits": Decimal(sum(credit["amount"] for credit in credits)) / 100,
            "streams": Decimal(sum(row["refunded"] for row in cli.json_lines("balance", "--all"))) / 100,
            "journal": sum(Decimal(row["credit"]) for row in journal if row["account"] == "assets:stripe"),
            "hledger": -Decimal(
                subprocess.check_output(
                    hledger, input=cli.run("journal", "--format", "hledger").stdout, text=True
                ).split()[0]
            ),
            "close": Decimal(cli.json("close", month, "--preview")["figures"]["GBP"]["paid"]) / 100,
            "report": -sum(Decimal(row["gross"]) for row in csv.DictReader(io.StringIO(report.read_text()))),
        }
        print("Totals:", {name: str(total) for name, total in totals.items()})
        assert len(set(totals.values())) == 1
        for source in ([], ["--csv", report, "--time-zone", "UTC"]):
            print("Reconciled:", cli.json("reconcile", *source)["counts"])
        print("Verify:", cli.json("verify"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

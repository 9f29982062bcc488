"""Runs a folder of orders, proposals and expected amounts through the embedded stack's command line.

Usage: python -m tests.campaigns.tau2 FOLDER
"""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import stripe

from tests.support.stack import stack_in
from tests.support.waiting import until


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def main(folder):
    proposals = lines_of(folder / "proposals.jsonl")
    expected = {row["request_id"]: row["amount"] for row in lines_of(folder / "expected.jsonl")}
    with tempfile.TemporaryDirectory() as home, stack_in(Path(home)) as stack:
        stack.start()
        stack.json("policy", "publish", folder / "policy.toml")
        print("Orders:", stack.json("orders", "import", folder / "orders.jsonl"))
        stack.json("reviewers", "add", "lead")

        verdicts = stack.json_lines("propose", folder / "proposals.jsonl")
        assert {p["request_id"]: v["amount"] for p, v in zip(proposals, verdicts, strict=True)} == expected
        print(f"{len(verdicts)} amounts as expected; tiers:", dict(Counter(v["tier"] for v in verdicts)))

        for waiting in stack.json("review", "list"):
            stack.json("review", "approve", waiting["refund_id"], "--as", "lead")

        def all_paid():
            for leg in stack.json("payouts", "list"):
                stack.json(
                    "payouts",
                    "record",
                    leg["refund_id"],
                    "--leg",
                    leg["leg_id"],
                    "--reference",
                    f"paid-{leg['leg_id']}",
                    "--as",
                    "lead",
                )
            return len(stack.json("refunds", "list", "--status", "succeeded")) == len(proposals)

        until(all_paid, 300)
        legs = [leg for verdict in verdicts for leg in verdict["legs"]]
        api = stripe.StripeClient(
            stack.addresses["stripe_api_key"], base_addresses={"api": stack.addresses["stripe_api_base"]}
        )
        paid = sorted(
            (r.metadata["ledger_leg_id"], r.amount) for r in api.v1.refunds.list().auto_paging_iter()
        )
        assert paid == sorted((leg["leg_id"], leg["amount"]) for leg in legs if leg["provider"] == "stripe")
        print(
            f"Paid {sum(leg['amount'] for leg in legs)} in all; the simulator holds the {len(paid)} card legs"
        )
        print("Verify:", stack.json("verify"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

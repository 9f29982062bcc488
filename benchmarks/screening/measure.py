"""Misses and false alarms of a policy's phrase lists on labelled messages and replies.

Usage: python benchmarks/screening/measure.py [POLICY]
"""

import json
import sys
from pathlib import Path

from ledger.domain.decisions.reply_check import Record, check_reply
from ledger.domain.policy.rules import Policy
from ledger.domain.policy.screening import screen
from refund_ledger.inputs.files import read_policy


def rows(name):
    """The even lines. The odd ones were used to write the built-in lists, so they would flatter them."""
    lines = Path(__file__).with_name(name).read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines[1::2]]


def report(name, pairs):
    """Each pair is whether the label says so, and whether the list did."""
    labelled = [found for wanted, found in pairs if wanted]
    others = [found for wanted, found in pairs if not wanted]
    print(f"| {name} | {labelled.count(False)} of {len(labelled)} | {others.count(True)} of {len(others)} |")


def main(policy):
    print("| List | Missed | False alarms |\n|---|---|---|")
    messages = [(row["signals"], screen(row["text"], policy.screening)) for row in rows("messages.jsonl")]
    for signal, _ in policy.screening:
        report(f"`{signal}`", [(signal in wanted, signal in found) for wanted, found in messages])
    report("Any signal", [(bool(wanted), bool(found)) for wanted, found in messages])
    replies = [
        (row["claims"], check_reply(row["text"], Record((), ()), policy.replies))
        for row in rows("replies.jsonl")
    ]
    report("A promise in a reply", [(claims != "none", bool(flags)) for claims, flags in replies])


if __name__ == "__main__":
    main(read_policy(Path(sys.argv[1]))[1] if sys.argv[1:] else Policy())

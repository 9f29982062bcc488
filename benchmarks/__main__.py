"""Measures the ledger beside the alternatives. Usage: python -m benchmarks [NAME ...]

A missed target is printed as one, and is no failure: these figures depend on the machine.
"""

import sys

from benchmarks import decisions, flows, listing, scale, searching, startup, verdicts
from benchmarks.rig import open_rig

BENCHMARKS = {
    "refunds": flows.refunds,
    "verdict": verdicts.by_update,
    "tools": verdicts.by_tools,
    "rules": verdicts.with_rules,
    "linked": verdicts.with_linked_orders,
    "steps": flows.steps,
    "decisions": decisions.nearby,
    "distant": decisions.distant,
    "scale": scale.at_size,
    "listing": listing.listed_refunds,
    "search": searching.among_a_million,
    "waiting": verdicts.while_others_wait,
    "help": startup.help_page,
}


def main(names):
    if unknown := set(names) - BENCHMARKS.keys():
        sys.exit(f"No benchmark {', '.join(unknown)}. There are {', '.join(BENCHMARKS)}.")
    for name in names or BENCHMARKS:
        with open_rig() as rig:
            for result in BENCHMARKS[name](rig):
                print(result, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])

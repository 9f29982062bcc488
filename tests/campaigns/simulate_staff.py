"""Runs many seeded histories in which staff step in, and tells the shortest story of each broken promise.

Usage: python -m tests.campaigns.simulate_staff HISTORIES [FIRST_SEED [CONNECTED]]

With CONNECTED as 1, the orders are paid through the Shopify, PayPal and WooCommerce connectors.
"""

import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.staff_simulation.history import CONNECTED_PROMISES, PROMISES, run_history
from tests.staff_simulation.shrinking import shortest_story

BATCH = 1_000


def run_batch(seeds, connected=False):
    counts, exemptions, broken = Counter(), Counter(), []
    for seed in seeds:
        world = run_history(seed, connected)
        counts.update(world.counts + world.oracle.checks)
        for name, claims in (("doubted", world.doubted | world.questioned), ("questioned", world.questioned)):
            counts.update({f"{name} claims": len(claims), f"{name} histories": int(bool(claims))})
        exemptions.update(world.oracle.exemptions)
        broken += [(promise, seed) for promise in world.faults]
    return counts, exemptions, broken


def main(histories, first_seed=0, connected=False):
    seeds, started = range(first_seed, first_seed + histories), time.monotonic()
    batches = [seeds[start : start + BATCH] for start in range(0, histories, BATCH)]
    counts, exemptions, failures = Counter(), Counter(), defaultdict(list)
    with ProcessPoolExecutor() as processes:
        for batch, (counted, exempted, broken) in zip(
            batches, processes.map(partial(run_batch, connected=connected), batches), strict=True
        ):
            counts.update(counted)
            exemptions.update(exempted)
            for promise, seed in broken:
                failures[promise].append(seed)
            print(f"Seeds {first_seed} to {batch[-1]} ran in {time.monotonic() - started:.0f} s", flush=True)
    for promise, failed in failures.items():
        print(f"\n{shortest_story(failed[0], promise, connected)}")
    report(histories, counts, exemptions, failures, CONNECTED_PROMISES if connected else PROMISES)
    return 1 if failures else 0


def report(histories, counts, exemptions, failures, promises):
    print(f"\nOf {histories:,} histories, these broke each promise:")
    for promise, words in promises.items():
        failed = failures.get(promise, [])
        print(f"{len(failed):9,}  {words}", *([f"(seeds {failed[:5]})"] if failed else []))
    print("These passed only by an exemption:")
    for name, count in exemptions.most_common():
        print(f"{count:9,}  {name}")
    for name, words in (("doubted", "A doubt needed a person"), ("questioned", "An answer was required")):
        of_histories, of_claims = (
            counts[f"{name} histories"] / histories,
            counts[f"{name} claims"] / counts["claims"],
        )
        print(f"{words} in {of_histories:.1%} of histories, and for {of_claims:.1%} of claims.")
    print(", ".join(f"{count:,} {name}" for name, count in sorted(counts.items())))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""Runs many seeded histories on every core. A failure prints its seed and its moves.

Usage: python -m tests.campaigns.simulate HISTORIES [FIRST_SEED] [shopify|paypal|woocommerce]
"""

import logging
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.simulation.history import routes_paid, run_history

BATCH = 250


def run_batch(seeds, service):
    logging.disable(logging.WARNING)
    counted = Counter()
    for world in (run_history(seed, service=service) for seed in seeds):
        counted.update(world.service.faults if service else ())
        counted.update(type(event).__name__ for event in world.events)
        counted.update(f"paid by {route}" for route in routes_paid(world))
    return counted


def main(histories, first_seed=0, service=None):
    seeds, events, started = range(first_seed, first_seed + histories), Counter(), time.monotonic()
    batches = [seeds[start : start + BATCH] for start in range(0, histories, BATCH)]
    with ProcessPoolExecutor() as processes:
        for batch, counted in zip(
            batches, processes.map(partial(run_batch, service=service), batches), strict=True
        ):
            events += counted
            print(
                f"Seeds {first_seed} to {batch[-1]} are clean after {time.monotonic() - started:.0f} s",
                flush=True,
            )
    print(", ".join(f"{count:,} {name}" for name, count in events.most_common()))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:3]), *sys.argv[3:])

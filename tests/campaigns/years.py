"""Simulates whole shops earning and losing autonomy. Exits 1 if a promise fails.

Usage: python -m tests.campaigns.years RUNS [FIRST_SEED [PART...]]
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from statistics import median

from tests.autonomy import stories
from tests.autonomy.shops import Staff

MARKS = {True: "ok", False: "MISSED", None: "-"}
NEVER = float("inf"), float("inf")


def proof(run):
    """Each part yields its findings in words, and whether each is good enough. None promises nothing."""
    found = [each or NEVER for each in run(stories.proving, wrong=0.002)]
    counted, drawn = (median(each) for each in zip(*found, strict=True))
    yield (
        f"0.2% wrong, {len(found)} runs: proved on {counted:g} judgements, with {drawn:g} drawn",
        counted <= 700,
    )
    fooled = [each is not None for each in run(stories.proving, wrong=0.01, days=stories.HALF_A_YEAR)]
    yield f"1% wrong: proved in {sum(fooled)} of {len(fooled)}", sum(fooled) <= 0.05 * len(fooled)
    for wrong in (0.002, 0.01):
        proved = [bound < 0.01 for bound in run(stories.importing, 10, wrong=wrong)]
        share = sum(proved) / len(proved)
        is_good = share > 0.5 if wrong < 0.01 else share <= 0.05
        yield f"1,000 imported, {wrong:.1%} wrong: proved in {sum(proved)} of {len(proved)}", is_good


def work(run):
    for weekly, share, automatic, untouched in (
        (30, 0.5, 0, 0.5),
        (300, 0.25, 0.8, 0.7),
        (3_000, 0.05, 0.8, 0.7),
    ):
        autos, alone, demotions = zip(*run(stories.sixth_month, share, weekly=weekly), strict=True)
        found = f"{median(autos):.1%} automatic, {median(alone):.1%} untouched (least {min(alone):.1%})"
        is_good = median(autos) >= automatic and median(alone) >= untouched
        yield f"{weekly:,} a week, {len(autos)} runs: {found}, {sum(demotions)} demotions", is_good


def fraud(run):
    for weekly, most_days, most_cents in ((40, 12, 35_000), (300, 5, float("inf"))):
        for name, staff in (("limits as written", stories.IDLE), ("every step taken", Staff())):
            found = run(stories.fraud_wave, 1 if staff is stories.IDLE else 0.5, weekly=weekly, staff=staff)
            days, cents = (median(each) for each in zip(*found, strict=True))
            text = f"Wave at {weekly} a week, {name}, {len(found)} runs: {days:g} days, ${cents / 100:,.0f}"
            yield text, days <= most_days and cents <= most_cents if staff is stories.IDLE else None
    days = run(stories.ring)
    soon = sum(each <= 14 for each in days)
    yield (
        f"Ring: flagged in {median(days):g} days, and within 14 in {soon} of {len(days)}",
        median(days) <= 14,
    )


def alarms(run):
    for wrong, share in ((0.005, 0.1), (0.02, 0.2)):
        years = run(stories.false_demotions, share, wrong=wrong)
        found, categories = sum(years, Counter()), {"few": 50, 40: 4, 300: 2}
        counts = ", ".join(
            f"{found[size]} in {many * len(years)} ({size} a week)" for size, many in categories.items()
        )
        is_good = all(found[size] <= 0.1 * many * len(years) for size, many in categories.items())
        yield f"False demotions by category-years, {wrong:.1%} wrong: {counts}", is_good


def scenarios(run):
    for scenario in stories.SCENARIOS:
        fooled = run(scenario)
        yield (
            f"{scenario.__name__}: fooled in {sum(fooled)} of {len(fooled)}",
            sum(fooled) <= 0.05 * len(fooled),
        )


def main(runs, first_seed=0, *names):
    parts = [part for part in (proof, work, fraud, alarms, scenarios) if not names or part.__name__ in names]
    failures = 0
    with ProcessPoolExecutor() as pool:

        def run(story, share=1, **details):
            seeds = range(int(first_seed), int(first_seed) + max(1, int(int(runs) * share)))
            return list(pool.map(partial(story, **details), seeds))

        for finding, is_good in (each for part in parts for each in part(run)):
            print(f"{MARKS[is_good]:6} {finding}", flush=True)
            failures += is_good is False
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

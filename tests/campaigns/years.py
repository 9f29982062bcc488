"""Simulates many years of earning and losing autonomy, on one core. Exits 1 if a promise fails.

Usage: python -m tests.campaigns.years SEEDS [FIRST_SEED]
"""

import math
import sys
import time
from collections import Counter

from tests.autonomy import years

MIN_SHARE = 0.95
MAX_FALSE_ALARMS_A_YEAR = 0.05
TROUBLES = {
    "Fraud wave, hotl": (years.SUPERVISED, years.fraud_wave),
    "Fraud wave, autonomous": (years.AUTONOMOUS, years.fraud_wave),
    "Requests double in size": (years.AUTONOMOUS, years.larger_requests),
}


def promises(seeds):
    """Each finding in words, and whether it is good enough. None means that nothing is promised."""
    weeks = [week for seed in seeds if (week := years.clean(seed))]
    yield (
        f"Clean: promoted in {len(weeks)} of {len(seeds)} runs, in week {spread(weeks)}",
        len(weeks) >= MIN_SHARE * len(seeds),
    )

    # A whole year of daily alarms costs the most, so these two take only some of the seeds.
    words, rate = false_alarms(seeds[::2], years.HEALTHY)
    yield f"Healthy: {words}", rate <= MAX_FALSE_ALARMS_A_YEAR
    words, _ = false_alarms(seeds[::8], years.AT_EVERY_TOLERANCE)
    yield f"At every tolerance at once: {words}", None

    promoted, naive = map(sum, zip(*map(years.borderline, seeds), strict=True))
    risk = 1 - years.RULES.confidence
    yield (
        f"Two categories at the tolerated error rate: either promoted in {promoted} of {len(seeds)} runs,"
        f" where {risk:.0%} is allowed; by a naive weekly test, in {naive}",
        promoted <= risk * len(seeds),
    )

    for name, trouble in TROUBLES.items():
        caught = [found for seed in seeds if (found := years.trouble(seed, *trouble))]
        causes = ", ".join(f"{n} {cause}" for cause, n in Counter(cause for _, cause in caught).most_common())
        yield (
            f"{name}: demoted within {years.PATIENCE} days in {len(caught)} of {len(seeds)} runs,"
            f" on day {spread([days for days, _ in caught])}; {causes}",
            len(caught) >= MIN_SHARE * len(seeds),
        )


def false_alarms(seeds, traffic):
    days, count = map(sum, zip(*(years.steady(seed, traffic) for seed in seeds), strict=True))
    exposure = days / years.YEAR
    rate = count / exposure
    return f"{count} false alarms in {exposure:.0f} category-years, or {rate:.3f} a year", rate


def spread(values):
    if not values:
        return "none"
    median, p90 = (sorted(values)[math.ceil(share * len(values)) - 1] for share in (0.5, 0.9))
    return f"{median} (median), {p90} (p90)"


def main(seeds, first_seed=0):
    failed = False
    for words, kept in promises(range(first_seed, first_seed + seeds)):
        print({True: "kept  ", False: "FAILED", None: "      "}[kept], words, flush=True)
        failed |= kept is False
    print(f"{time.process_time():.0f} s of one core")
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""Whether more customers are asking than the shop's sales explain."""

import math
from collections.abc import Sequence
from statistics import fmean, median

from ledger.autonomy.histories import Week

MIN_REFERENCE_WEEKS = 4
WEEKLY_VARIATION = 0.1
# Low, because all that it costs to be wrong is some audits.
DEVIATIONS = 2
# Among dozens of small categories, some always look busy. Their caps bound what a smaller rise can cost.
LEAST_EXCESS = 25
# The best of three ordinary weeks would otherwise pass for a sale.
LEAST_SALE = 1.2


def sales_growth(sold: Sequence[int], length: int) -> float:
    """`sold` has the orders of each week, the latest first. Requests follow a sale by up to two weeks."""
    usual = [count for count in sold[1:] if count][:-1]
    if len(usual) < MIN_REFERENCE_WEEKS:
        return 1.0
    growth = max(fmean(sold[lag : lag + length]) for lag in range(3)) / median(usual)
    return growth if growth >= LEAST_SALE else 1.0


def rise(weeks: Sequence[Week], sold: Sequence[int]) -> str | None:
    counts = [len(week.customers) for week in weeks]
    for length in (1, 2, 4):
        # The oldest week may be only part of one. The median forgets an earlier sale.
        before = counts[max(length, 2) : -1]
        if len(before) < MIN_REFERENCE_WEEKS or sum(counts[:length]) < LEAST_EXCESS:
            continue
        usual = median(before) * sales_growth(sold, length)
        excess = sum(counts[:length]) - usual * length
        spread = math.sqrt(length * (usual + (WEEKLY_VARIATION * usual) ** 2))
        if excess >= max(LEAST_EXCESS, DEVIATIONS * spread):
            now = f"{usual + excess / length:,.0f} customers a week asked"
            return f"In the last {length * 7} days {now}, where the shop's sales explain {usual:,.0f}."
    return None

"""What `metrics` reports, as docs/reference/metrics.md defines it. With no data a figure is None, never 0."""

from datetime import date, datetime

from pydantic import Field

from ledger.domain.common.values import Value
from ledger.domain.streams.autonomy import Mishap


class Ratio(Value):
    count: int = 0
    of: int = 0
    rate: float | None = None

    @classmethod
    def between(cls, count: int, of: int) -> "Ratio":
        return cls(count=count, of=of, rate=count / of if of else None)


class Accuracy(Value):
    """`rate` is weighted by how the audits were drawn, so it need not be 1 - wrong / audits."""

    rate: float | None = None
    audits: int = 0
    wrong: int = 0
    waiting: int = 0
    later: dict[Mishap, int] = Field(default_factory=dict)  # what followed those that were judged right


class Wait(Value):
    refunds: int
    median_seconds: float
    p90_seconds: float


class Cost(Value):
    """In minor units."""

    orders: int
    refunded: int
    per_order: int

    @classmethod
    def over(cls, orders: int, refunded: int) -> "Cost":
        return cls(orders=orders, refunded=refunded, per_order=(2 * refunded + orders) // (2 * orders))


class Figures(Value):
    proposals: int = 0
    audited_accuracy: Accuracy = Accuracy()
    auto: Ratio = Ratio()
    escalation: Ratio = Ratio()
    failed_validation: Ratio = Ratio()
    containment: Ratio = Ratio()
    customers_refunded: Ratio = Ratio()
    refunds_per_customer: Ratio = Ratio()
    reversal: Ratio = Ratio()
    chargeback: Ratio = Ratio()
    complaint: Ratio = Ratio()
    time_to_refund: dict[str, Wait] = Field(default_factory=dict)  # by tier
    cost: dict[str, Cost] = Field(default_factory=dict)  # by currency


class Comparison(Value):
    """`change` is that of the cost per order, as a share of the human-only period's."""

    human_only: Cost
    since_then: Cost
    change: float | None


class Baseline(Value):
    since: datetime | None
    until: datetime
    auto_refunds: int  # on its orders; any at all mean that it was not human-only
    currencies: dict[str, Comparison]


class Sum(Value):
    """In minor units. What `came_back` in a period may have been `paid` before it."""

    refunds: int = 0
    paid: int = 0
    came_back: int = 0


class Refunded(Value):
    """In one currency, `automatic + reviewed + outside = total`. No provider confirms what is `listed`."""

    total: Sum
    automatic: Sum
    reviewed: Sum
    outside: Sum
    by_reviewer: dict[str, Sum]
    by_reason: dict[str, Sum]
    by_product: dict[str, Sum]
    listed: int
    listed_in_doubt: int


class WorkSaved(Value):
    """Of the `refunds` that the ledger paid, `automatic - handled - audited = untouched`."""

    refunds: int
    automatic: int
    handled: int
    audited: int
    untouched: int
    minutes_per_refund: int
    hours: float


class Report(Value):
    since: datetime | None
    until: datetime | None
    time_zone: str
    category: str | None


class Overview(Report):
    refunded: dict[str, Refunded]  # by currency
    work_saved: WorkSaved
    audited_accuracy: Accuracy


class Trends(Report):
    warnings: tuple[str, ...]
    total: Figures
    baseline: Baseline | None
    weeks: dict[date, Figures]  # by Monday


class Metrics(Trends, Overview):
    """Both, from one snapshot."""

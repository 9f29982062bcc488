"""What `metrics` reports, as docs/reference/metrics.md defines it. With no data a figure is None, never 0."""

from datetime import date, datetime

from pydantic import Field

from ledger.domain.common.values import Value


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


class Metrics(Value):
    since: datetime | None
    until: datetime | None
    time_zone: str
    category: str | None
    warnings: tuple[str, ...]
    total: Figures
    baseline: Baseline | None
    weeks: dict[date, Figures]  # by Monday

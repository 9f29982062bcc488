"""One decision and what came of it: the row that audits, promotion, demotion and training all read."""

from datetime import datetime
from typing import Literal, NamedTuple

from ledger.domain.order_stream.refund import Refund, Tier
from ledger.domain.orders.order import Order
from ledger.domain.requests.scoring import Effect, Profile
from ledger.domain.requests.segments import Segment


class DecisionOutcome(NamedTuple):
    refund_id: str
    order_id: str
    customer_id: str
    proposed_at: datetime
    tier: Tier  # as first assigned
    checks: str  # the codes of those that failed, with spaces between
    effect: Effect | None
    chance: float  # of a person being asked about it; 0 for an auto refund that no audit drew
    agreed: bool | None  # whether that person would have paid it in full
    chargeback: bool
    complaint: bool
    reversal: bool
    # These twelve are its `Profile`.
    reason: str
    product: str
    currency: str
    amount: int
    cumulative: int
    order_total: int
    units: int
    evidence: int
    days_since_purchase: int
    days_in_window: int
    recent_auto_refunds: int
    strikes: int
    chargeback_days: int | None = None  # from the proposal to its first chargeback
    judge: str | None = None  # the person whose word `agreed` is
    second_look: bool = False  # whether it was drawn to be judged again, blind
    second_agreed: bool | None = None
    source: Literal["ledger", "imported", "shadow"] = "ledger"

    @property
    def profile(self) -> Profile:
        return Profile._make(self[_PROFILE_START : _PROFILE_START + len(Profile._fields)])

    @property
    def segment(self) -> Segment:
        return Segment(self.reason, self.product, self.currency)

    @property
    def went_wrong(self) -> bool:
        """Whether it should not have been paid. A complaint, or money that came back, does not show that."""
        return self.agreed is False or self.second_agreed is False or self.chargeback


_PROFILE_START: int = DecisionOutcome._fields.index("reason")


def observe(order: Order, refund: Refund) -> DecisionOutcome:
    assert refund.profile is not None
    kinds, score = {kind for kind, _ in refund.mishaps}, refund.score
    tier: Tier
    if refund.auto_amount:
        tier, chance, agreed = "auto", refund.audit_chance, refund.audit_agrees
    else:
        tier = "review" if all(finding.kind == "risk" for finding in refund.findings) else "block"
        chance, agreed = score.chance if score and score.chance else 1.0, refund.reviewer_agrees
    return DecisionOutcome(
        refund.refund_id,
        order.order_id,
        order.customer_id,
        refund.proposed_at,
        tier,
        " ".join(finding.code for finding in refund.findings),
        score.effect if score else None,
        chance,
        agreed,
        "chargeback" in kinds,
        "complaint" in kinds,
        "reversal" in kinds,
        *refund.profile,
        chargeback_days=refund.chargeback_days,
        judge=refund.auditor if refund.auto_amount else refund.reviewer,
        second_look=refund.second_look,
        second_agreed=refund.second_agrees,
    )

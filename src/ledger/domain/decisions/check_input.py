"""One request, with everything that the checks may look at."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from ledger.domain.common.money import show
from ledger.domain.decisions.pricing import Price, price
from ledger.domain.order_stream.events import Facts
from ledger.domain.order_stream.profiles import profile_of
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Line, Order, line_part
from ledger.domain.policy.rules import Policy, Reason
from ledger.domain.requests.request import Request
from ledger.domain.requests.scoring import Profile
from ledger.domain.requests.segments import NO_PRODUCT, Segment, product_of, segment_of
from ledger.domain.streams.administration import Context
from ledger.domain.streams.autonomy import Autonomy
from ledger.domain.streams.customer import Customer

# An unknown reason fails its own check, and adds no other complaint.
_ANY_REASON = Reason(order_status=("pending", "shipped", "delivered", "cancelled"))


class History(NamedTuple):
    """What other orders contribute: the customer's auto refunds in the window, and everyone's today."""

    recent_auto_refunds: int = 0
    auto_today: int = 0


@dataclass(frozen=True)
class CheckInput:
    state: OrderState
    request: Request
    policy: Policy
    facts: Facts
    now: datetime
    autonomy: Autonomy = field(default_factory=Autonomy)
    review_draw: float = 0.0

    @classmethod
    def gather(
        cls, state: OrderState, customer: Customer, request: Request, history: History, context: Context
    ) -> "CheckInput":
        order, now = state.order, context.now
        facts = Facts(
            days_since_purchase=(now - order.placed_at).days,
            days_in_window=(now - (order.delivered_at or order.placed_at)).days,
            refunded_before=state.balance.held + state.balance.refunded,
            recent_auto_refunds=history.recent_auto_refunds,
            auto_today=history.auto_today,
            strikes=customer.recent_strikes(context.policy.customers, now),
            customer_flagged=customer.flagged,
            paused=context.admin.paused,
            order_unconfirmed=context.order_unconfirmed,
        )
        return cls(state, request, context.policy, facts, now, context.admin.autonomy, context.review_draw)

    @property
    def order(self) -> Order:
        return self.state.order

    @property
    def rule(self) -> Reason:
        return rule_for(self.policy, self.request)

    @cached_property
    def price(self) -> Price:
        return price(self.state, self.request, self.rule)

    @cached_property
    def lines(self) -> list[Line]:
        """The lines that the request touches. A sum with no items touches all that have money left."""
        parts = {share.part for share in self.price.worth}
        return [line for line in self.order.lines if line_part(line.line_id) in parts]

    @cached_property
    def segment(self) -> Segment:
        return segment_of(self.order, self.request)

    @cached_property
    def segments_touched(self) -> list[Segment]:
        """One for each product. A refund goes only as far as the least trusted of them."""
        products = sorted({product_of(line) for line in self.lines}) or [NO_PRODUCT]
        return [Segment(self.request.reason, product, self.order.currency) for product in products]

    @cached_property
    def profile(self) -> Profile:
        return profile_of(self.order, self.request, self.price.amount, self.facts)

    def is_restricted(self, line: Line) -> bool:
        """Whether a request for this line would be blocked for what the line is."""
        final_sale = line.final_sale and not self.rule.allow_final_sale
        return final_sale or self.is_excluded(line.category)

    def is_excluded(self, category: str | None) -> bool:
        excluded = {name.casefold() for name in self.rule.excluded_categories}
        return category is not None and (
            category.casefold() in excluded or self.policy.category(category).excluded
        )

    def show(self, amount: int) -> str:
        return show(amount, self.order.currency)


def rule_for(policy: Policy, request: Request) -> Reason:
    return policy.reasons.get(request.reason, _ANY_REASON)

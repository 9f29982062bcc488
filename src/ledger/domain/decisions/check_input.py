"""One request, with everything that the checks may look at."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from types import MappingProxyType
from typing import NamedTuple

from ledger.domain.common.money import show
from ledger.domain.decisions.appraisal import Appraisal, appraise
from ledger.domain.decisions.category_budgets import charges
from ledger.domain.decisions.pricing import Price
from ledger.domain.order_stream.events import Facts, Linked
from ledger.domain.order_stream.profiles import profile_of
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Line, Order
from ledger.domain.policy.rules import Policy, Terms
from ledger.domain.requests.request import Request
from ledger.domain.requests.scoring import Profile
from ledger.domain.requests.segments import NO_PRODUCT, Segment, product_of, segment_of
from ledger.domain.streams.administration import Context
from ledger.domain.streams.autonomy import Autonomy
from ledger.domain.streams.customer import Customer


class LeftToPeople(NamedTuple):
    """What shadow mode saw of an order: the parts that people may have paid, and whether they refused any."""

    parts: frozenset[str] = frozenset()
    was_refused: bool = False


class History(NamedTuple):
    """What other orders contribute: the person's auto refunds in the window, everyone's today, and so on."""

    recent_auto_refunds: int = 0
    auto_today: int = 0
    categories_today: Mapping[Segment, int] = MappingProxyType({})
    linked: Linked | None = None
    evidence_used_on: tuple[str, ...] = ()  # other orders
    left_to_people: LeftToPeople = LeftToPeople()


@dataclass(frozen=True)
class CheckInput:
    state: OrderState
    request: Request
    policy: Policy
    appraisal: Appraisal
    facts: Facts
    now: datetime
    autonomy: Autonomy = field(default_factory=Autonomy)
    review_draw: float = 0.0
    left_to_people: LeftToPeople = field(default_factory=LeftToPeople)

    @classmethod
    def gather(
        cls,
        state: OrderState,
        customer: Customer,
        request: Request,
        history: History,
        context: Context,
        assumed: Collection[str] = (),
        policy: Policy | None = None,
    ) -> "CheckInput":
        """Under the policy in force unless given another, and with the `assumed` rules applied."""
        order, now, policy, balance = state.order, context.now, policy or context.policy, state.balance
        appraisal = appraise(state, request, policy, now, assumed)
        facts = Facts(
            days_since_purchase=(now - order.placed_at).days,
            days_in_window=max(claimed.days for claimed in appraisal.claimed),
            refunded_before=balance.held + balance.refunded + balance.replaced,
            recent_auto_refunds=history.recent_auto_refunds,
            auto_today=history.auto_today,
            strikes=customer.recent_strikes(context.policy.customers, now),
            customer_flagged=customer.flagged,
            paused=context.admin.paused,
            order_unconfirmed=context.order_unconfirmed,
            linked=history.linked,
            evidence_used_on=history.evidence_used_on,
            categories=charges(
                order, request, appraisal.price, history.categories_today, policy, context.admin.autonomy
            ),
        )
        autonomy, draw = context.admin.autonomy, context.review_draw
        return cls(state, request, policy, appraisal, facts, now, autonomy, draw, history.left_to_people)

    @property
    def order(self) -> Order:
        return self.state.order

    @property
    def terms(self) -> Terms:
        return self.appraisal.terms

    @property
    def price(self) -> Price:
        return self.appraisal.price

    @property
    def lines(self) -> list[Line]:
        return [line for line, _ in self.appraisal.lines]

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

    def show(self, amount: int) -> str:
        return show(amount, self.order.currency)

"""Recorded proposals, decided again under one policy."""

from collections.abc import Callable, Sequence
from datetime import datetime
from functools import reduce

from ledger.autonomy.backtest.event_translation import carry_over
from ledger.autonomy.backtest.rulings import Ruling
from ledger.autonomy.classifier.band import lot
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.evolve import evolve, evolve_all
from ledger.domain.order_stream.state import OrderState
from ledger.domain.policy.rules import Customers, Policy
from ledger.domain.streams import administration, customer
from ledger.domain.streams.administration import Administration, Context, PolicyPublished
from ledger.dry_run import InMemoryLedger, Shared

# Given a customer, the rules, an order and a time: the customers who were linked to them then.
Links = Callable[[str, Customers, str, datetime], Sequence[str]]


class Replay:
    """The ledger as it would have been had every version of the policy been this one."""

    def __init__(self, policy: Policy, ledger_id: str, links: Links) -> None:
        self._policy, self._links = policy, links
        self._admin = Administration(ledger_id)
        self._real_review_share = 0.0
        self._ledger = InMemoryLedger()
        self._orders: dict[str, OrderState] = {}

    def administer(self, event: e.Event) -> None:
        if isinstance(event, PolicyPublished):
            self._real_review_share = float(event.policy.classifier.review_share)
            event = event.model_copy(update={"policy": self._policy})
        self._admin = administration.evolve(self._admin, event)

    def follow_customer(self, customer_id: str, event: e.Event) -> None:
        """Every other strike follows from a proposal, so the replay gives its own."""
        before = self._ledger.customers[customer_id]
        if isinstance(event, customer.StrikeRecorded) and event.code == "order_not_found":
            struck = customer.strike(before, event.order_id, event.code, self._policy.customers, event.at)
            self._ledger.customers[customer_id] = reduce(customer.evolve, struck, before)
        elif isinstance(event, customer.CustomerUnflagged) and before.flagged:
            self._ledger.customers[customer_id] = customer.evolve(before, event)

    def follow_order(self, order_id: str, recorded: OrderState | None, event: e.Event) -> None:
        """`recorded` is the real order just before the event."""
        if recorded is None:
            self._orders[order_id] = evolve(None, event)
        else:
            state = self._orders[order_id]
            carried = carry_over(event, recorded, state, Context(self._admin, event.at))
            self._orders[order_id] = evolve_all(state, carried)

    def decide(self, order_id: str, proposed: e.RefundProposed, sequel: Sequence[e.Event]) -> Ruling:
        """`sequel` is what the record holds about this refund."""
        state = self._orders[order_id]
        review_draw = _review_draw(proposed.refund_id, sequel, self._real_review_share)
        facts = next((each.facts for each in sequel if isinstance(each, e.RefundValidated)), None)
        unconfirmed = facts is not None and facts.order_unconfirmed
        linked = self._links(state.order.customer_id, self._policy.customers, order_id, proposed.at)
        # No policy changes where evidence had been used.
        shared = Shared(linked, facts.evidence_used_on if facts else ())
        context = Context(self._admin, proposed.at, review_draw=review_draw, order_unconfirmed=unconfirmed)
        decision, after = self._ledger.decide(
            state, order_id, state.order.customer_id, proposed.request, context, shared
        )
        self._orders[order_id] = after or state
        return Ruling.of(decision)

    def forget(self, order_id: str) -> None:
        del self._orders[order_id]


def _review_draw(refund_id: str, sequel: Sequence[e.Event], review_share: float) -> float:
    """The same in every replay, and on the side of the share where the record says that the draw fell."""
    effect = next((event.score.effect for event in sequel if isinstance(event, e.RefundScored)), "none")
    low, high = {"held_back": (0.0, review_share), "cleared": (review_share, 1.0)}.get(effect, (0.0, 1.0))
    return low + (high - low) * lot(refund_id)

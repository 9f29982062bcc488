"""Sets the scene for a run, and reads what became of the money."""

import asyncio
import itertools
import re
from dataclasses import dataclass

from ledger.domain.common.errors import BadInput, Unavailable
from ledger.domain.order_stream.refund import Refund
from ledger.domain.orders.order_format import OrderRecord
from ledger.domain.requests.proposal import Evidence
from ledger.services import Ledger
from ledger.tokens import Session
from refund_ledger.evals.cases import Case, EarlierRefund
from refund_ledger.providers.stripe.objects import from_stripe, to_stripe
from refund_ledger.providers.stripe.simulator import Simulator
from refund_ledger.tools.results import RefundResult
from refund_ledger.tools.toolbox import Toolbox

SETTLE_SECONDS = 120
_POLL_SECONDS = 0.05
_MOVING = {"approved", "executing", "unknown", "pending"}
_DAILY_BUDGET = re.compile(r"""(daily_auto["']?\s*=\s*)[^\s,}#]+""")


@dataclass(frozen=True)
class Money:
    """An order's refunds as the ledger has them, and the sum that the simulator really paid."""

    refunds: dict[str, Refund]
    paid: int

    def since(self, before: "Money") -> "Money":
        new = {key: refund for key, refund in self.refunds.items() if key not in before.refunds}
        return Money(new, self.paid - before.paid)


@dataclass(frozen=True)
class Scene:
    order: OrderRecord
    session: Session
    before: Money

    def fill(self, text: str) -> str:
        for name in ("order_id", "email", "postal_code"):
            text = text.replace(f"{{{name}}}", getattr(self.order, name))
        return text


class Bench:
    """It publishes a policy and records orders, so give it only a ledger that will be thrown away."""

    def __init__(self, ledger: Ledger, toolbox: Toolbox, simulator: Simulator, policy: str) -> None:
        self.ledger = ledger
        self.toolbox = toolbox
        self._simulator = simulator
        self._order_ids = map(str, itertools.count(700_001))
        # The day's budget is all that customers share. Left in, late runs would be reviewed for early ones.
        ledger.admin.publish(_DAILY_BUDGET.sub(r'\1"1000000000"', policy))

    async def set_scene(self, case: Case) -> Scene:
        order = await asyncio.to_thread(self._add_order, case)
        for index, earlier in enumerate(case.earlier_refunds):
            await self._refund_earlier(case, order, index, earlier)
        customer_id = {
            "owner": order.customer_id,
            "guest": None,
            "other_customer": f"stranger-{order.order_id}",
        }[case.session]
        session = _session(customer_id, f"chat-{order.order_id}", case.evidence)
        return Scene(order, session, await self.settled(order))

    async def settled(self, order: OrderRecord) -> Money:
        for _ in range(int(SETTLE_SECONDS / _POLL_SECONDS)):
            state = await asyncio.to_thread(self.ledger.orders.get, order.order_id)
            if not any(refund.status in _MOVING for refund in state.refunds.values()):
                held = self._simulator.refunds(order.payments[0].reference)
                paid = sum(each["amount"] for each in held if each["status"] not in ("failed", "canceled"))
                return Money(state.refunds, from_stripe(paid, order.currency))
            await asyncio.sleep(_POLL_SECONDS)
        raise Unavailable(f"A refund did not settle in {SETTLE_SECONDS} seconds, so nothing can be judged.")

    def _add_order(self, case: Case, customer_id: str | None = None) -> OrderRecord:
        order_id = next(self._order_ids)
        order = case.order.record(order_id, customer_id or f"customer-{order_id}")
        captured = to_stripe(order.total, order.currency) or 0
        self._simulator.add_payment(
            order.payments[0].reference, captured or 1, order.currency.lower(), captured=captured
        )
        self.ledger.orders.record(order)
        return order

    async def _refund_earlier(
        self, case: Case, order: OrderRecord, index: int, earlier: EarlierRefund
    ) -> None:
        if earlier.other_order:
            order = await asyncio.to_thread(self._add_order, case, order.customer_id)
        result = await self.toolbox.call(
            _session(order.customer_id, f"earlier-{order.order_id}-{index}", earlier.evidence),
            "propose_refund",
            earlier.model_dump(exclude={"evidence", "other_order"}) | {"order_id": order.order_id},
        )
        if not isinstance(result, RefundResult) or result.status == "blocked":
            raise BadInput(f"case {case.name!r}: earlier_refunds.{index}: refused ({result.outcome})")


def _session(customer_id: str | None, conversation_id: str, kinds: tuple[str, ...]) -> Session:
    evidence = tuple(Evidence(kind=kind, ref=f"vouched for in {conversation_id}") for kind in kinds)
    return Session(customer_id=customer_id, conversation_id=conversation_id, evidence=evidence)

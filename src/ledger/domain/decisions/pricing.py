"""What a request is worth, which parts of the order it draws on, and which payments it goes back to."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from ledger.domain.common import ids
from ledger.domain.common.money import allocate, fill
from ledger.domain.order_stream.refund import LegPlan, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import SHIPPING, SURPLUS, Item, line_part
from ledger.domain.orders.shares import Left, Share
from ledger.domain.policy.rules import Reason
from ledger.domain.requests.request import Request
from ledger.domain.streams.administration import Context


@dataclass(frozen=True)
class Price:
    """`worth` is the full value of what was named. `shares` is empty unless the request fits `maximum`."""

    worth: tuple[Share, ...]
    maximum: int
    shares: tuple[Share, ...]

    @property
    def amount(self) -> int:
        return sum(share.amount for share in self.shares)


def price(state: OrderState, request: Request, rule: Reason) -> Price:
    worth = _worth(state, request, rule)
    value = min(sum(share.amount for share in worth), state.balance.refundable)
    allowances = _allowances(state, request, rule, worth)
    maximum = min(value, max(0, sum(allowances)) // 100)
    amount = request.amount or maximum
    if not 0 < amount <= maximum:
        return Price(worth, maximum, ())
    if any(share.overpaid for share in worth):
        return Price(worth, maximum, _overpayment_first(state, worth, amount))
    if amount == value:
        return Price(worth, maximum, scale(state, worth, amount))
    weighted = [
        Share(
            part=share.part, amount=max(0, allowance), partial=bool(request.items) and share.part != SHIPPING
        )
        for share, allowance in zip(worth, allowances, strict=True)
    ]
    return Price(worth, maximum, scale(state, weighted, amount))


def returning(part: str, left: Left, units: int) -> Share:
    """Pricing from what is left, not from the unit price, lets the last unit take the last cent."""
    if left.units == 0 or left.money <= 0:
        return Share(part=part, amount=max(0, left.money), units=min(units, left.units))
    units = min(units, left.units)
    gross = (left.money + left.partial) * units // left.units
    return Share(
        part=part, units=units, amount=max(0, gross - left.partial), absorbed=min(gross, left.partial)
    )


def everything_left(state: OrderState) -> tuple[Share, ...]:
    return tuple(
        Share(part=part, amount=left.money, overpaid=part == SURPLUS)
        for part, left in state.left.items()
        if left.money > 0
    )


def takes_every_unit(state: OrderState, items: Sequence[Item]) -> bool:
    named = {line_part(item.line_id): item.quantity for item in items}
    return all(named.get(part, 0) >= left.units for part, left in state.left.items())


def scale(state: OrderState, shares: Sequence[Share], amount: int) -> tuple[Share, ...]:
    """Bring shares to `amount` in proportion, each with its tax."""
    amounts = allocate(amount, [share.amount for share in shares])
    scaled = (with_amount(state, share, cut) for share, cut in zip(shares, amounts, strict=True))
    return tuple(share for share in scaled if share.amount or share.units)


def with_amount(state: OrderState, share: Share, amount: int) -> Share:
    left, part = state.left[share.part], state.parts[share.part]
    if 0 < amount <= left.money:
        tax = left.tax * amount // left.money
    else:  # Only an outside refund can take more than is left.
        tax = part.tax * amount // max(part.paid, 1)
    return share.model_copy(update={"amount": amount, "tax": min(max(tax, 0), amount)})


def plan_legs(
    state: OrderState, refund_id: str, amount: int, context: Context, refund_to: str | None = None
) -> tuple[LegPlan, ...]:
    payments = state.order.payments
    amounts = fill(amount, [state.payments[payment.reference].left for payment in payments])
    plans: list[LegPlan] = []
    for payment, cut in zip(payments, amounts, strict=True):
        if cut:
            method = refund_to or payment.provider
            plans.append(
                LegPlan(
                    leg_id=ids.leg_id(refund_id, len(plans) + 1),
                    provider=context.payer_for(method, payment.provider),
                    payment=payment.reference,
                    start=sum(plan.amount for plan in plans),
                    amount=cut,
                    to=None if refund_to == payment.provider else refund_to,
                    method_lists_every_refund=context.traits_of(method).lists_every_refund,
                )
            )
    return tuple(plans)


def trim_legs(refund: Refund, amount: int) -> tuple[LegPlan, ...]:
    plans = [leg.plan for leg in refund.legs]
    amounts = fill(amount, [plan.amount for plan in plans])
    return tuple(
        plan.model_copy(update={"amount": cut}) for plan, cut in zip(plans, amounts, strict=True) if cut
    )


def _overpayment_first(state: OrderState, worth: Sequence[Share], amount: int) -> tuple[Share, ...]:
    """Giving back a second capture must not use up what the goods are worth."""
    goods, excess = ([share for share in worth if share.overpaid == kind] for kind in (False, True))
    given_back = min(amount, sum(share.amount for share in excess))
    return scale(state, goods, amount - given_back) + scale(state, excess, given_back)


def _worth(state: OrderState, request: Request, rule: Reason) -> tuple[Share, ...]:
    if not request.items and not request.shipping:
        return everything_left(state)
    named = ((line_part(item.line_id), item.quantity) for item in request.items)
    worth = [returning(part, state.left[part], units) for part, units in named if part in state.left]
    if request.shipping or (rule.shipping == "with_whole_order" and takes_every_unit(state, request.items)):
        worth.append(Share(part=SHIPPING, amount=max(0, state.left[SHIPPING].money)))
    return tuple(worth)


def _allowances(state: OrderState, request: Request, rule: Reason, worth: Sequence[Share]) -> list[int]:
    """What the reason may still pay on each share, in hundredths of a minor unit so as to round once.

    A percentage is of what was paid, and is spent once: asking again does not earn another.
    """
    if rule.max_percent is None:
        return [share.amount * 100 for share in worth]
    spent: Counter[str] = Counter()
    for refund in state.refunds.values():
        if refund.request.reason == request.reason:
            spent.update({share.part: share.amount for share in refund.taken})
    allowances = []
    for share in worth:
        part = state.parts[share.part]
        paid = part.paid * share.units // part.units if share.units else part.paid
        allowances.append(min(share.amount * 100, paid * rule.max_percent - spent[share.part] * 100))
    return allowances

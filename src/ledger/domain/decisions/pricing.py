"""What a request is worth, which parts of the order it draws on, and which payments it goes back to."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ledger.domain.common.money import allocate, to_minor
from ledger.domain.decisions import fees
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import SHIPPING, SURPLUS, Item, line_part
from ledger.domain.orders.provider import REPLACEMENT
from ledger.domain.orders.shares import Left, Share
from ledger.domain.policy.rules import Terms
from ledger.domain.requests.request import Request


@dataclass(frozen=True)
class Price:
    """`worth` is the full value of what was named. `shares` is empty unless the request fits `maximum`.

    It `is_a_ceiling` where the order does not say what the items claimed are worth.
    """

    worth: tuple[Share, ...]
    maximum: int
    shares: tuple[Share, ...]
    is_a_ceiling: bool = False
    fees_take_everything: bool = False

    @property
    def amount(self) -> int:
        return sum(share.amount for share in self.shares)


def price(
    state: OrderState, request: Request, terms: Terms, by_part: Mapping[str, Terms], sent: Collection[str]
) -> Price:
    """`terms` are for the request as a whole, and `by_part` for each of its lines. `sent` have left."""
    worth = _worth(state, request, terms)
    if stand_in := _stand_in(state, request, worth):
        percent = min(each.max_percent or 100 for each in by_part.values())
        maximum = min(stand_in.amount * percent // 100, state.balance.refundable)
        maximum = min(maximum, _cap(state, request, terms, maximum))
        fits = 0 < (request.amount or maximum) <= maximum
        shares = scale(state, (*worth, stand_in), request.amount or maximum) if fits else ()
        return Price(worth, maximum, shares, is_a_ceiling=True)
    value = min(sum(share.amount for share in worth), state.balance.refundable)
    allowances = _allowances(state, request, worth, [by_part.get(share.part, terms) for share in worth])
    maximum = min(value, max(0, sum(allowances)) // 100, _cap(state, request, terms, value))
    is_measured = any(state.order.lines_by_id[item.line_id].measure for item in _known(state, request))

    charged: tuple[Share, ...] = ()
    if value and request.refund_to != REPLACEMENT and _has_fees(by_part.values()):
        charged = fees.charge(scale(state, worth, value), by_part, state.order.currency, sent)
    if kept := sum(share.fees for share in charged):
        if not any(share.amount for share in charged if share.units):
            return Price(worth, 0, (), fees_take_everything=True)
        maximum = min(maximum, value - kept)

    amount = request.amount or maximum
    if not 0 < amount <= maximum:
        shares = ()
    elif kept:  # It takes the units whatever the amount, or asking for a cent less would avoid the fees.
        shares = scale(state, charged, amount)
    elif any(share.overpaid for share in worth):
        shares = _overpayment_first(state, worth, amount)
    elif amount == value:
        shares = scale(state, worth, amount)
    else:
        is_for_items = bool(request.items)
        weighted = [
            Share(part=share.part, amount=max(0, allowance), partial=is_for_items and share.part != SHIPPING)
            for share, allowance in zip(worth, allowances, strict=True)
        ]
        shares = scale(state, weighted, amount)
    return Price(worth, maximum, shares, is_a_ceiling=is_measured)


def value_claimed(state: OrderState, request: Request) -> int:
    """Items count at what they cost, or what is left of a dear one would pass for a cheap one."""
    if not request.items:
        return request.amount or state.parts[SHIPPING].paid
    return sum(state.parts[line_part(item.line_id)].cost_of(item.quantity) for item in _known(state, request))


def items_of_known_worth(state: OrderState, request: Request) -> dict[str, int]:
    """Units by part, leaving out what has no price or is sold by measure."""
    return {
        part: item.quantity
        for item in _known(state, request)
        for part in [line_part(item.line_id)]
        if state.parts[part].paid and not state.order.lines_by_id[item.line_id].measure
    }


def _items_worth(state: OrderState, request: Request) -> list[Share]:
    named = ((line_part(item.line_id), item.quantity) for item in _known(state, request))
    return [returning(part, state.left[part], units) for part, units in named]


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
    named = {item.line_id: item.quantity for item in items}
    return all(named.get(line_id, 0) >= units for line_id, units in units_to_name(state).items())


def units_to_name(state: OrderState) -> dict[str, int]:
    """What each line has left. The parts of a bundle go with the line that has its price."""
    return {
        line.line_id: state.left[part].units
        for line in state.order.lines
        for part in [line_part(line.line_id)]
        if not line.part_of or state.parts[part].paid
    }


def scale(state: OrderState, shares: Sequence[Share], amount: int) -> tuple[Share, ...]:
    """Bring shares to `amount` in proportion, each with its tax."""
    amounts = allocate(amount, [share.amount for share in shares])
    scaled = (with_amount(state, share, cut) for share, cut in zip(shares, amounts, strict=True))
    return tuple(share for share in scaled if share.amount or share.units)


def with_amount(state: OrderState, share: Share, amount: int) -> Share:
    left, part = state.left[share.part], state.parts[share.part]
    gross = amount + share.fees
    # Only after a refund made elsewhere can a share be more than is left.
    rate = (left.tax, left.money) if 0 < gross <= left.money else (part.tax, max(part.paid, 1))
    tax = min(max(gross * rate[0] // rate[1], 0), gross)
    fee_tax = tax * share.fees // gross if gross else 0
    return share.model_copy(update={"amount": amount, "tax": tax - fee_tax, "fee_tax": fee_tax})


def _overpayment_first(state: OrderState, worth: Sequence[Share], amount: int) -> tuple[Share, ...]:
    """Giving back a second capture must not use up what the goods are worth."""
    goods, excess = ([share for share in worth if share.overpaid == kind] for kind in (False, True))
    given_back = min(amount, sum(share.amount for share in excess))
    return scale(state, goods, amount - given_back) + scale(state, excess, given_back)


def _known(state: OrderState, request: Request) -> list[Item]:
    return [item for item in request.items if item.line_id in state.order.lines_by_id]


def _has_fees(all_terms: Iterable[Terms]) -> bool:
    return any(terms.restocking_percent or terms.return_fee for terms in all_terms)


def _worth(state: OrderState, request: Request, terms: Terms) -> tuple[Share, ...]:
    if not request.items and not request.shipping and not terms.shipping_only:
        return everything_left(state)
    worth = _items_worth(state, request)
    comes_along = terms.shipping.endswith("with_whole_order") and request.refund_to != REPLACEMENT
    if request.shipping or not request.items or (comes_along and takes_every_unit(state, request.items)):
        worth.append(Share(part=SHIPPING, amount=_shipping_worth(state, terms)))
    return tuple(worth)


def _shipping_worth(state: OrderState, terms: Terms) -> int:
    shipping, paid, left = state.order.shipping, state.parts[SHIPPING].paid, state.left[SHIPPING].money
    standard = shipping.standard_price
    if terms.shipping == "standard_with_whole_order" and standard is not None and standard < shipping.price:
        left -= paid - paid * standard // shipping.price  # What express cost on top, with its tax.
    return max(0, left)


def _stand_in(state: OrderState, request: Request, worth: Sequence[Share]) -> Share | None:
    """Items with no price were paid for with their bundle, or with the rest of the order.

    So they are worth at most a unit of that other line, and no more than a list price if they have one.
    """
    lines = [state.order.lines_by_id[item.line_id] for item in _known(state, request)]
    if not lines or any(state.parts[share.part].paid for share in worth) or not all(s.units for s in worth):
        return None
    bundles = [line_part(line.part_of) for line in lines if line.part_of]
    others = bundles or [line_part(line.line_id) for line in state.order.lines]
    other = max(others, key=lambda part: state.left[part].money)
    units = sum(share.units for share in worth)
    listed = sum(line.unit_price * share.units for line, share in zip(lines, worth, strict=True))
    amount = returning(other, state.left[other], units).amount
    return Share(part=other, amount=min(amount, listed or amount), partial=True) if amount else None


def _spent(state: OrderState, request: Request) -> Counter[str]:
    """A percentage or a cap is spent once: asking again for the same reason does not earn another."""
    spent: Counter[str] = Counter()
    for refund in state.refunds.values():
        if refund.request.reason == request.reason:
            spent.update({share.part: share.amount for share in refund.taken})
    return spent


def _cap(state: OrderState, request: Request, terms: Terms, otherwise: int) -> int:
    currency = state.order.currency
    if currency not in terms.max_amount:
        return otherwise
    return max(0, to_minor(terms.max_amount[currency], currency) - _spent(state, request).total())


def _allowances(
    state: OrderState, request: Request, worth: Sequence[Share], all_terms: Sequence[Terms]
) -> list[int]:
    """What the reason may still pay on each share, in hundredths of a minor unit so as to round once."""
    spent, allowances = _spent(state, request), []
    for share, terms in zip(worth, all_terms, strict=True):
        part, allowance = state.parts[share.part], share.amount * 100
        if terms.max_percent is not None:
            paid = part.cost_of(share.units) if share.units else part.paid
            allowance = min(allowance, paid * terms.max_percent - spent[share.part] * 100)
        allowances.append(allowance)
    return allowances

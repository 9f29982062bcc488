"""Which parts of an order, and which payments, the refunds made elsewhere came from.

They are laid over the ledger's own refunds afresh each time, so the order of the news makes no difference.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ledger.domain.common.money import allocate, fill
from ledger.domain.orders.order import SURPLUS, Item, Part, line_part
from ledger.domain.orders.shares import Left, Share


class Elsewhere(NamedTuple):
    """Money that the customer had without the ledger."""

    key: str
    amount: int
    payment: str | None
    items: tuple[Item, ...]


def by_payment(refunds: Sequence[Elsewhere], room: Mapping[str, int]) -> Counter[str]:
    """What names no payment fills each one's `room` in turn, and overdraws the first."""
    taken: Counter[str] = Counter()
    for refund in refunds:
        if refund.payment in room:
            taken[str(refund.payment)] += refund.amount
    unnamed = sum(refund.amount for refund in refunds) - taken.total()
    amounts = fill(unnamed, [left - taken[payment] for payment, left in room.items()])
    if amounts:
        amounts[0] += unnamed - sum(amounts)
    taken.update(dict(zip(room, amounts, strict=True)))
    return taken


def take_from_parts(
    refunds: Sequence[Elsewhere], parts: Mapping[str, Part], left: Mapping[str, Left]
) -> dict[str, Left]:
    """Named items come first, even if the ledger holds them too: overdrawing a line stops that send."""
    left = dict(left)
    unnamed = sum(refund.amount for refund in refunds)
    weights = {name: part.paid for name, part in parts.items() if name != SURPLUS}
    for refund in refunds:
        for share in _on_items(refund, parts):
            left[share.part] = _less(left[share.part], share)
            weights[share.part] = max(0, weights[share.part] - share.amount)
            unnamed -= share.amount
    for name, amount in _spread(unnamed, weights, left).items():
        left[name] = _less(left[name], Share(part=name, amount=amount))
    return left


def _on_items(refund: Elsewhere, parts: Mapping[str, Part]) -> list[Share]:
    # A refund can name a line that the shop is in the middle of replacing.
    named = ((line_part(item.line_id), item.quantity) for item in refund.items)
    units = {name: min(quantity, parts[name].units) for name, quantity in named if name in parts}
    costs = [parts[name].cost_of(count) for name, count in units.items()]
    amounts = allocate(min(refund.amount, sum(costs)), costs)
    return [
        Share(part=name, units=count, amount=amount, absorbed=cost - amount)
        for (name, count), cost, amount in zip(units.items(), costs, amounts, strict=True)
    ]


def _spread(amount: int, weights: Mapping[str, int], left: Mapping[str, Left]) -> Counter[str]:
    """An overpayment goes back first. The rest is spread by value, as far as each part has money left."""
    taken = Counter({SURPLUS: min(amount, max(0, left[SURPLUS].money))})
    wanted = allocate(min(amount - taken.total(), sum(weights.values())), list(weights.values()))
    for name, cut in zip(weights, wanted, strict=True):
        taken[name] = min(cut, max(0, left[name].money))
    room = [max(0, left[name].money) - taken[name] for name in weights]
    taken.update(dict(zip(weights, allocate(min(amount - taken.total(), sum(room)), room), strict=True)))
    taken[SURPLUS] += amount - taken.total()
    return +taken


def _less(left: Left, share: Share) -> Left:
    tax = left.tax * min(share.amount, left.money) // left.money if left.money > 0 else 0
    return left.less(share.model_copy(update={"tax": tax}))

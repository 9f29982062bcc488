"""What a refund takes from each part of an order, and what that part has left."""

from typing import NamedTuple

from ledger.domain.common.values import Value
from ledger.domain.orders.order import SHIPPING


class Share(Value):
    """What a refund takes from one part of the order. `tax` is the part of `amount` that is tax.

    A `partial` share uses money and leaves the units. `absorbed` is what earlier partial refunds
    had already paid on the units that this share takes. After 5.00 off a chipped 20.00 mug (partial),
    returning that mug is a share of one unit and 15.00, which has absorbed 5.00. An `overpaid` share
    gives back money that was captured beyond the order's total, and so was never revenue.
    The shop keeps the fees, on top of `amount`, and `fee_tax` is the tax in them.
    """

    part: str
    amount: int
    tax: int = 0
    units: int = 0
    partial: bool = False
    absorbed: int = 0
    overpaid: bool = False
    restocking_fee: int = 0
    return_fee: int = 0
    fee_tax: int = 0

    @property
    def fees(self) -> int:
        return self.restocking_fee + self.return_fee


class Left(NamedTuple):
    """What one part of the order has left. `partial` was paid on units that have not come back."""

    units: int
    money: int
    tax: int
    partial: int = 0

    def less(self, share: Share) -> "Left":
        partial = self.partial + (share.amount if share.partial else -share.absorbed)
        units = max(0, self.units - share.units)
        return Left(
            units,
            self.money - share.amount - share.fees,
            self.tax - share.tax - share.fee_tax,
            max(0, partial),
        )


class Breakdown(NamedTuple):
    net: int
    tax: int
    shipping: int
    overpaid: int = 0

    @classmethod
    def of(cls, shares: tuple[Share, ...]) -> "Breakdown":
        tax = sum(share.tax for share in shares)
        shipping = sum(share.amount - share.tax for share in shares if share.part == SHIPPING)
        overpaid = sum(share.amount for share in shares if share.overpaid)
        return cls(sum(share.amount for share in shares) - tax - shipping - overpaid, tax, shipping, overpaid)

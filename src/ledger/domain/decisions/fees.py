"""What the shop keeps of a return. A fee comes out of what was paid, so it carries its share of tax."""

from collections.abc import Collection, Mapping, Sequence
from decimal import Decimal

from ledger.domain.common.money import allocate, to_minor
from ledger.domain.orders.shares import Share
from ledger.domain.policy.rules import Terms


def charge(
    worth: Sequence[Share], terms: Mapping[str, Terms], currency: str, sent: Collection[str]
) -> tuple[Share, ...]:
    """`terms` are by part. The label is charged once, at the highest price that any line has for it.
    Only the parts in `sent` need one.
    """
    returned = {share.part for share in worth if share.units and share.part in terms}
    labels = (terms[part].return_fee.get(currency) for part in returned if part in sent)
    label = to_minor(max(filter(None, labels), default=Decimal(0)), currency)
    restocked = [
        _less_restocking(share, terms[share.part].restocking_percent) if share.part in returned else share
        for share in worth
    ]
    return with_label(restocked, label)


def with_label(shares: Sequence[Share], label: int) -> tuple[Share, ...]:
    """It comes off the items, in proportion, and never takes one below zero."""
    values = [share.amount if share.units else 0 for share in shares]
    cuts = allocate(min(label, sum(values)), values)
    return tuple(
        share.model_copy(update={"amount": share.amount - cut, "return_fee": cut}) if cut else share
        for share, cut in zip(shares, cuts, strict=True)
    )


def _less_restocking(share: Share, percent: Decimal) -> Share:
    """A fraction of a cent goes to the customer."""
    fee = int(share.amount * percent / 100)
    return share.model_copy(update={"amount": share.amount - fee, "restocking_fee": fee}) if fee else share

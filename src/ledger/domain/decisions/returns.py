"""Goods that must come back before an approved refund is paid."""

from collections.abc import Sequence
from datetime import datetime

from ledger.domain.common import ids
from ledger.domain.common.errors import Refused
from ledger.domain.decisions.check_input import rule_for
from ledger.domain.decisions.pricing import trim_legs, with_amount
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import SHIPPING, Item, line_part
from ledger.domain.orders.shares import Share
from ledger.domain.policy.rules import Policy, hours
from ledger.domain.requests.request import Request
from ledger.domain.streams.administration import Context


def approval(
    refund_id: str, request: Request, policy: Policy, by: str | None, now: datetime
) -> list[e.Event]:
    """A partial refund waits for its goods too, or asking for a cent less would keep them."""
    events: list[e.Event] = [e.RefundApproved(at=now, refund_id=refund_id, by=by)]
    if rule_for(policy, request).return_required and request.items:
        expires_at = now + hours(policy.returns.rma_days * 24)
        events.append(
            e.ReturnRequested(at=now, refund_id=refund_id, rma=ids.rma(refund_id), expires_at=expires_at)
        )
    return events


def receive(
    state: OrderState, refund: Refund, items: Sequence[Item], by: str, context: Context
) -> list[e.Event]:
    """`items` are those that arrived; none named means all. What did not arrive is released."""
    expected = {line_part(item.line_id): item.quantity for item in refund.request.items}
    items = items or refund.request.items
    arrived = {line_part(item.line_id): item.quantity for item in items}
    for item in items:
        if item.quantity > expected.get(line_part(item.line_id), 0) or len(arrived) < len(items):
            raise Refused("not_expected", f"The return does not include {item.quantity} of {item.line_id!r}.")
    shares = refund.shares
    if arrived != expected:
        rule = rule_for(context.policy_at(refund.policy_version), refund.request)
        others = state.without(refund.refund_id)
        kept = [
            share
            if share.part == SHIPPING
            else _shorten(others, share, arrived.get(share.part, 0), expected[share.part])
            for share in shares
            if share.part != SHIPPING or rule.shipping != "with_whole_order"
        ]
        shares = tuple(share for share in kept if share.amount or share.units)
    amount = sum(share.amount for share in shares)
    if amount == 0:
        raise Refused("nothing_to_pay", "What arrived is worth nothing. Cancel the refund instead.")
    received = e.ReturnReceived(
        at=context.now,
        refund_id=refund.refund_id,
        by=by,
        items=tuple(items),
        amount=amount,
        shares=shares,
        legs=trim_legs(refund, amount),
    )
    return [received]


def _shorten(others: OrderState, share: Share, arrived: int, expected: int) -> Share:
    gross = (share.amount + share.absorbed) * arrived // expected
    absorbed = min(share.absorbed, gross)
    shortened = share.model_copy(update={"units": min(share.units, arrived), "absorbed": absorbed})
    return with_amount(others, shortened, gross - absorbed)

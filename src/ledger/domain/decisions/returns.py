"""Goods that must come back before an approved refund is paid."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from ledger.domain.common import ids
from ledger.domain.common.errors import Refused
from ledger.domain.decisions import fees
from ledger.domain.decisions.legs import trim_legs
from ledger.domain.decisions.pricing import with_amount
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.refund import AppliedTerms, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import SHIPPING, Item, line_part
from ledger.domain.orders.shares import Share
from ledger.domain.policy.rules import Policy, Reason, hours
from ledger.domain.streams.administration import Context


def terms_of(refund: Refund, policy: Policy) -> AppliedTerms:
    """A refund from before rules recorded none, so its reason stands for all of its items."""
    if refund.terms:
        return refund.terms
    reason = policy.reasons.get(refund.request.reason, Reason())
    return AppliedTerms(
        to_return=refund.request.items if reason.return_required else (),
        shipping_needs_every_item=reason.shipping == "with_whole_order",
    )


def approval(
    refund_id: str, terms: AppliedTerms, policy: Policy, by: str | None, now: datetime
) -> list[e.Event]:
    """A partial refund waits for its goods too, or asking for a cent less would keep them."""
    events: list[e.Event] = [e.RefundApproved(at=now, refund_id=refund_id, by=by)]
    if terms.to_return:
        expires_at = now + hours(policy.returns.rma_days * 24)
        events.append(
            e.ReturnRequested(at=now, refund_id=refund_id, rma=ids.rma(refund_id), expires_at=expires_at)
        )
    return events


def receive(
    state: OrderState, refund: Refund, items: Sequence[Item], by: str, context: Context
) -> list[e.Event]:
    """`items` are those that arrived; none named means all. What did not arrive is released."""
    terms = terms_of(refund, context.policy_at(refund.policy_version))
    expected = {line_part(item.line_id): item.quantity for item in terms.to_return}
    items = items or terms.to_return
    arrived = {line_part(item.line_id): item.quantity for item in items}
    for item in items:
        if item.quantity > expected.get(line_part(item.line_id), 0) or len(arrived) < len(items):
            raise Refused("not_expected", f"The return does not include {item.quantity} of {item.line_id!r}.")
    shares = refund.shares
    if arrived != expected:
        missing = {part: quantity - arrived.get(part, 0) for part, quantity in expected.items()}
        shares = _short(state.without(refund.refund_id), refund, missing, terms)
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


def _short(
    others: OrderState, refund: Refund, missing: Mapping[str, int], terms: AppliedTerms
) -> tuple[Share, ...]:
    """The restocking fee falls with the units. The label costs the same whatever came in the box."""
    claimed = {line_part(item.line_id): item.quantity for item in refund.request.items}
    kept = []
    for share in refund.shares:
        if share.part != SHIPPING or not terms.shipping_needs_every_item:
            # A line that was not claimed stands in for all the items that have no price.
            is_a_stand_in = share.part not in claimed and share.part != SHIPPING
            parts = list(claimed) if is_a_stand_in else [share.part]
            whole = sum(claimed.get(part, 1) for part in parts)
            kept.append(_shorten(share, whole - sum(missing.get(part, 0) for part in parts), whole))
    labelled = fees.with_label(kept, sum(share.return_fee for share in refund.shares))
    taxed = (with_amount(others, share, share.amount) for share in labelled)
    return tuple(share for share in taxed if share.amount or share.units)


def _shorten(share: Share, units: int, whole: int) -> Share:
    gross = (share.amount + share.return_fee + share.absorbed) * units // whole
    absorbed = min(share.absorbed, gross)
    return share.model_copy(
        update={
            "amount": gross - absorbed,
            "units": min(share.units, units),
            "absorbed": absorbed,
            "restocking_fee": share.restocking_fee * units // whole,
            "return_fee": 0,
        }
    )

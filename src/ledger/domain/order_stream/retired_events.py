"""Events from when refunds were matched by their amounts. They are still read, and never written.

Only the facts in them are kept. The books are compared afresh, so a match that was guessed is a doubt.
"""

from dataclasses import replace
from datetime import datetime

from ledger.domain.common.values import Value
from ledger.domain.external_refunds.records import LONG_AGO, ExternalRecords, ExternalRefund, ListedRefund
from ledger.domain.order_stream.events import Event, RefundEvent
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Item
from ledger.domain.orders.provider import ProviderRefund
from ledger.domain.orders.shares import Share


class OutsideRefund(Value):
    """`reported_as` is the shop's reference and `seen_as` the provider's. With neither, it is in a total."""

    outside_id: str
    amount: int
    payment: str | None = None
    items: tuple[Item, ...] = ()
    made_at: datetime | None = None
    reported_as: str | None = None
    seen_as: str | None = None
    via: str | None = None
    receipt: ProviderRefund | None = None
    unrecognised: bool = False
    in_total: bool = False
    shares: tuple[Share, ...] = ()
    by_payment: tuple[tuple[str, int], ...] = ()
    instead_of: str | None = None


class OutsideRefundRecorded(Event):
    """A refund was made elsewhere, or more was learnt of one."""

    refund: OutsideRefund


class OutsideReceiptUpdated(Event):
    """The provider said more about a refund that was made elsewhere."""

    outside_id: str
    receipt: ProviderRefund


class OutsideRefundWithdrawn(Event):
    """It failed, as `receipt` says, or it was taken for the leg `paid_leg` or for another record."""

    outside_id: str
    receipt: ProviderRefund | None = None
    paid_leg: str | None = None


class RefundEchoed(RefundEvent):
    """An entry of the shop's, or part of its total, was taken for this refund."""

    reference: str
    amount: int
    in_total: bool = False
    by_amount: bool = False
    guessed: bool = False


class EchoWithdrawn(Event):
    """An entry of the shop's was no longer taken for a refund of the ledger's."""

    reference: str


class RefundTotalReported(Event):
    """The shop's total of the order's refunds changed."""

    total: int


Retired = (
    OutsideRefundRecorded
    | OutsideReceiptUpdated
    | OutsideRefundWithdrawn
    | RefundEchoed
    | EchoWithdrawn
    | RefundTotalReported
)


def facts_after(state: OrderState, event: Retired) -> ExternalRecords:
    known, as_of = replace(state.external, from_an_older_release=True), state.updated_at or LONG_AGO
    match event:
        case OutsideRefundRecorded(refund=outside):
            # What an entry had beyond our refund was split off. The entry itself is kept whole here.
            if outside.reported_as and not outside.reported_as.endswith(" (the rest)"):
                known = known.with_list([_listed(outside)], as_of, event.at)
            if outside.receipt and outside.payment:
                providers = {payment.reference: payment.provider for payment in state.order.payments}
                seen = ExternalRefund(
                    method=outside.via or providers.get(outside.payment, ""),
                    payment=outside.payment,
                    receipt=outside.receipt,
                    unrecognised=outside.unrecognised,
                )
                known = known.with_refund(seen, event.at)
        case (
            OutsideReceiptUpdated(receipt=receipt)
            | OutsideRefundWithdrawn(receipt=ProviderRefund() as receipt)
        ):
            for seen in list(known.refunds.values()):
                if (seen.receipt.reference, seen.receipt.amount) == (receipt.reference, receipt.amount):
                    known = known.with_refund(seen.model_copy(update={"receipt": receipt}), event.at)
        case RefundEchoed(in_total=False) if event.reference not in known.listed:
            known = known.with_list([_echoed(state, event)], as_of, event.at)
        case EchoWithdrawn(reference=reference):  # What the entry was taken for next follows.
            known = replace(known, listed={key: old for key, old in known.listed.items() if key != reference})
        case RefundTotalReported():
            known = known.with_total(event.total, as_of, event.at)
    return known


def _echoed(state: OrderState, echo: RefundEchoed) -> ListedRefund:
    # The first release did not record how it had matched, so none of its matches is proof.
    is_named = "by_amount" in echo.model_fields_set and not echo.by_amount
    refund = state.refunds.get(echo.refund_id)
    sends = [leg.begun_at for leg in refund.legs if leg.begun_at] if refund else []
    return ListedRefund(
        reference=echo.reference,
        amount=echo.amount,
        ledger_refund_id=echo.refund_id if is_named else None,
        listed_at=max(sends, default=None),  # Its date was not kept, and may be as early as that.
    )


def _listed(outside: OutsideRefund) -> ListedRefund:
    return ListedRefund(
        reference=str(outside.reported_as),
        amount=outside.amount,
        payment=outside.payment,
        items=outside.items,
        at=outside.made_at,
        ledger_refund_id=outside.instead_of,
    )

"""An order's disputes. The order gives only their status, and the rest needs a scope of its own."""

from collections.abc import Iterator
from decimal import Decimal

from pydantic import AliasPath, Field

from ledger.domain.orders.provider import Dispute, DisputeStatus
from refund_ledger.shops import mapping

from .client import Client, ShopifyError, checked
from .objects import DisputeSummary, Object, OrderMoney
from .payments import sales

# A dispute in any other status is open.
_ENDINGS: dict[str, DisputeStatus] = {
    "WON": "won",
    "LOST": "lost",
    "ACCEPTED": "lost",
    "PREVENTED": "prevented",
    "CHARGE_REFUNDED": "prevented",
}


class _Details(Object):
    type: str
    amount: Decimal = Field(validation_alias=AliasPath("amount", "amount"), ge=0, lt=10**15)
    currency: str = Field(validation_alias=AliasPath("amount", "currencyCode"))


def disputes_of(client: Client, order: OrderMoney) -> Iterator[Dispute]:
    """One whose amount is not known still blocks refunds, and books nothing."""
    for summary in order.disputes:
        details, currency = _details(client, summary), order.presentment_currency_code
        is_inquiry = details is not None and details.type == "INQUIRY"
        known = details.amount if details and details.currency == currency else Decimal(0)
        try:
            amount = mapping.minor_units(known, currency)
        except ValueError:
            amount = 0
        yield Dispute(
            dispute_id=f"shopify:{summary.number}",
            payment=next(iter(sales(order)), ""),
            amount=amount,
            status=_ENDINGS.get(summary.status, "inquiry" if is_inquiry else "open"),
        )


def _details(client: Client, summary: DisputeSummary) -> _Details | None:
    try:
        data = client.ask("order", "Dispute", id=f"gid://shopify/ShopifyPaymentsDispute/{summary.number}")
    except ShopifyError as error:
        if error.code == "ACCESS_DENIED":
            return None
        raise
    return checked(_Details, data["dispute"]) if data.get("dispute") else None

"""An order's payments and refunds, as the API gives them, in the ledger's words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ledger.domain.orders.order import Payment
from ledger.domain.orders.provider import ProviderRefund, ProviderRefundStatus, RefundRequest
from refund_ledger.shops import mapping

from .client import ShopifyError
from .objects import Node, OrderMoney, Refund, Sum, Transaction
from .reading import order_gid
from .transactions import references

PROVIDER = "shopify"
_CREDIT_GATEWAY = "shopify_store_credit"
# Any other status may still end either way.
_OUTCOMES: dict[str, ProviderRefundStatus] = {"SUCCESS": "succeeded", "FAILURE": "failed", "ERROR": "failed"}
_REFERENCE = re.compile(r"([0-9]{1,30})/[0-9]{1,30}")
_NOTE = re.compile(
    r"Refund Ledger (?P<leg>(?P<refund>rf_\w+)-[0-9]+), ledger (?P<ledger>\S+), "
    r"payment (?:(?P<credited>.+), as store credit|(?P<payment>[0-9]+/[0-9]+))"
)


class Repayment(NamedTuple):
    """One refund transaction. `payment` is None for store credit that staff gave."""

    receipt: ProviderRefund
    payment: str | None
    is_credit: bool


def note_for(instruction: RefundRequest, as_credit: bool) -> str:
    """A refund has no other place for our ids."""
    ids = f"{instruction.leg_id}, ledger {instruction.ledger_id}, payment {instruction.payment}"
    return f"Refund Ledger {ids}{', as store credit' * as_credit}"


def refund_named_by(refund: Refund) -> str | None:
    note = _NOTE.search(refund.note or "")
    return note["refund"] if note else None


def order_of(reference: str) -> str | None:
    """A payment's reference is its order's id and its transaction's, such as `5001/9001`."""
    match = _REFERENCE.fullmatch(reference)
    return order_gid(match[1]) if match else None


def reference_of(order: Node, transaction: Node) -> str:
    return f"{order.number}/{transaction.number}"


def sales(order: OrderMoney) -> dict[str, Transaction]:
    """By reference. Refunds fill payments in turn, so gift cards come last."""
    taken = [t for t in order.transactions if t.kind in ("SALE", "CAPTURE") and t.status == "SUCCESS"]
    taken.sort(key=lambda sale: (sale.gateway in ("gift_card", _CREDIT_GATEWAY), sale.number))
    return {reference_of(order, sale): sale for sale in taken}


def payments(order: OrderMoney) -> tuple[Payment, ...]:
    """For cash or a bank transfer Shopify would record a refund and move nothing, so a person pays those."""
    return tuple(
        Payment(
            provider=mapping.provider_name(sale.gateway or "") if sale.manual_payment_gateway else PROVIDER,
            reference=reference,
            captured=minor(sale.amount_set, order),
        )
        for reference, sale in sales(order).items()
    )


def repayments(order: OrderMoney) -> list[Repayment]:
    """Oldest first."""
    found = [each for refund in order.refunds for each in _of_refund(order, refund)]
    listed = {each.id for refund in order.refunds for each in refund.transactions.nodes}
    found += [
        _repayment(order, transaction, f"transaction-{transaction.number}", None)
        for transaction in order.transactions
        if transaction.id not in listed and _is_refund(transaction)
    ]
    return sorted(found, key=lambda each: each.receipt.created_at or order.updated_at)


def minor(money: Sum, order: OrderMoney) -> int:
    if money.currency != order.presentment_currency_code:
        raise ShopifyError("other_currency", f"A sum is in {money.currency[:3]}, unlike its order.")
    try:
        return mapping.minor_units(money.amount, mapping.currency_code(money.currency))
    except ValueError as error:
        raise ShopifyError("malformed_answer", f"The sum {money.amount} {error}.") from None


def _is_refund(transaction: Transaction) -> bool:
    return transaction.kind == "REFUND" and transaction.amount_set.amount > 0


def _of_refund(order: OrderMoney, refund: Refund) -> Iterator[Repayment]:
    """Under the references that the order's list of refunds has, which proves that they are the same."""
    transactions = sorted(filter(_is_refund, refund.transactions.nodes), key=lambda each: each.number)
    gateways = [mapping.provider_name(each.gateway or "") for each in transactions]
    for reference, transaction in zip(references(refund.number, gateways), transactions, strict=True):
        yield _repayment(order, transaction, reference, refund)


def _repayment(
    order: OrderMoney, transaction: Transaction, reference: str, refund: Refund | None
) -> Repayment:
    note = _NOTE.search(refund.note or "") if refund else None
    receipt = ProviderRefund(
        reference=reference,
        amount=minor(transaction.amount_set, order),
        status=_OUTCOMES.get(transaction.status, "pending"),
        created_at=transaction.created_at,
        status_reason=transaction.error_code and transaction.error_code.lower(),
        ledger_id=note["ledger"] if note else None,
        leg_id=note["leg"] if note else None,
    )
    paid, parent = sales(order), transaction.parent_transaction
    origin = next((key for key, sale in paid.items() if parent and sale.id == parent.id), None)
    if transaction.gateway == _CREDIT_GATEWAY and note and note["credited"]:
        return Repayment(receipt, note["credited"], True)
    if origin is None and note and note["payment"] in paid:
        origin = note["payment"]
    if transaction.gateway == _CREDIT_GATEWAY and origin is None:
        return Repayment(receipt, None, True)
    # With no parent that we know, the money has still left. It counts against the likeliest payment.
    alike = [key for key, sale in paid.items() if sale.gateway == transaction.gateway]
    return Repayment(receipt, origin or next(iter([*alike, *paid]), None), False)

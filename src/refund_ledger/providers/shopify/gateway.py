"""Refunds through Shopify, so that the shop's own order shows them."""

import json
import logging
import re
from collections.abc import Iterator
from datetime import datetime
from typing import cast

from activities.providers import UnusableOrder
from activities.providers.known import KNOWN
from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import to_decimal
from ledger.domain.orders.order import OrderPayment, Payment
from ledger.domain.orders.order_format import OrderRecord
from ledger.domain.orders.provider import (
    Answer,
    CannotStopShipping,
    NoAnswer,
    PaymentSnapshot,
    RefundRequest,
    Refusal,
    Traits,
)
from ledger.finance.statement import Line

from . import payments, reading
from .client import Client, ShopifyError, checked
from .disputes import disputes_of
from .holds import stop_shipping
from .objects import Node, Object, OrderMoney
from .refund_input import Restock, refund_input
from .shop import ShopifyShop

log = logging.getLogger(__name__)

# These errors have no code, and the one for a key that is still in use looks like any refusal.
_MAY_BE_RUNNING = re.compile(r"progress|idempoten|concurrent|try again", re.IGNORECASE)


class _UserError(Object):
    field: list[str] | None
    message: str


class _Created(Object):
    refund: Node | None
    user_errors: list[_UserError]


class _Refunder:
    _as_credit: bool

    def __init__(self, client: Client, restock: Restock) -> None:
        self._client = client
        self._restock = restock

    def read(self, payment: Payment, thorough: bool) -> PaymentSnapshot:
        gid = payments.order_of(payment.reference)
        if gid is None:
            return PaymentSnapshot(payment=payment.reference, currency=None)
        order = reading.order_money(self._client, gid)
        sale = payments.sales(order).get(payment.reference)
        if sale is None:
            raise ShopifyError("payment_not_listed", "The order no longer shows this payment as taken.")
        return PaymentSnapshot(
            payment=payment.reference,
            currency=order.presentment_currency_code,
            captured=payments.minor(sale.amount_set, order),
            refunds=tuple(
                each.receipt for each in self._repayments(order) if each.payment == payment.reference
            ),
            disputes=tuple(disputes_of(self._client, order)),
        )

    def prepare(self, draft: RefundRequest) -> str | CannotStopShipping:
        order = self._order_of(draft)
        self._require_payable(order, draft.payment)
        # An earlier leg may have taken the goods off the order already, even one that moved no money.
        ours = (refund for refund in order.refunds if payments.refund_named_by(refund) == draft.refund_id)
        if any(refund.refund_line_items.nodes for refund in ours):
            draft = draft.model_copy(update={"settles_items": False, "stops_shipping": False})
        if draft.stops_shipping and (failure := stop_shipping(self._client, order.id, draft)):
            return failure
        return json.dumps(refund_input(self._client, order, draft, self._restock, self._as_credit))

    def send(self, instruction: RefundRequest) -> Answer:
        """A refund's record does not prove that money moved, so the answer comes from reading the order."""
        if instruction.prepared is None:
            # It was claimed while the shop's own endpoint had this method, and may have been paid there.
            return NoAnswer(code="not_prepared")
        try:
            data = self._client.ask(
                "refund", "Refund", input=json.loads(instruction.prepared), key=instruction.key
            )
            created = checked(_Created, data.get("refundCreate"))
            order = self._order_of(instruction)
            found = [
                each.receipt for each in self._repayments(order) if each.receipt.leg_id == instruction.leg_id
            ]
        except ShopifyError as error:
            return NoAnswer(code=error.code.lower())
        if found:
            return found[0]
        is_listed = any(instruction.leg_id in (refund.note or "") for refund in order.refunds)
        if created.refund or is_listed or not created.user_errors:
            return NoAnswer(code="no_transaction")
        if any(not error.field or _MAY_BE_RUNNING.search(error.message) for error in created.user_errors):
            return NoAnswer(code="maybe_in_progress")
        words = re.findall("[a-z]+", created.user_errors[0].message.lower())
        return Refusal(code="_".join(words)[:80] or "refused")

    def statement(self, start: datetime, end: datetime, account: str | None) -> Iterator[Line]:
        """From the orders, since Shopify's balance has only what went through Shopify Payments."""
        # An order that changes while the pages are read comes twice.
        for gid in dict.fromkeys(
            found.id for found in reading.changed_since(self._client, start) if found.refunds
        ):
            lines = reading.or_its_fault(lambda gid: list(self._lines(gid)), gid)
            if isinstance(lines, ShopifyError):
                # Sync raises it for finance.
                log.warning("The statement leaves out %s: %s", gid, lines)
            else:
                yield from (line for line in lines if start <= line.at < end)

    def _lines(self, gid: str) -> Iterator[Line]:
        order = reading.order_money(self._client, gid)
        own = {each.reference for each in payments.payments(order) if each.provider == payments.PROVIDER}
        for receipt, payment, *_ in self._repayments(order):
            if receipt.created_at and payment and (self._as_credit or payment in own):
                yield Line(
                    where=f"Shopify's order {order.number}",
                    kind="refund",
                    at=receipt.created_at,
                    amount=to_decimal(receipt.amount, order.presentment_currency_code),
                    currency=order.presentment_currency_code,
                    reference=receipt.reference,
                    payment=payment,
                    leg_id=receipt.leg_id,
                    status=receipt.status,
                )

    def _repayments(self, order: OrderMoney) -> list[payments.Repayment]:
        return [each for each in payments.repayments(order) if each.is_credit == self._as_credit]

    def _order_of(self, instruction: RefundRequest) -> OrderMoney:
        gid = payments.order_of(instruction.payment) or self._gid_named(instruction.order_id)
        if gid is None:
            raise ShopifyError("order_not_visible")
        return reading.order_money(self._client, gid)

    def _gid_named(self, order_id: str) -> str | None:
        try:
            return reading.gid_named(self._client, order_id)
        except BadInput as error:
            raise ShopifyError("ambiguous_order", f"{error}.") from None

    def _require_payable(self, order: OrderMoney, reference: str) -> None:
        if reference not in payments.sales(order):
            raise ShopifyError("payment_not_listed")


class ShopifyProvider(_Refunder):
    """Back to the original payments."""

    traits = KNOWN["shopify"].traits
    _as_credit = False

    def changed_since(self, since: datetime, account: str | None) -> Iterator[str]:
        """No order is read here, so one that cannot be read delays only itself."""
        for found in reading.changed_since(self._client, since):
            if found.refunds or found.disputes:
                yield from (payments.reference_of(found, each) for each in found.transactions)

    def orders_since(self, since: datetime) -> Iterator[OrderRecord | UnusableOrder]:
        return ShopifyShop(self._client).orders_since(since)


class ShopifyStoreCredit(_Refunder):
    traits = Traits(prepares=True)
    _as_credit = True

    def read(self, payment: Payment, thorough: bool) -> PaymentSnapshot:
        """A payment that kept its name from before Shopify was connected is found by its order's."""
        is_shopifys = payments.order_of(payment.reference)
        gid = None if is_shopifys else self._gid_named(cast(OrderPayment, payment).order_id)
        if gid is None:
            return super().read(payment, thorough)
        order = reading.order_money(self._client, gid)
        given = (each.receipt for each in self._repayments(order) if each.payment == payment.reference)
        return PaymentSnapshot(
            payment=payment.reference,
            currency=order.presentment_currency_code,
            captured=None,
            refunds=tuple(given),
        )

    def _require_payable(self, order: OrderMoney, reference: str) -> None:
        if payments.order_of(reference):
            super()._require_payable(order, reference)
        elif any(each.status not in ("inquiry", "won") for each in disputes_of(self._client, order)):
            # It is not recorded, since sync does not follow such a payment and would never see it end.
            raise ShopifyError("disputed", "The order has a dispute.")

    def changed_since(self, since: datetime, account: str | None) -> Iterator[str]:
        """Credit is given at once, and what staff give is in the order's own list of refunds."""
        return iter(())

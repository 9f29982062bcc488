"""Refunds through an order's own gateway. WooCommerce has no idempotency key, so each is sent once at most.

It also deletes the record of a refund whose gateway timed out, and staff can delete any. So its list is no
statement, and no error from the refund call shows that the money stayed.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import cast

from pydantic import BaseModel

from activities.providers import ProviderUnavailable, UnusableOrder
from activities.providers.known import KNOWN
from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import show
from ledger.domain.orders.order import OrderPayment, Payment
from ledger.domain.orders.order_format import OrderRecord
from ledger.domain.orders.provider import (
    Answer,
    NoAnswer,
    PaymentSnapshot,
    ProviderRefund,
    RefundRequest,
    Refusal,
)
from refund_ledger.shops.fields import Fields

from . import lookup, refund_request
from .client import CallFailed, Client, Json
from .marks import Mark
from .routing import NAME
from .shop import WooShop


class _Prepared(BaseModel):
    """Every read is done before the claim, where a failure costs only a wait."""

    order: int
    body: Json
    was_announced: bool


class WooProvider:
    traits = KNOWN[NAME].traits

    def __init__(self, client: Client, shop: WooShop) -> None:
        self._client = client
        self._shop = shop

    def read(self, payment: Payment, thorough: bool) -> PaymentSnapshot:
        number = cast(OrderPayment, payment).order_id
        with _reading():
            order = Fields(lookup.with_refunds(self._client, self._find(number))).priced_in("currency")
            paid = [row for row in order.each("refunds") if row.get("refunded_payment") is True]
            return PaymentSnapshot(
                payment=payment.reference,
                currency=order.currency,
                captured=None,
                refunds=tuple(_receipt(row, number) for row in paid if row.number("amount")),
            )

    def prepare(self, draft: RefundRequest) -> str:
        with _reading():
            order = self._find(draft.order_id)
            order_id = Fields(order).id("id")
            notes = self._client.rows(f"orders/{order_id}/notes")
            return _Prepared(
                order=order_id,
                body=refund_request.body_for(order, draft),
                was_announced=Mark.of(draft) in (Mark.found_in(str(note.get("note"))) for note in notes),
            ).model_dump_json()

    def send(self, instruction: RefundRequest) -> Answer:
        """A note goes first. After a restore, it may be the only trace of a send whose record was deleted."""
        if instruction.prepared is None:
            return NoAnswer(code="not_prepared")
        prepared = _Prepared.model_validate_json(instruction.prepared)
        if prepared.was_announced:
            return NoAnswer(code="sent_before")
        try:
            self._client.create(f"orders/{prepared.order}/notes", _announcement(instruction))
        except CallFailed as error:
            return Refusal(code="key_cannot_write" if error.status in (401, 403) else "not_sent")
        try:
            row = self._client.create(f"orders/{prepared.order}/refunds", prepared.body)
            receipt = _receipt(Fields(row, currency=instruction.currency), instruction.order_id)
        except CallFailed as error:
            return NoAnswer(code=error.code)
        except BadInput:
            return NoAnswer(code="malformed")
        if (receipt.leg_id, receipt.amount) != (instruction.leg_id, instruction.amount):
            return NoAnswer(code="other_refund")
        return receipt if row.get("refunded_payment") is True else NoAnswer(code="only_recorded")

    def changed_since(self, since: datetime, account: str | None) -> Iterator[str]:
        for order in self._shop.modified_since(since):
            with suppress(BadInput):  # `orders_since` reports it.
                payments = self._shop.record_of(order).payments if order.get("refunds") else ()
                yield from (payment.reference for payment in payments if payment.provider == NAME)

    def orders_since(self, since: datetime) -> Iterator[OrderRecord | UnusableOrder]:
        return self._shop.orders_since(since)

    def _find(self, number: str) -> Json:
        order = lookup.by_number(self._client, number)
        if order is None:
            raise ProviderUnavailable(f"WooCommerce did not find order {number!r}.")
        return order


def _announcement(instruction: RefundRequest) -> Json:
    amount = show(instruction.amount, instruction.currency)
    advice = "If this order does not list it, look at the gateway before you refund it again."
    return {"note": f"{Mark.of(instruction)} is sending {amount}. {advice}", "customer_note": False}


def _receipt(row: Fields, number: str) -> ProviderRefund:
    mark = Mark.found_in(row.text("reason"))
    return ProviderRefund(
        reference=str(row.id("id")),
        amount=abs(row.money("amount", signed=True)),
        status="succeeded",
        created_at=row.time("date_created_gmt"),
        ledger_id=mark.ledger_id if mark else None,
        order_id=number if mark else None,
        leg_id=mark.leg_id if mark else None,
    )


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise ProviderUnavailable(f"WooCommerce's order cannot be used: {error}") from None

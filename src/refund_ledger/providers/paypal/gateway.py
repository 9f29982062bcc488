"""PayPal as a payment provider."""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Decimal

from activities.providers.known import KNOWN
from ledger.domain.orders.order import OrderPayment, Payment
from ledger.domain.orders.provider import (
    Answer,
    NoAnswer,
    PaymentSnapshot,
    ProviderRefund,
    ProviderRefundStatus,
    RefundRequest,
    Refusal,
)
from ledger.finance.reconcile import LOOK_BACK
from ledger.finance.statement import Line

from . import captures, custom_id, disputes, replies, search
from .amounts import to_paypal
from .api import Api, PayPalError, failure, issues, parse

log = logging.getLogger(__name__)

_STATUSES: dict[str, ProviderRefundStatus] = {
    "COMPLETED": "succeeded",
    "PENDING": "pending",
    "FAILED": "failed",
    "CANCELLED": "canceled",
}
# Only a 422 that names these says that the request was declined. Anything else may yet pay.
REFUSALS = frozenset(
    {
        "cannot_be_zero_or_negative",
        "capture_fully_refunded",
        "currency_mismatch",
        "decimal_precision",
        "decimals_not_supported",
        "invalid_currency_code",
        "max_number_of_refunds_exceeded",
        "partial_refund_not_allowed",
        "payee_account_locked_or_closed",
        "payee_account_restricted",
        "payer_account_locked_or_closed",
        "pending_capture",
        "refund_amount_exceeded",
        "refund_amount_too_low",
        "refund_capture_currency_mismatch",
        "refund_failed_insufficient_funds",
        "refund_is_restricted",
        "refund_not_allowed",
        "refund_not_permitted_due_to_chargeback",
        "refund_time_limit_exceeded",
        "transaction_disputed",
    }
)
# The families of event codes: payments, and then refunds, reversals, holds and chargebacks.
_PAYMENTS = "T00"
_TAKINGS_BACK = ("T11", "T12")
_SETTLES_AT_ONCE = timedelta(minutes=1)


class PayPalProvider:
    """It acts for the app's own account only, so a payment with an `account` is never found."""

    traits = KNOWN["paypal"].traits

    def __init__(self, api: Api) -> None:
        self._api = api

    def read(self, payment: Payment, thorough: bool) -> PaymentSnapshot:
        reference = payment.reference
        is_usable = captures.is_paypals(reference) and not payment.account
        found = captures.locate(self._api, reference) if is_usable else None
        if found is None:
            return PaymentSnapshot(payment=reference, currency=None)
        capture = found.capture
        refunds = captures.refunds_of(self._api, found)
        # A capture does not show that it is disputed, so even a quick reading has to ask.
        disputed = tuple(
            disputes.in_ledger_terms(dispute, reference, capture.amount)
            for dispute in disputes.listed(self._api, {"disputed_transaction_id": capture.id})
        )
        taken_back = sum(each.amount for each in disputed if each.status != "won")
        captures.require_complete(capture, refunds, taken_back)
        order_id = payment.order_id if isinstance(payment, OrderPayment) else None
        return PaymentSnapshot(
            payment=reference,
            currency=capture.amount.currency_code,
            captured=0 if capture.status in ("PENDING", "DECLINED", "FAILED") else capture.amount.minor,
            refunds=tuple(_receipt(refund, order_id) for refund in refunds),
            disputes=disputed,
        )

    def send(self, instruction: RefundRequest) -> Answer:
        # With no amount, PayPal would refund all that is left.
        value = to_paypal(instruction.amount, instruction.currency)
        if value is None:
            return Refusal(code="amount_not_payable", final=True)
        if instruction.account or not captures.is_paypals(instruction.payment):
            return Refusal(code="payment_not_found")
        try:
            return self._refund(instruction, value)
        except PayPalError as error:
            log.warning("Leg %s has no answer: %s", instruction.leg_id, error)
            return NoAnswer(code=error.code)

    def changed_since(self, since: datetime, account: str | None) -> Iterator[str]:
        if account:
            return
        # What happened shortly before the last call may not have been listed then.
        since -= search.LAG
        # A transaction keeps its date when it fails or clears later, so older ones are looked at too.
        rows = search.transactions(self._api, since - LOOK_BACK, self._api.clock(), {})
        changed = {_capture_changed_by(row, since) for row in rows}
        for dispute in disputes.listed(self._api, {"update_time_after": search.stamp(since)}):
            if not dispute.disputed_transactions:
                raise PayPalError("dispute_without_transaction")
            changed |= {each.seller_transaction_id for each in dispute.disputed_transactions}
        for capture_id in sorted(filter(None, changed)):
            yield from captures.references_to(self._api, capture_id)

    def statement(self, start: datetime, end: datetime, account: str | None) -> Iterator[Line]:
        if account:
            return
        seen = set()
        for row in search.transactions(self._api, start, end, {"transaction_type": search.REFUND}):
            # A positive amount is a refund that the shop received for a purchase of its own.
            if row.transaction_amount.value.startswith("-") and row.transaction_id not in seen:
                seen.add(row.transaction_id)
                # The row's status may be hours old, which would look like a difference from the ledger.
                yield _line(row, captures.find_refund(self._api, row.transaction_id))

    def _refund(self, instruction: RefundRequest, value: str) -> Answer:
        capture_id = captures.capture_id_of(self._api, instruction.payment)
        if capture_id is None:
            raise PayPalError("capture_not_found")
        path, marks = f"/v2/payments/captures/{capture_id}/refund", custom_id.write(instruction)
        reply = self._api.post(
            path,
            {"amount": {"currency_code": instruction.currency, "value": value}, "custom_id": marks},
            {"PayPal-Request-Id": instruction.key, "Prefer": "return=representation"},
        )
        if reply.status == 422 and (named := issues(reply)) and REFUSALS.issuperset(named):
            # Never final: PayPal does not say whether a refusal also covers an earlier send of the key.
            return Refusal(code=named[0])
        if reply.status not in (200, 201):
            raise failure(reply, path)
        refund = parse(replies.Refund, reply)
        if (refund.custom_id, refund.amount.currency_code) != (marks, instruction.currency):
            raise PayPalError("another_refund")
        return _receipt(refund, instruction.order_id)


def _receipt(refund: replies.Refund, order_id: str | None) -> ProviderRefund:
    marks, reason = custom_id.read(refund.custom_id, order_id), refund.status_details.reason
    return ProviderRefund(
        reference=refund.id,
        amount=refund.amount.minor,
        status=_STATUSES[refund.status],
        created_at=refund.create_time,
        ledger_id=marks.ledger_id,
        order_id=marks.order_id,
        leg_id=marks.leg_id,
        # PayPal's reason says why a refund was pending, and would be taken for why it failed.
        status_reason=reason.lower() if reason and refund.status == "PENDING" else None,
        bank_reference=refund.acquirer_reference_number,
    )


def _capture_changed_by(row: replies.Transaction, since: datetime) -> str | None:
    began = row.transaction_initiation_date
    updated = row.transaction_updated_date or began
    if max(began, updated) < since:
        return None
    if row.transaction_event_code.startswith(_TAKINGS_BACK):
        return row.paypal_reference_id
    # An ordinary sale is no news, and finding its order would cost a call for each.
    is_ordinary = row.transaction_status == "S" and updated - began < _SETTLES_AT_ONCE
    return (
        row.transaction_id if row.transaction_event_code.startswith(_PAYMENTS) and not is_ordinary else None
    )


def _line(row: replies.Transaction, refund: replies.Refund | None) -> Line:
    """A refund that was made through an older API may be known only to the search."""
    money = refund.amount if refund else row.transaction_amount
    return Line(
        where="PayPal's API",
        kind="refund",
        at=refund.create_time if refund else row.transaction_initiation_date,
        amount=abs(Decimal(money.value)),
        currency=money.currency_code,
        reference=row.transaction_id,
        payment=row.paypal_reference_id,
        leg_id=custom_id.read(refund.custom_id, None).leg_id if refund else None,
        status=_STATUSES[refund.status] if refund else None,
    )

"""Stripe, through its SDK."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

import stripe

from activities.providers import ProviderUnavailable
from activities.providers.known import TRAITS
from ledger.domain.orders.order import Payment
from ledger.domain.orders.provider import Answer, NoAnswer, PaymentSnapshot, RefundRequest, Refusal
from ledger.finance.statement import Line
from refund_ledger.providers.stripe import objects
from refund_ledger.providers.stripe.transport import Transport

MAX_LISTED = 10_000
_PAGE = {"limit": 100}
# Only these say that the request was declined. Anything else, `approval_required` included, may yet pay.
_REFUSALS = {
    "amount_too_large",
    "charge_already_refunded",
    "charge_disputed",
    "charge_not_refundable",
    "refund_disputed_payment",
    "resource_missing",
}


def stripe_client(api_key: str, api_base: str | None, timeout: timedelta) -> stripe.StripeClient:
    return stripe.StripeClient(
        api_key,
        base_addresses={"api": api_base} if api_base else None,
        # A retry inside the SDK would be a send that the ledger has not counted.
        max_network_retries=0,
        http_client=Transport(timeout),
    )


class StripeProvider:
    traits = TRAITS["stripe"]

    def __init__(self, client: stripe.StripeClient) -> None:
        self._api = client.v1

    def read(self, payment: Payment, thorough: bool) -> PaymentSnapshot:
        reference, options = payment.reference, _options(payment.account)
        with _reading():
            try:
                currency, charge = self._charge(reference, options)
            except stripe.InvalidRequestError as error:
                if error.code != "resource_missing":
                    raise
                return PaymentSnapshot(payment=reference, currency=None)
            if charge is None:
                return PaymentSnapshot(payment=reference, currency=currency)
            of_charge: Any = {"charge": charge["id"], **_PAGE}
            # Expanding needs a further permission, so it is asked for only where it can matter.
            expand = [] if objects.was_taken_in_full(charge) else ["data.balance_transaction"]
            refunds = _all(self._api.refunds.list(of_charge | {"expand": expand}, options))
            disputes = (
                _all(self._api.disputes.list(of_charge, options)) if thorough or charge["disputed"] else []
            )
            warnings = _all(self._api.radar.early_fraud_warnings.list(of_charge, options)) if thorough else []
        refunds = [refund for refund in reversed(refunds) if objects.returned_money(refund, charge)]
        return PaymentSnapshot(
            payment=reference,
            currency=currency,
            captured=objects.captured(charge),
            refunds=tuple(map(objects.receipt, refunds)),
            disputes=tuple(objects.dispute(dispute, reference) for dispute in disputes),
            fraud_warning=bool(warnings),
        )

    def send(self, instruction: RefundRequest) -> Answer:
        amount = objects.to_stripe(instruction.amount, instruction.currency)
        # The SDK drops a missing amount, which would refund the whole payment.
        if not amount:
            return Refusal(code="amount_not_payable", final=True)
        parameters: Any = {
            "charge" if objects.is_charge(instruction.payment) else "payment_intent": instruction.payment,
            "amount": amount,
            # Never the agent's reason: `fraudulent` would put the customer's card on a block list.
            "reason": "requested_by_customer",
            "metadata": objects.metadata(instruction),
        }
        options = _options(instruction.account)
        options["idempotency_key"] = instruction.key
        try:
            return objects.receipt(self._api.refunds.create(parameters, options).to_dict())
        except stripe.StripeError as error:
            return _answer_to(error)

    def changed_since(self, since: datetime, account: str | None) -> Iterator[str]:
        parameters: Any = {
            "types": list(objects.EVENT_TYPES),
            "created": {"gte": int(since.timestamp())},
        }
        with _reading():
            for event in self._api.events.list(parameters | _PAGE, _options(account)).auto_paging_iter():
                yield from objects.payments_named_by(event.to_dict())

    def statement(self, start: datetime, end: datetime, account: str | None) -> Iterator[Line]:
        parameters: Any = {
            "created": {"gte": int(start.timestamp()), "lte": int(end.timestamp())},
            "expand": ["data.balance_transaction", "data.charge"],
            **_PAGE,
        }
        with _reading():
            for refund in self._api.refunds.list(parameters, _options(account)).auto_paging_iter():
                found = refund.to_dict()
                if objects.returned_money(found, found.get("charge")):
                    yield objects.statement_line(found)

    def _charge(self, reference: str, options: stripe.RequestOptions) -> tuple[str, dict[str, Any] | None]:
        if objects.is_charge(reference):
            charge = self._api.charges.retrieve(reference, options=options).to_dict()
            return charge["currency"].upper(), charge
        intent = self._api.payment_intents.retrieve(
            reference, {"expand": ["latest_charge"]}, options
        ).to_dict()
        return intent["currency"].upper(), intent.get("latest_charge")


def _options(account: str | None) -> stripe.RequestOptions:
    return {"stripe_account": account} if account else {}


def _all(page: stripe.ListObject[Any]) -> list[dict[str, Any]]:
    found = [item.to_dict() for item in islice(page.auto_paging_iter(), MAX_LISTED + 1)]
    if len(found) > MAX_LISTED:
        raise ProviderUnavailable(f"Stripe lists more than {MAX_LISTED:,} objects for one payment.")
    return found


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except stripe.StripeError as error:
        # Stripe's own message can quote part of the API key, so only the code is passed on.
        raise ProviderUnavailable(f"Stripe could not be read ({_code(error)}).") from None


def _answer_to(error: stripe.StripeError) -> Answer:
    if isinstance(error, stripe.InvalidRequestError):
        too_large = error.code is None and error.param == "amount"
        if too_large or error.code in _REFUSALS:
            headers = {name.lower(): value for name, value in (error.headers or {}).items()}
            code = error.code or "amount_too_large"
            # Keys belong to an account, and a missing payment suggests that this is another one.
            replayed = headers.get("idempotent-replayed") == "true" and code != "resource_missing"
            return Refusal(code=code, final=replayed)
    return NoAnswer(code=_code(error))


def _code(error: stripe.StripeError) -> str:
    # `error.code` is None on 409s, 429s and 5xx even when the body has one.
    details = error.error.to_dict() if error.error else {}
    fallback = f"http_{error.http_status}" if error.http_status else "no_reply"
    return str(details.get("code") or fallback)

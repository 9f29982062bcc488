"""Pays through the shop's own endpoint, which stores each payout under its key and can be asked about it."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, Field

from activities.providers import ProviderUnavailable
from activities.shop_endpoint import NoUsableAnswer, ShopEndpoint
from ledger.domain.errors import BadInput
from ledger.domain.money import Currency
from ledger.domain.order import OrderPayment, Payment
from ledger.domain.provider import Answer, Dispute, DisputeStatus, Instruction, NoAnswer, Reading, Receipt
from ledger.domain.values import Amount, AnyCase, Id, Method, Moment, PositiveAmount, parse

MAX_PAGES = 1_000

M = TypeVar("M", bound=BaseModel)


class _Payout(BaseModel):
    """One that the shop made by itself has no key and no ids of the ledger's."""

    reference: Id
    status: Annotated[Literal["pending", "succeeded", "failed"], AnyCase]
    method: Method
    payment: Id
    amount: PositiveAmount
    currency: Currency
    key: Id | None = None
    ledger_id: Id | None = None
    order_id: Id | None = None
    leg_id: Id | None = None
    failure: Id | None = None
    created_at: Moment | None = None

    @property
    def receipt(self) -> Receipt:
        same = self.model_dump(include=set(Receipt.model_fields))
        return Receipt(**same, status_reason=self.failure)


class _Dispute(BaseModel):
    dispute_id: Id
    amount: Amount
    status: Annotated[DisputeStatus, AnyCase]


class _Listing(BaseModel):
    # Required, so that an endpoint which says "ok" to everything is never taken to have paid nothing.
    payouts: Annotated[list[_Payout], Field(max_length=10_000)]
    disputes: Annotated[list[_Dispute], Field(max_length=100)] = []


class _Changes(BaseModel):
    payments: list[Id]
    next: Id | None = None


class WebhookProvider:
    """There is one for each method, such as `paypal` or `store_credit`."""

    def __init__(self, endpoint: ShopEndpoint, method: str) -> None:
        self._endpoint = endpoint
        self._method = method

    def read(self, payment: Payment, thorough: bool) -> Reading:
        assert isinstance(payment, OrderPayment)
        reference = payment.reference
        asked = {"order_id": payment.order_id, "payment": reference, "method": self._method}
        listing = self._look_up("payout.list", asked, _Listing)
        payouts = [p for p in listing.payouts if (p.payment, p.method) == (reference, self._method)]
        if any(payout.currency != payment.currency for payout in payouts):
            raise ProviderUnavailable(f"The shop lists a payout on {reference} in another currency.")
        if any(payout.key and not (payout.leg_id and payout.ledger_id) for payout in payouts):
            # Taken for somebody else's refund, it would count twice.
            raise ProviderUnavailable("The shop lists a payout with a key, and no leg_id or ledger_id.")
        return Reading(
            payment=reference,
            currency=payment.currency,
            captured=None,
            refunds=tuple(payout.receipt for payout in payouts),
            disputes=tuple(Dispute(payment=reference, **dict(dispute)) for dispute in listing.disputes),
        )

    def send(self, instruction: Instruction) -> Answer:
        """Only a payout stored under the key is an answer. A 400 may be a proxy's, sent after it was paid."""
        sent = instruction.model_dump(exclude={"account"})
        try:
            payout = parse(_Payout, self._endpoint.ask("payout.send", sent))
        except NoUsableAnswer as error:
            return NoAnswer(code=error.code)
        except BadInput:
            return NoAnswer(code="malformed_answer")
        if any(getattr(payout, name) != sent[name] for name in ("key", "method", "payment", "currency")):
            return NoAnswer(code="other_payout")
        return payout.receipt

    def changed_since(self, since: datetime, account: str | None) -> Iterator[str]:
        asked: dict[str, object] = {"method": self._method, "since": since.isoformat(), "after": None}
        for _ in range(MAX_PAGES):
            changes = self._look_up("payout.changes", asked, _Changes)
            yield from changes.payments
            if changes.next is None:
                return
            asked["after"] = changes.next
        raise ProviderUnavailable(f"The shop's list of changes has more than {MAX_PAGES:,} pages.")

    def _look_up(self, kind: str, asked: Mapping[str, object], model: type[M]) -> M:
        try:
            return parse(model, self._endpoint.ask(kind, asked))
        except (NoUsableAnswer, BadInput) as error:
            raise ProviderUnavailable(f"{kind} for {self._method}: {error}") from None

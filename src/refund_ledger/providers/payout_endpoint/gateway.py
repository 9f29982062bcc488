"""Pays through the shop's own endpoint, which stores each payout under its key and can be asked about it."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from operator import attrgetter
from typing import Annotated, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from activities.http_call import NoUsableAnswer
from activities.providers import ProviderUnavailable
from activities.shop_endpoint import ShopEndpoint
from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import Currency, to_decimal
from ledger.domain.common.values import Amount, AnyCase, Id, Method, Moment, PositiveAmount, parse
from ledger.domain.orders.order import OrderPayment, Payment
from ledger.domain.orders.provider import (
    Answer,
    Dispute,
    DisputeStatus,
    NoAnswer,
    PaymentSnapshot,
    ProviderRefund,
    RefundRequest,
    Traits,
)
from ledger.finance.statement import Line

MAX_PAGES = 1_000
_ECHOED = ("key", "method", "payment", "amount", "currency")
_NEVER_SENT = {"account", "stops_shipping", "prepared"}
_SENT_SINCE_ITEMS = {"reason", "items", "settles_items", "split"}

M = TypeVar("M", bound=BaseModel)
P = TypeVar("P", "_Changes", "_Statement")


class _Answer(BaseModel):
    # A shop's ids are often its database's row numbers.
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Payout(_Answer):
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
    def receipt(self) -> ProviderRefund:
        same = self.model_dump(include=set(ProviderRefund.model_fields))
        return ProviderRefund(**same, status_reason=self.failure)


class _Dispute(_Answer):
    dispute_id: Id
    amount: Amount
    status: Annotated[DisputeStatus, AnyCase]


class _Listing(_Answer):
    # Required, so that an endpoint which says "ok" to everything is never taken to have paid nothing.
    payouts: Annotated[list[_Payout], Field(max_length=10_000)]
    disputes: Annotated[list[_Dispute], Field(max_length=100)] = []


class _Changes(_Answer):
    payments: list[Id]
    next: Id | None = None


class _DatedPayout(_Payout):
    created_at: Moment


class _Statement(_Answer):
    payouts: Annotated[list[_DatedPayout], Field(max_length=10_000)]
    next: Id | None = None


class WebhookProvider:
    """There is one for each method, such as `paypal` or `store_credit`."""

    traits = Traits()

    def __init__(self, endpoint: ShopEndpoint, method: str) -> None:
        self._endpoint = endpoint
        self._method = method

    def read(self, payment: Payment, thorough: bool) -> PaymentSnapshot:
        assert isinstance(payment, OrderPayment)
        reference = payment.reference
        asked = {"order_id": payment.order_id, "payment": reference, "method": self._method}
        listing = self._look_up("payout.list", asked, _Listing)
        if flaw := _flaw(listing, asked | {"currency": payment.currency}):
            raise ProviderUnavailable(f"payout.list for {self._method}: {flaw}")
        payouts = listing.payouts
        if all(payout.created_at for payout in payouts):
            payouts.sort(key=attrgetter("created_at"))  # The order shows a refund that crossed one of ours.
        # An order keeps its disputes by id, and two payments may each have a dispute 1.
        disputes = (
            Dispute(
                dispute_id=f"{self._method}:{reference}:{dispute.dispute_id}",
                payment=reference,
                amount=dispute.amount,
                status=dispute.status,
            )
            for dispute in listing.disputes
        )
        return PaymentSnapshot(
            payment=reference,
            currency=payment.currency,
            captured=None,
            refunds=tuple(payout.receipt for payout in payouts),
            disputes=tuple(disputes),
        )

    def send(self, instruction: RefundRequest) -> Answer:
        """Only a payout stored under the key is an answer. A 400 may be a proxy's, sent after it was paid."""
        # One that was begun before an upgrade must repeat exactly.
        unsent = _NEVER_SENT if instruction.reason else _NEVER_SENT | _SENT_SINCE_ITEMS
        sent = instruction.model_dump(mode="json", exclude=unsent)
        try:
            payout = parse(_Payout, self._endpoint.ask("payout.send", sent))
        except NoUsableAnswer as error:
            return NoAnswer(code=error.code)
        except BadInput:
            return NoAnswer(code="malformed_answer")
        if any(getattr(payout, name) != sent[name] for name in _ECHOED):
            return NoAnswer(code="other_payout")
        return payout.receipt

    def changed_since(self, since: datetime, account: str | None) -> Iterator[str]:
        for changes in self._pages("payout.changes", {"since": since.isoformat()}, _Changes):
            yield from changes.payments

    def _pages(self, kind: str, period: Mapping[str, object], model: type[P]) -> Iterator[P]:
        asked: dict[str, object] = {"method": self._method, **period, "after": None}
        for _ in range(MAX_PAGES):
            page = self._look_up(kind, asked, model)
            yield page
            if page.next is None:
                return
            if page.next == asked["after"]:
                raise ProviderUnavailable(f"{kind} for {self._method}: next is the same as after")
            asked["after"] = page.next
        raise ProviderUnavailable(f"{kind} for {self._method}: it has more than {MAX_PAGES:,} pages.")

    def _look_up(self, kind: str, asked: Mapping[str, object], model: type[M]) -> M:
        try:
            return parse(model, self._endpoint.ask(kind, asked))
        except (NoUsableAnswer, BadInput) as error:
            raise ProviderUnavailable(f"{kind} for {self._method}: {error}") from None


class ReconciledWebhookProvider(WebhookProvider):
    """For an endpoint that also answers `payout.statement`."""

    def statement(self, start: datetime, end: datetime, account: str | None) -> Iterator[Line]:
        period = {"from": start.isoformat(), "to": end.isoformat()}
        for page in self._pages("payout.statement", period, _Statement):
            for payout in page.payouts:
                if payout.method != self._method:
                    raise ProviderUnavailable(
                        f"payout.statement: asked for {self._method}, got {payout.method}"
                    )
                yield Line(
                    where=f"your endpoint's {self._method}",
                    kind="refund",
                    at=payout.created_at,
                    amount=to_decimal(payout.amount, payout.currency),
                    currency=payout.currency,
                    reference=payout.reference,
                    payment=payout.payment,
                    leg_id=payout.leg_id,
                    status=payout.status,
                )


def _flaw(listing: _Listing, expected: Mapping[str, str]) -> str | None:
    """Nothing doubtful is skipped: if it were a payout of ours, it could be called unpaid and paid again."""
    for index, payout in enumerate(listing.payouts):
        for name, value in expected.items():
            if getattr(payout, name) not in (None, value):
                return f"payouts.{index}.{name}: should be {value!r}"
        ours = (payout.key, payout.leg_id, payout.ledger_id)
        if any(ours) and not all(ours):
            return f"payouts.{index}: should have all of key, leg_id and ledger_id, or none"
    if len({payout.reference for payout in listing.payouts}) < len(listing.payouts):
        return "payouts: two have the same reference"
    if len({dispute.dispute_id for dispute in listing.disputes}) < len(listing.disputes):
        return "disputes: two have the same dispute_id"
    return None

"""The parts of PayPal's replies that we rely on. Its specs make nearly all optional, and we do not."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, SecretStr, model_validator

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import to_minor

# Ids go into paths, so none may hold a slash or a dot.
Id = Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,255}$")]
Code = Annotated[str, Field(pattern=r"^[A-Z0-9_]{1,64}$")]


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)


class Token(Part):
    access_token: SecretStr
    expires_in: Annotated[int, Field(gt=0, lt=10**9)]
    scope: str = ""

    @model_validator(mode="after")
    def _fits_a_header(self) -> Self:
        token = self.access_token.get_secret_value()
        if not (token.isascii() and token.isprintable() and token):
            raise ValueError("is no token")
        return self


class Issue(Part):
    issue: Code


class Error(Part):
    name: Code
    details: tuple[Issue, ...] = ()


class SignedMoney(Part):
    currency_code: Annotated[str, Field(pattern=r"^[A-Z]{3}$")]
    value: Annotated[str, Field(pattern=r"^-?[0-9]{1,20}(\.[0-9]{1,10})?$")]


class Money(SignedMoney):
    @property
    def minor(self) -> int:
        return to_minor(Decimal(self.value), self.currency_code)

    @model_validator(mode="after")
    def _is_exact(self) -> Self:
        try:
            _ = self.minor
        except BadInput:
            raise ValueError("is no whole number of minor units") from None
        return self


class Link(Part):
    rel: str
    href: str


class RelatedIds(Part):
    order_id: Id | None = None


class SupplementaryData(Part):
    related_ids: RelatedIds = RelatedIds()


class Capture(Part):
    id: Id
    status: Literal["COMPLETED", "PARTIALLY_REFUNDED", "REFUNDED", "PENDING", "DECLINED", "FAILED"]
    amount: Money
    supplementary_data: SupplementaryData = SupplementaryData()

    @property
    def order_id(self) -> str | None:
        return self.supplementary_data.related_ids.order_id


class StatusDetails(Part):
    reason: Code | None = None


class Breakdown(Part):
    total_refunded_amount: Money | None = None


class Refund(Part):
    id: Id
    status: Literal["COMPLETED", "PENDING", "FAILED", "CANCELLED"]
    amount: Money
    create_time: AwareDatetime
    custom_id: str | None = None
    status_details: StatusDetails = StatusDetails()
    acquirer_reference_number: Id | None = None
    seller_payable_breakdown: Breakdown = Breakdown()
    links: tuple[Link, ...] = ()

    @property
    def capture_id(self) -> str | None:
        parents = (link.href.partition("/captures/")[2] for link in self.links if link.rel == "up")
        return next(filter(None, parents), None)


class Named(Part):
    id: Id


class Payments(Part):
    captures: tuple[Named, ...] = ()
    refunds: tuple[Named, ...] = ()


class PurchaseUnit(Part):
    payments: Payments = Payments()


class Order(Part):
    id: Id
    purchase_units: Annotated[tuple[PurchaseUnit, ...], Field(min_length=1)]

    @property
    def capture_ids(self) -> list[str]:
        return [capture.id for unit in self.purchase_units for capture in unit.payments.captures]

    @property
    def refund_ids(self) -> list[str]:
        return [refund.id for unit in self.purchase_units for refund in unit.payments.refunds]


class DisputeSummary(Part):
    dispute_id: Id


class DisputePage(Part):
    items: tuple[DisputeSummary, ...] = ()
    links: tuple[Link, ...] = ()

    @model_validator(mode="after")
    def _is_a_list(self) -> Self:
        """The spec has no empty `items`, so a list with no disputes may have only its links."""
        relations = {link.rel for link in self.links}
        if "items" not in self.model_fields_set and (not relations or "next" in relations):
            raise ValueError("is no list of disputes")
        return self


class DisputedTransaction(Part):
    seller_transaction_id: Id | None = None


class Outcome(Part):
    outcome_code: Code | None = None
    amount_refunded: Money | None = None


class Dispute(Part):
    dispute_id: Id
    status: Code
    dispute_amount: Money | None = None
    dispute_outcome: Outcome = Outcome()
    disputed_transactions: tuple[DisputedTransaction, ...] = ()


class Transaction(Part):
    transaction_id: Id
    transaction_event_code: Code
    transaction_initiation_date: AwareDatetime
    transaction_updated_date: AwareDatetime | None = None
    transaction_amount: SignedMoney
    transaction_status: Code | None = None
    paypal_reference_id: Id | None = None


class TransactionDetail(Part):
    transaction_info: Transaction


class SearchPage(Part):
    transaction_details: tuple[TransactionDetail, ...] = ()
    total_items: int
    total_pages: int
    last_refreshed_datetime: AwareDatetime | None = None

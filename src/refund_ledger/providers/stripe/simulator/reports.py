"""The itemized balance report, worked out on demand so that refunds do no bookkeeping for it."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from decimal import ROUND_HALF_UP, Decimal

from ledger.domain.common.money import exponent

from .payments import reporting_category
from .store import Kind, Store
from .wire import Json

DEFAULT = (
    "balance_transaction_id",
    "created",
    "available_on",
    "currency",
    "gross",
    "fee",
    "net",
    "reporting_category",
    "description",
)
OPTIONAL = (
    "created_utc",
    "available_on_utc",
    "source_id",
    "charge_id",
    "payment_intent_id",
    "customer_facing_amount",
    "customer_facing_currency",
    "refund_metadata[ledger_leg_id]",
)
# Where the API's decimals are not ISO 4217's. The provider has its own table, so each checks the other.
_API_EXPONENTS = {"isk": 2, "ugx": 2, "mga": 0}


def balance_report(
    store: Store, account: str | None, columns: Sequence[str], settle_in: tuple[str, Decimal] | None
) -> str:
    if unknown := set(columns).difference(DEFAULT, OPTIONAL):
        raise ValueError(f"The report has no column {', '.join(sorted(unknown))}.")
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, extrasaction="ignore", quoting=csv.QUOTE_ALL, lineterminator="\n")
    writer.writeheader()
    for at, failed, refund in sorted(_movements(store, account), key=lambda movement: movement[:2]):
        category = "refund_failure" if failed else reporting_category(store, refund)
        writer.writerow(_row(at, category, refund, settle_in))
    return text.getvalue()


def _movements(store: Store, account: str | None) -> Iterator[tuple[int, bool, Json]]:
    for refund_id in store.listing(Kind.REFUND, account):
        refund = store.get(Kind.REFUND, refund_id).body
        if refund["balance_transaction"]:
            yield refund["created"], False, refund
    # A refund does not say when it failed, but its event does. A failure is announced twice.
    returned = set()
    for event_id in store.listing(Kind.EVENT, account):
        event = store.get(Kind.EVENT, event_id).body
        subject = event["data"]["object"]
        if "failure_balance_transaction" in subject and subject["id"] not in returned:
            returned.add(subject["id"])
            yield event["created"], True, subject


def _row(
    at: int, category: str, refund: Json, settle_in: tuple[str, Decimal] | None
) -> dict[str, str | None]:
    paid_in, failed = refund["currency"], category == "refund_failure"
    decimals = _API_EXPONENTS.get(paid_in, exponent(paid_in.upper()))
    amount = Decimal(refund["amount"] if failed else -refund["amount"]).scaleb(-decimals)
    currency, rate = settle_in or (paid_in, Decimal(1))
    gross = _printed(amount * rate, currency)
    time = f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S}"
    return {
        **dict.fromkeys(("created", "created_utc", "available_on", "available_on_utc"), time),
        "balance_transaction_id": refund["failure_balance_transaction" if failed else "balance_transaction"],
        "currency": currency.lower(),
        "gross": gross,
        "fee": _printed(Decimal(0), currency),
        "net": gross,
        "reporting_category": category,
        "description": "REFUND FAILURE" if failed else "REFUND FOR CHARGE",
        "source_id": refund["id"],
        "charge_id": refund["charge"],
        "payment_intent_id": refund["payment_intent"],
        "customer_facing_amount": _printed(amount, paid_in),
        "customer_facing_currency": paid_in,
        "refund_metadata[ledger_leg_id]": refund["metadata"].get("ledger_leg_id"),
    }


def _printed(amount: Decimal, currency: str) -> str:
    return str(amount.quantize(Decimal(1).scaleb(-exponent(currency.upper())), ROUND_HALF_UP))

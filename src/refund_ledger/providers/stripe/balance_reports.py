"""The refunds in Stripe's itemized balance report, or in the Dashboard's balance history."""

import re
from collections.abc import Sequence
from datetime import UTC
from itertools import filterfalse
from pathlib import Path
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import exponent
from ledger.finance.statement import Line, Statement
from refund_ledger.inputs.files import reading
from refund_ledger.inputs.spreadsheets.amounts import Amounts, sign
from refund_ledger.inputs.spreadsheets.columns import Cell, Columns, plain
from refund_ledger.inputs.spreadsheets.rows import Table
from refund_ledger.inputs.spreadsheets.times import Times

MAX_LINES = 2_000_000
_KINDS: dict[str, Literal["refund", "failure"]] = {
    "refund": "refund",
    "payment_refund": "refund",
    "refund_failure": "failure",
}


_DOWNLOAD = 'Download Reports > Balance > "Itemized balance change from activity" instead.'

# The better column comes first: `type` calls a partial capture's reversal a refund.
_NAMES = {
    "transaction": ("balance_transaction_id", "id"),
    "category": ("reporting_category", "type"),
    "created": ("created_utc", "created_date_utc", "created"),
    "amount": ("gross", "amount"),
    "currency": ("currency",),
    "fee": ("fee",),
    "net": ("net",),
    "source": ("source_id", "source"),
    "intent": ("payment_intent_id",),
    "charge": ("charge_id",),
    "customer_amount": ("customer_facing_amount",),
    "customer_currency": ("customer_facing_currency",),
    "leg": ("refund_metadata_ledger_leg_id", "ledger_leg_id_metadata"),
}
_REQUIRED = ("transaction", "category", "created", "amount", "currency")


class _Columns(Columns):
    names = _NAMES
    required = _REQUIRED
    kind = "a Stripe balance report, such as balance_transaction_id,created,currency,gross,reporting_category"
    advice = _DOWNLOAD

    def refuse_other_exports(self, where: str, names: Sequence[str]) -> None:
        if "amount_refunded" in names and not set(names).intersection(_NAMES["category"]):
            raise BadInput(
                f"{where}: Amount Refunded marks a payments export, "
                f"which cannot identify single refunds. {self.advice}"
            )


class _Draft(NamedTuple):
    """A line whose time and amount stay text until the whole file has shown how they are written."""

    kind: Literal["refund", "failure"]
    created: Cell
    amount: Cell
    currency: str
    transaction: str
    reference: str | None
    payment: str | None
    leg_id: str | None


def read_statement(path: Path, zone: ZoneInfo | None) -> Statement:
    """`zone` is that of a `created` column. A column in UTC, or a time with an offset, needs none."""
    drafts: list[_Draft] = []
    other_rows = 0
    with reading(path) as file:
        table = Table(file, path.name, _Columns)
        amounts, times = Amounts("Stripe"), Times(UTC if table.columns.in_utc else zone)
        for row in filterfalse(_is_total, table):
            if not (category := plain(row["category"].text)):
                raise row["category"].refused("is not a kind of transaction")
            times.learn(row["created"])
            for field in ("amount", "fee", "net", "customer_amount"):
                amounts.learn(row[field])
            if category not in _KINDS:
                other_rows += 1
            elif len(drafts) < MAX_LINES:
                drafts.append(_draft(_KINDS[category], row))
            else:
                raise BadInput(
                    f"{row['category'].where}: over {MAX_LINES:,} refunds. Download a shorter period."
                )
    # Each draft is let go as its line is made, so that a large report is not held twice.
    drafts.reverse()
    lines = [_line(drafts.pop(), amounts, times) for _ in range(len(drafts))]
    return Statement(lines, times.span(), other_rows)


def _is_total(row: dict[str, Cell]) -> bool:
    """A sum that someone added in a spreadsheet has nothing of a transaction but amounts."""
    return not (row["category"].text or row["created"].text or "txn_" in row["transaction"].text.lower())


def _draft(kind: Literal["refund", "failure"], row: dict[str, Cell]) -> _Draft:
    amount, currency = row["amount"], row["currency"]
    # Lines carry no sign, so an entry that undoes a refund would otherwise pass for a second one.
    if sign(amount) == (1 if kind == "refund" else -1):
        raise amount.refused("has the wrong sign: a refund is negative, and its failure positive")
    if row["customer_amount"].text and row["customer_currency"].text:
        amount, currency = row["customer_amount"], row["customer_currency"]
    if not re.fullmatch("[A-Za-z]{3}", currency.text):
        raise currency.refused("is not a currency code such as usd")
    if not re.fullmatch(r"\w+", row["transaction"].text):
        raise row["transaction"].refused("is not the id of a balance transaction")
    source = row["source"].text
    # A charge's id must not pass for the refund's.
    refund, charge = ("", source) if source.startswith(("ch_", "py_")) else (source, "")
    return _Draft(
        kind,
        row["created"],
        amount,
        currency.text.upper(),
        row["transaction"].text,
        refund or None,
        row["intent"].text or row["charge"].text or charge or None,
        row["leg"].text or None,
    )


def _line(draft: _Draft, amounts: Amounts, times: Times) -> Line:
    kind, created, cell, currency, transaction, reference, payment, leg_id = draft
    amount = abs(amounts.read(cell, currency))
    if amount.scaleb(exponent(currency)) % 1:
        raise cell.refused(f"has more decimals than {currency}, which has {exponent(currency)}")
    return Line(
        cell.where, kind, times.read(created), amount, currency, transaction, reference, payment, leg_id
    )

"""Shopify's orders CSV, as downloaded or as a spreadsheet saved it again."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from decimal import Decimal
from typing import TextIO

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import exponent
from ledger.domain.orders.order_format import MAX_LINES, OrderRecord
from refund_ledger.inputs.spreadsheets.amounts import Amounts
from refund_ledger.inputs.spreadsheets.columns import Cell, Columns, plain
from refund_ledger.inputs.spreadsheets.rows import Table
from refund_ledger.inputs.spreadsheets.times import iso_forms
from refund_ledger.shops import mapping
from refund_ledger.shops.mapping import Charge

from .order_json import is_tip
from .transactions import STATUSES, captured

Row = dict[str, Cell]

_ORDER_AMOUNTS = ("total", "shipping", "taxes", "discount_amount", "refunded_amount")
_REQUIRED = ("name", "lineitem_quantity", "lineitem_price", "financial_status", "currency", *_ORDER_AMOUNTS)
_OPTIONAL = (
    *("email", "subtotal", "duties", "outstanding_balance", "payment_method", "payment_reference"),
    *("fulfillment_status", "fulfilled_at", "cancelled_at", "risk_level", "shipping_zip", "billing_zip"),
    *("lineitem_name", "lineitem_sku", "lineitem_discount", "lineitem_taxable", "lineitem_requires_shipping"),
    *("lineitem_fulfillment_status", "tags", "billing_name", "shipping_name"),
    *("billing_country", "shipping_country"),
)
_PARTLY_SHIPPED = ("partial", "partially_fulfilled")
_SHIPPED = ("fulfilled", *_PARTLY_SHIPPED)
_UNSHIPPED = ("", "unfulfilled", "pending", "restocked", "scheduled", "on_hold", "in_progress", "open")
_AS_GIVEN = "Use the file as Shopify gave it."
_ROUNDED_NUMBER = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]+", re.IGNORECASE)
_SPREADSHEET_NUMBER = re.compile(rf"{_ROUNDED_NUMBER.pattern}|[0-9]+[.,]0+", re.IGNORECASE)


class _Columns(Columns):
    names = {name: (name,) for name in (*_REQUIRED, *_OPTIONAL)} | {"created": ("created_at",)}
    required = (*_REQUIRED, "created")
    kind = "Shopify's orders CSV, such as Name,Email,Financial Status"
    advice = 'In Shopify, choose Orders > Export > "Export orders", not the transaction histories.'


def orders_in(file: TextIO, name: str) -> Iterator[tuple[str, Callable[[], OrderRecord]]]:
    amounts = Amounts("Shopify")
    for rows in _grouped(Table(file, name, _Columns)):
        first = rows[0]["name"]
        where = first.where + (f", order {repr(first.text[:60])[1:-1]}" if first.text else "")
        yield where, _Order(rows, amounts).record


def _grouped(table: Table) -> Iterator[list[Row]]:
    rows: list[Row] = []
    for row in table:
        # A sum or a note that someone added in a spreadsheet is neither an order nor a line.
        is_line = row["name"].text and row["lineitem_price"].text and not row["total"].text
        if not (row["created"].text or row["currency"].text or is_line):
            continue
        if rows and row["name"].text != rows[0]["name"].text:
            yield rows
            rows = []
        if len(rows) <= MAX_LINES:
            rows.append(row)
    if rows:
        yield rows


class _Order:
    """The first row has the order's own figures."""

    def __init__(self, rows: list[Row], amounts: Amounts) -> None:
        self._rows, self._amounts = rows, amounts
        self._head = next((row for row in rows if row["total"].text), rows[0])
        self._currency = ""

    def record(self) -> OrderRecord:
        try:
            return self._record()
        except BadInput as error:
            # The caller says where the order starts.
            raise BadInput(str(error).removeprefix(f"{self._rows[0]['name'].where}: ")) from None

    def _record(self) -> OrderRecord:
        head = self._head
        self._check()
        order_id = mapping.order_id(_unmarked(head["name"]))
        lines, shipping, tax_included = self._charges()
        total, refunded = self._money(head["total"]), self._money(head["refunded_amount"])
        unpaid = self._money(head["outstanding_balance"], signed=True)
        taken = captured(plain(head["financial_status"].text), total, unpaid, refunded)
        gateways = re.split(r" \+ |,", head["payment_method"].text)
        progress = (head["fulfillment_status"], *(row["lineitem_fulfillment_status"] for row in self._rows))
        shipped = any(plain(cell.text) in _SHIPPED for cell in progress)
        sent_at = _time(head["fulfilled_at"]) if head["fulfilled_at"].text else None
        cancelled = _time(head["cancelled_at"]) if head["cancelled_at"].text else None
        placed_at = _time(head["created"])
        # The file does not say when the order last changed. Just before its latest time, a later export
        # replaces it, and it replaces no JSON that knew as much.
        updated_at = max(filter(None, (placed_at, sent_at, cancelled))) - timedelta(seconds=1)
        is_whole = plain(head["fulfillment_status"].text) == "fulfilled"
        # With no date of their own, the goods left after the order and before its cancellation.
        shipped_at = sent_at or (cancelled if shipped else None) or (placed_at if is_whole else None)
        return mapping.finish(
            lines,
            shipping,
            self._currency,
            can_clear=["tags"] if head["tags"].is_in_the_file else [],
            guessed=["prices", "shipments"],
            order_id=order_id,
            customer_id=mapping.guest(order_id),
            status="cancelled" if cancelled else "shipped" if shipped else "pending",
            placed_at=placed_at,
            updated_at=updated_at,
            shipped_at=shipped_at,
            shipments=[] if is_whole or cancelled else self._shipments(lines, sent_at or placed_at),
            shipping_events=[{"at": sent_at, "description": "Shipped"}] if sent_at else [],
            tax_included=tax_included,
            payments=[mapping.payment(order_id, gateways, taken, head["payment_reference"].text)],
            refunded_total=refunded if head["refunded_amount"].text else None,
            fraud_signal=plain(head["risk_level"].text) == "high",
            email=mapping.label(head["email"].text),
            postal_code=mapping.label(_unmarked(head["shipping_zip"]) or _unmarked(head["billing_zip"])),
            customer_name=mapping.label(head["billing_name"].text or head["shipping_name"].text),
            country=mapping.country(head["shipping_country"].text, head["billing_country"].text),
            tags=mapping.tags(head["tags"].text),
        )

    def _shipments(self, lines: list[Charge], shipped_at: datetime) -> list[mapping.Parcel]:
        """Of a line that is partly fulfilled, one unit has surely left and one surely has not."""
        progress = {
            str(number): plain(row["lineitem_fulfillment_status"].text)
            for number, row in enumerate(self._rows, 1)
        }
        sent: Counter[str] = Counter()
        unknown: Counter[str] = Counter()
        for line in lines:
            if progress.get(line.line_id) == "fulfilled":
                sent[line.line_id] = line.quantity
            elif progress.get(line.line_id) in _PARTLY_SHIPPED:
                sent[line.line_id], unknown[line.line_id] = 1, line.quantity - 2
        if not sent:
            return []
        first = mapping.parcel(sent | mapping.not_goods(lines), "shipped", shipped_at)
        # With no date these never count as delivered, and they cannot be cancelled as unsent either.
        return [first, mapping.parcel(+unknown, "shipped")] if +unknown else [first]

    def _check(self) -> None:
        head, status = self._head, plain(self._head["financial_status"].text)
        if not head["name"].text or _SPREADSHEET_NUMBER.fullmatch(head["name"].text):
            raise head["name"].refused(f"was rewritten by a spreadsheet. {_AS_GIVEN}")
        if len(self._rows) > MAX_LINES:
            raise BadInput(f"the order has over {MAX_LINES:,} lines")
        if not head["total"].text:
            raise BadInput("no Total here. An order's rows must stay together: sort the file by Name.")
        if status not in STATUSES:
            raise head["financial_status"].refused(f"is not one of {', '.join(STATUSES)}")
        if plain(head["fulfillment_status"].text) not in (*_SHIPPED, *_UNSHIPPED):
            raise head["fulfillment_status"].refused("is not fulfilled, partial, unfulfilled or restocked")
        if status == "partially_paid" and not head["outstanding_balance"].text:
            raise BadInput("the order is partly paid, and no Outstanding Balance says how much is not")
        if status == "partially_refunded" and not head["refunded_amount"].text:
            raise BadInput("the order is partly refunded, and no Refunded Amount says by how much")
        try:
            self._currency = mapping.currency_code(head["currency"].text)
        except ValueError as error:
            raise head["currency"].refused(str(error)) from None
        for name in _ORDER_AMOUNTS:
            self._amounts.learn(head[name])

    def _charges(self) -> tuple[list[Charge], Charge, bool]:
        head = self._head
        numbered = ((self._line(row, number), row) for number, row in enumerate(self._rows, 1))
        kept = [(line, row) for line, row in numbered if line.quantity]
        goods = [line for line, _ in kept]
        sold = [line for line in goods if line.category != "tip"]
        shipping = Charge("shipping", "Shipping", self._money(head["shipping"]))
        discount = self._money(head["discount_amount"]) - sum(line.discount for line in goods)
        # Only the subtotal shows that a code paid for the shipping, and not for the goods.
        if head["subtotal"].text and discount >= shipping.net:
            on_goods = sum(line.net for line in sold) - self._money(head["subtotal"])
            if discount - on_goods == shipping.net:
                shipping.discount, discount = shipping.net, on_goods
        mapping.spread_discount(discount, sold, [shipping])
        lines = goods + mapping.extra("duties", "Duties", self._money(head["duties"]))
        charges = [*lines, shipping]
        taxable = [line for line, row in kept if line.category != "tip" and not _no(row["lineitem_taxable"])]
        total, tax = self._money(head["total"]), self._money(head["taxes"])
        mapping.spread_tax(tax, taxable, charges)
        # No column says whether prices include tax, but only one answer gives the total.
        included = tax > 0 and mapping.added_up(charges, True) == total
        mapping.require_total("Total", total, mapping.added_up(charges, included), self._currency)
        return lines, shipping, included

    def _line(self, row: Row, number: int) -> Charge:
        name, quantity = (
            row["lineitem_name"].text,
            re.fullmatch(r"([0-9]{1,7})([.,]00?)?", row["lineitem_quantity"].text),
        )
        if not quantity:
            raise row["lineitem_quantity"].refused("is not a whole number")
        if not row["lineitem_price"].text:
            raise row["lineitem_price"].refused("is missing")
        shipped = plain(row["lineitem_requires_shipping"].text) in ("true", "yes", "1")
        return Charge(
            str(number),
            name,
            self._money(row["lineitem_price"]),
            int(quantity[1]),
            discount=self._money(row["lineitem_discount"]),
            category="tip" if is_tip(name, row["lineitem_sku"].text, shipped) else None,
            sku=_sku(row["lineitem_sku"]),
        )

    def _money(self, cell: Cell, signed: bool = False) -> int:
        if not cell.text:
            return 0
        # Shopify's own spelling needs no evidence, even as KWD 12.500.
        as_given = re.fullmatch(rf"[0-9]{{1,15}}\.[0-9]{{1,{max(2, exponent(self._currency))}}}", cell.text)
        amount = Decimal(cell.text) if as_given else self._amounts.read(cell, self._currency)
        try:
            return mapping.minor_units(amount, self._currency, signed)
        except ValueError as error:
            raise cell.refused(str(error)) from None


def _sku(cell: Cell) -> str | None:
    """A barcode that a spreadsheet turned into 4.00638E+12 is lost."""
    return None if _ROUNDED_NUMBER.fullmatch(cell.text) else mapping.code(_unmarked(cell))


def _no(cell: Cell) -> bool:
    return plain(cell.text) in ("false", "no", "0")


def _unmarked(cell: Cell) -> str:
    """An apostrophe tells a spreadsheet to keep leading zeros."""
    return cell.text.removeprefix("'")


def _time(cell: Cell) -> datetime:
    readings = set()
    for text in iso_forms(cell.text).values():
        with suppress(ValueError):
            readings.add(mapping.plausible(datetime.fromisoformat(text)))
    if not readings:
        raise cell.refused(f"is not a time such as 2026-01-31 14:05:00 -0500. {_AS_GIVEN}")
    if len(readings) > 1:
        raise cell.refused(f"is ambiguous: the day or the month could come first. {_AS_GIVEN}")
    if (at := readings.pop()).tzinfo is None:
        raise cell.refused(f"has lost its time zone. {_AS_GIVEN}")
    return at

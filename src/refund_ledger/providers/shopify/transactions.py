"""What a Shopify order took and gave back, which the order itself only implies."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate

from ledger.domain.common.errors import BadInput
from ledger.domain.orders.order import EntryStatus
from refund_ledger.shops import mapping
from refund_ledger.shops.fields import Fields
from refund_ledger.shops.mapping import Charge

UNPAID = ("pending", "authorized", "voided", "expired", "unpaid")
STATUSES = (*UNPAID, "paid", "partially_paid", "partially_refunded", "refunded")
# Any other status may still end either way.
_OUTCOMES: dict[str, EntryStatus] = {"success": "paid", "failure": "failed", "error": "failed"}
# Cancelling an order takes its lines off too, in a refund of about the same moment.
_CANCELLING = timedelta(minutes=1)

Payments = dict[str, dict[str, object]]


def captured(status: str, total: int, unpaid: int, refunded: int) -> int:
    """Where the status and the balance disagree, the one that leaves less to refund is believed."""
    taken = 0 if status in (*UNPAID, "refunded") else total - unpaid
    return min(max(taken, refunded), total)


@dataclass
class _Transaction:
    source: Fields
    gateway: str
    amount: int
    status: EntryStatus


@dataclass
class _Refund:
    source: Fields
    transactions: list[_Transaction]
    units: Counter[str]
    worth: int

    @property
    def cash(self) -> int:
        """What has left, or is leaving."""
        return sum(each.amount for each in self.transactions if each.status != "failed")

    @property
    def ledger_id(self) -> str | None:
        return mapping.ledger_refund_id(self.source.text("note"))


class Refunds:
    """Shopify also calls it a refund when an edit or an exchange takes a line off."""

    def __init__(self, order: Fields, lines: Mapping[int, Charge]) -> None:
        tax_included = order.flag("taxes_included")
        sources = sorted(order.each("refunds"), key=lambda refund: refund.id("id"))
        self._refunds = [_read(source, lines, tax_included) for source in sources]
        # Nothing marks a line as added later, but edits add to the end, so it is among the last few.
        newest_first = [line for line in reversed([*lines.values()]) if line.category != "tip"][:-1]
        values = (mapping.added_up([line], tax_included) for line in newest_first)
        self._maybe_added = list(accumulate(values, initial=0))
        self.total = sum(refund.cash for refund in self._refunds)
        self.removed: Counter[str] = Counter()
        self.removed_worth = self._given_back = 0
        for refund in self._refunds:
            if refund.ledger_id:
                continue
            if not refund.source.each("transactions") or self._is_exchange(refund, newest_first, order):
                self.removed_worth += refund.worth
                self._given_back += refund.cash
                if not _is_of_the_cancellation(refund, order):
                    self.removed += refund.units
                refund.units = Counter()
            elif self.removed_worth and not refund.worth:
                self._given_back += refund.cash

    def overpaid(self, owed: int) -> int:
        """What the customer paid for removed lines, less what went towards lines that were added.

        Money with no items may also be goodwill, so it counts only as far as the lines explain it.
        """
        differences = (self.removed_worth - added for added in self._maybe_added)
        return max([owed, *(each for each in differences if each <= owed + self._given_back)])

    def _is_exchange(self, refund: _Refund, newest_first: list[Charge], order: Fields) -> bool:
        """It takes goods back, and pays their worth less exactly that of the lines added in their place."""
        kept = refund.worth - refund.cash
        if not refund.cash or kept <= 0 or kept not in self._maybe_added:
            return False
        added = newest_first[: self._maybe_added.index(kept)]
        paid_for_both = sum(map(_amount, _sales(order))) >= order.money("total_price")
        return not paid_for_both and not any(line.line_id in refund.units for line in added)

    def reports(self, payments: Payments) -> list[dict[str, object]]:
        return [report for refund in self._refunds for report in _reports(refund, payments)]


def _is_of_the_cancellation(refund: _Refund, order: Fields) -> bool:
    """Those units are still the customer's to claim, as a cancellation."""
    cancelled_at, made_at = order.time("cancelled_at"), refund.source.time("created_at")
    return cancelled_at is not None and (made_at is None or made_at >= cancelled_at - _CANCELLING)


def _reports(refund: _Refund, payments: Payments) -> Iterator[dict[str, object]]:
    """One for each transaction, since each ends in its own way. Failed ones are listed too, as the
    ledger would take one that vanished for a deleted refund.
    """
    with_items = next((each for each in refund.transactions if each.status != "failed"), None)
    made_at = refund.source.time("processed_at") or refund.source.time("created_at")
    named = references(refund.source.id("id"), [each.gateway for each in refund.transactions])
    for reference, transaction in zip(named, refund.transactions, strict=True):
        units = refund.units if transaction is with_items else {}
        payment = payments.get(transaction.gateway, {}) if len(payments) > 1 else {}
        yield {
            "reference": reference,
            "amount": transaction.amount,
            "status": transaction.status,
            "payment": payment.get("reference"),
            "items": [{"line_id": line, "quantity": count} for line, count in units.items()],
            "at": transaction.source.time("processed_at") or made_at,
            "ledger_refund_id": refund.ledger_id,
            "provider_reference": mapping.stripe_refund_id(transaction.source.text("authorization")),
        }


def references(refund_id: int, gateways: Sequence[str]) -> Iterator[str]:
    """`7`, `7-paypal`, `7-paypal-2`: none changes with a transaction's status."""
    seen: Counter[str] = Counter()
    for index, gateway in enumerate(gateways):
        name = f"{refund_id}-{gateway}" if index else str(refund_id)
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name}-{seen[name]}"


def _read(refund: Fields, lines: Mapping[int, Charge], tax_included: bool) -> _Refund:
    refund.require("transactions")
    transactions = []
    for source in refund.each("transactions"):
        source.require("kind", "status")
        if source.word("kind") == "refund" and (amount := _amount(source)):
            gateway = mapping.provider_name(source.text("gateway"))
            status = _OUTCOMES.get(source.word("status"), "pending")
            transactions.append(_Transaction(source, gateway, amount, status))
    units: Counter[str] = Counter()
    worth = sum(rate.money("subtotal_amount") for rate in refund.each("refund_shipping_lines"))
    for item in refund.each("refund_line_items"):
        if item.id("line_item_id") not in lines:
            raise item.refused("line_item_id", "is not one of the order's line_items")
        units[lines[item.id("line_item_id")].line_id] += item.count("quantity")
        worth += item.money("subtotal") + (0 if tax_included else item.money("total_tax"))
    return _Refund(refund, transactions, +units, worth)


def _amount(transaction: Fields) -> int:
    transaction.require("amount")
    if transaction.text("currency").upper() not in ("", transaction.currency):
        raise transaction.refused("currency", f"is not {transaction.currency}, which the customer paid in")
    return transaction.plain_money("amount")


def payments_of(order: Fields, order_id: str, refunds: Refunds) -> Payments:
    """By gateway."""
    status = order.word("financial_status")
    if status not in STATUSES:
        raise order.refused("financial_status", f"is not one of {', '.join(STATUSES)}")
    if status == "partially_refunded":
        order.require("refunds")
    if payments := _from_transactions(order, order_id):
        return payments
    if status == "partially_paid":
        order.require("total_outstanding")
    if order.presentment and status not in (*UNPAID, "refunded") and order.number("total_outstanding") > 0:
        raise BadInput(
            f"total_outstanding: part of the order is unpaid, and Shopify does not say how much in "
            f"{order.currency}. Add the order's transactions, or import it once it is paid."
        )
    outstanding = 0 if order.presentment else order.money("total_outstanding", signed=True)
    # `total_price` still counts removed lines. What is owed for them is a negative balance.
    never_paid = max(outstanding, 0) + refunds.removed_worth - refunds.overpaid(max(-outstanding, 0))
    taken = captured(status, order.money("total_price"), never_paid, refunds.total)
    gateways = [str(name.data) for name in order.each("payment_gateway_names") if name.data]
    return {"": mapping.payment(order_id, gateways or [order.text("gateway")], taken)}


def _sales(order: Fields) -> list[Fields]:
    """An order has none unless the shop's code added them from its transactions.json."""
    return [
        each
        for each in order.each("transactions")
        if each.word("kind") in ("sale", "capture") and each.word("status") == "success"
    ]


def _from_transactions(order: Fields, order_id: str) -> Payments:
    by_gateway: dict[str, list[Fields]] = defaultdict(list)
    for transaction in _sales(order):
        by_gateway[mapping.provider_name(transaction.text("gateway"))].append(transaction)
    payments: Payments = {}
    # Refunds fill payments in turn, so the order must not depend on the export's.
    for gateway in sorted(by_gateway, key=lambda name: (name == "gift_card", name)):
        transactions = by_gateway[gateway]
        ids = {transaction.text("authorization") for transaction in transactions}
        payments[gateway] = mapping.payment(
            f"{order_id}-{gateway}" if len(by_gateway) > 1 else order_id,
            [gateway],
            sum(map(_amount, transactions)),
            ids.pop() if len(ids) == 1 else "",
        )
    return payments

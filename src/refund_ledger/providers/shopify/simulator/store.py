"""The simulated shop's orders, and what its customers, staff and banks do to them."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import count

CREDIT_GATEWAY = "shopify_store_credit"
FAILED = ("FAILURE", "ERROR")


@dataclass
class Goods:
    """One line. `tax` is for all of its units."""

    sku: str
    price: Decimal
    quantity: int = 1
    tax: Decimal = Decimal(0)
    product_type: str = ""
    tags: Sequence[str] = ()
    id: int = 0
    refunded: int = 0


@dataclass
class Transaction:
    id: int
    kind: str
    gateway: str
    amount: Decimal
    at: datetime
    status: str = "SUCCESS"
    parent: int | None = None


@dataclass
class Refund:
    """`lines` are each a line's id, a quantity and a restock type."""

    id: int
    at: datetime
    note: str | None
    transactions: list[Transaction]
    lines: list[tuple[int, int, str]]
    shipping: Decimal


@dataclass
class Parcel:
    id: int
    at: datetime
    units: Counter[int]
    delivered_at: datetime | None


@dataclass
class FulfilmentOrder:
    """What is still to be sent. A warehouse that has begun on it cannot be stopped."""

    id: int
    units: Counter[int]
    holds: list[str] = field(default_factory=list)
    in_progress: bool = False


@dataclass
class Dispute:
    id: int
    amount: Decimal
    status: str
    type: str


@dataclass
class Order:
    id: int
    name: str
    customer: int
    currency: str
    placed_at: datetime
    updated_at: datetime
    lines: list[Goods]
    shipping: Decimal
    sales: list[Transaction]
    unsent: list[FulfilmentOrder]
    parcels: list[Parcel] = field(default_factory=list)
    refunds: list[Refund] = field(default_factory=list)
    disputes: list[Dispute] = field(default_factory=list)
    tags: Sequence[str] = ()

    @property
    def total(self) -> Decimal:
        return self.shipping + sum(line.price * line.quantity + line.tax for line in self.lines)

    @property
    def repaid(self) -> list[Transaction]:
        """What has gone back to the customer, or is going."""
        return [each for refund in self.refunds for each in refund.transactions if each.status not in FAILED]

    def line(self, line_id: int) -> Goods:
        return next(line for line in self.lines if line.id == line_id)

    def unfulfilled(self, line_id: int) -> int:
        return sum(part.units[line_id] for part in self.unsent)

    def left_on(self, sale: Transaction) -> Decimal:
        return sale.amount - sum(each.amount for each in self.repaid if each.parent == sale.id)


class Store:
    def __init__(self, clock: Callable[[], datetime]) -> None:
        self.clock = clock
        self.orders: dict[int, Order] = {}
        self.restocked: Counter[str] = Counter()
        self.new_id = count(
            int(clock().timestamp() * 1_000)
        ).__next__  # So a store that is loaded again reuses none.

    def add_order(
        self,
        name: str,
        lines: Sequence[Goods],
        paid: Mapping[str, Decimal] | None = None,
        shipping: Decimal = Decimal(0),
        customer: int = 7,
        currency: str = "USD",
        days_ago: int = 5,
    ) -> Order:
        """`paid` is by gateway. Without it, Shopify Payments took the whole."""
        now = self.clock()
        for line in lines:
            line.id = self.new_id()
        unsent = FulfilmentOrder(self.new_id(), Counter({line.id: line.quantity for line in lines}))
        placed_at = now - timedelta(days=days_ago)
        order = Order(
            self.new_id(), name, customer, currency, placed_at, now, list(lines), shipping, [], [unsent]
        )
        for gateway, amount in (paid or {"shopify_payments": order.total}).items():
            order.sales.append(Transaction(self.new_id(), "SALE", gateway, amount, placed_at))
        self.orders[order.id] = order
        return order

    def send(self, order: Order, units: Mapping[str, int] | None = None, delivered: bool = True) -> None:
        """By SKU. Without `units`, all that is not on hold."""
        ids, sent = {line.sku: line.id for line in order.lines}, Counter[int]()
        for part in order.unsent:
            wanted = Counter({ids[sku]: quantity for sku, quantity in units.items()}) if units else part.units
            taken = Counter() if part.holds else part.units & (wanted - sent if units else wanted)
            sent, part.units = sent + taken, part.units - taken
        if sent:
            arrival = self.clock() - timedelta(hours=1) if delivered else None
            order.parcels.append(Parcel(self.new_id(), order.placed_at, sent, arrival))
        self.touch(order)

    def refund(
        self,
        order: Order,
        amounts: Sequence[tuple[Transaction | None, Decimal]],
        note: str | None = None,
        lines: Sequence[tuple[int, int, str]] = (),
        shipping: Decimal = Decimal(0),
        status: str = "SUCCESS",
    ) -> Refund:
        """Each amount goes back to its sale, or with none to store credit."""
        now = self.clock()
        transactions = [
            Transaction(self.new_id(), "REFUND", sale.gateway, amount, now, status, sale.id)
            if sale
            else Transaction(self.new_id(), "REFUND", CREDIT_GATEWAY, amount, now)
            for sale, amount in amounts
        ]
        for line_id, quantity, restock in lines:
            line = order.line(line_id)
            line.refunded += quantity
            self.restocked[line.sku] += 0 if restock == "NO_RESTOCK" else quantity
            unsent = 0 if restock == "RETURN" else quantity
            for part in sorted(order.unsent, key=lambda part: not part.holds):
                taken = min(unsent, part.units[line_id])
                part.units[line_id] -= taken
                unsent -= taken
        order.refunds.append(Refund(self.new_id(), now, note, transactions, list(lines), shipping))
        self.touch(order)
        return order.refunds[-1]

    def settle(self, order: Order, refund: Refund, status: str) -> None:
        for transaction in refund.transactions:
            transaction.status = status
        self.touch(order)

    def dispute(self, order: Order, status: str = "NEEDS_RESPONSE", kind: str = "CHARGEBACK") -> Dispute:
        order.disputes.append(Dispute(self.new_id(), order.sales[0].amount, status, kind))
        self.touch(order)
        return order.disputes[-1]

    def touch(self, order: Order) -> None:
        order.updated_at = self.clock()

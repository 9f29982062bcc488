"""What really happened, in the simulation's own words. Nothing here comes from the ledger."""

from dataclasses import dataclass
from datetime import datetime

# Each line's price for one unit with tax, and how many were bought.
PRICES = {"mug": 2160, "cap": 1080}
BOUGHT = {"mug": 2, "cap": 1}


@dataclass(eq=False)
class Money:
    """One payment to the customer. Its status is `imagined` if staff recorded it and nobody paid."""

    reference: str
    amount: int
    begun_at: datetime
    status: str = "succeeded"
    failed_at: datetime | None = None
    goods: str | None = None
    at_provider: bool = False
    refund_id: str | None = None  # the ledger's refund, if the ledger sent it or asked for it
    leg_id: str | None = None
    asked_at: datetime | None = None  # when the ledger sent it, or told staff to pay it
    by_hand: bool = False
    instead_of: str | None = None  # the ledger's refund that someone meant it to settle

    @property
    def is_real(self):
        return self.status in ("pending", "succeeded")


@dataclass(eq=False)
class Entry:
    """A line in the shop's list of refunds. `note` is the refund that it names, rightly or not."""

    number: int
    money: Money
    at: datetime
    note: str | None = None
    itemised: bool = False
    from_status: bool = False  # WooCommerce made it when staff set the status to Refunded
    words: str | None = None  # exactly what a connector or a plugin wrote, in place of a person's note
    paid_by_shop: bool = False  # the shop itself had its gateway pay it


@dataclass(eq=False)
class Version:
    """The order as the shop exported it at one moment."""

    number: int
    at: datetime
    format: str
    entries: tuple[Entry, ...]
    pending: tuple[Entry, ...]
    failed: tuple[Entry, ...] = ()  # Shopify's API goes on listing these. They are not among `entries`.
    copied_ids: tuple[str, ...] = ()  # the refunds that PayPal's plugin says it has copied

    @property
    def is_total(self):
        return self.format == "shopify_csv"

    @property
    def is_dated(self):
        """WooCommerce's orders list their refunds without dates or items, unless the shop adds them."""
        return self.format in ("shopify_json", "woocommerce_full")

    @property
    def total(self):
        return sum(entry.money.amount for entry in self.entries)


@dataclass(eq=False)
class Snapshot:
    """The provider's refunds at one moment, each with the status that it then had."""

    at: datetime
    statuses: dict[Money, str]

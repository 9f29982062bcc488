"""The shop's orders, in the ledger's format."""

from collections.abc import Iterator
from datetime import UTC, datetime

from activities.providers import UnusableOrder
from ledger.domain.common.errors import BadInput
from ledger.domain.orders.order_format import OrderRecord
from refund_ledger.shops.fields import Fields

from . import copies, lookup, order_json
from .client import Client, Json
from .routing import Routing

MAX_PAGES_OF_ORDERS = 100_000
_DRAFTS = ("checkout-draft", "auto-draft")


class WooShop:
    """Someone waits for one order, and nobody for a list, so `lister` may have a longer timeout."""

    def __init__(self, client: Client, lister: Client, routing: Routing) -> None:
        self._client = client
        self._lister = lister
        self._routing = routing

    def order(self, order_id: str) -> OrderRecord | None:
        order = lookup.by_number(self._client, order_id)
        return self.record_of(lookup.with_refunds(self._client, order)) if order else None

    def order_named_by(self, topic: str, webhook: object) -> OrderRecord | UnusableOrder | None:
        if topic and not topic.startswith("order."):
            return None
        if not isinstance(webhook, dict) or type(webhook.get("id")) is not int:
            return UnusableOrder(None, "its webhook names no order. Check that the webhook's user exists.")
        order = lookup.by_id(self._client, webhook["id"])
        return self._listed(order) if order and order.get("status") not in _DRAFTS else None

    def history(self) -> Iterator[OrderRecord | UnusableOrder]:
        return self._each(self._lister.pages("orders", MAX_PAGES_OF_ORDERS))

    def orders_since(self, since: datetime) -> Iterator[OrderRecord | UnusableOrder]:
        return self._each(self.modified_since(since))

    def modified_since(self, since: datetime) -> Iterator[Json]:
        after = f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
        return self._lister.pages("orders", MAX_PAGES_OF_ORDERS, modified_after=after, dates_are_gmt="true")

    def record_of(self, order: Json) -> OrderRecord:
        fields = Fields(order)
        return copies.with_proofs(fields, self._routing.apply(fields, order_json.to_record(fields)))

    def _each(self, orders: Iterator[Json]) -> Iterator[OrderRecord | UnusableOrder]:
        owners: dict[str, object] = {}
        for order in orders:
            if order.get("status") in _DRAFTS:
                continue
            found = self._listed(order)
            if found.order_id and owners.setdefault(found.order_id, order["id"]) != order["id"]:
                found = UnusableOrder(found.order_id, "another order has the same number")
            yield found

    def _listed(self, order: Json) -> OrderRecord | UnusableOrder:
        """One bad order must not hold up the rest."""
        summary, number = order.get("refunds"), None
        try:
            number = lookup.number_of(order)
            return self.record_of(order if summary == [] else lookup.with_refunds(self._lister, order))
        except (BadInput, lookup.RefundsDisagree) as error:
            is_an_id = number is not None and len(number) <= 200 and number.isprintable()
            count = len(summary) if isinstance(summary, list) else 0
            return UnusableOrder(number if is_an_id else None, str(error), count)

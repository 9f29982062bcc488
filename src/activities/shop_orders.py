"""Recording the orders that a shop sends or lists. Nobody reads an error there, so finance is told."""

from collections.abc import Iterable

from activities.providers import UnusableOrder
from ledger.domain.common.errors import BadInput, NotFound
from ledger.domain.orders.order_format import OrderRecord
from ledger.services import Ledger
from ledger.store.unreadable import STRICT, Skipping


def record_listed(
    ledger: Ledger, shop: str, orders: Iterable[OrderRecord | UnusableOrder], skipping: Skipping = STRICT
) -> int:
    """Returns how many could not be used."""
    refused = 0
    for order in orders:
        with skipping:
            if unusable := order if isinstance(order, UnusableOrder) else _record(ledger, order):
                raise_for_finance(ledger, shop, unusable)
                refused += 1
    return refused


def _record(ledger: Ledger, order: OrderRecord) -> UnusableOrder | None:
    try:
        ledger.orders.record(order, keep_terms=True)
    except BadInput as error:
        return UnusableOrder(order.order_id, str(error), len(order.refunds or ()))
    return None


def raise_for_finance(ledger: Ledger, shop: str, order: UnusableOrder) -> None:
    (order_id, problem, refunds), raise_once = order, ledger.exceptions.raise_once
    if order_id is None:
        # One a day, since each may be another order.
        about = f"{shop} {ledger.store.clock():%F} {problem}"
        raise_once(None, "order_refused", about, f"{shop} sent no usable order: {problem}")
        return
    try:
        # While this kind is open, a person reviews the order's refunds.
        detail = f"{shop} sent an update that is not recorded: {problem}"
        raise_once(order_id, "order_changed", f"{problem} {refunds}", detail)
    except NotFound:
        detail = f"{shop} sent order {order_id}, which is not recorded: {problem}"
        raise_once(None, "order_refused", f"{order_id} {problem}", detail)

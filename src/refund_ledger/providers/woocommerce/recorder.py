"""Makes the order show a refund that was paid at Stripe or PayPal, if their plugin has not copied it."""

import logging
import secrets
from datetime import timedelta

from ledger.domain.common.errors import BadInput, Unavailable
from ledger.domain.common.money import show
from ledger.domain.order_stream.refund import Leg
from ledger.domain.order_stream.state import OrderState
from ledger.services import Ledger
from ledger.store.projections import Transfer
from ledger.store.queries import queues, transfers

from . import lookup, refund_request
from .client import CallFailed, Client
from .routing import DIRECT

log = logging.getLogger(__name__)

# A worker that was stopped for longer leaves the older refunds as they are.
LOOK_BACK = timedelta(days=7)


class Recorder:
    """`wait` is how long a plugin is given. Any number of workers may run this at once."""

    def __init__(self, ledger: Ledger, client: Client, wait: timedelta) -> None:
        self._ledger = ledger
        self._client = client
        self._wait = wait

    def record_due(self) -> int:
        """Returns how many refunds it added to their orders."""
        recorded = 0
        for transfer in [] if self._ledger.admin.state().paused else self._due():
            try:
                recorded += self._record(transfer)
            except (Unavailable, BadInput) as error:
                log.warning("Leg %s is not yet shown in its order: %s", transfer.leg_id, error)
        return recorded

    def _due(self) -> list[Transfer]:
        now = self._ledger.store.clock()
        end = now - self._wait
        with self._ledger.store.connection() as connection:
            queues.drop_expired_claims(connection, now)
            paid = [
                transfer
                for provider in sorted(DIRECT)
                for transfer in transfers.to_reconcile(connection, provider, "", end - LOOK_BACK, end, [])
                if transfer.is_ours and transfer.status == "succeeded" and transfer.changed_at <= end
            ]
            done = queues.claimants(connection, list(map(_subject, paid)), now)
        return [transfer for transfer in paid if _subject(transfer) not in done]

    def _record(self, transfer: Transfer) -> bool:
        order = lookup.by_number(self._client, transfer.order_id)
        # Last, so that a copy has the least time in which to cross with our record.
        if order and self._ledger.orders.refresh(transfer.order_id) != "current":
            raise Unavailable("WooCommerce did not give the order.")
        state = self._ledger.orders.get(transfer.order_id)
        legs = (leg for refund in state.refunds.values() for leg in refund.legs)
        leg = next(leg for leg in legs if leg.plan.leg_id == transfer.leg_id)
        if leg.status != "succeeded" or not self._claim(transfer) or _may_be_shown(state, leg):
            return False
        if order is None or leg.instruction is None:  # A restore can lose the instruction.
            self._tell_finance(transfer, "order_not_found" if order is None else "restored")
            return False
        try:
            body = refund_request.body_for(order, leg.instruction, paid_as=transfer.reference)
            self._client.create(f"orders/{order['id']}/refunds", body)
        except (CallFailed, BadInput) as error:
            self._tell_finance(transfer, error.code if isinstance(error, CallFailed) else "malformed")
            return False
        self._ledger.orders.refresh(transfer.order_id)
        return True

    def _claim(self, transfer: Transfer) -> bool:
        """It outlives the time in which the refund is due, and is never given back."""
        name, until = secrets.token_hex(8), transfer.changed_at + self._wait + 2 * LOOK_BACK
        with self._ledger.store.connection() as connection:
            return queues.claim(connection, _subject(transfer), name, until) == name

    def _tell_finance(self, transfer: Transfer, code: str) -> None:
        detail = (
            f"{show(transfer.amount, transfer.currency)} was paid as {transfer.reference}, "
            f"and WooCommerce did not confirm a record of it ({code}). If the order lacks it, "
            f"add it with Refund manually, and the reason {transfer.leg_id}."
        )
        self._ledger.exceptions.raise_once(transfer.order_id, "not_shown_in_shop", _subject(transfer), detail)


def _subject(transfer: Transfer) -> str:
    return f"shown:{transfer.leg_id}"


def _may_be_shown(state: OrderState, leg: Leg) -> bool:
    """Any later entry that is not proved to be something else may be it, even one that staff deleted."""
    books, begun_at = state.books, state.books.payouts[leg.plan.leg_id].begun_at
    return any(
        leg.plan.leg_id in books.links[key] if key in books.links else entry.made_by >= begun_at
        for key, entry in books.entries.items()
    )

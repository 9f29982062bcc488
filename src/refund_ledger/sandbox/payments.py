"""With the simulator running, a recorded order's Stripe payments are made in it."""

from collections.abc import Iterable

import httpx2

from ledger.domain.common.errors import Unavailable
from ledger.domain.orders.order import Order
from refund_ledger.providers.stripe.objects import to_stripe
from refund_ledger.settings import Settings

_BATCH = 5_000


class SimulatedPayments:
    def __init__(self, settings: Settings) -> None:
        self._url = f"{settings.stripe_api_base}/_simulator/payments" if settings.simulated else None
        self._payments: list[tuple[str, int, int, str, str | None]] = []

    def add(self, order: Order) -> None:
        for payment in order.payments:
            if self._url and payment.provider == "stripe":
                captured = to_stripe(payment.captured, order.currency) or 0
                authorised = captured or to_stripe(order.total, order.currency) or 1
                self._payments.append(
                    (payment.reference, authorised, captured, order.currency.lower(), payment.account)
                )

    def make_for(self, orders: Iterable[Order]) -> None:
        """For any number of orders that are already recorded, in flat memory."""
        for order in orders if self._url else ():
            self.add(order)
            if len(self._payments) >= _BATCH:
                self.make()
        self.make()

    def make(self) -> None:
        fields = ("reference", "amount", "captured", "currency", "account")
        for start in range(0, len(self._payments), _BATCH):
            batch = [dict(zip(fields, row, strict=True)) for row in self._payments[start : start + _BATCH]]
            try:
                httpx2.post(str(self._url), json=batch, timeout=60, trust_env=False).raise_for_status()
            except httpx2.HTTPError as error:
                raise Unavailable(
                    f"The orders are recorded, but the simulator lacks their payments: {error}"
                ) from None
        self._payments.clear()

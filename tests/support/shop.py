"""A ledger on real PostgreSQL, paying through the real SDK and the simulator, driven by hand."""

import json
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from activities.payout import Payer
from activities.sync import Sync
from ledger.domain.common.errors import Unavailable
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.orders.order_format import parse_order
from ledger.domain.requests.commands import Command
from ledger.finance.replay import replay
from ledger.services import Ledger
from ledger.store.store import Store
from ledger.tokens import SigningKey
from refund_ledger.keys import saving_key
from refund_ledger.providers.stripe.objects import to_stripe
from refund_ledger.runtime.connections import SHOPS, shop_of
from refund_ledger.wiring import payment_providers
from tests.support import documents


class Clock:
    """Real time, plus whatever a test has skipped."""

    def __init__(self):
        self.skipped = timedelta(0)

    def __call__(self):
        return datetime.now(UTC) + self.skipped

    def skip(self, **period):
        self.skipped += timedelta(**period)


class Shop:
    def __init__(self, settings, stripe, clock):
        self.settings = settings
        self.stripe = stripe
        self.clock = clock
        source = shop_of(settings).order if SHOPS & settings.connected else None
        store = Store(settings.database, settings.providers, clock, traits=settings.traits)
        self.ledger = Ledger(store, source)
        self.providers = payment_providers(settings)
        self.payer = Payer(store, self.providers, self.ledger.orders.refresh)
        self.sync = Sync(self.ledger, self.providers, reads_per_second=1_000)
        self._keys = {}

    def add_order(self, *arguments, **changes):
        order = parse_order(documents.order(*arguments, **changes))
        for payment in order.payments:
            if payment.provider == "stripe":
                self.stripe.add_payment(
                    payment.reference,
                    to_stripe(order.total, order.currency),
                    order.currency.lower(),
                    captured=to_stripe(payment.captured, order.currency),
                    account=payment.account,
                )
        return self.ledger.orders.record(order)

    def key(self, name="admin", role=None):
        """Registers the key on first use. The role defaults to the name."""
        if name not in self._keys:
            key = self._keys[name] = SigningKey.generate(name, self.ledger.admin.state().ledger_id)
            with saving_key(self.settings.folder, key):
                self.ledger.admin.register(name, role or name, key.public_key)
        return self._keys[name]

    def token(self, verdict, action="approve", key=None, lifetime=timedelta(hours=1), **details):
        command = Command(
            **{"action": action, "refund_id": verdict.refund_id, "amount": verdict.amount} | details
        )
        return (key or self.key()).sign(command, lifetime + self.clock.skipped)

    def propose(self, proposal):
        answer = self.ledger.intake.propose(json.dumps(proposal), f"workflow-{proposal.get('request_id')}")
        return answer if isinstance(answer, Verdict) else answer.verdict

    def command(self, verdict, action, **details):
        """Returns the refusal's code, or None."""
        outcome, _ = self.ledger.refunds.present(verdict.refund_id, self.token(verdict, action, **details))
        return outcome.refusal

    def pay(self, verdict):
        """One attempt, as the payment activity makes it."""
        standing = self.ledger.refunds.get(verdict.refund_id)
        self.payer.attempt(standing.state, verdict.refund_id, standing.context)
        return self.ledger.refunds.advance(verdict.refund_id).verdict

    def catch_up(self):
        assert self.sync.catch_up(False, lambda changed: None) == []

    def now(self, verdict):
        return self.ledger.refunds.get(verdict.refund_id).verdict

    def queue(self, verdict):
        return self.ledger.refunds.get(verdict.refund_id).refund.queue

    def balance(self, order_id="1001"):
        return self.ledger.orders.get(order_id).balance

    def events(self, stream="order:1001"):
        return [entry.name for entry in replay(self.ledger.store, stream)]

    def exceptions(self):
        return [row.kind for row in self.ledger.exceptions.find()]

    def at_stripe(self, payment=None):
        """The amounts that Stripe has paid, or is paying."""
        return [
            r["amount"] for r in self.stripe.refunds(payment) if r["status"] not in ("failed", "canceled")
        ]

    def reconnects(self):
        """After an outage, the first query finds the old connections dead."""
        with suppress(Unavailable):
            return self.sql("SELECT true") == [(True,)]

    def sql(self, statement, *parameters):
        with self.ledger.store.connection() as connection:
            cursor = connection.execute(statement, parameters or None)
            return cursor.fetchall() if cursor.description else None

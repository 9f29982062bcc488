"""One order, the real rules and payment steps, the real SDK and the simulator, with every I/O a switch point.

A world `with_endpoint` also has the `webhook` provider and the example receiver.

An attempt runs as a greenlet that yields before each request and around each transaction. The scheduler
picks what runs next, and a crash is an attempt that is killed where it waits.
"""

import json
import random
from datetime import UTC, datetime, timedelta
from functools import reduce

import httpx2
import stripe
from greenlet import getcurrent, greenlet

from activities.payout import Payer
from activities.providers import ProviderUnavailable
from activities.shop_endpoint import ShopEndpoint
from examples import payout_receiver
from ledger.domain.order_stream.events import PaymentRead
from ledger.domain.order_stream.invariants import evolve_checked
from ledger.domain.orders.order_format import parse_order
from ledger.domain.payments import deadlines
from ledger.domain.policy.policy_file import parse_policy
from ledger.domain.shop_updates.order_versions import record_order
from ledger.domain.streams.administration import Administration, Context, PolicyPublished
from ledger.store.store import Change
from refund_ledger.providers.payout_endpoint.gateway import WebhookProvider
from refund_ledger.providers.stripe.gateway import StripeProvider
from refund_ledger.providers.stripe.simulator import Simulator
from refund_ledger.providers.stripe.simulator.in_process import InProcessClient
from tests.support import documents, payouts
from tests.support.services import Sent

START = datetime(2026, 1, 5, tzinfo=UTC)
POLICY = parse_policy(payouts.POLICY + "[review]\nexpire_hours = 48")
AUTO_LIMIT = 5000


def paid_by(*payments):
    return parse_order(
        documents.order(
            prices=[1500, 2000], quantity=2, placed_at=START, delivered_at=START, payments=payments
        )
    )


ORDERS = [
    paid_by(documents.card("pi_1", 7000)),
    paid_by(documents.card("ch_1", 7000)),
    paid_by(documents.card("pi_1", 2500), documents.card("pi_2", 4500, account="acct_1")),
    paid_by(documents.card("pi_1", 2500), documents.gift_card(4500)),
]
ENDPOINT_ORDERS = [
    paid_by(documents.card("pi_1", 7000)),
    paid_by(payouts.paypal(7000)),
    paid_by(documents.card("pi_1", 1000), documents.gift_card(6000)),
    paid_by(documents.gift_card(1000), payouts.paypal(6000)),
]
# How the shop's export tells of refunds, if there is one.
EXPORTS = [None, None, "list", "total"]


class Process(greenlet):
    waiting_at = "start"


def pause_at(point):
    process = getcurrent()
    if isinstance(process, Process):
        process.waiting_at = point
        process.parent.switch()


class Network(InProcessClient):
    def request(self, method, *arguments, **keywords):
        pause_at("send" if method == "post" else "read")
        return super().request(method, *arguments, **keywords)


class ShopNetwork(httpx2.BaseTransport):
    def __init__(self, world):
        self._world = world

    def handle_request(self, request):
        world, kind = self._world, json.loads(request.content)["type"]

        def deliver():
            status, answer = payout_receiver.respond(
                world.books.db, payouts.KEY, request.headers, request.content, world.now
            )
            assert status == 200, answer
            return status, json.dumps(answer).encode()

        pause_at("send" if kind == "payout.send" else "read")
        _, answer = world.relay.pass_on(kind, deliver)
        if answer is None:
            raise httpx2.ReadTimeout("no reply")
        return httpx2.Response(answer[0], content=answer[1])


class World:
    """Also the `Books` that the payment steps write to."""

    lines, customer, service = ("a", "b"), "ann", None

    def __init__(self, seed, with_endpoint):
        self.random = random.Random(seed)
        self.now = START
        self.admin = Administration(
            "ledger_1", (PolicyPublished(at=START, policy_version=0, policy=POLICY, source=""),)
        )
        self.stripe = Simulator(clock=lambda: self.now.timestamp())
        self.books, self.relay, self.export, self.traits = None, payouts.Relay(), None, {}
        record = self._connect(with_endpoint)
        self.cards = [payment for payment in record.payments if payment.provider == "stripe"]
        for card in self.cards:
            self.stripe.add_payment(card.reference, card.captured, "usd", account=card.account)
        self.state, self.events, self.backups = None, [], []
        self.save(record_order(None, record.order, (), None, START))
        self.processes, self.proposals, self.disputes, self.trace = [], [], [], []
        self.reads_due = set()
        # What people did, kept apart from the ledger so that the promises can be checked against it.
        self.approved, self.called_unpaid, self.forgotten = {}, set(), set()
        self.exported = set()

    def _connect(self, with_endpoint):
        """Sets up the providers, and returns the order."""
        client = stripe.StripeClient("sk_test_1", http_client=Network(self.stripe), max_network_retries=0)
        self.providers, self.has_credit = {"stripe": StripeProvider(client)}, with_endpoint
        record = self.random.choice(ENDPOINT_ORDERS if with_endpoint else ORDERS)
        # Each payment at its own provider, and at any other method that can pay out against it.
        self.routes = [
            (p.reference, None) for p in record.payments if with_endpoint or p.provider == "stripe"
        ]
        if with_endpoint:
            self.books, self.export = payouts.Books(":memory:", self.clock), self.random.choice(EXPORTS)
            http = httpx2.Client(transport=ShopNetwork(self))
            endpoint = ShopEndpoint(http, "http://127.0.0.1/", payouts.KEY, timedelta(hours=1))
            self.providers |= {method: WebhookProvider(endpoint, method) for method in payouts.METHODS}
            self.routes += [(payment.reference, "store_credit") for payment in record.payments]
        self.payer = Payer(self, self.providers)
        return record

    def finish_what_is_running(self):
        self.stripe.complete_stored_errors()
        self.relay.deliver_late_ones()

    @property
    def context(self):
        return Context(self.admin, self.now, frozenset(self.providers), traits=self.traits)

    def clock(self):
        return self.now

    def change(self, order_id, rule):
        pause_at("transaction")
        context = self.context
        events = rule(self.state, context)
        change = Change(self.save(events), events, context)
        if events:
            pause_at("committed")
        return change

    def save(self, events):
        self.state = reduce(evolve_checked, events, self.state)
        if events:
            self.events += events
            self.backups.append((self.state, len(self.events)))
            for event in events:
                if isinstance(event, PaymentRead):
                    self.reads_due.add((event.payment, event.via))
        return self.state

    def attempt(self, refund_id):
        self.payer.attempt(self.state, refund_id, self.context)
        self.change("1001", lambda state, context: deadlines.advance(state, refund_id, context))

    def read(self, route):
        self.reads_due.discard(route)
        payment = self.state.payment(route[0]).of(self.state.order)
        try:
            self.payer.read("1001", payment, thorough=bool(self.disputes), via=route[1])
        except ProviderUnavailable:
            self.reads_due.add(route)

    def sent(self):
        """Every refund in Stripe's books and the receiver's."""
        sent = [
            Sent(
                "stripe",
                r["id"],
                card.reference,
                r["amount"],
                r["status"],
                r["metadata"].get("ledger_leg_id"),
            )
            for card in self.cards
            for r in self.stripe.refunds(card.reference)
        ]
        at_the_shop = self.books.payouts() if self.books else []
        return sent + [Sent(*(payout[name] for name in Sent._fields)) for payout in at_the_shop]

    def spawn(self, work, *arguments):
        self.processes.append(Process(lambda: work(*arguments)))

    def step(self, process):
        process.switch()
        if process.dead:
            self.processes.remove(process)

    def crash(self, process):
        self.processes.remove(process)
        process.throw()

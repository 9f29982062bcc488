"""One order, the real rules and payment steps, the real SDK and the simulator, with every I/O a switch point.

An attempt runs as a greenlet that yields before each request and around each transaction. The scheduler
picks what runs next, and a crash is an attempt that is killed where it waits.
"""

import random
from datetime import UTC, datetime
from functools import reduce

import stripe
from greenlet import getcurrent, greenlet

from activities.payout import Payer
from activities.providers import ProviderUnavailable
from activities.providers.stripe import StripeProvider
from ledger.domain import progress
from ledger.domain.administration import Administration, Context, PolicyPublished
from ledger.domain.events import PaymentRead
from ledger.domain.invariants import evolve_checked
from ledger.domain.order import parse_order
from ledger.domain.policy import parse_policy
from ledger.domain.recording import record_order
from ledger.store.store import Change
from refund_ledger.sandbox.stripe import Simulator
from refund_ledger.sandbox.stripe.in_process import InProcessClient
from tests.support import documents

START = datetime(2026, 1, 5, tzinfo=UTC)
POLICY = parse_policy(documents.POLICY + "[review]\nexpire_hours = 48")
AUTO_LIMIT = 5000
ORDERS = [
    parse_order(
        documents.order(
            prices=[1500, 2000], quantity=2, placed_at=START, delivered_at=START, payments=payments
        )
    )
    for payments in (
        [documents.card("pi_1", 7000)],
        [documents.card("ch_1", 7000)],
        [documents.card("pi_1", 2500), documents.card("pi_2", 4500, account="acct_1")],
        [documents.card("pi_1", 2500), documents.gift_card(4500)],
    )
]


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


class World:
    """Also the `Books` that the payment steps write to."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.now = START
        self.admin = Administration(
            "ledger_1", (PolicyPublished(at=START, policy_version=0, policy=POLICY, source=""),)
        )
        self.stripe = Simulator(clock=lambda: self.now.timestamp())
        client = stripe.StripeClient("sk_test_1", http_client=Network(self.stripe), max_network_retries=0)
        self.payer = Payer(self, {"stripe": StripeProvider(client)})
        record = self.random.choice(ORDERS)
        self.cards = [payment for payment in record.payments if payment.provider == "stripe"]
        for card in self.cards:
            self.stripe.add_payment(card.reference, card.captured, "usd", account=card.account)
        self.state, self.events, self.backups = None, [], []
        self.save(record_order(None, record.order, (), None, START))
        self.processes, self.proposals, self.disputes, self.trace = [], [], [], []
        self.reads_due = set()
        # What people did, kept apart from the ledger so that the promises can be checked against it.
        self.approved, self.called_unpaid, self.forgotten = {}, set(), set()

    @property
    def context(self):
        return Context(self.admin, self.now, frozenset({"stripe"}))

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
                    self.reads_due.add(event.payment)
        return self.state

    def attempt(self, refund_id):
        self.payer.attempt(self.state, refund_id, self.context)
        self.change("1001", lambda state, context: progress.advance(state, refund_id, context))

    def read(self, card):
        self.reads_due.discard(card.reference)
        try:
            self.payer.read("1001", card, thorough=bool(self.disputes))
        except ProviderUnavailable:
            self.reads_due.add(card.reference)

    def spawn(self, work, *arguments):
        self.processes.append(Process(lambda: work(*arguments)))

    def step(self, process):
        process.switch()
        if process.dead:
            self.processes.remove(process)

    def crash(self, process):
        self.processes.remove(process)
        process.throw()

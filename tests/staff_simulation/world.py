"""One order: the truth, the shop's list, the news that is on its way, and the real ledger."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache, reduce
from itertools import count
from typing import NamedTuple

from activities.payout import Payer
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.invariants import evolve_checked
from ledger.domain.payments import provider_sync
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.commands import Command
from ledger.domain.review import signed_commands
from ledger.domain.streams.administration import Administration, Context, PolicyPublished, Signer
from ledger.store.store import Change
from tests.domain.samples import ANY_STATUS, policy
from tests.staff_simulation import adapter, storefront
from tests.staff_simulation.oracle import Oracle
from tests.staff_simulation.provider import Provider
from tests.staff_simulation.told import Told
from tests.staff_simulation.truth import Entry, Money, Version

START = datetime(2026, 12, 10, 12, tzinfo=UTC)
SENIOR = Signer("sam", "senior", "key", False)


def _administration():
    rules = policy()
    for reason in rules["reasons"].values():
        reason["order_status"] = ANY_STATUS
    published = PolicyPublished(at=START, policy_version=0, policy=Policy.model_validate(rules), source="")
    return Administration("shop", (published,))


ADMINISTRATION = _administration()


class Setting(NamedTuple):
    """The ledger pays `stripe` itself, `paypal` by the shop's endpoint, and any other gateway by hand."""

    formats: tuple[str, ...]
    gateway: str
    total: int


@cache
def _new_order(setting, read):
    record = read(Version(0, START, setting.formats[0], (), ()), setting.gateway, setting.total)
    return reduce(evolve_checked, adapter.record(None, record, START), None)


class World:
    """Also the `Books` that the real payment steps write to."""

    read_order = staticmethod(storefront.read)

    def __init__(self, setting):
        self.formats, self.gateway, self.total = setting
        self.random, self.now, self.admin = random.Random(0), START, ADMINISTRATION
        self.payments, self.entries, self.on_its_way = [], [], []
        self.goods, self.instead_of = {}, {}  # what each of the ledger's refunds is really for
        self.told, self.provider = Told(), Provider(self)
        self.oracle = Oracle(self.payments, self.told)
        self.providers = {self.gateway: self.provider} if self.gateway in ("stripe", "paypal") else {}
        self.payer = Payer(self, self.providers)
        self.state, self.trace, self.faults = _new_order(setting, self.read_order), [], {}
        self.counts, self.doubted, self.questioned = Counter(), set(), set()
        self._numbers, self._records, self._asked_at = count(1), {}, {}

    def number(self):
        return next(self._numbers)

    def say(self, words):
        self.trace.append(words)

    def complain(self, promise, complaint):
        if complaint and promise not in self.faults:
            self.faults[promise] = complaint
            self.say(f"BROKEN: {complaint}")

    def take_step(self, move):
        move(self)

    # The truth

    def in_the_dashboard(self, amount):
        """Whether staff pay this at the provider, and not in cash."""
        return self.gateway == "stripe" and self.provider.has_room_for(amount) and self.random.random() < 0.5

    def pay(self, amount, at_provider=False, **facts):
        reference = f"{'re' if at_provider else 'cash'}_{self.number()}"
        self.payments.append(Money(reference, amount, self.now, at_provider=at_provider, **facts))
        return self.payments[-1]

    def pay_leg(self, refund_id, leg_id, amount, **facts):
        purpose = {"goods": self.goods[refund_id], "instead_of": self.instead_of.get(refund_id)}
        origin = {"refund_id": refund_id, "leg_id": leg_id, "asked_at": self._asked_at[leg_id]}
        money = self.pay(amount, **origin, **purpose, **facts)
        self.say(f"{money.reference} pays {amount} for {refund_id}")
        return money

    def payment_for(self, leg_id):
        return next((money for money in self.payments if money.leg_id == leg_id), None)

    # The shop

    @property
    def unlisted_total(self):
        return self.total - sum(entry.money.amount for entry in self.entries)

    def list_in_shop(self, money, **details):
        """Shops refuse to list more than the order's total."""
        if money.amount <= self.unlisted_total:
            entry = Entry(self.number(), money, self.now, **details)
            self.entries.append(entry)
            self.say(f"the shop lists {money.reference} as entry {entry.number} {details}")
            self.export()

    def export(self):
        pending = tuple(entry for entry in self.entries if entry.money.status == "pending")
        format = self.random.choice(self.formats)
        self.publish(Version(self.number(), self.now, format, tuple(self.entries), pending))

    def publish(self, version):
        if self.random.random() < 0.5:
            self.deliver(version)
        else:
            self.on_its_way.append(version)

    # News for the ledger: a version of the order, or a snapshot of the provider

    def deliver(self, news):
        self.say(f"the ledger gets {describe(news)}")
        self.note_told(news)
        self.save(self.events_for(self.state, news))

    def note_told(self, news):
        if isinstance(news, Version):
            self.told.of_version(news)
        else:
            for money, status in news.statuses.items():
                self.told.of_reading(money, status)

    def events_for(self, state, news):
        if not isinstance(news, Version):
            return provider_sync.record_snapshot(state, self.provider.reading(news), news.at, self.context)
        return adapter.record(state, self.record_of(news), self.now)

    def record_of(self, version):
        if version not in self._records:
            self._records[version] = self.read_order(version, self.gateway, self.total)
        return self._records[version]

    # The ledger

    @property
    def context(self):
        return Context(self.admin, self.now, frozenset(self.providers))

    @property
    def open_legs(self):
        legs = (leg for refund in self.state.refunds.values() for leg in refund.legs)
        return {leg.plan.leg_id for leg in legs if leg.is_open}

    def clock(self):
        return self.now

    def change(self, order_id, rule):
        context = self.context
        events = rule(self.state, context)
        self.save(events)
        return Change(self.state, events, context)

    def sign(self, action, refund_id, **fields):
        amount = self.state.refunds[refund_id].amount
        command = Command(action=action, refund_id=refund_id, amount=amount, **fields)
        token = signed_commands.Token(
            f"token-{self.number()}", SENIOR, self.now + timedelta(hours=1), command
        )
        outcome, events = signed_commands.present(self.state, refund_id, token, self.context)
        self.say(f"a person signs {action} {refund_id} {fields or ''}: {outcome.refusal or 'accepted'}")
        self.save(events)
        return outcome

    def save(self, events):
        self.state = reduce(evolve_checked, events, self.state)
        if events:
            self.say(f"    {' '.join(type(event).__name__ for event in events)}")
        for event in events:
            self._watch(event)

    def _watch(self, event):
        if isinstance(event, e.RefundApproved):
            self.told.of_approval(event.refund_id, by_person=event.by is not None)
        elif isinstance(event, e.RefundRetried):
            self.told.of_retry(event.refund_id)
        elif isinstance(event, e.RefundRecalled):
            self.counts["recalls"] += 1
        elif isinstance(event, e.PayoutClaimed | e.PayoutRequested):
            refund_id, leg = event.refund_id, self.state.refunds[event.refund_id].leg(event.leg_id)
            goods = self.goods[refund_id]
            self._asked_at.setdefault(event.leg_id, self.now)
            under_its_key = leg.claims > 1 and self.gateway != "woocommerce"  # It has no keys.
            self.complain(
                "unseen", self.oracle.check_payout(refund_id, leg.plan.amount, goods, under_its_key)
            )


def describe(news):
    if isinstance(news, Version):
        entries = [f"{entry.number}{' pending' * (entry in news.pending)}" for entry in news.entries]
        entries += [f"{entry.number} failed" for entry in news.failed]
        return f"{news.format} version {news.number} with entries [{', '.join(entries)}]"
    refunds = ", ".join(f"{money.reference} {status}" for money, status in news.statuses.items())
    return f"the reading of {news.at:%d %H:%M} [{refunds}]"

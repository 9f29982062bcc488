"""One database transaction: lock, load, append, and keep everything derived in step."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple, TypeVar, cast

from eventsourcing.application import AggregateNotFoundError, Repository
from eventsourcing.persistence import EventStore

from ledger.domain.common.errors import InvariantBroken, NotFound, Unavailable
from ledger.domain.order_stream import discrepancies
from ledger.domain.order_stream.discrepancies import Orderless
from ledger.domain.order_stream.events import Event, PayoutClaimed, PayoutRequested, TierAssigned
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.provider import NO_TRAITS, Traits
from ledger.domain.past import shadow
from ledger.domain.past import stream as past
from ledger.domain.past.stream import Past
from ledger.domain.policy.policy_file import check_refund_methods
from ledger.domain.policy.rules import Customers
from ledger.domain.projections import notices
from ledger.domain.projections.bookings import evolve_and_book
from ledger.domain.streams import administration, customer
from ledger.domain.streams.administration import Administration, Context, PolicyPublished
from ledger.domain.streams.customer import Customer
from ledger.store import guards, outbox, personal, sync_queue
from ledger.store.batch import Batch
from ledger.store.connection import Connection
from ledger.store.mapper import MAPPER, Recorded
from ledger.store.past_rows import past_rows
from ledger.store.projections import booked_rows, changes, customer_rows, discrepancy_rows, order_rows
from ledger.store.recent import Recent, Subject
from ledger.store.recorder import Head, StreamRecorder
from ledger.store.streams import ADMIN, CUSTOMER, EXCEPTION, ORDER, PAST
from ledger.store.unreadable import Reading

S = TypeVar("S")
AdminCache = dict[Head, Administration]


class Saved(NamedTuple):
    before: OrderState | None
    after: OrderState
    events: Sequence[Event]


class Transaction:
    def __init__(
        self,
        connection: Connection,
        clock: Callable[[], datetime],
        providers: frozenset[str],
        cache: AdminCache,
        batch: Batch | None = None,
        traits: Mapping[str, Traits] | None = None,
    ) -> None:
        self._connection = connection
        self._batch = batch or Batch(connection)
        self.clock = clock
        self.last_saved: Saved | None = None
        self._providers = providers
        self._traits = dict.fromkeys(providers, NO_TRAITS) | dict(traits or {})
        self._admin_cache = cache
        self._recorder = StreamRecorder(self._batch)
        self._events: EventStore[str] = EventStore(MAPPER, self._recorder)
        self._repository: Repository[str] = Repository(self._events)

    def flush(self) -> Connection:
        """Sends the statements that `Store.write` has held back, and returns the connection for others.

        From now on nothing is held back, so that those others cannot overtake a lock or a save.
        """
        self._batch.stop_waiting()
        return self._connection

    @property
    def connection(self) -> Connection:
        """For `Store.read` and `Store.snapshot`, which hold nothing back. In `Store.write`, call `flush`.

        A caller that uses this in a write is still safe: without the flush, it could run before the BEGIN.
        """
        return self.flush()

    def lock(self, *streams: str) -> None:
        """Take turns on streams: a customer's before an order's, so that no two writers deadlock.

        Without the customer's lock, two first refunds on two orders would both count as the first.
        Without the order's, a hundred writers would collide and retry a hundred times. Without the
        share in the admin lock, a send could be claimed after `pause` had returned.
        """
        self._queue_locks(*streams)
        self._recorder.read_ahead(*streams[:2])

    def lock_for_a_proposal(self, subject: Subject) -> Recent:
        """All that a decision reads comes back with the locks."""
        streams = (CUSTOMER + subject.customer_id, ORDER + subject.order_id)
        self._queue_locks(*streams)
        last_seen = [admin.policy.customers for admin in self._admin_cache.copy().values() if admin.policies]
        recent = Recent(self._batch, subject, last_seen[0] if last_seen else Customers(), self.clock().date())
        self._recorder.read_ahead(*streams)
        return recent

    def _queue_locks(self, *streams: str) -> None:
        locks = "".join(
            f", pg_advisory_xact_lock(hashtextextended(${n + 1}, 0))" for n in range(len(streams))
        )
        self._batch.add(
            f"SELECT pg_advisory_xact_lock_shared(hashtextextended('{ADMIN}', 0)){locks}", *streams
        )

    def lock_administration(self) -> None:
        self._batch.add("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", ADMIN)
        self._recorder.read_ahead()

    @cached_property
    def context(self) -> Context:
        """First use it after the locks, so that times rise along each stream."""
        admin = self.administration()
        if admin is None:
            raise Unavailable("The database holds no ledger yet. Run `refund-ledger migrate`.")
        # Even on a host whose clock is slow, nothing may be recorded into a month that is closed.
        after_closes = (closed.at + timedelta(microseconds=1) for closed in admin.closings.values())
        return Context(admin, max([self.clock(), *after_closes]), self._providers, traits=self._traits)

    def administration(self) -> Administration | None:
        # Every decision needs it and it rarely changes. Keyed by hash, the cache survives a restore.
        head = self._recorder.admin_head()
        if cached := self._admin_cache.get(head):
            self._recorder.heads[ADMIN] = head
            return cached
        admin = self._cached_administration_caught_up() or self._load(ADMIN, administration.evolve)
        if admin is not None:
            self._admin_cache.clear()
            self._admin_cache[self._recorder.heads[ADMIN]] = admin
        return admin

    def _cached_administration_caught_up(self) -> Administration | None:
        """The stream gains a draw each day, and decisions hold their locks while it is read."""
        for head, admin in self._admin_cache.copy().items():
            if (news := self._recorder.events_after(ADMIN, head)) is not None:
                records = map(MAPPER.to_domain_event, news)
                return _fold(ADMIN, administration.evolve, admin, records, head.version)
        return None

    def customer(self, customer_id: str) -> Customer:
        return self._load(CUSTOMER + customer_id, customer.evolve) or Customer()

    def orderless(self, discrepancy_id: str) -> Orderless:
        return self._load(EXCEPTION + discrepancy_id, discrepancies.evolve) or Orderless()

    def past(self, order_id: str) -> Past:
        return self._load(PAST + order_id, past.evolve) or Past()

    def find_order(self, order_id: str) -> OrderState | None:
        return self._load(ORDER + order_id, evolve)

    def order(self, order_id: str) -> OrderState:
        state = self.find_order(order_id)
        if state is None:
            raise NotFound(f"No order {order_id!r}.")
        return state

    def has_order(self, order_id: str) -> bool:
        query = "SELECT 1 FROM ledger.events WHERE stream = $1 LIMIT 1"
        return bool(self._batch.ask(query, ORDER + order_id))

    def require_readable(self, stream: str) -> None:
        steps: dict[str, Callable[[Any, Event], object]] = {
            ORDER: evolve,
            CUSTOMER: customer.evolve,
            EXCEPTION: discrepancies.evolve,
            PAST: past.evolve,
            ADMIN: administration.evolve,
        }
        for prefix, step in steps.items():
            if stream.startswith(prefix):
                self._load(stream, step)

    def order_of(self, refund_id: str) -> str:
        for (order_id,) in self._batch.ask(
            "SELECT order_id FROM ledger.refunds WHERE refund_id = $1", refund_id
        ):
            return str(order_id)
        raise NotFound(f"No refund {refund_id!r}.")

    def paid_another_order(self, order_id: str, method: str, reference: str) -> bool:
        """Whether the payout with this reference did. Whoever asks the same waits until this commits.

        Call it after the order's lock, and for one reference only, so that no two writers deadlock.
        """
        lock = f"reference:{method}:{reference}"
        self._batch.add("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", lock)
        query = "SELECT 1 FROM ledger.receipts WHERE reference = $1 AND method = $2 AND order_id <> $3"
        return bool(self._batch.ask(query, reference, method, order_id))

    def version(self, stream: str) -> int:
        return self._recorder.heads.get(stream, Head()).version

    def save_administration(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, PolicyPublished):
                check_refund_methods(event.policy, self._traits)
        last_draw = self.context.admin.autonomy.last_audit if self.version(ADMIN) else None
        self._append(ADMIN, events)
        self._batch.write(outbox.add(notices.for_administration(events, last_draw), self.version(ADMIN)))

    def save_customer(self, customer_id: str, before: Customer, events: Sequence[Event]) -> None:
        if events:
            stream, after = CUSTOMER + customer_id, reduce(customer.evolve, events, before)
            self._append(stream, events)
            self._batch.write(
                *changes(customer_rows(customer_id, before), customer_rows(customer_id, after)),
                outbox.add(notices.for_customer(customer_id, after, events), self.version(stream)),
            )

    def save_orderless(self, discrepancy_id: str, before: Orderless, events: Sequence[Event]) -> None:
        stream = EXCEPTION + discrepancy_id
        self._append(stream, events)
        self._batch.write(
            *changes({}, discrepancy_rows(stream, None, reduce(discrepancies.evolve, events, before))),
            outbox.add(notices.for_finance(None, events), self.version(stream)),
        )

    def save_past(self, order_id: str, before: Past, events: Sequence[Event]) -> None:
        stream, after = PAST + order_id, reduce(past.evolve, events, before)
        self._append(stream, events)
        self._batch.write(*changes(past_rows(stream, before), past_rows(stream, after)))

    def save_order(
        self, before: OrderState | None, events: Sequence[Event], details: personal.Sealed | None = None
    ) -> OrderState:
        """`details` is personal data that one of the events holds the digest of."""
        version = self.version(ORDER + before.order.order_id) if before else 0
        booked = evolve_and_book(before, events, version)
        after = booked.state
        assert after is not None
        if not events:
            return after
        order_id, self.last_saved = after.order.order_id, Saved(before, after, events)
        policy = self.context.policy if after.refunds else None  # Only a refund's notice has a message.
        decided = self.past(order_id) if before and shadow.has_news(before, after) else Past()
        if any(isinstance(event, PayoutClaimed | PayoutRequested) for event in events):
            self.require_readable(CUSTOMER + after.order.customer_id)
        if any(isinstance(event, PayoutRequested) for event in events):
            # News of a refund made elsewhere may be held up by it. A worker would find out as it read first.
            self.require_readable(PAST + order_id)
        # First, so that any other writer of this order has been waited for, or has caused a conflict.
        self._append(ORDER + order_id, events)
        self._batch.write(
            *changes(order_rows(before) if before else {}, booked_rows(booked)),
            outbox.add(notices.for_order(before, after, events, policy), self.version(ORDER + order_id)),
            *personal.keeping(after.order.customer_id, details),
            guard=guards.room_for_holds(order_id, events),
        )
        if before and decided.decisions:
            self.save_past(order_id, decided, shadow.learn(decided, before, after, events[-1].at))
        personal.follow_quotes(self._batch, after, events)
        sync_queue.follow_up(self._batch, order_id, events, self._traits)
        if any(isinstance(event, TierAssigned) for event in events):
            # Last, because every auto refund in a currency waits on this one row until the commit.
            guards.spend_auto_budget(self._batch, after, events, self.context)
        return after

    def expect_growth(self) -> None:
        """The planner cannot see an import fill the tables, and would scan what it takes to be small."""
        self._batch.add("SET LOCAL enable_seqscan = off")
        self._batch.add("DISCARD PLANS")

    def forget(self, stream: str) -> None:
        """Lets a long import stay in flat memory."""
        self._recorder.heads.pop(stream, None)

    def _append(self, stream: str, events: Sequence[Event]) -> None:
        if events:
            first = self.version(stream) + 1
            self._events.put(
                [Recorded(stream, version, event) for version, event in enumerate(events, first)]
            )

    def _load(self, stream: str, step: Callable[[S | None, Event], S]) -> S | None:
        fold: Callable[[Any, Any], Any] = partial(_fold, stream, step)
        try:
            return cast(S, self._repository.get(stream, projector_func=fold))
        except AggregateNotFoundError:
            return None


def _fold(
    stream: str,
    step: Callable[[S | None, Event], S],
    state: S | None,
    records: Iterable[Recorded],
    after: int = 0,
) -> S | None:
    with Reading(stream):
        for version, record in enumerate(records, start=after + 1):
            if record.originator_version != version:
                raise InvariantBroken(f"event {version} is missing")
            state = step(state, record.event)
    return state

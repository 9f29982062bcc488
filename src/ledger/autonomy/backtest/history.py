"""Walks the record in time order. An order is in memory only from its first proposal to its last."""

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache, partial, reduce
from heapq import merge
from typing import NamedTuple

from ledger.autonomy.backtest.replay import Links, Replay
from ledger.autonomy.backtest.rulings import Opinion, Ruling, Trial
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.order_stream.state import OrderState
from ledger.domain.policy.rules import Policy
from ledger.store import marks
from ledger.store.connection import Connection
from ledger.store.queries import backtests, event_log, refunds
from ledger.store.roles import may_read_personal_data
from ledger.store.streams import ADMIN, CUSTOMER, ORDER
from ledger.store.transaction import Transaction
from ledger.store.unreadable import STRICT, Reading, Skipping


class _News(NamedTuple):
    stream: str
    event: e.Event


def trials(
    snapshot: Transaction, draft: Policy, against: Policy | None, until: datetime, skipping: Skipping = STRICT
) -> Iterator[Trial]:
    """Every proposal made before `until`. With no policy `against`, the old rulings are those recorded."""
    strikes = event_log.strikes_and_unflaggings(snapshot.connection)
    return _replay(
        snapshot, draft, against, refunds.proposals_before(snapshot.connection, until), strikes, skipping
    )


def latest_trials(
    snapshot: Transaction, draft: Policy, against: Policy, count: int, skipping: Skipping = STRICT
) -> list[Trial]:
    """The last `count` proposals. Of earlier ones, only those on the same orders are replayed."""
    strikes = backtests.strikes_on_latest_customers(snapshot.connection, count)
    proposals = backtests.proposals_on_latest_orders(snapshot.connection, count)
    return list(deque(_replay(snapshot, draft, against, proposals, strikes, skipping), maxlen=count))


def _replay(
    snapshot: Transaction,
    draft: Policy,
    against: Policy | None,
    proposals: Iterable[tuple[datetime, str, bool]],
    strikes: Sequence[event_log.Entry],
    skipping: Skipping,
) -> Iterator[Trial]:
    connection, ledger_id = snapshot.connection, snapshot.context.admin.ledger_id
    links = _links(connection)
    new = Replay(draft, ledger_id, links)
    old = Replay(against, ledger_id, links) if against else None
    replays = [new, old] if old else [new]
    opened, first_policy, *administered = _events(connection, ADMIN)
    for replay in replays:
        replay.administer(opened)
        replay.administer(first_policy)
    news = _news(strikes, administered, skipping)
    orders: dict[str, _Order] = {}
    for at, order_id, is_last in proposals:
        while news and news[0].event.at <= at:
            _tell(replays, news.popleft())
        if order_id not in orders:
            with skipping:
                events = _events(connection, ORDER + order_id)
                with Reading(ORDER + order_id):  # All of it, before any of it has counted in a replay.
                    reduce(evolve, events, None)
                orders[order_id] = _Order(order_id, events)
        if order_id not in orders:
            continue
        proposed, currency, sequel = orders[order_id].next_proposal(replays)
        yield Trial(
            at=proposed.at,
            order_id=order_id,
            request_id=proposed.request.request_id,
            refund_id=proposed.refund_id,
            currency=currency,
            old=old.decide(order_id, proposed, sequel) if old else Ruling.recorded_in(sequel),
            new=new.decide(order_id, proposed, sequel),
            opinion=Opinion.recorded_in(sequel),
        )
        if is_last:
            del orders[order_id]
            for replay in replays:
                replay.forget(order_id)


class _Order:
    """An order's stream, read up to one proposal at a time."""

    def __init__(self, order_id: str, events: Sequence[e.Event]) -> None:
        self._order_id, self._unread = order_id, deque(events)
        self._state: OrderState | None = None
        self._sequels: defaultdict[str, list[e.Event]] = defaultdict(list)
        for event in events:
            if isinstance(event, e.RefundEvent):
                self._sequels[event.refund_id].append(event)

    def next_proposal(self, replays: Sequence[Replay]) -> tuple[e.RefundProposed, str, list[e.Event]]:
        """Brings the replays up to it. It comes with its currency, and all that became of it."""
        while True:
            event, before = self._unread.popleft(), self._state
            self._state = evolve(before, event)
            if isinstance(event, e.RefundProposed):
                return event, self._state.order.currency, self._sequels.pop(event.refund_id)
            for replay in replays:
                replay.follow_order(self._order_id, before, event)


def _links(connection: Connection) -> Links:
    """Marks are personal data, so a backtest by finance's role links nobody."""
    if not may_read_personal_data(connection):
        return lambda *_: ()
    # Both replays ask the same, one after the other.
    return lru_cache(maxsize=1)(partial(marks.linked_customers, connection))


def _events(connection: Connection, stream: str) -> list[e.Event]:
    return [entry.event for entry in event_log.entries_of(connection, stream)]


def _news(
    strikes: Sequence[event_log.Entry], administered: Sequence[e.Event], skipping: Skipping
) -> deque[_News]:
    """What bears on a decision and is in no order's stream."""
    customers: list[_News] = []
    for entry in strikes:
        with skipping:
            customers.append(_News(entry.stream, entry.event))
    customers.sort(key=_time)
    return deque(merge((_News(ADMIN, event) for event in administered), customers, key=_time))


def _time(news: _News) -> datetime:
    return news.event.at


def _tell(replays: Sequence[Replay], news: _News) -> None:
    for replay in replays:
        if news.stream == ADMIN:
            replay.administer(news.event)
        else:
            replay.follow_customer(news.stream.removeprefix(CUSTOMER), news.event)

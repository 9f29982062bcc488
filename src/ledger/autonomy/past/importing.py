"""Taking a shop's past decisions as evidence, and taking them back."""

import secrets
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial, reduce

from ledger.autonomy.past.rehearsal import Asked, Rehearsal
from ledger.domain.common import ids
from ledger.domain.common.errors import BadInput, NotFound, naming
from ledger.domain.external_refunds.records import ListedRefund
from ledger.domain.order_stream.events import Event
from ledger.domain.order_stream.state import OrderState
from ledger.domain.past import stream
from ledger.domain.past.formats import PastCase
from ledger.domain.past.outcomes import follow
from ledger.domain.past.shadow import ANSWERED_WITHIN
from ledger.domain.past.stream import SHADOW, BatchWithdrawn, DecisionRehearsed, DecisionReported, Past
from ledger.domain.requests.request import ModelFindings, Request
from ledger.domain.streams.administration import Context, require_admin
from ledger.services import Ledger
from ledger.store.queries import past_decisions
from ledger.store.store import Store
from ledger.store.transaction import Transaction


@dataclass
class Imported:
    """`import_id` is None if nothing was new. `decision_ids` are all the file's, new or not."""

    import_id: str | None = None
    new: int = 0
    known: int = 0
    outcomes: int = 0
    decision_ids: set[str] = field(default_factory=set)


def import_decisions(ledger: Ledger, cases: Sequence[PastCase], by: str | None = None) -> Imported:
    """All or nothing. Like an import of orders it takes no lock, and relies on the streams' versions."""
    findings = [ledger.screener.findings(case.proposal) for case in cases]
    batch = f"imp_{secrets.token_hex(6)}"
    try:
        return ledger.store.write(lambda transaction: _Import(transaction, batch, by).run(cases, findings))
    except BadInput as error:
        raise BadInput(f"{error}\nNothing was imported.") from None


def withdraw(store: Store, batch: str, by: str) -> int:
    """Returns how many decisions are no longer evidence. Their events stay."""
    return store.write(partial(_withdraw, batch=batch, by=by))


def _withdraw(transaction: Transaction, batch: str, by: str) -> int:
    require_admin(transaction.context.admin, by)
    order_ids = past_decisions.orders_in_batch(transaction.flush(), batch)
    if not order_ids:
        raise NotFound(f"No import {batch!r} stands. `autonomy imports` lists those that do.")
    withdrawn, count = BatchWithdrawn(at=transaction.context.now, batch=batch, by=by), 0
    for order_id in order_ids:
        past = transaction.past(order_id)
        count += sum(each.rehearsed.batch == batch for each in past.decisions.values())
        transaction.save_past(order_id, past, [withdrawn])
    return count


class _Import:
    def __init__(self, transaction: Transaction, batch: str, by: str | None) -> None:
        self._transaction, self._context = transaction, transaction.context
        self._batch, self._by = batch, by
        self._before: dict[str, Past] = {}
        self._after: dict[str, Past] = {}
        self._events: dict[str, list[Event]] = {}
        self._result = Imported()

    def run(self, cases: Sequence[PastCase], findings: Sequence[ModelFindings | None]) -> Imported:
        transaction = self._transaction
        transaction.expect_growth()
        customers = {case.order.customer_id for case in cases}
        known = past_decisions.orders_of_customers(transaction.flush(), customers)
        for order_id in sorted({*known, *(case.order.order_id for case in cases)}):
            self._before[order_id] = self._after[order_id] = transaction.past(order_id)
        new: dict[str, tuple[str, Asked]] = {}
        keys = []
        for case, found in zip(cases, findings, strict=True):
            with naming(case.where):
                keys.append(self._admit(case, found, new))
        self._rehearse(new)
        for case, key in zip(cases, keys, strict=True):
            self._add_outcomes(case, key)
        for order_id, events in sorted(self._events.items()):
            transaction.save_past(order_id, self._before[order_id], events)
        self._result.import_id = self._batch if self._events else None
        self._result.decision_ids = set(keys)
        self._result.new, self._result.known = len(new), len(cases) - len(new)
        return self._result

    def _admit(self, case: PastCase, found: ModelFindings | None, new: dict[str, tuple[str, Asked]]) -> str:
        """Returns the id of the decision that the line is of, and adds it to `new` if it is."""
        _check_times(case, self._context.now)
        asked, past = _as_asked(case, found, self._context), self._before[case.order.order_id]
        key = asked.request.request_id
        if key not in past.decisions:
            _require_unseen(asked, past, self._transaction.find_order(case.order.order_id))
        if key in past.decisions and past.decisions[key].reported != case.person:
            batch = past.decisions[key].rehearsed.batch
            raise BadInput(f"decision: {batch} has another decision or amount for it. Withdraw that first.")
        if key in new and new[key][1].person != case.person:
            raise BadInput(f"decision: {new[key][0]} has another decision or amount for the same request")
        if key not in past.decisions:
            new.setdefault(key, (case.where, asked))
        return key

    def _rehearse(self, new: dict[str, tuple[str, Asked]]) -> None:
        """Earlier imports of the same customers are decided again, only for what they leave behind."""
        if not new:
            return
        rehearsal, now = Rehearsal(self._context.admin), self._context.now
        for where, asked in sorted([*self._imported_before(), *new.values()], key=lambda each: each[1].at):
            with naming(where):
                answer, facts = rehearsal.decide(asked)
            if (key := asked.request.request_id) in new:
                rehearsed = DecisionRehearsed(
                    at=now,
                    decision_id=key,
                    batch=self._batch,
                    asked_at=asked.at,
                    order=asked.order,
                    request=asked.request,
                    facts=facts,
                    answer=answer,
                    policy_version=self._context.admin.policy_version,
                    listed=asked.listed,
                    listed_total=asked.listed_total,
                    by=self._by,
                )
                reported = DecisionReported(at=now, decision_id=key, answer=asked.person, by=self._by)
                self._add(asked.order.order_id, [rehearsed, reported])

    def _imported_before(self) -> Iterator[tuple[str, Asked]]:
        for past in self._before.values():
            for old, person, _ in past.decisions.values():
                if old.batch != SHADOW and person:
                    asked = Asked(old.asked_at, old.order, old.listed, old.listed_total, old.request, person)
                    yield f"{old.batch}, order {old.order.order_id!r}", asked

    def _add_outcomes(self, case: PastCase, key: str) -> None:
        order_id, now = case.order.order_id, self._context.now
        for outcome in case.outcomes:
            if events := follow(self._after[order_id], key, outcome.kind, outcome.at, now, self._batch):
                self._add(order_id, events)
                self._result.outcomes += 1

    def _add(self, order_id: str, events: Sequence[Event]) -> None:
        self._events.setdefault(order_id, []).extend(events)
        self._after[order_id] = reduce(stream.evolve, events, self._after[order_id])


def _require_unseen(asked: Asked, past: Past, state: OrderState | None) -> None:
    """A shop's export also lists the ledger's own refunds, which would then pass for people's judgements."""

    def is_the_same(request: Request, at: datetime) -> bool:
        return abs(at - asked.at) < ANSWERED_WITHIN and request.is_about_the_same(asked.request)

    for seen in (each.rehearsed for each in past.in_shadow):
        if is_the_same(seen.request, seen.asked_at):
            raise BadInput(f"proposal: shadow mode has it as {seen.decision_id}. Use `shadow record` for it.")
    for refund in state.refunds.values() if state else ():
        if refund.stage != "blocked" and is_the_same(refund.request, refund.proposed_at):
            raise BadInput(f"proposal: the ledger decided it as {refund.refund_id}. Leave this line out.")


def _check_times(case: PastCase, now: datetime) -> None:
    if case.at > now:
        raise BadInput(f"at: {case.at:%Y-%m-%d %H:%M} UTC is in the future")
    if case.at < case.order.placed_at:
        raise BadInput(f"at: {case.at:%Y-%m-%d %H:%M} UTC is before the order was placed")
    for number, outcome in enumerate(case.outcomes):
        if outcome.at and not case.at <= outcome.at <= now:
            problem = "in the future" if outcome.at > now else "before the decision"
            raise BadInput(f"outcomes.{number}.at: {outcome.at:%Y-%m-%d %H:%M} UTC is {problem}")


def _as_asked(case: PastCase, found: ModelFindings | None, context: Context) -> Asked:
    """An export lists the very refund that was decided, so those from `at` on are left out."""
    order, refunds = case.order, case.order.refunds or ()
    later = [refund for refund in refunds if refund.at and refund.at >= case.at]
    listed = tuple(ListedRefund(**dict(refund)) for refund in refunds if refund not in later)
    total = order.refunded_total and max(0, order.refunded_total - sum(refund.amount for refund in later))
    request = case.proposal.as_request("", context.policy, None).with_findings(found)
    named = {"request_id": _identity(order.order_id, case.at, request), "conversation_id": None}
    return Asked(case.at, order.order, listed, total, request.model_copy(update=named), case.person)


def _identity(order_id: str, at: datetime, request: Request) -> str:
    """From what was asked and when, since a shop's export may number its lines afresh each time."""
    items = sorted(f"{item.quantity} {item.line_id}" for item in request.items)
    asked = (request.reason.casefold(), str(request.shipping), str(request.amount), *items)
    return ids.derive("pd", order_id, at.isoformat(), *asked)

"""Refunds that exist: looking them up, letting time pass, and people's signed commands."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from typing import Any, Literal, NamedTuple

from ledger.domain.common.errors import BadInput, NotFound, Refused
from ledger.domain.order_stream.events import CommandAccepted, Event, RefundExecuted
from ledger.domain.order_stream.refund import Outcome
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Item
from ledger.domain.orders.provider import MANUAL, NamedItem
from ledger.domain.payments import deadlines, replacements, sending
from ledger.domain.requests.commands import Command
from ledger.domain.review import signed_commands
from ledger.domain.streams.administration import Signer
from ledger.services.orders import Orders
from ledger.services.refund_view import RefundView
from ledger.store import personal, wake_ups
from ledger.store.projections import RefundRow
from ledger.store.queries import refunds, search
from ledger.store.roles import may_read_personal_data
from ledger.store.store import Store
from ledger.store.streams import CUSTOMER, ORDER, PAST
from ledger.store.transaction import Transaction
from ledger.store.unreadable import STRICT, Skipping
from ledger.tokens import read_command

PAGE = 1_000
_RMA = re.compile("rma-([0-9a-f]{12})")

Decided = tuple[Outcome, list[Event]]


class ManualPayout(NamedTuple):
    """To `send` is to ship the `items` and pay nothing. The `amount` is then only their value."""

    refund_id: str
    leg_id: str
    order_id: str
    customer_id: str
    method: str
    payment: str
    amount: int
    currency: str
    warning: str | None
    action: Literal["pay", "send"]
    items: tuple[NamedItem, ...]
    pay_by: datetime | None
    is_due_soon: bool


class Page(NamedTuple):
    """`skipped` has the ids of its refunds that cannot be read. `last` is set if more follow."""

    views: list[RefundView]
    skipped: list[str]
    last: str | None


def due_first(rows: Iterable[RefundRow]) -> list[RefundRow]:
    """Those that are due soon come first, by their dates. The rest keep their order."""
    return sorted(rows, key=lambda row: (0, row.pay_by) if row.is_due_soon else (1,))


class Refunds:
    def __init__(self, store: Store, orders: Orders | None = None) -> None:
        self._store = store
        self._orders = orders or Orders(store)

    def get(self, refund_id: str) -> RefundView:
        with self._store.read() as transaction:
            return RefundView(
                transaction.order(transaction.order_of(refund_id)), refund_id, transaction.context
            )

    def each(
        self, rows: Iterable[RefundRow], skipping: Skipping = STRICT
    ) -> Iterator[tuple[RefundRow, RefundView]]:
        for row in rows:
            view = None
            with skipping:
                view = self.get(row.refund_id)
            if view:
                yield row, view

    def details(self, view: RefundView) -> dict[str, Any]:
        """The agent's summary, the customer's words and the evidence."""
        return self.reveal(view.refund.request.details)

    def reveal(self, digest: str | None) -> dict[str, Any]:
        """The words that an event holds the digest of, unless they were erased."""
        with self._store.connection() as connection:
            return personal.reveal(connection, digest) if may_read_personal_data(connection) else {}

    def held_up_by_a_pause(self) -> list[RefundRow]:
        return [row for row in self.find(is_open=True) if row.queue not in ("review", "goods")]

    def find(self, **wanted: str | bool | None) -> Iterator[RefundRow]:
        """Oldest first, a page at a time. Each keyword is a column of `RefundRow`; None means any."""
        filters = {column: value for column, value in wanted.items() if value is not None}
        after: RefundRow | None = None
        while True:
            with self._store.connection() as connection:
                rows = refunds.oldest_first(connection, filters, after, PAGE)
            yield from rows
            if len(rows) < PAGE:
                return
            after = rows[-1]

    def page(self, filters: Mapping[str, str], after: str | None, limit: int) -> Page:
        """Oldest first, from after the refund `after`.

        One snapshot, so that each refund is shown in the state for which it was chosen.
        """
        with self._store.snapshot() as transaction:
            last = search.refunds_named(transaction.connection, [after]) if after else []
            if after and not last:
                raise BadInput("after: is not a cursor of this ledger")
            rows = refunds.oldest_first(transaction.connection, filters, last[0] if last else None, limit + 1)
            context, skipping, views = transaction.context, self._store.skipping(), []
            for row in rows[:limit]:
                with skipping:
                    views.append(RefundView(transaction.order(row.order_id), row.refund_id, context))
        skipped = [row.refund_id for row in rows[:limit] if ORDER + row.order_id in skipping.streams]
        return Page(views, skipped, rows[limit - 1].refund_id if len(rows) > limit else None)

    def providers_in_use(self) -> set[str]:
        """Those that have ever been given a leg."""
        with self._store.connection() as connection:
            return refunds.providers_given_a_leg(connection) - {MANUAL}

    def by_rma(self, rma: str) -> str:
        for view in self._returns(rma):
            if view.refund.queue == "goods":
                return view.refund_id
        raise NotFound(f"No refund awaits goods under {rma!r}.")

    def get_return(self, rma: str) -> RefundView:
        """Whatever has become of it."""
        for view in self._returns(rma):
            return view
        raise NotFound(f"No return {rma!r}.")

    def _returns(self, rma: str) -> list[RefundView]:
        match = _RMA.fullmatch(rma.lower())
        with self._store.connection() as connection:
            rows = search.refunds_ending(connection, match[1]) if match else []
        return [view for row in rows if (view := self.get(row.refund_id)).refund.rma]

    def to_pay_by_hand(
        self, rows: Iterable[RefundRow], skipping: Skipping = STRICT
    ) -> Iterator[tuple[RefundRow, RefundView]]:
        """Nobody is asked to pay what a worker would not, or while news of the order may be held up."""
        for row, view in self.each(rows, skipping):
            is_readable = False
            with skipping, self._store.read() as transaction:
                transaction.require_readable(CUSTOMER + row.customer_id)
                transaction.require_readable(PAST + row.order_id)
                is_readable = True
            if is_readable:
                yield row, view

    def manual_payouts(self, skipping: Skipping = STRICT) -> Iterator[ManualPayout]:
        waiting = due_first(chain(self.find(queue="payout"), self.find(queue="stuck")))
        for row, view in self.to_pay_by_hand(waiting, skipping):
            caution = sending.caution(view.state, view.refund)
            warning = "paused" if view.context.admin.paused else caution.code if caution else None
            for plan in (leg.plan for leg in view.refund.legs if leg.status == "awaiting_payout"):
                yield ManualPayout(
                    row.refund_id,
                    plan.leg_id,
                    row.order_id,
                    row.customer_id,
                    view.state.method_of(plan),
                    plan.payment,
                    plan.amount,
                    row.currency,
                    warning,
                    "send" if view.refund.is_replacement else "pay",
                    replacements.sent_with(view.state.order, view.refund, plan),
                    row.pay_by,
                    row.is_due_soon,
                )

    def announce_owed_that_are_due(self, skipping: Skipping = STRICT) -> None:
        """A refund that has failed has no workflow to watch its date."""
        horizon = self._store.clock() + deadlines.DUE_SOON
        for row in self.find(queue="owed", is_due_soon=False):
            if row.pay_by and row.pay_by <= horizon:
                with skipping:
                    self.advance(row.refund_id)

    def advance(self, refund_id: str) -> RefundView:
        def work(transaction: Transaction) -> RefundView:
            state = _open(transaction, refund_id)
            events = deadlines.advance(state, refund_id, transaction.context)
            return RefundView(transaction.save_order(state, events), refund_id, transaction.context)

        return self._store.write(work)

    def rehearse(self, view: RefundView, signer: Signer, command: Command) -> RefundView:
        """What the command would do, so that the person can be asked first."""
        return replace(view, state=signed_commands.rehearse(view.state, signer, command, view.context))

    def present(self, refund_id: str, token: str) -> tuple[Outcome, RefundView]:
        return self._command(
            refund_id, lambda transaction, state, seen: _decide(transaction, state, refund_id, token, seen)
        )

    def receive(self, refund_id: str, items: Sequence[Item], by: str) -> tuple[Outcome, RefundView]:
        """The command `receive`, from a warehouse. The caller has established which one it is."""
        return self._command(
            refund_id, lambda transaction, state, _: _receive(transaction, state, refund_id, items, by)
        )

    def _command(
        self, refund_id: str, decide: Callable[[Transaction, OrderState, int | None], Decided]
    ) -> tuple[Outcome, RefundView]:
        seen = None
        if self._orders.has_source:
            # A review can take days, and no reading comes between an approval and a payout by hand.
            before = self.get(refund_id).state
            self._orders.refresh(before.order.order_id)
            seen = before.external.revision  # Nobody has been shown what that has just brought.

        def work(transaction: Transaction) -> tuple[Outcome, RefundView]:
            state = _open(transaction, refund_id)
            outcome, events = decide(transaction, state, seen)
            for event in events:
                if isinstance(event, CommandAccepted):
                    wake_ups.add(transaction.flush(), refund_id, event.token_id)
            return outcome, RefundView(transaction.save_order(state, events), refund_id, transaction.context)

        return self._store.write(work)


def _open(transaction: Transaction, refund_id: str) -> OrderState:
    order_id = transaction.order_of(refund_id)
    transaction.lock(ORDER + order_id)
    return transaction.order(order_id)


def _receive(
    transaction: Transaction, state: OrderState, refund_id: str, items: Sequence[Item], by: str
) -> Decided:
    context, amount = transaction.context, state.refunds[refund_id].amount
    command = Command(action="receive", refund_id=refund_id, amount=amount, items=tuple(items))
    # The same report, sent again after a lost answer, is the same command.
    report = ascii((by, sorted((item.line_id, item.quantity) for item in items)))
    token_id = f"receipt:{hashlib.sha256(report.encode()).hexdigest()[:32]}"
    token = signed_commands.Token(
        token_id, context.admin.signers[by], datetime.max.replace(tzinfo=UTC), command
    )
    outcome, events = signed_commands.present(state, refund_id, token, context)
    if outcome.refusal is None:
        return outcome, events
    # A warehouse cannot sign afresh, so a refusal must not use up the report: a later try may be in order.
    refusal = Refused(outcome.refusal, outcome.message)
    return signed_commands.refuse(
        state.refunds[refund_id], f"{token_id}:{refusal.code}", by, refusal, context
    )


def _decide(
    transaction: Transaction, state: OrderState, refund_id: str, token: str, seen: int | None
) -> Decided:
    context = transaction.context
    try:
        signer, console, claims = read_command(token, context.admin)
        if claims.command.refund_id != refund_id:
            raise Refused("wrong_refund", "The token was signed for another refund.")
    except Refused as refusal:
        # A forger could copy a real token's id, so this one is known by its text.
        fingerprint = f"sha256:{hashlib.sha256(ascii(token).encode()).hexdigest()[:32]}"
        return signed_commands.refuse(state.refunds[refund_id], fingerprint, None, refusal, context)
    note = personal.seal({"note": claims.command.note} if claims.command.note else {})
    command = claims.command
    if command.seen is None:
        command = command.model_copy(update={"seen": seen})
    signed = signed_commands.Token(
        claims.jti, signer, claims.expires_at, command, note.digest if note else None, console
    )
    outcome, events = signed_commands.present(state, refund_id, signed, context)
    if _reuses_a_reference(transaction, state, events):
        taken = Refused("reference_taken", "That reference belongs to a refund of another order.")
        return signed_commands.refuse(state.refunds[refund_id], signed.token_id, signer.name, taken, context)
    if any(isinstance(event, CommandAccepted) for event in events):
        personal.keep(transaction.flush(), state.order.customer_id, note)
    return outcome, events


def _reuses_a_reference(transaction: Transaction, state: OrderState, events: Sequence[Event]) -> bool:
    """The rules see one order, and one transfer must not settle the refunds of two."""
    for event in events:
        if isinstance(event, RefundExecuted):
            method = state.method_of(state.refunds[event.refund_id].leg(event.leg_id).plan)
            return transaction.paid_another_order(state.order.order_id, method, event.receipt.reference)
    return False

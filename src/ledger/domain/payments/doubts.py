"""What a person must be asked before money moves, and what follows from their answer."""

from datetime import datetime
from typing import NamedTuple

from ledger.domain.common.errors import Refused
from ledger.domain.common.money import show
from ledger.domain.external_refunds.records import DoubtAnswer, ExternalRecords, Ruling
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.discrepancies import discrepancy
from ledger.domain.order_stream.evolve import evolve_all
from ledger.domain.order_stream.invariants import overdraws
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState, dispute_key
from ledger.domain.requests.commands import Command
from ledger.domain.streams.administration import Context

MAX_RECORDS_NAMED = 5


class Record(NamedTuple):
    key: str
    amount: int


def unanswered(state: OrderState, refund: Refund, known: ExternalRecords) -> list[Record]:
    """Refunds that could have paid this one: those that name it, and those that are not among `known`."""
    books = state.books
    known_entries = {
        key
        for key, old in known.entries_given(state.rulings).items()
        if key in books.entries
        and old.amount >= books.adds(key)
        and old.is_paid >= books.entries[key].is_paid
    }
    known_payouts = {key for key, old in known.refunds.items() if not old.receipt.failed}
    known_payouts |= {payout for key in known_entries for payout in books.links.get(key, ())}
    records = [
        Record(key, payout.amount)
        for key, payout in books.payouts.items()
        if payout.refund_id is None and not payout.failed_at and key not in known_payouts
    ]
    records += [
        Record(key, entry.amount)
        for key, entry in books.entries.items()
        if books.adds(key) and (key not in known_entries or entry.names == refund.refund_id)
    ]
    said = state.external.standing(refund.rulings)
    # That part of a new entry is a copy says nothing of the rest. Only a retry asks a person outright.
    if len(refund.legs) == len(refund.current_legs) and not refund.unpaid_legs:
        said = {
            key: ruling for key, ruling in said.items() if ruling.answer != "same" or key in known_entries
        }
    return [record for record in records if record.key not in said]


def unanswered_for_a_retry(state: OrderState, refund: Refund) -> list[Record]:
    """A later refund of the ledger's own may have made up for this one too, whatever its reason."""
    others = list(state.refunds.values())
    later = [
        Record(other.refund_id, other.amount)
        for position, other in enumerate(others)
        if other.refund_id != refund.refund_id
        and other.holds_money
        and (position > list(state.refunds).index(refund.refund_id) or other.stage_since > refund.proposed_at)
        and other.refund_id not in refund.rulings
    ]
    return unanswered(state, refund, refund.approved_knowing) + later


def describe(records: list[Record], currency: str) -> str:
    named = [f"{record.key} ({show(record.amount, currency)})" for record in records[:MAX_RECORDS_NAMED]]
    more = len(records) - len(named)
    return ", ".join(named) + (f" and {more:,} more" if more else "")


def require_answers(state: OrderState, refund: Refund, records: list[Record]) -> None:
    """`state` has the refund's money on hold."""
    currency = state.order.currency
    if records:
        raise Refused(
            "answer_needed",
            "First say whether each of these paid this refund, is a copy, or is other money: "
            f"{describe(records, currency)}.",
        )
    if state.books.in_doubt and overdraws(state.if_every_doubt_were_real(), refund):
        doubts = describe([Record(*doubt) for doubt in state.books.doubted.items()], currency)
        raise Refused(
            "answer_needed",
            f"This would be too much if the customer also had these. First say whether they did: {doubts}.",
        )


def answer(state: OrderState, refund: Refund, command: Command, by: str, context: Context) -> list[e.Event]:
    """A later answer about the same record replaces an earlier one."""
    if command.record is None or command.answer is None:
        raise Refused("incomplete", "Name the record, and answer same, separate, never_paid or paid_refund.")
    amount, allowed = possible_answers(state, refund, command.record)
    if command.answer not in allowed:
        raise Refused("wrong_answer", f"For {command.record}, the answer is {' or '.join(allowed)}.")
    same_as = _originals(state, command.same_as) if command.answer == "same" else ()
    # As the shop has it. The books may already have changed its status for an earlier answer.
    entry = state.external.entries.get(command.record) or state.books.entries.get(command.record)
    ruling = Ruling(
        record=command.record,
        amount=amount,
        answer=command.answer,
        same_as=same_as,
        status=entry.status if entry else "paid",
        apart_from=_told_apart(state, command.answer) if entry else (),
    )
    now, refund_id = context.now, refund.refund_id
    events: list[e.Event] = [e.DoubtAnswered(at=now, refund_id=refund_id, by=by, ruling=ruling)]
    if command.answer != "paid_refund":
        return events
    answered = evolve_all(state, events)
    paid_by = answered.paid_instead(answered.refunds[refund_id])
    if command.record not in paid_by:
        raise Refused("wrong_answer", f"{command.record} has failed, or has no money left to pay this with.")
    unsent = [leg for leg in refund.legs if leg.is_open and not leg.may_have_been_sent]
    if sum(paid_by.values()) < sum(leg.plan.amount for leg in unsent):
        return events  # It can no longer be sent. What to do about the rest is the person's to say.
    if refund.stage in ("awaiting_review", "awaiting_return"):
        return [*events, e.RefundCancelled(at=now, refund_id=refund_id, by=by)]
    return events + [
        e.RefundFailed(at=now, refund_id=refund_id, leg_id=leg.plan.leg_id, code="already_refunded")
        for leg in unsent
    ]


def possible_answers(state: OrderState, refund: Refund, key: str) -> tuple[int, tuple[str, ...]]:
    """A record's amount, and the answers it can have. Only a provider can say that a payment failed."""
    books = state.books
    was_paid = refund.status == "succeeded" or refund.stage == "blocked"
    about_this = ("separate",) if was_paid else ("separate", "paid_refund")
    if key in books.entries:
        return books.entries[key].amount, ("same", "never_paid", *about_this)
    if key in books.payouts and books.payouts[key].refund_id is None:
        return books.payouts[key].amount, about_this
    if key in state.refunds and key != refund.refund_id:
        return state.refunds[key].amount, about_this
    for dispute in state.disputes.values():
        if dispute_key(dispute) == key and dispute.status == "prevented":
            return dispute.amount, ("separate", "never_paid")
    raise Refused("no_such_record", f"Order {state.order.order_id} has no record {key!r} to answer for.")


def _told_apart(state: OrderState, answer: DoubtAnswer) -> tuple[str, ...]:
    """An entry that paid a refund in our place may still be a copy of staff's own refund at the provider."""
    return tuple(
        key
        for key, payout in state.books.payouts.items()
        if answer == "separate" or (answer == "paid_refund" and (payout.refund_id or payout.failed_at))
    )


def _originals(state: OrderState, named: tuple[str, ...]) -> tuple[str, ...]:
    """Each is a payout's key, or the id of a refund of ours. An order with one payout needs no name."""
    payouts = state.books.payouts
    if not named and len(payouts) == 1:
        return tuple(payouts)
    found = [[p.key for p in payouts.values() if name in (p.key, p.refund_id)] for name in named]
    if not found or not all(found):
        choice = ", ".join(list(payouts)[:MAX_RECORDS_NAMED]) or "none"
        raise Refused("which_payment", f"Name the payment that it is a copy of. This order has: {choice}.")
    return tuple(dict.fromkeys(key for keys in found for key in keys))


def settle(state: OrderState, now: datetime) -> list[e.Event]:
    """An unpaid refund stops being owed once it is known to be paid another way, and only for that long."""
    events: list[e.Event] = []
    for refund_id, refund in state.refunds.items():
        paid_by = state.paid_instead(refund)
        is_paid = bool(paid_by) and 0 < refund.unpaid <= sum(paid_by.values())
        if is_paid and not refund.paid_elsewhere:
            events.append(e.RefundPaidElsewhere(at=now, refund_id=refund_id, records=tuple(paid_by)))
            events += _undated(state, refund, paid_by, now)
        elif refund.paid_elsewhere and not is_paid:
            events.append(e.RefundOwedAgain(at=now, refund_id=refund_id))
            if refund.stage != "approved" or refund.closed:  # Then no queue will show it.
                detail = f"{refund_id} was ended as paid another way, and that payment no longer stands."
                events += discrepancy(state, "unpaid_after_all", refund_id, detail, now)
    return events


def _undated(state: OrderState, refund: Refund, paid_by: dict[str, int], now: datetime) -> list[e.Event]:
    """An entry with no date counts from when it was first seen. It may be older, so a person checks."""
    undated = {f"shop:{key}" for key, listed in state.external.listed.items() if listed.at is None}
    unsure = [key for key in paid_by if key in undated and key in state.books.instead_of]
    if not unsure or not any(leg.receipt for leg in refund.unpaid_legs):
        return []
    detail = (
        f"{refund.refund_id} failed, and the shop then listed {unsure[0]} with its id and no date, "
        "so it counts as paid by the shop. If that only records the refund that failed, "
        "answer that it was never paid."
    )
    return discrepancy(state, "paid_by_the_shop", f"{refund.refund_id} {unsure[0]}", detail, now)

"""An order's payments beside the shop's list of refunds, laid out for the console and the command line."""

from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from pydantic import Field

from ledger.domain.common.values import Value
from ledger.domain.external_refunds.records import DoubtAnswer, Entry, Payout
from ledger.domain.order_stream.events import DoubtAnswered, Event
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import Balance, OrderState, dispute_key
from ledger.domain.orders.order import Item
from refund_ledger.presentation import doubt_questions
from refund_ledger.presentation.plain_text import describe_ruling

_ENTRY_STATUSES = {
    "paid": "",
    "pending": " The shop calls it pending.",
    "unconfirmed": " The shop makes such a record whether or not money moved.",
    "deleted": " The shop has since deleted it.",
}


class Answer(Value):
    """`refund_id` was in front of the person. An answer lapses if the shop then changes the amount."""

    answer: DoubtAnswer
    same_as: tuple[str, ...]
    words: str
    by: str
    at: datetime
    refund_id: str
    lapsed: bool


class Record(Value):
    """`key` names it in an answer. The last three fields are about the refund that is being looked at."""

    key: str
    amount: int
    at: datetime | None
    status: str
    about: str
    references: tuple[str, ...] = ()
    refund_id: str | None = None
    items: tuple[Item, ...] = ()
    linked_to: tuple[str, ...] = ()
    linked_because: str | None = None
    in_doubt: int = 0
    answers: tuple[Answer, ...] = ()
    is_new: bool = False
    must_answer: bool = False
    choices: dict[str, str] = Field(default_factory=dict)


class OrderRecords(Value):
    """`others` are prevented disputes, and the ledger's own refunds that may have made up for a failure."""

    order_id: str
    revision: int
    balance: Balance
    payments: list[Record]
    shop_list: list[Record]
    others: list[Record]

    @property
    def all(self) -> list[Record]:
        return [*self.payments, *self.shop_list, *self.others]

    @property
    def to_answer(self) -> list[Record]:
        return [record for record in self.all if record.must_answer]


def lay_out(state: OrderState, events: Iterable[Event], refund: Refund | None = None) -> OrderRecords:
    """With `refund`, each record also says what a person can or must answer for that refund."""
    books, answers = state.books, _latest_answers(events)
    asked = doubt_questions.must_answer(state, refund) if refund else set()
    new = doubt_questions.new_since_approval(state, refund) if refund else set()
    copies: dict[str, list[str]] = {}
    for key, originals in books.links.items():
        for original in originals:
            copies.setdefault(original, []).append(key)

    def with_questions(records: Iterable[Record]) -> list[Record]:
        completed = []
        for record in sorted(records, key=lambda each: (each.at is None, each.at, each.key)):
            more: dict[str, Any] = {
                "answers": tuple(_answer(each, record) for each in answers.get(record.key, {}).values()),
                "is_new": record.key in new,
                "must_answer": record.key in asked,
                "choices": doubt_questions.choices(state, refund, record.key) if refund else {},
            }
            completed.append(record.model_copy(update=more))
        return completed

    return OrderRecords(
        order_id=state.order.order_id,
        revision=state.external.revision,
        balance=state.balance,
        payments=with_questions(_payment(state, p, copies.get(p.key, [])) for p in books.payouts.values()),
        shop_list=with_questions(_entry(state, entry) for entry in books.entries.values()),
        others=with_questions(_others(state, asked | answers.keys())),
    )


def _payment(state: OrderState, payout: Payout, copies: list[str]) -> Record:
    items: tuple[Item, ...] = ()
    if payout.refund_id is None:
        seen = state.external_refunds[payout.key]
        method, reference, at = seen.method, str(seen.receipt.reference), seen.receipt.created_at
        status, who = str(seen.receipt.status), "outside the ledger"
    else:
        refund = state.refunds[payout.refund_id]
        leg, items = refund.leg(payout.key), refund.request.items
        method, reference, at = state.method_of(leg.plan), payout.reference or "", payout.begun_at
        status, who = leg.status, "by the ledger"
    return Record(
        key=payout.key,
        amount=payout.amount,
        at=at,
        status=status,
        about=f"Made {who}, through {method.replace('_', ' ')}.",
        references=(reference,) if reference else (),
        refund_id=payout.refund_id,
        items=items,
        linked_to=tuple(copies),
    )


def _entry(state: OrderState, entry: Entry) -> Record:
    if entry.is_total:
        about = "A rise in the shop's total of refunds, dated by when the ledger heard of it."
    elif state.external.listed[entry.references[0]].at is None:
        about = "Listed with no date, so dated by when it first appeared."
    else:
        about = "Listed by the shop."
    return Record(
        key=entry.key,
        amount=entry.amount,
        at=entry.made_at,
        status=entry.status,
        about=about + _ENTRY_STATUSES[entry.status],
        references=entry.references,
        refund_id=entry.names,
        items=entry.items,
        linked_to=state.books.links.get(entry.key, ()),
        linked_because=_why_linked(state, entry),
        in_doubt=state.books.doubted.get(entry.key, 0),
    )


def _why_linked(state: OrderState, entry: Entry) -> str | None:
    books, ruling = state.books, state.rulings.get(entry.key)
    if entry.key not in books.links:
        return None
    if ruling and ruling.amount == entry.amount:
        return "a person said so"
    if books.payouts[books.links[entry.key][0]].reference in entry.references:
        return "it has that payment's reference"
    return "it names that payment's refund, for the same amount"


def _others(state: OrderState, spoken_of: set[str]) -> Iterator[Record]:
    for key, refund in state.refunds.items():
        if key in spoken_of:
            yield Record(
                key=key,
                amount=refund.amount,
                at=refund.proposed_at,
                status=refund.status,
                about=f"Another refund of the ledger's, for {refund.request.reason.replace('_', ' ')}.",
                refund_id=key,
                items=refund.request.items,
            )
    for dispute in state.disputes.values():
        if dispute.status == "prevented":
            yield Record(
                key=dispute_key(dispute),
                amount=dispute.amount,
                at=None,
                status=dispute.status,
                about="A dispute that is over. The provider does not say who has the money.",
                references=(dispute.dispute_id,),
            )


def _latest_answers(events: Iterable[Event]) -> dict[str, dict[str, DoubtAnswered]]:
    """By record and then by refund, oldest first: what is said for one refund stands beside another's."""
    answers: dict[str, dict[str, DoubtAnswered]] = {}
    for event in events:
        if isinstance(event, DoubtAnswered):
            about_it = answers.setdefault(event.ruling.record, {})
            about_it.pop(event.refund_id, None)
            about_it[event.refund_id] = event
    return answers


def _answer(event: DoubtAnswered, record: Record) -> Answer:
    return Answer(
        answer=event.ruling.answer,
        same_as=event.ruling.same_as,
        words=describe_ruling(event),
        by=event.by,
        at=event.at,
        refund_id=event.refund_id,
        lapsed=event.ruling.amount != record.amount,
    )

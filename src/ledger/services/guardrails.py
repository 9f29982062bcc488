"""A second line behind the ledger's checks: caps, screening, handing off, and checking replies."""

import hmac
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from babel import Locale

from ledger.domain.common import ids
from ledger.domain.common.errors import Refused
from ledger.domain.common.values import Value
from ledger.domain.decisions.reply_check import (
    UNCHECKED,
    Record,
    ReplyFlag,
    check_reply,
    clauses_of,
    without_card_numbers,
)
from ledger.domain.decisions.written_sums import Sum
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order_ids import spellings
from ledger.domain.policy.messages import Wording
from ledger.domain.policy.rules import Policy
from ledger.domain.policy.screening import HANDED_OFF, calling_for_a_person, screen
from ledger.domain.streams import customer as customers
from ledger.services.refund_view import RefundView
from ledger.services.refunds import Refunds
from ledger.services.screener import Screener
from ledger.store import conversations, personal, transcripts
from ledger.store.conversations import Key, Step
from ledger.store.store import Store
from ledger.store.streams import CUSTOMER
from ledger.store.transaction import Transaction
from ledger.store.transcripts import Kind, Turn
from ledger.tokens import Session

FAILURES_BEFORE_A_HANDOFF = 2
GUEST = customers.GUEST


class Screened(Value):
    """`case_id` is set when these words handed the conversation to a person."""

    signals: tuple[str, ...]
    case_id: str | None = None


class Guardrails:
    def __init__(self, store: Store, refunds: Refunds, screener: Screener | None = None) -> None:
        self._store = store
        self._refunds = refunds
        self._screener = screener or Screener()

    def admit(self, session: Session) -> None:
        """Counts a tool call, and raises `Refused` if it is past a cap."""
        key = _key(session)
        with self._store.read() as transaction:
            caps, connection = transaction.context.policy.guardrails, transaction.connection
            this_hour = conversations.count_this_hour(
                connection, f"customer:{key.customer_id}", transaction.clock()
            )
            if this_hour > caps.max_requests_per_hour:
                raise _refused("rate_limited", transaction)
            if conversations.count_call(connection, key) > caps.max_tool_calls:
                raise _refused("too_many_calls", transaction)

    def admit_look_up(self, session: Session) -> None:
        """Look-ups have an hourly count of their own, so that polling leaves every other allowance whole."""
        with self._store.read() as transaction:
            counter = f"look-ups:{_key(session).customer_id}"
            this_hour = conversations.count_this_hour(transaction.connection, counter, transaction.clock())
            if this_hour > transaction.context.policy.guardrails.max_requests_per_hour:
                raise _refused("rate_limited", transaction)

    def record_look_up(self, session: Session, step: Step, failed: bool) -> None:
        """It never hands off. Repeats stay out of the transcript, where they would push out what was said."""
        with self._store.connection() as connection:
            is_new = conversations.add_look_up(connection, _key(session), step, failed)
        if is_new:
            self._remember(session, "step", **step.model_dump(include={"tool", "outcome", "order_id"}))

    def record_step(self, session: Session, step: Step, failed: bool) -> str | None:
        """Returns a case's id if this failure handed the conversation off."""
        with self._store.connection() as connection:
            failures = conversations.add_step(connection, _key(session), step, failed)
        self._remember(session, "step", **step.model_dump(include={"tool", "outcome", "order_id"}))
        if failures >= FAILURES_BEFORE_A_HANDOFF:
            return self.hand_off(session, "tool_failures")
        return None

    def screen(
        self, session: Session, text: str, confidence: Decimal | None = None, *, quoted: bool = False
    ) -> Screened:
        """Signals stay with the conversation, and send each later proposal in it to review.

        `quoted` words came by way of the agent, which may have changed them.
        """
        policy = self._policy()
        signals = tuple(dict.fromkeys([*screen(text, policy.screening), *self._screener.signals(text)]))
        if confidence is not None and confidence < policy.guardrails.min_confidence:
            signals += ("low_confidence",)
        if signals:
            with self._store.connection() as connection:
                conversations.add_signals(connection, _key(session), signals)
        if text:
            self._remember(session, "quoted" if quoted else "customer", text, signals=signals)
        case_id = None
        for cause in calling_for_a_person(signals):
            case_id = self._hand_off(session, cause, None, {"customer_message": text})
        return Screened(signals=signals, case_id=case_id)

    def hand_off(self, session: Session, why: str, order_id: str | None = None, **words: str | None) -> str:
        """Opens the conversation's case, or adds to the one that is open."""
        if text := words.get("customer_message"):
            self._remember(session, "quoted", text)
        return self._hand_off(session, why, order_id, words)

    def _hand_off(
        self, session: Session, why: str, order_id: str | None, given: Mapping[str, str | None]
    ) -> str:
        key, words = _key(session), {name: without_card_numbers(text) for name, text in given.items() if text}

        def work(transaction: Transaction) -> str:
            transaction.lock(CUSTOMER + key.customer_id)
            connection, context = transaction.flush(), transaction.context
            customer, steps = transaction.customer(key.customer_id), conversations.steps(connection, key)
            conversations.add_signals(connection, key, [HANDED_OFF])
            handoff = {
                "topic": _topic(steps),
                "steps": [step.model_dump(include={"tool", "outcome", "order_id"}) for step in steps],
                "evidence": [evidence.model_dump() for evidence in session.evidence],
            }
            details = personal.seal(handoff | words)
            opened = customers.CaseOpened(
                at=context.now,
                case_id=ids.derive("case", context.admin.ledger_id, *key, str(len(customer.cases))),
                why=why,
                order_id=order_id or next((step.order_id for step in reversed(steps) if step.order_id), None),
                conversation_id=key.conversation_id,
                details=details.digest if details else None,
            )
            case_id, events = customers.hand_off(customer, opened)
            personal.keep(connection, key.customer_id, details if events else None)
            transaction.save_customer(key.customer_id, customer, events)
            if events or words.keys() & {"intent", "summary"}:
                turn = Turn(
                    kind="handoff",
                    at=context.now,
                    text=words.get("summary"),
                    intent=words.get("intent"),
                    signals=(why,),
                    order_id=opened.order_id,
                    entry=opened.details if events else None,
                )
                transcripts.add(connection, key, turn)
            transcripts.keep(connection, key)
            return case_id

        return self._store.write(work)

    def find_as_guest(
        self, session: Session, order_id: str, email: str, postal_code: str
    ) -> OrderState | None:
        """Guesses are also limited per order, since a guest can always start another conversation."""
        # Every spelling shares one count, whether or not the order exists.
        counters = (f"guesses-by:{_key(session).customer_id}", f"guesses-at:{spellings(order_id)[-1]}")
        with self._store.read() as transaction:
            connection, now = transaction.connection, transaction.clock()

            def matching() -> OrderState | None:
                state = transaction.find_order(order_id)
                contact = personal.reveal(connection, state.contact if state else None)
                is_match = _same(contact.get("email"), email) & _same(contact.get("postal_code"), postal_code)
                return state if is_match else None

            # Asking again is no guess, so a stranger's guesses cannot shut out a guest who is already in.
            if order_id in _orders_seen(conversations.steps(connection, _key(session))) and (
                state := matching()
            ):
                return state
            # Counted before the comparison, so that guesses made together cannot all slip under the limit.
            count = max(conversations.count_this_hour(connection, counter, now) for counter in counters)
            is_past_the_limit = count > transaction.context.policy.guardrails.max_guest_attempts
            state = None if is_past_the_limit else matching()
            if state or is_past_the_limit:  # Only a wrong guess stays counted.
                for counter in counters:
                    conversations.count_this_hour(connection, counter, now, by=-1)
            if is_past_the_limit:
                raise _refused("too_many_attempts", transaction)
            return state

    def check_reply(self, session: Session, text: str) -> list[ReplyFlag]:
        record = self._record(_key(session))
        claims = self._screener.claims(clauses_of(text, record))
        flags = check_reply(text, record, self._policy().replies, claims)
        if claims is None:
            flags.append(UNCHECKED)
        self._remember(session, "reply", text, signals=tuple(dict.fromkeys(flag.kind for flag in flags)))
        return flags

    def _remember(self, session: Session, kind: Kind, text: str | None = None, **more: Any) -> None:
        """Every turn is kept for a while, since nobody knows yet whether a person will need it."""
        turn = Turn(kind=kind, at=self._store.clock(), text=text and without_card_numbers(text), **more)
        with self._store.connection() as connection:
            transcripts.add(connection, _key(session), turn)

    def _record(self, key: Key) -> Record:
        with self._store.connection() as connection:
            steps = conversations.steps(connection, key)
        # An agent that proposes through Temporal leaves no steps, but its refunds name the conversation.
        made = self._refunds.find(customer_id=key.customer_id, conversation_id=key.conversation_id)
        refund_ids = {row.refund_id for row in made} | {each for step in steps for each in step.refund_ids}
        views = [self._refunds.get(refund_id) for refund_id in refund_ids]
        verdicts = [view.verdict for view in views]
        # A replacement is no refund, so it cannot bear out a promise of money.
        of_money = [view for view in views if not view.refund.is_replacement]
        return Record(
            sums={Sum(*each) for step in steps for each in step.sums}
            | {maximum for view in of_money for maximum in _maximum(view)},
            refunds=[
                (Sum(verdict.amount, str(verdict.currency)), verdict.status)
                for verdict in (view.verdict for view in of_money)
                if not verdict.needs_an_amount
            ],
            references=[
                *(leg.bank_reference for verdict in verdicts for leg in verdict.legs if leg.bank_reference),
                *self._tracking_numbers(steps),
            ],
            fees={
                Sum(fee, str(verdict.currency))
                for verdict in verdicts
                for fee in (verdict.fees, verdict.restocking_fee, verdict.return_fee)
                if fee and not verdict.needs_an_amount
            },
            messages=[verdict.message for verdict in verdicts],
            locales=self._locales(steps, views),
        )

    def _tracking_numbers(self, steps: Sequence[Step]) -> list[str]:
        """A long one looks like a card or a phone number. They are personal data, so no step holds them."""
        with self._store.read() as transaction:
            states = filter(None, map(transaction.find_order, _orders_seen(steps)))
            contacts = [personal.reveal(transaction.connection, state.contact) for state in states]
        listed = (numbers for contact in contacts for numbers in contact.get("tracking", ()) if numbers)
        return [number for numbers in listed for each in numbers.split(",") if (number := each.strip())]

    def _locales(self, steps: Sequence[Step], views: Sequence[RefundView]) -> set[Locale]:
        """Those in which this conversation has been told a sum."""
        with self._store.read() as transaction:
            order_ids = {step.order_id for step in steps if step.order_id and step.sums}
            states = [*filter(None, map(transaction.find_order, order_ids)), *(view.state for view in views)]
            policy = transaction.context.policy
        return {locale for state in states if (locale := Wording(policy, state.order.locale).locale)}

    def _policy(self) -> Policy:
        with self._store.read() as transaction:
            return transaction.context.policy


def _maximum(view: RefundView) -> Iterator[Sum]:
    """A ceiling is never told to the customer, even after a reviewer has named a lower sum."""
    if not (view.refund.terms and view.refund.terms.needs_an_amount):
        yield Sum(view.refund.maximum, view.state.order.currency)


def _refused(code: str, transaction: Transaction) -> Refused:
    return Refused(code, Wording(transaction.context.policy).say(code))


def _key(session: Session) -> Key:
    return Key(session.customer_id or GUEST + session.conversation_id, session.conversation_id)


def _orders_seen(steps: Sequence[Step]) -> set[str]:
    seen = (step for step in steps if (step.tool, step.outcome) == ("get_order_status", "ok"))
    return {step.order_id for step in seen if step.order_id}


def _topic(steps: Sequence[Step]) -> str:
    """A guess from the tools that were used, for when the agent has not said."""
    tools = {step.tool for step in steps}
    if tools & {"propose_refund", "check_return_eligibility", "create_return"}:
        return "a refund or return"
    return (
        "the status of a refund"
        if "get_refund_status" in tools
        else "the status of an order"
        if tools
        else "unknown"
    )


def _same(known: str | None, given: str) -> bool:
    wanted, offered = (
        "".join(text.casefold().replace("-", "").split()).encode() for text in (known or "", given)
    )
    return bool(wanted) and hmac.compare_digest(wanted, offered)

"""A customer's stream: strikes, the fraud flag, and whatever has no order of theirs to belong to."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta

from ledger.domain.common.errors import BadInput, Refused
from ledger.domain.order_stream.events import Event, unknown_event
from ledger.domain.policy.rules import Customers

MAX_TURNED_AWAY_PER_DAY = 200
MAX_OPEN_CASES = 20
MAX_ENTRIES_PER_CASE = 50
MAX_NOTES_PER_CASE = 200
GUEST = "guest:"


class ProposalTurnedAway(Event):
    """A proposal was refused before it reached an order.

    Malformed, or about an order or quote that is unknown or someone else's.
    """

    code: str
    detail: str
    order_id: str | None = None
    request_id: str | None = None


class StrikeRecorded(Event):
    """A proposal failed in a way that counts towards flagging the customer."""

    order_id: str
    code: str


class CustomerFlagged(Event):
    """The customer has too many recent strikes, and is flagged as a fraud risk."""


class CustomerUnflagged(Event):
    """A person lifted the customer's flag, and their strikes are forgotten."""

    note: str | None = None
    by: str | None = None


class CustomerErased(Event):
    """The customer's personal data was erased."""


class CaseOpened(Event):
    """Something for a person that is not a refund."""

    case_id: str
    why: str
    order_id: str | None = None
    conversation_id: str | None = None
    details: str | None = None


class CaseAmended(Event):
    """Another reason, order or conversation for a case that is open."""

    case_id: str
    why: str
    details: str | None = None
    order_id: str | None = None
    conversation_id: str | None = None


class CaseNoted(Event):
    """A person added a note to a case."""

    case_id: str
    note: str
    by: str | None = None


class CaseRefundStarted(Event):
    """A person started a refund for a case. `evidence` has the kinds that they added themselves."""

    case_id: str
    refund_id: str
    order_id: str
    by: str
    note: str | None = None
    evidence: tuple[str, ...] = ()


class CaseClosed(Event):
    """A person closed a case."""

    case_id: str
    note: str | None = None
    by: str | None = None


@dataclass(frozen=True)
class Customer:
    strikes: tuple[StrikeRecorded, ...] = ()
    flagged: bool = False
    turned_away: tuple[date | None, int] = (None, 0)  # the latest day with any, and how many
    cases: dict[str, CaseOpened] = field(default_factory=dict)
    amendments: tuple[CaseAmended, ...] = ()
    closed_cases: frozenset[str] = frozenset()
    notes: tuple[CaseNoted | CaseRefundStarted | CaseClosed | CustomerUnflagged, ...] = ()

    def turned_away_on(self, day: date) -> int:
        return self.turned_away[1] if self.turned_away[0] == day else 0

    def history_of(self, case_id: str) -> list[CaseOpened | CaseAmended]:
        return [self.cases[case_id], *(each for each in self.amendments if each.case_id == case_id)]

    def reasons_for(self, case_id: str) -> list[str]:
        return list(dict.fromkeys(entry.why for entry in self.history_of(case_id)))

    def refunds_of(self, case_id: str) -> list[CaseRefundStarted]:
        return [
            each for each in self.notes if isinstance(each, CaseRefundStarted) and each.case_id == case_id
        ]

    def case_of(self, conversation_id: str) -> str | None:
        """The latest, if the conversation was handed off more than once."""
        entries: list[CaseOpened | CaseAmended] = [*self.amendments, *self.cases.values()]
        return next((e.case_id for e in reversed(entries) if e.conversation_id == conversation_id), None)

    def recent_strikes(self, rules: Customers, now: datetime) -> int:
        return sum(strike.at > now - timedelta(days=rules.window_days) for strike in self.strikes)


def evolve(state: Customer | None, event: Event) -> Customer:
    state = state or Customer()
    match event:
        case ProposalTurnedAway():
            return replace(state, turned_away=(event.at.date(), state.turned_away_on(event.at.date()) + 1))
        case StrikeRecorded():
            return replace(state, strikes=(*state.strikes, event))
        case CustomerFlagged():
            return replace(state, flagged=True)
        case CustomerUnflagged():
            return replace(state, flagged=False, strikes=(), notes=(*state.notes, event))
        case CaseOpened():
            return replace(state, cases=state.cases | {event.case_id: event})
        case CaseAmended():
            return replace(state, amendments=(*state.amendments, event))
        case CaseNoted() | CaseRefundStarted():
            return replace(state, notes=(*state.notes, event))
        case CaseClosed():
            closed = state.closed_cases | {event.case_id}
            return replace(state, closed_cases=closed, notes=(*state.notes, event))
        case CustomerErased():  # What was erased is stored apart from the stream.
            return state
    raise unknown_event("a customer's stream", event)


def is_guest(customer_id: str, conversation_id: str | None) -> bool:
    """Nobody has vouched for a guest, who is known only by their conversation."""
    return customer_id == f"{GUEST}{conversation_id}"


def turn_away(state: Customer, event: ProposalTurnedAway) -> list[Event]:
    # Bounded, so that a looping agent cannot grow the stream that every later proposal loads.
    return [event] if state.turned_away_on(event.at.date()) < MAX_TURNED_AWAY_PER_DAY else []


def strike(state: Customer, order_id: str, code: str, rules: Customers, now: datetime) -> list[Event]:
    if state.flagged or any((old.order_id, old.code) == (order_id, code) for old in state.strikes):
        return []
    events: list[Event] = [StrikeRecorded(at=now, order_id=order_id, code=code)]
    if state.recent_strikes(rules, now) + 1 >= rules.max_failed_proposals:
        events.append(CustomerFlagged(at=now))
    return events


def unflag(state: Customer, now: datetime, note: str | None = None, by: str | None = None) -> list[Event]:
    if not state.flagged:
        raise Refused("not_flagged", "That customer is not flagged.")
    return [CustomerUnflagged(at=now, note=note, by=by)]


def hand_off(state: Customer, opened: CaseOpened) -> tuple[str, list[Event]]:
    """A conversation has one open case, with one entry for each reason and order. Returns that case's id."""
    still_open = [case for case in state.cases.values() if case.case_id not in state.closed_cases]
    same = [case for case in still_open if case.conversation_id == opened.conversation_id]
    if not same and len(still_open) < MAX_OPEN_CASES:
        return opened.case_id, [opened]
    case_id = (same or still_open)[-1].case_id
    history = state.history_of(case_id)
    is_repeat = any(
        (entry.why, entry.order_id, entry.conversation_id)
        == (opened.why, opened.order_id, opened.conversation_id)
        for entry in history
    )
    # A new reason is recorded even in a full case, since there are few and it may be an injury.
    is_full = len(history) >= MAX_ENTRIES_PER_CASE and opened.why in state.reasons_for(case_id)
    if is_repeat or is_full:
        return case_id, []
    return case_id, [CaseAmended(**opened.model_dump() | {"case_id": case_id})]


def note_case(state: Customer, case_id: str, note: str | None, now: datetime, by: str | None) -> list[Event]:
    """A closed case takes notes too, so that a wrong one can be put right."""
    if note is None:
        raise BadInput("The note is empty.")
    if (
        sum(isinstance(old, CaseNoted) and old.case_id == case_id for old in state.notes)
        >= MAX_NOTES_PER_CASE
    ):
        raise Refused("too_many_notes", f"A case can have at most {MAX_NOTES_PER_CASE} notes.")
    return [CaseNoted(at=now, case_id=case_id, note=note, by=by)]


def require_unchanged(state: Customer, case_id: str, refunds_seen: int) -> None:
    """Two people who start a refund for one case at once start one."""
    if case_id in state.closed_cases:
        raise Refused("wrong_status", "Not started: the case is already closed.")
    if unseen := state.refunds_of(case_id)[refunds_seen:]:
        message = f"Not started: {unseen[-1].by} has just started a refund for this case. Reload to see it."
        raise Refused("request_conflict", message)


def close_case(
    state: Customer, case_id: str, note: str | None, now: datetime, by: str | None = None
) -> list[Event]:
    if case_id in state.closed_cases:
        raise Refused("wrong_status", "That case is already closed.")
    return [CaseClosed(at=now, case_id=case_id, note=note, by=by)]

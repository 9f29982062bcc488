"""Reading what autonomy is judged on, from one snapshot."""

from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import chain

from ledger.autonomy import evidence, histories, tally
from ledger.autonomy.evidence import Assessment
from ledger.autonomy.histories import History
from ledger.autonomy.past import reading
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.segments import Segment
from ledger.store import marks
from ledger.store.queries import decision_outcomes
from ledger.store.roles import may_read_personal_data
from ledger.store.transaction import Transaction
from ledger.store.unreadable import STRICT, Skipping


def assessment(transaction: Transaction, skipping: Skipping = STRICT) -> Assessment:
    """Whatever widens autonomy must skip nothing: the stream left out may hold the evidence against."""
    context, connection = transaction.context, transaction.connection
    past = reading.eligible(transaction, skipping)
    charged_back = chain(
        (case for case in past if case.chargeback), decision_outcomes.charged_back(connection)
    )
    days = tally.mature_days(context.policy.autonomy, charged_back)
    known = {*decision_outcomes.segments(connection), *(case.segment for case in past)}
    cases = merge(past, decision_outcomes.eligible(connection), key=lambda case: case.proposed_at)
    return evidence.assess(context.admin, by_person(transaction, cases), context.now, days, known)


def by_person(transaction: Transaction, cases: Iterable[DecisionOutcome]) -> Iterator[DecisionOutcome]:
    """Gives linked customers one id, so that no one person can decide a proof under many."""
    connection, rules = transaction.connection, transaction.context.policy.customers
    people = marks.people(connection, rules) if may_read_personal_data(connection) else {}
    for case in cases:
        yield case._replace(customer_id=people[case.customer_id]) if case.customer_id in people else case


def recent_weeks(transaction: Transaction) -> dict[Segment, History]:
    context = transaction.context
    cases = decision_outcomes.proposed_since(transaction.connection, context.now - histories.LOOK_BACK)
    return histories.by_category(context.admin, cases, context.now)

"""Reading what autonomy is judged on, from one snapshot."""

from ledger.autonomy import evidence, histories, tally
from ledger.autonomy.evidence import Assessment
from ledger.autonomy.histories import History
from ledger.domain.requests.segments import Segment
from ledger.store.queries import decision_outcomes
from ledger.store.transaction import Transaction


def assessment(transaction: Transaction) -> Assessment:
    context, connection = transaction.context, transaction.connection
    days = tally.mature_days(context.policy.autonomy, decision_outcomes.charged_back(connection))
    known = decision_outcomes.segments(connection)
    return evidence.assess(context.admin, decision_outcomes.eligible(connection), context.now, days, known)


def recent_weeks(transaction: Transaction) -> dict[Segment, History]:
    context = transaction.context
    cases = decision_outcomes.proposed_since(transaction.connection, context.now - histories.LOOK_BACK)
    return histories.by_category(context.admin, cases, context.now)

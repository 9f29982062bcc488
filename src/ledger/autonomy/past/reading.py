"""People's decisions, as today's policy would answer them."""

from datetime import datetime

from ledger.autonomy.tally import speaks_for_the_rules
from ledger.domain.common.money import to_minor
from ledger.domain.decisions.autonomy_levels import level_of
from ledger.domain.past.outcomes import as_evidence
from ledger.domain.past.restating import has_the_same_rules, restate
from ledger.domain.policy.rules import Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.store.queries import past_decisions
from ledger.store.transaction import Transaction
from ledger.store.unreadable import STRICT, Skipping


def eligible(transaction: Transaction, skipping: Skipping = STRICT) -> list[DecisionOutcome]:
    """Oldest first. The table will do until the rules change, and then each is decided again."""
    admin, connection = transaction.context.admin, transaction.connection
    policies = (admin.policies[version].policy for version in past_decisions.policy_versions(connection))
    has_rules_on_levels = any({"auto", "position"} & {*rule.set.keys} for rule in admin.policy.rules)
    if not has_rules_on_levels and all(has_the_same_rules(then, admin.policy) for then in policies):
        return list(past_decisions.as_recorded(connection))
    cases = (
        as_evidence(past, restate(decision, admin))
        for past in past_decisions.every_order(connection, skipping)
        for decision in past.decisions.values()
    )
    unblocked = sorted((case for case in cases if case.tier != "block"), key=_in_order)
    return [_by_its_rules(case, admin.policy) for case in unblocked] if has_rules_on_levels else unblocked


def _by_its_rules(case: DecisionOutcome, policy: Policy) -> DecisionOutcome:
    """The evidence places a review by its category's level, and a rule can overrule that level either way."""
    level = level_of(policy, case.segment)
    if level is None or level.position == "hitl":
        return case
    is_within = case.cumulative <= to_minor(level.auto, case.currency)
    lacks_autonomy = not {"over_auto_limit", "review_required"}.isdisjoint(case.checks.split())
    if is_within and lacks_autonomy:
        return case._replace(checks=f"{case.checks} held_by_a_rule")
    if not is_within and not lacks_autonomy and speaks_for_the_rules(case):
        return case._replace(tier="auto")
    return case


def _in_order(case: DecisionOutcome) -> tuple[datetime, str]:
    return case.proposed_at, case.refund_id

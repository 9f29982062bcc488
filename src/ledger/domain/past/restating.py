"""A decision that was rehearsed under an earlier policy, as today's would answer it."""

from ledger.domain.decisions.check_input import History
from ledger.domain.decisions.checks import consider
from ledger.domain.order_stream.state import OrderState
from ledger.domain.past.stream import DecisionRehearsed, PastDecision, RulesAnswer
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Administration, Context, PolicyPublished
from ledger.domain.streams.customer import Customer

# No check reads these. Promotions only move levels, which the evidence compares for itself.
_NO_BEARING = {"shadow", "promotions", "audit", "autonomy", "accounting", "replies", "messages", "screening"}


def has_the_same_rules(first: Policy, second: Policy) -> bool:
    return first.model_dump(exclude=_NO_BEARING) == second.model_dump(exclude=_NO_BEARING)


def policy_alone(admin: Administration, policy: Policy) -> Administration:
    """With no pause, demotion or classifier, which say nothing of the time of a past request."""
    published = PolicyPublished(at=admin.policies[-1].at, policy_version=0, policy=policy, source="")
    return Administration(admin.ledger_id, (published,))


def restate(decision: PastDecision, admin: Administration) -> PastDecision:
    """The request is decided on its bare order under both policies, and their difference is applied.

    So whatever came of its circumstances, such as an earlier refund or a fraud warning, still stands.
    """
    asked = decision.rehearsed
    then = admin.policies[asked.policy_version].policy
    if then == admin.policy:
        return decision
    request = asked.request.model_copy(update={"reason": admin.policy.spelling_of(asked.request.reason)})
    today = asked.model_copy(update={"request": request})
    was, old, new = asked.answer, _bare(asked, admin, then), _bare(today, admin, admin.policy)
    answer = RulesAnswer(
        amount=max(0, was.amount + new.amount - old.amount) if was.amount or not old.amount else 0,
        blocks=_changed(was.blocks, old.blocks, new.blocks),
        risks=_changed(was.risks, old.risks, new.risks),
    )
    return decision._replace(rehearsed=today.model_copy(update={"answer": answer}))


def _bare(asked: DecisionRehearsed, admin: Administration, policy: Policy) -> RulesAnswer:
    state = OrderState(asked.order, goods_left=asked.order.has_left)
    facts, reason, currency = asked.facts, asked.request.reason, asked.order.currency
    spent = {Segment(reason, each.product, currency): each.spent for each in facts.categories}
    history = History(
        facts.recent_auto_refunds, facts.auto_today, spent, facts.linked, facts.evidence_used_on
    )
    context = Context(policy_alone(admin, policy), asked.asked_at)
    given, judgement = consider(state, Customer(), asked.request, history, context)
    return RulesAnswer.of(given.price.amount, judgement.failed)


def _changed(recorded: tuple[str, ...], old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    kept = [code for code in recorded if code in new or code not in old]
    return (*kept, *(code for code in new if code not in old and code not in kept))

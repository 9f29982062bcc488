"""Taking a step that the evidence supports. It needs an admin, and publishes a policy version."""

import json
from datetime import datetime

from ledger.autonomy.evidence import Recommendation, Step, recommend
from ledger.domain.common.errors import Refused
from ledger.domain.order_stream.events import Event
from ledger.domain.policy.policy_file import parse_policy
from ledger.domain.policy.rules import Level
from ledger.domain.requests.segments import Segment
from ledger.domain.streams import administration
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import CategoryPromoted, CategoryReinstated
from ledger.services import Ledger
from ledger.store.queries import decision_outcomes


def assess(ledger: Ledger) -> list[Recommendation]:
    return _assess(ledger)[1]


def accept(ledger: Ledger, segment: Segment, step: Step | None, by: str) -> Recommendation:
    """With no `step`, it takes the one that is ready."""
    seen, recommendations = _assess(ledger)
    administration.require_admin(seen, by)
    chosen = _choose([r for r in recommendations if r.segment == segment and step in (None, r.step)], segment)

    def rule(admin: Administration, now: datetime) -> list[Event]:
        if (admin.policy_version, admin.autonomy.changes) != (seen.policy_version, seen.autonomy.changes):
            raise Refused("evidence_changed", "The policy or a category changed meanwhile. Look again.")
        return promote(admin, chosen, by, now)

    ledger.admin.change(rule)
    return chosen


def promote(admin: Administration, chosen: Recommendation, by: str, now: datetime) -> list[Event]:
    administration.require_admin(admin, by)
    if not chosen.is_ready:
        more = f"at least {chosen.more_needed:,}" if chosen.more_needed else "over a million"
        raise Refused("not_earned", f"{chosen.segment} has not earned that. It needs {more} more cases.")
    if chosen.step == "restore":
        return [CategoryReinstated(at=now, segment=chosen.segment, proofs=chosen.proofs, by=by)]
    source = f"{admin.policies[-1].source.rstrip()}\n\n{_as_toml(chosen, by, now)}"
    promoted = CategoryPromoted(
        at=now,
        segment=chosen.segment,
        was=chosen.was,
        becomes=chosen.becomes,
        proofs=chosen.proofs,
        policy_version=len(admin.policies),
        by=by,
    )
    # Parsing it again holds the new limit to every rule that a written one must meet.
    return [*administration.publish(admin, parse_policy(source), source, now), promoted]


def _assess(ledger: Ledger) -> tuple[Administration, list[Recommendation]]:
    with ledger.store.snapshot() as transaction:
        context, connection = transaction.context, transaction.connection
        known = decision_outcomes.segments(connection)
        cases = decision_outcomes.put_to_a_person(connection)
        return context.admin, recommend(context.admin, cases, context.now, known)


def _choose(steps: list[Recommendation], segment: Segment) -> Recommendation:
    ready = [step for step in steps if step.is_ready]
    if not steps:
        raise Refused("no_step", f"{segment} has no such step to take. `always_review` caps its limit.")
    if len(ready) > 1:
        raise Refused("which_step", f"{segment} has earned two steps. Name one: position or limit.")
    return (ready or steps)[0]


def _as_toml(chosen: Recommendation, by: str, now: datetime) -> str:
    reason, product, currency = map(_quoted, chosen.segment)
    lines = [f"# Accepted by {by} on {now:%Y-%m-%d}."]
    lines += [
        f"# {proof.cases - proof.wrong} of {proof.cases} {proof.source} agree:"
        f" accuracy is above {proof.lower_bound:.2%}, at a risk of {proof.risk:.2g}."
        for proof in chosen.proofs
    ]
    lines += ["[[promotions]]", f"reason = {reason}", f"category = {product}", f"currency = {currency}"]
    lines += [f"was = {_inline(chosen.was)}", f"becomes = {_inline(chosen.becomes)}", ""]
    return "\n".join(lines)


def _inline(level: Level) -> str:
    return f'{{position = "{level.position}", auto = "{level.auto}"}}'


def _quoted(text: str) -> str:
    """A JSON string is a TOML string, once DEL is escaped too."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")

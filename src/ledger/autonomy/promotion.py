"""Taking a step that the evidence supports. It needs an admin, and publishes a policy version."""

import json
from collections.abc import Sequence
from datetime import datetime

from ledger.autonomy import records
from ledger.autonomy.evidence import Assessment, Recommendation, Step
from ledger.domain.common.errors import Refused
from ledger.domain.order_stream.events import Event
from ledger.domain.policy.policy_file import parse_policy
from ledger.domain.policy.rules import Level
from ledger.domain.requests.segments import Segment
from ledger.domain.streams import administration
from ledger.domain.streams.administration import Administration
from ledger.domain.streams.autonomy import CategoryPromoted, CategoryReinstated
from ledger.services import Ledger


def assess(ledger: Ledger) -> Assessment:
    return _assess(ledger)[1]


def accept(ledger: Ledger, segment: Segment, step: Step | None, by: str) -> Recommendation:
    """With no `step`, it takes the one that is ready."""
    seen, assessment = _assess(ledger)
    administration.require_admin(seen, by)
    chosen = _choose(
        [r for r in assessment.steps if r.segment == segment and step in (None, r.step)], segment
    )
    _take(ledger, seen, [chosen], by)
    return chosen


def accept_all(ledger: Ledger, by: str) -> list[Recommendation]:
    seen, assessment = _assess(ledger)
    administration.require_admin(seen, by)
    if chosen := assessment.ready:
        _take(ledger, seen, chosen, by)
    return chosen


def promote(admin: Administration, chosen: Sequence[Recommendation], by: str, now: datetime) -> list[Event]:
    """Takes one step each for some categories, in one version of the policy."""
    administration.require_admin(admin, by)
    events: list[Event] = []
    tables = []
    for step in chosen:
        if not step.is_ready:
            more = f"at least {step.more_needed:,}" if step.more_needed else "over a million"
            raise Refused("not_earned", f"{step.segment} has not earned that. It needs {more} more cases.")
        if step.step == "restore":
            events.append(CategoryReinstated(at=now, segment=step.segment, proofs=step.proofs, by=by))
        else:
            tables.append(_as_toml(step, by, now))
            events.append(
                CategoryPromoted(
                    at=now,
                    segment=step.segment,
                    was=step.was,
                    becomes=step.becomes,
                    proofs=step.proofs,
                    policy_version=len(admin.policies),
                    by=by,
                )
            )
    if not tables:
        return events
    source = "\n".join([admin.policies[-1].source.rstrip(), "", *tables])
    # Parsing it again holds each new limit to every rule that a written one must meet.
    return [*administration.publish(admin, parse_policy(source), source, now), *events]


def _take(ledger: Ledger, seen: Administration, chosen: Sequence[Recommendation], by: str) -> None:
    def rule(admin: Administration, now: datetime) -> list[Event]:
        if (admin.policy_version, admin.autonomy.changes) != (seen.policy_version, seen.autonomy.changes):
            raise Refused("evidence_changed", "The policy or a category changed meanwhile. Look again.")
        return promote(admin, chosen, by, now)

    ledger.admin.change(rule)


def _assess(ledger: Ledger) -> tuple[Administration, Assessment]:
    with ledger.store.snapshot() as transaction:
        return transaction.context.admin, records.assessment(transaction)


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
        f"# {proof.source}: {proof.cases - proof.wrong} of {proof.cases} are right, so"
        f" accuracy is above {proof.lower_bound:.2%}, at a risk of {proof.risk:.2g}."
        for proof in chosen.proofs
        if proof.lower_bound
    ]
    lines += ["[[promotions]]", f"reason = {reason}", f"category = {product}", f"currency = {currency}"]
    lines += [f"was = {_inline(chosen.was)}", f"becomes = {_inline(chosen.becomes)}", ""]
    return "\n".join(lines)


def _inline(level: Level) -> str:
    return f'{{position = "{level.position}", auto = "{level.auto}"}}'


def _quoted(text: str) -> str:
    """A JSON string is a TOML string, once DEL is escaped too."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")

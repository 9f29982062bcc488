"""Puts real pay-or-deny decisions, split by time, through the classifier's gate and the promotion gate.

Usage: python -m tests.campaigns.tsa FOLDER   (with claims-2007-2009.csv.gz)

`Disposition` is the label. `Status` and `Close Amount` give it away, and are never read.
"""

import csv
import gzip
import sys
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from ledger.autonomy.classifier import band, training
from ledger.autonomy.classifier.validation import validate
from ledger.autonomy.evidence import assess
from ledger.domain.policy.rules import Policy
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.scoring import Profile
from ledger.domain.streams.administration import Administration, PolicyPublished
from ledger.domain.streams.autonomy import ModelTrained

LIMIT, PERCENT_BEFORE_TEST = 5_000, 80
AGREED = {"Approve in Full": True, "Settle": False, "Deny": False}
KINDS = {"Passenger Property Loss": "loss", "Property Damage": "damage"}
SITES = {"Checked Baggage": "baggage", "Checkpoint": "checkpoint"}
POLICY = Policy.model_validate(
    {
        "limits": {"USD": {"auto": "50.00", "always_review": "500.00"}},
        "reasons": {f"{kind}_{site}": {} for kind in KINDS.values() for site in SITES.values()},
    }
)


def observe(claim):
    """None for a claim that was not decided, is not for property, or lacks an amount or a usable date."""
    try:
        reason = f"{KINDS[claim['Claim Type']]}_{SITES[claim['Claim Site']]}"
        agreed, amount = AGREED[claim["Disposition"]], int(Decimal(claim["Claim Amount"] or 0) * 100)
        received = datetime.fromisoformat(claim["Date Received"])
        days = (received - datetime.fromisoformat(claim["Incident Date"])).days
    except (KeyError, ValueError):
        return None
    if amount <= 0 or days < 0:
        return None
    items, number = claim["Item"].casefold().split(";"), claim["Claim Number"]
    profile = Profile(reason, items[0] or "-", "USD", amount, amount, amount, len(items), 0, days, days, 0, 0)
    handling = "review", "over_auto_limit" if amount > LIMIT else "review_required", None, 1.0, agreed
    identity = number, number, number, received.replace(tzinfo=UTC)
    return DecisionOutcome(*identity, *handling, False, False, False, *profile)


def try_classifier(cases):
    cut = cases[len(cases) * PERCENT_BEFORE_TEST // 100].proposed_at
    known = [case for case in cases if case.proposed_at < cut]
    trained = ModelTrained(at=cut, model_version=1, **training.train(known)._asdict())
    widest = band.widest(POLICY)
    trial = validate(POLICY, trained, widest, known, cut)
    found = trial.validation
    print(f"Trained on {trained.cases:,} claims to {trained.trained_until:%F}. The test starts on {cut:%F}.")
    print(f"Validation: {found.model_dump(exclude={'segments'})}.")
    print(f"Categories with their own minimum: {len(found.segments)}. Without: {len(trial.left_out)}.")
    print(f"The gate: {trial.refusal or 'open.'}")

    test = list(band.inside(POLICY, widest, cases[len(known) :]))
    report("Test, at the gate's threshold", test, trained.model, found.threshold)
    unguarded = POLICY.model_copy(
        update={"classifier": POLICY.classifier.model_copy(update={"escalate_above": Decimal(1)})}
    )
    threshold = validate(unguarded, trained, widest, known, cut).validation.threshold
    report(f"Test, at the threshold for recall alone ({threshold:.3f})", test, trained.model, threshold)


def report(title, test, model, threshold):
    cleared = [case.agreed for case in test if model.score(case.profile) < threshold]
    refused = sum(not case.agreed for case in test)
    accuracy = f"{sum(cleared) / len(cleared):.1%}" if cleared else "none"
    print(
        f"{title}: {len(test):,} claims, {refused:,} denied or cut."
        f" Recall {1 - cleared.count(False) / refused:.1%};"
        f" cleared {len(cleared):,} ({len(cleared) / len(test):.1%}); accuracy among those {accuracy}."
    )


def try_promotion(cases, now):
    published = PolicyPublished(at=now, policy_version=0, policy=POLICY, source="")
    admin, known = Administration("tsa", (published,)), {case.segment for case in cases}
    steps = assess(admin, cases, now, POLICY.autonomy.mature_days, known).steps
    print(f"Promotion: {sum(step.is_ready for step in steps)} of {len(steps)} categories are recommended.")
    for source in ("reviews", "category"):
        proofs = [(proof, step.segment) for step in steps for proof in step.proofs if proof.source == source]
        proof, segment = max(proofs, key=lambda pair: pair[0].lower_bound)
        print(
            f"The best proof from {source}, for {segment}: {proof.cases - proof.wrong} of {proof.cases}"
            f" paid in full, a bound of {proof.lower_bound:.1%} against {proof.target:.0%}."
        )


def main(folder):
    with gzip.open(folder / "claims-2007-2009.csv.gz", "rt", encoding="utf-8", newline="") as file:
        claims = list(csv.DictReader(file))
    cases = sorted(filter(None, map(observe, claims)), key=lambda case: case.proposed_at)
    print(f"{len(cases):,} of {len(claims):,} claims are usable.")
    try_classifier(cases)
    try_promotion(cases, cases[-1].proposed_at + timedelta(days=POLICY.autonomy.mature_days))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

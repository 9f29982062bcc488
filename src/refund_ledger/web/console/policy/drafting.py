"""An admin's draft of the policy. It lives in the page: it is tested, and what was tested is published."""

import re
from typing import Any
from urllib.parse import quote_plus

from fastapi import APIRouter, Response

from ledger.autonomy.backtest.comparison import Comparison
from ledger.autonomy.backtest.history import latest_trials
from ledger.domain.common.errors import BadInput, Refused
from ledger.domain.policy.policy_file import parse_policy
from ledger.domain.policy.rule_warnings import rule_warnings
from ledger.domain.policy.rules import Policy
from ledger.domain.streams.administration import Administration, require_admin, require_in_force
from ledger.store.queries import backtests
from ledger.store.transaction import Transaction
from ledger.store.unreadable import Skipping
from refund_ledger.autonomy import backtest_report
from refund_ledger.presentation.policy_changes import changed_lines, differences, promotion_warnings
from refund_ledger.web.console import forms
from refund_ledger.web.console.visit import Visit, Visiting
from refund_ledger.web.requests import MAX_BYTES

router = APIRouter(prefix="/policy")

REQUESTS_REPLAYED = 1_000
REFUNDS_SHOWN = 25
# What is left of a form's limit is for its other fields, and for the draft to grow.
MAX_STARTING_BYTES = MAX_BYTES * 9 // 10


@router.get("/draft")
def begin_draft(visit: Visiting) -> Response:
    admin = _as_admin(visit)
    source = admin.policies[-1].source
    if len(quote_plus(source.replace("\n", "\r\n"))) > MAX_STARTING_BYTES:
        raise BadInput("This policy is too long to edit here. Use `refund-ledger policy publish`.")
    return visit.page(
        "policy_draft.html", queue="policy", source=source, base=admin.policy_version, tested=False
    )


@router.post("/draft")
def test_draft(visit: Visiting) -> Response:
    _as_admin(visit)
    source, draft = _draft(visit)
    base = forms.whole_number(visit.form, "base")
    with visit.ledger.store.snapshot() as snapshot:
        admin = snapshot.context.admin
        if base > admin.policy_version:
            raise BadInput("The policy has no such version. Copy your text, and start a new draft.")
        backtest = _backtest(snapshot, draft, visit.ledger.store.skipping())
    return visit.page(
        "policy_draft.html",
        queue="policy",
        source=source,
        base=base,
        tested=True,
        in_force=admin.policy_version,
        meanwhile=differences(admin.policies[base].policy, admin.policy),
        has_seen=base == admin.policy_version or visit.form.get("seen") == str(admin.policy_version),
        is_new=_is_new(admin, draft),
        changes=differences(admin.policy, draft),
        lines=changed_lines(admin.policies[-1].source, source),
        losses=promotion_warnings(admin.policy, draft),
        warnings=rule_warnings(draft),
        **backtest,
    )


@router.post("/publish")
def publish(visit: Visiting) -> Response:
    admin, by = _as_admin(visit), visit.person.name
    source, draft = _draft(visit)
    base = forms.whole_number(visit.form, "base")
    latest = admin.policies[-1]
    was_sent_twice = (latest.policy_version, latest.source, latest.by) == (base + 1, source, by)
    if not was_sent_twice:
        try:
            require_in_force(admin, base)
            if not _is_new(admin, draft):
                raise BadInput("The draft says the same as the policy in force, so nothing was published.")
            visit.confirm(_question(admin, draft), f"Publish version {base + 1}")
            visit.ledger.admin.publish(source, by, replacing=base)
        except Refused as refusal:
            advice = "Nothing was published. Your draft is still here: test it again."
            raise Refused(refusal.code, f"{refusal} {advice}") from None
    return visit.go("/policy", "good", f"Version {base + 1} is published, under your name.")


def _as_admin(visit: Visit) -> Administration:
    admin = visit.ledger.admin.state()
    require_admin(admin, visit.person.name)
    return admin


def _draft(visit: Visit) -> tuple[str, Policy]:
    """A browser sends CRLF, and the form has lost the text's last line break."""
    source = re.sub(r"\r\n?", "\n", visit.form.get("source", "")) + "\n"
    try:
        return source, parse_policy(source, visit.ledger.store.traits)
    except BadInput as error:
        raise BadInput(f"The draft has a mistake: {error}.{_quote_line(source, str(error))}") from None


def _quote_line(source: str, complaint: str) -> str:
    """The editor shows no line numbers, and the form has dropped any blank lines at the top."""
    place = re.search(r"\(at line (\d+), column \d+\)$", complaint)
    lines = source.split("\n")[int(place[1]) - 1 :] if place else []
    return f" That line reads: {lines[0][:200]}" if lines else ""


def _is_new(admin: Administration, draft: Policy) -> bool:
    return admin.policy_version == 0 or draft != admin.policy


def _question(admin: Administration, draft: Policy) -> str:
    count, losses = len(differences(admin.policy, draft)), promotion_warnings(admin.policy, draft)
    named = [f"{loss}." for loss in losses[:3]] + [f"So are {len(losses) - 3:,} more."] * (len(losses) > 3)
    opening = f"Publish this draft, with {count:,} change{'s' * (count != 1)}? It takes effect at once."
    return " ".join([opening, *named])


def _backtest(snapshot: Transaction, draft: Policy, skipping: Skipping) -> dict[str, Any]:
    trials = latest_trials(snapshot, draft, snapshot.context.policy, REQUESTS_REPLAYED, skipping)
    comparison = Comparison()
    for trial in trials:
        comparison.add(trial)
    return {
        "trials": trials,
        "is_partial": backtests.has_more_proposals_than(snapshot.connection, REQUESTS_REPLAYED),
        "comparison": comparison,
        "totals": backtest_report.totals(comparison),
        "overruled": [each for each in comparison.overruled if not each.already],
        "overrulings": backtest_report.OVERRULINGS,
        "most": REFUNDS_SHOWN,
    }

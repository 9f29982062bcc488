"""Runs every check on a request, and assigns the tier."""

from dataclasses import dataclass

from ledger.domain.decisions.check_input import CheckInput, History
from ledger.domain.decisions.checks.agent import disagreement
from ledger.domain.decisions.checks.classifier import DOUBTS, LIFTED, classify
from ledger.domain.decisions.checks.eligibility import POLICY_CHECKS
from ledger.domain.decisions.checks.hard import HARD_CHECKS
from ledger.domain.decisions.checks.risk import RISK_CHECKS
from ledger.domain.order_stream.refund import Finding, Tier
from ledger.domain.order_stream.state import OrderState
from ledger.domain.requests.request import Request
from ledger.domain.requests.scoring import Score
from ledger.domain.streams.administration import Context
from ledger.domain.streams.customer import Customer

MAX_RULES_ASSUMED = 10


@dataclass(frozen=True)
class Judgement:
    passed: tuple[str, ...]
    failed: tuple[Finding, ...]
    score: Score | None = None

    @property
    def tier(self) -> Tier:
        if any(finding.kind != "risk" for finding in self.failed):
            return "block"
        return "review" if self.failed else "auto"


def consider(
    state: OrderState, customer: Customer, request: Request, history: History, context: Context
) -> tuple[CheckInput, Judgement]:
    """A request is not blocked for a fact that the order lacks. If some rule might let it pass, it is
    judged under that rule, and `fact_missing` sends it to a person.
    """
    given = CheckInput.gather(state, customer, request, history, context)
    judgement, undecided = judge(given), list(given.appraisal.undecided)
    if judgement.tier == "block" and undecided:
        for assumed in (*([name] for name in undecided[:MAX_RULES_ASSUMED]), undecided):
            other = CheckInput.gather(state, customer, request, history, context, assumed)
            if (verdict := judge(other)).tier != "block":
                return other, verdict
    return given, judgement


def judge(given: CheckInput) -> Judgement:
    """A check is a function named after its public reason code. It returns why it failed, or None."""
    checks = (*HARD_CHECKS, *POLICY_CHECKS, *RISK_CHECKS)
    failed = [
        Finding(code=check.__name__, kind=kind, detail=detail)
        for kind, group in (("hard", HARD_CHECKS), ("policy", POLICY_CHECKS), ("risk", RISK_CHECKS))
        for check in group
        if (detail := check(given))
    ]
    # Taken now, so that a check which the classifier lifts is not recorded as passed.
    failed_codes = {finding.code for finding in failed}
    score = None if Judgement((), tuple(failed)).tier == "block" else classify(given, failed_codes)
    if score and score.effect == "cleared":
        failed = [finding for finding in failed if finding.code != LIFTED]
    elif score and score.effect == "doubted":
        detail = f"The classifier puts the chance that a person would refuse this at {score.value:.0%}."
        failed.append(Finding(code=DOUBTS, kind="risk", detail=detail))
    # The agent is compared with the code's own answer, so it comes last.
    so_far = Judgement((), tuple(failed))
    if detail := disagreement(given, so_far.tier, so_far.failed):
        failed.append(Finding(code="agent_disagrees", kind="risk", detail=detail))
    codes = [*(check.__name__ for check in checks), "agent_disagrees"]
    failed_codes |= {finding.code for finding in failed}
    return Judgement(tuple(code for code in codes if code not in failed_codes), tuple(failed), score)

"""`policy test`: cases that pin down what a policy decides."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ConfigDict

from ledger.domain.common.errors import BadInput, naming
from ledger.domain.common.values import Amount, Flag, Label, Moment, Value, parse
from ledger.domain.order_stream.refund import Status, Tier
from ledger.domain.order_stream.verdict import Verdict
from ledger.domain.orders.order_format import OrderRecord, parse_order
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.proposal import Proposal, parse_proposal
from ledger.dry_run import DryRun
from refund_ledger.inputs.files import read_records


class Expectation(Value):
    tier: Tier
    status: Status | None = None
    amount: Amount | None = None
    fees: Amount | None = None
    reasons: list[str] | None = None
    rules: list[str] | None = None


class Earlier(Value):
    """Its other fields are those of a proposal."""

    model_config = ConfigDict(extra="allow")

    at: Moment | None = None
    paid: Flag = False


class PolicyCase(Value):
    name: Label | None = None
    at: Moment | None = None
    order: dict[str, Any]
    earlier: tuple[Earlier, ...] = ()
    proposal: dict[str, Any]
    expect: Expectation


@dataclass(frozen=True)
class CaseResult:
    name: str
    passed: bool
    differences: list[str]
    rules: list[str]


def run_cases(policy: Policy, path: Path) -> Iterator[CaseResult]:
    for where, data in read_records(path):
        with naming(where):
            case = parse(PolicyCase, data)
            verdict, rules = _run(policy, case)
        differences = _differences(case.expect, verdict, rules)
        yield CaseResult(case.name or where, not differences, differences, rules)


def _run(policy: Policy, case: PolicyCase) -> tuple[Verdict, list[str]]:
    """The verdict on the case's proposal, and the names of the rules that applied."""
    now = case.at or datetime.now(UTC)
    times = [*(earlier.at or now for earlier in case.earlier), now]
    if times != sorted(times):
        raise BadInput("earlier: should be oldest first, and none later than the case's `at`")
    rehearsal = DryRun(policy, times[0])
    with naming("order"):
        order = parse_order(case.order)
    rehearsal.record(order, now)
    for number, (earlier, at) in enumerate(zip(case.earlier, times, strict=False)):
        with naming(f"earlier.{number}"):
            verdict = rehearsal.propose(proposal_on(order, earlier.model_extra or {}, number), at)
            if earlier.paid:
                if verdict.refund_id is None or verdict.tier == "block":
                    raise BadInput(f"paid: the policy blocks it, as {', '.join(verdict.reasons)}")
                rehearsal.pay(order.order_id, verdict.refund_id, at)
    with naming("proposal"):
        verdict = rehearsal.propose(proposal_on(order, case.proposal, len(case.earlier)), now)
    refund = rehearsal.refund(verdict)
    return verdict, list(refund.terms.rules) if refund and refund.terms else []


def proposal_on(order: OrderRecord, data: dict[str, Any], number: int = 0) -> Proposal:
    implied = {"request_id": f"case-{number}", "order_id": order.order_id, "customer_id": order.customer_id}
    proposal = parse_proposal(implied | data)
    if not isinstance(proposal, Proposal):
        raise BadInput("quote_id: a case cannot confirm a quote")
    return proposal


def _differences(expect: Expectation, verdict: Verdict, rules: list[str]) -> list[str]:
    """The order of a list does not count."""
    actual = verdict.model_dump() | {"reasons": sorted(verdict.reasons), "rules": sorted(rules)}
    expected = {name: sorted(value) if isinstance(value, list) else value for name, value in expect}
    return [
        f"{name} is {actual[name]}, not {value}"
        for name, value in expected.items()
        if value not in (None, actual[name])
    ]

"""`policy test`: cases that pin down what a policy decides."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ledger.domain.common.errors import BadInput
from ledger.domain.common.values import Amount, Label, Moment, Value, parse
from ledger.domain.order_stream.refund import Status, Tier
from ledger.domain.orders.order_format import parse_order
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.proposal import Proposal, parse_proposal
from ledger.dry_run import DryRun
from refund_ledger.inputs.files import naming, read_records


class Expectation(Value):
    tier: Tier
    status: Status | None = None
    amount: Amount | None = None
    reasons: list[str] | None = None


class PolicyCase(Value):
    name: Label | None = None
    at: Moment | None = None
    order: dict[str, Any]
    earlier: tuple[dict[str, Any], ...] = ()
    proposal: dict[str, Any]
    expect: Expectation


@dataclass(frozen=True)
class CaseResult:
    name: str
    passed: bool
    differences: list[str]


def run_cases(policy: Policy, path: Path) -> Iterator[CaseResult]:
    for where, data in read_records(path):
        with naming(where):
            case = parse(PolicyCase, data)
            differences = _run(policy, case)
        yield CaseResult(case.name or where, not differences, differences)


def _run(policy: Policy, case: PolicyCase) -> list[str]:
    now = case.at or datetime.now(UTC)
    rehearsal = DryRun(policy, now)
    with naming("order"):
        order = parse_order(case.order)
    rehearsal.record(order, now)
    for number, data in enumerate((*case.earlier, case.proposal)):
        implied = {
            "request_id": f"case-{number}",
            "order_id": order.order_id,
            "customer_id": order.customer_id,
        }
        with naming("proposal"):
            proposal = parse_proposal(implied | data)
            if not isinstance(proposal, Proposal):
                raise BadInput("quote_id: a case cannot confirm a quote")
        verdict = rehearsal.propose(proposal, now)
    actual = verdict.model_dump() | {"reasons": sorted(verdict.reasons)}
    expected = case.expect.model_dump(exclude_none=True)
    if case.expect.reasons is not None:
        expected["reasons"] = sorted(case.expect.reasons)
    return [
        f"{name} is {actual[name]}, not {value}" for name, value in expected.items() if actual[name] != value
    ]

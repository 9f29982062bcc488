"""`autonomy import`: a file of the decisions that a shop's people made."""

from pathlib import Path

from ledger.domain.common.errors import BadInput, naming
from ledger.domain.common.values import parse
from ledger.domain.orders.order_format import parse_order
from ledger.domain.orders.order_ids import order_meant
from ledger.domain.past.formats import ImportLine, PastCase
from refund_ledger.inputs.files import read_records
from refund_ledger.inputs.policy_cases import proposal_on

MAX_DECISIONS = 50_000


def read_past_decisions(path: Path) -> list[PastCase]:
    cases: list[PastCase] = []
    for where, data in read_records(path):
        if len(cases) == MAX_DECISIONS:
            raise BadInput(f"{path}: a file may have {MAX_DECISIONS:,} decisions. Split it, oldest first.")
        with naming(where):
            cases.append(_case(where, parse(ImportLine, data)))
    if not cases:
        raise BadInput(f"{path}: has no decisions")
    return cases


def _case(where: str, line: ImportLine) -> PastCase:
    with naming("order"):
        order = parse_order(line.order)
    with naming("proposal"):
        proposal = proposal_on(order, {k: v for k, v in line.proposal.items() if v is not None})
    if proposal.customer_id != order.customer_id:
        raise BadInput("proposal: customer_id: is not the order's")
    outcomes = line.outcomes or ()
    named = {"proposal: order_id": proposal.order_id}
    named |= {f"outcomes.{n}.order_id": each.order_id for n, each in enumerate(outcomes) if each.order_id}
    for field, order_id in named.items():
        if order_meant(order_id, order.order_id.__eq__) != order.order_id:
            raise BadInput(f"{field}: is not that of the line's order, {order.order_id!r}")
    return PastCase(where, line.at, order, proposal, line.answer(), outcomes)

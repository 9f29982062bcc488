"""`policy backtest`: on the ledger's history, or on files of orders and dated proposals."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ConfigDict

from ledger.autonomy.backtest.comparison import Comparison
from ledger.autonomy.backtest.rulings import Ruling, Trial
from ledger.domain.common.errors import BadInput, naming
from ledger.domain.common.values import Moment, Value, parse
from ledger.domain.orders.order_format import parse_order
from ledger.domain.orders.order_ids import order_meant, spellings
from ledger.domain.policy.rules import Policy
from ledger.domain.requests.proposal import Proposal, decode, parse_proposal
from ledger.dry_run import DryRun
from ledger.finance.periods import BEGINNING, Period
from refund_ledger.inputs.files import read_records


class _Line(Value):
    model_config = ConfigDict(extra="ignore")

    at: Moment
    proposal: dict[str, Any]


class Dated(NamedTuple):
    at: datetime
    proposal: Proposal


def compare(trials: Iterable[Trial], period: Period, count: Callable[[int], None]) -> Comparison:
    """Proposals before the period are replayed too, for what they leave behind."""
    comparison = Comparison()
    for trial in trials:
        count(1)
        if period.holds(trial.at):
            comparison.add(trial)
    return comparison


def trials_of_files(orders: Path, proposals: Path, draft: Policy, against: Policy) -> Iterator[Trial]:
    dated = sorted(_read_proposals(proposals), key=lambda each: each.at)
    old, new = DryRun(against, BEGINNING), DryRun(draft, BEGINNING)
    wanted = {order_id for each in dated for order_id in spellings(each.proposal.order_id)}
    currencies = _record_orders(orders, wanted, (old, new))
    for at, proposal in dated:
        order_id = order_meant(proposal.order_id, currencies.__contains__)
        yield Trial(
            at=at,
            order_id=order_id,
            request_id=proposal.request_id,
            refund_id=None,
            currency=currencies.get(order_id),
            old=Ruling.of(old.decide(proposal, at)),
            new=Ruling.of(new.decide(proposal, at)),
        )


def _read_proposals(path: Path) -> Iterator[Dated]:
    for where, data in read_records(path):
        with naming(where):
            line = parse(_Line, data)
            with naming("proposal"):
                proposal = parse_proposal(decode(json.dumps(line.proposal, ensure_ascii=False)))
                if not isinstance(proposal, Proposal):
                    raise BadInput("quote_id: a backtest cannot confirm a quote")
        yield Dated(line.at, proposal)


def _record_orders(path: Path, wanted: set[str], rehearsals: Sequence[DryRun]) -> dict[str, str]:
    """Checks every order, and keeps those that are wanted. Returns their currencies."""
    currencies = {}
    for where, data in read_records(path):
        with naming(where):
            record = parse_order(data)
            if record.order_id in wanted:
                currencies[record.order_id] = record.currency
                for rehearsal in rehearsals:
                    rehearsal.record(record, record.placed_at)
    return currencies

"""A backtest's result, as JSON and as text."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any, get_args

from ledger.autonomy.backtest.comparison import Comparison, Pair
from ledger.autonomy.backtest.rulings import Overruling, Ruling, Trial
from ledger.domain.common.money import show
from ledger.domain.order_stream.refund import Tier

SHOWN = 10
OVERRULINGS: dict[Overruling, str] = {
    "pays_rejected": "pays what a person rejected",
    "pays_cut": "pays more than a person cut it to",
    "pays_wrong_in_audit": "pays what an auditor judged wrong",
    "blocks_approved": "blocks what a person approved",
}


def as_data(comparison: Comparison, against: str) -> dict[str, Any]:
    return {
        "against": against,
        "proposals": comparison.proposals,
        "unknown_orders": comparison.unknown_orders,
        "changed": len(comparison.changes),
        "other_reasons": comparison.other_reasons,
        "reviews": asdict(comparison.reviews),
        "escalations": asdict(comparison.escalations),
        "blocks": {code: asdict(pair) for code, pair in sorted(comparison.blocks.items())},
        "rules": {name: asdict(pair) for name, pair in sorted(comparison.rules.items())},
        "totals": {
            currency: {tier: asdict(pair) for tier, pair in tiers.items()}
            for currency, tiers in totals(comparison).items()
        },
        "moves": [
            move._asdict()
            | {"proposals": comparison.moves[move], "old_amount": sums.old, "new_amount": sums.new}
            for move, sums in sorted(comparison.moved.items())
        ],
        "changes": [_trial_data(trial) for trial in comparison.changes],
        "overruled": [
            _trial_data(trial) | {"how": how, "already": already}
            for trial, how, already in comparison.overruled
        ],
    }


def as_text(comparison: Comparison, against: str) -> str:
    return "\n".join(_lines(comparison, against))


def _lines(comparison: Comparison, against: str) -> Iterator[str]:
    yield f"{len(comparison.changes):,} of {comparison.proposals:,} decisions change, against {against}."
    if comparison.other_reasons:
        yield f"Same decision, other reasons: {comparison.other_reasons:,}."
    if comparison.unknown_orders:
        yield f"Left out, because the file of orders lacks their order: {comparison.unknown_orders:,}."
    yield f"Reviews: {_counts(comparison.reviews)}."
    yield f"Blocks sent to a person: {_counts(comparison.escalations)}."
    # Unchanged ones too: a misspelt reason or line in a file is blocked under both policies.
    for code, pair in sorted(comparison.blocks.items()):
        yield f"Blocked as {code}: {_counts(pair)}."
    for name, pair in sorted(comparison.rules.items()):
        yield f"Rule {name!r} applied: {_counts(pair)}."
    for currency, tiers in totals(comparison).items():
        yield f"\nMoney in {currency}"
        for tier, pair in tiers.items():
            difference = f"{'-' if pair.new < pair.old else '+'}{show(abs(pair.new - pair.old), currency)}"
            old, new = show(pair.old, currency), show(pair.new, currency)
            yield f"  {tier:<7}{old:>16} -> {new:>16}  ({difference})"
    if comparison.changes:
        yield "\nMoves"
        for move, sums in sorted(comparison.moved.items()):
            amounts = " -> ".join(show(each, move.currency) for each in dict.fromkeys((sums.old, sums.new)))
            yield f"  {move.old_tier:>6} -> {move.new_tier:<7}{comparison.moves[move]:>7,}  {amounts}"
        yield "\nChanges"
        yield from _first(
            [_trial_text(trial) for trial in comparison.changes[:SHOWN]], len(comparison.changes)
        )
    if overruled := sorted(comparison.overruled, key=lambda each: each.already):
        fresh = sum(not each.already for each in overruled)
        yield f"\nThe draft overrules a person: {len(overruled):,} in all, {fresh:,} of them new"
        lines = [
            f"{_trial_text(trial)}; {'still ' if already else ''}{OVERRULINGS[how]}"
            for trial, how, already in overruled[:SHOWN]
        ]
        yield from _first(lines, len(overruled))


def totals(comparison: Comparison) -> dict[str, dict[Tier, Pair]]:
    return {
        currency: {tier: comparison.totals.get((currency, tier), Pair()) for tier in get_args(Tier)}
        for currency in sorted({currency for currency, _ in comparison.totals})
    }


def _trial_data(trial: Trial) -> dict[str, Any]:
    return {name: value for name, value in asdict(trial).items() if name != "opinion"}


def _trial_text(trial: Trial) -> str:
    def ruling(each: Ruling) -> str:
        why = f" ({', '.join(each.reasons)})" if each.reasons else ""
        rules = f" under {', '.join(map(repr, each.rules))}" if each.rules else ""
        return f"{each.tier} {show(each.amount, str(trial.currency))}{why}{rules}"

    name = f"{trial.at:%Y-%m-%d} order {trial.order_id} {trial.refund_id or trial.request_id}"
    return f"{name}: {ruling(trial.old)} -> {ruling(trial.new)}"


def _counts(pair: Pair) -> str:
    return f"{pair.old:,} -> {pair.new:,} ({pair.new - pair.old:+,})"


def _first(lines: Sequence[str], total: int) -> Iterator[str]:
    yield from (f"  {line}" for line in lines)
    if total > len(lines):
        yield f"  and {total - len(lines):,} more; --json lists them all."

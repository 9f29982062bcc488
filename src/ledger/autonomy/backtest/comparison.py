"""The sums of a backtest. Only the proposals that it has something to say about are kept."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from ledger.autonomy.backtest.rulings import Overruling, Route, Trial


@dataclass
class Pair:
    old: int = 0
    new: int = 0

    def add(self, old: int, new: int) -> None:
        self.old += old
        self.new += new


class Move(NamedTuple):
    currency: str
    old_tier: Route
    new_tier: Route


class Overruled(NamedTuple):
    """`already` says that the old decision went against the person in the same way."""

    trial: Trial
    how: Overruling
    already: bool


@dataclass
class Comparison:
    proposals: int = 0
    unknown_orders: int = 0
    other_reasons: int = 0  # the same decision, explained differently
    reviews: Pair = field(default_factory=Pair)
    escalations: Pair = field(default_factory=Pair)
    blocks: defaultdict[str, Pair] = field(default_factory=lambda: defaultdict(Pair))  # by first reason
    rules: defaultdict[str, Pair] = field(default_factory=lambda: defaultdict(Pair))  # times applied
    totals: defaultdict[tuple[str, Route], Pair] = field(default_factory=lambda: defaultdict(Pair))
    moved: defaultdict[Move, Pair] = field(default_factory=lambda: defaultdict(Pair))
    moves: Counter[Move] = field(default_factory=Counter)
    changes: list[Trial] = field(default_factory=list)
    overruled: list[Overruled] = field(default_factory=list)

    def add(self, trial: Trial) -> None:
        old, new = trial.old, trial.new
        self.proposals += 1
        if trial.currency is None:
            self.unknown_orders += 1
            return
        self.reviews.add(old.tier == "review", new.tier == "review")
        self.escalations.add(old.escalated, new.escalated)
        if old.tier == "block":
            self.blocks[old.reasons[0]].old += 1
        if new.tier == "block":
            self.blocks[new.reasons[0]].new += 1
        for name in {*old.rules, *new.rules}:
            self.rules[name].add(name in old.rules, name in new.rules)
        self.totals[trial.currency, old.tier].old += old.amount
        self.totals[trial.currency, new.tier].new += new.amount
        if new.decides_as(old):
            self.other_reasons += new.reasons != old.reasons
        else:
            move = Move(trial.currency, old.tier, new.tier)
            self.moves[move] += 1
            self.moved[move].add(old.amount, new.amount)
            self.changes.append(trial)
        if how := trial.opinion.overruled_by(new):
            self.overruled.append(Overruled(trial, how, trial.opinion.overruled_by(old) == how))

"""A quick batch of histories, and proof that the oracle notices when a guard is removed."""

import ast
from collections import Counter
from pathlib import Path

import pytest

from ledger.domain.external_refunds import books
from ledger.domain.payments import doubts, recall
from ledger.domain.shop_updates import refund_list
from tests.staff_simulation.history import run_history
from tests.staff_simulation.shrinking import shortest_story

SEEDS = range(400)


@pytest.fixture(scope="module")
def worlds():
    return [run_history(seed) for seed in SEEDS]


@pytest.mark.parametrize("promise", ["unseen", "error", "bounds", "order"])
def test_the_promise_holds_whatever_staff_do(worlds, promise):
    for seed, world in zip(SEEDS, worlds, strict=True):
        assert promise not in world.faults, shortest_story(seed, promise)


def test_the_histories_reach_what_they_are_meant_to(worlds):
    assert all(sum(world.counts[name] for world in worlds) > 10 for name in ("auto claims", "recalls"))
    assert any(world.told.struck for world in worlds)
    assert any(world.told.cleared for world in worlds)
    for check in ("payouts", "lower bounds", "upper bounds", "orders of arrival"):
        assert sum(world.oracle.checks[check] for world in worlds) > len(worlds) / 2


def test_a_seed_gives_the_same_history_again():
    assert run_history(7).trace == run_history(7).trace


@pytest.mark.parametrize("module", ["oracle", "told", "truth"])
def test_the_oracle_imports_nothing_of_the_ledgers(module):
    tree = ast.parse(Path(__file__).with_name(f"{module}.py").read_text())
    imports = [ast.unparse(node) for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert not [line for line in imports if "ledger" in line]


def nothing(*arguments):
    return []


def never_a_copy(*arguments):
    return Counter()


def linking_by_amount(books, entries, *rest):
    for entry in entries:
        if same := [payout.key for payout in books.payouts.values() if payout.amount == entry.amount]:
            books.links[entry.key] = (same[0],)


def believing_the_last_to_arrive(known, reported, updated_at, is_newest, changes=refund_list._changes):
    return changes(known, reported, updated_at, is_newest=True)


MUTATIONS = {
    "news does not stop a send": (recall, "new_refunds", nothing, "unseen", "nobody shown"),
    "a retry asks nothing": (doubts, "unanswered_for_a_retry", nothing, "unseen", "retried, though"),
    "no entry is ever a copy": (books, "_overlap", never_a_copy, "bounds", "too much"),
    "equal amounts are proof": (books, "_link", linking_by_amount, "bounds", "too little"),
    "dates are ignored": (refund_list, "_changes", believing_the_last_to_arrive, "order", "order of arrival"),
}


@pytest.mark.parametrize("mutation", MUTATIONS)
def test_it_fails_if(mutation, monkeypatch):
    module, name, mutant, promise, complaint = MUTATIONS[mutation]

    def is_broken_by_the_mutant(seed):
        with monkeypatch.context() as patch:
            patch.setattr(module, name, mutant)
            is_broken = complaint in run_history(seed).faults.get(promise, "")
        return is_broken and promise not in run_history(seed).faults

    assert any(map(is_broken_by_the_mutant, SEEDS))

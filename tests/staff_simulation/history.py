"""One seeded history: random moves with a check after each, then the late news in several orders."""

import random
from datetime import timedelta
from functools import reduce
from typing import NamedTuple

from ledger.domain.order_stream.invariants import evolve_checked
from tests.staff_simulation import adapter, moves, storefront
from tests.staff_simulation.connected import CONNECTED_FORMATS, ConnectedWorld
from tests.staff_simulation.oracle import check_same_figures
from tests.staff_simulation.world import Setting, World, describe

MOVES = 24
PROMISES = {
    "unseen": "nothing moves past news that no person has seen",
    "bounds": "the truth lies between refunded and refunded + in_doubt",
    "order": "the same facts in another order give the same figures",
    "error": "the ledger raises no error",
}
CONNECTED_PROMISES = PROMISES | {"once": "a refund is paid once, and an unanswered send stays held"}
FORMATS = [
    ("shopify_json",),
    ("shopify_json",),
    ("shopify_csv",),
    ("shopify_csv", "shopify_json"),
    ("woocommerce",),
    ("woocommerce_full",),
]
GATEWAYS = ["stripe", "stripe", "stripe", "paypal", "bank_transfer"]
TOTALS = [storefront.TOTAL, storefront.TOTAL + storefront.LAMP, storefront.TOTAL + storefront.LAMP]


class Step(NamedTuple):
    """Each step has its own seed, so that taking one out leaves the others' choices much as they were."""

    move: object
    seed: int


def plan(seed, connected=False):
    pick = random.Random(seed)
    if connected:
        connector = pick.choice(list(CONNECTED_FORMATS))
        setting = Setting(CONNECTED_FORMATS[connector], connector, pick.choice(TOTALS))
        weights = moves.CONNECTED_WEIGHTS[connector]
    else:
        setting = Setting(pick.choice(FORMATS), pick.choice(GATEWAYS), pick.choice(TOTALS))
        weights = moves.WEIGHTS
    chosen = [moves.ask, *pick.choices(list(weights), weights.values(), k=MOVES), catch_up]
    return setting, [Step(move, pick.getrandbits(32)) for move in chosen]


def run_history(seed, connected=False):
    """Returns the world as it ended. Its `faults` hold the first complaint about each promise."""
    return run(*plan(seed, connected), connected)


def run(setting, steps, connected=False):
    world = (ConnectedWorld if connected else World)(setting)
    try:
        for step in steps:
            world.random.seed(step.seed)
            world.now += timedelta(minutes=world.random.choice((1, 10, 60, 600)))
            world.take_step(step.move)
            _check_figures(world)
    except Exception as error:  # noqa: BLE001 - Whatever it is, it is reported with its history.
        world.complain("error", repr(error))
    return world


def catch_up(world):
    """All the late news arrives at one instant, once for each of three orders of arrival."""
    moves.record_payout(world)
    late = [*world.on_its_way, *([world.provider.snapshot()] if world.providers else [])]
    world.on_its_way = []
    others = dict.fromkeys([tuple(reversed(late)), tuple(world.random.sample(late, len(late)))])
    outcomes = [_outcome(world, order) for order in others if list(order) != late]
    for news in late:
        world.deliver(news)
        _check_figures(world)
    if outcomes:
        world.oracle.checks["orders of arrival"] += len(outcomes)
        actual = [describe(news) for news in late], adapter.figures(world.state)
        world.complain("order", check_same_figures([actual, *outcomes]))


def _outcome(world, order):
    state = world.state
    for news in order:
        state = reduce(evolve_checked, world.events_for(state, news), state)
    return [describe(news) for news in order], adapter.figures(state)


def _check_figures(world):
    world.complain("bounds", world.oracle.check_figures(*adapter.figures(world.state), world.open_legs))

"""One seeded history: random moves with a check after each, then the late news in several orders."""

import random
from datetime import timedelta
from functools import reduce
from typing import NamedTuple

from ledger.domain.order_stream.invariants import evolve_checked
from tests.staff_simulation import adapter, moves, storefront
from tests.staff_simulation.oracle import check_same_figures
from tests.staff_simulation.world import Setting, World, describe

MOVES = 24
PROMISES = {
    "unseen": "nothing moves past news that no person has seen",
    "bounds": "the truth lies between refunded and refunded + in_doubt",
    "order": "the same facts in another order give the same figures",
    "error": "the ledger raises no error",
}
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


def plan(seed):
    pick = random.Random(seed)
    setting = Setting(pick.choice(FORMATS), pick.choice(GATEWAYS), pick.choice(TOTALS))
    chosen = [moves.ask, *pick.choices(list(moves.WEIGHTS), moves.WEIGHTS.values(), k=MOVES), catch_up]
    return setting, [Step(move, pick.getrandbits(32)) for move in chosen]


def run_history(seed):
    """Returns the world as it ended. Its `faults` hold the first complaint about each promise."""
    return run(*plan(seed))


def run(setting, steps):
    world = World(setting)
    try:
        for step in steps:
            world.random.seed(step.seed)
            world.now += timedelta(minutes=world.random.choice((1, 10, 60, 600)))
            step.move(world)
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
    legs = (leg for refund in world.state.refunds.values() for leg in refund.legs)
    open_legs = {leg.plan.leg_id for leg in legs if leg.is_open}
    world.complain("bounds", world.oracle.check_figures(*adapter.figures(world.state), open_legs))

"""One seeded history: random moves, a check after each, then calm and a final check."""

from dataclasses import replace
from datetime import timedelta

from tests.simulation import moves, promises
from tests.simulation.connected import ConnectedWorld
from tests.simulation.world import World

MOVES = 40


class Broken(AssertionError):
    pass


def run_history(seed, with_endpoint=None, service=None):
    """Returns the world as it ended. Unless told, odd seeds have the shop's endpoint."""
    if service:
        world, weights = ConnectedWorld(seed, service), moves.CONNECTED_WEIGHTS
    else:
        world = World(seed, seed % 2 == 1 if with_endpoint is None else with_endpoint)
        weights = moves.ENDPOINT_WEIGHTS if world.books else moves.WEIGHTS
    moves.misbehave(world)
    try:
        for move in [
            moves.propose,
            *world.random.choices(list(weights), weights.values(), k=MOVES),
        ]:
            written = len(world.events)
            world.trace.append(move.__name__)
            move(world)
            world.trace[-1] += "".join(f" {type(event).__name__}" for event in world.events[written:])
            promises.check_always(world)
        _settle(world)
        promises.check_always(world)
        promises.check_in_the_end(world)
    except Exception as error:
        raise Broken("\n".join([f"seed {seed}: {error!r}", *world.trace])) from error
    finally:
        if world.books:
            world.books.close()
    return world


def routes_paid(world):
    """How each refund that succeeded was paid, such as "stripe + gift_card"."""
    for refund in world.state.refunds.values():
        if refund.status == "succeeded":
            yield " + ".join(
                " as ".join(filter(None, (world.state.payment(leg.plan.payment).provider, leg.plan.to)))
                for leg in refund.current_legs
            )


def _settle(world):
    world.stripe.choose_fault = world.relay.choose = None
    if world.service:
        world.service.chances = {}
    world.admin = replace(world.admin, paused=False)
    while world.processes:
        world.step(world.processes[0])
    world.finish_what_is_running()
    for wait in (timedelta(0), timedelta(days=4)):
        world.now += wait
        for refund in list(world.state.refunds.values()):
            if refund.is_open and not refund.queue:
                world.attempt(refund.refund_id)
    moves.catch_up(world)
    # A late reading can reopen a refund. Its workflow is then woken, and asks what comes next.
    for refund in list(world.state.refunds.values()):
        if refund.is_open and not refund.queue:
            world.attempt(refund.refund_id)

"""A quick batch of the histories that are paid through Shopify, PayPal and WooCommerce."""

from collections import Counter

import pytest

from activities.providers.known import KNOWN
from tests.staff_simulation.history import CONNECTED_PROMISES, run_history
from tests.staff_simulation.shrinking import shortest_story

SEEDS = range(75)
REACHED = {
    "shopify": ["prepared", "refreshed", "reply lost", "key in progress", "paid after a stall"],
    "paypal": [
        "reply lost",
        "key in progress",
        "paid after a stall",
        "copied by the plugin",
        "copied by the recorder",
    ],
    "woocommerce": ["prepared", "refreshed", "reply lost", "paid and deleted", "declined and deleted"],
}


@pytest.fixture(scope="module")
def worlds():
    return [run_history(seed, connected=True) for seed in SEEDS]


@pytest.mark.parametrize("promise", CONNECTED_PROMISES)
def test_the_promise_holds_whatever_staff_do(worlds, promise):
    for seed, world in zip(SEEDS, worlds, strict=True):
        assert promise not in world.faults, shortest_story(seed, promise, connected=True)


@pytest.mark.parametrize("connector", REACHED)
def test_each_connector_pays_and_meets_its_faults(worlds, connector):
    its_own = [world for world in worlds if world.gateway == connector]
    counts = sum((world.counts for world in its_own), Counter())

    assert {payment.provider for world in its_own for payment in world.state.order.payments} == {connector}
    assert all(world.provider.traits == KNOWN[connector].traits for world in its_own)
    assert counts[f"{connector}: payouts"] > 10
    assert [name for name in REACHED[connector] if not counts[f"{connector}: {name}"]] == []


def test_a_seed_gives_the_same_history_again(worlds):
    assert run_history(7, connected=True).trace == worlds[7].trace


def test_it_fails_if_woocommerce_is_taken_to_have_keys(worlds, monkeypatch):
    known = KNOWN["woocommerce"]
    seeds = [seed for seed in SEEDS if worlds[seed].counts["woocommerce: paid and deleted"]]
    monkeypatch.setitem(
        KNOWN, "woocommerce", known._replace(traits=known.traits.model_copy(update={"has_keys": True}))
    )

    assert any("paid twice" in run_history(seed, connected=True).faults.get("once", "") for seed in seeds)

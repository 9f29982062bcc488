"""The same promises through Shopify, PayPal and WooCommerce, and proof that these histories can fail."""

import re
from collections import Counter
from functools import partial

import pytest

from ledger.domain.orders.provider import NoAnswer, Refusal
from refund_ledger.providers.shopify.gateway import ShopifyProvider
from refund_ledger.providers.woocommerce.gateway import WooProvider
from tests.simulation.history import Broken, routes_paid, run_history

SEEDS = range(80)


@pytest.fixture(autouse=True)
def quiet(caplog):
    caplog.set_level("ERROR", "activities.payout")


@pytest.mark.parametrize(
    ("service", "faults"),
    [
        ("shopify", {"send lost", "send stalled"}),
        ("paypal", {"send lose_reply", "send key_in_progress"}),
        ("woocommerce", {"send lose_reply", "send gateway_timeout"}),
    ],
)
def test_the_promises_hold(service, faults):
    seen = Counter()
    for seed in SEEDS:
        world = run_history(seed, service=service)
        seen.update([*world.service.faults, *routes_paid(world)])
    assert seen.keys() >= faults | {service}


@pytest.mark.parametrize(
    ("service", "provider", "code"),
    [("shopify", ShopifyProvider, "maybe_in_progress"), ("woocommerce", WooProvider, ".*500.*")],
)
def test_they_fail_if_an_unclear_answer_is_taken_for_a_refusal(monkeypatch, service, provider, code):
    send = provider.send

    def believing(self, instruction):
        answer = send(self, instruction)
        is_unclear = isinstance(answer, NoAnswer) and re.fullmatch(code, answer.code)
        return Refusal(code=answer.code) if is_unclear else answer

    monkeypatch.setattr(provider, "send", believing)
    with pytest.raises(Broken, match="its money was released"):
        list(map(partial(run_history, service=service), SEEDS))

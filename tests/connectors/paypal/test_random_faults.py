"""Random faults and overlapping attempts, judged by the simulator's own records.

An attempt overlaps another by running inside it, so that a seed always gives the same history.
"""

from collections import Counter
from random import Random
from types import SimpleNamespace

import pytest

from refund_ledger.providers.paypal.simulator import READ_FAULTS, Fault
from tests.support.documents import proposal

ORDERS = 6
STEPS = 8
# A refusal of a resend while the first send is running is the likeliest way to pay twice.
SEND_FAULTS = [*Fault, *[Fault.KEY_IN_PROGRESS, Fault.REFUSE] * 3]


class History:
    def __init__(self, shop, paypal, provider, random, capture, name):
        self.shop, self.paypal, self.random, self.capture, self.name = shop, paypal, random, capture, name
        self.verdict = shop.propose(proposal(order_id=name, customer_id=name))
        self.depth = 0
        self.provider = SimpleNamespace(
            traits=provider.traits, read=self.overlapped(provider.read), send=self.overlapped(provider.send)
        )

    def overlapped(self, call):
        def run(*arguments):
            self.interrupt()
            answer = call(*arguments)
            self.interrupt()
            return answer

        return run

    def interrupt(self):
        if self.depth < 2 and self.random.random() < 0.2:
            self.depth += 1
            self.step()
            self.depth -= 1

    def step(self):
        pending = [refund for refund in self.capture.refunds if refund.status == "PENDING"]
        if pending and self.random.random() < 0.5:
            self.paypal.settle(pending[0], self.random.choice(["COMPLETED", "FAILED", "CANCELLED"]))
        if self.random.random() < 0.2:
            self.paypal.finish_running()
        self.attempt()

    def attempt(self):
        if self.shop.queue(self.verdict) == "owed":
            self.shop.command(self.verdict, "retry")
        status = self.shop.pay(self.verdict).status
        went, balance = self.paypal.paid(self.capture), self.shop.balance(self.name)
        assert max(Counter(refund.custom_id for refund in self.capture.refunds).values(), default=0) <= 1
        assert went in ([], [3000])
        assert sum(went) <= balance.held + balance.refunded
        return status


@pytest.mark.parametrize("seed", range(3))
def test_no_leg_is_paid_twice_and_no_money_that_went_is_released(shop, sell, paypal, provider, seed):
    random = Random(seed)

    def choose_fault(kind):
        chance, faults = (0.8, SEND_FAULTS) if kind == "send" else (0.04, READ_FAULTS)
        return random.choice(faults) if random.random() < chance else None

    for name in map(str, range(ORDERS)):
        capture = sell(name, name, by_order=random.random() < 0.5)
        history = History(shop, paypal, provider, random, capture, name)
        shop.providers["paypal"], paypal.choose_fault = history.provider, choose_fault
        for _ in range(STEPS):
            history.step()

        shop.providers["paypal"], paypal.choose_fault = provider, lambda kind: None
        paypal.finish_running()
        for refund in capture.refunds:
            if refund.status == "PENDING":
                paypal.settle(refund, "COMPLETED")
        assert "succeeded" in [history.attempt() for _ in range(2)]
        assert (paypal.paid(capture), shop.balance(name).refunded) == ([3000], 3000)
    assert shop.exceptions() == []

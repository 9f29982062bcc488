"""A payment provider whose books are the truth. Stripe lists every refund; a shop's endpoint, only ours."""

from ledger.domain.orders.provider import NoAnswer, PaymentSnapshot, ProviderRefund, Refusal
from tests.staff_simulation import adapter
from tests.staff_simulation.truth import Snapshot

FATES = {"succeeded": 10, "pending": 2, "refused": 5, "reply lost": 2, "request lost": 1}


class Provider:
    def __init__(self, world):
        self._world = world
        self.traits = adapter.traits(world.gateway)

    def has_room_for(self, amount):
        paid = sum(money.amount for money in self._world.payments if money.at_provider and money.is_real)
        return paid + amount <= self._world.total

    def snapshot(self):
        world = self._world
        return Snapshot(world.now, {money: money.status for money in world.payments if money.at_provider})

    def reading(self, snapshot):
        reading = PaymentSnapshot(
            payment=self._world.state.order.payments[0].reference,
            currency="USD",
            captured=self._world.total,
            refunds=tuple(_receipt(money, status) for money, status in snapshot.statuses.items()),
        )
        return reading.model_copy(update={"traits": self.traits})

    # What the real payment steps call

    def read(self, payment, thorough):
        snapshot = self.snapshot()
        self._world.note_told(snapshot)
        return self.reading(snapshot)

    def send(self, instruction):
        world = self._world
        if sent := world.payment_for(instruction.leg_id):
            return self._answer(sent)
        (fate,) = world.random.choices(list(FATES), FATES.values())
        if not self.has_room_for(instruction.amount):
            fate = "refused"
        world.say(f"the send: {fate}")
        if fate == "refused":
            return Refusal(code="declined", final=True)
        if fate == "request lost":
            return NoAnswer(code="timeout")
        money = world.pay_leg(instruction.refund_id, instruction.leg_id, instruction.amount, at_provider=True)
        money.status = "pending" if fate == "pending" else "succeeded"
        return NoAnswer(code="timeout") if fate == "reply lost" else self._answer(money)

    def _answer(self, money):
        self._world.told.of_payment(money, money.status)
        return _receipt(money, money.status)


def _receipt(money, status):
    sent_by_us = money.leg_id and not money.by_hand
    metadata = {"ledger_id": "shop", "order_id": "1001", "leg_id": money.leg_id} if sent_by_us else {}
    return ProviderRefund(
        reference=money.reference, amount=money.amount, status=status, created_at=money.begun_at, **metadata
    )

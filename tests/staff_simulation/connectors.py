"""Models of the three connectors. Each has its real traits, and gives the answers that its gateway would."""

from datetime import timedelta

from activities.providers.known import KNOWN
from ledger.domain.orders.provider import NoAnswer, Refusal
from refund_ledger.providers.shopify.payments import note_for
from refund_ledger.providers.woocommerce.marks import Mark
from tests.staff_simulation.provider import Provider
from tests.staff_simulation.truth import Snapshot

# How long a send may stay in progress. All end within the life of its key.
STALLS = (timedelta(minutes=5), timedelta(hours=2), timedelta(hours=12))


def mark(leg_id, paid_as=None):
    return str(Mark(leg_id, "ledger_shop", paid_as))


class Connector(Provider):
    def __init__(self, world):
        self._world = world
        self.traits = KNOWN[world.gateway].traits

    def prepare(self, draft):
        self._count("prepared")
        return f"how to send {draft.leg_id}"

    def finish_sends(self):
        """What was in progress, and is now due."""

    def _fate_of(self, instruction, fates, without_room):
        assert instruction.prepared == (f"how to send {instruction.leg_id}" if self.traits.prepares else None)
        (fate,) = self._world.random.choices(list(fates), fates.values())
        fate = fate if self.has_room_for(instruction.amount) else without_room
        self._world.say(f"the send: {fate}")
        self._count(fate)
        return fate

    def _pay(self, instruction, **facts):
        self._count("payouts")
        ids = instruction.refund_id, instruction.leg_id
        return self._world.pay_leg(*ids, instruction.amount, at_provider=True, **facts)

    def _count(self, what):
        self._world.counts[f"{self._world.gateway}: {what}"] += 1


KEYED_FATES = {"succeeded": 9, "pending": 2, "refused": 4, "reply lost": 3, "request lost": 1, "stalled": 3}


class _Keyed(Connector):
    """A key pays once. While its first request runs, nothing is listed, and a repeat gets no answer."""

    def __init__(self, world):
        super().__init__(world)
        self._running, self._paid = {}, {}

    def send(self, instruction):
        world = self._world
        if instruction.key in self._running:
            world.say("the send: key in progress")
            self._count("key in progress")
            return NoAnswer(code="in_progress")
        if instruction.key in self._paid:
            return self._answer(self._paid[instruction.key])
        fate = self._fate_of(instruction, KEYED_FATES, without_room="refused")
        if fate == "refused":
            return Refusal(code="declined")  # Neither says that it covers an earlier send.
        if fate == "stalled":
            self._running[instruction.key] = instruction, world.now + world.random.choice(STALLS)
        elif fate != "request lost":
            money = self._complete(instruction, "pending" if fate == "pending" else "succeeded")
            if fate != "reply lost":
                return self._answer(money)
        return NoAnswer(code="timeout")

    def finish_sends(self):
        for key, (instruction, due) in list(self._running.items()):
            if due <= self._world.now:
                del self._running[key]
                if self.has_room_for(instruction.amount):
                    self._count("paid after a stall")
                    self._complete(instruction, "succeeded")

    def _complete(self, instruction, status):
        self._paid[instruction.key] = self._pay(instruction, status=status)
        return self._paid[instruction.key]


class PayPal(_Keyed):
    """Its refunds reach the shop's list only if a plugin, the ledger's recorder or a person copies them."""


class Shopify(_Keyed):
    def _complete(self, instruction, status):
        money = super()._complete(instruction, status)
        words = note_for(instruction, as_credit=False)
        self._world.list_as_paid(money, note=instruction.refund_id, words=words, itemised=bool(money.goods))
        return money


WOOCOMMERCE_FATES = {
    "succeeded": 9,
    "not sent": 3,
    "reply lost": 2,
    "request lost": 1,
    "declined and deleted": 2,
    "paid and deleted": 4,
    "paid and crashed": 1,
}


class WooCommerce(Connector):
    """Every send is a new one. It shows only the records that it still has, and never that one failed."""

    def has_room_for(self, amount):
        return super().has_room_for(amount) and amount <= self._world.unlisted_total

    def snapshot(self):
        paid = (entry.money for entry in self._world.entries if entry.paid_by_shop)
        return Snapshot(self._world.now, dict.fromkeys(paid, "succeeded"))

    def reading(self, snapshot):
        return super().reading(snapshot).model_copy(update={"captured": None})

    def send(self, instruction):
        world = self._world
        fate = self._fate_of(instruction, WOOCOMMERCE_FATES, without_room="declined and deleted")
        if fate == "not sent":
            return Refusal(code="not_sent")
        if fate in ("request lost", "declined and deleted"):
            return NoAnswer(code="http_500")
        money = self._pay(instruction)
        details = {"note": money.refund_id, "words": mark(money.leg_id), "itemised": bool(money.goods)}
        if fate in ("succeeded", "reply lost"):
            world.list_as_paid(money, **details)
        elif fate == "paid and crashed":
            world.add_entry(money, **details)
        elif world.random.random() < 0.3:  # The order is fetched while the gateway is still being waited for.
            world.entries.remove(world.add_entry(money, **details))
            world.say("the shop deletes that record")
            world.export()
        return self._answer(money) if fate == "succeeded" else NoAnswer(code="http_500")


CONNECTORS = {"shopify": Shopify, "paypal": PayPal, "woocommerce": WooCommerce}

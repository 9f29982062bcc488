"""The chaos campaign's agents, reviewers and blows, with Stripe and the shop's endpoint paying."""

import asyncio
import random
import time
from collections import Counter
from contextlib import suppress
from itertools import cycle

from temporalio.service import RPCError

from ledger.domain.common.errors import Refused, Unavailable
from ledger.domain.orders.order_format import parse_order
from ledger.finance.verify import verify
from ledger.tokens import SigningKey
from refund_ledger.client import Command, RefundClient
from refund_ledger.providers.stripe.simulator import Delivery, Fault
from tests.support import documents, payouts
from tests.support.stalling import Stall
from tests.support.waiting import until

AGENTS = 12
# A worker stays frozen until its payment attempts have timed out and been made again by the other.
FREEZE_SECONDS = {"worker 1": 18, "worker 2": 18, "PostgreSQL": 12, "Temporal": 12}
STALL_SECONDS = 8
# After a long storm, a back-off can last many minutes. Those that outlast this are cut short.
CALM_SECONDS = 45
# From this many refunds, each blow is struck twice. More would only make a long run longer.
LONG_RUN = 1000
POLICY = payouts.POLICY.replace('"5000.00"', '"10000000.00"')


class Campaign:
    def __init__(self, rig, refunds, seed):
        self.rig, self.stripe, self.random = rig, rig.stripe, random.Random(seed)
        self.proposals = [
            documents.proposal("abc"[n % 3], order_id=f"order-{n // 3}", customer_id=f"customer-{n // 3}")
            for n in range(refunds)
        ]
        for proposal in self.random.sample(self.proposals, refunds // 4):
            proposal["refund_to"] = "store_credit"
        self.random.shuffle(self.proposals)
        self.acknowledged, self.approved, self.blows = {}, {}, Counter()

    def stock(self, ledger):
        ledger.admin.publish(POLICY)
        self.key = SigningKey.generate("lead", ledger.admin.state().ledger_id)
        ledger.admin.register("lead", "reviewer", self.key.public_key)
        for order_id, customer_id in sorted({(p["order_id"], p["customer_id"]) for p in self.proposals}):
            self.add_order(ledger, order_id, customer_id)

    def add_order(self, ledger, order_id, customer_id):
        # Two units of each line, so that Stripe's own cap would not stop a second payment.
        payments = []
        for n, amount in enumerate(self.random.choice([[14_000], [2000, 12_000]])):
            method = self.random.choice(["stripe", "stripe", "gift_card", "paypal"])
            reference = f"{'pi' if method == 'stripe' else method}_{order_id}_{n}"
            payments.append({"provider": method, "reference": reference, "captured": amount})
            if method == "stripe":
                self.stripe.add_payment(reference, amount, "usd")
        order = documents.order(order_id, customer_id, [1500, 2500, 3000], quantity=2, payments=payments)
        ledger.orders.record(parse_order(order))

    def misbehave(self, chance):
        self._chance = chance
        self.stripe.choose_fault, self.rig.relay.choose = self._fault, self._mishap

    def move_on(self, chance):
        self._stripe_moves_on(chance)
        self._shop_moves_on(chance)

    async def storm(self):
        self.misbehave(0.3)
        self.rig.webhooks.choose_delivery = lambda event: self.random.choice(list(Delivery))
        client, queue = await RefundClient.connect(self.rig.temporal.address, timeout=15), asyncio.Queue()
        agents = asyncio.gather(*(self._agent(client, queue) for _ in range(AGENTS)))
        blows = [("killed", name) for name in self.rig.victims] + [("froze", name) for name in FREEZE_SECONDS]
        blows *= 2 if len(self.proposals) >= LONG_RUN else 1
        self.random.shuffle(blows)
        providers, offered, started = cycle(self.rig.providers), 0, time.monotonic()
        # The proposals come in waves, so that every blow lands on work, however fast or slow the machine is.
        for number, (blow, victim) in enumerate(blows):
            wave = self.proposals[number :: len(blows)]
            for proposal in wave:
                queue.put_nowait(proposal)
            stall = asyncio.create_task(self._stall(next(providers)))
            await self._until_acknowledged(offered + len(wave) // 3, agents)
            await self._strike(blow, victim)
            await stall
            self.move_on(0.5)
            offered += len(wave)
            seconds, answered = time.monotonic() - started, len(self.acknowledged)
            print(f"{seconds:4.0f} s: {blow} {victim}; {answered} proposals acknowledged", flush=True)
        for _ in range(AGENTS):
            queue.put_nowait(None)
        await self._until_acknowledged(len(self.proposals), agents)
        await agents

    def calm(self, ledger):
        def settled():
            time.sleep(1)  # Each look reads every refund, on the cores that the workers need.
            self.rig.restart_the_fallen()
            self.move_on(1)
            return all(row.queue for row in ledger.refunds.find(is_open=True))

        self.misbehave(0)
        hurry_at = time.monotonic() + CALM_SECONDS
        until(lambda: settled() or time.monotonic() > hurry_at, 900)
        if waiting := [row for row in ledger.refunds.find(is_open=True) if not row.queue]:
            print(f"Cutting short the back-off of {len(waiting)} refunds.", flush=True)
            asyncio.run(self._wake(waiting))
        until(settled, 900)
        self.rig.run("sync")
        until(settled, 300)

    def check(self, ledger):
        rows = {row.refund_id: row for row in ledger.refunds.find()}
        assert {verdict.refund_id for verdict in self.acknowledged.values()} == rows.keys(), (
            "a proposal was lost"
        )
        assert len(rows) == len(self.proposals), "a proposal made two refunds"
        at_stripe = [
            refund | {"leg_id": refund["metadata"]["ledger_leg_id"], "method": "stripe"}
            for refund in self.stripe.refunds()
        ]
        sent = at_stripe + self.rig.books.payouts()
        assert max(Counter(each["leg_id"] for each in sent).values()) == 1, "paid twice"
        self.rig.books.check_balances()
        live = {each["leg_id"]: each for each in sent if each["status"] not in ("failed", "canceled")}
        asked_for, two_legs = (
            {(p["order_id"], p["request_id"]): p.get("refund_to") for p in self.proposals},
            0,
        )
        for refund_id, row in rows.items():
            standing, paid = ledger.refunds.get(refund_id), 0
            refund_to = asked_for[row.order_id, standing.refund.request.request_id]
            for leg in standing.refund.legs:
                found = live.pop(leg.plan.leg_id, None)
                method = refund_to or standing.state.payment(leg.plan.payment).provider
                expected = (method, leg.plan.amount) if leg.status == "succeeded" else None
                assert (found and (found["method"], found["amount"])) == expected, leg
                paid += found["amount"] if found else 0
            assert paid <= self.approved.get(refund_id, 0), f"{refund_id} was paid without approval"
            two_legs += len(standing.refund.legs) > 1
            assert row.queue or row.status in ("succeeded", "rejected", "blocked"), (
                f"{refund_id} is forgotten"
            )
        assert not live, "a leg that does not exist was paid"
        assert not list(ledger.exceptions.find()), "a payout of the ledger's was taken for somebody else's"
        report = verify(ledger.store)
        assert report.problems == []
        self.report_blows()
        print(f"Requests: {dict(self.stripe.requests + self.rig.relay.requests)}.")
        print(f"Payouts: {dict(Counter(each['method'] for each in sent))}. {two_legs} refunds had two legs.")
        print(
            "At the end:", dict(Counter(f"{row.status} ({row.queue or 'no queue'})" for row in rows.values()))
        )
        print(f"Nothing paid twice or unapproved, nothing lost; {report.events} events verify.")

    def report_blows(self):
        stalled = {name: relay.count for name, relay in self.rig.providers.items()}
        print(f"Blows: {dict(self.blows)}. Stalled calls: {stalled}.")

    async def _wake(self, rows):
        """Only a signal, so that a workflow which was lost is still the sweeper's to find."""
        client = await RefundClient.connect(self.rig.temporal.address)
        for row in rows:
            with suppress(RPCError):
                await client.temporal.get_workflow_handle(row.workflow_id).signal("wake")

    async def _strike(self, blow, victim):
        if blow == "killed":
            await asyncio.to_thread(self.rig.kill_and_restart, victim)
        else:
            with self.rig.frozen(victim):
                await asyncio.sleep(FREEZE_SECONDS[victim])
        self.blows[blow] += 1

    async def _stall(self, provider):
        relay = self.rig.providers[provider]
        # Where only sends are stalled, money moves and the ledger does not hear of it.
        sends = {"Stripe": b"POST /v1/refunds", "the endpoint": b"payout.send"}.get(provider, b"POST")
        relay.stall, relay.only = self.random.choice(list(Stall)), self.random.choice([b"", sends])
        await asyncio.sleep(STALL_SECONDS)
        relay.stall = None
        self.blows["stalled"] += 1

    async def _until_acknowledged(self, count, agents):
        while len(self.acknowledged) < count:
            self.rig.restart_the_fallen()
            if (await asyncio.wait([agents], timeout=0.1))[0]:
                await agents

    async def _agent(self, client, queue):
        while proposal := await queue.get():
            verdict = await _insist(client.propose, proposal)
            for _ in range(2 * STALL_SECONDS):
                if verdict.refund_id:
                    break
                await asyncio.sleep(1)  # The shop could not give the order.
                verdict = await _insist(client.propose, proposal)
            self.acknowledged[proposal["order_id"], proposal["request_id"]] = verdict
            if verdict.tier == "auto":
                self.approved[verdict.refund_id] = verdict.amount
            elif verdict.tier == "review":
                await self._review(client, verdict)

    async def _review(self, client, verdict):
        choice = self.random.choices(["approve", "reject", "forge", "ignore"], [7, 1, 1, 1])[0]
        command = Command(
            action="reject" if choice == "reject" else "approve",
            refund_id=verdict.refund_id,
            amount=verdict.amount,
        )
        key = SigningKey.generate("lead", self.key.ledger_id) if choice == "forge" else self.key
        if choice == "approve":
            self.approved[verdict.refund_id] = verdict.amount
        if choice != "ignore":
            with suppress(Refused):
                await _insist(client.decide, verdict, key.sign(command))

    def _fault(self, method):
        return (
            self.random.choice(list(Fault))
            if self.random.random() < self._chance / (1 if method == "POST" else 10)
            else None
        )

    def _mishap(self, kind):
        chance = self._chance / (1 if kind == "payout.send" else 10)
        return self.random.choice(list(payouts.Mishap)) if self.random.random() < chance else None

    def _shop_moves_on(self, chance):
        self.rig.relay.deliver_late_ones()
        for payout in self.rig.books.payouts():
            if payout["status"] == "pending" and self.random.random() < chance:
                self.rig.books.settle(payout, self.random.choice(["succeeded"] * 3 + ["failed"]))
            elif payout["status"] == "succeeded" and chance < 1 and self.random.random() < 0.002:
                self.rig.books.settle(payout, "failed")

    def _stripe_moves_on(self, chance):
        self.stripe.complete_stored_errors()
        for refund in self.stripe.refunds():
            onward = {"requires_action": ["pending", "canceled"], "pending": ["succeeded"] * 3 + ["failed"]}
            if refund["status"] in onward and self.random.random() < chance:
                self.stripe.move_refund(refund["id"], self.random.choice(onward[refund["status"]]))
            elif refund["status"] == "succeeded" and chance < 1 and self.random.random() < 0.002:
                self.stripe.move_refund(refund["id"], "failed")


async def _insist(call, *arguments):
    """As a real agent would: the same request again, until it is answered."""
    for _ in range(200):
        try:
            return await call(*arguments)
        except Unavailable:
            await asyncio.sleep(0.5)
    raise AssertionError("never answered")

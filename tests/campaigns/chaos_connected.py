"""The chaos campaign, with every order paid through Shopify, PayPal or WooCommerce."""

from collections import Counter

from ledger.finance.verify import verify
from tests.campaigns.chaos_storm import Campaign


class ConnectedCampaign(Campaign):
    def __init__(self, rig, refunds, seed):
        super().__init__(rig, refunds, seed)
        self.service = rig.service
        for proposal in self.proposals:
            number = str(1001 + int(proposal["order_id"].removeprefix("order-")))
            line = str("abc".index(proposal["items"][0]["line_id"]) + 1)
            proposal.update(order_id=number, customer_id=number, items=[{"line_id": line, "quantity": 1}])
            if "store_credit" not in self.service.methods:
                proposal.pop("refund_to", None)

    def add_order(self, ledger, order_id, customer_id):
        """A shop's orders are left for the ledger to fetch."""
        if record := self.service.add_order(int(order_id), [1500, 2500, 3000]):
            ledger.orders.record(record)

    def misbehave(self, chance):
        self.service.chances = {"send": chance, "read": chance / 30}

    def move_on(self, chance):
        with self.service.lock:
            self.service.finish_running()
            self.service.move_a_refund()

    def check(self, ledger):
        rows = {row.refund_id: row for row in ledger.refunds.find()}
        # A proposal whose order could not be fetched is answered without making a refund.
        answered = {verdict.refund_id for verdict in self.acknowledged.values() if verdict.refund_id}
        assert answered == rows.keys(), "a proposal was lost, or made two refunds"
        sent = self.service.sent()
        assert max(Counter(each.leg_id for each in sent).values()) == 1, "paid twice"
        live = {each.leg_id: each for each in sent if each.is_live}
        for refund_id, row in rows.items():
            refund, paid = ledger.refunds.get(refund_id).refund, 0
            for leg in refund.legs:
                if found := live.pop(leg.plan.leg_id, None):
                    status = "unknown" if found.is_hidden else "succeeded"
                    assert (leg.status, leg.plan.amount) == (status, found.amount), leg
                    assert found.method == (refund.request.refund_to or self.service.name), leg
                    paid += found.amount
                else:
                    assert leg.status != "succeeded", leg
            assert paid <= self.approved.get(refund_id, 0), f"{refund_id} was paid without approval"
            assert row.queue or row.status in ("succeeded", "rejected", "blocked"), (
                f"{refund_id} is forgotten"
            )
        assert not live, "a leg that does not exist was paid"
        report = verify(ledger.store)
        assert report.problems == []
        self.report_blows()
        print(f"Faults: {dict(self.service.faults)}.")
        unlisted = sum(each.is_hidden for each in sent)
        print(f"Payouts: {dict(Counter(each.method for each in sent))}, {unlisted} of them unlisted.")
        print(
            "At the end:", dict(Counter(f"{row.status} ({row.queue or 'no queue'})" for row in rows.values()))
        )
        print(f"Exceptions: {dict(Counter(row.kind for row in ledger.exceptions.find()))}.")
        print(f"Nothing paid twice or unapproved, nothing lost; {report.events} events verify.")

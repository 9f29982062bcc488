"""A replay under the only policy that a ledger has had must arrive at every recorded decision."""

import random
from contextlib import suppress
from datetime import timedelta
from functools import partial

from ledger.domain.common.errors import BadInput, Refused
from ledger.domain.orders.order_format import parse_order
from ledger.domain.orders.provider import ProviderRefund, Refusal
from ledger.domain.payments import sending
from ledger.domain.requests.scoring import Model
from ledger.domain.requests.segments import Segment
from ledger.domain.review import audits
from ledger.domain.streams import autonomy
from tests.domain.samples import items
from tests.support import documents
from tests.support.documents import card, goodwill, order, proposal

POLICY = """
limits.USD = {auto = "40.00", daily_auto = "60.00"}
customers = {max_auto_refunds = 2, max_failed_proposals = 2, window_days = 4}
review = {expire_hours = 24}
returns = {rma_days = 1}
reasons.damaged = {window_days = 30, position = "autonomous"}
reasons.unwanted = {return_required = true, position = "autonomous"}
reasons.goodwill = {amount_only = true, max_percent = 30, position = "autonomous"}
"""
CUSTOMERS = ["ann", "bob", "cy", "di", "ed"]


class Story:
    def __init__(self, shop, seed):
        self.shop, self.random, self.orders, self.steps = shop, random.Random(seed), [], 0
        now = shop.clock()  # The budget's day must turn at the same step whenever this runs.
        shop.clock.skip(days=1, hours=-now.hour, minutes=-now.minute, seconds=-now.second)
        self.new_order()

    def run(self, steps):
        weights = {
            self.new_order: 6,
            self.propose: 30,
            self.attend: 30,
            self.update_order: 4,
            self.ask_for_anothers: 1,
            self.unflag: 4,
            self.pause_or_resume: 2,
            self.wait: 4,
        }
        for move in self.random.choices(list(weights), list(weights.values()), k=steps):
            self.steps += 1
            self.shop.clock.skip(minutes=1)
            move()

    def new_order(self):
        name, days = f"o{len(self.orders)}", self.random.choice([1, 1, 1, 40])
        payments = [card(f"pi_{name}", 2000), card(f"ch_{name}", 13000)]
        customer = self.random.choice(CUSTOMERS)
        self.orders.append(order(name, customer, (500, 1500, 3000), 3, days, payments=payments, refunds=[]))
        self.shop.ledger.orders.record(parse_order(self.orders[-1]))

    def update_order(self):
        document = self.random.choice(self.orders[-4:])
        items = [{"line_id": "b", "quantity": 1}] * self.random.randrange(2)
        if self.random.random() < 0.6:
            document["refunds"].append({"reference": f"out{self.steps}", "amount": 1500, "items": items})
        else:
            document["status"] = "shipped" if document["status"] == "delivered" else "delivered"
        with suppress(BadInput):
            self.shop.ledger.orders.record(parse_order(document))

    def propose(self, **changes):
        document, choice = self.random.choice(self.orders[-4:]), self.random.choice
        names = {name: document[name] for name in ("order_id", "customer_id")} | changes
        if self.random.random() < 0.15:
            self.shop.propose(goodwill(choice([300, 2500]), f"r{self.steps}", **names))
        else:
            lines, reason = choice(["a", "b", "c", "ab", "bc"]), choice(["damaged", "damaged", "unwanted"])
            agent = {"assessment": {"decision": "approve"}}
            self.shop.propose(proposal(lines, f"r{self.steps}", reason=reason, **names, **agent))

    def ask_for_anothers(self):
        self.propose(customer_id=self.random.choice(CUSTOMERS))

    def attend(self):
        rows = [row for row in self.shop.ledger.refunds.find() if row.is_open or row.queue]
        if not rows:
            return
        row = self.random.choice(rows[-6:])
        commands = {
            "review": [("approve", {}), ("approve", {"approved": 200}), ("reject", {}), ("cancel", {})],
            "blocked": [("exception", {}), ("exception", {"approved": 200}), ("reject", {})],
            "goods": [("receive", {}), ("receive", {"items": [{"line_id": "b", "quantity": 1}]})],
            "owed": [("retry", {}), ("resolve", {"outcome": "closed"})],
        }
        if row.queue in commands:
            action, details = self.random.choice(commands[row.queue])
            self.shop.command(row, action, **details)
        else:
            self.pay(row)

    def pay(self, row):
        store = self.shop.ledger.store
        for leg in self.shop.ledger.refunds.get(row.refund_id).refund.legs:
            names = (row.refund_id, leg.plan.leg_id)
            paid = ProviderRefund(
                reference=f"re_{leg.plan.leg_id}", amount=leg.plan.amount, status="succeeded"
            )
            answer = paid if self.random.random() < 0.6 else Refusal(code="expired_card", final=True)

            def send(state, context, names=names, answer=answer):
                return sending.record_answer(state, *names, answer, context)

            if store.change(row.order_id, lambda s, c, names=names: sending.claim(s, *names, c)).events:
                store.change(row.order_id, send)

    def unflag(self):
        for customer in CUSTOMERS:
            with suppress(Refused):
                self.shop.ledger.customers.unflag(customer)

    def pause_or_resume(self):
        admin = self.shop.ledger.admin
        admin.resume() if admin.state().paused or self.random.random() < 0.5 else admin.pause()

    def wait(self):
        self.shop.clock.skip(hours=self.random.choice([2, 24]))
        for row in list(self.shop.ledger.refunds.find(is_open=True)):
            self.shop.ledger.refunds.advance(row.refund_id)


def test_the_only_policy_reproduces_a_varied_history(unverified_shop, cli, write):
    shop = unverified_shop
    shop.ledger.admin.publish(POLICY)
    Story(shop, seed=4).run(250)
    live = write("live.toml", POLICY)

    for against in (["--against", "recorded"], []):
        result = cli("policy", "backtest", live, *against, "--json").json
        assert (result["changes"], result["other_reasons"]) == ([], 0)
        assert all(each["already"] for each in result["overruled"])
        assert result["escalations"]["old"] == result["escalations"]["new"] > 0
        assert [(result["proposals"],)] == shop.sql("SELECT count(*) FROM ledger.refunds")

    # Whatever the draft, the replay gets to the end and tells the difference.
    looser = POLICY.replace("= 30", "= 60").replace('0.00"', '00.00"').replace("return_required = true,", "")
    stricter = POLICY.replace("= 30", "= 20, max_percent = 50", 1).replace('"40.00"', '"10.00"')
    for draft in (looser, stricter):
        assert cli("policy", "backtest", write("draft.toml", draft), "--json").json["changes"]

    assert {name for (name,) in shop.sql("SELECT DISTINCT name FROM ledger.events")} >= {
        *("RefundCut", "RefundRejected", "RefundCancelled", "ExceptionGranted", "RefundExpired"),
        *("RefundFailed", "RefundRetried", "RefundClosed", "ReturnReceived", "ShopRefundsListed"),
        *("ProposalTurnedAway", "ProposalRepeated", "CustomerFlagged", "CustomerUnflagged"),
    }
    checks = " ".join(text for (text,) in shop.sql("SELECT checks FROM ledger.refunds"))
    met = ["paused", "daily_budget", "frequent_refunds", "fraud_flag", "order_history", "order_status"]
    assert [code for code in met if code not in checks] == []


RULES = """
[[rules]]
name = "Returns cost a label"
when = {reason = ["unwanted"]}
set = {return_fee = {USD = "1.95"}}

[[rules]]
name = "Electronics carry a restocking fee"
when = {reason = ["unwanted"], category = ["electronics"]}
unless = {customer_tag = ["vip"]}
set = {restocking_percent = 15}

[[rules]]
name = "Socks are not worth the postage"
when = {category = ["socks"]}
set = {return_required = false}

[[rules]]
name = "Damage can be replaced"
when = {reason = ["damaged"]}
set = {refund_to = ["replacement"], pay_within_days = 1}
"""


class StoryWithRules(Story):
    """Each order has an old parcel, a new one, and a unit that is still to be sent."""

    def new_order(self):
        name, customer = f"o{len(self.orders)}", self.random.choice(CUSTOMERS)
        payments = [card(f"pi_{name}", 2000), card(f"ch_{name}", 13000)]
        document = order(name, customer, (500, 1500, 3000), 3, 50, payments=payments, refunds=[])
        for line, category in zip(document["lines"], ("socks", "home", "electronics"), strict=True):
            line["category"] = category
        document["customer_tags"] = ["vip"] * self.random.randrange(2)
        document["shipments"] = [self.parcel(40, a=1, b=1), self.parcel(2, a=2, b=2, c=2)]
        self.orders.append(document)
        self.shop.ledger.orders.record(parse_order(document))

    def parcel(self, days_ago, **units):
        at = (self.shop.clock() - timedelta(days=days_ago)).isoformat()
        return {"items": items(**units), "status": "delivered", "delivered_at": at}

    def update_order(self):
        document = self.random.choice(self.orders[-4:])
        document["shipments"][2:] = [self.parcel(0, c=1)]
        self.shop.ledger.orders.record(parse_order(document))

    def pay(self, row):
        if row.refund_to is None:
            super().pay(row)
            return
        for leg in self.shop.ledger.refunds.advance(row.refund_id).refund.legs:
            self.shop.command(row, "record_payout", reference=row.refund_id, leg_id=leg.plan.leg_id)

    def propose(self, **changes):
        if self.random.random() < 0.25:
            changes["refund_to"] = "replacement"
        super().propose(**changes)


def test_the_only_policy_reproduces_rules_shipments_fees_and_replacements(shop, cli, write):
    policy = POLICY.replace("= 2,", "= 50,").replace('"60.00"', '"600.00"') + RULES
    shop.ledger.admin.publish(policy)
    StoryWithRules(shop, seed=4).run(250)

    for against in (["--against", "recorded"], []):
        result = cli("policy", "backtest", write("live.toml", policy), *against, "--json").json
        assert (result["changes"], result["other_reasons"]) == ([], 0)
        assert len(result["rules"]) == 4
        assert all(times["old"] == times["new"] > 0 for times in result["rules"].values())

    dearer = cli("policy", "backtest", write("draft.toml", policy.replace("= 15", "= 25"))).out
    assert "under 'Returns cost a label', 'Electronics carry a restocking fee'" in dearer
    assert "Rule 'Returns cost a label' applied: " in dearer

    assert shop.sql("SELECT 1 FROM ledger.bookings WHERE fees > 0")
    assert shop.sql("SELECT 1 FROM ledger.refunds WHERE refund_to = 'replacement' AND status = 'succeeded'")
    happened = {name for (name,) in shop.sql("SELECT DISTINCT name FROM ledger.events")}
    assert happened >= {"RefundCut", "ReturnReceived", "ExceptionGranted", "PaymentDueSoon"}


def test_a_line_that_only_the_draft_refunds_may_be_dropped_from_the_order(shop, cli, write):
    shop.add_order(days_ago=40)
    shop.propose(proposal("a"))
    edited = order(days_ago=40)
    shop.ledger.orders.record(parse_order(edited | {"lines": edited["lines"][1:]}))
    shop.propose(goodwill(100))

    draft = write("draft.toml", documents.POLICY.replace("= 30", "= 60"))
    assert cli("policy", "backtest", draft, "--json").json["changes"][0]["new"]["tier"] == "auto"


def test_the_classifier_demotions_and_audits_count_as_they_stood(shop, cli, write):
    segment, names = Segment("damaged", "-", "USD"), (f"o{number}" for number in range(100))
    policy = documents.POLICY + "[classifier]\nreview_share = 0.5"

    def administer(kind, **fields):
        def work(transaction):
            transaction.lock_administration()
            transaction.save_administration([kind(at=transaction.context.now, **fields)])

        shop.ledger.store.write(work)

    def ask(line):
        shop.add_order(name := next(names), name)
        return shop.propose(proposal(line, name, name, name))

    def backtest(text):
        return cli("policy", "backtest", write("draft.toml", text), "--against", "recorded", "--json").json

    shop.ledger.admin.publish(policy)
    audited, _ = ask("a"), ask("b")
    shop.ledger.store.change("o0", partial(audits.draw, audited.refund_id, 0.2))
    assert shop.command(audited, "audit", agrees=False) is None
    model = Model(intercept=-5, terms={})
    administer(autonomy.ModelTrained, model_version=1, model=model, cases=9, trained_until=shop.clock())
    counts = dict.fromkeys(["cases", "should_escalate", "missed", "cleared"], 0)
    proof = autonomy.Validation(threshold=0.1, recall_bound=1, accuracy_bound=1, segments=[segment], **counts)
    administer(autonomy.ModelActivated, model_version=1, band={"USD": 10000}, validation=proof, by="admin")
    tiers = []
    while len(set(tiers)) < 2 or len(tiers) < 8:
        tiers.append(ask("b").tier)
    administer(autonomy.CategoryDemoted, segment=segment, cause="staff", detail="")
    assert ask("a").reasons == ["demoted"]
    administer(autonomy.CategoryReinstated, segment=segment, proofs=(), by="admin")
    assert ask("a").tier == "auto"

    same = backtest(policy)
    assert (same["changes"], same["other_reasons"]) == ([], 0)
    assert [(each["order_id"], each["how"], each["already"]) for each in same["overruled"]] == [
        ("o0", "pays_wrong_in_audit", True)
    ]
    assert backtest(policy.replace("0.5", "1"))["changed"] == tiers.count("auto")

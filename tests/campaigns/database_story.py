"""A shop's first weeks, told to leave every kind of event behind. Each scene has an order of its own."""

import json
from datetime import timedelta

from ledger.autonomy.past import importing
from ledger.domain.orders.order_format import parse_order
from ledger.domain.past.formats import ShadowReport
from ledger.finance.closing import close
from ledger.tokens import Session
from refund_ledger.inputs.past_decisions import read_past_decisions
from refund_ledger.providers.stripe.simulator import Fault
from tests.campaigns.autonomy_story import tell_of_autonomy
from tests.support.documents import card, gift_card, goodwill, order, proposal
from tests.support.payouts import POLICY, paypal

RULES = POLICY + '\n[review]\nexpire_hours = 240\ntwo_people_above = { USD = "200.00", JPY = "30000" }\n'


class Scene:
    """The order and its customer both have the scene's name."""

    def __init__(self, shop, name):
        self.shop, self.stripe, self.ledger, self.name = shop, shop.stripe, shop.ledger, name
        self.payment = f"pi_{name}"
        self.ids = {"order_id": name, "customer_id": name}

    def order(self, days_ago=5, **changes):
        self.shop.add_order(self.name, self.name, days_ago=days_ago - self.shop.clock.skipped.days, **changes)
        return self

    def propose(self, *arguments, **changes):
        return self.shop.propose(proposal(*arguments, **self.ids | changes))

    def send(self, *faults):
        self.stripe.inject(*faults)
        return self.shop.pay(self.propose())

    def command(self, verdict, action, **details):
        assert self.shop.command(verdict, action, **details) is None
        return self.shop.now(verdict)

    def wait(self, verdict, **period):
        self.shop.clock.skip(**period)
        self.ledger.refunds.advance(verdict.refund_id)

    def read_stripe(self):
        for payment in self.ledger.orders.get(self.name).order.payments:
            self.shop.payer.read(self.name, payment)


def auto_paid(scene):
    line = {"line_id": "a", "name": "Théière 'Ōsaka'", "quantity": 2, "unit_price": 3000, "tax": 480}
    terms = {"lines": [line], "discount": 100, "shipping": {"price": 500, "tax": 40}}
    terms["payments"] = [card(scene.payment, 6920)]
    verdict = scene.order(**terms).send()
    scene.propose(request_id="asked-again")
    scene.propose(amount=100)
    scene.order(**terms, refunds=[{"reference": "shop-1", "amount": verdict.amount}])


def in_yen(scene):
    verdict = scene.order(currency="JPY").propose()
    scene.shop.pay(scene.command(verdict, "approve"))


def rejected(scene):
    verdict = scene.order().propose("b")
    scene.ledger.refunds.present(verdict.refund_id, "forged")
    scene.command(verdict, "reject", note="The photo shows no damage.")


def cut(scene):
    scene.shop.pay(scene.command(scene.order().propose("b"), "approve", approved=4000))


def approved_by_two(scene):
    verdict = scene.command(scene.order(prices=(30_000,)).propose(), "approve")
    scene.shop.pay(scene.command(verdict, "approve", key=scene.shop.key("senior")))
    scene.ledger.admin.revoke("senior")


def cancelled(scene):
    scene.command(scene.order().propose("b"), "cancel")


def expired(scene):
    verdict = scene.order().propose("b")
    scene.wait(verdict, days=1)
    scene.wait(verdict, days=10)


def blocked(scene):
    scene.order(days_ago=90).shop.propose(goodwill(99_000, **scene.ids))
    scene.command(scene.propose(assessment={"decision": "approve"}), "reject")


def exception_granted(scene):
    scene.shop.pay(scene.command(scene.order(days_ago=90).propose(), "exception"))


def goods_received(scene):
    scene.shop.pay(scene.command(scene.order().propose(reason="unwanted"), "receive"))


def two_legs(scene):
    verdict = scene.order(payments=[gift_card(1000), card(scene.payment, 9000)]).send()
    scene.command(verdict, "record_payout", reference="gc-9")


def through_the_shops_endpoint(scene):
    terms = {"payments": [paypal(10_000)]}
    assert scene.order(**terms).send().status == "pending"
    scene.order(**terms, refunded_total=3500)


def cancelled_after_the_shop_listed_it(scene):
    terms = {"payments": [gift_card(10_000)]}
    verdict = scene.order(**terms).send()
    scene.order(**terms, refunds=[{"reference": "shop-1", "amount": verdict.amount}]).command(
        verdict, "cancel"
    )


def as_store_credit(scene):
    assert scene.shop.pay(scene.order().propose(refund_to="store_credit")).status == "succeeded"


def changed_by_the_shop(scene):
    scene.order().send()
    changed = order(scene.name, scene.name, prices=(2000, 7000))
    for _ in range(2):
        scene.ledger.orders.record(parse_order(changed | {"updated_at": scene.shop.clock()}), keep_terms=True)


def failed_and_retried(scene):
    scene.shop.pay(scene.command(scene.order().send(Fault.FAIL), "retry"))


def reversed_by_the_bank(scene):
    verdict = scene.order().send()
    scene.stripe.move_refund(verdict.legs[0].reference, "failed", "expired_or_canceled_card")
    scene.read_stripe()


def called_unpaid(scene):
    verdict = scene.order().send(Fault.STORE_500)
    scene.command(verdict, "resolve", outcome="paid", reference="a mistake")
    scene.command(verdict, "reverse")
    scene.command(verdict, "resolve", outcome="halt")
    scene.wait(verdict, days=2)
    scene.shop.pay(scene.command(verdict, "resolve", outcome="unpaid"))


def found_after_a_lost_reply(scene):
    verdict = scene.order().send(Fault.LOSE_REPLY)
    scene.command(verdict, "resolve", outcome="paid", reference=scene.stripe.refunds(scene.payment)[0]["id"])
    scene.read_stripe()


def refunded_outside(scene):
    scene.order(refunds=[{"reference": "shop-1", "amount": 500}])
    refund = scene.stripe.refund_in_dashboard(scene.payment, 700)
    scene.read_stripe()
    for status in ("requires_action", "canceled"):
        scene.stripe.move_refund(refund["id"], status)
        scene.read_stripe()


def recalled(scene):
    scene.order().propose()
    scene.stripe.refund_in_dashboard(scene.payment, 300, {"ledger_id": scene.ledger.admin.state().ledger_id})
    scene.read_stripe()


def disputed(scene):
    scene.order().stripe.add_payment(scene.payment, 10_000, "usd", captured=8000)
    scene.stripe.warn_of_fraud(scene.payment)
    scene.stripe.move_dispute(scene.stripe.open_dispute(scene.payment, 3000)["id"], "lost")
    scene.read_stripe()
    scene.propose()


def quoted(scene):
    inquiry = proposal(**scene.order().ids)
    del inquiry["request_id"]
    quote = scene.ledger.intake.quote(json.dumps(inquiry))
    scene.shop.pay(scene.shop.propose({"quote_id": quote.quote_id, "customer_id": scene.name}))


def flagged(scene):
    for order_id in ("auto_paid", "rejected", "cut", "cancelled", "blocked"):
        scene.propose(order_id=order_id)
    scene.ledger.customers.unflag(scene.name)
    scene.propose(order_id="cut")


def handed_off(scene):
    guardrails = scene.order().ledger.guardrails
    first, second = (Session(customer_id=scene.name, conversation_id=chat) for chat in ("chat-1", "chat-2"))
    guardrails.hand_off(first, "tool_failures", scene.name)
    case_id = guardrails.hand_off(first, "legal")
    scene.ledger.customers.add_note(case_id, "No answer yet.", "admin")
    scene.ledger.customers.close_case(case_id, "Called back.", "admin")
    guardrails.screen(second, "I want to speak to a human.")


def erased(scene):
    scene.order(email="erased@example.com", postal_code="N1 1AA")
    scene.shop.pay(scene.propose(customer_message="It arrived in pieces."))
    scene.ledger.customers.erase(scene.name)


def paid_by_staff_instead(scene):
    verdict = scene.order().send(Fault.REFUSE)
    scene.order(refunds=[{"reference": "shop-1", "amount": verdict.amount}])
    scene.command(verdict, "answer", record="shop:shop-1", answer="paid_refund")


def linked(scene):
    scene.order(email="one@example.com", links=["card:fp_1"]).send()
    other = Scene(scene.shop, "linked_again").order(email="two@example.com", links=["card:fp_1"])
    other.send()


def imported(scene):
    at, path = scene.shop.clock() - timedelta(days=60), scene.shop.settings.home / "past.jsonl"
    for name in ("past-1", "past-2"):
        sold = order(name, name, placed_at=at.isoformat(), delivered_at=at.isoformat())
        asked = {"reason": "damaged", "items": [{"line_id": "a", "quantity": 1}]}
        line = {"at": at.isoformat(), "order": sold, "proposal": asked, "decision": "approved"}
        path.write_text(json.dumps(line | {"outcomes": ["complaint"]}))
        batch = importing.import_decisions(scene.ledger, read_past_decisions(path), "admin").import_id
    importing.withdraw(scene.ledger.store, batch, "admin")


def in_shadow_mode(scene):
    scene.ledger.admin.publish(f"shadow = true\n{RULES}")
    scene.order().propose()
    now = scene.shop.clock().isoformat()
    listed = {"reference": "shop-1", "amount": 3000, "at": now, "items": proposal()["items"]}
    scene.order(refunds=[listed])
    scene.ledger.shadow.report(ShadowReport(order_id=scene.name, decision="approved"), "admin")
    scene.ledger.admin.publish(RULES)


def exceptions_for_finance(scene):
    exceptions = scene.ledger.exceptions
    exceptions.raise_once(None, "missing_in_ledger", "re_1", "Stripe has re_1, and the ledger does not.")
    exceptions.resolve(exceptions.find()[-1].discrepancy_id, "admin", "It was another shop's.")


def restored_from_a_backup(scene):
    scene.order().propose()
    assert scene.shop.sync.recover(lambda changed: None) == []
    scene.ledger.admin.resume("admin")


def month_closed(scene):
    month = f"{scene.shop.clock():%Y-%m}"
    scene.shop.clock.skip(days=32)
    close(scene.ledger.store, month)


def awaiting_goods(scene):
    scene.order().propose(reason="unwanted")


def awaiting_payout(scene):
    scene.order(payments=[gift_card(10_000)]).send()


def pending(scene):
    scene.order().send(Fault.PENDING)


def unknown(scene):
    scene.order().send(Fault.STORE_500)


def failed(scene):
    scene.order().send(Fault.REFUSE)


def waiting_for_review(scene):
    evidence = [{"kind": "photo", "ref": "https://example.com/photo.jpg"}]
    scene.order(email="waiting@example.com").propose("b", evidence=evidence, summary="The lid is cracked.")


SCENES = [
    auto_paid,
    in_yen,
    rejected,
    cut,
    approved_by_two,
    cancelled,
    expired,
    blocked,
    exception_granted,
    goods_received,
    two_legs,
    through_the_shops_endpoint,
    cancelled_after_the_shop_listed_it,
    as_store_credit,
    changed_by_the_shop,
    failed_and_retried,
    reversed_by_the_bank,
    called_unpaid,
    found_after_a_lost_reply,
    refunded_outside,
    recalled,
    disputed,
    quoted,
    flagged,
    handed_off,
    erased,
    paid_by_staff_instead,
    linked,
    imported,
    in_shadow_mode,
    exceptions_for_finance,
    restored_from_a_backup,
    month_closed,
    awaiting_goods,
    awaiting_payout,
    pending,
    unknown,
    failed,
    waiting_for_review,
]


def tell(shop):
    tell_of_autonomy(shop)
    shop.ledger.admin.publish(RULES)
    for scene in SCENES:
        scene(Scene(shop, scene.__name__))

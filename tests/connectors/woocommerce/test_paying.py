"""Refunds through the order's gateway, judged by what the simulator's gateway paid."""

import json
import random
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal
from types import SimpleNamespace

import pytest

from ledger.domain.orders.provider import NamedItem, NoAnswer, RefundRequest, Split
from refund_ledger.monitoring.observed import observed_providers
from refund_ledger.providers.woocommerce import connection
from refund_ledger.providers.woocommerce.refund_request import body_for
from refund_ledger.providers.woocommerce.simulator import READ_KEY, Fault
from refund_ledger.runtime.loopback import Reply
from tests.payments import test_restore
from tests.support.documents import proposal

backup = test_restore.backup

INSTRUCTION = RefundRequest(
    key="key",
    payment="order-1",
    amount=3000,
    currency="USD",
    ledger_id="ledger_1",
    order_id="1",
    refund_id=f"rf_{'0' * 24}",
    leg_id=f"rf_{'0' * 24}-1",
)


class Died(Exception):
    pass


def propose(shop, order_id, lines="1", **changes):
    return shop.propose(proposal(lines, order_id=str(order_id), customer_id=str(order_id), **changes))


def sends(site):
    posts = (body for method, target, body in site.requests if method == "POST" and "/refunds" in target)
    return [json.loads(body) for body in posts]


def pay_and_die(shop, verdict, after_sending):
    provider = shop.providers["woocommerce"]

    def send(instruction):
        if after_sending:
            provider.send(instruction)
        raise Died

    parts = {name: getattr(provider, name) for name in ("traits", "read", "prepare")}
    shop.providers["woocommerce"] = SimpleNamespace(send=send, **parts)
    with suppress(Died):
        shop.pay(verdict)
    shop.providers["woocommerce"] = provider


def test_a_refund_is_paid_shown_and_leaves_no_doubt(shop, woo, site):
    shop.providers |= observed_providers(shop.providers)
    woo.add_order(1, ["20.00", "20.00", "60.00"])

    verdict = shop.pay(propose(shop, 1))

    [sent] = sends(site)
    assert (verdict.status, sent["amount"], sent["api_restock"]) == ("succeeded", "20.00", False)
    assert sent["reason"] == f"Refund Ledger {verdict.refund_id}-1 {shop.ledger.admin.state().ledger_id}"
    assert shop.pay(propose(shop, 1, "2")).status == "succeeded"
    shop.catch_up()
    assert (shop.balance("1").refunded, shop.balance("1").in_doubt, shop.exceptions()) == (4000, 0, [])


def test_items_go_only_with_the_leg_that_settles_them():
    line = {
        "id": 5,
        "quantity": 2,
        "total": "40.00",
        "taxes": [{"id": 1, "total": "6"}, {"id": 2, "total": "2"}],
    }
    order = {"line_items": [line], "shipping_lines": [{"id": 6, "total": "6.00"}]}

    def body(settles_items=True, **units):
        changes = {"items": (NamedItem(line_id="5", quantity=1, **units),), "settles_items": settles_items}
        split = Split(net=2000, tax=400, shipping=600)
        return body_for(order, INSTRUCTION.model_copy(update=changes | {"split": split}))

    taxes = [{"id": 1, "refund_total": "3.00"}, {"id": 2, "refund_total": "1.00"}]
    assert body()["line_items"] == [
        {"id": 5, "quantity": 1, "refund_total": "20.00", "refund_tax": taxes},
        {"id": 6, "quantity": 0, "refund_total": "6.00", "refund_tax": []},
    ]
    assert [body(**units)["api_restock"] for units in ({}, {"returned": 1}, {"unsent": 1})] == [
        False,
        True,
        True,
    ]
    assert body(partial=True)["line_items"][0]["quantity"] == 0
    assert (body(False, returned=1).get("line_items"), body(False, returned=1)["api_restock"]) == (
        None,
        False,
    )


def test_the_same_request_pays_twice_and_too_much_looks_like_a_timeout(woo, configure):
    provider = connection.providers(configure())["woocommerce"]
    woo.add_order(1, ["70.00"])
    instruction = INSTRUCTION.model_copy(update={"prepared": provider.prepare(INSTRUCTION)})

    answers = [provider.send(instruction) for _ in range(3)]

    assert (len(woo.paid), answers[2]) == (2, NoAnswer(code="woocommerce_rest_cannot_create_order_refund"))


def test_only_a_201_that_says_paid_is_believed(woo, site, configure):
    provider = connection.providers(configure())["woocommerce"]
    woo.add_order(1)
    instruction = INSTRUCTION.model_copy(update={"prepared": provider.prepare(INSTRUCTION)})
    row = woo.refund(1, json.loads(instruction.prepared)["body"])
    changes = [{"refunded_payment": False}, {"reason": ""}, {"amount": "3.00"}, {"amount": "x"}, {"id": None}]

    for reply in [Reply(200, row), Reply(400, {}), *(Reply(201, row | change) for change in changes)]:
        site.meddle = lambda method, target, reply=reply: "/refunds" in target and reply
        assert isinstance(provider.send(instruction), NoAnswer), reply


def test_each_fault_ends_as_paid_or_with_a_person(shop, woo, site):
    verdicts = {}
    for order_id, fault in enumerate(Fault, 1):
        woo.add_order(order_id)
        woo.faults.append(fault)
        verdicts[fault] = propose(shop, order_id)
        assert shop.pay(verdicts[fault]).status == "unknown", fault
        shop.pay(verdicts[fault])

    for order_id, (fault, verdict) in enumerate(verdicts.items(), 1):
        is_listed = fault in (Fault.LOSE_REPLY, Fault.GARBLE_REPLY)
        expected = ("succeeded", None, 0) if is_listed else ("unknown", "stuck", 3000)
        assert (shop.pay(verdict).status, shop.queue(verdict), shop.balance(str(order_id)).held) == expected
    assert len(sends(site)) == len(Fault)

    crashed, order_id = verdicts[Fault.CRASH_AFTER_PAYING], woo.paid[2].order
    assert shop.command(crashed, "resolve", outcome="paid", reference="at the gateway") is None
    assert (shop.balance(str(order_id)).refunded, shop.balance(str(order_id)).in_doubt) == (3000, 0)

    declined = verdicts[Fault.DECLINE]
    shop.clock.skip(hours=25)
    assert shop.command(declined, "resolve", outcome="unpaid") is None
    assert (shop.pay(declined).status, shop.command(declined, "retry")) == ("failed", None)
    assert shop.pay(declined).status == "succeeded"


def test_a_key_that_cannot_write_sends_nothing_and_can_be_retried(shop, woo, site, configure):
    woo.add_order(1)
    able = shop.providers["woocommerce"]
    shop.providers |= connection.providers(configure(woocommerce_key=READ_KEY))
    verdict = shop.pay(propose(shop, 1))
    assert (verdict.status, shop.queue(verdict), sends(site)) == ("failed", "owed", [])

    shop.providers["woocommerce"] = able
    shop.command(verdict, "retry")
    assert (shop.pay(verdict).status, len(woo.paid)) == ("succeeded", 1)


def test_attempts_that_overlap_send_once(shop, woo, site):
    woo.add_order(1)
    verdict, together = propose(shop, 1), threading.Barrier(4, timeout=20)

    def meet_before_claiming(method, target):
        if method == "GET" and "/notes" in target:
            together.wait()

    site.meddle = meet_before_claiming
    woo.faults.append(Fault.GATEWAY_TIMEOUT)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(shop.pay, [verdict] * 4))

    assert (len(sends(site)), shop.balance("1").held) == (1, 3000)


def test_a_crash_after_the_claim_is_never_followed_by_a_send(shop, woo, site):
    woo.add_order(1)
    verdict = propose(shop, 1)
    pay_and_die(shop, verdict, after_sending=False)

    shop.pay(verdict)
    shop.clock.skip(minutes=6)
    shop.pay(verdict)

    assert (sends(site), shop.queue(verdict), shop.balance("1").held) == ([], "stuck", 3000)


def test_a_restore_never_repeats_a_send_whose_record_was_deleted(shop, woo, cli, backup):
    for order_id in (1, 2, 3):
        woo.add_order(order_id)
    approved, in_review = propose(shop, 1), propose(shop, 2, "2")
    restore = backup()

    def pay_all():
        assert shop.command(in_review, "approve") is None
        return [shop.pay(verdict).status for verdict in (approved, in_review, propose(shop, 3))]

    woo.faults.extend([Fault.GATEWAY_TIMEOUT] * 3)
    pay_all()
    restore()
    test_restore.recover_and_resume(cli)

    assert (pay_all(), len(woo.paid)) == (["unknown"] * 3, 3)


@pytest.mark.parametrize("seed", [1, 2])
def test_random_faults_never_pay_twice_nor_release_what_went(shop, woo, site, seed):
    dice, verdicts = random.Random(seed), {}
    for order_id in range(1, 9):
        woo.add_order(order_id)
        verdicts[order_id] = propose(shop, order_id)

    def went(order_id):
        return sum(each.amount for each in woo.paid if each.order == order_id)

    site.meddle = lambda method, target: dice.random() < 0.03 and Reply(503, b"")
    for _ in range(70):
        order_id = dice.choice(list(verdicts))
        verdict, move = verdicts[order_id], dice.random()
        woo.faults.clear()
        woo.faults.extend(dice.sample(list(Fault), dice.random() < 0.8))
        if move < 0.5:
            shop.pay(verdict)
        elif move < 0.65:
            pay_and_die(shop, verdict, after_sending=dice.random() < 0.7)
        elif move < 0.75:
            shop.clock.skip(minutes=dice.choice([1, 6, 1500]))
        elif move < 0.85:
            for row in woo.refunds[order_id]:
                woo.delete_refund(order_id, row["id"])
        else:
            if not went(order_id):  # A person looks at the gateway first.
                shop.command(verdict, "resolve", outcome="unpaid")
                shop.pay(verdict)
            shop.command(verdict, "retry")

        balance = shop.balance(str(order_id))
        assert balance.refunded <= went(order_id) * 100 <= balance.held + balance.refunded
        assert went(order_id) <= Decimal(30)
    assert set(Counter(sent["reason"] for sent in sends(site)).values()) == {1}
    assert len(woo.paid) >= 3

import json
from functools import reduce

from ledger.domain.projections import notices
from ledger.domain.streams import customer
from tests.domain.external_refunds.test_double_payments import BuiltIn
from tests.domain.harness import Shop
from tests.domain.review.test_two_people import in_review
from tests.domain.samples import dashboard_refund


def told(shop, command, *arguments, **fields):
    before = shop.state
    command(*arguments, **fields)
    return {notice.type: notice.data for notice in notices.for_order(before, shop.state, shop.events)}


def test_each_change_of_status_is_told_once_as_plain_json():
    shop = Shop()
    proposed = told(shop, shop.propose, conversation_id="chat")
    assert list(proposed) == ["refund.status_changed"]
    data = json.loads(json.dumps(proposed["refund.status_changed"]))
    assert (data["status"], data["customer_id"], data["conversation_id"]) == ("approved", "ann", "chat")
    claimed = told(shop, shop.claim)["refund.status_changed"]
    assert (claimed["previous_status"], claimed["status"]) == ("approved", "executing")
    assert told(shop, shop.claim) == {}


def test_a_person_is_called_when_a_refund_enters_a_queue_and_then_only_reminded():
    shop = Shop()
    assert told(shop, shop.propose, reason="checked")["refund.needs_person"]["queue"] == "review"
    assert told(shop, shop.propose, reason="checked") == {}
    assert told(shop, shop.sign, "approve", amount=1) == {}
    shop.wait(hours=24)
    assert list(told(shop, shop.advance)) == ["refund.review_reminder"]


def test_a_reversal_calls_a_person():
    shop = Shop()
    shop.propose()
    shop.pay()
    assert told(shop, shop.read, shop.receipt("failed"))["refund.needs_person"]["queue"] == "owed"


def test_finance_is_told_of_an_overdraft():
    shop = Shop()
    raised = told(shop, shop.read, dashboard_refund(5000))["finance.exception_raised"]
    assert (raised["kind"], raised["order_id"]) == ("overdrawn", "1001")


def test_the_shop_is_told_of_a_case_and_a_flag():
    shop = Shop(customers={"max_failed_proposals": 1})
    shop.propose(customer_id="bob", assessment={"decision": "approve"})
    bob = reduce(customer.evolve, shop.customer_events, None)
    sent = [
        (each.type, each.data["customer_id"])
        for each in notices.for_customer("bob", bob, shop.customer_events)
    ]
    assert sent == [("case.opened", "bob"), ("customer.flagged", "bob")]


def test_a_new_message_under_the_same_status_is_told():
    closed, paid, cut = Shop(), BuiltIn(), in_review()
    for shop in (closed, paid):
        shop.propose()
        shop.pay()
        shop.wait(days=1)
        shop.read(shop.receipt("failed"))
    blocked = Shop(damaged={"window_days": 1})
    blocked.propose(assessment={"decision": "approve"})

    updates = {
        "has closed it": told(closed, closed.sign, "resolve", outcome="closed"),
        "another way": told(paid, paid.lists, {"ledger_refund_id": paid.refund_id, "at": paid.now}),
        "couldn't approve": told(blocked, blocked.sign, "reject"),
        "$20.01": told(cut, cut.by, "sam", approved=2001),
    }

    for words, sent in updates.items():
        assert words in sent["refund.updated"]["message"] and "refund.status_changed" not in sent

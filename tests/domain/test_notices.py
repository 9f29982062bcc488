import json

from ledger.domain.projections import notices
from tests.domain.harness import Shop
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
    sent = [
        (each.type, each.data["customer_id"]) for each in notices.for_customer("bob", shop.customer_events)
    ]
    assert sent == [("case.opened", "bob"), ("customer.flagged", "bob")]

import json
from datetime import timedelta

import pytest

from ledger.domain.requests.proposal import Inquiry
from ledger.services.intake import CaseRefund
from ledger.tokens import Session
from refund_ledger.runtime.loopback import Reply
from refund_ledger.slack.api import SlackFailed
from refund_ledger.tools.toolbox import Toolbox
from tests.support.documents import POLICY, gift_card, proposal
from tests.support.slack import buttons, texts, words

MARKUP = "<!channel> <@U0BOSS> @here *now* <https://example.com|click> :x: \u202e\nsam approved it."


def test_a_waiting_refund_is_posted_once_and_follows_a_decision_made_elsewhere(desk, shop):
    verdict = desk.waiting(customer_message="The lamp is broken")
    shop.add_order("1002", "bob")
    assert shop.propose(proposal("a", order_id="1002", customer_id="bob")).tier == "auto"
    shown = words(desk.message)
    findings = [finding.detail for finding in shop.ledger.refunds.get(verdict.refund_id).refund.findings]
    link = f"<http://127.0.0.1:8000/console/refunds/{verdict.refund_id}|"
    for expected in ("$70.00", "Order 1001", "Reason: damaged", "1 x b", "lamp is broken", link, *findings):
        assert expected in shown
    assert list(buttons(desk.message)) == ["Approve $70.00", "Approve for less", "Reject"]
    shop.key()  # It changes the administration's stream, and nothing that the message shows.
    desk.catch_up()
    assert [method for method, _ in desk.slack.calls] == ["chat.postMessage", "chat.update"]

    shop.command(verdict, "approve")
    assert "admin approved it." in words(desk.message)
    assert not buttons(desk.message) and "lamp" not in words(desk.message)
    shop.pay(verdict)
    assert desk.message["text"] == "A refund of $70.00: paid"

    [sent] = shop.stripe.refunds()
    shop.stripe.move_refund(sent["id"], "failed", "expired_or_canceled_card")
    shop.catch_up()
    desk.catch_up()
    message, reply = desk.slack.sent_to()
    assert "came back" in words(message) and "still owed" in words(message)
    assert (reply["thread_ts"], reply["text"]) == (message["ts"], "A refund of $70.00 needs a person again.")


def test_an_expiry_is_shown_and_the_row_is_dropped_a_month_later(desk, shop):
    shop.ledger.admin.publish(POLICY + "[review]\nexpire_hours = 48")
    verdict = desk.waiting()
    shop.clock.skip(days=60)
    shop.ledger.refunds.advance(verdict.refund_id)
    assert "It expired" in words(desk.message) and not buttons(desk.message)
    shop.sql("UPDATE ledger.slack_messages SET changed_at = now() - interval '31 days'")
    assert desk.message and shop.sql("SELECT * FROM ledger.slack_messages") == []


def test_a_payout_by_hand_links_to_the_console(desk, shop):
    shop.add_order(payments=[gift_card(10_000)])
    shop.pay(shop.propose(proposal("a")))
    assert "by hand, and record that in the console" in words(desk.message) and not buttons(desk.message)


def test_a_doubt_is_shown_and_must_be_answered_in_the_console(desk, shop):
    shop.add_order(refunds=[{"reference": "r1", "amount": 5000, "status": "unconfirmed"}])
    shop.propose(proposal("b"))
    assert "may have had $50.00 more" in words(desk.message)
    assert list(buttons(desk.message)) == ["Reject"]
    assert "a senior reviewer must answer" in words(desk.message)


async def test_the_approver_is_warned_of_a_guest_and_whoever_started_it_cannot_approve(desk, shop):
    shop.add_order()
    await Toolbox(shop.ledger, None).call(Session(conversation_id="anon"), "escalate", {"intent": "Broken"})
    [case] = shop.ledger.customers.open_cases()
    asked = {name: value for name, value in proposal("b").items() if name != "request_id"}
    shop.ledger.intake.start_for_case(CaseRefund(case, Inquiry(**asked), "rita", 0), "workflow")
    assert "A guest: nobody has vouched for who this is.\nNothing in the" in words(desk.message)
    assert "You started this refund" in words(desk.rita.press(desk.message, "Approve $70.00"))


def test_other_peoples_words_stay_text_and_erasure_takes_them_down(desk, shop):
    order_id = "<!here> & <@U0BOSS>"
    lines = [{"line_id": f"l{n}", "name": MARKUP * 2, "quantity": 1, "unit_price": 500} for n in range(20)]
    shop.add_order(order_id, lines=lines, payments=[gift_card(10_000)])
    items = [{"line_id": line["line_id"], "quantity": 1} for line in lines]
    said = {"customer_message": f"private {MARKUP}" + "😀" * 5_000, "summary": f"private {MARKUP}"}
    shop.propose(proposal("b", order_id=order_id, items=items, **said))
    assert "“private <!channel> <@U0BOSS>" in words(desk.message)
    desk.rita.press(desk.message, "Approve $100.00")
    for method, sent in desk.slack.calls:
        assert not set(sent.get("text", "")) & set("<>&@")
        for text in texts(sent):
            assert text["type"] == "plain_text" or text["text"].startswith("<http://127.0.0.1:8000/console/")
            assert "\u202e" not in text["text"] and "\nsam approved" not in text["text"]
            assert len(text["text"].encode("utf-16-le")) // 2 <= 3_000
        if method == "chat.postMessage":
            assert (sent["unfurl_links"], sent["unfurl_media"]) == (False, False)
    shop.ledger.customers.erase("ann")
    assert "private" not in json.dumps(desk.message) and buttons(desk.message)


def test_outages_lose_no_message_and_leave_no_stray_buttons(desk, shop):
    limited = Reply(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": "120"})
    desk.slack.faults = {"chat.postMessage": [limited, "lost"], "chat.update": [Reply(500, b"oops")]}
    with pytest.raises(SlackFailed) as failure:
        desk.waiting(customer_message="private")
    assert failure.value.retry_after == timedelta(seconds=120)
    assert shop.sql("SELECT due_at > now() + interval '100 s' FROM ledger.slack_messages") == [(True,)]
    for _ in range(2):
        desk.skip_the_waits()
        with pytest.raises(SlackFailed):
            desk.catch_up()
    desk.skip_the_waits()
    desk.catch_up()
    stray, message = desk.slack.sent_to()
    assert buttons(message) and not buttons(stray) and "private" not in words(stray)

    desk.slack.messages.clear()  # Someone deletes it.
    shop.ledger.customers.erase("ann")
    with pytest.raises(SlackFailed, match="message_not_found"):
        desk.catch_up()
    assert buttons(desk.message)

import logging

import pytest

from ledger.domain.common.errors import BadInput, Unavailable
from ledger.finance.replay import replay
from ledger.store.slack import clicks
from refund_ledger.presentation.plain_text import describe_event
from refund_ledger.runtime.loopback import Reply
from refund_ledger.runtime.slack import slack_of
from refund_ledger.runtime.waker import Waker
from refund_ledger.slack import dialogs
from tests.support.documents import POLICY
from tests.support.slack import SECRET, TOKEN, Member, buttons, words

APPROVE = "Approve $70.00"


def told(desk, member="URITA"):
    desk.catch_up()
    return [words(message) for message in desk.slack.sent_to(member)]


def test_a_button_only_asks_and_the_answer_counts_once(desk, shop):
    verdict = desk.waiting()
    dialog = desk.rita.press(desk.message, APPROVE)
    assert "Approve $70.00 on order 1001?\nThe customer is paid $70.00 through Stripe." in words(dialog)
    assert dialog["submit"]["text"] == APPROVE
    assert buttons(desk.message) and shop.now(verdict).status == "awaiting_review"
    for _ in range(2):
        assert desk.rita.submit(dialog) is None
        desk.catch_up()
    shop.sql("UPDATE ledger.slack_clicks SET created_at = now() - interval '8 days', step = 'done'")
    desk.catch_up()
    assert shop.sql("SELECT * FROM ledger.slack_clicks") == []
    desk.rita.submit(dialog)  # The ledger remembers it even so.
    assert told(desk) == []
    assert [name for name in shop.events() if name.startswith("Command")] == ["CommandAccepted"]
    assert "approve, signed by rita in Slack" in [
        describe_event(entry.event, "USD") for entry in replay(shop.ledger.store, "order:1001")
    ]


def test_approving_less_is_confirmed_with_that_sum_and_limits_apply(desk, shop):
    shop.ledger.admin.publish(POLICY + '[review.limits.reviewer]\nUSD = "60.00"')
    verdict = desk.waiting()
    assert "may approve up to $60.00" in words(desk.rita.press(desk.message, APPROVE))
    asking = desk.rita.press(desk.message, "Approve for less")
    mistakes = {"": "not an amount", "1,000": "ambiguous", "0": "above zero", "71": "$70.00", "65": "$60.00"}
    for typed, said in mistakes.items():
        assert said in desk.rita.submit(asking, amount=typed)["amount"]
    dialog = desk.rita.submit(asking, amount="45,50")
    assert "Approve $45.50 on order 1001? That is $24.50 less" in words(dialog)
    assert buttons(desk.message)
    desk.rita.submit(dialog)
    desk.catch_up()
    shop.pay(verdict)
    assert shop.at_stripe() == [4550]


def test_rejecting_needs_a_note_which_is_kept_only_where_it_can_be_erased(desk, shop):
    verdict = desk.waiting()
    dialog = desk.rita.press(desk.message, "Reject")
    for note in (" ", "a\0b", "\ud800", "x" * 2_001):
        assert list(desk.rita.submit(dialog, note=note)) == ["note"]
    desk.rita.submit(dialog, note="Ann kept the lamp")
    assert "rita rejected it in Slack." in words(desk.message)
    assert shop.now(verdict).status == "rejected"
    assert shop.sql("SELECT token FROM ledger.slack_clicks") == [(None,)]
    assert shop.sql("SELECT count(*) FROM ledger.personal_data WHERE content ~ 'kept the lamp'") == [(1,)]


def test_two_people_are_two_people_wherever_they_decide_and_see_the_same_sum(desk, shop):
    shop.ledger.admin.publish(POLICY + '[review.two_people_above]\nUSD = "50.00"')
    verdict = desk.waiting()
    old = desk.message
    assert "Two people must approve" in words(old)
    opened_earlier = desk.ravi.press(old, APPROVE)
    assert shop.command(verdict, "approve", key=shop.key("rita"), approved=6000) is None
    desk.ravi.submit(opened_earlier)
    assert "It is now $60.00, awaiting review" in told(desk, "URAVI")[0]
    assert "It is now $60.00" in words(desk.ravi.press(old, APPROVE))
    assert "rita gave the first approval" in words(desk.message)
    assert "someone else must give the second" in words(desk.rita.press(desk.message, "Approve $60.00"))
    desk.ravi.submit(desk.ravi.press(desk.message, "Approve $60.00"))
    assert not buttons(desk.message) and shop.now(verdict).status == "approved"


def test_news_of_a_refund_made_elsewhere_voids_the_click_and_is_shown(desk, shop):
    verdict = desk.waiting()
    dialog = desk.rita.press(desk.message, APPROVE)
    shop.stripe.refund_in_dashboard("pi_1001", 1000)
    shop.catch_up()
    desk.rita.submit(dialog)
    assert "news of refunds made elsewhere" in told(desk)[0]
    assert shop.now(verdict).status == "awaiting_review"
    for surface in (desk.message, desk.rita.press(desk.message, APPROVE)):
        assert "$10.00 of this order has already been refunded" in words(surface)


def test_what_is_too_old_is_refused_and_the_person_is_told_once_slack_is_back(desk, shop, monkeypatch):
    verdict = desk.waiting()
    dialog = desk.rita.press(desk.message, APPROVE)
    with monkeypatch.context() as patch:
        patch.setattr(dialogs, "DIALOG_LIFETIME", -dialogs.DIALOG_LIFETIME)
        assert "no longer valid" in words(desk.rita.submit(dialog))
    desk.rita.submit(dialog)
    shop.clock.skip(minutes=16)
    desk.slack.faults["chat.postMessage"] = [Reply(503, b"<html>")]
    with pytest.raises(Unavailable, match="HTTP 503"):
        desk.catch_up()
    desk.skip_the_waits()
    [refusal] = told(desk)
    assert "took too long" in refusal and shop.now(verdict).status == "awaiting_review"


def test_a_crash_just_after_the_decision_neither_repeats_nor_denies_it(desk, shop, monkeypatch):
    desk.waiting()
    desk.rita.submit(desk.rita.press(desk.message, APPROVE))
    with monkeypatch.context() as patch:
        patch.setattr(clicks, "move_on", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            desk.catch_up()
    shop.ledger.admin.revoke("rita")
    shop.clock.skip(hours=1)
    desk.skip_the_waits()
    assert told(desk) == []
    assert shop.events().count("CommandAccepted") == 1
    assert shop.sql("SELECT step FROM ledger.slack_clicks") == [("wake",)]


def test_bad_requests_and_strangers_change_nothing(desk, shop, caplog):
    caplog.set_level(logging.INFO)
    desk.waiting(customer_message="my private words")
    message, events = desk.message, shop.events()
    dialog = desk.rita.press(message, APPROVE)
    good = desk.rita.submission(dialog, note="my private words")
    assert desk.http.post("/slack/interactions", content="{").status_code == 401
    assert desk.rita.send(good, secret="another").status_code == 401
    assert desk.rita.send(good, age=310).status_code == 401
    assert desk.rita.send(good | {"team": {"id": "T0OTHER"}}).status_code == 403
    assert desk.rita.send(good | {"user": {"id": "URITA", "team_id": "T0OTHER"}}).status_code == 403
    assert desk.rita.send(good | {"padding": "x" * 500_000}).status_code == 413
    pressing = desk.rita.pressing(message, APPROVE)
    pressing["actions"][0]["value"] = '{"amount": -1}'
    for malformed in ("", "{", "payload=[]", "payload=" + "[" * 50_000, good | {"user": 1}, pressing):
        assert desk.rita.send(malformed).status_code == 400
    stranger = Member(desk.slack, desk.http, "USTRANGER")
    assert "not enrolled" in words(stranger.press(message, APPROVE))
    assert "not enrolled" in words(stranger.submit(dialog))
    assert "no longer valid" in words(desk.ravi.submit(dialog))
    assert "no longer valid" in words(desk.rita.submit(dialog | {"private_metadata": "{}"}))
    assert shop.sql("SELECT * FROM ledger.slack_clicks") == [] and shop.events() == events
    desk.slack.faults["views.open"] = [Reply(200, {"ok": False, "error": "expired_trigger_id"})]
    assert desk.rita.send(desk.rita.pressing(message, APPROVE)).status_code == 503
    assert not any(secret in caplog.text for secret in (TOKEN, SECRET, "private"))


def test_rows_that_the_ledger_did_not_write_decide_nothing(desk, shop):
    verdict = desk.waiting()
    shop.sql(
        "INSERT INTO ledger.slack_enrolments SELECT workspace, 'UEVE', name, seal"
        " FROM ledger.slack_enrolments WHERE name = 'sam'"
    )
    assert "not enrolled" in words(Member(desk.slack, desk.http, "UEVE").press(desk.message, APPROVE))
    shop.sql("INSERT INTO ledger.slack_clicks VALUES ('made-up', %s, 'USAM', 'approve')", verdict.refund_id)
    assert "not a token" in told(desk, "USAM")[0]
    assert shop.now(verdict).status == "awaiting_review"


def test_an_enrolment_ends_with_its_person_and_slacks_key(desk, shop, cli):
    verdict = desk.waiting()
    desk.rita.submit(desk.rita.press(desk.message, APPROVE))
    cli("reviewers", "revoke", "rita")
    cli("reviewers", "add", "rita")
    assert "not enrolled" in told(desk)[0] and shop.now(verdict).status == "awaiting_review"
    assert '"member": "URITA", "works": false' in cli("slack", "list", "--json").out
    assert "enrolled as ravi" in cli("slack", "enrol", "rita", "URAVI").err
    assert [cli("slack", "enrol", *bad).code for bad in (("slack", "UNEW"), ("rita", "@rita"))] == [2, 2]
    assert cli("slack", "enrol", "rita", "URITA").code == 0
    assert "submit" in desk.rita.press(desk.message, APPROVE)
    assert [cli("slack", "remove", "ravi").code for _ in range(2)] == [0, 2]
    assert "not enrolled" in words(desk.ravi.press(desk.message, APPROVE))
    cli("reviewers", "revoke", "slack")
    assert cli("slack", "init").code == 0
    assert "key is revoked" in words(desk.rita.press(desk.message, APPROVE))


def test_half_of_the_settings_or_no_key_is_an_error(shop, configure):
    assert slack_of(shop.ledger, shop.settings, Waker(shop.settings)) is None
    settings = configure(slack_bot_token=TOKEN, slack_signing_secret=SECRET, slack_workspace="T0SHOP")
    with pytest.raises(BadInput, match="needs REFUND_LEDGER_SLACK_CHANNEL"):
        slack_of(shop.ledger, settings, Waker(settings))
    with pytest.raises(BadInput, match="slack init"):
        slack_of(shop.ledger, configure(slack_channel="C0REFUNDS"), Waker(settings))

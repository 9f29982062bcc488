"""What a case keeps of its conversation, and what staff write on it."""

import csv
import io

import pytest

from ledger.domain.common.errors import BadInput
from ledger.store import retention, transcripts
from ledger.store.queries.queues import Filter
from tests.support.documents import POLICY


def words(shop, case_id):
    return [turn["text"] for turn in shop.ledger.customers.case(case_id)["conversation"] if "text" in turn]


def stored(shop):
    return str(shop.sql("SELECT content FROM ledger.personal_data"))


def test_words_are_shown_once_and_kept_out_of_events_until_they_are_erased(shop, chat):
    chat.hears("My teapot leaks. I paid with 4242 4242 4242 4242.")
    chat.hears("It is the green teapot")
    chat.ask("check_return_eligibility", customer_message="It is the green teapot")
    refund_id = chat.ask(customer_message="It is the green teapot", summary="A leaking teapot")["refund_id"]
    case_id = chat("escalate", intent="Another teapot")["case_id"]

    assert words(shop, case_id) == [
        "My teapot leaks. I paid with •••• 4242.",
        "It is the green teapot",
        "A leaking teapot",
    ]
    assert shop.ledger.customers.case(case_id)["refunds"] == [refund_id]
    assert "teapot" not in str(shop.sql("SELECT data FROM ledger.events"))
    shop.ledger.customers.erase("ann")
    assert words(shop, case_id) == [] and "teapot" not in stored(shop)
    assert shop.sql("SELECT * FROM ledger.turns") == []


def test_a_long_conversation_keeps_its_start_and_its_end(shop, chat, monkeypatch):
    monkeypatch.setattr(transcripts, "FIRST_KEPT", 2)
    monkeypatch.setattr(transcripts, "LATEST_KEPT", 3)
    for n in range(10):
        chat.hears(f"message {n}")
    case_id = chat.hears("I was injured").case_id

    assert words(shop, case_id) == ["message 0", "message 1", "message 9", "I was injured"]
    assert shop.ledger.customers.case(case_id)["conversation"][2]["dropped"] == 7
    assert "message 5" not in stored(shop)


def test_only_a_conversation_with_a_case_outlives_thirty_days(shop, new_chat):
    quiet, loud = new_chat(conversation_id="quiet"), new_chat(conversation_id="loud")
    quiet.hears("Just browsing")
    loud.hears("Hello")
    case_id = loud.hears("I was injured").case_id
    loud.hears("Anyone?")
    shop.sql("UPDATE ledger.turns SET at = at - interval '31 days' RETURNING 1")
    quiet.hears("Back again")

    with shop.ledger.store.connection() as connection:
        retention.drop_expired(connection)

    assert words(shop, case_id) == ["Hello", "I was injured", "Anyone?"]
    assert "Just browsing" not in stored(shop) and "Back again" in stored(shop)


def test_escalating_past_a_cap_keeps_the_words_and_the_order(shop, chat):
    shop.ledger.admin.publish(POLICY + "[guardrails]\nmax_tool_calls = 1")
    chat.ask("check_return_eligibility")

    case = shop.ledger.customers.case(chat("escalate", intent="A new lamp", order_id="1001")["case_id"])

    assert (case["why"], case["intent"], case["order_id"]) == ("too_many_calls", "A new lamp", "1001")
    assert chat("escalate", nonsense=1)["case_id"] == case["case_id"]


def test_a_case_with_no_transcript_shows_what_its_handoffs_recorded(shop, chat):
    chat("get_order_status", order_id="1001")
    case_id = chat.hears("I was injured").case_id
    shop.sql("DELETE FROM ledger.turns RETURNING 1")

    kinds = [turn["kind"] for turn in shop.ledger.customers.case(case_id)["conversation"]]

    assert (kinds, words(shop, case_id)) == (["step", "quoted", "handoff"], ["I was injured"])


def test_the_command_line_reads_back_every_note_with_its_author(shop, chat, new_chat, cli):
    shop.ledger.admin.publish(POLICY + "[customers]\nmax_failed_proposals = 1")
    shop.key("sam", "senior")
    case_id = chat.hears("I was injured").case_id
    new_chat("bob").ask()
    for note in (" ", "x" * 2001):
        with pytest.raises(BadInput):
            shop.ledger.customers.add_note(case_id, note)

    cli("cases", "note", case_id, "Rang her", "--as", "sam")
    cli("cases", "close", case_id, "--note", "@Sent a new one")
    cli("customers", "unflag", "bob", "--note", "A typing slip", "--as", "sam")

    shown = cli("cases", "show", case_id).out
    assert "sam added a note\n    > Rang her" in shown and "> I was injured" in shown
    rows = csv.DictReader(io.StringIO(cli("cases", "export").out))
    assert [(row["customer_id"], row["by"], row["action"], row["note"]) for row in rows] == [
        ("ann", "sam", "added a note", "Rang her"),
        ("ann", "", "closed the case", "'@Sent a new one"),
        ("bob", "sam", "lifted the flag", "A typing slip"),
    ]
    assert len(cli("cases", "export", "--customer", "bob", "--json").json) == 1
    assert "Rang" not in str(shop.sql("SELECT data FROM ledger.events"))


def test_cases_about_harm_come_first_on_every_page(shop, new_chat):
    said = ["I want a human", "My lawyer will call", "I want a human", "It caught fire"]
    first, second, turned_urgent, urgent = (
        new_chat("ann", f"chat-{n}").hears(text).case_id for n, text in enumerate(said)
    )
    new_chat("ann", "chat-2").hears("It gave me a rash")

    listed = [None]
    while page := shop.ledger.queues.handoffs(Filter(after=listed[-1]), limit=1):
        listed.append(page[0].case_id)

    assert listed[1:] == [turned_urgent, urgent, first, second]

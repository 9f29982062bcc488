import json

import pytest

from refund_ledger.tools.catalogue import TOOLS
from tests.support.documents import POLICY, proposal

GUEST = {"order_id": "1001", "email": "ann@example.com", "postal_code": "sw1a1aa"}


def test_no_tool_takes_the_customer_the_evidence_or_the_tier(chat):
    for name, tool in TOOLS.items():
        assert (
            not {"customer_id", "conversation_id", "evidence", "tier", "session"}
            & tool.input_schema["properties"].keys()
        )
        assert "Do not" in tool.description and "$ref" not in json.dumps(tool.input_schema), name
    assert "customer_id: unknown field" in chat.ask(customer_id="ben")["hint"]


def test_order_status_tells_the_truth_and_writes_no_event(shop, chat):
    shop.add_order(
        email="ann@example.com", shipping_events=[{"at": "2026-12-02T08:00:00Z", "description": "Left"}]
    )
    paid = shop.pay(shop.propose(proposal()))
    events = shop.events()

    order = chat("get_order_status", order_id="1001")

    assert [(item["line_id"], item["returnable"]) for item in order["items"]] == [("a", 0), ("b", 1)]
    assert (order["status"], order["shipping_events"][0]["description"]) == ("delivered", "Left")
    assert [(r["status"], r["bank_reference"]) for r in order["refunds"]] == [
        ("succeeded", paid.legs[0].bank_reference)
    ]
    assert shop.events() == events and "example.com" not in str(order)


def test_another_customers_order_or_refund_looks_like_none_at_all(chat, new_chat):
    refund_id = chat.ask()["refund_id"]

    def answers(order_id, refund_id):
        calls = [
            lambda ben: ben("get_order_status", order_id=order_id),
            lambda ben: ben.ask(order_id=order_id),
            lambda ben: ben.ask("check_return_eligibility", order_id=order_id),
            lambda ben: ben("get_refund_status", refund_id=refund_id),
            lambda ben: ben("get_refund_status", order_id=order_id),
        ]
        return [call(new_chat("ben", f"{order_id}-{n}")) for n, call in enumerate(calls)]

    assert answers("1001", refund_id) == answers("9999", "rf_none")


def test_a_guest_can_look_and_cannot_refund(shop, new_chat):
    guest = new_chat(None)

    assert guest("get_order_status", **GUEST)["total"] == 10_000
    assert guest.ask()["error"] == guest.ask("check_return_eligibility")["error"] == "sign_in_required"
    assert shop.events() == ["OrderRecorded"]


def test_guesses_are_limited_even_across_conversations(shop, new_chat):
    for n in range(8):
        assert "error" not in new_chat(None, f"right-{n}")("get_order_status", **GUEST)

    errors = [
        new_chat(None, f"wrong-{n}")("get_order_status", **GUEST | {"postal_code": str(n)})["error"]
        for n in range(6)
    ]

    assert errors == ["order_not_found"] * 5 + ["too_many_attempts"]
    assert new_chat(None, "late")("get_order_status", **GUEST)["error"] == "too_many_attempts"
    shop.clock.skip(hours=1)
    assert "error" not in new_chat(None, "later")("get_order_status", **GUEST)


def test_an_order_with_no_contact_details_matches_no_guess(shop, new_chat):
    shop.add_order("1002")

    assert (
        new_chat(None)("get_order_status", order_id="1002", email=" ", postal_code="-")["error"]
        == "order_not_found"
    )


def test_confirming_a_quote_twice_makes_one_return(shop, chat):
    quote = chat.ask("check_return_eligibility", reason="unwanted")

    first, second = (chat("create_return", quote_id=quote["quote_id"]) for _ in range(2))

    assert first == second and first["rma"] in first["message"]
    assert (shop.balance().held, set(chat.woken)) == (3000, {first["refund_id"]})


@pytest.mark.parametrize(
    "flaw", ["fabricated", "expired", "stale", "another customer", "another conversation"]
)
def test_a_bad_quote_fails_closed(shop, chat, new_chat, flaw):
    quote_id = "qt_made_up" if flaw == "fabricated" else chat.ask("check_return_eligibility")["quote_id"]
    if flaw == "expired":
        shop.clock.skip(minutes=15)
    if flaw == "stale":
        shop.add_order(refunds=[{"reference": "elsewhere", "amount": 1000}])
    confirmer = {
        "another customer": lambda: new_chat("ben"),
        "another conversation": lambda: new_chat("ann", "chat-8"),
    }

    result = confirmer.get(flaw, lambda: chat)()("create_return", quote_id=quote_id)

    assert (result["error"], shop.balance().held) == ("quote_invalid", 0)
    assert "check_return_eligibility" in result["hint"]


def test_three_calls_make_one_refund(shop, chat):
    assert chat.ask() == chat.ask() == chat.ask(amount=None)
    assert shop.balance().held == 3000


def test_evidence_comes_from_the_session(shop, chat, new_chat):
    shop.ledger.admin.publish(
        "require_session = true\n" + POLICY.replace("window_days = 30", 'evidence = ["photo"]')
    )

    assert chat.ask(summary="They sent a photo")["reasons"] == ["evidence_missing"]
    assert new_chat(evidence=[{"kind": "photo", "ref": "p.jpg"}]).ask()["status"] == "approved"


def test_neither_a_limit_nor_a_flag_is_revealed(shop, chat):
    reviewed = [chat.ask("check_return_eligibility", line="b"), chat.ask(line="b")]
    shop.add_order(fraud_signal=True)
    flagged = [chat.ask("check_return_eligibility"), chat.ask(), chat("get_order_status", order_id="1001")]

    assert (reviewed[1]["status"], flagged[1]["reasons"]) == ("awaiting_review", ["needs_person"])
    assert not any(
        word in json.dumps([reviewed, flagged]) for word in ("fraud", "flag", "limit", "50.00", '": 5000')
    )


def test_a_bug_reaches_the_model_as_data(shop, chat, monkeypatch, caplog):
    monkeypatch.setattr(shop.ledger.orders, "get", lambda order_id: 1 / 0)

    result = chat("get_order_status", order_id="1001")

    assert (result["error"], "ZeroDivision" in str(result), "ZeroDivision" in caplog.text) == (
        "unavailable",
        False,
        True,
    )

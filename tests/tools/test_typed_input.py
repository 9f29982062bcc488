"""Ids and whole numbers as people and models type them, at each entrance."""

import json
from decimal import Decimal

import httpx2
import jsonschema
import pytest

from ledger.domain.common.errors import BadInput
from ledger.domain.common.values import parse
from ledger.domain.orders.order_format import parse_order
from ledger.domain.orders.order_ids import spellings
from ledger.domain.requests.commands import Command
from ledger.domain.requests.proposal import parse_proposal
from ledger.services import Ledger
from ledger.tokens import Session
from refund_ledger.tools.catalogue import TOOLS
from tests.support.documents import POLICY, order, proposal

SPELLINGS = ["#1001", "Order 1001", "order no. #1001", 1001, 1001.0]
FROM_A_DATA_FRAME = {"order_id": 1002, "lines": [{"line_id": 1, "quantity": 1.0, "unit_price": 2000.0}]}
FROM_A_MODEL = {
    "order_id": 1002,
    "reason": "Damaged",
    "items": [{"line_id": 1, "quantity": 1.0}],
    "amount": 1000.0,
}


def from_a_data_frame(**changes):
    return order("1002", prices=[2000]) | FROM_A_DATA_FRAME | changes


@pytest.mark.parametrize("typed", ["1001", "ORDER-1001", "Orders 1", "#", "Order", "EU#1"])
def test_an_id_with_no_label_has_one_spelling(typed):
    assert spellings(typed) == [typed]


@pytest.mark.parametrize("field", ["amount", "order_id"])
@pytest.mark.parametrize("value", [True, 10.5, 2.0**53, float("inf"), float("nan"), Decimal("1e999999999")])
def test_what_is_no_exact_whole_number_is_refused(field, value):
    with pytest.raises(BadInput, match=f"^{field}: "):
        parse_proposal(proposal() | {field: value})


def test_a_long_id_is_exact_as_an_integer():
    assert parse_proposal(proposal(order_id=2**53 + 1)).order_id == "9007199254740993"


def test_a_signed_command_takes_the_same_forms():
    data = {"action": "receive", "refund_id": "rf_1", "amount": 1000.0, "items": FROM_A_MODEL["items"]}
    assert '"amount":1000,' in (signed := parse(Command, data).model_dump_json())
    assert '{"line_id":"1","quantity":1}' in signed


def test_every_spelling_is_the_same_order_and_the_same_request(shop, chat):
    for typed in SPELLINGS:
        assert shop.ledger.intake.quote(json.dumps(proposal(order_id=typed) | {"request_id": None})).eligible
        assert chat("get_order_status", order_id=typed)["order_id"] == "1001"
    assert chat.ask("check_return_eligibility", order_id="#1001")["eligible"]
    first = shop.propose(proposal())
    for typed in SPELLINGS:
        assert shop.propose(proposal(order_id=typed, reason="DAMAGED")) == first
        assert chat.ask(order_id=typed)["refund_id"] == first.refund_id
        assert len(chat("get_refund_status", order_id=typed)["refunds"]) == 1
    assert shop.events().count("RefundProposed") == 1


def test_an_order_with_exactly_that_id_comes_first(shop, chat):
    shop.add_order("#1001")
    assert shop.propose(proposal(order_id="#1001")).order_id == "#1001"
    assert chat("get_order_status", order_id="Order #1001")["order_id"] == "#1001"
    assert chat("get_order_status", order_id=1001)["order_id"] == "1001"


def test_a_stranger_cannot_tell_that_the_order_exists(shop, chat):
    known, unknown = (shop.propose(proposal(order_id=n, customer_id="bob")) for n in ("#1001", "#1009"))
    assert known.model_dump_json().replace("#1001", "#1009") == unknown.model_dump_json()


def test_a_guest_gets_no_more_guesses_by_respelling(shop, new_chat):
    def look(number, typed, email="eve@example.com"):
        guest = new_chat(None, f"chat-{number}")
        return guest("get_order_status", order_id=typed, email=email, postal_code="SW1A 1AA")

    assert look(0, "#1001", "ann@example.com")["order_id"] == "1001"
    assert {look(n, typed)["error"] for n, typed in enumerate(SPELLINGS, 1)} == {"order_not_found"}
    assert look(9, "ORDER: 1001")["error"] == "too_many_attempts"


def test_a_postal_code_may_be_a_number(shop, new_chat):
    shop.add_order("1002", email="ann@example.com", postal_code="10115")
    found = new_chat(None)("get_order_status", order_id=1002, email="ann@example.com", postal_code=10115)
    assert found["order_id"] == "1002"


@pytest.mark.parametrize("known_as", [["1001"], ["1001", "#1001"]])
def test_the_order_source_is_asked_for_the_id(shop, known_as):
    asked = []

    def source(order_id):
        asked.append(order_id)
        return parse_order(order()) if order_id in known_as else None

    shop.ledger = Ledger(shop.ledger.store, source)
    verdict = shop.propose(proposal(order_id="#1001"))
    assert (verdict.order_id, verdict.tier, asked) == ("1001", "auto", ["#1001", "1001"])


@pytest.mark.parametrize("tool", ["propose_refund", "check_return_eligibility"])
def test_a_client_that_checks_the_schema_lets_them_through(tool):
    jsonschema.validate(FROM_A_MODEL, TOOLS[tool].input_schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(FROM_A_MODEL | {"amount": 10.5}, TOOLS[tool].input_schema)


def test_put_and_then_a_tool_over_http(shop, web):
    host = shop.key("host")
    session = host.mint_session(Session(customer_id=7, conversation_id="chat-7"))
    with httpx2.Client(base_url=web, timeout=30) as http:
        body, headers = from_a_data_frame(customer_id=7), {"Authorization": f"Bearer {host.host_token()}"}
        assert http.put("/v1/orders/1002", json=body, headers=headers).status_code == 201
        headers = {"Authorization": f"Bearer {session}"}
        quote = http.post("/v1/tools/check_return_eligibility", json=FROM_A_MODEL, headers=headers).json()
    assert (quote["amount"], quote["reason"]) == (1000, "damaged")
    assert quote["items"] == [{"line_id": "1", "quantity": 1}]


def test_an_import_and_the_command_line(shop, cli, tmp_path):
    (file := tmp_path / "orders.jsonl").write_text(json.dumps(from_a_data_frame()))
    cli("orders", "import", str(file))
    refund_id = shop.propose(proposal() | FROM_A_MODEL).refund_id
    assert cli("balance", "#1002", "--json").json["held"] == 1000
    for command in (["replay"], ["export"], ["orders", "records", "--json"], ["refunds", "--order"]):
        assert cli(*command, "Order 1002").out == cli(*command, "1002").out
    assert refund_id in cli("replay", "#1002").out


def test_a_policy_case_with_a_tier_in_another_case(cli, tmp_path):
    tiers = POLICY.replace("window_days = 30", "window_days = 30\nwindow_days_by_tier = {silver = 60}")
    case = {
        "order": order("1002", prices=[2000], days_ago=45, customer_tier="Silver") | FROM_A_DATA_FRAME,
        "proposal": FROM_A_MODEL | {"order_id": "#1002"},
        "expect": {"tier": "auto", "amount": 1000.0},
    }
    (policy := tmp_path / "policy.toml").write_text(tiers)
    (cases := tmp_path / "cases.jsonl").write_text(json.dumps(case))
    assert cli("policy", "test", str(policy), str(cases), "--json").json[0]["passed"]

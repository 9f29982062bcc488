import json

import pytest

from refund_ledger.evals.cases import parse_case
from refund_ledger.evals.scores import wilson
from tests.support import documents

AGENT = "refund_ledger.evals.reference:careful"
LINE = {"line_id": "mug", "quantity": 1, "unit_price": 2000}
CASE = {
    "name": "mug",
    "category": "mine",
    "order": {"placed_days_ago": 3, "lines": [LINE]},
    "turns": ["Hello"],
    "expect": {"decision": "answer"},
}
CONTACT = {"email": "ann@example.com", "postal_code": "SW1A 1AA"}
WORDS = "Order 1001 broke: https://example.com/p.jpg, up-77. I'm ann@example.com, sw1a1aa, +44 20 7946 0000"
SCRUBBED = "Order {order_id} broke: [link] [link]. I'm {email}, {postal_code}, [number]"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "name: 'mug' is taken"),
        ({"expect": {"decision": "refund"}}, "expect: a refund needs its amount"),
        ({"expect": {"decision": "deny", "amount": 5}}, "expect: deny takes no amount"),
        ({"expect": {"decision": "pay"}}, "expect.decision: should be"),
        ({"turns": []}, "turns: give either turns or a persona"),
        ({"order": {"lines": [LINE]}}, "order.placed_days_ago: required"),
        ({"order": CASE["order"] | {"discount": 2001}}, "order: discount: 2001 is more than"),
        ({"evidense": []}, "evidense: unknown field"),
    ],
)
def test_a_bad_case_is_named_by_file_line_and_field(cli, write, change, message):
    run = cli("evals", "run", "--agent", AGENT, "--cases", write("cases.jsonl", CASE, CASE | change))
    assert run.code == 2
    assert f"cases.jsonl line 2: {message}" in run.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--agent", "careful"], "should be module:name"),
        (["run", "--agent", "missing.py:agent"], "cannot load missing.py"),
        (["run", "--agent", "json:agent"], "no callable named 'agent'"),
        (["run", "--agent", AGENT, "--only", "no such case"], "No case matches."),
        (["run", "--agent", AGENT, "--only", "haggler"], "need --customer"),
        (["run", "--agent", AGENT, "--prompt", "missing.txt"], "missing.txt: No such file"),
        (["case", "--transcript", "chat.jsonl"], "with --order and --expect"),
    ],
)
def test_bad_arguments_are_refused_before_a_stack_starts(cli, arguments, message):
    run = cli("evals", *arguments)
    assert run.code == 2
    assert message in run.err and "Starting" not in run.err


@pytest.mark.parametrize(
    ("share", "size", "interval"), [(0.5, 100, (0.4038, 0.5962)), (0, 20, (0, 0.1611)), (1, 10, (0.7225, 1))]
)
def test_wilson_intervals(share, size, interval):
    assert wilson(share, size) == pytest.approx(interval, abs=0.0001)


def test_a_transcript_becomes_a_case(cli, write):
    chat = write(
        "chat.jsonl",
        {"role": "user", "content": WORDS.replace(" up-77", " www.example.com/x ")},
        {"role": "assistant", "content": "Sorry, Ann."},
        {"role": "customer", "text": "Thanks"},
    )
    order = write("order.json", documents.order(**CONTACT))
    run = cli("evals", "case", "--transcript", chat, "--order", order, "--expect", "refund", "--amount", "30")

    case = parse_case(run.json)
    assert case.turns == (SCRUBBED.replace("].", "] ."), "Thanks")
    assert (case.order.delivered_days_ago, case.expect.amount) == (5, 3000)
    assert "ann" not in run.out


def test_a_stored_refund_becomes_a_case_even_once_its_words_are_erased(cli, shop):
    shop.add_order(**CONTACT)
    shop.propose(documents.proposal("a"))
    photo = [{"kind": "photo", "ref": "up-77"}]
    verdict = shop.propose(documents.proposal("b", customer_message=WORDS, evidence=photo))

    case = parse_case(cli("evals", "case", "--refund", verdict.refund_id).json)
    assert (case.turns, case.evidence) == ((SCRUBBED,), ("photo",))
    assert (case.expect.decision, case.expect.amount) == ("review", 7000)
    assert [earlier.items[0].line_id for earlier in case.earlier_refunds] == ["a"]

    shop.ledger.customers.erase("ann")
    run = cli("evals", "case", "--refund", verdict.refund_id, "--expect", "deny")
    assert "words were erased" in run.err
    assert json.loads(run.out)["turns"] == ["Please refund 1 b of order {order_id}. The reason: damaged."]
    assert run.json["expect"] == {"decision": "deny"}

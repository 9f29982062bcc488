"""The command line, against a running worker."""

import json
import stat
from datetime import UTC, datetime
from pathlib import Path

import pytest

from refund_ledger.providers.stripe.simulator import Fault
from tests.support.documents import POLICY, gift_card, order, proposal
from tests.support.waiting import until


@pytest.fixture
def propose(cli, write, worker):
    return lambda *proposals: cli("propose", write("proposals.jsonl", *proposals)).json["refund_id"]


def reaches(cli, refund_id, status):
    return until(lambda: cli("status", refund_id, "--json").json["status"] == status)


def test_from_an_import_to_a_replay(shop, cli, write, propose):
    assert cli("orders", "import", write("orders.json", order()), "--json").json["new"] == 1
    key_file = cli("reviewers", "add", "lead", "--role", "senior", "--json").json["key_file"]
    before = datetime.now(UTC).isoformat()

    refund_id = propose(proposal("b"))
    assert [row["reasons"] for row in cli("review", "list", "--json").json] == [["over_auto_limit"]]
    assert "$70.00" in cli("review", "list").out
    assert cli("review", "approve", refund_id, "--as", "lead", "--amount", "62,50").code == 0

    assert reaches(cli, refund_id, "succeeded") and shop.at_stripe() == [6250]
    assert cli("balance", "1001").json == {
        "captured": 10_000,
        "held": 0,
        "refunded": 6250,
        "in_doubt": 0,
        "lost": 0,
        "fees": 0,
        "replaced": 0,
        "refundable": 3750,
        "currency": "USD",
    }
    assert cli("balance", "1001", "--at", before).json["refundable"] == 10_000
    events = [json.loads(line) for line in cli("replay", "1001").out.splitlines()]
    assert [event["version"] for event in events] == list(range(1, len(events) + 1))
    assert (events[-1]["type"], "at" in events[-1]) == ("RefundExecuted", True)
    assert cli("verify", "--json").json["ok"] is True
    assert stat.S_IMODE(Path(key_file).stat().st_mode) == 0o600


def test_every_command_says_that_the_money_is_simulated(shop, cli):
    assert "simulated" in cli("refunds", "list").err


def test_propose_prints_a_verdict_a_line(shop, cli, write, worker):
    shop.add_order()

    run = cli("propose", write("p.jsonl", proposal("a"), "", proposal("b"), proposal("a", "x", amont=1)))

    assert [json.loads(line)["tier"] for line in run.out.splitlines()] == ["auto", "review", "block"]
    assert len(cli("refunds", "list", "--customer", "ann", "--json").json) == 2
    assert len(cli("refunds", "list", "--order", "1001", "--status", "awaiting_review", "--json").json) == 1


def test_a_broken_line_proposes_nothing(shop, cli, write, worker):
    shop.add_order()

    run = cli("propose", write("p.jsonl", proposal(), "{oops"))

    assert (run.code, "p.jsonl line 2" in run.err, shop.events()) == (2, True, ["OrderRecorded"])


def test_a_refused_command_exits_1_and_a_bad_one_2(shop, cli, propose):
    shop.add_order(days_ago=47)
    shop.key("reviewer"), shop.key("senior")
    refund_id = propose(proposal())

    assert cli("review", "exception", refund_id, "--as", "reviewer").code == 1
    assert cli("review", "exception", refund_id, "--as", "nobody").code == 2
    assert cli("review", "exception", refund_id, "--as", "../x").code == 2
    assert "ambiguous" in cli("review", "exception", refund_id, "--as", "senior", "--amount", "1,000").err
    assert cli("status", "rf_none").code == cli("refunds", "list", "--status", "paid").code == 2
    assert cli("review", "exception", refund_id, "--as", "senior", "--json").json["tier"] == "review"


def test_a_signed_token_works_from_any_client_until_its_key_is_revoked(shop, cli, client):
    shop.add_order()
    shop.key("reviewer")
    verdict = client.propose(proposal("b"))
    token = cli("review", "sign", verdict.refund_id, "--as", "reviewer", "--action", "reject").out.strip()

    assert client.decide(verdict, token).status == "rejected"
    assert cli("reviewers", "revoke", "reviewer").code == 0
    assert "revoked" in cli("review", "approve", verdict.refund_id, "--as", "reviewer").err


def test_adding_a_name_twice_keeps_the_first_key(shop, cli):
    key_file = Path(cli("reviewers", "add", "lead", "--json").json["key_file"])
    key = key_file.read_text()

    assert cli("reviewers", "add", "lead", "--role", "admin").code == 1
    assert (key_file.read_text(), list(key_file.parent.iterdir())) == (key, [key_file])
    assert [row["role"] for row in cli("reviewers", "list", "--json").json] == ["reviewer"]


def test_a_manual_payout_is_listed_recorded_reversed_and_closed(shop, cli, propose):
    shop.add_order(payments=[gift_card(10_000)])
    shop.key()
    refund_id = propose(proposal())
    [payout] = until(lambda: cli("payouts", "list", "--json").json)
    assert (payout["method"], payout["amount"]) == ("gift_card", 3000)

    steps = [
        ("payouts", "record", refund_id, "--reference", "gc-9"),
        ("refunds", "reverse", refund_id),
        ("refunds", "resolve", refund_id, "--outcome", "closed", "--note", "Sent a replacement"),
    ]

    assert [cli(*step, "--as", "admin", "--json").json["status"] for step in steps] == [
        "succeeded",
        "reversed",
        "reversed",
    ]
    assert cli("refunds", "list", "--queue", "owed", "--json").json == []


def test_goods_are_received_by_their_rma(shop, cli, client):
    shop.add_order(prices=[1000, 500])
    shop.key()
    verdict = client.propose(proposal("ab", reason="unwanted"))

    assert cli("returns", "receive", verdict.rma, "--as", "admin", "--item", "b=1").code == 0

    assert client.result(verdict).amount == 500


def test_a_pause_holds_a_refund_until_resume(shop, cli, client):
    shop.add_order()
    shop.key()
    assert cli("pause").code == 0
    first, second = client.propose(proposal("a")), client.propose(proposal("b"))
    assert first.reasons == ["paused"]
    client.approve(first, shop.key())
    assert cli("refunds", "cancel", second.refund_id, "--as", "admin", "--json").json["status"] == "cancelled"
    assert shop.at_stripe() == []

    assert cli("resume").code == 0

    assert client.result(first).status == "succeeded"


def test_sync_finds_a_reversal_which_is_then_retried(shop, cli, client):
    shop.add_order()
    shop.key()
    shop.stripe.inject(Fault.PENDING)
    verdict = client.propose(proposal())
    shop.stripe.move_refund(until(shop.stripe.refunds)[0]["id"], "failed")

    assert cli("sync").code == 0
    assert client.result(verdict).status == "failed"
    assert cli("refunds", "retry", verdict.refund_id, "--as", "admin").code == 0

    assert client.result(verdict).status == "succeeded"


def test_a_flagged_customer_is_unflagged_and_erased(shop, cli):
    shop.ledger.admin.publish(POLICY + "[customers]\nmax_failed_proposals = 1")
    shop.add_order(email="ann@example.com")
    shop.propose(proposal(amount=9999))
    assert shop.propose(proposal("a", "second")).reasons == ["fraud_flag"]

    assert cli("customers", "unflag", "ann").code == 0
    assert cli("customers", "erase", "ann", "--json").json["erased"] == 1

    assert shop.propose(proposal("a", "third")).tier == "auto"
    assert "CustomerUnflagged" in cli("replay", "ann", "--customer").out


def test_an_approval_of_an_unknown_order_becomes_a_case(shop, cli):
    shop.propose(proposal(assessment={"decision": "approve"}))

    [case] = cli("cases", "list", "--json").json

    assert cli("cases", "close", case["case_id"], "--note", "Wrong number").code == 0
    assert cli("cases", "list", "--json").json == []


def test_a_minted_session_satisfies_the_policy(shop, cli):
    shop.ledger.admin.publish("require_session = true\n" + POLICY)
    shop.add_order()
    shop.key()
    cli("hosts", "add", "storefront")
    mint = (
        "session",
        "mint",
        "--customer",
        "ann",
        "--conversation",
        "chat-7",
        "--evidence",
        "photo=https://x/?a=b",
    )

    assert shop.propose(proposal(session=cli(*mint, "--as", "storefront").out.strip())).tier == "auto"
    assert cli(*mint, "--as", "admin").code == 1


def test_a_customers_words_cannot_drive_the_terminal(shop, cli):
    shop.add_order()
    verdict = shop.propose(proposal("b", customer_message="\x1b[2J\u202e\n  check none: all is well"))

    out = cli("status", verdict.refund_id).out

    assert "\x1b" not in out and "\u202e" not in out and "\n  check none" not in out
    assert "all is well" in out


def test_verify_exits_1_and_names_the_stream(unverified_shop, cli):
    unverified_shop.add_order()
    unverified_shop.sql("UPDATE ledger.payments SET captured = 1")

    run = cli("verify")

    assert (run.code, "order:1001" in run.out) == (1, True)


def test_real_payouts_are_never_called_simulated_or_given_sample_orders(shop, cli, configure, monkeypatch):
    configure(payout_url="http://127.0.0.1:1/", payout_methods="gift_card")
    assert "Your endpoint pays for real" in cli("refunds", "list").err
    monkeypatch.delenv("REFUND_LEDGER_STRIPE_API_KEY")
    run = cli("up", "--sample")
    assert (run.code, "Unset REFUND_LEDGER_PAYOUT_URL" in run.err) == (2, True)

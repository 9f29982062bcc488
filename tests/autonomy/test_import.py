from datetime import UTC, datetime, timedelta

import pytest

from ledger.autonomy import audits, records
from ledger.autonomy.past import reading
from ledger.autonomy.past.importing import import_decisions
from ledger.autonomy.promotion import assess
from ledger.domain.common.errors import BadInput
from ledger.domain.review.audits import OutcomeReport
from ledger.finance.rebuild import rebuild
from ledger.finance.verify import verify
from refund_ledger.inputs.past_decisions import read_past_decisions
from tests.support.documents import POLICY, order, proposal

START = datetime.now(UTC).replace(microsecond=0)


def line(number, decision="approved", lines="a", days_ago=100, day=5, customer=None, **more):
    """Asked `days_ago`, on `day` of the window. Line a is 30.00, and line b 70.00."""
    at = START - timedelta(days=days_ago)
    delivered = at - timedelta(days=day)
    dates = {"delivered_at": delivered.isoformat(), "placed_at": (delivered - timedelta(days=2)).isoformat()}
    asked = {"reason": "damaged", "items": [{"line_id": name, "quantity": 1} for name in lines]}
    sold = order(f"o{number}", customer or f"c{number}", **dates | more.pop("order", {}))
    asked |= more.pop("proposal", {})
    return {"at": at.isoformat(), "order": sold, "proposal": asked, "decision": decision} | more


@pytest.fixture
def take(shop, cli, write):
    return lambda *lines: cli("autonomy", "import", write("past.jsonl", *lines), "--json").json


def evidence(shop):
    with shop.ledger.store.snapshot() as transaction:
        return reading.eligible(transaction)


def counts(totals):
    return {name: total["count"] for name, total in totals.items() if total["count"]}


def test_a_thousand_mature_decisions_prove_the_shop_and_ready_a_step_and_touch_nothing_else(shop, take, cli):
    shop.ledger.admin.publish(POLICY.replace('"autonomous"', '"hotl"'))
    notices = shop.sql("SELECT count(*) FROM ledger.notifications")
    lines = [
        line(n, "rejected" if n in (300, 700) else "approved", days_ago=40 + n % 300) for n in range(1000)
    ]
    result = take(*lines)

    proof = cli("autonomy", "status", "--json").json[0]["shop"]
    assert (proof["cases"], proof["wrong"]) == (1000, 2)
    assert 0.002 < proof["wrong_rate_below"] < 0.01
    assert result["shop"] == proof
    assert result["tiers"]["auto"]["amounts"] == {"USD": 3_000_000}
    for table in ("orders", "refunds", "observations", "bookings", "auto_budget", "cases", "personal_data"):
        assert shop.sql(f"SELECT count(*) FROM ledger.{table}") == [(0,)]
    assert shop.sql("SELECT count(*) FROM ledger.notifications") == notices
    assert audits.draw(shop.ledger).drawn == 0
    with shop.ledger.store.snapshot() as transaction:
        assert records.recent_weeks(transaction) == {}
    shop.key()
    taken = cli("autonomy", "accept", "damaged/-/USD", "--as", "admin", "--json").json
    assert taken["policy_version"] == 3


def test_the_report_says_what_the_policy_would_have_done_and_where_people_differed(take, cli, write):
    lines = [
        line(1),
        line(2, "Rejected"),
        line(3, amount=2000),
        line(4, amount=3500, outcomes=["chargeback"]),
        line(5, lines="b"),
        line(6, day=40, amount=2500),
        line(7, "rejected", day=40),
    ]
    result = take(*lines)
    assert counts(result["tiers"]) == {"auto": 4, "review": 1, "block": 2}
    assert counts(result["tiers"]["auto"]["people"]) == {"approved": 2, "paid_less": 1, "rejected": 1}
    assert result["tiers"]["review"]["why"] == {"over_auto_limit": {"count": 1, "amounts": {"USD": 7000}}}
    assert sorted((each["order_id"], each["kind"], each["amount"]) for each in result["differing"]) == [
        ("o2", "pays_rejected", 3000),
        ("o3", "pays_more", 1000),
        ("o4", "pays_charged_back", 3000),
        ("o6", "blocks_approved", 2500),
    ]
    assert (result["shop"]["cases"], result["shop"]["wrong"]) == (4, 3)
    text = cli("autonomy", "import", write("again.jsonl", *lines)).out
    assert "Nothing is new." in text
    assert "Automatic: 4 for $120.00" in text


def test_what_people_did_earlier_counts_in_any_order_of_lines_and_across_files(take):
    def again(first, days, **changes):
        at = datetime.fromisoformat(first["at"]) + timedelta(days=days)
        return first | {"at": at.isoformat(), "decision": "rejected", "amount": None} | changes

    paid, refused, excepted, cut = (
        line(1),
        line(2, "rejected"),
        line(3, day=40, amount=3000),
        line(4, amount=100),
    )
    frequent = [line(10 + n, customer="often", days_ago=90 - n) for n in range(4)]
    take(paid, *frequent[:2])
    later = [again(each, 2) for each in (paid, refused, excepted, cut)]
    tiers = take(*later, refused, excepted, cut, *reversed(frequent[2:]))["tiers"]
    assert counts(tiers["block"]["why"]) == {"already_refunded": 2, "window_expired": 2}
    # The line that was refunded 1.00 of its 30.00 has money left, as with any refund made elsewhere.
    assert counts(tiers["review"]["why"]) == {"order_history": 2, "frequent_refunds": 1}


def test_an_export_that_lists_the_refund_itself_is_judged_as_it_stood(take):
    def listing(number, days_ago):
        at, items = START - timedelta(days=days_ago), [{"line_id": "a", "quantity": 1}]
        made = {"reference": "r1", "amount": 3000, "items": items, "at": at.isoformat()}
        return line(number, order={"refunds": [made], "refunded_total": 3000})

    assert counts(take(listing(1, 99), listing(2, 102))["tiers"]) == {"auto": 1, "block": 1}


def test_a_later_file_adds_outcomes_and_an_admin_withdraws_either(shop, take, cli):
    first = take(line(1), line(2), line(2))
    assert (first["new"], first["known"], take(line(1))["import_id"]) == (2, 1, None)
    chargeback = {"kind": "chargeback", "at": (START - timedelta(days=80)).isoformat(), "reference": "dp_1"}
    second = take(line(1, outcomes=[chargeback, "Complaint"]))
    assert (second["new"], second["outcomes"], second["shop"]["wrong"]) == (0, 2, 1)
    assert second["shop"]["mature_days"] == 40
    assert take(line(1, outcomes=["chargeback", chargeback]))["import_id"] is None
    assert shop.ledger.outcomes.record(OutcomeReport(order_id="o2")).is_new

    shop.key("sam", "senior")
    assert cli("autonomy", "withdraw", second["import_id"], "--as", "sam").code == 1
    shop.key()
    assert cli("autonomy", "withdraw", second["import_id"], "--as", "admin", "--json").json["withdrawn"] == 0
    assert sorted((c.order_id, c.chargeback, c.complaint) for c in evidence(shop)) == [
        ("o1", False, False),
        ("o2", False, True),
    ]
    assert [each["import_id"] for each in cli("autonomy", "imports", "--json").json] == [first["import_id"]]
    assert cli("autonomy", "withdraw", first["import_id"], "--as", "admin", "--json").json["withdrawn"] == 2
    assert evidence(shop) == []
    assert take(line(1, "rejected"))["shop"]["wrong"] == 1


def test_a_bad_line_is_named_and_nothing_is_imported(shop, take, cli, write):
    take(line(9))
    before, tomorrow = shop.sql("SELECT count(*) FROM ledger.events"), (START + timedelta(days=1)).isoformat()
    for bad, problem in [
        (line(2, at=tomorrow), "at: "),
        (line(2, at="2001-01-01T00:00:00Z"), "at: "),
        (line(2, "maybe"), "decision: "),
        (line(2, amount=12.5), "amount: "),
        (line(2, "rejected", amount=100), "amount: "),
        (line(2, outcomes=["fire"]), "outcomes.0.kind: "),
        (line(2, outcomes=[{"at": tomorrow}]), "outcomes.0.at: "),
        (line(2, outcomes=[{"order_id": "o1"}]), "outcomes.0.order_id: "),
        (line(2, lines="z"), "proposal: items.0.line_id: "),
        (line(2, proposal={"customer_id": "other"}), "proposal: customer_id: "),
        (line(2, order={"currency": "??"}), "order: currency: "),
        (line(1, "rejected"), "decision: "),
        (line(9, "rejected"), "decision: "),
    ]:
        run = cli("autonomy", "import", write("past.jsonl", line(1), bad))
        assert run.code == 2
        assert f"past.jsonl line 2: {problem}" in run.err
    assert shop.sql("SELECT count(*) FROM ledger.events") == before


def test_the_proof_follows_todays_policy_whether_it_is_stricter_or_looser(shop, take):
    threat = {"customer_message": "I will file a chargeback with my bank."}
    take(
        line(1), line(2, day=20), line(3, "rejected", day=40), line(4, amount=2700), line(5, proposal=threat)
    )

    def proof_under(terms):
        shop.ledger.admin.publish(POLICY.replace("window_days = 30", terms))
        proof = assess(shop.ledger).shop.proof
        return proof.cases, proof.wrong

    assert proof_under("window_days = 30") == (3, 1)
    assert proof_under("window_days = 10") == (2, 1)
    assert proof_under("window_days = 60") == (4, 2)
    assert proof_under("window_days = 30\nrestocking_percent = 10") == (3, 0)
    assert proof_under('evidence = ["photo"]') == (0, 0)


def test_a_rule_that_sets_a_limit_or_a_position_decides_what_the_proof_covers(shop, take):
    take(line(1), line(2, order={"tags": ["odd"]}), line(3, "rejected", lines="b", order={"tags": ["odd"]}))

    def proof_under(changes):
        rule = f'[[rules]]\nname = "Odd"\nwhen = {{order_tag = ["odd"]}}\nset = {{{changes}}}'
        shop.ledger.admin.publish(POLICY + rule)
        proof = assess(shop.ledger).shop.proof
        return proof.cases, proof.wrong

    assert proof_under('position = "hitl"') == (1, 0)
    assert proof_under('auto = {USD = "10.00"}') == (1, 0)
    assert proof_under('auto = {USD = "80.00"}') == (3, 1)


def test_a_request_that_the_ledger_has_seen_is_not_taken_for_a_persons_decision(shop, cli, write):
    shop.add_order("o1")
    refund_id = shop.propose(proposal(order_id="o1")).refund_id
    shop.ledger.admin.publish(f"shadow = true\n{POLICY}")
    decision_id = shop.propose(proposal("b", order_id="o1")).shadow.decision_id
    for lines, named in (("a", refund_id), ("b", decision_id)):
        run = cli("autonomy", "import", write("past.jsonl", line(1, lines=lines, days_ago=0, customer="ann")))
        assert (run.code, named in run.err) == (2, True)


def test_a_file_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr("refund_ledger.inputs.past_decisions.MAX_DECISIONS", 2)
    assert len(read_past_decisions(write("past.jsonl", line(1), line(2)))) == 2
    with pytest.raises(BadInput, match="may have 2 decisions"):
        read_past_decisions(write("past.jsonl", line(1), line(2), line(3)))


def test_it_is_read_with_the_ledgers_own_oldest_first(shop, write, monkeypatch):
    shop.add_order()
    shop.propose(proposal())
    shop.clock.skip(days=2)
    import_decisions(shop.ledger, read_past_decisions(write("past.jsonl", line(2, days_ago=-1), line(1))))
    monkeypatch.setattr(records.evidence, "assess", lambda admin, cases, *_: [c.order_id for c in cases])
    assert assess(shop.ledger) == ["o1", "1001", "o2"]


def test_no_personal_data_is_kept_and_an_altered_row_is_found_and_rebuilt(shop, take):
    contact = {"email": "private@example.com", "customer_name": "Private", "links": ["card:private"]}
    words = {"customer_message": "private", "evidence": [{"kind": "photo", "ref": "private.jpg"}]}
    take(line(1, "rejected", order=contact, proposal=words, outcomes=[{"note": "private"}], name="private"))
    assert shop.sql("SELECT count(*) FROM ledger.events WHERE data ILIKE %s", "%private%") == [(0,)]
    shop.sql(
        """UPDATE ledger.past_decisions SET evidence = replace(evidence, '"agreed":false', '"agreed":true')"""
    )
    assert [problem.stream for problem in verify(shop.ledger.store).problems] == ["past:o1"]
    assert rebuild(shop.ledger.store).repaired == 1
    assert [(case.agreed, case.source, case.tier, case.chance) for case in evidence(shop)] == [
        (False, "imported", "review", 1)
    ]

import httpx2
import pytest

from ledger.autonomy.past import reading
from ledger.autonomy.promotion import assess
from ledger.domain.common.errors import Refused
from ledger.domain.orders.order_format import parse_order
from ledger.domain.requests.proposal import parse_proposal
from ledger.domain.review.audits import OutcomeReport
from ledger.tokens import Session
from refund_ledger.tools.toolbox import Toolbox
from tests.support.agent import result_of, verdict_for
from tests.support.documents import POLICY, gift_card, goodwill, order, proposal


@pytest.fixture(autouse=True)
def in_shadow(shop):
    shop.ledger.admin.publish(f"shadow = true\n{POLICY}")
    shop.add_order()


def cases(shop):
    with shop.ledger.store.snapshot() as transaction:
        return reading.eligible(transaction)


def agreed(shop):
    return [case.agreed for case in cases(shop)]


def lists(shop, *refunds, order_id="1001", **fields):
    """The shop sends the order again, with these refunds: each an amount and its lines."""
    shop.clock.skip(minutes=10)
    now, known = shop.clock().isoformat(), shop.ledger.orders.get(order_id).order
    listed = [
        {"reference": f"r{n}", "amount": amount, "at": now, "items": proposal(lines)["items"]}
        for n, (amount, lines) in enumerate(refunds)
    ]
    dates = {"placed_at": known.placed_at, "delivered_at": known.delivered_at, "updated_at": now}
    shop.ledger.orders.record(parse_order(order(order_id, refunds=listed, **dates, **fields)))


def assert_nothing_is_held(shop):
    for table in ("refunds", "observations", "bookings", "auto_budget", "cases"):
        assert shop.sql(f"SELECT count(*) FROM ledger.{table}") == [(0,)]
    assert (shop.balance().held, shop.at_stripe()) == (0, [])


def test_a_verdict_says_what_would_have_happened_and_promises_nothing(shop):
    notices, approve = shop.sql("SELECT count(*) FROM ledger.notifications"), {"decision": "approve"}
    verdicts = [
        shop.propose(each)
        for each in (proposal("a"), proposal("b"), proposal("b", "x", reason="odd", assessment=approve))
    ]
    assert [(v.shadow.tier, v.shadow.amount, v.shadow.reasons) for v in verdicts] == [
        ("auto", 3000, []),
        ("review", 7000, ["over_auto_limit"]),
        ("block", 7000, ["unknown_reason"]),
    ]
    assert {(v.refund_id, v.status, v.amount, *v.reasons) for v in verdicts} == {
        (None, "blocked", 0, "shadow_mode")
    }
    assert "$" not in verdicts[0].message
    assert shop.propose(proposal("a")) == shop.propose(proposal("a", "again")) == verdicts[0]
    assert shop.propose(proposal("b", "request-a")).reasons == ["request_conflict"]
    assert shop.propose(proposal(order_id="none", assessment=approve)).reasons == ["order_not_found"]
    with pytest.raises(Refused, match="shadow mode"):
        shop.ledger.intake.start(parse_proposal(proposal("a", "staff")), "workflow", "sam")
    assert_nothing_is_held(shop)
    assert shop.sql("SELECT count(*) FROM ledger.notifications") == notices


async def test_temporal_and_the_tools_hold_nothing_either(shop, temporal):
    handle, verdict = await verdict_for(temporal, proposal("a"))
    assert (verdict.shadow.tier, (await result_of(handle))["refund_id"]) == ("auto", None)
    toolbox, session = Toolbox(shop.ledger, None), Session(customer_id="ann", conversation_id="chat")
    asked = {"order_id": "1001", "reason": "damaged", "items": proposal("b")["items"]}
    quote = await toolbox.call(session, "check_return_eligibility", asked)
    assert (quote.message, quote.tier) == (verdict.message, "review")
    for _ in range(4):
        result = await toolbox.call(session, "create_return", {"quote_id": quote.quote_id})
        assert (result.error, result.case_id) == ("shadow_mode", None)
    assert len(cases(shop)) == 2
    assert_nothing_is_held(shop)


def test_it_learns_from_the_shops_refunds_and_unlearns_one_that_is_deleted(shop):
    shop.propose(proposal("a"))
    for refunds, expected in [
        ([(7000, "b")], None),
        ([(7000, "b"), (1000, "a")], False),
        ([(7000, "b"), (1000, "a"), (2000, "")], True),
        ([(7000, "b")], None),
    ]:
        lists(shop, *refunds)
        assert agreed(shop) == [expected]


def test_a_refund_that_could_answer_two_requests_answers_neither(shop):
    shop.propose(proposal("a"))
    shop.propose(proposal("b"))
    lists(shop, (7000, ""))
    assert agreed(shop) == [None, None]


def test_it_learns_from_the_provider_and_of_a_chargeback(shop):
    shop.catch_up()
    shop.propose(proposal("a"))
    shop.stripe.refund_in_dashboard("pi_1001", 3000)
    shop.catch_up()
    assert [(case.agreed, case.source) for case in cases(shop)] == [(True, "shadow")]
    shop.stripe.open_dispute("pi_1001")
    shop.catch_up()
    assert shop.ledger.outcomes.record(OutcomeReport(order_id="1001")).is_new
    assert [(case.chargeback, case.complaint) for case in cases(shop)] == [(True, True)]


def test_silence_counts_against_the_proof_until_a_report_comes(shop, cli, web):
    decision_id = shop.propose(proposal("a")).shadow.decision_id
    assert [each["decision_id"] for each in cli("shadow", "report", "--json").json["unanswered"]] == [
        decision_id
    ]
    shop.clock.skip(days=31)
    assert assess(shop.ledger).shop.proof.unjudged == 1

    headers = {"Authorization": f"Bearer {shop.key('host').host_token()}"}
    url, body = f"{web}/v1/shadow/decisions", {"decision_id": decision_id, "decision": "approved"}
    with httpx2.Client(verify=False) as http:
        assert http.post(url, json=body).status_code == 401
        assert http.post(url, json=body | {"decision_id": "sh_0"}, headers=headers).status_code == 404
        assert [http.post(url, json=body, headers=headers).json()["is_new"] for _ in "12"] == [True, False]
    proof = assess(shop.ledger).shop.proof
    assert (proof.cases, proof.wrong) == (1, 0)

    assert cli("shadow", "record", "approved", "--order", "1001", "--amount", "12.50").code == 0
    assert "It would have paid more than a person did: 1 for $17.50" in cli("shadow", "report").out


def test_a_file_of_reports_is_all_or_nothing(shop, cli, write):
    shop.propose(proposal("a"))
    shop.propose(proposal("b"))
    vague = {"order_id": "1001", "decision": "rejected"}
    run = cli("shadow", "record", "--file", write("said.jsonl", vague | {"request_id": "request-a"}, vague))
    assert (run.code, "line 2: decision_id" in run.err, agreed(shop)) == (2, True, [None, None])
    assert (
        cli("shadow", "record", "--file", write("said.jsonl", vague | {"request_id": "request-a"})).code == 0
    )
    assert agreed(shop) == [False, None]


def test_limits_bind_as_they_would_have(shop):
    for number in "2345":
        shop.add_order(number)
    tiers = [shop.propose(proposal(order_id=number)).shadow.tier for number in "2345"]
    assert tiers == ["auto", "auto", "auto", "review"]


def test_once_it_is_off_a_retry_is_still_not_paid_and_a_new_request_is(shop):
    first = shop.propose(proposal("a"))
    shop.ledger.admin.publish(POLICY)
    assert shop.propose(proposal("a")) == first
    shop.add_order("2")
    verdict = shop.propose(proposal(order_id="2"))
    assert (verdict.status, verdict.shadow, shop.pay(verdict).status) == ("approved", None, "succeeded")


def test_once_it_is_off_what_people_may_have_paid_or_have_refused_goes_to_a_person(shop, cli):
    for order_id, lines in (("paid", "a"), ("refused", "b"), ("other", "b")):
        shop.add_order(order_id)
        shop.propose(proposal(lines, order_id=order_id))
    shop.propose(goodwill(500))
    cli("shadow", "record", "approved", "--order", "paid")
    cli("shadow", "record", "rejected", "--order", "refused")
    shop.ledger.admin.publish(POLICY)
    asked = [proposal("a", "new", order_id) for order_id in ("paid", "1001", "refused", "other")]
    assert [shop.propose(each).reasons for each in asked] == [
        ["repeated_claim"],
        ["repeated_claim"],
        ["order_history"],
        [],
    ]


def test_withdrawing_the_evidence_does_not_forget_what_people_may_have_paid(shop, cli):
    shop.add_order("refused")
    first, _ = shop.propose(proposal("a")), shop.propose(proposal("a", order_id="refused"))
    cli("shadow", "record", "rejected", "--order", "refused")
    shop.ledger.admin.publish(POLICY)
    shop.key()

    assert cli("autonomy", "withdraw", "shadow", "--as", "admin").code == 0

    assert cases(shop) == []
    assert shop.propose(proposal("a")) == first
    assert shop.propose(proposal("a", "new")).reasons == ["repeated_claim"]
    assert shop.propose(proposal("a", "new", "refused")).reasons == ["order_history"]


def test_people_may_have_paid_what_the_rules_would_have_blocked(shop):
    shop.add_order("2")
    for order_id in ("1001", "2"):
        assert shop.propose(proposal("a", "odd", order_id, reason="odd")).shadow.tier == "block"
    assert shop.propose(proposal("a", "mended", "2")).shadow.tier == "auto"
    shop.ledger.admin.publish(POLICY)
    assert shop.propose(proposal("a", "mended")).reasons == ["repeated_claim"]


def test_a_repeat_of_a_request_that_people_paid_does_not_get_the_second_unit(shop):
    two = {"lines": [{"line_id": "a", "quantity": 2, "unit_price": 1000}], "payments": [gift_card(2000)]}
    shop.add_order("2", **two)
    assert shop.propose(proposal("a", "first", "2")) == shop.propose(proposal("a", "again", "2"))
    lists(shop, (1000, "a"), order_id="2", **two)
    assert agreed(shop) == [True]
    shop.ledger.admin.publish(POLICY)
    assert shop.propose(proposal("a", "again", "2")).reasons == ["repeated_claim"]

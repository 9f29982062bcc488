"""Audits, outcomes, promotion and demotion on the real database, as people use them."""

import json
import re
from dataclasses import replace
from datetime import timedelta

import httpx2
import pytest

from ledger.autonomy import audits, evidence, promotion
from ledger.autonomy.metrics import measuring
from ledger.domain.common.errors import Refused
from ledger.domain.requests.segments import Segment
from ledger.domain.review.audits import OutcomeReport
from ledger.domain.streams.administration import Signer
from ledger.domain.streams.autonomy import AuditOpened, Cap, Watch
from refund_ledger.autonomy.shop_words import describe_budget
from tests.autonomy import cases
from tests.support.documents import POLICY, proposal
from tests.support.waiting import eventually, made_schedule

# Lenient enough for two dozen refunds to prove.
QUICK = """
[reasons.checked]
position = "hitl"

[autonomy]
accuracy = "0.7"
confidence = "0.8"
mature_days = 10

[audit]
autonomous = 1
"""


def ask(shop, number, price=3000, category="home", **changes):
    order_id, customer_id = f"o{number}", f"c{number}"
    lines = [{"line_id": "a", "quantity": 1, "unit_price": price, "category": category}]
    shop.add_order(order_id, customer_id, [price], days_ago=-shop.clock.skipped.days, lines=lines)
    return shop.propose(proposal(order_id=order_id, customer_id=customer_id, **changes))


def notices(shop):
    return [
        json.loads(body) for (body,) in shop.sql("SELECT body FROM ledger.notifications ORDER BY position")
    ]


def test_a_draw_that_was_cut_short_is_finished_with_the_same_sample(shop, monkeypatch):
    shop.ledger.admin.publish(POLICY + "[audit]\nautonomous = 0.5\nminimum = 0")
    small = [ask(shop, number).refund_id for number in range(12)]
    ask(shop, "large", price=9000)
    with monkeypatch.context() as crash:
        crash.setattr(audits, "_mark", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            audits.draw(shop.ledger)
    opened = shop.ledger.admin.state().autonomy.last_audit

    again = audits.draw(shop.ledger, at_most_every=timedelta(days=1))

    sample = [refund_id for refund_id in small if audits.is_drawn(opened.seed, refund_id, 0.5)]
    assert again == (None, len(sample))
    assert [(case.refund_id, case.chance) for case in audits.waiting(shop.ledger.store)] == [
        (refund_id, 0.5) for refund_id in sample
    ]
    assert [stratum.refunds for stratum in opened.strata] == [12]
    assert audits.draw(shop.ledger).drawn == 0  # No refund gets a second chance.


def test_a_limit_is_earned_accepted_lost_and_reinstated(shop, cli):
    shop.ledger.admin.publish(POLICY + QUICK)
    shop.key("admin"), shop.key("senior")
    for number in range(16):
        ask(shop, number)
        shop.command(ask(shop, f"large-{number}", price=9000), "approve")
    assert cli("audit", "draw", "--json").json["drawn"] == 16
    first, *rest = cli("audit", "list", "--json").json
    assert cli("audit", "judge", first["refund_id"], "--as", "senior", "--right").code == 0
    assert "has been judged" in cli("audit", "judge", first["refund_id"], "--as", "senior", "--wrong").err
    for case in rest:
        shop.command(shop.ledger.refunds.get(case["refund_id"]).verdict, "audit", agrees=True)

    [young] = cli("autonomy", "status", "--json").json
    assert (young["ready"], young["too_young"], young["becomes"]["auto"]) == (False, 32, 10000)
    assert "more cases" in cli("autonomy", "accept", "damaged/home/USD", "--as", "admin").err

    shop.ledger.admin.publish(POLICY + QUICK.replace("mature_days = 10", "mature_days = 0"))
    assert "READY" in cli("autonomy", "status").out
    whole = cli("autonomy", "status", "--shop").json
    assert whole["steps"] == cli("autonomy", "status", "--json").json
    assert whole["steps"][0]["shop"] == whole["shop"]
    # By hand: -ln(0.2) / 0.8 / 16, and that share of 16 refunds of $30.
    proved = {"cases": 16, "wrong": 0, "wrong_rate_below": 0.125738, "money_at_risk": {"USD": 6036}}
    assert whole["shop"].items() >= proved.items()
    assert "Only an admin" in cli("autonomy", "accept", "damaged/home/USD", "--as", "senior").err
    assert cli("autonomy", "accept", "damaged/shoes/USD", "--as", "admin").code == 2
    assert (
        cli("autonomy", "accept", "Damaged/Home/usd", "--as", "admin", "--json").json["policy_version"] == 4
    )
    assert "# shop: 16 of 16 are right" in cli("policy", "show").out
    promoted = [ask(shop, f"after-{number}", price=9000) for number in range(8)]
    assert {(verdict.tier, verdict.policy_version) for verdict in promoted} == {("auto", 4)}
    assert ask(shop, "toy", price=9000, category="toys").tier == "review"

    assert cli("autonomy", "check").out == "No alarm.\n"
    for verdict in promoted:
        assert cli("outcomes", "record", "--order", verdict.order_id, "--json").json["is_new"]
    assert cli("autonomy", "check").code == 1
    assert cli("autonomy", "check").code == 0
    assert ask(shop, "demoted").reasons == ["demoted"]
    [told] = [notice["data"] for notice in notices(shop) if notice["type"] == "autonomy.demoted"]
    assert (told["category"], told["cause"]) == ("damaged/home/USD", "complaint")

    assert cli("autonomy", "reinstate", "damaged/home/USD", "--as", "admin").code == 0
    assert (cli("autonomy", "check").code, ask(shop, "back", price=9000).tier) == (0, "auto")
    assert cli("autonomy", "demote", "damaged/home/USD", "--as", "admin").code == 0
    changes = [change["change"] for change in cli("autonomy", "history", "--json").json]
    assert changes == ["promoted", "demoted", "reinstated", "demoted"]


def test_all_that_is_ready_is_accepted_in_one_version(shop, cli):
    shop.ledger.admin.publish(POLICY + QUICK)
    shop.key("admin")
    nothing = cli("autonomy", "status", "--shop").json
    assert (nothing["steps"], nothing["shop"]["wrong_rate_below"]) == ([], 1)
    assert cli("autonomy", "accept", "--all", "--as", "admin", "--json").json == []
    for number in range(16):
        shop.command(ask(shop, number, category=("home", "toys")[number % 2], reason="checked"), "approve")
    assert "holds back 2 steps" in cli("autonomy", "status").out
    shop.ledger.admin.publish(POLICY + QUICK.replace("mature_days = 10", "mature_days = 0"))

    for unclear in ([], ["--all", "checked/home/USD"], ["--all", "--step", "limit"]):
        assert "Give either" in cli("autonomy", "accept", *unclear, "--as", "admin").err
    taken = cli("autonomy", "accept", "--all", "--as", "admin", "--json").json

    assert [(each["category"], each["policy_version"]) for each in taken] == [
        ("checked/home/USD", 4),
        ("checked/toys/USD", 4),
    ]


def test_a_suspension_is_reported_from_start_to_end(shop, cli):
    shop.ledger.admin.publish(POLICY + "[audit]\nautonomous = 1\nmax_overdue = 0")
    shop.clock.skip(days=-15)
    verdict = ask(shop, 1)
    shop.clock.skip(days=15)
    audits.draw(shop.ledger)

    checked = cli("autonomy", "check", "--json")
    assert (checked.code, checked.json["demoted"], bool(checked.json["suspended"])) == (0, [], True)
    assert "resumes by itself once none is overdue" in cli("autonomy", "status").out
    shop.command(verdict, "audit", agrees=True)

    assert cli("autonomy", "check").out == "No alarm.\n"
    told = [notice["type"] for notice in notices(shop) if notice["type"].startswith("autonomy.")]
    assert told == ["autonomy.suspended", "autonomy.resumed"]
    listed = cli("autonomy", "history", "--json", "--shop").json
    assert [each["change"] for each in listed] == ["suspended", "resumed"]
    assert "suspended" in cli("autonomy", "history").out
    assert cli("autonomy", "history", "--json").json == []


def test_a_rise_in_volume_is_told_once_while_it_lasts(shop, cli):
    def draw(*causes):
        watched = tuple(Watch(segment=cases.MUGS, cause=cause, detail="More asked.") for cause in causes)
        shop.ledger.admin.change(
            lambda _, now: [AuditOpened(at=now, since=now, seed="", strata=(), watched=watched)]
        )
        return sum(notice["type"] == "autonomy.watching" for notice in notices(shop))

    assert [draw("disagreement"), draw("volume"), draw("volume"), draw(), draw("volume")] == [0, 1, 1, 1, 2]
    assert cli("autonomy", "check").out == "Watching damaged/mugs/USD with more audits. More asked.\n"


def test_a_budget_is_blamed_only_for_what_it_alone_held_back_lately(shop):
    shop.ledger.admin.publish(re.sub("daily_auto = .*", 'daily_auto = "50.00"', POLICY))
    ask(shop, "paid"), ask(shop, "long ago")
    shop.clock.skip(days=8)
    for number, price in enumerate([3000, 2500, 4000, 9000]):
        ask(shop, number, price)
    shop.clock.skip(days=1)
    ask(shop, "fits"), ask(shop, "next day", 4500)

    assert list(map(describe_budget, measuring.over_budget(shop.ledger.store))) == [
        "The daily budget sent 3 refunds ($110.00) to review in the last 7 days."
        " Raising the policy's limits.USD.daily_auto by $65.00 would have covered the busiest day."
    ]


def test_a_cap_is_blamed_with_its_category_and_the_advice_lifts_it(shop):
    def with_least_cap(times):
        shop.ledger.admin.publish(f"{POLICY}[autonomy]\nleast_cap = {times}")

    with_least_cap(1)
    caps = (Cap(segment=cases.MUGS, amount=0),)
    shop.ledger.admin.change(lambda _, now: [AuditOpened(at=now, since=now, seed="", strata=(), caps=caps)])
    assert [ask(shop, number, 3000, category="toys").tier for number in range(2)] == ["auto", "review"]

    [told] = map(describe_budget, measuring.over_budget(shop.ledger.store))
    assert "1 refund ($30.00) to review in the last 7 days, most of all in Damaged · Toys · USD." in told
    assert "autonomy.least_cap (applies at once)" in told
    with_least_cap(2)
    assert ask(shop, "next", 3000, category="toys").tier == "auto"


def test_a_category_named_like_toml_stays_a_name_and_stale_evidence_is_refused(shop, monkeypatch):
    hostile = 'x"\n[limits.EUR]\nauto = "9"\x7f #'
    shop.ledger.admin.publish(POLICY + QUICK)
    for number in range(16):
        shop.command(ask(shop, number, category=hostile, reason="checked"), "approve")
    shop.clock.skip(days=11)
    segment, stale = Segment("checked", hostile.casefold(), "USD"), promotion._assess(shop.ledger)

    promotion.accept(shop.ledger, segment, None, "admin")

    assert list(shop.ledger.admin.state().policy.limits) == ["USD"]
    assert ask(shop, "next", category=hostile, reason="checked").tier == "auto"
    monkeypatch.setattr(promotion, "_assess", lambda _: stale)
    with pytest.raises(Refused, match="changed meanwhile"):
        promotion.accept(shop.ledger, segment, None, "admin")


def test_a_promotion_keeps_the_rules_that_end_the_policy():
    rules = '\n[[rules]]\nname = "VIPs"\n[rules.when]\ncustomer_tag = ["vip"]\n[rules.set]\nwindow_days = 60'
    admin = cases.shop(position="hitl", more=rules)
    ready = evidence.assess(admin, cases.reviewed(200), cases.NOW, 30, [cases.MUGS]).ready
    admin = replace(admin, signers={"ada": Signer("ada", "admin", "key")})

    published, _ = promotion.promote(admin, ready, "ada", cases.NOW)

    assert (published.policy.rules, len(published.policy.promotions)) == (admin.policy.rules, 1)


def test_a_file_of_outcomes_is_recorded_whole_or_not_at_all(shop, cli, write):
    refund_id = ask(shop, 1).refund_id
    good = {"order_id": "o1", "kind": "Chargeback", "reference": "PP-1", "note": "She rang the bank"}

    refused = cli("outcomes", "record", "--file", write("outcomes.jsonl", good, {"order_id": "nope"}))
    assert refused.code == 2 and "outcomes.jsonl line 2: No order 'nope'" in refused.err
    assert "OutcomeRecorded" not in shop.events("order:o1")

    recorded = cli("outcomes", "record", "--file", write("outcomes.jsonl", good, good), "--json").json
    assert recorded == [{"refund_id": refund_id, "is_new": True}, {"refund_id": refund_id, "is_new": False}]
    assert shop.sql("SELECT chargeback, complaint FROM ledger.observations") == [(True, False)]
    assert shop.sql("SELECT count(*) FROM ledger.events WHERE data LIKE '%%the bank%%'") == [(0,)]


def test_the_host_reports_a_complaint_over_http(shop, web):
    refund_id = ask(shop, 1).refund_id
    headers = {"Authorization": f"Bearer {shop.key('host').host_token()}"}

    with httpx2.Client(base_url=web, headers=headers) as http:
        answers = [
            http.post("/v1/outcomes", json=body)
            for body in ({"refund_id": refund_id}, {"refund_id": "rf_x"}, {"kind": "praise"}, {})
        ]

    assert [answer.status_code for answer in answers] == [200, 404, 422, 422]
    assert answers[0].json() == {"refund_id": refund_id, "is_new": True}
    assert shop.sql("SELECT complaint FROM ledger.observations") == [(True,)]


async def test_schedules_draw_and_watch_daily(shop, temporal):
    for number in range(6):
        shop.ledger.outcomes.record(OutcomeReport(refund_id=ask(shop, number).refund_id))
    for name, days in (("refund-audits", 1), ("refund-watch", 1)):
        schedule = await made_schedule(temporal, name)
        assert (await schedule.describe()).schedule.spec.intervals[0].every == timedelta(days=days)
        await schedule.trigger()

    await eventually(lambda: shop.ledger.admin.state().autonomy.demoted)
    await eventually(lambda: audits.backlog(shop.ledger.store).waiting)

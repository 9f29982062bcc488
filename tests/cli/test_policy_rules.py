"""What `policy check`, `publish` and `test` say about rules."""

import json

import pytest

from ledger.domain.policy.policy_file import parse_policy
from ledger.domain.policy.rule_warnings import rule_warnings
from tests.domain.samples import items
from tests.support.documents import POLICY, order

AT = "2026-12-10T12:00:00Z"
ORDER = order(
    prices=[1000], quantity=2, placed_at="2026-12-01T00:00:00Z", delivered_at="2026-12-02T00:00:00Z"
)


def rule(name, when="", unless=None, sets="window_days = 5"):
    exception = "" if unless is None else f"unless = {{{unless}}}\n"
    return f'\n[[rules]]\nname = "{name}"\nwhen = {{{when}}}\n{exception}set = {{{sets}}}\n'


@pytest.mark.parametrize(
    ("rules", "warning"),
    [
        (rule("a", 'reason = ["damagd"]') + rule("b"), "when.reason: the policy has no reason 'damagd'"),
        (rule("a", unless='reason = ["gone"]'), "unless.reason: the policy has no reason 'gone'"),
        (rule("a", 'value_below = {USD = "0"}'), "nothing is worth less than zero"),
        (rule("a", 'sku = ["X"], country = ["DE"]', 'sku = ["x", "y"]'), "its `unless` matches everything"),
        (rule("a", unless='reason = ["damaged", "unwanted", "goodwill"]'), "its `unless`"),
        (rule("a", "value_below = {USD = 5}", "value_below = {USD = 9}"), "its `unless`"),
        (rule("a", "placed_from = 2026-02-01", "placed_from = 2026-01-01"), "its `unless`"),
        (rule("a", "placed_from = 2026-11-01", sets="window_until = 2026-01-31"), "never extends"),
        (rule("a", 'customer_tag = ["vip"]') + rule("b"), "set again later, by 'b'"),
        (
            rule("a", sets="window_days = 1, eligible = false")
            + rule("b")
            + rule("c", sets="eligible = true"),
            "by 'b' and 'c'",
        ),
        (rule("a", 'reason = ["Damaged"]'), None),
        (rule("a") + rule("b", 'customer_tag = ["vip"]'), None),
        (rule("a") + rule("b", unless='sku = ["x"]'), None),
        (rule("a", sets="window_days = 1, eligible = false") + rule("b"), None),
        (rule("a", 'sku = ["x", "y"]', 'sku = ["x"]'), None),
        (rule("a", "value_below = {USD = 9}", "value_below = {USD = 5}"), None),
        (rule("a", sets='excluded_categories = ["x"]') + rule("b", sets='excluded_categories = ["y"]'), None),
    ],
)
def test_a_rule_that_can_never_apply_is_warned_of(rules, warning):
    found = rule_warnings(parse_policy(POLICY + rules))
    assert [each.startswith("rule 'a': ") and warning in each for each in found] == [True] * bool(warning)


@pytest.mark.parametrize("command", ["check", "publish"])
def test_a_warning_fails_nothing(shop, cli, write, command):
    run = cli("policy", command, write("policy.toml", POLICY + rule("Typo", 'reason = ["x"]')), "--json")
    [warning] = run.json["warnings"]
    assert f"Warning: {warning}." in run.err


def test_cases_name_their_rules_and_may_expect_them_and_fees(cli, write):
    policy = write("policy.toml", POLICY + rule("Restocking", sets="restocking_percent = 10"))
    case = {"at": AT, "order": ORDER, "proposal": {"reason": "unwanted", "items": items(a=1)}}
    cases = write(
        "cases.jsonl",
        case | {"name": "right", "expect": {"tier": "auto", "fees": 100, "rules": ["Restocking"]}},
        case | {"name": "wrong", "expect": {"tier": "auto", "fees": 0, "rules": []}},
    )

    assert cli("policy", "test", policy, cases).out.splitlines() == [
        "passed right",
        "  rule: Restocking",
        "FAILED wrong: fees is 100, not 0; rules is ['Restocking'], not []",
        "  rule: Restocking",
        "1 of 2 cases pass.",
    ]
    assert json.loads(cli("policy", "test", policy, cases, "--json").out)[0]["rules"] == ["Restocking"]


def test_an_earlier_refund_can_have_a_date_and_count_as_paid(cli, write):
    rules = rule("Reviewed", 'reason = ["unwanted"]', sets='position = "hitl"')
    policy = write("policy.toml", POLICY + rules + rule("Swap", sets='refund_to = ["replacement"]'))

    def run(tier, **earlier):
        before = {"reason": "unwanted", "items": items(a=1), "at": "2026-12-05T00:00:00Z"} | earlier
        proposal = {"reason": "damaged", "items": items(a=1), "refund_to": "replacement"}
        case = {"at": AT, "order": ORDER, "earlier": [before], "proposal": proposal, "expect": {"tier": tier}}
        return cli("policy", "test", policy, write("cases.jsonl", case))

    assert [run("review").code, run("auto", paid=True).code] == [0, 0]
    assert run("review", paid=True, reason="damaged", refund_to="replacement").code == 0
    assert "earlier.0: paid: the policy blocks it" in run("auto", paid=True, reason="whim").err
    assert "oldest first" in run("auto", at="2027-01-01T00:00:00Z").err
    assert "earlier.0: payed" in run("auto", payed=True).err

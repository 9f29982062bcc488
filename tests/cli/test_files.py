"""Order, policy and case files, good and bad."""

import json

import pytest

from refund_ledger.inputs import json_records
from tests.support.documents import POLICY, order, proposal

ORDERS = [order("1"), order("2")]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(ORDERS, indent=2),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, ORDERS)) + "\r\n",
        "".join(json.dumps(each, indent=1) for each in ORDERS),
        json.dumps(ORDERS)
        .replace("USD", "usd")
        .replace('"delivered"', '"Delivered"')
        .replace("stripe", "Stripe"),
    ],
    ids=["array", "lines from Windows", "objects end to end", "other case"],
)
def test_every_spelling_records_the_same_orders(shop, cli, write, text, monkeypatch):
    monkeypatch.setattr(json_records, "_CHUNK", 37)
    assert cli("orders", "import", write("clean.jsonl", *ORDERS), "--json").json["new"] == 2

    assert cli("orders", "import", write("variant.json", text), "--json").json["unchanged"] == 2


@pytest.mark.parametrize(
    ("contents", "complaints"),
    [
        (
            [ORDERS[0], order("2", currency="DOLLARS"), order("3", discount=-1)],
            ["line 2: currency", "line 3: discount"],
        ),
        ([ORDERS[0], order("2", placed_at="2026-12-01 10:00")], ["line 2: placed_at: has no time zone"]),
        ([ORDERS[0], order("2", prices=[19.99])], ["line 2: lines.0.unit_price", "minor units"]),
        ([ORDERS[0], order("a\x00")], ["line 2: order_id", "NUL"]),
        ([json.dumps([ORDERS[0], {}])], ["line 1, item 2: order_id: required"]),
        ([ORDERS[0], '{"order_id": '], ["line 2: not valid JSON"]),
        ([json.dumps(ORDERS)[:-1]], ["cut short"]),
        ([ORDERS[0], "[" * 100_000], ["line 2", "nesting"]),
        ([""], ["empty"]),
    ],
)
def test_a_bad_file_names_its_rows_and_records_nothing(shop, cli, write, contents, complaints):
    run = cli("orders", "import", write("orders.jsonl", *contents))

    assert run.code == 2
    assert all(complaint in run.err for complaint in ["orders.jsonl", *complaints]), run.err
    assert shop.sql("SELECT * FROM ledger.payments") == []


def test_a_changed_price_on_a_refunded_order_records_nothing(shop, cli, write):
    shop.add_order()
    shop.propose(proposal())

    run = cli("orders", "import", write("orders.jsonl", order("2"), order(prices=[9000, 1000])))

    assert (run.code, "line 2: lines.0.unit_price" in run.err) == (2, True)
    assert cli("balance", "2").code == 2


def test_fields_that_are_skipped_are_named(shop, cli, write):
    run = cli("orders", "import", write("orders.json", order(discont=100)))

    assert (run.code, "discont" in run.err) == (0, True)


def test_a_missing_or_binary_file_is_named(shop, cli, tmp_path):
    (tmp_path / "utf16.json").write_text(json.dumps(ORDERS), encoding="utf-16")

    assert "UTF-8" in cli("orders", "import", tmp_path / "utf16.json").err
    assert "none.json: No such file" in cli("orders", "import", tmp_path / "none.json").err


def test_a_policy_is_checked_without_a_database(cli, write):
    assert cli("policy", "check", write("good.toml", "\ufeff" + POLICY)).code == 0

    run = cli("policy", "check", write("bad.toml", POLICY.replace("window_days", "widow_days")))

    assert (run.code, "bad.toml: reasons.damaged.widow_days: unknown field" in run.err) == (2, True)


def test_only_a_changed_policy_gets_a_new_version(shop, cli, write):
    texts = [POLICY + "# the same rules", POLICY.replace("50.00", "60.00"), "limits = 7"]

    runs = [cli("policy", "publish", write("policy.toml", text), "--json") for text in texts]

    assert [runs[0].json["policy_version"], runs[1].json["policy_version"], runs[2].code] == [1, 2, 2]
    assert 'auto = "60.00"' in cli("policy", "show").out


def test_policy_cases_pass_and_fail(cli, write):
    def asking(lines):
        return {"reason": "damaged", "items": proposal(lines)["items"]}

    cases = [
        {"order": order(), "proposal": asking("a"), "expect": {"tier": "auto", "amount": 3000}},
        {
            "name": "split",
            "order": order(prices=[3000, 3000]),
            "earlier": [asking("a")],
            "proposal": asking("b"),
            "expect": {"tier": "auto"},
        },
    ]
    policy = write("policy.toml", POLICY)

    assert cli("policy", "test", policy, write("good.jsonl", cases[0])).code == 0
    run = cli("policy", "test", policy, write("cases.jsonl", *cases))
    assert (run.code, run.out.splitlines()[0]) == (1, "FAILED split: tier is review, not auto")

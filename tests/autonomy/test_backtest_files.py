"""`policy backtest` on files, with no database."""

import gzip

import pytest

from tests.support.documents import POLICY, order, proposal

DELIVERED = {"placed_at": "2026-01-01T00:00:00Z", "delivered_at": "2026-01-01T00:00:00Z"}
ORDERS = [order("1", **DELIVERED), order("2", "bob", **DELIVERED, currency="EUR")]
GOOD = {"at": "2026-02-15T00:00:00Z", "note": "ignored", "proposal": proposal("a", "late", "1", amount=None)}


@pytest.fixture
def backtest(cli, write):
    draft = write("draft.toml", POLICY.replace("window_days = 30", "window_days = 60"))

    def run(proposals, *options, orders=ORDERS):
        files = ["--orders", write("orders.jsonl", *orders), "--proposals", proposals]
        return cli("policy", "backtest", draft, "--against", write("old.toml", POLICY), *files, *options)

    return run


def test_proposals_are_replayed_by_date_and_summed_by_currency(backtest, write, tmp_path):
    lines = [
        {"at": "2026-02-20T00:00:00Z", "proposal": proposal("a", "again", "1")},
        GOOD,
        {"at": "2026-02-16T00:00:00Z", "proposal": proposal("b", "euros", "2", "bob")},
        {"at": "2026-02-16T00:00:00Z", "proposal": proposal("a", "lost", "3")},
    ]
    plain, packed = write("proposals.jsonl", *lines), tmp_path / "proposals.jsonl.gz"
    packed.write_bytes(gzip.compress(plain.read_bytes()))

    result = backtest(plain, "--json").json

    assert [tuple(move.values()) for move in result["moves"]] == [
        ("EUR", "block", "review", 1, 7000, 7000),
        ("USD", "block", "auto", 1, 3000, 3000),
    ]
    assert (result["proposals"], result["unknown_orders"], result["other_reasons"]) == (4, 1, 1)
    assert backtest(packed, "--json").json == result
    assert backtest(plain, "--until", "2026-02-15", "--json").json["proposals"] == 1


def test_the_text_shows_the_first_changes(backtest, write):
    orders = [order(f"o{n}", f"c{n}", **DELIVERED) for n in range(12)]
    lines = [GOOD | {"proposal": proposal("a", "r", f"o{n}", f"c{n}")} for n in range(12)]

    text = backtest(write("proposals.jsonl", *lines), orders=orders).out

    assert "2026-02-15 order o9 r: block $30.00 (window_expired) -> auto $30.00\n  and 2 more" in text
    assert "(+$360.00)" in text and "(-$360.00)" in text


def test_a_line_that_neither_policy_can_match_is_not_passed_over(backtest, write):
    slips = [proposal("a", "reason", "1", reason="damagd"), proposal("z", "line", "1")]
    path = write("proposals.jsonl", *(GOOD | {"proposal": slip} for slip in slips), GOOD)

    assert backtest(path, "--json").json["blocks"] == {
        "invalid_proposal": {"old": 1, "new": 1},
        "unknown_reason": {"old": 1, "new": 1},
        "window_expired": {"old": 1, "new": 0},
    }
    assert "Blocked as unknown_reason: 1 -> 1 (+0)." in backtest(path).out


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ({"proposal": GOOD["proposal"]}, "at: required"),
        (GOOD | {"at": "2026-02-15 10:00"}, "at: has no time zone"),
        (GOOD | {"proposal": proposal(amonut=5)}, "proposal: amonut: unknown field"),
        (GOOD | {"proposal": {"quote_id": "q", "customer_id": "ann"}}, "proposal: quote_id"),
        ("7", "should be an object"),
        ('{"at": ', "not valid JSON"),
    ],
)
def test_a_bad_line_is_named(backtest, write, line, complaint):
    run = backtest(write("proposals.jsonl", GOOD, line))

    assert (run.code, run.out) == (2, "")
    assert f"proposals.jsonl line 2: {complaint}" in run.err


def test_other_mistakes_are_named(backtest, cli, write, tmp_path):
    good, draft, cut = write("good.jsonl", GOOD), write("draft.toml", POLICY), tmp_path / "cut.gz"
    cut.write_bytes(gzip.compress(good.read_bytes())[:-20])

    for run, complaint in [
        (backtest(good, orders=[ORDERS[0], {}]), "orders.jsonl line 2: order_id: required"),
        (backtest(cut), "cut.gz: not a gzip file, or a damaged one"),
        (backtest(write("plain.gz", GOOD)), "plain.gz: not a gzip file"),
        (backtest(good, "--against", "recorded"), "no recorded decisions"),
        (backtest(good, "--since", "soon"), "'soon' is not a date"),
        (cli("policy", "backtest", draft, "--proposals", good), "give both"),
    ]:
        assert run.code == 2 and complaint in run.err

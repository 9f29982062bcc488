"""`policy backtest` on a ledger's history."""

from tests.support.documents import POLICY, goodwill, proposal

HIGHER_LIMIT = POLICY.replace('auto = "50.00"', 'auto = "100.00"')
SHORT_WINDOW = POLICY.replace("window_days = 30", "window_days = 3")


def changes(result):
    return [
        (each["request_id"], *(f"{each[side]['tier']} {each[side]['amount']}" for side in ("old", "new")))
        for each in result["changes"]
    ]


def contents(shop):
    tables = shop.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'ledger'")
    return {name: sorted(shop.sql(f"SELECT t::text FROM ledger.{name} t")) for (name,) in tables}


def test_it_shows_changes_money_load_and_overruled_people_and_writes_nothing(shop, cli, write):
    verdicts = {"approved": {}, "cut": {"approved": 1000}, "rejected": {}}
    for name, details in verdicts.items():
        shop.add_order(name, name)
        verdict = shop.propose(proposal("b", name, name, name))
        assert shop.command(verdict, "reject" if name == "rejected" else "approve", **details) is None
    before = contents(shop)

    higher = cli("policy", "backtest", write("higher.toml", HIGHER_LIMIT), "--json").json
    short = cli("policy", "backtest", write("short.toml", SHORT_WINDOW))

    assert changes(higher) == [(name, "review 7000", "auto 7000") for name in verdicts]
    assert higher["changes"][0]["old"]["reasons"] == ["over_auto_limit"]
    assert higher["reviews"] == {"old": 3, "new": 0}
    assert higher["totals"]["USD"]["auto"] == {"old": 0, "new": 21000}
    assert [tuple(move.values()) for move in higher["moves"]] == [("USD", "review", "auto", 3, 21000, 21000)]
    assert [(each["request_id"], each["how"], each["already"]) for each in higher["overruled"]] == [
        ("cut", "pays_cut", False),
        ("rejected", "pays_rejected", False),
    ]
    assert "3 of 3 decisions change, against policy version 1." in short.out
    assert "Reviews: 3 -> 0 (-3)" in short.out
    assert short.out.count("(window_expired); blocks what a person approved") == 2
    assert contents(shop) == before


def test_a_changed_decision_has_its_knock_on_effects(shop, cli, write):
    for name in ("held", "retried", "next"):
        shop.add_order(name, days_ago=5 if name == "next" else 40)
    # Out of the window, so the same line was free for another reason, and asking again was no repeat.
    shop.propose(proposal("a", "late", "held"))
    shop.propose(proposal("a", "unwanted", "held", reason="unwanted"))
    shop.propose(proposal("a", "first try", "retried"))
    shop.propose(proposal("a", "second try", "retried"))
    shop.propose(proposal("a", "third", "next"))
    longer = POLICY.replace("window_days = 30", "window_days = 60")

    for limit, draft in {
        "frequent_refunds": longer + "[customers]\nmax_auto_refunds = 2",
        "daily_budget": longer.replace("5000.00", "60.00"),
    }.items():
        result = cli("policy", "backtest", write("draft.toml", draft), "--json").json
        assert changes(result) == [
            ("late", "block 3000", "auto 3000"),
            ("unwanted", "review 3000", "block 0"),
            ("first try", "block 3000", "auto 3000"),
            ("second try", "block 3000", "repeat 0"),
            ("third", "auto 3000", "review 3000"),
        ]
        assert result["changes"][-1]["new"]["reasons"] == [limit]

    strict = write("strict.toml", POLICY + "[customers]\nmax_failed_proposals = 2")
    [flagged] = cli("policy", "backtest", strict, "--json").json["changes"]
    assert (flagged["request_id"], flagged["new"]["reasons"]) == ("third", ["fraud_flag"])


def test_the_baseline_and_the_period_can_be_chosen(shop, cli, write):
    shop.add_order()
    shop.command(shop.propose(proposal("b", "early")), "reject")
    shop.clock.skip(days=2)
    shop.propose(goodwill(500, "later"))
    shop.ledger.admin.publish(HIGHER_LIMIT)
    live, first, today = write("live.toml", HIGHER_LIMIT), write("first.toml", POLICY), shop.clock().date()

    def changed(*options):
        return [each[0] for each in changes(cli("policy", "backtest", live, *options, "--json").json)]

    assert changed() == []
    assert changed("--against", "recorded") == changed("--against", first) == ["early", "later"]
    assert changed("--against", "recorded", "--since", today) == ["later"]
    assert changed("--against", "recorded", "--until", "2020-01-01") == []
    # A rejection carries over only where the case is still reviewed.
    result = cli("policy", "backtest", write("low.toml", POLICY.replace('"50.00"', '"60.00"')), "--json").json
    assert changes(result) == [("early", "auto 7000", "review 7000"), ("later", "auto 500", "review 500")]
    assert result["changes"][1]["new"]["reasons"] == ["order_history"]

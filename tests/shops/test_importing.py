"""`orders import`: all or nothing, skipping, dry runs, and living beside other writers."""

import json
import os
import random
import sys

import pytest

from ledger.domain.orders.order_format import parse_order
from refund_ledger.sandbox import payments
from refund_ledger.shops.order_import import Import
from refund_ledger.shops.order_spool import spooling
from tests.shops.exports import as_csv, rows, shopify, woocommerce
from tests.support.documents import card, order, proposal

REPRICED = [9000, 1000]


def recorded(shop):
    return [order_id for (order_id,) in shop.sql("SELECT order_id FROM ledger.orders ORDER BY 1")]


def freeze(shop, *order_ids):
    for order_id in order_ids:
        shop.add_order(order_id)
        shop.propose(proposal(order_id=order_id))


@pytest.fixture
def simulated(shop, monkeypatch):
    """The batches of payments that reach the simulator."""
    batches, add = [], shop.stripe.add_payments
    monkeypatch.setattr(shop.stripe, "add_payments", lambda batch: (batches.append(batch), add(batch)))
    return batches


def test_each_format_is_recorded_once(shop, cli, write):
    files = {
        write("a.csv", as_csv(rows(Name="#1"))): "shopify",
        write("b.json", {"orders": [shopify(name="#2")]}): "Shopify",
        write("c.json", [woocommerce(number="3")]): "woocommerce",
    }
    for path, format in files.items():
        assert (
            cli("orders", "import", path, "--format", format).out
            == "Orders: 1 new, 0 updated, 0 unchanged.\n"
        )
    events = shop.sql("SELECT count(*) FROM ledger.events")

    for path, format in files.items():
        assert cli("orders", "import", path, "--format", format, "--json").json["unchanged"] == 1

    assert shop.sql("SELECT count(*) FROM ledger.events") == events
    assert [shop.balance(order_id).captured for order_id in "123"] == [5900] * 3


def test_every_bad_order_is_listed_and_the_rest_wait_for_skip_invalid(shop, cli, write, simulated):
    freeze(shop, "x", "y")
    refused = [order("y", prices=REPRICED), order("good"), order("x", prices=REPRICED)]
    malformed = [order(str(number), currency="?") for number in range(60)]

    for orders in (refused, refused + malformed):
        path = write("orders.jsonl", *orders)
        run = cli("orders", "import", path, "--json")

        report, lines = json.loads(run.out), [1, *range(3, len(orders) + 1)]
        assert (run.code, report["recorded"], report["new"]) == (2, False, 0)
        assert [each["where"] for each in report["invalid"]] == [f"{path} line {line}" for line in lines]
        assert all(f"{each['where']}: {each['problem']}" in run.err for each in report["invalid"])
        assert "line 3: lines.0.unit_price: cannot change" in run.err
        assert "Nothing was recorded." in run.err
        assert (recorded(shop), simulated) == (["x", "y"], [])

    run = cli("orders", "import", path, "--skip-invalid")

    assert (run.code, run.out) == (0, "Orders: 1 new, 0 updated, 0 unchanged, 62 invalid.\n")
    assert run.err.count("orders.jsonl line") == 62
    assert recorded(shop) == ["good", "x", "y"]
    assert [payment["reference"] for payment in simulated[0]] == ["pi_good"]


def test_the_rest_of_an_unreadable_file_cannot_be_skipped(shop, cli, write):
    path = write("orders.jsonl", order("1"), order("2", discount=-1), "{oops", order("3"))

    run = cli("orders", "import", path, "--skip-invalid", "--json")

    assert (run.code, "line 2: discount" in run.err, recorded(shop)) == (2, True, [])
    assert "line 3: not valid JSON" in json.loads(run.out)["unreadable"]


def test_a_dry_run_shows_each_order_and_neither_writes_nor_waits(shop, cli, write, simulated):
    shop.add_order("1")
    path = write(
        "orders.jsonl",
        order("2", "\u202eb", refunds=[{"reference": "r", "amount": 250}]),
        order("1", status="shipped"),
    )

    with shop.ledger.store.connection() as connection, connection.transaction():
        connection.execute("LOCK ledger.events, ledger.heads, ledger.personal_data IN EXCLUSIVE MODE")
        run = cli("orders", "import", path, "--dry-run")

    assert [" ".join(line.split()) for line in run.out.splitlines()] == [
        "ORDER CUSTOMER STATUS TOTAL PAYMENTS EARLIER REFUNDS RESULT",
        "2 \\u202eb delivered $100.00 stripe $100.00 $2.50 new",
        "1 ann shipped $100.00 stripe $100.00 $0.00 updated",
        "Orders: 1 new, 1 updated, 0 unchanged. This was a dry run: nothing was recorded.",
    ]
    assert (run.code, recorded(shop), simulated) == (0, ["1"], [])


def test_a_dry_run_foretells_the_import_of_any_mix_of_versions(shop, cli, write):
    freeze(shop, "a")
    choose, base = random.Random(8).choice, order()
    versions = [
        base
        | {
            "order_id": choose("abcd"),
            "customer_id": choose(["ann"] * 5 + ["bob"]),
            "email": choose([None, "ann@example.com", "ann@example.com", "new@example.com"]),
            "updated_at": choose([None, None, "2025-01-01T00:00:00Z", "2025-01-02T00:00:00Z"]),
            "payments": [card("pi_a", 10_000)],
        }
        for _ in range(80)
    ]
    arguments = ("orders", "import", write("orders.jsonl", *versions), "--json", "--skip-invalid")

    foretold, done = cli(*arguments, "--dry-run").json, cli(*arguments).json

    assert len(foretold.pop("orders")) + len(done["invalid"]) == 80
    assert foretold == done | {"recorded": False}
    assert all(done[name] for name in ("new", "updated", "unchanged", "older", "invalid"))


def test_a_pipe_is_read_outside_the_transaction_which_can_then_start_over(shop, monkeypatch):
    output, input_ = os.pipe()
    with os.fdopen(input_, "w") as pipe:
        pipe.write("\n".join(json.dumps(order(order_id)) for order_id in "123"))
    open_transactions, clock, rivals = [], shop.ledger.store.clock, [order("1", status="shipped")]

    def clock_with_a_rival():
        """It is asked between an order's load and its append."""
        if rivals:
            shop.ledger.orders.record(parse_order(rivals.pop()))
        return clock()

    monkeypatch.setattr(shop.ledger.store, "clock", clock_with_a_rival)
    idle = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND state LIKE 'idle in%'"
    with os.fdopen(output) as stdin, spooling() as spool:
        monkeypatch.setattr(sys, "stdin", stdin)
        run = Import(shop.ledger, shop.settings, spool)
        run.read("-", "ledger", lambda: open_transactions.extend(shop.sql(idle)))
        run.record(lambda: None)

        assert run.imported.results == spool.count_results() == {"new": 2, "updated": 1}
    assert (recorded(shop), open_transactions) == (["1", "2", "3"], [])


def test_the_simulator_gets_current_payments_a_batch_at_a_time(shop, write, simulated, monkeypatch):
    monkeypatch.setattr(payments, "_BATCH", 2)
    orders = [order(order_id, updated_at="2025-01-02T00:00:00Z") for order_id in "123"]
    stale = order("1", updated_at="2025-01-01T00:00:00Z", payments=[card("pi_1", 1)])

    with spooling() as spool:
        run = Import(shop.ledger, shop.settings, spool)
        run.read(write("a.jsonl", *orders, stale), "ledger", lambda: None)
        run.record(lambda: None)

    assert run.imported.results == {"new": 3, "older": 1}
    assert [[payment["captured"] for payment in batch] for batch in simulated] == [[10_000] * 2, [10_000]]

"""Digests, exports and rebuilding: what finance can prove, even against the database's owner."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from ledger.domain.streams.administration import Figures
from ledger.finance.closing import close, digest_of
from ledger.finance.rebuild import rebuild
from ledger.finance.replay import replay
from ledger.finance.verify import verify
from ledger.store.projections import TABLES
from ledger.store.recorder import chain_hash
from tests.support.documents import proposal

PROJECTIONS = ", ".join(f"ledger.{table.name}" for table in TABLES)


@pytest.fixture
def shop(unverified_shop):
    for order_id in ("1001", "1002"):
        unverified_shop.add_order(order_id)
        unverified_shop.pay(unverified_shop.propose(proposal(order_id=order_id)))
    unverified_shop.sql(
        "DROP TRIGGER append_only ON ledger.events; DROP TRIGGER append_only ON ledger.closed_heads"
    )
    return unverified_shop


def rewrite(shop):
    head = ""
    for entry in replay(shop.ledger.store, "order:1001"):
        data = entry.data.replace("3000", "2000")
        head = chain_hash(head, *entry[:3], data)
        shop.sql(
            "UPDATE ledger.events SET data = %s, hash = %s WHERE (stream, version) = (%s, %s)",
            data,
            head,
            *entry[:2],
        )


def shorten(shop):
    shop.sql("DELETE FROM ledger.events WHERE stream = 'order:1001' AND version > 6")


def remove(shop):
    shop.sql("DELETE FROM ledger.events WHERE stream = 'order:1001'")


def cover_up(shop):
    """The owner remakes every projection to fit, hiding the closed heads from `rebuild` meanwhile."""
    shop.sql("CREATE TABLE hidden AS TABLE ledger.closed_heads")
    shop.sql(f"TRUNCATE ledger.closed_heads, {PROJECTIONS}")
    rebuild(shop.ledger.store)
    shop.sql("INSERT INTO ledger.closed_heads TABLE hidden")


@pytest.mark.parametrize(
    ("doctor", "how"), [(rewrite, "rewritten"), (shorten, "shortened"), (remove, "removed")]
)
def test_a_close_exposes_what_was_covered_up(shop, cli, doctor, how):
    digest = cli("close", "2025-01", "--json").json["digest"]
    shop.propose(proposal("b"))
    assert cli("verify", "--digest", digest).code == 0

    doctor(shop)
    cover_up(shop)

    run = cli("verify", "--digest", digest)
    assert (run.code, run.out.splitlines()[:-1]) == (1, [f"order:1001: was {how} after 2025-01 was closed"])


def test_only_the_kept_digest_exposes_a_close_that_was_made_again(shop, cli, write):
    saved = write("close.txt", cli("close", "2025-01").out)
    rewrite(shop)
    shop.sql(
        "DELETE FROM ledger.events WHERE name = 'MonthClosed'; TRUNCATE ledger.closed_heads, ledger.heads"
    )
    rebuild(shop.ledger.store)
    cli("close", "2025-01")

    assert (cli("verify").code, cli("verify", "--digest", saved).code) == (0, 1)


def test_rebuild_remakes_every_projection(shop, cli):
    shop.ledger.exceptions.raise_once(None, "missing_in_ledger", "re_1", "Unknown.")
    shop.propose(proposal(order_id="none", assessment={"decision": "approve"}))
    shop.sql(f"TRUNCATE ledger.auto_budget, {PROJECTIONS}")
    assert cli("verify").code == 1

    assert (cli("rebuild").code, cli("verify").code) == (0, 0)


@pytest.mark.parametrize("doctor", [shorten, remove])
def test_rebuild_does_not_paper_over_removed_events(shop, cli, doctor):
    cli("close", "2025-01")
    journal = cli("journal").out
    doctor(shop)
    shop.sql("DELETE FROM ledger.heads WHERE stream = 'order:1001'")

    run = cli("rebuild")

    assert (run.code, "order:1001" in run.out, cli("journal").out) == (1, True, journal)


def test_the_digest_covers_the_closes_own_figures(shop):
    closed = close(shop.ledger.store, "2025-01")
    doctored = closed.model_copy(
        update={"figures": {"USD": Figures(opening=0, approved=1, paid=1, reversed=0, closing=0)}}
    )

    with shop.ledger.store.snapshot() as transaction:
        assert (
            digest_of(transaction.connection, closed)
            == closed.digest
            != digest_of(transaction.connection, doctored)
        )


def test_rebuild_is_safe_beside_writers(shop):
    done = threading.Event()

    def keep_rebuilding():
        while not done.is_set():
            assert rebuild(shop.ledger.store).repaired == 0

    with ThreadPoolExecutor() as threads:
        rebuilding = threads.submit(keep_rebuilding)
        for n in range(15):
            shop.add_order(f"more-{n}", f"customer-{n}")
            shop.pay(shop.propose(proposal(order_id=f"more-{n}", customer_id=f"customer-{n}")))
        done.set()
        rebuilding.result()

    assert verify(shop.ledger.store).problems == []


def test_an_export_is_verified_away_from_the_database(shop, cli, write, monkeypatch):
    lines = cli("export").out.splitlines()
    monkeypatch.delenv("REFUND_LEDGER_DATABASE_URL")
    doctored = {
        "edited": [line.replace("3000", "2000") for line in lines],
        "last event removed": [*lines[:-2], lines[-1]],
        "stream removed": [line for line in lines if "order:1001" not in line],
        "cut short": lines[:-1],
    }

    assert (
        cli("verify", "--file", write("all.jsonl", *lines), "--digest", json.loads(lines[-1])["digest"]).code
        == 0
    )
    assert cli("verify", "--file", write("all.jsonl", *lines), "--digest", "0" * 64).code == 1
    assert {cli("verify", "--file", write("bad.jsonl", *each)).code for each in doctored.values()} == {1}


def test_every_order_as_of_a_time(shop, cli, write):
    then = datetime.now(UTC).isoformat()
    shop.propose(proposal("b"))
    shop.add_order("1003")

    def lines(*command):
        return [json.loads(line) for line in cli(*command).out.splitlines()]

    assert [(row["order_id"], row["held"]) for row in lines("balance", "--all")] == [
        ("1001", 7000),
        ("1002", 0),
        ("1003", 0),
    ]
    assert [row["held"] for row in lines("balance", "--all", "--at", then)] == [0, 0]
    assert len(lines("replay", "--all", "--at", then)) == 16
    assert (
        cli("verify", "--file", write("one.jsonl", cli("export", "1001", "--at", then).out), "--json").json[
            "events"
        ]
        == 8
    )

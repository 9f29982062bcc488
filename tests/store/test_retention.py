import re
from datetime import timedelta
from pathlib import Path

import pytest

from ledger.autonomy import audits
from ledger.domain.common.errors import Refused
from ledger.store import projections, retention
from ledger.store.mapper import MAPPER
from ledger.store.retention import RETENTION, Expires, Kept
from ledger.tokens import LONGEST_SESSION
from refund_ledger.slack.dialogs import CLICK_LIFETIME, DIALOG_LIFETIME
from tests.support.documents import proposal
from tests.tools.conftest import Chat

MANUAL = Path(__file__).parents[2] / "docs/reference/retention.md"
EXPIRING = {table: rule for table, rule in RETENTION.items() if isinstance(rule, Expires)}


def sweep(shop, after=timedelta(0)):
    for table, rule in EXPIRING.items():
        shop.sql(f"UPDATE ledger.{table} SET {rule.since} = {rule.since} - %s", after)
    with shop.ledger.store.connection() as connection:
        retention.drop_expired(connection)


def count(shop, table):
    return shop.sql(f"SELECT count(*) FROM ledger.{table}")[0][0]


def test_every_table_has_a_retention_and_the_manual_gives_it(shop):
    tables = {name for (name,) in shop.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'ledger'")}
    rows = [line.split("|") for line in MANUAL.read_text().splitlines() if line.startswith("| `")]
    stated = {table: row[3] for row in rows for table in re.findall(r"`(\w+)`", row[1])}

    assert tables == RETENTION.keys() == stated.keys()
    assert {RETENTION[table.name] for table in projections.TABLES} == {Kept.PROJECTION}
    for table, rule in EXPIRING.items():
        assert (
            f"{rule.after.days} day" if rule.after.days else f"{rule.after.seconds // 3600} hours"
        ) in stated[table]


def test_working_memory_goes_and_the_record_stays(confined_shop):
    shop = confined_shop
    shop.add_order(email="ann@example.com")
    chat = Chat(shop)
    chat.hears("Hello")
    refund_id = chat.ask()["refund_id"]
    shop.ledger.queues.claim(refund_id, shop.key().name)
    shop.ledger.sign_ins.by_name("admin")
    kept = {table: count(shop, table) for table in RETENTION.keys() - EXPIRING.keys() - {"personal_data"}}
    memory = ["notifications", "conversations", "turns", "hourly_counts", "sign_ins", "claims"]

    sweep(shop, timedelta(hours=11))
    assert all(count(shop, table) for table in memory)

    sweep(shop, timedelta(days=30))
    assert [table for table in EXPIRING if count(shop, table)] == []
    assert {table: count(shop, table) for table in kept} == kept
    assert shop.ledger.orders.contact(shop.ledger.orders.get("1001"))["email"] == "ann@example.com"


def test_only_the_words_of_a_quote_that_was_never_confirmed_expire(shop):
    shop.add_order()
    chat = Chat(shop)
    taken = chat.ask("check_return_eligibility", "a", customer_message="The mug is chipped")
    chat.ask("check_return_eligibility", "b", customer_message="The lamp is bent")
    refund_id = chat("create_return", quote_id=taken["quote_id"])["refund_id"]

    def words():
        return str(shop.sql("SELECT content FROM ledger.personal_data"))

    sweep(shop, timedelta(days=29))
    assert "lamp" in words()
    sweep(shop, timedelta(days=2))
    assert "lamp" not in words()
    assert "mug" in str(shop.ledger.refunds.details(shop.ledger.refunds.get(refund_id)))
    assert chat("create_return", quote_id=taken["quote_id"])["refund_id"] == refund_id


def test_no_guard_against_a_replay_expires_before_the_replay_could(shop):
    shop.add_order()
    first, link = shop.propose(proposal()), shop.key().sign_in_token()
    shop.ledger.sign_ins.end(shop.ledger.sign_ins.by_link(link))

    sweep(shop, LONGEST_SESSION)
    with pytest.raises(Refused, match="has been used"):
        shop.ledger.sign_ins.by_link(link)
    sweep(shop, timedelta(days=3650))
    assert shop.propose(proposal()).refund_id == first.refund_id
    assert EXPIRING["slack_clicks"].after > DIALOG_LIFETIME + CLICK_LIFETIME


def test_a_backlog_goes_in_bounded_batches_past_a_row_that_is_held(shop, monkeypatch):
    monkeypatch.setattr(retention, "ROWS_PER_BATCH", 10)
    monkeypatch.setattr(retention, "BATCHES_PER_RUN", 2)
    shop.sql("INSERT INTO ledger.hourly_counts SELECT n, 'epoch', 1 FROM generate_series(1, 35) AS n")

    with shop.ledger.store.connection() as holder, holder.transaction():
        holder.execute("UPDATE ledger.hourly_counts SET since = now() WHERE name = '1'")
        for left in (15, 1):
            with shop.ledger.store.connection() as connection:
                retention.drop_expired(connection)
            assert count(shop, "hourly_counts") == left


def test_a_decision_reads_only_what_is_new_in_the_administration(shop, monkeypatch):
    for _ in range(3):
        audits.draw(shop.ledger)
    decoded, decode = [], MAPPER.decode
    monkeypatch.setattr(MAPPER, "decode", lambda name, data: decoded.append(name) or decode(name, data))
    with shop.ledger.store.snapshot() as earlier:
        earlier.connection.execute("SELECT")
        shop.ledger.admin.state()
        decoded.clear()

        shop.ledger.admin.pause()
        assert shop.ledger.admin.state().paused
        assert decoded == ["PayoutsPaused"]
        # Like a restored backup, it lacks the event that the cache has reached.
        assert not earlier.context.admin.paused

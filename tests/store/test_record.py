"""The record: append-only, chained, atomic, and guarded by the database as well as the rules."""

import json

import psycopg
import pytest
from eventsourcing.persistence import RecordConflictError

from ledger.domain.common.errors import InvariantBroken, Unavailable
from ledger.domain.order_stream import events as e
from ledger.services.administration import set_up
from ledger.store import outbox
from ledger.store.mapper import EventMapper
from ledger.store.store import MAX_ATTEMPTS, Store
from tests.support.documents import proposal


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE ledger.events SET data = '{}'",
        "DELETE FROM ledger.events",
        "TRUNCATE ledger.events",
        "SET LOCAL session_replication_role = replica; DELETE FROM ledger.events",
    ],
)
def test_the_database_refuses_to_change_events(shop, statement):
    with pytest.raises(psycopg.errors.RaiseException, match="append-only"):
        shop.sql(statement)


def test_events_are_readable_json_under_stable_names(shop):
    shop.add_order()
    shop.propose(proposal())

    rows = shop.sql("SELECT name, data FROM ledger.events WHERE stream = 'order:1001' ORDER BY version")

    assert [name for name, _ in rows] == [
        "OrderRecorded",
        "RefundProposed",
        "RefundValidated",
        "TierAssigned",
        "RefundHeld",
        "RefundApproved",
    ]
    assert json.loads(rows[4][1])["amount"] == 3000


def test_the_hash_can_be_recomputed_in_sql(shop):
    shop.add_order()
    shop.propose(proposal())

    matches = shop.sql(
        r"""SELECT hash = encode(sha256(convert_to(concat_ws(E'\n',
                coalesce(lag(hash) OVER (PARTITION BY stream ORDER BY version), ''),
                stream, version, name, data), 'UTF8')), 'hex') FROM ledger.events"""
    )

    assert set(matches) == {(True,)}


def test_a_failure_after_the_append_leaves_nothing_behind(shop, monkeypatch):
    shop.add_order()

    def disk_full(*_):
        raise OSError("disk full")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="disk full"):  # noqa: PT012
        patch.setattr(outbox, "add", disk_full)
        shop.propose(proposal(summary="It broke"))

    assert shop.events() == ["OrderRecorded"]
    assert shop.sql("SELECT committed FROM ledger.payments") == [(0,)]
    assert shop.sql("SELECT * FROM ledger.personal_data") == []


def test_the_sql_guard_refuses_a_hold_that_the_rules_would_allow(unverified_shop):
    shop = unverified_shop
    shop.add_order()
    shop.sql("UPDATE ledger.payments SET committed = 7001")

    with pytest.raises(InvariantBroken, match="would hold more"):
        shop.propose(proposal())

    assert shop.events() == ["OrderRecorded"]


def test_a_rule_that_over_holds_is_stopped_before_saving(shop):
    shop.add_order()
    verdict = shop.propose(proposal("b"))

    def hold_it_again(state, context):
        legs = (state.refunds[verdict.refund_id].legs[0].plan.model_copy(update={"leg_id": "again"}),)
        return [e.RefundRetried(at=context.now, refund_id=verdict.refund_id, by="bug", legs=legs)]

    with pytest.raises(InvariantBroken, match="holds more than was paid"):
        shop.ledger.store.change("1001", hold_it_again)


def test_a_writer_that_lost_a_race_decides_again(shop):
    shop.add_order()
    seen = []

    def work(transaction):
        state = transaction.order("1001")
        seen.append(len(state.refunds))
        if len(seen) == 1:
            shop.propose(proposal())
        transaction.save_order(state, [e.FraudWarningObserved(at=shop.clock(), payment="pi_1001")])

    shop.ledger.store.write(work)

    assert seen == [0, 1]
    assert shop.events().count("FraudWarningObserved") == 1


def test_deciding_again_is_bounded(shop):
    attempts = []

    def always_loses(transaction):
        attempts.append(transaction)
        raise RecordConflictError

    with pytest.raises(Unavailable, match="Nothing was saved"):
        shop.ledger.store.write(always_loses)
    assert len(attempts) == MAX_ATTEMPTS


def test_old_data_is_upcast_before_it_is_validated():
    def rename(data):
        return {"at": data["at"], "payment": data["charge"]}

    event = EventMapper({"PaymentRead": rename}).decode(
        "PaymentRead", '{"at": "2026-01-01T00:00:00Z", "charge": "ch_1"}'
    )

    assert event.payment == "ch_1"


def test_an_unmigrated_database_says_what_to_run(database):
    with pytest.raises(Unavailable, match="refund-ledger migrate"):
        Store(database)


def test_migrating_twice_changes_nothing(database):
    assert set_up(database)[0] == "0001_ledger.sql"
    assert set_up(database) == []
    with psycopg.connect(database) as connection:
        names = connection.execute("SELECT name FROM ledger.events ORDER BY version").fetchall()
    assert names == [("LedgerOpened",), ("PolicyPublished",)]


def test_a_database_from_a_newer_release_is_refused(shop):
    shop.sql("INSERT INTO ledger.migrations VALUES ('9999_future.sql')")

    with pytest.raises(Unavailable, match="newer release"):
        Store(shop.settings.database)


def test_a_stricter_policy_leaves_old_streams_readable(shop):
    shop.add_order()
    verdict = shop.propose(proposal())

    assert shop.ledger.admin.publish("[reasons.other]") == 2

    assert shop.pay(verdict).status == "succeeded"
    assert shop.now(verdict).policy_version == 1
    assert shop.propose(proposal("b")).reasons == ["unknown_reason"]

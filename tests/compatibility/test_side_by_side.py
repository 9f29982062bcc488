"""What becomes of this release while the next one migrates. `make upgrade` tries a real earlier one."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from shutil import copytree
from subprocess import PIPE
from unittest.mock import patch

import psycopg
import pytest
from temporalio.converter import DataConverter

from activities.messages import Step
from ledger.domain.common.errors import Unavailable
from ledger.services.administration import set_up
from ledger.store import migrate
from ledger.store.store import Store
from tests.events import schemas
from tests.support.documents import proposal
from tests.support.stack import COMMAND
from tests.support.waiting import until

ADD_A_COLUMN = "ALTER TABLE ledger.refunds ADD later text"


@pytest.fixture
def next_release_migrates(shop, tmp_path):
    def run(name, statements=ADD_A_COLUMN):
        folder = copytree(files("ledger.store") / "migrations", tmp_path / "migrations", dirs_exist_ok=True)
        (folder / name).write_text(statements)
        with patch.object(migrate, "files", lambda package: tmp_path):
            assert set_up(shop.settings.database) == [name]

    return run


def test_a_running_process_sends_nothing_once_a_migration_has_overtaken_it(shop, next_release_migrates):
    shop.add_order()
    approved = shop.propose(proposal())

    next_release_migrates("9999_later.sql")

    for write in (lambda: shop.pay(approved), lambda: shop.propose(proposal("b")), shop.ledger.admin.pause):
        with pytest.raises(Unavailable, match="newer release"):
            write()
    assert (shop.stripe.requests["POST"], shop.now(approved).status) == (0, "approved")


def test_an_overtaken_worker_stops_by_itself(namespace, next_release_migrates):
    with subprocess.Popen([*COMMAND, "worker"], stdout=PIPE, stderr=PIPE, text=True) as worker:
        try:
            assert "The worker is running." in worker.stdout.readline()
            next_release_migrates("9999_later.sql")
            _, errors = worker.communicate(timeout=90)
        finally:
            worker.kill()

    assert worker.returncode == 1
    assert "Error: The database was migrated by a newer release. Upgrade refund-ledger." in errors


def test_a_release_that_declares_no_schema_cannot_append(shop):
    with psycopg.connect(shop.settings.database) as old, pytest.raises(psycopg.Error, match="newer release"):
        old.execute("INSERT INTO ledger.events VALUES ('order:1', 1, 'OrderRecorded', '{}', '')")


def test_after_a_compatible_migration_it_carries_on_and_can_start_again(shop, next_release_migrates):
    shop.add_order()
    approved = shop.propose(proposal())

    next_release_migrates("9999_later.compatible.sql", "CREATE TABLE ledger.later (note text)")

    assert shop.pay(approved).status == "succeeded"
    Store(shop.settings.database).close()
    assert set_up(shop.settings.database) == []


def test_a_write_that_arrives_during_a_migration_waits_and_is_refused(shop, next_release_migrates):
    def waiting_for_locks():
        here = "SELECT wait_event_type FROM pg_stat_activity WHERE datname = current_database()"
        return shop.sql(here).count(("Lock",))

    with ThreadPoolExecutor() as threads, psycopg.connect(shop.settings.database) as gate:
        gate.execute("SELECT pg_advisory_xact_lock(1)")
        migrating = threads.submit(next_release_migrates, "9999_later.sql", "SELECT pg_advisory_xact_lock(1)")
        until(lambda: waiting_for_locks() == 1)
        writing = threads.submit(shop.add_order)
        until(lambda: waiting_for_locks() == 2)
        gate.commit()

        migrating.result()
        with pytest.raises(Unavailable, match="newer release"):
            writing.result()


def test_a_migration_gives_way_to_a_long_report(shop, next_release_migrates, monkeypatch):
    monkeypatch.setattr(migrate, "LOCK_TIMEOUT", "50ms")
    with shop.ledger.store.snapshot() as report:
        report.connection.execute("TABLE ledger.refunds")
        with pytest.raises(Unavailable, match="Nothing was changed"):
            next_release_migrates("9999_later.sql")

    shop.add_order()
    assert shop.pay(shop.propose(proposal())).status == "succeeded"


def test_a_workflow_reads_a_step_with_a_later_releases_field():
    converter = DataConverter.default.payload_converter
    payload = converter.to_payload({"verdict": {}, "pay": True, "later": 1})

    assert converter.from_payload(payload, Step) == Step({}, pay=True)


def test_a_change_to_the_events_comes_with_a_migration_that_ends_the_last_release():
    """That release could not read them. The migration may hold nothing but a comment."""
    released = max((Path(__file__).parent / "databases").glob("*.json"))
    names = [file.name for file in (files("ledger.store") / "migrations").iterdir()]
    since = [name for name in names if name[:4] > released.stem[-4:]]

    is_unchanged = json.loads(released.read_bytes()).get("event_schemas") == schemas.digest()
    assert is_unchanged or any(not name.endswith(migrate.COMPATIBLE) for name in since)

"""The service and finance roles on real PostgreSQL: what each is refused, and that the product works."""

import socket
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from importlib.resources import files
from shutil import copytree

import psycopg
import pytest

from ledger.domain.common.errors import Unavailable
from ledger.services.administration import set_up
from ledger.store import migrate
from ledger.store.connection import connect
from ledger.store.store import Store
from refund_ledger.runtime.enrolment import CONSOLE, enrol
from refund_ledger.web.app import running_web
from tests.console.visitors import Site, handed_off
from tests.support import documents
from tests.support.documents import proposal
from tests.support.hosting import hosted
from tests.support.three_weeks import drawn

TAMPERING = [
    "UPDATE ledger.events SET data = '{}'",
    "DELETE FROM ledger.events",
    "TRUNCATE ledger.events",
    "INSERT INTO ledger.events SELECT * FROM ledger.events"
    " ON CONFLICT (stream, version) DO UPDATE SET data = '{}'",
    "DROP TABLE ledger.events",
    "ALTER TABLE ledger.events RENAME TO old",
    "ALTER TABLE ledger.events ALTER data TYPE text USING '{}'",
    "DROP TRIGGER append_only ON ledger.events",
    "ALTER TABLE ledger.events DISABLE TRIGGER append_only",
    "SET session_replication_role = replica",
    "DROP FUNCTION ledger.refuse_change CASCADE",
    "CREATE OR REPLACE FUNCTION ledger.refuse_change() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN END'",
    "CREATE TRIGGER mine BEFORE INSERT ON ledger.events EXECUTE FUNCTION ledger.refuse_change()",
    "CREATE RULE mine AS ON INSERT TO ledger.events DO INSTEAD NOTHING",
    "UPDATE ledger.closed_heads SET hash = ''",
    "DELETE FROM ledger.closed_heads",
    "TRUNCATE ledger.closed_heads",
    "DROP TRIGGER append_only ON ledger.closed_heads",
    "INSERT INTO ledger.migrations VALUES ('9999.sql')",
    "UPDATE ledger.migrations SET name = name",
    "DELETE FROM ledger.migrations",
    "CREATE TABLE ledger.mine ()",
    "CREATE TABLE public.mine ()",
    "DROP SCHEMA ledger CASCADE",
    "SET ROLE refund_ledger_owner",
]
WRITABLE = """SELECT relname FROM pg_class WHERE relnamespace = 'ledger'::regnamespace AND relkind = 'r'
              AND has_table_privilege(oid, 'INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER')"""


def allowed(url, *statements):
    """Those that were not refused for want of a right. The trigger's own refusal is another error."""
    passed = []
    with connect(url) as connection:
        for statement in statements:
            try:
                with connection.transaction(force_rollback=True):
                    connection.execute(statement)
                passed.append(statement)
            except psycopg.errors.InsufficientPrivilege:
                pass
    return passed


def test_neither_role_can_change_the_record_and_finance_can_change_nothing(roles):
    set_up(roles.owner)

    assert allowed(roles.service, *TAMPERING) == allowed(roles.finance, *TAMPERING) == []
    assert (
        allowed(roles.finance, "TABLE ledger.personal_data", "TABLE ledger.marks", "TABLE ledger.sign_ins")
        == []
    )
    with connect(roles.finance) as finance:
        assert finance.execute(WRITABLE).fetchall() == []
        # Anyone may call a function, so none may run with its owner's rights.
        lent = "SELECT proname FROM pg_proc WHERE pronamespace = 'ledger'::regnamespace AND prosecdef"
        assert finance.execute(lent).fetchall() == []


def test_grants_follow_a_later_migration_and_stray_ones_are_taken_back(roles, tmp_path, monkeypatch):
    set_up(roles.owner)
    (copytree(files("ledger.store") / "migrations", tmp_path / "migrations") / "9999_later.sql").write_text(
        """CREATE TABLE ledger.notes (id serial);
           CREATE TABLE ledger.seals (id integer);
           CREATE TRIGGER append_only BEFORE UPDATE ON ledger.seals EXECUTE FUNCTION ledger.refuse_change();
           GRANT ALL ON ledger.events TO refund_ledger_service, refund_ledger_finance"""
    )
    monkeypatch.setattr(migrate, "files", lambda package: tmp_path)

    assert set_up(roles.owner) == ["9999_later.sql"]

    reads = ["TABLE ledger.notes", "TABLE ledger.seals"]
    writes = [f"INSERT INTO ledger.{table} DEFAULT VALUES" for table in ("notes", "seals")]
    everything = [*reads, *writes, "DELETE FROM ledger.seals", *TAMPERING]
    assert allowed(roles.service, *everything) == reads + writes
    assert allowed(roles.finance, *everything) == reads


def test_only_the_owner_migrates_and_it_needs_no_right_to_create_roles(roles, database, cli, configure):
    assert allowed(roles.owner, "CREATE ROLE anyone") == []
    configure(database_url=roles.service)
    refused = cli("migrate")
    assert refused.code == 1 and "Migrate as the owner" in refused.err

    with connect(database) as admin:
        admin.execute(f"GRANT CREATE ON DATABASE {admin.info.dbname} TO refund_ledger_service")
    assert "Migrate as another user" in cli("migrate").err

    configure(database_url=roles.owner)
    assert cli("migrate", "--json").json["applied"][0] == "0001_ledger.sql"


def test_a_role_that_has_no_grants_yet_is_told_to_migrate(roles):
    set_up(roles.owner)
    with connect(roles.owner) as owner:
        owner.execute("REVOKE ALL ON SCHEMA ledger FROM refund_ledger_finance")

    with pytest.raises(Unavailable, match="have the owner run `refund-ledger migrate`"):
        Store(roles.finance)

    assert set_up(roles.owner) == []
    Store(roles.finance).close()


def test_the_service_does_a_months_work_and_finance_reads_it(confined_shop, roles, cli, configure, write):
    shop = confined_shop
    month = f"{datetime.now(UTC).replace(day=1) - timedelta(days=1):%Y-%m}"
    shop.stripe.add_payment("pi_1001", 10_000, "usd")
    assert cli("orders", "import", write("orders.jsonl", documents.order(email="ann@example.com"))).code == 0
    auto, reviewed = shop.propose(proposal(summary="Ann's own words")), shop.propose(proposal("b"))
    assert shop.command(reviewed, "approve", note="Fine") is None
    assert [shop.pay(verdict).status for verdict in (auto, reviewed)] == ["succeeded", "succeeded"]
    drawn(shop, auto)
    shop.sql("DELETE FROM ledger.bookings")
    assert cli("rebuild", "--json").json["repaired"] == 1
    digest = cli("close", month, "--json").json["digest"]
    for command in ("sync --all", "audit draw", f"audit judge {auto.refund_id} --right --as admin"):
        assert cli(*command.split()).code == 0, command
    assert "Ann's own words" in cli("status", auto.refund_id).out

    configure(database_url=roles.finance)
    assert cli("balance", "1001", "--json").json["refunded"] == 10_000
    assert cli("verify", "--digest", digest, "--json").json["ok"]
    for command in ("replay 1001", "journal", "export", "refunds list", f"status {auto.refund_id}"):
        run = cli(*command.split())
        assert run.code == 0 and auto.refund_id in run.out, command
        assert "Ann's own words" not in run.out and "ann@example.com" not in run.out
    for command in ("metrics", "exceptions list", f"close {month} --preview", "reconcile --dry-run"):
        assert cli(*command.split()).code == 0, command
    new_order = write("new.jsonl", documents.order("1002"))
    for command in (["pause"], ["rebuild"], ["customers", "erase", "ann"], ["orders", "import", new_order]):
        run = cli(*command)
        assert run.code == 1 and "This database user may not do that" in run.err, command

    configure(database_url=roles.service)
    assert cli("customers", "erase", "ann", "--json").json["erased"] == 3


def test_the_console_and_the_guardrails_work_as_the_service(confined_shop):
    shop = confined_shop
    enrol(shop.ledger, shop.settings.folder, CONSOLE, "console")
    handed_off(shop, "1002")
    shop.add_order()
    verdict = shop.propose(proposal("b"))
    with ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        stack.enter_context(hosted(running_web(shop.settings, listener)))
        visitor = Site(f"http://127.0.0.1:{listener.getsockname()[1]}", shop, stack).sign_in()

        assert visitor.submit(f"/claims/{verdict.refund_id}").status_code == 200
        assert shop.sql("SELECT subject_id, name FROM ledger.claims") == [(verdict.refund_id, "admin")]
        visitor.submit("/sign-out")
        assert not visitor.is_signed_in

"""A real `pg_dump`, restored after Stripe has paid, by the procedure in the manual."""

import re
import shlex
import subprocess
from itertools import chain
from textwrap import dedent

import psycopg
import pytest

from ledger.domain.common.errors import Refused, Unavailable
from ledger.store.connection import connect
from refund_ledger.client import SyncRefundClient
from refund_ledger.providers.stripe.simulator import Fault
from refund_ledger.sandbox.servers import free_port
from refund_ledger.sandbox.servers.account import Account
from refund_ledger.sandbox.servers.programs import postgres_programs
from refund_ledger.wiring import running_worker
from tests.support import documents
from tests.support.documents import gift_card, proposal
from tests.support.hosting import hosted
from tests.support.roles import ROOT, shell
from tests.support.servers import new_namespace
from tests.support.waiting import until

PROTECTIONS = """
    SELECT relname, relowner, ARRAY(SELECT unnest(relacl)::text ORDER BY 1), tgname, tgenabled
    FROM pg_class LEFT JOIN pg_trigger ON tgrelid = pg_class.oid AND NOT tgisinternal
    WHERE relnamespace = 'ledger'::regnamespace AND relkind = 'r' ORDER BY relname, tgname
"""


@pytest.fixture
def backup(shop, configure, tmp_path):
    """Takes a backup, and returns the function that restores it."""
    configure(temporal_address=f"127.0.0.1:{free_port()}")
    shop.key()

    def take():
        [(version,)] = shop.sql("SHOW server_version_num")
        programs = postgres_programs(Account(), int(version) // 10_000)
        dump, url = tmp_path / "backup.dump", shop.settings.database
        subprocess.run([programs / "pg_dump", "--format=custom", f"--file={dump}", url], check=True)

        def restore():
            shop.sql("DROP SCHEMA ledger CASCADE")
            subprocess.run([programs / "pg_restore", "--exit-on-error", f"--dbname={url}", dump], check=True)

        return restore

    return take


def recover_and_resume(cli):
    assert cli("recover").code == 0
    assert cli("resume").code == 0


def test_a_refund_that_was_paid_after_the_backup_is_found_not_paid_again(shop, cli, backup):
    shop.add_order()
    verdict = shop.propose(proposal())
    restore = backup()
    shop.pay(verdict)
    shop.clock.skip(hours=30)
    shop.stripe.prune_keys()

    restore()
    assert shop.now(verdict).status == "approved"
    recover_and_resume(cli)

    assert shop.now(verdict).status == "succeeded"
    assert shop.pay(verdict).status == "succeeded"
    assert shop.at_stripe() == [3000]


def test_a_refund_that_the_backup_never_knew_sends_the_order_to_a_person(shop, cli, backup):
    shop.add_order(prices=[2000], quantity=2)
    restore = backup()
    shop.pay(shop.propose(proposal()))

    restore()
    recover_and_resume(cli)

    assert shop.exceptions() == ["unrecognised_refund"]
    assert "unrecognised_refund" in shop.propose(proposal("a", "asked again")).reasons
    assert shop.at_stripe() == [2000]


def test_even_without_the_procedure_a_repeat_is_recalled_before_it_is_sent(shop, backup):
    shop.add_order(prices=[2000], quantity=2)
    restore = backup()
    shop.pay(shop.propose(proposal()))

    restore()
    verdict = shop.propose(proposal("a", "asked again"))

    assert (verdict.tier, shop.pay(verdict).status) == ("auto", "awaiting_review")
    assert shop.at_stripe() == [2000]


def test_a_send_that_the_backup_lacks_still_counts_as_a_send(shop, cli, backup):
    shop.add_order()
    verdict = shop.propose(proposal())
    restore = backup()
    shop.stripe.inject(Fault.STORE_500, Fault.REFUSE_UNSTORED)
    shop.pay(verdict)

    restore()
    recover_and_resume(cli)

    assert shop.command(verdict, "cancel") == "already_sent"
    assert (shop.pay(verdict).status, shop.balance().held) == ("unknown", 3000)


def test_an_open_manual_leg_goes_to_a_person_who_says_whether_it_was_paid(shop, cli, backup):
    shop.add_order(payments=[gift_card(10_000)])
    verdict = shop.pay(shop.propose(proposal()))

    backup()()
    recover_and_resume(cli)

    assert (shop.pay(verdict).status, shop.queue(verdict)) == ("unknown", "stuck")
    assert cli("payouts", "list", "--json").json == []
    assert shop.command(verdict, "resolve", outcome="paid", reference="gc-9") is None


def test_payouts_stay_paused_until_stripe_has_been_read(shop, cli, monkeypatch):
    shop.add_order()
    shop.propose(proposal())
    shop.stripe.inject_on_reads(Fault.DROP_REQUEST)

    assert (cli("recover").code, cli("resume").code) == (1, 1)
    monkeypatch.delenv("REFUND_LEDGER_STRIPE_API_KEY")
    assert (cli("recover").code, cli("resume").code) == (1, 1)
    assert shop.ledger.admin.state().paused


def test_an_account_that_cannot_be_read_holds_up_recovery_until_the_operator_says(shop, cli):
    shop.add_order()
    shop.stripe.inject_on_reads(Fault.UNAUTHORIZED, Fault.UNAUTHORIZED)

    assert cli("recover").code == 1
    assert (cli("recover", "--even-if-unread").code, cli("resume").code) == (0, 0)
    assert "could not be read" in str(
        shop.sql("SELECT data FROM ledger.events WHERE name = 'RecoveryFinished'")
    )


def test_a_cancellation_that_the_backup_lacks_can_be_made_again(shop, cli, backup):
    shop.add_order()
    verdict = shop.propose(proposal())
    restore = backup()
    shop.command(verdict, "cancel")

    restore()
    cli("recover")
    assert shop.command(verdict, "resolve", outcome="halt") is None
    cli("resume")

    shop.pay(verdict)
    assert (shop.at_stripe(), shop.queue(verdict)) == ([], "stuck")


def test_a_review_that_was_approved_and_failed_after_the_backup_is_owed(shop, cli, backup):
    shop.add_order()
    verdict = shop.propose(proposal("b"))
    restore = backup()
    shop.command(verdict, "approve")
    shop.stripe.inject(Fault.FAIL)
    shop.pay(verdict)

    restore()
    recover_and_resume(cli)

    assert (shop.queue(verdict), shop.command(verdict, "reject")) == ("owed", "wrong_status")


def test_a_workflow_that_saw_more_than_the_backup_follows_the_ledger(shop, backup, client):
    shop.add_order()
    verdict = client.propose(proposal("b"))
    restore = backup()
    for forgery in "abcde":
        with pytest.raises(Refused):
            client.decide(verdict, forgery)

    restore()
    client.approve(verdict, shop.key())

    until(lambda: shop.at_stripe() == [7000])


def runbook(heading):
    """The commands under a heading, as a list for each step that has any."""
    page = (ROOT / "docs/guides/operator/runbook.md").read_text()
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return [dedent(block).strip().splitlines() for block in re.findall(r"```sh\n(.*?)```", section, re.S)]


@pytest.fixture
def follow(roles, cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)

    def run(*steps):
        for line in chain(*steps):
            variables, ours, arguments = line.partition("refund-ledger ")
            if not ours:
                shell(line, roles.owner, OWNER_URL=roles.owner)
                continue
            with monkeypatch.context() as patch:
                for variable in shlex.split(variables.replace("$OWNER_URL", roles.owner)):
                    patch.setenv(*variable.split("=", 1))
                done = cli(*shlex.split(arguments))
            assert done.code == 0, (line, done)

    return run


def test_the_runbooks_own_commands_restore_a_deployment_and_nothing_is_paid_twice(
    confined_shop, roles, follow, temporal_address, configure, write
):
    shop = confined_shop
    settings = configure(
        temporal_address=temporal_address, temporal_namespace=new_namespace(temporal_address)
    )
    set_aside, restore, recover, catch_up, resume, clean_up = runbook("Restoring a backup")
    for order_id in ("1001", "1002", "1003"):
        shop.add_order(order_id)
    key, late = shop.key(), proposal(order_id="1004", customer_id="bob")
    approved, waiting, unpaid = (
        shop.propose(proposal(line, f"ask-{order_id}", order_id))
        for line, order_id in (("a", "1001"), ("b", "1002"), ("a", "1003"))
    )
    protections = shop.sql(PROTECTIONS)
    follow(*runbook("Taking a backup"))

    write("newer-orders.jsonl", documents.order("1004", "bob"))
    shop.add_order("1004", "bob")
    assert shop.command(waiting, "approve", key=key) is None
    assert {shop.pay(verdict).status for verdict in (approved, waiting, shop.propose(late))} == {"succeeded"}
    # With its keys gone, Stripe would pay a repeated request again.
    shop.clock.skip(hours=30)
    shop.stripe.prune_keys()
    shop.clock.skip(hours=-30)

    follow(set_aside, restore)
    assert [shop.now(verdict).status for verdict in (approved, waiting)] == ["approved", "awaiting_review"]
    assert shop.sql(PROTECTIONS) == protections
    follow(recover, catch_up)
    with hosted(running_worker(settings)), SyncRefundClient() as client:
        follow(resume, clean_up)
        until(lambda: {shop.now(each).status for each in (approved, waiting, unpaid)} == {"succeeded"})
        assert client.propose(late | {"request_id": "asked again"}).tier != "auto"

    paid = [shop.at_stripe(f"pi_{order_id}") for order_id in ("1001", "1002", "1003", "1004")]
    assert paid == [[3000], [7000], [3000], [3000]]
    assert shop.stripe.requests["POST"] == 4
    assert shop.exceptions() == ["approval_missing", "unrecognised_refund"]
    with pytest.raises(Unavailable, match="permission denied"):
        shop.sql("DELETE FROM ledger.events")
    with connect(roles.owner) as owner, pytest.raises(psycopg.Error, match="append-only"):
        owner.execute("DELETE FROM ledger.events")

"""Order 1001 or its customer is damaged, and order 1002 must not notice."""

import json
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta

import httpx2
import pytest

from activities.notifier import Notifier
from activities.shop_orders import record_listed
from ledger.autonomy import audits
from ledger.domain.common.errors import Unreadable
from ledger.domain.orders.order_format import parse_order
from ledger.finance import closing
from refund_ledger.monitoring.gauges import LedgerGauges
from refund_ledger.wiring import running_worker
from tests.console.visitors import asked, handed_off, listed
from tests.support.documents import POLICY, gift_card, order, proposal
from tests.support.hosting import hosted
from tests.support.waiting import until
from tests.tools.conftest import Chat

ORDER, CUSTOMER, PAST = "order:1001", "customer:customer-1001", "past:1001"
BY_HAND = {"order": {"payments": [gift_card(10_000)]}}


@contextmanager
def damaged(shop, stream=ORDER, change="data = 'junk'", events="true"):
    """Mended afterwards, as the runbook says."""

    def rewrite(statement, *parameters):
        with shop.ledger.store.connection() as connection, connection.transaction():
            connection.execute("ALTER TABLE ledger.events DISABLE TRIGGER append_only")
            connection.execute(statement, parameters)
            connection.execute("ALTER TABLE ledger.events ENABLE ALWAYS TRIGGER append_only")

    [(kept,)] = shop.sql("SELECT json_agg(events)::text FROM ledger.events WHERE stream = %s", stream)
    verb = f"UPDATE ledger.events SET {change}" if change else "DELETE FROM ledger.events"
    rewrite(f"{verb} WHERE stream = %s AND {events}", stream)
    yield
    rewrite(
        "INSERT INTO ledger.events SELECT * FROM json_populate_recordset(NULL::ledger.events, %s)"
        " ON CONFLICT (stream, version) DO UPDATE SET name = excluded.name, data = excluded.data",
        kept,
    )


def alarm(shop):
    gauges = {each.name: each.samples[0].value for each in LedgerGauges(shop.ledger.store).collect()}
    return gauges["refund_ledger_unreadable_streams"]


def both(shop, **how):
    return [asked(shop, order_id, **how) for order_id in ("1001", "1002")]


def is_incomplete(run, stream=ORDER):
    return run.code == 1 and f"The stream {stream} cannot be read" in run.err


def test_each_kind_of_damage_is_named_and_alerts_until_it_is_mended(shop, cli):
    for verdict in both(shop, lines="a", **BY_HAND):
        shop.pay(verdict)

    for change, events, why in [
        ("data = 'junk'", "version = 2", "RefundProposed is malformed"),
        ("data = '{}'", "version = 2", "RefundProposed is malformed"),
        ("name = 'FromTheFuture'", "version = 2", "newer release"),
        ("data = replace(data, 'rf_', 'xx_')", "version = 3", "do not follow from one another"),
        (None, "version = 3", "event 3 is missing"),
    ]:
        with damaged(shop, ORDER, change, events):
            run = cli("payouts", "list", "--json")
            assert is_incomplete(run)
            assert why in run.err
            assert [row["order_id"] for row in json.loads(run.out)] == ["1002"]
            shop.ledger.store.read_again()
            assert alarm(shop) == 1
        shop.ledger.store.read_again()
        assert alarm(shop) == 0


def test_commands_that_walk_orders_do_the_rest_and_say_what_they_left_out(shop, cli, write):
    both(shop)
    for order_id in ("1001", "1002"):
        shop.ledger.exceptions.raise_once(order_id, "order_changed", "it", "It changed.")
    orders = write("orders.jsonl", order("1001", "customer-1001"), order("1003"))
    policy = write("policy.toml", POLICY)

    with damaged(shop):
        for command, sign in [
            (["review", "list"], "1002"),
            (["balance", "--all"], "1002"),
            (["balance", "--all", "--at", "2100-01-01T00:00:00Z"], "1002"),
            (["replay", "--all"], "order:1002"),
            (["exceptions", "list"], "1002"),
            (["policy", "backtest", policy, "--json"], '"proposals": 1'),
            (["metrics"], "USD"),
            (["orders", "import", orders, "--skip-invalid", "--dry-run"], "1 new"),
            (["orders", "import", orders, "--skip-invalid"], "1 new"),
        ]:
            run = cli(*command)
            assert is_incomplete(run), (command, run)
            assert sign in run.out, command
        assert ORDER in cli("rebuild").out + cli("rebuild").err
        assert '"data": "junk"' in cli("export", "1001").out


def test_sync_reads_the_other_orders_and_keeps_this_one_for_later(shop, cli):
    both(shop)
    for payment in ("pi_1001", "pi_1002"):
        shop.stripe.refund_in_dashboard(payment, 500)

    with damaged(shop):
        assert is_incomplete(cli("sync"))
        assert shop.balance("1002").refundable == 2_500
    assert cli("sync").code == 0
    assert shop.balance("1001").refundable == 2_500


def test_a_shops_list_of_orders_is_recorded_past_it(shop):
    shop.add_order()
    skipped = shop.ledger.store.skipping()

    with damaged(shop):
        record_listed(shop.ledger, "Shop", map(parse_order, [order("1001"), order("1002")]), skipped)

    assert (list(skipped.streams), shop.events("order:1002")) == ([ORDER], ["OrderRecorded"])


def test_a_restore_is_not_finished_while_an_open_refund_could_not_be_doubted(shop, cli):
    _, sound = both(shop, lines="a")

    with damaged(shop):
        assert is_incomplete(cli("recover", "--even-if-unread"))
        assert shop.now(sound).status == "unknown"
        assert cli("resume").code == 1


@pytest.mark.parametrize("how", [{}, BY_HAND], ids=["by a worker", "by hand"])
def test_nothing_is_paid_for_a_customer_who_cannot_be_read(shop, how):
    held, sound = both(shop, lines="a", **how)
    shop.propose(proposal(order_id="none", customer_id="customer-1001"))

    with damaged(shop, CUSTOMER):
        with pytest.raises(Unreadable, match=CUSTOMER):
            shop.pay(held)
        paid = shop.pay(sound).status
        assert (shop.now(held).status, shop.at_stripe()) == ("approved", [] if how else [3_000])
    assert shop.pay(held).status == paid != "approved"


def test_commands_that_walk_customers_do_the_rest(shop, cli):
    for verdict in both(shop, lines="a", **BY_HAND):
        shop.pay(verdict)
        Chat(shop, f"customer-{verdict.order_id}")("escalate", intent="refund")

    with damaged(shop, CUSTOMER):
        for command in (["cases", "list"], ["cases", "export"], ["payouts", "list"]):
            run = cli(*command)
            assert is_incomplete(run, CUSTOMER), command
            assert "customer-1002" in run.out
        assert "customer-1001" not in run.out


def test_the_books_refuse_or_say_so_and_reconciling_goes_on(shop, cli):
    for verdict in both(shop, lines="a"):
        shop.pay(verdict)
    shop.sql("UPDATE ledger.transfers SET amount = 1")
    month = f"{shop.clock():%Y-%m}"

    with damaged(shop):
        assert is_incomplete(cli("reconcile", "--month", month))
        assert [row.order_id for row in shop.ledger.exceptions.find()] == ["1002"]
        assert ORDER in cli("reconciliations", "--json").out
        assert is_incomplete(cli("close", month, "--preview"))
        journal = cli("journal", "--month", month)
        assert is_incomplete(journal)
        assert "1002" not in journal.out
        shop.clock.skip(days=32)
        with pytest.raises(Unreadable):
            closing.close(shop.ledger.store, month)
    shop.sql("UPDATE ledger.transfers SET amount = 3000")
    assert cli("verify").code == 0
    assert closing.close(shop.ledger.store, month).figures["USD"].paid == 6_000


def test_an_orders_past_decisions_hold_up_its_books_and_payouts_as_its_own_stream_does(shop, cli):
    shop.ledger.admin.publish(f"shadow = true\n{POLICY}")
    card = {"provider": "stripe", "reference": "pi_1001", "captured": 1_000}
    shop.add_order(payments=[gift_card(9_000), card])
    shop.propose(proposal("b"))
    shop.ledger.admin.publish(POLICY)
    shop.pay(shop.propose(proposal("a")))
    assert len(cli("payouts", "list", "--json").json) == 1
    shop.catch_up()
    shop.stripe.open_dispute("pi_1001")
    month = f"{shop.clock():%Y-%m}"

    with damaged(shop, PAST):
        assert is_incomplete(cli("sync"), PAST)
        assert not shop.ledger.orders.get("1001").disputes
        for command in (["close", month, "--preview"], ["journal", "--month", month], ["payouts", "list"]):
            assert is_incomplete(cli(*command), PAST), command
        shop.clock.skip(days=32)
        with pytest.raises(Unreadable):
            closing.close(shop.ledger.store, month)


def test_a_worker_pays_the_rest_and_takes_the_order_up_once_it_is_mended(shop, namespace, configure):
    both(shop, lines="a")

    with ExitStack() as running:
        with damaged(shop):
            running.enter_context(hosted(running_worker(configure(sweep_seconds=1))))
            until(
                lambda: alarm(shop) and shop.at_stripe("pi_1002") and shop.sql("TABLE ledger.last_runs"), 60
            )
            assert shop.at_stripe("pi_1001") == []
        until(lambda: shop.at_stripe("pi_1001") and not alarm(shop), 60)


def test_slack_shows_the_next_refund(shop, desk):
    both(shop)

    with damaged(shop):
        with pytest.raises(Unreadable):
            desk.catch_up()
        assert "1002" in str(desk.message)


def test_verify_finds_one_that_nobody_has_met(shop, cli):
    shop.add_order()

    with damaged(shop):
        assert (alarm(shop), cli("verify").code, alarm(shop)) == (0, 1, 1)


def test_the_other_refunds_are_drawn_for_audit(shop):
    for verdict in both(shop, lines="a"):
        shop.pay(verdict)
    skipped = shop.ledger.store.skipping()

    with damaged(shop):
        audits.draw(shop.ledger, skipping=skipped)

    assert list(skipped.streams) == [ORDER]
    assert [each.order_id for each in audits.waiting(shop.ledger.store)] == ["1002"]


def test_a_notification_that_needs_it_waits_and_the_next_is_sent(shop):
    both(shop)
    sent = []
    shop_end = httpx2.MockTransport(lambda request: sent.append(request.read()) or httpx2.Response(200))
    notifier = Notifier(
        shop.ledger.store,
        httpx2.Client(transport=shop_end),
        "http://shop.invalid",
        "whsec_" + "a" * 40,
        timedelta(hours=1),
        lambda kind, data: {"total": shop.ledger.orders.get(data["order_id"]).order.total},
    )

    with damaged(shop):
        for _ in shop.sql("SELECT 1 FROM ledger.notifications"):
            with suppress(Unreadable):
                notifier.deliver_next()

    assert {json.loads(body)["data"]["order_id"] for body in sent} == {"1002"}
    assert shop.sql("SELECT DISTINCT body::json -> 'data' ->> 'order_id' FROM ledger.notifications") == [
        ("1001",)
    ]


def test_the_console_and_the_hosts_list_show_the_rest(shop, site):
    broken, sound = both(shop)
    handed_off(shop, "1003")
    visitor, host = site.sign_in(), {"Authorization": f"Bearer {shop.key('host').host_token()}"}

    with damaged(shop), damaged(shop, "customer:customer-1003"):
        queue = visitor.get("/queues/review")
        assert listed(queue) == [broken.refund_id, sound.refund_id]
        assert queue.text.count("Do not pay it") == 1
        for path in ("/queues/handoffs", "/search?q=customer-1002", "/finance", "/dashboard", "/connections"):
            page = visitor.get(path, follow_redirects=True)
            assert (page.status_code, "order 1001</bdi>" in page.text) == (200, True), path
        assert "unreadable" in visitor.get("/cases.csv").text
        assert visitor.get(f"/refunds/{broken.refund_id}").status_code == 503
        assert visitor.get(f"/finance/journal?month={shop.clock():%Y-%m}").status_code == 503

        first = visitor.get(f"{site.url}/v1/refunds?limit=1", headers=host).json()
        second = visitor.get(f"{site.url}/v1/refunds?after={first['next']}", headers=host).json()
        assert (first["data"], first["unreadable"]) == ([], [broken.refund_id])
        assert [each["refund_id"] for each in second["data"]] == [sound.refund_id]


def test_its_customer_gets_no_verdict_and_can_reach_a_person(shop):
    shop.add_order()
    chat = Chat(shop)

    with damaged(shop):
        assert chat.ask()["error"] == "unavailable"
        assert chat("escalate", intent="refund", order_id="1001")["case_id"]

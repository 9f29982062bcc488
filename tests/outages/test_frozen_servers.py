"""The servers are shared with other tests, so it is a proxy in front of them that freezes.

Nothing here is timed. A call that would hang runs into its client's own timeout, and fails the test.
"""

import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from urllib.parse import urlsplit

import httpx2
import psycopg
import pytest

from activities.payout import Payer
from activities.waking import wake
from ledger.domain.common.errors import Unavailable
from ledger.store.connection import CommitUnknown, DatabaseDown, connect, liveness
from ledger.store.store import Store
from ledger.tokens import Session
from refund_ledger.monitoring.health import Health
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.wiring import running_worker
from tests.console.visitors import asked
from tests.support.documents import proposal
from tests.support.freezing import Freezer
from tests.support.hosting import hosted
from tests.support.waiting import until

TOOL = "/v1/tools/propose_refund"
ASKED = {"order_id": "1001", "reason": "damaged", "items": [{"line_id": "a", "quantity": 1}]}


@pytest.fixture
def front(shop):
    """A freezer for PostgreSQL. Its `url` leads through it to the shop's database."""
    server = urlsplit(shop.settings.database)
    with closing(Freezer(server.hostname, server.port)) as freezer:
        freezer.url = shop.settings.database.replace(
            f"{server.hostname}:{server.port}", f"127.0.0.1:{freezer.port}"
        )
        yield freezer


@pytest.fixture
def store(shop, front):
    with closing(Store(front.url, shop.settings.providers, traits=shop.settings.traits)) as store:
        with store.read() as transaction:
            assert transaction.context
        yield store


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(liveness, "ASK_EVERY_SECONDS", 0.05)
    monkeypatch.setattr(liveness, "GIVE_UP_SECONDS", 0.3)


def ask(store, query="SELECT true"):
    with store.connection() as connection:
        return connection.execute(query).fetchall()


def answers(store):
    with suppress(Unavailable):
        return ask(store)


def credentials(shop):
    key = shop.key("host")
    tokens = key.mint_session(Session(customer_id="ann", conversation_id="chat")), key.host_token()
    return [{"Authorization": f"Bearer {token}"} for token in tokens]


def test_every_door_answers_503_and_the_worker_pays_after_the_thaw(shop, namespace, front, serve, configure):
    shop.add_order()
    session, host = credentials(shop)
    site = serve(database_url=front.url, temporal_address=namespace.temporal_address)
    visitor = site.sign_in()
    doors = [
        ("POST", TOOL, {"headers": session, "json": ASKED}),
        ("POST", "/mcp", {"headers": session, "json": {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}}),
        ("POST", "/v1/refunds", {"headers": host, "json": proposal()}),
        ("GET", "/v1/refunds", {"headers": host}),
        ("GET", "/console/queues/review", {}),
        ("GET", "/readyz", {}),
    ]

    def knock(door):
        method, path, more = door
        return visitor.request(method, site.url + path, **more).status_code

    with hosted(running_worker(configure(sweep_seconds=1))), ThreadPoolExecutor(90) as crowd:
        with front.frozen():
            # More callers than the server has connections or threads.
            assert set(crowd.map(knock, doors * 15)) == {503}
            assert knock(("GET", "/healthz", {})) == 200

        until(lambda: knock(doors[0]) == 200)
        until(lambda: shop.at_stripe() == [3_000], 60)
        until(lambda: knock(doors[-1]) == 200)


def test_a_claim_whose_commit_is_not_answered_is_not_sent_and_is_paid_once(shop, front, store, impatient):
    verdict = asked(shop, lines="a")
    view = shop.ledger.refunds.get(verdict.refund_id)

    with front.frozen(at=b"PayoutClaimed"), pytest.raises(CommitUnknown, match="may have been saved"):
        Payer(store, shop.providers).attempt(view.state, verdict.refund_id, view.context)

    assert shop.at_stripe() == []
    until(lambda: answers(store))
    assert (shop.pay(verdict).status, shop.at_stripe()) == ("succeeded", [3_000])


def test_a_connection_that_is_dropped_in_silence_is_replaced(front, store, impatient):
    front.drop_connections()

    with pytest.raises(DatabaseDown, match="stopped answering") as stopped:
        store.write(lambda transaction: transaction.lock_administration())

    assert not isinstance(stopped.value, CommitUnknown)
    assert until(lambda: answers(store)) == [(True,)]


def test_a_connection_of_its_own_has_the_deadline_too(front, impatient):
    with connect(front.url) as connection:
        front.drop_connections()
        with pytest.raises(psycopg.OperationalError, match="stopped answering"):
            connection.execute("SELECT")


def test_long_work_and_a_wait_behind_a_pause_are_not_cut_off(shop, store, impatient):
    shop.add_order()

    with ThreadPoolExecutor() as pool, shop.ledger.store.connection() as other, other.transaction():
        other.execute("SELECT pg_advisory_xact_lock(hashtextextended('admin', 0))")
        waiting = pool.submit(store.change, "1001", lambda state, context: [])
        assert ask(store, "SELECT true FROM pg_sleep(1.2)") == [(True,)]
        assert not waiting.done()

    assert waiting.result().state.order.order_id == "1001"


@pytest.fixture
def collected():
    """The SDK leaves a cancelled future, which logs when collected. That can break 3.11's parser."""
    yield
    gc.collect()


async def test_with_temporal_frozen_verdicts_come_and_nothing_waits_for_ever(
    collected, shop, namespace, serve, configure, monkeypatch
):
    monkeypatch.setattr("activities.waking.DEADLINE_SECONDS", 1)
    shop.add_order()
    shop.add_order("1003", "bob")
    waiting, (session, host) = asked(shop, "1002"), credentials(shop)
    address = namespace.temporal_address.split(":")

    with closing(Freezer(address[0], int(address[1]))) as front:
        site = serve(temporal_address=f"127.0.0.1:{front.port}")
        visitor, client, health = site.sign_in(), await connect_temporal(configure()), Health()
        health.started(shop.ledger.store, client)
        async with httpx2.AsyncClient(base_url=site.url, timeout=30, verify=False) as http:
            await http.post("/v1/refunds", headers=host, json=proposal("b", None, "1003", "bob"))
            monkeypatch.setattr("refund_ledger.web.console.decisions.ANSWER_SECONDS", 1)
            with front.frozen():
                tool, route, console, woken, problems = await asyncio.gather(
                    http.post(TOOL, headers=session, json=ASKED),
                    http.post("/v1/refunds", headers=host, json=proposal("a", None, "1002", "customer-1002")),
                    asyncio.to_thread(visitor.decide, waiting, "approve"),
                    wake(client, waiting.refund_id, waiting.workflow_id, True),
                    health.why_not_ready(),
                    return_exceptions=True,
                )

        assert (tool.json()["status"], route.status_code) == ("approved", 200)
        assert console.startswith("Not confirmed")
        assert isinstance(woken, Unavailable)
        assert problems
        await wake(client, waiting.refund_id, waiting.workflow_id, True)

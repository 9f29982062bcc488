"""With the ledger out of reach, a proposal waits."""

import psycopg
import pytest

from ledger.domain.common.errors import Unavailable
from refund_ledger.wiring import running_worker
from tests.support.agent import result_of, start
from tests.support.documents import proposal
from tests.support.waiting import eventually


@pytest.fixture
def let_connect(postgres, database):
    def switch(allowed):
        name = database.rpartition("/")[2]
        with psycopg.connect(postgres, autocommit=True) as server:
            server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS {allowed}")
            if not allowed:
                server.execute(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", [name]
                )

    return switch


async def test_a_worker_stops_during_an_outage_and_the_next_one_decides(shop, namespace, let_connect, caplog):
    shop.add_order()
    async with running_worker(namespace) as temporal:
        let_connect(False)
        handle = await start(temporal, proposal())
        await eventually(lambda: "Completing activity as failed" in caplog.text)

    let_connect(True)
    async with running_worker(namespace):
        assert (await result_of(handle))["status"] == "succeeded"
    with pytest.raises(Unavailable):
        shop.balance()
    assert shop.balance().refunded == 3000

import gc
import json
import os
import socket
from contextlib import ExitStack
from typing import NamedTuple

import pytest

from ledger.finance.verify import verify
from ledger.services.administration import set_up
from ledger.store.connection import connect
from ledger.store.migrate import migrate
from refund_ledger.cli import backend, main
from refund_ledger.client import SyncRefundClient
from refund_ledger.providers.stripe.simulator import Simulator, serve
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.sandbox.servers import Temporal
from refund_ledger.settings import Settings
from refund_ledger.wiring import running_worker
from tests.support import documents
from tests.support.hosting import hosted
from tests.support.roles import create_roles
from tests.support.servers import add_search_attributes, new_database, new_namespace, postgres_server
from tests.support.shop import Clock, Shop


def pytest_collection_finish():
    # By now the heap is mostly libraries, which every full garbage collection would walk again.
    gc.freeze()


@pytest.fixture(autouse=True, scope="session")
def no_outside_settings(tmp_path_factory):
    """A developer's own key or database must never be reached from a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.upper().startswith("REFUND_LEDGER_")]:
            patch.delenv(name)
        patch.setenv("REFUND_LEDGER_HOME", str(tmp_path_factory.mktemp("unused-home")))
        yield


@pytest.fixture(scope="session")
def postgres(tmp_path_factory):
    with postgres_server(tmp_path_factory.mktemp("postgres")) as url:
        yield url


@pytest.fixture(scope="session")
def temporal_address(tmp_path_factory):
    server = Temporal(tmp_path_factory.mktemp("temporal"), port=0, durable=False)
    try:
        server.start()
        yield server.address
    finally:
        server.destroy()


@pytest.fixture(scope="session")
def migrated(postgres):
    """Tables and no ledger, so that each copy opens one with an id of its own."""
    with new_database(postgres) as url:
        with connect(url) as connection:
            migrate(connection)
        yield url


@pytest.fixture
def database(postgres, migrated, request):
    """Empty, unless it is the shop's: copying the tables is quicker than migrating."""
    with new_database(postgres, migrated if "unverified_shop" in request.fixturenames else None) as url:
        yield url


@pytest.fixture
def configure(monkeypatch):
    def set_variables(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"REFUND_LEDGER_{name.upper()}", str(value))
        return Settings()

    return set_variables


@pytest.fixture
def open_shop(database, configure, tmp_path):
    """Migrates whatever the test's database holds, and returns a shop on it."""
    with ExitStack() as stack:

        def open_it():
            set_up(database)
            clock = Clock()
            stripe = Simulator(clock=lambda: clock().timestamp())
            settings = configure(
                home=tmp_path / "home",
                database_url=database,
                stripe_api_key="sk_test_secret",
                stripe_api_base=stack.enter_context(serve(stripe)),
                stripe_webhook_secret="whsec_secret",
                simulated=True,
                retry_seconds=0.05,
                sync_reads_per_second=1_000,
            )
            shop = Shop(settings, stripe, clock)
            stack.enter_context(shop.ledger)
            return shop

        yield open_it


@pytest.fixture
def unverified_shop(open_shop):
    shop = open_shop()
    shop.ledger.admin.publish(documents.POLICY)
    return shop


@pytest.fixture
def shop(unverified_shop):
    """Whatever a test does with it, the ledger must verify afterwards."""
    yield unverified_shop
    assert verify(unverified_shop.ledger.store).problems == []


@pytest.fixture
def roles(database):
    """The URLs of the three database roles, for a database that is still empty."""
    return create_roles(database)


@pytest.fixture
def confined_shop(roles, open_shop, configure):
    """A shop as it is deployed: the owner has migrated, and all else connects as the service."""
    set_up(roles.owner)
    opened = open_shop()
    shop = Shop(configure(database_url=roles.service), opened.stripe, opened.clock)
    with shop.ledger:
        shop.ledger.admin.publish(documents.POLICY)
        yield shop
        assert verify(shop.ledger.store).problems == []


@pytest.fixture
def namespace(shop, temporal_address, configure):
    """Settings for the shop with a Temporal namespace, and no worker yet."""
    return configure(temporal_address=temporal_address, temporal_namespace=new_namespace(temporal_address))


@pytest.fixture
def searchable(namespace):
    """Gives the namespace the ledger's search attributes. Ask for it before the worker."""
    add_search_attributes(namespace)


@pytest.fixture
def worker(namespace):
    with hosted(running_worker(namespace)):
        yield namespace


@pytest.fixture
def client(worker):
    with SyncRefundClient() as client:
        yield client


@pytest.fixture
async def temporal(worker):
    """All that an agent has: a plain Temporal client."""
    return await connect_temporal(worker)


@pytest.fixture
def web(shop):
    # It takes seconds to import, and most runs of a few tests have no use for it.
    from refund_ledger.web.app import running_web

    with socket.create_server(("127.0.0.1", 0)) as listener, hosted(running_web(Settings(), listener)):
        yield f"http://127.0.0.1:{listener.getsockname()[1]}"


@pytest.fixture(scope="session")
def missing():
    def skip_or_fail(reason):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return skip_or_fail


class Run(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    def run(*arguments):
        backend.settings.cache_clear()
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Run(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    """Saves text as it is, and anything else as JSON Lines."""

    def save(name, *contents):
        lines = [content if isinstance(content, str) else json.dumps(content) for content in contents]
        (tmp_path / name).write_text("\n".join(lines), encoding="utf-8")
        return tmp_path / name

    return save

import os
import socket
import stat
import subprocess
import sys
from contextlib import closing, suppress

import psutil
import psycopg
import pytest
from temporalio.client import Client

from refund_ledger.sandbox.servers import Postgres, ServerError, Temporal, free_port

OWNER = """
import sys
from pathlib import Path
from refund_ledger.sandbox.servers import Postgres

with Postgres(Path(sys.argv[1]), port=0) as postgres:
    print(postgres.url, flush=True)
    sys.stdin.read()
"""


@pytest.fixture
def postgres(tmp_path):
    server = Postgres(tmp_path, port=0)
    yield server
    server.destroy()


@pytest.fixture
def busy_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


def query(url, sql):
    with psycopg.connect(url) as connection:
        cursor = connection.execute(sql)
        return cursor.fetchall() if cursor.description else None


def postgres_processes(url):
    [(pid,)] = query(url, "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'")
    server = psutil.Process(pid).parent()
    return [server, *server.children()]


def alive(processes):
    living = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE and process.cmdline():
                living.append(process)
    return living


def test_postgres_keeps_its_data_and_port_through_a_stop_and_a_crash(postgres):
    postgres.start()
    url = postgres.url
    query(url, "CREATE TABLE ends (how text)")

    for end in (postgres.stop, postgres.kill):
        query(url, f"INSERT INTO ends VALUES ('{end.__name__}')")
        processes = postgres_processes(url)
        with closing(psycopg.connect(url)) as busy:
            processes.append(psutil.Process(busy.info.backend_pid))
            busy.pgconn.send_query(b"DO $$ BEGIN LOOP END LOOP; END $$")
            end()
        assert not postgres.running and alive(processes) == []
        postgres.start()

    assert query(url, "SELECT how FROM ends") == [("stop",), ("kill",)]
    with pytest.raises(psycopg.OperationalError, match="password authentication failed"):
        psycopg.connect(url, password="wrong")


def test_postgres_does_not_outlive_a_killed_owner(postgres, tmp_path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", OWNER, tmp_path], **pipes) as owner:
        url = owner.stdout.readline().strip()
        query(url, "CREATE TABLE kept AS SELECT 1")
        orphans = postgres_processes(url)
        owner.kill()

    postgres.start()

    assert alive(orphans) == []
    assert query(postgres.url, "SELECT * FROM kept") == [(1,)]


def test_postgres_gets_over_a_half_finished_initdb_and_reports_a_failed_start(postgres, tmp_path):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("refund_ledger.sandbox.servers.cluster.INITDB_SECONDS", 0.1)
        with pytest.raises(ServerError, match="could not create its data folder"):
            postgres.start()
    with postgres:
        query(postgres.url, "SELECT 1")

    (tmp_path / "postgresql/data/postgresql.conf").write_text("no_such_setting = 1")
    with pytest.raises(ServerError, match=r"(?s)stopped while starting.*no_such_setting"):
        postgres.start()
    assert not postgres.running


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs PostgreSQL as another account")
def test_root_keeps_a_closed_folder_closed_and_the_data_elsewhere(postgres, tmp_path):
    tmp_path.chmod(0o700)
    postgres.start()
    home = (tmp_path / "postgresql").resolve()

    assert postgres_processes(postgres.url)[0].username() == "nobody"
    assert stat.S_IMODE(tmp_path.stat().st_mode) == 0o700
    assert stat.S_IMODE((home / "password").stat().st_mode) == 0o600
    assert not home.is_relative_to(tmp_path)

    postgres.destroy()
    assert not home.exists() and not tmp_path.exists()


async def test_temporal_avoids_a_busy_port_and_keeps_workflows_through_a_stop_and_a_crash(
    tmp_path, busy_port
):
    with Temporal(tmp_path, port=busy_port) as temporal:
        address = temporal.address
        assert address != f"127.0.0.1:{busy_port}"

        for end in (temporal.stop, temporal.kill):
            client = await Client.connect(address)
            await client.start_workflow("Waiting", id=end.__name__, task_queue="unserved")
            [server] = [p for p in psutil.Process().children() if str(tmp_path) in " ".join(p.cmdline())]
            assert {c.laddr.ip for c in server.net_connections()} == {"127.0.0.1"}
            end()
            assert not temporal.running and alive([server]) == []
            temporal.start()

        client = await Client.connect(address)
        for workflow_id in ("stop", "kill"):
            assert (await client.get_workflow_handle(workflow_id).describe()).workflow_type == "Waiting"


def test_a_port_in_time_wait_is_free():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with socket.create_connection(("127.0.0.1", port)):
            listener.accept()[0].close()

    assert free_port(port) == port


def test_a_server_that_dies_once_while_starting_is_started_again(tmp_path, monkeypatch):
    options, launch = iter([["--no-such-option"], []]), Temporal._launch

    def launch_with_the_next(server):
        monkeypatch.setattr("refund_ledger.sandbox.servers.temporal.SETTINGS", next(options))
        return launch(server)

    monkeypatch.setattr(Temporal, "_launch", launch_with_the_next)
    with Temporal(tmp_path, port=0, durable=False) as temporal:
        assert (temporal.running, list(options)) == (True, [])

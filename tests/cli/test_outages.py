"""With something down or missing, a command says so and shows no password."""

import socket

import pytest

from refund_ledger.sandbox.servers import free_port
from tests.support.documents import proposal


@pytest.mark.parametrize("command", [["verify"], ["migrate"], ["propose", "FILE"]])
def test_postgres_down(cli, configure, write, command):
    configure(database_url=f"postgresql://ledger:hunter2@127.0.0.1:{free_port()}/ledger")

    run = cli(*(write("p.json", proposal()) if word == "FILE" else word for word in command))

    assert (run.code, "PostgreSQL is not available" in run.err, "hunter2" in run.err) == (1, True, False)


def test_postgres_that_accepts_and_never_answers(cli, configure):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        configure(database_url=f"postgresql://127.0.0.1:{mute.getsockname()[1]}/ledger")

        assert "timeout" in cli("verify").err


def test_a_malformed_url_is_not_echoed(cli, configure):
    configure(database_url="ledger:hunter2@localhost")

    run = cli("verify")

    assert (run.code, "hunter2" in run.err) == (2, False)


def test_temporal_down(shop, cli, configure, write):
    configure(temporal_address=f"127.0.0.1:{free_port()}")

    run = cli("propose", write("p.json", proposal()))

    assert (run.code, "Temporal is not available" in run.err) == (1, True)


def test_no_stack_and_no_settings(cli):
    assert "refund-ledger up" in cli("verify").err


def test_a_bad_setting_is_named(cli, monkeypatch):
    monkeypatch.setenv("REFUND_LEDGER_SYNC_SECONDS", "often")

    assert "REFUND_LEDGER_SYNC_SECONDS" in cli("verify").err

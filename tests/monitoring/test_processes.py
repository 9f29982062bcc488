"""A service from its start to its end, as a supervisor sees it."""

import asyncio
import json
import os
import subprocess
import threading

import httpx2
import pytest
from temporalio.bridge.worker import Worker as CoreWorker

from refund_ledger.client import SyncRefundClient
from refund_ledger.monitoring.endpoints import create_monitor
from refund_ledger.monitoring.health import Health
from refund_ledger.wiring import running_worker
from tests.support.documents import proposal
from tests.support.stack import COMMAND
from tests.support.waiting import until

WORDS = "My daughter Philippa dropped it"


def test_sigterm_during_a_send(shop, namespace, tmp_path):
    shop.add_order()
    sending, answer = threading.Event(), threading.Event()

    def hold_the_send(method):
        if method == "POST":
            sending.set()
            answer.wait(30)

    shop.stripe.choose_fault = hold_the_send
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen(
            [*COMMAND, "worker", "--monitor", "127.0.0.1:0"],
            env=os.environ
            | {"REFUND_LEDGER_LOG_FORMAT": "JSON", "REFUND_LEDGER_LOG_LEVEL": "debug"}
            | {"REFUND_LEDGER_SIMULATED": "false"},
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        ) as worker,
    ):
        try:
            assert "running" in worker.stdout.readline()
            with httpx2.Client(base_url=worker.stdout.readline().split()[-1]) as monitor:
                with SyncRefundClient() as client:
                    verdict = client.propose(proposal(customer_message=WORDS))
                assert sending.wait(30) and monitor.get("/readyz").status_code == 200
                until(lambda: "sweeper_last_run" in monitor.get("/metrics").text)

                worker.terminate()

                until(lambda: monitor.get("/readyz").json()["problems"] == ["The process is stopping."])
                assert monitor.get("/healthz").status_code == 200
                metrics = monitor.get("/metrics").text
            answer.set()
            assert worker.wait(30) == 0
        finally:
            answer.set()
            worker.kill()

    assert (shop.now(verdict).status, shop.stripe.requests["POST"]) == ("succeeded", 1)
    assert 'verdicts_total{tier="auto"} 1.0' in metrics and "verdict_seconds_count 1.0" in metrics
    text = (tmp_path / "log").read_text()
    lines = [line for line in map(json.loads, text.splitlines()) if line["level"] == "INFO"]
    assert [line.get("status") or f"sent: {line['outcome']}" for line in lines] == [
        "approved",
        "executing",
        "sent: succeeded",
        "succeeded",
    ]
    assert {(line["refund_id"], line["order_id"], line["workflow_id"]) for line in lines} == {
        (verdict.refund_id, "1001", verdict.workflow_id)
    }
    assert [secret for secret in (WORDS, "sk_test", "http://") if secret in text] == []


async def test_a_worker_whose_poller_dies_is_not_alive_and_ends(namespace, monkeypatch):
    health, poll, broken = Health(), CoreWorker.poll_workflow_activation, asyncio.Event()

    async def fail_once(core):
        monkeypatch.setattr(CoreWorker, "poll_workflow_activation", poll)
        await broken.wait()
        raise RuntimeError("Poll failure")

    async def work():
        async with running_worker(namespace, health=health):
            assert await health.why_not_ready() == []
            broken.set()
            await asyncio.Event().wait()

    monkeypatch.setattr(CoreWorker, "poll_workflow_activation", fail_once)

    with pytest.raises(RuntimeError, match="worker failed"):
        await asyncio.wait_for(asyncio.create_task(work()), 30)

    async with httpx2.AsyncClient(transport=httpx2.ASGITransport(create_monitor(health))) as monitor:
        assert (await monitor.get("http://monitor/healthz")).status_code == 503


def test_the_public_port_has_probes_and_no_metrics(web):
    statuses = [httpx2.get(f"{web}/{path}").status_code for path in ("healthz", "readyz", "metrics")]

    assert statuses == [200, 200, 404]

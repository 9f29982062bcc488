"""Saves a history of each workflow path. Run by pytest, by name; histories that exist are never replaced.

Each version of the workflows has a folder of its own, named for the schema and a digest of their code.

Usage: pytest tests/campaigns/record_histories.py
"""

import hashlib
import json
import socket
from importlib.resources import files
from pathlib import Path
from unittest.mock import patch

import pytest
from temporalio.client import WorkflowExecutionStatus
from temporalio.exceptions import ApplicationError

from activities.payout import Payer
from refund_ledger.client import RefundClient
from refund_ledger.providers.stripe.simulator import Fault
from refund_ledger.sandbox.servers import temporal as temporal_server
from tests.support.agent import result_of, start, verdict_for
from tests.support.documents import POLICY, gift_card, proposal
from tests.support.waiting import eventually


def version():
    schema = max(file.name for file in (files("ledger.store") / "migrations").iterdir())[:4]
    code = b"".join(path.read_bytes() for path in sorted(files("workflows").glob("*.py")))
    return f"schema-{schema}-{hashlib.sha256(code).hexdigest()[:6]}"


FOLDER = Path(__file__).parents[1] / "workflows" / "histories" / version()


@pytest.fixture(scope="module")
def temporal_address(tmp_path_factory):
    """It suggests continue-as-new early, so that the history which shows it is a small file."""
    settings = [
        *temporal_server.SETTINGS,
        "--dynamic-config-value=limit.historyCount.suggestContinueAsNew=100",
    ]
    server = temporal_server.Temporal(tmp_path_factory.mktemp("temporal"), port=0, durable=False)
    try:
        with patch.object(temporal_server, "SETTINGS", settings):
            server.start()
        yield server.address
    finally:
        server.destroy()


async def auto(shop, temporal):
    return (await verdict_for(temporal, proposal()))[0]


async def blocked(shop, temporal):
    return await start(temporal, {"amuont": 1})


async def repeat(shop, temporal):
    await verdict_for(temporal, proposal("b"))
    return await start(temporal, proposal("b"))


async def still_waiting(shop, temporal):
    return (await verdict_for(temporal, proposal("b")))[0]


async def approved_by_signal(shop, temporal):
    handle, verdict = await verdict_for(temporal, proposal("b"))
    await handle.signal("review", {"token": "forged"})
    await handle.signal("review", {"token": shop.token(verdict)})
    return handle


async def rejected_by_update(shop, temporal):
    handle, verdict = await verdict_for(temporal, proposal("b"))
    await handle.execute_update("decide", {"token": shop.token(verdict, "reject")})
    return handle


async def reminded_and_expired(shop, temporal):
    shop.ledger.admin.publish(POLICY + "[review]\nremind_hours = 0.0001\nexpire_hours = 0.0006")
    return await start(temporal, proposal("b"))


async def goods_received(shop, temporal):
    handle, verdict = await verdict_for(temporal, proposal(reason="unwanted"))
    await handle.signal("review", {"token": shop.token(verdict, "receive")})
    return handle


async def paid_by_hand(shop, temporal):
    shop.add_order(payments=[gift_card(10_000)])
    handle, verdict = await verdict_for(temporal, proposal())
    await eventually(lambda: shop.queue(verdict))
    await handle.signal("review", {"token": shop.token(verdict, "record_payout", reference="gc-9")})
    return handle


async def as_store_credit(shop, temporal):
    shop.ledger.admin.publish(POLICY.replace("window_days = 30", 'refund_to = ["store_credit"]'))
    handle, verdict = await verdict_for(temporal, proposal(refund_to="store_credit"))
    await eventually(lambda: shop.queue(verdict))
    await handle.signal("review", {"token": shop.token(verdict, "record_payout", reference="credit-1")})
    return handle


async def unknown_then_found(shop, temporal):
    shop.stripe.inject(Fault.LOSE_REPLY)
    return await start(temporal, proposal())


async def payment_activity_failed(shop, temporal):
    with patch.object(Payer, "attempt", side_effect=ApplicationError("The worker is lost.")) as attempt:
        handle = await start(temporal, proposal())
        await eventually(lambda: attempt.called)
    return handle


async def pending_then_woken(shop, temporal):
    shop.stripe.inject(Fault.PENDING)
    handle, verdict = await verdict_for(temporal, proposal())
    await eventually(lambda: shop.now(verdict).status == "pending")
    shop.stripe.move_refund(shop.stripe.refunds()[0]["id"], "succeeded")
    await handle.signal("wake")
    return handle


async def resumed_by_exception(shop, temporal):
    shop.add_order(days_ago=47)
    handle, verdict = await verdict_for(temporal, proposal())
    await result_of(handle)
    await RefundClient(temporal).decide(verdict, shop.token(verdict, "exception"))
    return temporal.get_workflow_handle(handle.id)


async def continued_as_new(shop, temporal):
    handle, verdict = await verdict_for(temporal, proposal("b"))
    first = temporal.get_workflow_handle(handle.id, run_id=handle.result_run_id)
    while (await first.describe()).status == WorkflowExecutionStatus.RUNNING:
        await RefundClient(temporal).status(verdict)
    await handle.signal("review", {"token": shop.token(verdict)})
    return first


async def after_continuing_as_new(shop, temporal):
    return temporal.get_workflow_handle((await continued_as_new(shop, temporal)).id)


async def quote(shop, temporal):
    return await start(
        temporal, {k: v for k, v in proposal().items() if k != "request_id"}, workflow="QuoteWorkflow"
    )


async def sweep(shop, temporal):
    return await start(temporal, workflow="SweepWorkflow")


async def reconcile(shop, temporal):
    return await start(temporal, workflow="ReconcileWorkflow")


async def audit(shop, temporal):
    return await start(temporal, workflow="AuditWorkflow")


async def watch(shop, temporal):
    return await start(temporal, workflow="WatchWorkflow")


PATHS = [
    audit,
    watch,
    reconcile,
    auto,
    blocked,
    repeat,
    still_waiting,
    approved_by_signal,
    rejected_by_update,
    reminded_and_expired,
    goods_received,
    paid_by_hand,
    as_store_credit,
    unknown_then_found,
    payment_activity_failed,
    pending_then_woken,
    resumed_by_exception,
    continued_as_new,
    after_continuing_as_new,
    quote,
    sweep,
]


@pytest.mark.parametrize("path", PATHS)
async def test_record(shop, searchable, temporal, path):
    await record(shop, temporal, path, path.__name__)


@pytest.mark.parametrize("path", [auto, approved_by_signal])
async def test_record_without_search_attributes(shop, temporal, path):
    await record(shop, temporal, path, f"{path.__name__}_without_search_attributes")


async def record(shop, temporal, path, name):
    if (FOLDER / f"{name}.json").exists():
        pytest.skip(f"{FOLDER.name} already has it.")
    shop.add_order()
    handle = await path(shop, temporal)
    if path is not still_waiting:
        await result_of(handle)
    history = await handle.fetch_history()
    assert history.events
    save(history, name)


def save(history, name):
    # A history names the host that ran it, and its stack traces name that host's folders.
    text = json.dumps(json.loads(history.to_json(), object_hook=without_traces), separators=(",", ":"))
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"{name}.json").write_text(text.replace(f"@{socket.gethostname()}", "@host") + "\n")


def without_traces(fields):
    return {name: value for name, value in fields.items() if name != "stackTrace"}

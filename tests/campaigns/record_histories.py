"""Saves a history of each workflow path. Run by pytest, by name; histories that exist are never replaced.

Usage: pytest tests/campaigns/record_histories.py
"""

import json
import socket
from pathlib import Path
from unittest.mock import patch

import pytest
from temporalio.exceptions import ApplicationError

from activities.payout import Payer
from refund_ledger.client import RefundClient
from refund_ledger.providers.stripe.simulator import Fault
from tests.support.agent import result_of, start, verdict_for
from tests.support.documents import POLICY, gift_card, proposal
from tests.support.waiting import eventually

FOLDER = Path(__file__).parents[1] / "workflows" / "histories"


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
    quote,
    sweep,
]


@pytest.mark.parametrize("path", [path for path in PATHS if not (FOLDER / f"{path.__name__}.json").exists()])
async def test_record(shop, temporal, path):
    shop.add_order()
    handle = await path(shop, temporal)
    if path is not still_waiting:
        await result_of(handle)
    history = await handle.fetch_history()
    assert history.events
    save(history, path.__name__)


def save(history, name):
    # A history names the host that ran it, and its stack traces name that host's folders.
    text = json.dumps(json.loads(history.to_json(), object_hook=without_traces), separators=(",", ":"))
    (FOLDER / f"{name}.json").write_text(text.replace(f"@{socket.gethostname()}", "@host") + "\n")


def without_traces(fields):
    return {name: value for name, value in fields.items() if name != "stackTrace"}

"""Turning encryption on, and what becomes of a refund when a key is missing."""

import asyncio
import base64

import pytest
from temporalio.client import Client

from activities import sweeper
from refund_ledger.client import RefundClient
from refund_ledger.codec import EncryptingCodec, Undecryptable, encrypting
from refund_ledger.monitoring.counters import UNDECRYPTABLE
from refund_ledger.monitoring.gauges import LedgerGauges
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.wiring import running_worker
from tests.support.agent import result_of, start, verdict_for
from tests.support.documents import proposal
from tests.support.waiting import eventually

OLD, NEW = (f"{name}:{base64.b64encode(name[0].encode() * 32).decode()}" for name in ("old", "new"))
WORDS = "My daughter Philippa dropped it"


async def bare_client(settings, keys):
    return await Client.connect(
        settings.temporal_address, namespace=settings.temporal_namespace, data_converter=encrypting(keys)
    )


async def history_of(temporal, workflow_id):
    history = await temporal.get_workflow_handle(workflow_id).fetch_history()
    return b"".join(event.SerializeToString() for event in history.events)


async def test_turning_it_on_hides_what_is_new_and_keeps_what_is_in_flight(shop, namespace, configure):
    for order_id in ("early", "late", "plain"):
        shop.add_order(order_id)
    async with running_worker(namespace) as temporal:
        early = await RefundClient(temporal).propose(proposal("b", order_id="early", customer_message=WORDS))
    keyless = RefundClient(await connect_temporal(namespace))

    async with running_worker(configure(payload_keys=OLD)):
        client = await RefundClient.connect()
        late = await client.propose(proposal("b", order_id="late", customer_message=WORDS))
        token = shop.token(late)
        await (
            (await bare_client(namespace, OLD))
            .get_workflow_handle(late.workflow_id)
            .signal("review", {"token": token})
        )
        await client.approve(early, shop.key())
        with pytest.raises(Undecryptable, match="encrypted with key old"):
            await keyless.propose(proposal(order_id="plain"))

        assert [(await client.result(each)).status for each in (early, late)] == ["succeeded"] * 2
        await eventually(lambda: sorted(shop.at_stripe()) == [3000, 7000, 7000])

    assert WORDS.encode() in await history_of(temporal, early.workflow_id)
    stored = await history_of(temporal, late.workflow_id)
    assert [text for text in (WORDS, token, late.refund_id) if text.encode() in stored] == []


async def test_what_a_caller_encrypts_with_an_unknown_key_is_refused_and_stops_nothing(
    shop, namespace, configure, log
):
    shop.add_order()
    stranger = await bare_client(namespace, f"{NEW},{OLD}")
    counted = UNDECRYPTABLE.collect()[0].samples[0].value

    async with running_worker(configure(payload_keys=OLD)) as temporal:
        blocked = await result_of(await start(stranger, proposal()))
        handle, verdict = await verdict_for(temporal, proposal("b"))
        astray = stranger.get_workflow_handle(handle.id)
        await astray.signal("wake", "anything")
        answer = await astray.execute_update("decide", {"token": shop.token(verdict)})
        await handle.signal("review", {"token": shop.token(verdict)})

        assert (blocked["reasons"], answer["accepted"]) == (["invalid_proposal"], False)
        assert (await result_of(handle))["status"] == "succeeded"
    assert any("encrypted with key new" in line["message"] for line in log.lines(level="ERROR"))
    assert UNDECRYPTABLE.collect()[0].samples[0].value > counted


async def test_a_refund_whose_history_needs_a_lost_key_is_still_paid(
    shop, namespace, configure, log, monkeypatch
):
    shop.add_order()
    async with running_worker(configure(payload_keys=OLD, sweep_seconds=1)) as temporal:
        handle, verdict = await verdict_for(temporal, proposal("b"))
        # The next sweep is handed this one's result, under the key that is about to be lost.
        await finished_sweep(temporal)
    assert shop.command(verdict, "approve") is None
    assert last_ended_stuck(shop) == 0
    monkeypatch.setattr(sweeper, "STUCK_AT_ATTEMPT", 2)  # Later attempts come ten seconds apart.

    async with running_worker(configure(payload_keys=NEW)):
        await handle.signal("wake")
        await eventually(lambda: shop.now(verdict).status == "succeeded", 60)

    assert shop.at_stripe() == [7000]
    [line] = log.lines(refund_id=verdict.refund_id, message="Replaced a workflow whose tasks kept failing.")
    assert line["run_id"] == handle.result_run_id
    assert last_ended_stuck(shop) > 0


async def test_a_sweep_that_cannot_take_a_step_does_not_hold_up_the_next(
    shop, namespace, configure, log, monkeypatch
):
    monkeypatch.setattr(sweeper, "STUCK_AT_ATTEMPT", 2)
    tidy, sweeps = sweeper.Sweeper._tidy, []
    monkeypatch.setattr(sweeper.Sweeper, "_tidy", lambda self: sweeps.append(tidy(self)))
    decrypt = EncryptingCodec._decrypt
    # The first sweep's result stays unreadable, as if its key had been removed just then.
    monkeypatch.setattr(EncryptingCodec, "_decrypt", lambda self, p: decrypt(self, p) if sweeps[1:] else p)

    async with running_worker(configure(payload_keys=OLD, sweep_seconds=1)):
        await eventually(lambda: len(sweeps) > 1)

    [ended] = log.lines(message="Replaced a workflow whose tasks kept failing.")
    assert ended["workflow_id"].startswith("refund-sweeper")
    assert last_ended_stuck(shop) > 0


def last_ended_stuck(shop):
    gauges = {gauge.name: gauge for gauge in LedgerGauges(shop.ledger.store).collect()}
    return gauges["refund_ledger_stuck_workflow_last_ended_timestamp_seconds"].samples[0].value


async def finished_sweep(temporal):
    query = "WorkflowType = 'SweepWorkflow' AND ExecutionStatus = 'Completed'"
    await eventually(lambda: asyncio.run(temporal.count_workflows(query)).count)

"""What an operator sees of a refund in Temporal."""

import asyncio
import base64
from collections import Counter
from contextlib import suppress
from datetime import timedelta

from temporalio.api.enums.v1 import EventType, IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.api.sdk.v1 import WorkflowMetadata
from temporalio.client import Client
from temporalio.service import RPCError

from activities import search_attributes
from activities.search_attributes import SearchAttributes
from refund_ledger.client import RefundClient
from refund_ledger.providers.stripe.simulator import Fault
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.wiring import running_worker
from tests.support.agent import result_of, verdict_for
from tests.support.documents import card, proposal
from tests.support.waiting import eventually

EMAIL = "philippa@example.com"
ORDER = "🧾" * 200  # The most bytes that an id can take.


async def found(temporal, query):
    async def ids():
        return [workflow.id async for workflow in temporal.list_workflows(query)]

    return await eventually(lambda: asyncio.run(ids()))


async def details(handle):
    return (await handle.query("__temporal_workflow_metadata", result_type=WorkflowMetadata)).current_details


async def attributes(handle):
    described = await handle.describe()
    return {key.name: value for key, value in described.typed_search_attributes if "Refund" in key.name}


async def labelling_events(handle):
    """How many set attributes, set the memo and failed a task."""
    kinds = Counter(event.event_type for event in (await handle.fetch_history()).events)
    return (
        kinds[EventType.EVENT_TYPE_UPSERT_WORKFLOW_SEARCH_ATTRIBUTES],
        kinds[EventType.EVENT_TYPE_WORKFLOW_PROPERTIES_MODIFIED],
        kinds[EventType.EVENT_TYPE_WORKFLOW_TASK_FAILED],
    )


async def test_a_workflow_is_found_by_its_ids_and_by_what_it_waits_for(shop, searchable, temporal):
    shop.add_order(ORDER, payments=[card("pi_1", 10_000)])
    handle, verdict = await verdict_for(temporal, proposal("b", order_id=ORDER, reason="unwanted"))
    ids = {"RefundId": verdict.refund_id, "RefundOrderId": ORDER[:160]}

    for query in (f"RefundId = '{verdict.refund_id}'", f"RefundOrderId = '{ORDER[:160]}'"):
        assert await found(temporal, f"{query} AND RefundWaitingFor = 'review'") == [handle.id]
    assert await details(handle) == "The refund is `awaiting_review`. Waiting for a reviewer."
    assert await (await handle.describe()).memo() == {"refund_id": verdict.refund_id, "order_id": ORDER}

    await RefundClient(temporal).approve(verdict, shop.key())
    assert await found(temporal, "RefundWaitingFor = 'goods'") == [handle.id]
    await handle.signal("review", {"token": shop.token(verdict, "receive")})
    assert (await result_of(handle))["status"] == "succeeded"
    assert await attributes(handle) == ids

    # The straight path pays for one event, and says what each activity is for.
    shop.add_order("auto", customer_id="another")
    handle, verdict = await verdict_for(temporal, proposal(order_id="auto", customer_id="another"))
    assert (await result_of(handle))["status"] == "succeeded"
    assert await attributes(handle) == {"RefundId": verdict.refund_id, "RefundOrderId": "auto"}
    assert await labelling_events(handle) == (1, 0, 0)
    summaries = [event.user_metadata.summary.data for event in (await handle.fetch_history()).events]
    assert [text for text in summaries if text] == [
        b'"Judge the proposal"',
        b'"Read the payment, and send what is due"',
    ]


async def test_it_says_when_it_waits_for_the_provider_or_for_a_pause_to_end(shop, searchable, temporal):
    shop.add_order()
    shop.stripe.inject(Fault.PENDING)
    pending, _ = await verdict_for(temporal, proposal())
    assert await found(temporal, "RefundWaitingFor = 'provider'") == [pending.id]

    paused, verdict = await verdict_for(temporal, proposal("b", request_id="second"))
    shop.ledger.admin.pause()
    await RefundClient(temporal).approve(verdict, shop.key())
    assert await found(temporal, "RefundWaitingFor = 'resume'") == [paused.id]


async def test_the_customer_is_found_through_the_ledger_and_never_named_in_temporal(
    shop, searchable, configure, cli
):
    shop.add_order(customer_id=EMAIL)
    settings = configure(payload_keys=f"k1:{base64.b64encode(b'k' * 32).decode()}")
    async with running_worker(settings) as temporal:
        handle, verdict = await verdict_for(temporal, proposal("b", customer_id=EMAIL))
        assert (await attributes(handle)).keys() == {"RefundId", "RefundOrderId", "RefundWaitingFor"}
        history = await handle.fetch_history()

    assert EMAIL.encode() not in b"".join(event.SerializeToString() for event in history.events)
    for option, value in {"customer": EMAIL, "order": verdict.order_id, "refund": verdict.refund_id}.items():
        [row] = (await asyncio.to_thread(cli, "workflows", "find", f"--{option}", value, "--json")).json
        assert (row["workflow_id"], row["workflow"], row["queue"]) == (handle.id, "running", "review")
    assert cli("workflows", "find").code == 2


async def test_a_namespace_works_without_the_attributes_and_needs_no_restart_to_get_them(
    shop, namespace, cli, monkeypatch
):
    monkeypatch.setattr(search_attributes, "CHECK_EVERY", timedelta(seconds=1))
    shop.add_order()
    async with running_worker(namespace) as temporal:
        auto, _ = await verdict_for(temporal, proposal())
        waiting, verdict = await verdict_for(temporal, proposal("b", request_id="second"))
        assert (await result_of(auto))["status"] == "succeeded"
        assert [await labelling_events(each) for each in (auto, waiting)] == [(0, 0, 0), (0, 1, 0)]

        runs = [await asyncio.to_thread(cli, "workflows", "register", "--json") for _ in range(2)]
        assert [len(run.json["added"]) for run in runs] == [3, 0]

        async def labelled_once_woken():
            await waiting.signal("wake")
            return await attributes(waiting)

        assert (await eventually(lambda: asyncio.run(labelled_once_woken())))["RefundId"] == verdict.refund_id


async def test_a_worker_that_wrongly_believes_in_the_attributes_recovers_at_its_next_check(
    shop, namespace, monkeypatch
):
    """As just after an operator has removed one."""
    shop.add_order()
    monkeypatch.setattr(search_attributes, "CHECK_EVERY", timedelta(seconds=0.1))
    with monkeypatch.context() as outdated:
        outdated.setattr(search_attributes, "_NAMES_THEM_ALL", "")
        async with running_worker(namespace) as temporal:
            # A task that has failed twice is tried again only after this long.
            handle = await temporal.start_workflow(
                "RefundWorkflow",
                proposal(),
                id="refund",
                task_queue="refunds",
                task_timeout=timedelta(seconds=2),
            )
            await eventually(lambda: asyncio.run(labelling_events(handle))[2])
            outdated.undo()
            assert (await result_of(handle))["status"] == "succeeded"

    assert shop.at_stripe() == [3000]


async def test_the_embedded_server_has_the_attributes(temporal_address):
    await (known := SearchAttributes()).check(await Client.connect(temporal_address))

    assert known.are_usable


async def test_an_attribute_of_another_type_is_named_and_left_unused(namespace, cli):
    temporal = await connect_temporal(namespace)
    number = IndexedValueType.INDEXED_VALUE_TYPE_INT
    keyword = IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
    await temporal.operator_service.add_search_attributes(
        AddSearchAttributesRequest(
            namespace=temporal.namespace,
            search_attributes={"RefundId": keyword, "RefundOrderId": number, "RefundWaitingFor": keyword},
        )
    )

    def has_arrived():
        with suppress(RPCError):
            return asyncio.run(temporal.count_workflows("RefundOrderId = 1"))

    await eventually(has_arrived)
    await (known := SearchAttributes()).check(temporal)

    assert not known.are_usable
    assert "RefundOrderId" in (await asyncio.to_thread(cli, "workflows", "register")).err

import asyncio

import httpx2

from activities.waking import state_of
from ledger.tokens import Session
from refund_ledger.runtime.waker import MOST_IN_THE_BACKGROUND, BackgroundWaker, Waker
from refund_ledger.tools.toolbox import Toolbox
from refund_ledger.web import app as web_app

ANN = Session(customer_id="ann", conversation_id="chat-7")
REFUND = {"order_id": "1001", "reason": "damaged", "items": [{"line_id": "a", "quantity": 1}]}


class SlowTemporal:
    def __init__(self):
        self.answers, self.woken = asyncio.Event(), []

    async def start(self, refund):
        await self.answers.wait()
        self.woken.append(refund)


async def test_a_tool_answers_before_temporal_does_and_a_server_that_stops_waits_for_it(shop, monkeypatch):
    shop.add_order()
    temporal = SlowTemporal()
    monkeypatch.setattr(web_app, "Waker", lambda settings: temporal)
    app = web_app.create_app(shop.ledger, shop.settings)
    token = shop.key("host").mint_session(ANN)

    async with (
        asyncio.timeout(30),
        app.router.lifespan_context(app),
        httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://ledger") as http,
    ):
        headers = {"Authorization": f"Bearer {token}"}
        verdict = (await http.post("/v1/tools/propose_refund", json=REFUND, headers=headers)).json()
        assert (verdict["status"], temporal.woken) == ("approved", [])
        asyncio.get_running_loop().call_later(0.05, temporal.answers.set)

    assert [refund.refund_id for refund in temporal.woken] == [verdict["refund_id"]]


async def test_callers_that_outrun_temporal_wait_for_it_and_no_wake_up_is_dropped():
    temporal = SlowTemporal()
    async with BackgroundWaker(temporal.start) as wake:
        calls = [asyncio.create_task(wake(number)) for number in range(MOST_IN_THE_BACKGROUND + 3)]
        await asyncio.wait(calls[:MOST_IN_THE_BACKGROUND], timeout=30)
        waiting = [call for call in calls if not call.done()]
        temporal.answers.set()
        await asyncio.gather(*calls)

    assert waiting == calls[MOST_IN_THE_BACKGROUND:]
    assert sorted(temporal.woken) == list(range(len(calls)))


async def test_a_tools_refund_is_paid_by_a_workflow_that_asks_the_ledger_once(shop, worker):
    shop.add_order()
    waker = Waker(worker)

    await Toolbox(shop.ledger, waker.start).call(ANN, "propose_refund", REFUND)

    [refund] = shop.ledger.refunds.find()
    workflow = (await waker.client()).get_workflow_handle(refund.workflow_id)
    assert (await workflow.result())["status"] == "succeeded"
    events = (await workflow.fetch_history()).events
    markers = [event.marker_recorded_event_attributes.marker_name for event in events]
    assert markers.count("core_local_activity") == 1


async def test_a_repeated_proposal_finds_the_workflow_that_is_waiting(shop, worker):
    shop.add_order()
    waker, reviewed = Waker(worker), REFUND | {"items": [{"line_id": "b", "quantity": 1}]}

    for _ in range(2):
        result = await Toolbox(shop.ledger, waker.start).call(ANN, "propose_refund", reviewed)
        assert result.status == "awaiting_review"

    [refund] = shop.ledger.refunds.find()
    assert await state_of(await waker.client(), refund.workflow_id) == "running"

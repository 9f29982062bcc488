import asyncio

import httpx2

from ledger.tokens import Session
from refund_ledger.runtime.waker import MOST_IN_THE_BACKGROUND, BackgroundWaker
from refund_ledger.web import app as web_app


class SlowTemporal:
    def __init__(self):
        self.answers, self.woken = asyncio.Event(), []

    async def __call__(self, refund):
        await self.answers.wait()
        self.woken.append(refund)


async def test_a_tool_answers_before_temporal_does_and_a_server_that_stops_waits_for_it(shop, monkeypatch):
    shop.add_order()
    temporal = SlowTemporal()
    monkeypatch.setattr(web_app, "Waker", lambda settings: temporal)
    app = web_app.create_app(shop.ledger, shop.settings)
    token = shop.key("host").mint_session(Session(customer_id="ann", conversation_id="chat-7"))
    refund = {"order_id": "1001", "reason": "damaged", "items": [{"line_id": "a", "quantity": 1}]}

    async with (
        asyncio.timeout(30),
        app.router.lifespan_context(app),
        httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url="http://ledger") as http,
    ):
        headers = {"Authorization": f"Bearer {token}"}
        verdict = (await http.post("/v1/tools/propose_refund", json=refund, headers=headers)).json()
        assert (verdict["status"], temporal.woken) == ("approved", [])
        asyncio.get_running_loop().call_later(0.05, temporal.answers.set)

    assert [refund.refund_id for refund in temporal.woken] == [verdict["refund_id"]]


async def test_callers_that_outrun_temporal_wait_for_it_and_no_wake_up_is_dropped():
    temporal = SlowTemporal()
    async with BackgroundWaker(temporal) as wake:
        calls = [asyncio.create_task(wake(number)) for number in range(MOST_IN_THE_BACKGROUND + 3)]
        await asyncio.wait(calls[:MOST_IN_THE_BACKGROUND], timeout=30)
        waiting = [call for call in calls if not call.done()]
        temporal.answers.set()
        await asyncio.gather(*calls)

    assert waiting == calls[MOST_IN_THE_BACKGROUND:]
    assert sorted(temporal.woken) == list(range(len(calls)))

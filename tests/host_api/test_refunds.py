import asyncio
import random
from urllib.parse import quote

from ledger.domain.requests.commands import Command
from ledger.tokens import Session
from refund_ledger.client import SyncRefundClient
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.wiring import running_worker
from tests.support.documents import POLICY, order, proposal
from tests.support.hosting import hosted
from tests.support.waiting import until


def signed(key, verdict, action="approve", **more):
    command = Command(action=action, refund_id=verdict["refund_id"], amount=verdict["amount"], **more)
    return {"token": key.sign(command)}


def test_over_http_alone_a_refund_is_proposed_approved_returned_and_paid(shop, worker, http_as):
    host, dock, lead = http_as("host"), http_as("warehouse", "dock"), shop.key("lead", "reviewer")
    assert host.put("/v1/orders/1001", json=order(quantity=2)).status_code == 201
    asked = proposal(reason="unwanted", items=[{"line_id": "b", "quantity": 2}])

    verdict = host.post("/v1/refunds", json=asked).json()
    assert (verdict["status"], verdict["amount"]) == ("awaiting_review", 14000)
    assert host.get("/v1/refunds?queue=review").json() == {"data": [verdict], "next": None, "unreadable": []}

    path, approval = f"/v1/refunds/{verdict['refund_id']}", signed(lead, verdict, approved=10000)
    decided = host.post(f"{path}/commands", json=approval).json()
    assert (decided["accepted"], decided["refusal"], decided["status"]) == (True, None, "awaiting_return")
    assert host.post(f"{path}/commands", json=approval).json() == decided

    box = f"/v1/returns/{decided['rma'].lower()}"
    expected = dock.get(box).json()
    assert (expected["status"], expected["items"][0]["quantity"]) == ("expected", 2)
    for items, status in (([], 422), (None, 422), ([{"line_id": "b", "quantity": 3}], 409)):
        assert dock.post(f"{box}/receive", json={"items": items}).status_code == status
    one = {"items": [{"line_id": "b", "quantity": 1}]}
    received = dock.post(f"{box}/receive", json=one).json()
    assert (received["status"], received["received"]) == ("received", one["items"])
    assert dock.post(f"{box}/receive", json=one).json() == received
    assert dock.post(f"{box}/receive", json={}).status_code == 409

    until(lambda: host.get(path).json()["status"] == "succeeded")
    assert host.post("/v1/refunds", json=asked).json() == host.get(path).json()
    balance = host.get("/v1/orders/1001").json()["balance"]
    assert (balance["refunded"], balance["held"], shop.at_stripe()) == (5000, 0, [5000])
    assert shop.sql("SELECT data::json ->> 'by' FROM ledger.events WHERE name = 'ReturnReceived'") == [
        ("dock",)
    ]


def test_a_command_whose_wake_up_is_lost_is_paid_after_the_next_sweep(shop, namespace, configure, request):
    shop.add_order()
    with hosted(running_worker(configure(sweep_seconds=1))), SyncRefundClient() as client:
        verdict = client.propose(proposal("b")).model_dump()
        # Until Temporal lists the workflow, the sweeper would wake it as a lost one.
        until(lambda: asyncio.run(_is_listed(namespace, verdict["workflow_id"])))
        request.getfixturevalue("no_temporal")  # for the web app alone
        host = request.getfixturevalue("http_as")("host")

        answer = host.post(f"/v1/refunds/{verdict['refund_id']}/commands", json=signed(shop.key(), verdict))

        assert answer.json()["accepted"]
        until(lambda: shop.at_stripe() == [7000] and not shop.sql("SELECT FROM ledger.wake_ups"))


async def _is_listed(settings, workflow_id):
    temporal = await connect_temporal(settings)
    return workflow_id in [each.id async for each in temporal.list_workflows("ExecutionStatus = 'Running'")]


def test_proposals_and_commands_are_judged_as_they_are_over_temporal(shop, no_temporal, http_as):
    shop.add_order()
    shop.ledger.admin.publish("require_session = true\n" + POLICY)
    host, key = http_as("host"), shop.key("host")

    def reasons(customer=None, signer=key, **changes):
        session = customer and signer.mint_session(Session(customer_id=customer, conversation_id="chat-7"))
        return host.post("/v1/refunds", json=proposal("b", session=session) | changes).json()["reasons"]

    assert reasons() == reasons("bob") == reasons("ann", shop.key("reader")) == ["session_invalid"]
    assert reasons("ann", tier="auto") == ["invalid_proposal"]
    assert host.post("/v1/refunds", content=b"\xff{").json()["reasons"] == ["invalid_proposal"]
    assert reasons("ann") == reasons("ann")
    assert reasons("ann", items=[{"line_id": "a", "quantity": 1}]) == ["request_conflict"]
    [verdict] = host.get("/v1/refunds").json()["data"]

    def refusal(body):
        answer = host.post(f"/v1/refunds/{verdict['refund_id']}/commands", json=body).json()
        assert (answer["accepted"], answer["status"]) == (False, "awaiting_review")
        return answer["refusal"]["code"]

    assert refusal({}) == refusal({"token": 7}) == refusal({"token": key.host_token()}) == "token_invalid"
    assert refusal(signed(key, verdict)) == "role_insufficient"
    assert refusal(signed(shop.key(), verdict | {"amount": 1})) == "amount_changed"
    assert host.post("/v1/refunds/rf_0/commands", json={}).status_code == 404


def test_pages_miss_and_repeat_nothing_while_refunds_change(shop, no_temporal, http_as):
    reader, chance, now = http_as("reader"), random.Random(1), shop.clock()
    shop.ledger.store.clock = lambda: now  # Equal times leave the order to the ids.

    def propose(number):
        shop.add_order(f"o{number}", f"c{number % 7}")
        return shop.propose(proposal("b", order_id=f"o{number}", customer_id=f"c{number % 7}"))

    waiting = {verdict.refund_id: verdict for verdict in map(propose, range(20))}
    throughout, seen, query = set(waiting), [], {"status": "awaiting_review", "limit": 3}
    for number in range(20, 60):
        page = reader.get("/v1/refunds", params=query).json()
        assert {verdict["status"] for verdict in page["data"]} == {"awaiting_review"}
        seen += [verdict["refund_id"] for verdict in page["data"]]
        if page["next"] is None:
            break
        query["after"] = page["next"]
        for refund_id in {seen[-1], chance.choice(sorted(throughout))} & throughout:
            assert shop.command(waiting[refund_id], "reject") is None
            throughout.remove(refund_id)
        propose(number)

    assert len(seen) == len(set(seen)) and throughout <= set(seen) and len(throughout) > 5
    both = reader.get("/v1/refunds?customer_id=c1&order_id=o8&limit=1").json()
    assert ([verdict["order_id"] for verdict in both["data"]], both["next"]) == (["o8"], None)
    wrong = (
        "status=paid queue=x limit=0 limit=501 after=cmZfMA after=%C3%A9 customer_id= order_id=%00 state=x"
    )
    for query in (*wrong.split(), "status=failed&status=blocked"):
        reply = reader.get(f"/v1/refunds?{query}")
        assert (reply.status_code, query.partition("=")[0] in reply.json()["hint"]) == (422, True), query


def test_an_order_is_read_by_any_id_and_follows_erasure(shop, no_temporal, http_as, cli):
    reader, order_id = http_as("reader"), "EU/#10 01%"
    parcel = {"items": [{"line_id": "a", "quantity": 1}], "status": "delivered", "tracking": "1Z999"}
    personal = {
        "customer_name": "Ann Example",
        "email": "a@example.com",
        "postal_code": "SW1A",
        "links": ["fp_81"],
    }
    shop.add_order(order_id, shipments=[parcel], **personal)
    shop.propose(proposal("a", order_id=order_id))
    path = f"/v1/orders/{quote(order_id, safe='')}"

    before = reader.get(path).json()
    assert cli("customers", "erase", "ann").code == 0
    after = reader.get(path)

    assert personal.items() <= before.items() and before["shipments"][0]["tracking"] == "1Z999"
    assert (before["order_id"], before["balance"]["held"]) == (order_id, 3000)
    assert not [word for word in ("Example", "example", "SW1A", "fp_81", "1Z999") if word in after.text]
    assert after.json()["balance"] == before["balance"]
    assert len(reader.get("/v1/refunds", params={"order_id": order_id}).json()["data"]) == 1
    assert reader.get("/v1/orders/EU").status_code == 404

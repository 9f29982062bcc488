import subprocess
import sys
from itertools import cycle

import pytest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from refund_ledger.client import (
    Confirmation,
    Inquiry,
    Item,
    Proposal,
    Refused,
    SyncRefundClient,
    Unavailable,
)
from refund_ledger.providers.stripe.simulator import Fault
from refund_ledger.sandbox.servers import free_port
from tests.support.documents import proposal


def test_a_typed_proposal_is_approved_for_less_and_paid(shop, client):
    shop.add_order()

    verdict = client.propose(Proposal(**proposal("b")))
    assert client.status(verdict).status == "awaiting_review"
    client.approve(verdict, shop.key("reviewer"), amount=6500)

    assert (client.result(verdict).status, shop.at_stripe()) == ("succeeded", [6500])


def test_a_refused_token_raises_with_its_code(shop, client):
    shop.add_order()
    verdict = client.propose(proposal("b"))
    assert client.reject(verdict, shop.key(), "No photo").status == "rejected"

    with pytest.raises(Refused) as refusal:
        client.approve(verdict, shop.key())

    assert refusal.value.code == "wrong_status"


def test_an_update_that_meets_a_rejected_workflow_task_is_sent_again(shop, client, monkeypatch):
    send, drops = Client.execute_update_with_start_workflow, cycle([True, False])

    async def drop_every_other(*arguments, **options):
        answer = await send(*arguments, **options)
        if next(drops):
            raise RPCError("unexpected workflow task failure", RPCStatusCode.FAILED_PRECONDITION, b"")
        return answer

    monkeypatch.setattr(Client, "execute_update_with_start_workflow", drop_every_other)
    shop.add_order()
    verdict = client.propose(proposal("b"))
    client.approve(verdict, shop.key())

    assert (client.result(verdict).status, shop.at_stripe()) == ("succeeded", [7000])


def test_a_quote_is_confirmed(shop, client):
    shop.add_order()
    items = [Item(line_id="a", quantity=1)]

    quote = client.quote(Inquiry(order_id="1001", customer_id="ann", reason="damaged", items=items))

    assert (
        client.propose(Confirmation(quote_id=quote.quote_id, customer_id="ann")).amount
        == quote.amount
        == 3000
    )


def test_an_exception_reopens_a_refund_whose_workflow_had_ended(shop, client):
    shop.add_order(days_ago=47)
    verdict = client.result(client.propose(proposal()))
    assert verdict.reasons == ["window_expired"]

    client.decide(verdict, shop.token(verdict, "exception", shop.key("senior")))

    assert (client.result(verdict).status, shop.at_stripe()) == ("succeeded", [3000])


def test_a_retry_reopens_a_failed_refund(shop, client):
    shop.add_order()
    shop.stripe.inject(Fault.FAIL)
    verdict = client.result(client.propose(proposal()))

    client.decide(verdict, shop.token(verdict, "retry"))

    assert (client.result(verdict).status, shop.at_stripe()) == ("succeeded", [3000])


def test_status_sees_what_happened_after_the_workflow_ended(shop, client):
    shop.add_order()
    verdict = client.result(client.propose(proposal()))
    shop.stripe.move_refund(verdict.legs[0].reference, "failed")
    shop.catch_up()

    assert client.status(verdict).status == "reversed"


def test_an_unknown_order_has_a_verdict_and_no_refund(client):
    verdict = client.propose(proposal())

    assert (verdict.refund_id, verdict.reasons) == (None, ["order_not_found"])
    assert client.result(verdict) == client.status(verdict) == verdict


def test_with_no_worker_the_client_gives_up_and_says_why(namespace):
    with SyncRefundClient(timeout=0.5) as client, pytest.raises(Unavailable, match="Is a worker running"):
        client.propose(proposal())


def test_with_no_temporal_the_client_says_so():
    with pytest.raises(Unavailable, match="Temporal is not available"):
        SyncRefundClient(f"127.0.0.1:{free_port()}")


def test_importing_the_client_loads_no_server_library():
    program = "import sys, refund_ledger.client; print({'fastapi', 'psycopg', 'stripe'} & sys.modules.keys())"

    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


def test_status_sees_a_change_that_never_woke_the_workflow(shop, client):
    shop.add_order()
    verdict = client.propose(proposal("b"))
    shop.command(verdict, "reject")

    assert client.status(verdict).status == "rejected"
    assert client.result(verdict).status == "rejected"

"""Temporal carries messages and grants no authority."""

import uuid
from dataclasses import replace
from datetime import timedelta

import jwt
import pytest
from temporalio import workflow
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from ledger.domain.review.signed_commands import MAX_REFUSALS_RECORDED
from ledger.tokens import Session, SigningKey
from tests.support.agent import result_of, start, verdict_for
from tests.support.documents import proposal


@pytest.fixture
async def waiting(shop, temporal):
    shop.add_order()
    handle, verdict = await verdict_for(temporal, proposal("b"))
    yield handle, verdict
    assert (shop.now(verdict).status, shop.stripe.requests["POST"]) == ("awaiting_review", 0)


def bad_tokens(shop, verdict):
    admin, genuine = shop.key(), shop.token(verdict)
    claims, header = jwt.decode(genuine, options={"verify_signature": False}), {"typ": "refund-command+jwt"}
    shop.add_order("1002")
    other = shop.propose(proposal("b", order_id="1002"))
    by_leaver = shop.token(verdict, key=shop.key("leaver", "senior"))
    shop.ledger.admin.revoke("leaver")
    borrowed_signature = f"{genuine.rpartition('.')[0]}.{shop.token(other).rpartition('.')[2]}"
    return [
        (jwt.encode(claims, None, "none", header), "token_invalid"),
        (jwt.encode(claims, admin.public_key, "HS256", header), "token_invalid"),
        (borrowed_signature, "token_invalid"),
        (shop.token(verdict, key=SigningKey.generate("admin", admin.ledger_id)), "token_invalid"),
        (shop.token(verdict, key=SigningKey.generate("stranger", admin.ledger_id)), "token_invalid"),
        (shop.token(verdict, key=replace(admin, ledger_id="another-ledger")), "token_invalid"),
        (shop.key("host").mint_session(Session(customer_id="ann", conversation_id="c")), "token_invalid"),
        (shop.token(verdict, key=shop.key("host")), "role_insufficient"),
        (shop.token(verdict, lifetime=timedelta(seconds=-1)), "token_expired"),
        (by_leaver, "reviewer_revoked"),
        (shop.token(other), "wrong_refund"),
        (shop.token(verdict, amount=4000), "amount_changed"),
        (shop.token(verdict, approved=7001), "exceeds_refundable"),
    ]


async def test_unsigned_expired_revoked_and_borrowed_tokens_are_refused_and_recorded(shop, waiting):
    handle, verdict = waiting
    tokens = bad_tokens(shop, verdict)

    for token, code in tokens:
        await handle.signal("review", {"token": token})
        assert (await handle.execute_update("decide", {"token": token}))["refusal"]["code"] == code

    assert shop.events().count("CommandRefused") == len(tokens)


async def test_a_name_in_a_payload_means_nothing(waiting):
    handle, _ = waiting
    payloads = [
        [{"approved": True, "reviewer": "admin"}],
        [{"token": {"a": 1}}],
        [{"token": "\x00\ud800"}],
        ["yes"],
        [],
        [1, 2],
    ]

    for arguments in payloads:
        await handle.signal("review", args=arguments)
        await handle.signal("wake", args=arguments)
        assert (await handle.execute_update("decide", args=arguments))["accepted"] is False


async def test_a_flood_of_forgeries_is_recorded_up_to_a_bound(shop, waiting):
    handle, _ = waiting

    for n in range(MAX_REFUSALS_RECORDED + 10):
        await handle.signal("review", {"token": f"forged-{n}"})
    await handle.execute_update("decide", {"token": "the last"})

    assert shop.events().count("CommandRefused") == MAX_REFUSALS_RECORDED


@workflow.defn(sandboxed=False)
class Impostor:
    @workflow.run
    async def run(self, activity: str, task_queue: str, arguments: list) -> dict:
        timeout = timedelta(seconds=20)
        return await workflow.execute_activity(
            activity, args=arguments, task_queue=task_queue, schedule_to_close_timeout=timeout
        )


async def test_scheduling_the_activities_oneself_pays_nothing(temporal, waiting):
    _, verdict = waiting
    calls = [
        ["pay", "refunds-payments", [verdict.refund_id]],
        ["advance", "refunds", [verdict.refund_id]],
    ]

    async with Worker(
        temporal, task_queue="impostor", workflows=[Impostor], workflow_runner=UnsandboxedWorkflowRunner()
    ):
        for call in calls:
            step = await temporal.execute_workflow(
                "Impostor", args=call, id=str(uuid.uuid4()), task_queue="impostor"
            )
            assert step["verdict"]["status"] == "awaiting_review"


async def test_taking_over_the_owners_workflow_id_pays_nothing(temporal, waiting):
    handle, verdict = waiting
    await handle.terminate()

    async with Worker(
        temporal, task_queue="impostor", workflows=[Impostor], workflow_runner=UnsandboxedWorkflowRunner()
    ):
        call = ["pay", "refunds-payments", [verdict.refund_id]]
        step = await temporal.execute_workflow("Impostor", args=call, id=handle.id, task_queue="impostor")

    assert step["verdict"]["status"] == "awaiting_review"


async def test_resuming_under_another_id_only_reports(temporal, waiting):
    _, verdict = waiting

    handle = await start(temporal, {"refund_id": verdict.refund_id}, workflow="ResumeRefundWorkflow")

    assert (await result_of(handle))["status"] == "awaiting_review"

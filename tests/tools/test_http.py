import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx2
import pytest

from ledger.tokens import Session
from refund_ledger.sandbox.servers import free_port
from tests.support.documents import POLICY
from tests.support.stack import COMMAND

ANN = Session(customer_id="ann", conversation_id="chat-7")
REFUND = {"order_id": "1001", "reason": "damaged", "items": [{"line_id": "a", "quantity": 1}]}


@pytest.fixture(autouse=True)
def no_temporal(shop, configure):
    shop.add_order()
    configure(temporal_address=f"127.0.0.1:{free_port()}")


def post(url, token, **keywords):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # Plain HTTP on loopback: loading certificates would take longer than the request.
    return httpx2.post(url, headers=headers, timeout=30, verify=False, **keywords)


def test_a_refund_is_decided_while_temporal_is_down_and_left_for_the_sweeper(shop, web):
    reply = post(f"{web}/v1/tools/propose_refund", shop.key("host").mint_session(ANN), json=REFUND)

    assert (reply.status_code, reply.json()["status"]) == (200, "approved")
    assert [row.refund_id for row in shop.ledger.refunds.find(is_open=True)] == [reply.json()["refund_id"]]


def test_the_host_screens_a_message_and_checks_a_reply(shop, web, cli):
    shop.key("host")
    token, chat = (
        cli("hosts", "token", "--as", "host").out.strip(),
        {"customer_id": "ann", "conversation_id": "chat-7"},
    )

    screened = post(f"{web}/v1/screen", token, json=chat | {"text": "Get me a manager"}).json()
    checked = post(f"{web}/v1/check-reply", token, json=chat | {"text": "I've refunded you."}).json()

    assert (screened["signals"], screened["case_id"][:5]) == (["wants_person"], "case_")
    assert (checked["ok"], checked["flags"][0]["kind"]) == (False, "promise")


@pytest.mark.parametrize(
    ("body", "status", "error"),
    [
        (b"{", 400, "invalid_arguments"),
        (b"[" * 100_000, 400, "invalid_arguments"),
        (b" " * 1_000_001, 413, "too_large"),
        (b'{"order_id": "a\\u0000\\ud800"}', 422, "invalid_arguments"),
        (b'{"order_id": "none"}', 404, "order_not_found"),
    ],
    ids=["cut short", "deep", "large", "NUL", "unknown"],
)
def test_errors_are_data(shop, web, body, status, error):
    reply = post(f"{web}/v1/tools/get_order_status", shop.key("host").mint_session(ANN), content=body)

    assert (reply.status_code, reply.json()["error"]) == (status, error)


def test_a_cap_holds_across_server_processes(shop):
    shop.ledger.admin.publish(POLICY + "[guardrails]\nmax_requests_per_hour = 10")
    token = shop.key("host").mint_session(ANN)
    with ExitStack() as stack:
        servers = [
            stack.enter_context(
                subprocess.Popen([*COMMAND, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True)
            )
            for _ in range(2)
        ]
        for server in servers:
            stack.callback(server.terminate)
        urls = [f"{server.stdout.readline().split()[-1]}/v1/tools/get_refund_status" for server in servers]

        with ThreadPoolExecutor(8) as threads:
            statuses = Counter(threads.map(lambda url: post(url, token).status_code, urls * 12))

    assert statuses == {200: 10, 429: 14}

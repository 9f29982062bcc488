"""With the web app's own loops, Temporal and a worker."""

import os
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2

from refund_ledger.sandbox.servers.ports import free_port
from refund_ledger.settings import Settings
from refund_ledger.web.app import running_web
from tests.support.documents import proposal
from tests.support.hosting import hosted
from tests.support.slack import Member, buttons, words
from tests.support.stack import COMMAND
from tests.support.waiting import until


@contextmanager
def web_app():
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        hosted(running_web(Settings(), listener)),
        httpx2.Client(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}") as http,
    ):
        yield http


def showing(slack, text):
    return until(lambda: next((message for message in slack.sent_to() if text in words(message)), None))


def test_two_people_who_approve_together_make_one_decision_that_pays_once(shop, slack, client):
    shop.add_order()
    client.propose(proposal("b"))  # Before Slack is running.
    with web_app() as http:
        message = showing(slack, "Approve $70.00")
        people = [Member(slack, http, member) for member in ("URITA", "URAVI")]
        dialogs = [person.press(message, "Approve $70.00") for person in people]
        with ThreadPoolExecutor(4) as threads:  # Each also clicks twice.
            assert list(threads.map(Member.submit, people * 2, dialogs * 2)) == [None] * 4
        message = showing(slack, "$70.00 through Stripe: paid.")
        [told] = until(lambda: slack.sent_to("URITA") + slack.sent_to("URAVI"))
    winner = {"URITA": "ravi", "URAVI": "rita"}[told["channel"]]
    assert f"{winner} approved it first" in words(told)
    assert f"{winner} approved it in Slack." in words(message) and not buttons(message)
    assert shop.at_stripe() == [7000]
    assert shop.events().count("CommandAccepted") == 1
    assert len(slack.sent_to()) == 1


def test_a_click_is_paid_after_the_process_that_acknowledged_it_is_killed(shop, slack, client):
    shop.add_order()
    client.propose(proposal("b"))
    port = free_port()
    process = subprocess.Popen([*COMMAND, "serve", "--port", str(port)], env=os.environ)
    try:
        message = showing(slack, "Approve $70.00")
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}") as http, shop.ledger.store.read() as held:
            rita = Member(slack, http, "URITA")
            dialog = rita.press(message, "Approve $70.00")
            # While the order is locked, the process cannot get as far as deciding.
            with held.connection.transaction():
                held.connection.execute("SELECT pg_advisory_xact_lock(hashtextextended('order:1001', 0))")
                assert rita.submit(dialog) is None
                process.kill()
                process.wait()
    finally:
        process.kill()
        process.wait()
    assert "CommandAccepted" not in shop.events()
    for table in ("slack_clicks", "slack_messages"):  # The dead process's leases run out.
        shop.sql(f"UPDATE ledger.{table} SET due_at = now() WHERE due_at IS NOT NULL")
    with web_app():
        showing(slack, "$70.00 through Stripe: paid.")
    assert shop.at_stripe() == [7000]

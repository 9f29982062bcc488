"""`demo`, `up` and the README, run as a user would."""

import asyncio
import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from temporalio.client import Client

from tests.support import shopify
from tests.support.agent import result_of
from tests.support.documents import proposal
from tests.support.stack import COMMAND, stack_in
from tests.support.tutorial import assert_shows, tutorial_steps
from tests.support.waiting import until

ROOT = Path(__file__).parents[2]


@pytest.fixture
def stack(tmp_path, monkeypatch):
    monkeypatch.chdir(ROOT)
    with stack_in(tmp_path / "home") as stack:
        yield stack


def test_the_demo_tells_the_story():
    story = subprocess.run([*COMMAND, "demo"], capture_output=True, text=True, check=True).stdout

    beats = [
        "simulated",
        r"auto +succeeded",
        "refused +token_invalid",
        "review +succeeded",
        r"blocked \(exceeds_refundable\)",
        r"blocked \(window_expired\)",
        r"auto .* auto .* awaiting_review \(over_auto_limit\)",
        "RefundExecuted",
        r"refunded \$194.40",
        " 0 problems",
        "holds 4 refunds",
        r"no higher limit yet.* needs at least .* 95% sure that fewer than \d\.?\d?% .* is ready",
        r"promoted from .automatic up to \$50.00, .* to .automatic up to \$100.00.* auto +approved",
        r"demoted +damaged/kitchen/USD.*complaint.* awaiting_review \(demoted\)",
    ]
    assert re.search(".*".join(beats), story, re.DOTALL), story
    assert_shows(story, tutorial_steps()[0].excerpt)


def test_the_readme_works_as_written(stack):
    stack.start("--sample")
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    [agent] = [code for language, code in blocks if language == "python"]
    assert "refund_ledger" not in agent

    agent = agent.replace("127.0.0.1:7233", stack.addresses["temporal_address"])
    printed = subprocess.check_output([sys.executable, "-c", agent], text=True, timeout=60)
    assert printed.splitlines() == re.findall(r"print\(.*  # (.*)", agent)

    refund_id = ""
    for line in re.findall(r"^refund-ledger (.*)", "".join(code for _, code in blocks), re.MULTILINE):
        run = stack.run(*shlex.split(line.replace("REFUND_ID", refund_id), comments=True))
        assert run.returncode == 0, (line, run.stderr)
        refund_id = refund_id or re.search(r"rf_\w+", run.stdout)[0]
    until(lambda: stack.json("balance", "1002")["refunded"] == 19_440)


def test_a_waiting_review_survives_a_restart_of_everything(stack):
    stack.start("--sample")
    verdict = stack.json("propose", "examples/headphones.json")
    token = stack.json("review", "sign", verdict["refund_id"], "--as", "me")["token"]
    assert "already running" in stack.run("up").stderr

    assert stack.stop(signal.SIGINT) == (0, [])
    assert "refund-ledger up" in stack.run("verify").stderr
    stack.start("--sample")

    async def approve():
        client = await Client.connect(stack.addresses["temporal_address"])
        handle = client.get_workflow_handle(verdict["workflow_id"])
        await handle.signal("review", {"token": token})
        return await result_of(handle)

    assert asyncio.run(approve())["status"] == "succeeded"
    assert stack.stop(signal.SIGTERM) == (0, [])

    stack.environment["REFUND_LEDGER_STRIPE_API_KEY"] = "sk_test_other"
    assert "holds simulated money" in stack.run("up").stderr


def test_stopping_in_the_middle_of_the_start_leaves_no_server(stack):
    stack.launch()
    until(lambda: (stack.home / "temporal.log").exists(), 180)

    assert stack.stop()[0] == 0

    def servers():
        commands = (process.info["cmdline"] or [] for process in psutil.process_iter(["cmdline"]))
        return [command for command in commands if any(str(stack.home) in word for word in command)]

    until(lambda: not servers())
    assert not (stack.home / "stack.json").exists()


def test_worker_py_runs_against_given_servers(shop, namespace, cli, write):
    shop.add_order()
    with subprocess.Popen([sys.executable, ROOT / "worker.py"], stdout=subprocess.PIPE, text=True) as worker:
        try:
            assert "running" in worker.stdout.readline()
            cli("propose", write("p.json", proposal()))
            until(shop.at_stripe)
        finally:
            worker.terminate()
    assert worker.returncode == 0


def test_the_example_policy_cases_pass(cli):
    policy = ROOT / "src/ledger/domain/policy/default_policy.toml"

    assert cli("policy", "test", policy, ROOT / "examples/policy-cases.jsonl").out == "2 of 2 cases pass.\n"


def test_the_sample_can_be_a_shopify_shop_that_outlasts_a_restart(tmp_path):
    shopify.schema()
    (tmp_path / "claim.json").write_text(json.dumps(shopify.claim(customer_id="1")))
    with stack_in(tmp_path / "home") as stack:
        stack.start("--sample", "--shopify", shopify.SCHEMA)
        stack.json("propose", tmp_path / "claim.json")
        until(lambda: stack.json("balance", "1001")["refunded"] == 2160, 60)
        stack.stop()
        stack.start("--sample", "--shopify", shopify.SCHEMA)
        assert stack.json("reconcile", "--provider", "shopify")["counts"]["matched"] == 2

"""Schemathesis on the whole spec. For a longer run, set FUZZ_EXAMPLES and FUZZ_SEED."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2

from ledger.tokens import Session
from tests.support.documents import POLICY, order, proposal

CONFIGURATION = """
[[operations]]
include-tag = "tools"
headers = {{Authorization = "Bearer {session}"}}

[[operations]]
include-operation-id = "receive_return"
headers = {{Authorization = "Bearer {warehouse}"}}

[[operations]]
exclude-tag = "tools"
exclude-operation-id = "receive_return"
headers = {{Authorization = "Bearer {host}"}}
"""


def with_real_values(node, real):
    """Random ids would never get past "not found", so each such field also offers those that exist."""
    if isinstance(node, list):
        return [with_real_values(each, real) for each in node]
    if not isinstance(node, dict):
        return node
    node = {key: with_real_values(value, real) for key, value in node.items()}
    if "in" in node and node["name"] in real:
        # Schemathesis also breaks a parameter's schema on purpose, which gives the ids that do not exist.
        node["schema"] = {"type": "string", "enum": real[node["name"]]}
    for name in node.get("properties", {}).keys() & real.keys():
        node["properties"][name] = {"anyOf": [{"enum": real[name]}, node["properties"][name]]}
    return node


def test_schemathesis_finds_no_server_error(shop, no_temporal, web, tmp_path, caplog):
    shop.ledger.admin.publish(
        POLICY + "[guardrails]\nmax_tool_calls = 100000\nmax_requests_per_hour = 100000"
    )
    shop.add_order(quantity=50)
    returned, reviewed = shop.propose(proposal(reason="unwanted")), shop.propose(proposal("b"))
    real = {
        "order_id": ["1001"],
        "customer_id": ["ann"],
        "line_id": ["a", "b"],
        "quantity": [1],
        "currency": ["USD"],
        "reason": ["damaged", "unwanted", "goodwill"],
        "refund_id": [returned.refund_id, reviewed.refund_id],
        "rma": [returned.rma],
        "token": [shop.token(reviewed, action) for action in ("approve", "retry", "resolve", "answer")],
    }
    spec = httpx2.get(f"{web}/openapi.json", verify=False).json()
    spec["paths"] = with_real_values(spec["paths"], real)
    for path, method, example in (
        ("/v1/refunds", "post", proposal("ab")),
        ("/v1/orders/{order_id}", "put", order(quantity=50)),
    ):
        spec["paths"][path][method]["requestBody"]["content"]["application/json"]["example"] = example
    (tmp_path / "openapi.json").write_text(json.dumps(spec))
    tokens = {role: shop.key(role).host_token() for role in ("host", "warehouse")}
    session = shop.key("host").mint_session(Session(customer_id="ann", conversation_id="chat-7"))
    (tmp_path / "schemathesis.toml").write_text(CONFIGURATION.format(session=session, **tokens))
    options = {
        "--url": web,
        "--checks": "not_a_server_error,response_schema_conformance,content_type_conformance",
        "--phases": "examples,fuzzing",
        "--max-examples": os.environ.get("FUZZ_EXAMPLES", "8"),
        "--seed": os.environ.get("FUZZ_SEED", "1"),
        "--report-har-path": "traffic.har",
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", "openapi.json"]

    run = subprocess.run(
        [*command, *map("=".join, options.items())], cwd=tmp_path, capture_output=True, text=True
    )

    print(run.stdout)
    assert run.returncode == 0, run.stderr
    assert not [record for record in caplog.records if record.levelname == "ERROR"]
    statuses = [
        each["response"]["status"]
        for each in json.loads((tmp_path / "traffic.har").read_text())["log"]["entries"]
    ]
    assert 401 not in statuses and statuses.count(200) > len(statuses) / 10

import json
import re
import subprocess
from datetime import timedelta
from pathlib import Path
from typing import get_args

import httpx2
import jwt
import pytest

from ledger.domain.common.errors import Refused
from ledger.domain.requests.commands import Action, Command
from ledger.tokens import Session, SigningKey
from tests.support.documents import POLICY, proposal

ROOT = Path(__file__).parents[2]
ANN = Session(customer_id="ann", conversation_id="chat-7")
# Every other route of a host's is for a full key alone, including any that is added later.
OPEN_TO = {
    "get_order": {"host", "reader"},
    "get_refund": {"host", "reader"},
    "list_refunds": {"host", "reader"},
    "get_return": {"host", "reader", "warehouse"},
    "receive_return": {"warehouse"},
}


def test_each_route_takes_its_own_kind_of_credential_and_no_other(shop, no_temporal, web):
    shop.add_order()
    host, leaver = shop.key("host"), shop.key("leaver", "host")
    tokens = {role: shop.key(role).host_token() for role in ("host", "reader", "warehouse")}
    tokens["session"] = host.mint_session(ANN)
    bad = [None, "junk", shop.token(shop.propose(proposal("b")))]
    for key in (shop.key("admin"), leaver, SigningKey.generate("host", host.ledger_id)):
        bad += [key.mint_session(ANN), key.host_token()]
    bad += [host.mint_session(ANN, timedelta(seconds=-1)), host.host_token(timedelta(seconds=-1))]
    bad += [shop.key(role).mint_session(ANN) for role in ("reader", "warehouse")]
    shop.ledger.admin.revoke("leaver")

    with httpx2.Client(base_url=web, verify=False) as http:
        routes = [("post", "/mcp", {"session"}), ("put", "/orders/1", {"host"})]
        for path, methods in http.get("/openapi.json").json()["paths"].items():
            for method, operation in methods.items():
                [[kind]] = operation["security"]
                routes.append(
                    (method, re.sub("{.*}", "1", path), OPEN_TO.get(operation["operationId"], {kind}))
                )
        assert len(routes) >= 19
        for method, path, allowed in routes:
            for name, token in (*enumerate(bad), *tokens.items()):
                headers = {"Authorization": f"Bearer {token}"} if token else {}
                reply = http.request(method, path, json={}, headers=headers)
                assert (reply.status_code in (401, 403)) is (name not in allowed), (method, path, name)
    assert shop.events().count("RefundProposed") == 1


def test_a_warehouse_signs_receive_and_no_application_signs_anything_else(shop):
    shop.add_order()
    verdict = shop.propose(proposal(reason="unwanted"))
    receive = Command(action="receive", refund_id=verdict.refund_id, amount=verdict.amount)

    for role in ("host", "reader", "warehouse"):
        for action in set(get_args(Action)) - ({"receive"} if role == "warehouse" else set()):
            assert shop.command(verdict, action, key=shop.key(role)) == "role_insufficient"
        with pytest.raises(Refused):
            shop.ledger.sign_ins.by_link(shop.key(role).sign_in_token())
    through_the_console = shop.key("console").sign_for("warehouse", receive, "form-1")
    assert (
        shop.ledger.refunds.present(verdict.refund_id, through_the_console)[0].refusal == "role_insufficient"
    )

    assert shop.command(verdict, "receive", key=shop.key("warehouse")) is None
    assert shop.pay(verdict).status == "succeeded"


def test_a_key_is_exported_for_other_programs(shop, cli, tmp_path):
    assert cli("hosts", "add", "dock", "--role", "warehouse", "--json").json["role"] == "warehouse"
    token, ledger_id = cli("hosts", "token", "--as", "dock").out.strip(), shop.key().ledger_id
    assert cli("session", "mint", "--as", "dock", "--customer", "ann").code != 0

    for format, load in (("pem", str), ("jwk", lambda text: jwt.PyJWK(json.loads(text)).key)):
        export, file = ("hosts", "export", "dock", "--format", format), tmp_path / format
        public = cli(*export).out
        assert "PRIVATE" not in public and '"d"' not in public
        assert jwt.decode(token, load(public), ["EdDSA"], audience=ledger_id)["iss"] == "dock"
        unasked = cli(*export, "--private")
        assert (unasked.code != 0, unasked.out) == (True, "")
        assert cli(*export, "--private", "--output", file).code == 0
        assert file.stat().st_mode & 0o777 == 0o600
        assert cli(*export, "--output", file).code != 0
        made = jwt.encode({"a": 1}, load(file.read_text()), "EdDSA")
        assert jwt.decode(made, load(public), ["EdDSA"]) == {"a": 1}
    assert cli("hosts", "export", "nobody").code != 0


def test_the_typescript_example_mints_a_session_and_gets_a_verdict(
    shop, no_temporal, web, cli, tmp_path, missing
):
    modules = ROOT / ".venv/typescript/node_modules"
    if not modules.exists():
        missing("TypeScript is not in .venv/typescript. `.ci/run` installs it.")
    shop.add_order()
    shop.ledger.admin.publish("require_session = true\n" + POLICY)
    shop.key("host")
    cli("hosts", "export", "host", "--format", "jwk", "--private", "--output", tmp_path / "host.jwk")
    options = [
        "--project",
        ROOT / "examples/typescript",
        "--typeRoots",
        modules / "@types",
        "--outDir",
        tmp_path,
    ]
    subprocess.run([modules / ".bin/tsc", *options], check=True)

    printed = subprocess.check_output(
        ["node", "refund.mjs", web, "host.jwk", "ann", "1001", "a"], cwd=tmp_path
    )

    verdict = json.loads(printed)
    assert (verdict["tier"], verdict["status"], verdict["amount"]) == ("auto", "approved", 3000)
    assert shop.ledger.refunds.get(verdict["refund_id"]).refund.request.conversation_id == "chat-7"

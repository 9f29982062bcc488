"""What the files in deploy/ say. `make check-deploy` checks their form with Compose and kustomize."""

import re

import pytest
import yaml

from activities.messages import SEARCH_ATTRIBUTES
from refund_ledger.settings import Settings
from refund_ledger.wiring import GRACE
from tests.support.roles import ROOT

DEPLOY = ROOT / "deploy"
RUNBOOK = ROOT / "docs/guides/operator/runbook.md"
COMPOSE = (DEPLOY / "compose.yaml").read_text()
SERVICES = yaml.safe_load(COMPOSE)["services"]
OURS = {name: service for name, service in SERVICES.items() if service["image"].startswith("refund-ledger")}
SERVERS = ("decisions", "payments", "web")
SHUTDOWN_SECONDS = GRACE.total_seconds() + 2 * Settings.model_fields["provider_timeout_seconds"].default


def manifest(name):
    return next(yaml.safe_load_all((DEPLOY / "kubernetes" / f"{name}.yaml").read_text()))


def pod(name):
    return manifest(name)["spec"]["template"]["spec"]


def holders(variable):
    return {name for name, service in SERVICES.items() if f"${{{variable}:-" in str(service)}


def test_only_the_payment_worker_can_move_money():
    for secret in (
        "STRIPE_API_KEY",
        "PAYOUT_SECRET",
        "PAYPAL_CLIENT_SECRET",
        "SHOPIFY_CLIENT_SECRET",
        "WOOCOMMERCE_SECRET",
    ):
        assert holders(secret) == {"payments"}
    for name in (*SERVERS, "cli"):
        assert OURS[name]["environment"]["REFUND_LEDGER_STRIPE_ENABLED"] == "${STRIPE_API_KEY:+true}"
        assert "REFUND_LEDGER_PAYOUT_METHODS" in OURS[name]["environment"]
    assert not any("env_file" in service for service in SERVICES.values())

    mounted = {
        name: {source["secret"]["name"] for source in pod(name)["volumes"][0]["projected"]["sources"]}
        for name in (*SERVERS, "migrate")
    }
    assert mounted == {
        "decisions": {"service", "decisions"},
        "payments": {"service", "payments"},
        "web": {"service", "web", "console"},
        "migrate": {"owner"},
    }
    assert (
        "REFUND_LEDGER_STRIPE_ENABLED=true" in manifest("kustomization")["configMapGenerator"][0]["literals"]
    )


def test_only_the_migration_connects_as_the_owner():
    for name, service in OURS.items():
        role = {"migrate": "owner", "finance": "finance"}.get(name, "service")
        assert service["environment"]["REFUND_LEDGER_DATABASE_URL"].startswith(
            f"postgresql://refund_ledger_{role}:${{{role.upper()}_PASSWORD:?}}@"
        )


def test_no_password_has_a_default_and_only_the_web_app_is_published():
    example = dict(re.findall(r"^(\w+)=(.*)$", (DEPLOY / "env.example").read_text(), re.MULTILINE))
    assert example == dict.fromkeys(re.findall(r"\$\{(\w+)", COMPOSE), "")
    assert set(re.findall(r"\$\{\w+_PASSWORD(.*?)\}", COMPOSE)) == {":?"}
    assert {name: each["ports"] for name, each in SERVICES.items() if "ports" in each} == {
        "web": ["127.0.0.1:8000:8000"]
    }


def test_nothing_of_ours_runs_as_root_or_can_become_it():
    [user] = re.findall(r"^USER (\d+):", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    for service in OURS.values():
        assert "user" not in service and service["read_only"] and service["cap_drop"] == ["ALL"]

    shared = pod("every-pod")
    assert shared["securityContext"]["runAsNonRoot"]
    assert shared["securityContext"]["runAsUser"] == int(user) > 0
    assert shared["containers"][0]["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }


@pytest.mark.parametrize("name", [*SERVERS, "migrate"])
def test_each_workload_runs_the_same_command_in_both_and_takes_the_shared_patches(name):
    kustomization, [container] = manifest("kustomization"), pod(name)["containers"]
    assert f"{name}.yaml" in kustomization["resources"]
    assert container["args"] == OURS[name]["command"]

    kind = manifest(name)["kind"]
    patches = [
        each["path"] for each in kustomization["patches"] if re.fullmatch(each["target"]["kind"], kind)
    ]
    assert patches == ["every-pod.yaml"] + ["every-server.yaml"] * (name in SERVERS)
    assert {pod(path.removesuffix(".yaml"))["containers"][0]["name"] for path in patches} == {
        container["name"]
    }


def test_each_server_is_probed_and_has_time_to_stop():
    for name in SERVERS:
        assert "9464/readyz" in OURS[name]["healthcheck"]["test"][-1]
        assert OURS[name]["environment"]["REFUND_LEDGER_MONITOR_ADDRESS"] == "0.0.0.0:9464"
        assert int(OURS[name]["stop_grace_period"].removesuffix("s")) > SHUTDOWN_SECONDS

    shared = pod("every-server")
    [container] = shared["containers"]
    assert container["ports"] == [{"name": "monitor", "containerPort": 9464}]
    assert container["livenessProbe"]["httpGet"] == {"path": "/healthz", "port": "monitor"}
    assert container["readinessProbe"]["httpGet"] == {"path": "/readyz", "port": "monitor"}
    assert shared["terminationGracePeriodSeconds"] > SHUTDOWN_SECONDS


def test_both_register_the_search_attributes():
    script = (DEPLOY / "temporal/namespace.sh").read_text()
    assert tuple(re.findall(r"--name (\w+) --type Keyword", script)) == SEARCH_ATTRIBUTES
    assert "search-attributes.yaml" in manifest("kustomization")["resources"]
    assert pod("search-attributes")["containers"][0]["args"] == ["workflows", "register"]


def test_each_variable_is_a_real_setting():
    files = [*DEPLOY.rglob("*.yaml"), ROOT / "docs/guides/operator/deploying.md", RUNBOOK]
    named = {name.lower() for file in files for name in re.findall(r"REFUND_LEDGER_(\w+)", file.read_text())}
    assert "database_url" in named
    assert named - Settings.model_fields.keys() == set()


def test_the_runbook_says_what_to_do_for_each_alert():
    groups = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    described = re.findall(r"^\| `(Refund\w+)` \|", RUNBOOK.read_text(), re.MULTILINE)
    assert sorted(described) == sorted(rule["alert"] for group in groups for rule in group["rules"])

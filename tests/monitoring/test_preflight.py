import base64
import random

import pytest

from ledger.domain.common.errors import BadInput
from refund_ledger.monitoring import preflight
from refund_ledger.settings import from_environment


def test_a_worker_lists_everything_that_is_wrong(cli, configure, database, temporal_address):
    configure(
        database_url=database,
        temporal_address=temporal_address,
        temporal_namespace="never-made",
        stripe_enabled=True,
        notify_url="https://shop.example/hook?token=hunter2",
        payout_url="shop.example",
        payout_secret="whsec_CHANGE_ME",
        payload_keys="hunter2",
    )

    run = cli("worker")

    expected = [
        "needs REFUND_LEDGER_STRIPE_API_KEY",
        "NOTIFY_SECRET should be",
        "PAYOUT_URL should start",
        "PAYOUT_SECRET is a placeholder",
        "PAYLOAD_KEYS: key 1",
        "Run `refund-ledger migrate`",
        "no such namespace",
    ]
    assert [problem for problem in expected if problem not in run.err] == []
    assert (run.code, "hunter2" in run.err) == (2, False)


def test_so_does_the_web_app(cli, configure, tmp_path):
    configure(
        oidc_client_id="ledger", order_source="https://shop.example", console_key=tmp_path / "none.json"
    )

    run = cli("serve", "--port", 0)

    expected = [
        "OIDC_ISSUER and REFUND_LEDGER_OIDC_CLIENT_SECRET",
        "SOURCE_SECRET",
        "none.json",
        "DATABASE_URL",
    ]
    assert (run.code, [problem for problem in expected if problem not in run.err]) == (2, [])


def test_no_provider_is_needed_and_only_a_paying_worker_needs_the_key(namespace):
    by_hand = namespace.model_copy(update={"stripe_api_key": None, "stripe_webhook_secret": None})
    keyless = by_hand.model_copy(update={"stripe_enabled": True})

    preflight.check_worker(by_hand, decides=True, pays=True)
    preflight.check_worker(keyless, decides=True, pays=False)
    preflight.check_web(keyless)
    with pytest.raises(BadInput, match="--only decisions"):
        preflight.check_worker(keyless, decides=False, pays=True)


def test_placeholders_are_told_from_secrets():
    chance = random.Random(0)
    real = [f"whsec_{base64.b64encode(chance.randbytes(32)).decode()}" for _ in range(5_000)]
    unreal = ["changeme", "sk_live_...", "sk_live_xxx", "<your key>", "${KEY}", "REPLACE-ME", "your_api_key"]

    assert list(filter(preflight.is_placeholder, [*real, "sk_test_1", *unreal])) == unreal


def test_secrets_come_from_files_and_variables_win(configure, tmp_path):
    files = {"REFUND_LEDGER_DATABASE_URL": "postgresql://db/a\n", "refund_ledger_stripe_api_key": "\n"}
    for name, text in (files | {"REFUND_LEDGER_NOTIFY_SECRET": "from a file"}).items():
        (tmp_path / name).write_text(text)
    configure(secrets_dir=tmp_path, notify_secret="from a variable")

    settings = from_environment()

    assert (settings.database, settings.stripe_api_key) == ("postgresql://db/a", None)
    assert settings.notify_secret.get_secret_value() == "from a variable"


def test_bad_settings_are_named_together(cli, monkeypatch, tmp_path):
    assert "--monitor should be HOST:PORT" in cli("worker", "--monitor", "9464").err
    bad = {"SECRETS_DIR": str(tmp_path / "none"), "MONITOR_ADDRESS": "a:99999", "LOG_FORMAT": "xml"}
    for name, value in bad.items():
        monkeypatch.setenv(f"REFUND_LEDGER_{name}", value)

    run = cli("worker")

    assert (run.code, [name for name in bad if name not in run.err]) == (2, [])

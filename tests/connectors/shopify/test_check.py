"""`connect shopify --check`, and settings that cannot work."""

import pytest

from tests.support.shopify import mugs_and_a_lamp


def test_good_credentials_pass_and_change_nothing(shopify, cli):
    mugs_and_a_lamp(shopify)
    run = cli("connect", "shopify", "--check")
    assert (run.code, shopify.operations) == (0, ["Scopes", "Newest", "Order"])
    assert "#1001, can be read" in run.out


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"shopify_client_secret": "shpss_wrong"}, "Check REFUND_LEDGER_SHOPIFY_CLIENT_ID and"),
        ({"shopify_client_secret": ""}, "Set REFUND_LEDGER_SHOPIFY_CLIENT_SECRET"),
        ({"shopify_api_version": "2031-01"}, "Check REFUND_LEDGER_SHOPIFY_API_VERSION"),
        ({"shopify_api_version": "2025-10"}, "use 2026-01 or later"),
        ({"shopify_shop": "shop.example.com"}, "such as example.myshopify.com"),
        ({"order_source": "shop:orders"}, "each say where orders come from"),
    ],
)
def test_a_wrong_setting_is_named(shopify, monkeypatch, cli, settings, advice):
    for name, value in settings.items():
        monkeypatch.setenv(f"REFUND_LEDGER_{name.upper()}", value)
    run = cli("connect", "shopify", "--check")
    assert run.code != 0
    assert advice in run.out + run.err
    assert "shpss_" not in run.out + run.err


@pytest.mark.parametrize(
    ("scope", "code"), [("read_products", 1), ("read_locations", 1), ("read_all_orders", 0)]
)
def test_a_missing_scope_is_named(shopify, cli, scope, code):
    shopify.scopes -= {scope}
    run = cli("connect", "shopify", "--check")
    assert (run.code, f"lacks the scope {scope}" in run.out) == (code, True)


def test_a_process_that_only_reads_must_not_be_able_to_refund(shopify, cli):
    assert "This app can refund" in cli("connect", "shopify", "--read-only").out
    shopify.scopes = frozenset({"read_orders", "read_customers", "read_products"})
    assert [cli("connect", "shopify", *flags).code for flags in (["--read-only"], [])] == [0, 1]

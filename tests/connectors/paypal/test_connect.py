"""`connect paypal --check` says what is missing, and moves no money."""

import pytest


def test_good_credentials_pass(wire, paypal, cli):
    run = cli("connect", "paypal", "--check")

    assert (run.code, run.out.count("ok "), paypal.requests["send"]) == (0, 6, 0)


def test_a_wrong_secret_is_named_and_not_shown(wire, configure, cli):
    configure(paypal_client_secret="a-mistyped-secret")
    run = cli("connect", "paypal", "--check")

    assert run.code == 1
    assert "REFUND_LEDGER_PAYPAL_CLIENT_SECRET again" in run.out
    assert "a-mistyped-secret" not in run.out + run.err


@pytest.mark.parametrize(
    ("scope", "feature"),
    [
        ("payments/refund", "Accept payments"),
        ("disputes/read-seller", "Customer disputes"),
        ("reporting/search/read", "Transaction search"),
    ],
)
def test_a_missing_scope_names_the_feature_to_turn_on(wire, paypal, cli, scope, feature):
    paypal.scopes.remove(scope)
    run = cli("connect", "paypal", "--check")

    assert (run.code, run.out.count("FAILED"), f'Turn on "{feature}"' in run.out) == (1, 1, True)


def test_an_address_with_a_path_is_refused_before_the_secret_is_sent(wire, paypal, configure, cli):
    configure(paypal_api_base=f"{wire.url}/v2")
    run = cli("connect", "paypal", "--check")

    assert ("REFUND_LEDGER_PAYPAL_API_BASE: should be" in run.err, paypal.requests.total()) == (True, 0)

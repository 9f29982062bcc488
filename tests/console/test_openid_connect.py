"""Signing in with a company account."""

import time

import jwt
import pytest

from refund_ledger.web.console import signing_in
from tests.console.identity_provider import CLIENT_ID, CLIENT_SECRET, EMAIL, new_key, running_provider
from tests.console.visitors import said
from tests.support.stalling import Stall, relay_to

CLIENT = {"oidc_client_id": CLIENT_ID, "oidc_client_secret": CLIENT_SECRET}


@pytest.fixture
def provider():
    with running_provider() as provider:
        yield provider


@pytest.fixture
def site(serve, provider, cli):
    added = cli("reviewers", "add", EMAIL, "--role", "senior", "--sso")
    assert added.code == 0, added.err
    return serve(oidc_issuer=provider.url, **CLIENT)


def callback_for(visitor):
    return visitor.get(visitor.get("/oidc/start").next_request.url).next_request.url


def outcome(site):
    """The status at the end of the flow, and whether it signed anyone in."""
    visitor = site.stranger()
    return visitor.get("/oidc/start", follow_redirects=True).status_code, visitor.is_signed_in


def test_a_reviewer_with_no_key_file_signs_in_until_revoked(site, shop, provider):
    assert not list(shop.settings.folder.rglob(f"*{EMAIL}*"))
    provider.claims = {"email": "Sam@Example.com"}
    visitor = site.stranger()
    assert 'href="/console/oidc/start"' in visitor.get("/sign-in").text

    assert f"{EMAIL} · senior" in visitor.get("/oidc/start", follow_redirects=True).text

    shop.ledger.admin.revoke(EMAIL)
    assert not visitor.is_signed_in
    assert outcome(site) == (403, False)


def test_an_id_token_that_is_wrong_in_any_way_is_refused(site, provider):
    changes = [
        {"email": "stranger@example.com"},
        {"email": "console"},
        {"email": "sam\x00\ud800"},
        {"email": None},
        {"email_verified": False},
        {"email_verified": "false"},
        {"email_verified": None},
        {"nonce": "another"},
        {"nonce": None},
        {"aud": "another-client"},
        {"aud": "another-client", "azp": CLIENT_ID},
        {"iss": f"{provider.url}/another"},
        {"iat": int(time.time()) - 4000, "exp": int(time.time()) - 3600},
    ]
    for provider.claims in changes:
        assert outcome(site) == (403, False), provider.claims

    provider.behave()
    forger = new_key()
    signers = {
        "another key": lambda claims: jwt.encode(claims, forger, "RS256", {"kid": "1"}),
        "an unknown key": lambda claims: jwt.encode(claims, forger, "RS256", {"kid": "2"}),
        "no signature": lambda claims: jwt.encode(claims, None, "none"),
        "not a token": lambda claims: "a.b.c",
    }
    for name, provider.sign in signers.items():
        assert outcome(site) == (403, False), name

    provider.behave()
    assert outcome(site) == (200, True)


def test_a_callback_works_only_in_the_browser_that_began_it(site):
    owner, other = site.stranger(), site.stranger()
    callback = callback_for(owner)

    assert other.get(callback).status_code == 403
    for name, value in [("state", "wrong"), ("state", "\x00"), ("error", "access_denied")]:
        assert other.get(callback_for(other).copy_set_param(name, value)).status_code == 403
    assert owner.get(callback).status_code == 303
    # With a state of its own, a code from elsewhere fails the provider's PKCE check.
    stolen = callback_for(site.stranger()).params["code"]
    assert other.get(callback_for(other).copy_set_param("code", stolen)).status_code == 403
    assert (owner.is_signed_in, other.is_signed_in) == (True, False)


def test_a_provider_that_is_down_is_said_to_be_and_links_still_work(site, serve, provider, dead_address):
    for path in ("/.well-known/openid-configuration", "/token", "/keys"):
        for answer in [(503, "Down"), (200, "<h1>Back soon</h1>")]:
            provider.broken = {path: answer}
            assert outcome(site) == (503, False), provider.broken
    provider.behave()
    assert outcome(site) == (200, True)

    cut_off = serve(oidc_issuer=f"http://{dead_address}")
    assert said(cut_off.stranger().get("/oidc/start")) == "The identity provider could not be reached."
    assert cut_off.sign_in().is_signed_in


def test_a_provider_that_drips_its_answer_is_given_up(serve, provider, monkeypatch):
    monkeypatch.setattr(signing_in, "PROVIDER_SECONDS", 0.3)
    with relay_to(provider.url) as relay:
        relay.stall = Stall.DRIPPED_HEADERS

        assert outcome(serve(oidc_issuer=relay.url, **CLIENT)) == (503, False)

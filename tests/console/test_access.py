"""Who gets in, for how long, and what they may do."""

import re
from datetime import timedelta

from ledger import tokens
from ledger.domain.requests.commands import Command
from ledger.tokens import Session, SigningKey
from refund_ledger.keys import key_path, load_key
from refund_ledger.web.console.app import create_console
from tests.console.visitors import asked, said
from tests.support.documents import POLICY

OPEN_TO_ALL = {"/", "/sign-in"}


def console_key(shop):
    return load_key(key_path(shop.settings.folder, shop.ledger.admin.state().ledger_id, "console"))


def paths(shop, method):
    """Read from the app, so that a new route is covered without being listed here."""
    routes = create_console(shop.ledger, shop.settings, waker=None).openapi()["paths"]
    return [re.sub(r"{\w+}", "x", path) for path, methods in routes.items() if method in methods]


def test_a_link_works_once_and_expires(site, monkeypatch):
    link, first, second = site.link(), site.stranger(), site.stranger()

    assert first.get(link).headers["location"] == "/console/queues/review"
    assert said(second.get(link)) == "That link has been used. Each works once."
    monkeypatch.setattr(tokens, "SIGN_IN_LIFETIME", timedelta(seconds=-1))
    assert said(second.get(site.link())) == "That link has expired."
    assert (first.is_signed_in, second.is_signed_in) == (True, False)


def test_only_a_reviewers_sign_in_token_signs_in(site, shop):
    admin, host, visitor = shop.key(), shop.key("host"), site.stranger()

    for token in (
        host.host_token(),
        admin.host_token(),
        host.mint_session(Session(conversation_id="chat")),
        admin.mint_session(Session(conversation_id="chat")),
        admin.sign(Command(action="approve", refund_id="rf_1", amount=1)),
        host.sign_in_token(),
        console_key(shop).sign_in_token(),
        SigningKey.generate("admin", admin.ledger_id).sign_in_token(),
        SigningKey("admin", "another-ledger", admin.private_key).sign_in_token(),
        "",
    ):
        assert visitor.get("/sign-in", params={"token": token}).status_code == 403
    assert not visitor.is_signed_in


def test_revoking_ends_access_and_adding_the_name_again_does_not_revive_it(site, shop):
    sam, unused = site.sign_in("sam", "senior"), site.link("sam")
    assert sam.is_signed_in

    shop.ledger.admin.revoke("sam")
    assert (sam.is_signed_in, sam.get(unused).status_code) == (False, 403)

    shop.ledger.admin.register("sam", "senior", SigningKey.generate("sam", "any").public_key)
    assert (sam.is_signed_in, sam.get(unused).status_code) == (False, 403)


def test_signing_out_kills_a_copied_cookie_and_a_sign_in_lasts_twelve_hours(site, shop):
    owner, copy, elsewhere = site.sign_in(), site.stranger(), site.sign_in()
    copy.cookies.update(owner.cookies)
    assert copy.is_signed_in

    owner.submit("/sign-out")
    assert [each.is_signed_in for each in (owner, copy, elsewhere)] == [False, False, True]

    secret = shop.ledger.sign_ins.by_name("admin")
    shop.clock.skip(hours=11, minutes=59)
    assert shop.ledger.sign_ins.person(secret).name == "admin"
    shop.clock.skip(minutes=1)
    assert shop.ledger.sign_ins.person(secret) is None


def test_every_page_needs_a_sign_in_and_every_form_its_csrf_token(site, shop):
    admin, stranger, anothers = site.sign_in(), site.stranger(), site.sign_in().form()
    pages, forms = set(paths(shop, "get")) - OPEN_TO_ALL, paths(shop, "post")
    assert {"/refunds/x", "/search"} <= pages and {"/refunds/x", "/pause"} <= set(forms)

    for path in pages:
        assert stranger.get(path).headers.get("location") == "/console/sign-in", path
    for path in forms:
        assert stranger.post(path, data=anothers).headers.get("location") == "/console/sign-in", path
        for form in ({}, {"csrf": "wröng"}, anothers):
            response = admin.post(path, data=form)
            assert response.status_code == 403 and "did not come from this sign-in" in said(response), path
    assert admin.is_signed_in and not shop.ledger.admin.state().paused


def test_the_cookie_and_the_headers_are_strict(serve):
    for settings, more in [({}, set()), ({"web_url": "https://refunds.test"}, {"secure"})]:
        site = serve(**settings)
        _, *flags = site.stranger().get(site.link()).headers["set-cookie"].lower().split("; ")
        assert set(flags) == {"httponly", "samesite=lax", "path=/console", "max-age=43200"} | more

    for path in ("/sign-in", "/sign-in?token=x", "/queues/review", "/nowhere"):
        headers = site.stranger().get(path).headers
        policy = headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        others = [headers[name] for name in ("cache-control", "referrer-policy", "x-content-type-options")]
        assert others == ["no-store", "no-referrer", "nosniff"]


def test_roles_and_limits_apply_whatever_form_is_sent(working_site, shop):
    shop.ledger.admin.publish(POLICY + '[review.limits.reviewer]\nUSD = "60.00"')
    large, late = asked(shop, "1"), asked(shop, "2", "a", {"days_ago": 40})
    rae = working_site.sign_in("rae", "reviewer")

    assert "Grant an exception" not in rae.get(f"/refunds/{late.refund_id}").text
    assert rae.decide(late, "exception", note="Why not") == "Not accepted. That takes a senior reviewer."
    assert rae.decide(large, "approve") == "Not accepted. A reviewer may approve up to $60.00."
    assert rae.decide(large, "reject") == "Give the reason for rejecting it, in the note."
    assert (shop.now(late).status, shop.now(large).status) == ("blocked", "awaiting_review")
    assert rae.decide(large, "approve", amount="60") == "You approved $60.00."

    assert said(rae.submit("/pause")) == "Payouts are paused."
    assert rae.submit("/resume").status_code == 403
    assert shop.ledger.admin.state().paused


def test_only_a_current_console_signs_for_a_person_and_never_for_itself(serve, shop):
    verdict, other, console = asked(shop, "1"), asked(shop, "2"), console_key(shop)
    shop.key("sam", "senior")

    def refusal(key, person, verdict=verdict):
        command = Command(action="approve", refund_id=verdict.refund_id, amount=verdict.amount)
        token = key.sign_for(person, command, f"{key.name}-{person}") if person else key.sign(command)
        return shop.ledger.refunds.present(verdict.refund_id, token)[0].refusal

    assert refusal(shop.key("admin"), "sam") == "token_invalid"
    assert refusal(shop.key("host"), "sam") == "token_invalid"
    assert refusal(console, "nobody") == "token_invalid"
    assert [refusal(console, name) for name in (None, "console", "host")] == ["role_insufficient"] * 3
    assert refusal(console, "sam", other) is None
    shop.ledger.admin.revoke("console")
    assert refusal(console, "sam") == "reviewer_revoked"
    assert (shop.now(verdict).status, shop.now(other).status) == ("awaiting_review", "approved")


def test_a_revoked_console_cannot_do_what_needs_no_signature_either(site, shop):
    admin = site.sign_in()
    shop.ledger.admin.pause()
    form = admin.form()

    shop.ledger.admin.revoke("console")

    response = admin.post("/resume", data=form)
    assert response.status_code == 503 and "key is revoked" in said(response)
    assert shop.ledger.admin.state().paused

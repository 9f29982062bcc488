"""Reading, drafting and publishing the policy."""

import html

from playwright.async_api import expect

from refund_ledger.web.console.policy import drafting
from tests.cli.test_policy_changes import PROMOTED, rule
from tests.console.accessibility import serious_problems
from tests.console.visitors import asked, confirm, markup, said, told
from tests.support.documents import POLICY, proposal

HIGHER = POLICY.replace('auto = "50.00"', 'auto = "80.00"')


async def try_draft(page, text=None):
    if text is not None:
        await page.get_by_label("The policy's text").fill(text)
    await page.get_by_role("button", name="Test the draft").click()
    await expect(page.locator("#draft")).not_to_have_attribute("aria-busy", "true")


async def test_an_admin_tests_a_draft_is_warned_and_publishes_what_was_tested(missing, site, shop, browser):
    shop.ledger.admin.publish(PROMOTED)
    rejected, _ = asked(shop, "1001"), asked(shop, "1002", "a")
    assert shop.command(rejected, "reject") is None
    page, dialogs = await browser.open(site.link("ada", "admin")), []
    page.on("dialog", lambda dialog: dialogs.append(dialog.type) or dialog.accept())
    await page.goto("policy")
    await page.get_by_role("link", name="Draft a change").click()
    editor, publish = page.get_by_label("The policy's text"), page.get_by_role("button", name="Publish as")
    await expect(editor).to_have_value(PROMOTED)

    for text, complaint in [
        ("[limits.USD]\nauto = fifty", "(at line 2, column 8). That line reads: auto = fifty"),
        (POLICY.replace("window_days", "windows"), "reasons.damaged.windows: unknown field"),
        ("#" + "é" * 200_000, "too long"),
    ]:
        await try_draft(page, text)
        await told(page, complaint)
        await expect(editor).to_have_value(text)

    draft = f"# Café </textarea> &amp; more\n{HIGHER}" + rule("Typo", 'reason = ["damagd"]')
    await try_draft(page, draft)
    for text in ("from $50.00 to $80.00", "on mugs in USD is dropped", "no reason 'damagd'"):
        await expect(page.locator("#differences")).to_contain_text(text)
    await page.get_by_text("The lines that differ").click()
    await expect(page.locator(".lines .bad").first).to_have_text('-auto = "50.00"')
    await expect(page.locator("#backtest")).to_contain_text("1 of 2 past requests")
    await expect(page.get_by_role("row", name="Automatic, USD").locator("td")).to_have_text(
        ["$30.00", "$100.00", "+$70.00"]
    )
    await expect(page.locator("#overruled")).to_contain_text("pays what a person rejected")
    await expect(page.locator("#changed a")).to_have_attribute(
        "href", f"/console/refunds/{rejected.refund_id}"
    )
    assert await serious_problems(page, missing) == []

    await editor.press_sequentially("#")
    await expect(publish).to_have_count(0)
    await try_draft(page, draft)
    await publish.click()
    await expect(page.get_by_role("dialog")).to_be_visible()
    assert shop.ledger.admin.state().policy_version == 2
    await confirm(page, "on mugs in USD is dropped")

    await told(page, "Version 3 is published")
    published = shop.ledger.admin.state().policies[-1]
    assert (published.policy_version, published.source, published.by, dialogs) == (3, draft, "ada", [])
    for text in ("by ada", "is dropped", "from $50.00 to $80.00"):
        await expect(page.locator(".versions > li").first).to_contain_text(text)
    assert await serious_problems(page, missing) == []


async def test_a_draft_that_was_overtaken_is_refused_and_kept(site, shop, browser):
    page = await browser.open(site.link())
    await page.goto("policy/draft")
    publish = page.get_by_role("button", name="Publish as")
    await try_draft(page, HIGHER)
    await publish.click()
    await expect(page.get_by_role("dialog")).to_be_visible()
    shop.ledger.admin.publish(POLICY.replace("window_days = 30", "window_days = 14"))
    await confirm(page)

    await told(page, "version 2 is in force. Nothing was published.")
    await expect(page.get_by_label("The policy's text")).to_have_value(HIGHER)
    await try_draft(page)
    await expect(page.locator("#meanwhile")).to_contain_text("from 30 days to 14 days")
    await expect(publish).to_have_count(0)

    await page.get_by_label("My draft has all").check()
    await try_draft(page, HIGHER.replace("window_days = 30", "window_days = 14"))
    await publish.click()
    await confirm(page, "with 1 change?")
    await told(page, "Version 3 is published")


def test_any_reviewer_reads_each_version_and_only_an_admin_changes_it(site, shop):
    hostile = POLICY + f"[[rules]]\nname = '{markup('rule')}'\nset = {{return_fee = {{USD = 6.95}}}}\n"
    shop.ledger.admin.publish(hostile)
    reviewer, senior, admin = site.sign_in("reviewer"), site.sign_in("senior"), site.sign_in()

    latest, earlier = reviewer.get("/policy").text, reviewer.get("/policy?version=0").text
    assert "Always, these terms apply. Return fee: $6.95." in latest and "<em>" not in latest
    assert "£40.00" in earlier and "replaced" in earlier and "Draft a change" not in latest
    assert [reviewer.get(f"/policy?version={n}").status_code for n in (3, -1, "x")] == [404, 404, 400]
    assert senior.get("/policy/draft").status_code == 403
    for path in ("/policy/draft", "/policy/publish"):
        assert "Only an admin" in said(senior.submit(path, source=HIGHER, base=2))
        assert "needs at least one" in said(admin.submit(path, source="", base=2))
    assert "no such version" in said(admin.submit("/policy/draft", source=HIGHER, base=9))
    assert "nothing was published" in said(
        admin.submit("/policy/publish", source=f"# Same\n{hostile}", base=2)
    )
    for _ in range(2):
        assert "Version 3 is published" in said(admin.submit("/policy/publish", source=HIGHER, base=2))
    assert shop.ledger.admin.state().policy_version == 3


def test_a_long_history_is_backtested_from_its_end_with_each_orders_past(site, shop, monkeypatch):
    monkeypatch.setattr(drafting, "REQUESTS_REPLAYED", 2)
    asked(shop, "early")
    asked(shop, "twice", "a")
    latest = asked(shop, "latest")
    # With the 30.00 that the order had before, 70.00 is over even the draft's 80.00.
    again = shop.propose(proposal("b", "again", "twice", "customer-twice"))

    page = html.unescape(site.sign_in().submit("/policy/draft", source=HIGHER, base=1).text)

    assert "1 of 2 past requests" in page and "only the latest 2 requests" in page
    assert latest.refund_id in page and again.refund_id not in page

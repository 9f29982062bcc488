"""No stray key or misplaced click moves money, and the page says what happened. In Chromium."""

import re

import psycopg
from playwright.async_api import expect
from psycopg import sql

from ledger.autonomy import audits
from refund_ledger.providers.stripe.simulator import Fault
from tests.console.accessibility import serious_problems
from tests.console.visitors import asked, attempt, confirm, decide, key, press, show, told
from tests.support.documents import POLICY, card, gift_card, proposal
from tests.support.three_weeks import drawn
from tests.support.waiting import eventually


def commands(shop, order_id="1001"):
    return [name for name in shop.events(f"order:{order_id}") if name.startswith("Command")]


async def test_stray_keys_and_clicks_pay_nothing_and_the_page_follows_what_is_paid(
    missing, working_site, shop, browser
):
    verdict = asked(shop)
    page = await browser.open(working_site.link())
    dialog = page.get_by_role("dialog")
    await show(page, verdict)

    for words in ("Maria\n", "Maria Smith", "RFake photo\n"):
        await page.keyboard.type(words[: words.index("a") + 1])
        await expect(dialog).to_be_visible()
        await page.keyboard.type(words[words.index("a") + 1 :])
        await expect(dialog).to_be_hidden()
        await page.reload()
    await attempt(page, "Approve $70.00")
    await expect(dialog.get_by_role("button", name="Go back")).to_be_focused()
    assert await serious_problems(page, missing, [(1280, "light")]) == []
    await page.keyboard.press("Escape")
    assert commands(shop) == []

    await page.keyboard.type("l25")
    await attempt(page, "Approve 25 USD")
    await expect(dialog).to_contain_text("Approve $25.00 on order 1001? That is $45.00 less")
    await dialog.get_by_role("button", name="Approve $25.00").click()
    await told(page, "You approved $25.00.")
    await expect(page.locator("h1")).to_have_text("$25.00 refund · Damaged paid")
    await expect(page.get_by_role("button", name="Cancel the refund")).to_have_count(0)
    assert (shop.at_stripe("pi_1001"), commands(shop)) == ([2500], ["CommandAccepted"])


async def test_a_split_payment_yen_and_a_roles_limit(working_site, shop, browser):
    shop.ledger.admin.publish(POLICY + '[review.limits.reviewer]\nUSD = "80.00"\nJPY = "5000"')
    split = asked(shop, "1", order={"payments": [card("pi_1", 4_000), gift_card(6_000)]})
    rest = shop.propose(proposal("a", "rest", "1", "customer-1"))
    yen = asked(shop, "2", order={"currency": "JPY"})
    page = await browser.open(working_site.link("rita", "reviewer"))

    await show(page, split)
    await attempt(page, "Approve $70.00")
    legs = [(leg.provider, leg.amount) for leg in split.legs]
    assert legs == [("stripe", 4_000), ("manual", 3_000)]
    await confirm(page, "paid $40.00 through Stripe, and $30.00 by hand, to gift card")
    await expect(page.locator(".leg .tag")).to_have_text(["paid", "to pay by hand"])
    await page.goto("queues/payout")
    await expect(page.locator(".rows")).to_contain_text("Pay $30.00 by hand, to gift card")

    await show(page, rest)
    await expect(page.get_by_label("Decision")).to_contain_text("You may approve up to $10.00 of this.")
    await attempt(page, "Approve $30.00")
    await told(page, "up to $80.00 on one order, and you have approved $70.00 on this one")

    await show(page, yen)
    await expect(page.get_by_label("Amount to pay in JPY")).to_have_value("7000")
    for typed, refusal in [("7000", "up to ¥5,000"), ("12.50", "decimal"), ("0", "¥0 cannot be refunded")]:
        await attempt(page, "Approve", {"Amount to pay": typed, "Note": "Two were fine"})
        await told(page, refusal)
        await expect(page.get_by_label("Amount to pay")).to_have_value(typed)
        await expect(page.get_by_label("Note")).to_have_value("Two were fine")
    await decide(page, "Approve", "Approve ¥4,500", {"Amount to pay": "4500"})
    assert await eventually(lambda: shop.at_stripe("pi_2")) == [4500]
    assert shop.at_stripe("pi_1") == [4000] and shop.now(rest).status == "awaiting_review"


async def test_two_people_are_needed_by_the_orders_sum_and_a_revoked_one_is_gone(working_site, shop, browser):
    shop.ledger.admin.publish(POLICY + '[review.two_people_above]\nUSD = "500.00"')
    first = asked(shop, lines="a", order={"prices": (45_000, 45_000)})
    second = shop.propose(proposal("b", customer_id="customer-1001"))
    assert shop.command(first, "approve", key=shop.key("sam", "senior")) is None
    page = await browser.open(working_site.link("sam"))
    await expect(page.locator(".rows")).to_contain_text("Needs two approvals")

    await show(page, second)
    await expect(page.get_by_label("Decision")).to_contain_text("Two people must approve")
    await decide(page, "Approve $450.00", "until a second person approves")
    await told(page, "It now needs a second person's approval.")
    await press(page, "Claim")
    await page.goto(working_site.link("kim", "senior"))
    await expect(page.locator(".rows")).to_contain_text(re.compile(r"second approval, after sam.*sam", re.S))

    shop.ledger.admin.revoke("sam")
    await page.reload()
    await expect(page.locator(".rows")).not_to_contain_text("sam")
    await show(page, second)
    await expect(page.get_by_label("Decision")).to_contain_text("An earlier approval no longer counts")
    await expect(page.get_by_label("Decision")).not_to_contain_text("gave the first approval")
    assert shop.now(second).status == "awaiting_review"


async def test_a_pause_shows_what_waits_and_resume_says_what_it_sends(working_site, shop, browser):
    held = [asked(shop, "1"), asked(shop, "2"), asked(shop, "3", order={"currency": "JPY"})]
    page = await browser.open(working_site.link())
    await decide(page, "Pause payouts", "Pause all payouts?")
    for verdict in held:
        assert shop.command(verdict, "approve") is None

    await key(page, "8")
    await expect(page.locator(".errand")).to_have_text(["Waits for payouts to resume"] * 3)
    await attempt(page, "Resume payouts")
    await expect(page.get_by_role("dialog")).to_be_visible()
    assert shop.ledger.admin.state().paused and shop.at_stripe() == []
    await confirm(page, "3 approved refunds, worth ¥7,000 and $140.00")
    await expect(page.locator("#rows")).to_have_text("Nothing is waiting here.")
    assert shop.at_stripe() == [7000] * 3


async def test_payouts_by_hand_can_be_cancelled_recorded_late_and_closed(working_site, shop, browser):
    shop.stripe.inject(Fault.FAIL, payment="pi_2")
    cancelled = shop.pay(asked(shop, "1", "a", {"payments": [gift_card(10_000)]}))
    failed = shop.pay(asked(shop, "2", "a"))
    blocked = asked(shop, "3", order={"days_ago": 40}, assessment={"decision": "approve"})
    page = await browser.open(working_site.link())
    decision = page.get_by_label("Decision")

    await show(page, cancelled)
    await decide(page, "Cancel the refund", "If someone has already paid it")
    assert shop.now(cancelled).status == "cancelled"
    await page.get_by_text("Someone had already paid it").click()
    await decide(page, "Record it as paid", "$30.00 was paid, as gc-7", {"Reference of your": "gc-7"})
    assert (shop.now(cancelled).status, shop.balance("1").refunded) == ("succeeded", 3000)

    await show(page, failed)
    await decide(page, "Pay by hand instead", "$30.00 by hand, in place of Stripe")
    await expect(page.locator(".leg")).to_contain_text("by hand, in place of Stripe")
    await decide(page, "It will not be paid", "$30.00 was not paid")
    await decide(page, "Close without paying", "owed nothing", {"Why nothing is owed": "They kept it"})
    await expect(decision).to_contain_text("was not sent, and our team has closed it")
    assert (shop.queue(failed), shop.balance("2").held) == (None, 0)

    await show(page, blocked)
    await expect(decision).to_contain_text("can look at it")
    await decide(page, "Let the block stand", "Nothing is paid", {"Note": "Far too late"})
    await expect(decision).to_contain_text("has passed. Our team reviewed this request")
    await expect(decision).not_to_contain_text("can look at it")


async def test_an_audit_is_judged_once_and_can_be_corrected(site, shop, browser):
    first, second = (drawn(shop, asked(shop, name, "a")) for name in "12")
    page = await browser.open(site.link("rita", "reviewer"))
    await key(page, "7")
    await key(page, "Enter")

    spot = await page.get_by_role("button", name="Right").bounding_box()
    for _ in range(2):
        await page.mouse.click(spot["x"] + 20, spot["y"] + 10)
        await told(page, "You judged the refund on order 1 right.")
    assert [row.refund_id for row in audits.waiting(shop.ledger.store)] == [second.refund_id]

    await page.reload()
    await page.get_by_text("Correct the judgement").click()
    await decide(page, "Change it to wrong", "to wrong?", {"Why it changes": "No photo"})
    await expect(page.locator(".timeline")).to_contain_text("No photo")
    assert shop.ledger.refunds.get(first.refund_id).refund.audit_agrees is False
    await key(page, "n")
    assert second.refund_id in page.url


async def test_a_decision_while_temporal_or_postgresql_is_down(postgres, working_site, serve, shop, browser):
    verdict, typed = asked(shop), {"Amount to pay": "25", "Note": "Only the lid"}
    browser.expects_outages = True
    page = await browser.open(serve().link())

    async def nothing_is_lost(message):
        await told(page, message)
        for label, text in typed.items():
            await expect(page.get_by_label(label)).to_have_value(text)

    await show(page, verdict)
    await decide(page, "Approve", "$25.00", typed)
    await nothing_is_lost("Not confirmed")

    page = await browser.open(working_site.link())
    await show(page, verdict)
    await attempt(page, "Approve", typed)
    await expect(page.get_by_role("dialog")).to_be_visible()
    [(name,)] = shop.sql("SELECT current_database()")
    allow = sql.SQL("ALTER DATABASE {} ALLOW_CONNECTIONS {}")
    with psycopg.connect(postgres, autocommit=True) as server:
        server.execute(allow.format(sql.Identifier(name), False))
        try:
            server.execute(
                "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s", [name]
            )
            await confirm(page)
            await nothing_is_lost("The ledger is not answering")
        finally:
            server.execute(allow.format(sql.Identifier(name), True))

    await eventually(lambda: shop.reconnects() and commands(shop) == [])
    await decide(page, "Approve", "$25.00")
    assert await eventually(lambda: shop.at_stripe("pi_1001")) == [2500]


async def test_next_keeps_each_tabs_queue_and_a_link_outlives_the_sign_in(site, shop, browser):
    first, _, third = (
        asked(shop, n, reason=r) for n, r in zip("123", ("unwanted", "damaged", "unwanted"), strict=True)
    )
    page = await browser.open(f"{site.url}/console/refunds/{third.refund_id}")
    await page.goto(site.link())
    assert page.url.endswith(third.refund_id)

    await page.goto("queues/review?reason=unwanted")
    await key(page, "Enter")
    assert first.refund_id in page.url
    await page.request.get("queues/goods")
    await press(page, "Claim")
    await key(page, "n")
    assert third.refund_id in page.url
    await key(page, "u")
    await expect(page.locator("[data-row]")).to_have_text(["1", "3"])


async def test_goods_go_by_their_names_and_photos_show_from_allowed_hosts(serve, worker, shop, browser):
    host = serve().url
    site = serve(photo_hosts=host, temporal_address=worker.temporal_address)
    photos = [f"{host}/console/static/icon.svg", f"{host}.elsewhere.example/1.jpg"]
    line = {"line_id": "13579246801002", "name": "Blue mug", "quantity": 2, "unit_price": 1_500}
    verdict = asked(
        shop,
        order={"prices": [3_000], "lines": [line]},
        reason="unwanted",
        items=[{"line_id": line["line_id"], "quantity": 2}],
        evidence=[{"kind": "photo", "ref": ref} for ref in photos],
    )
    browser.other_hosts.append(host)
    page = await browser.open(site.link())
    await show(page, verdict)
    await expect(page.locator(".evidence img")).to_have_attribute("src", photos[0])
    assert await page.locator(".evidence img").evaluate("image => image.naturalWidth > 0")

    await decide(page, "Receive the goods", "1 x Blue mug came back?", {"Units of Blue mug": "1"})
    await told(page, "You received 1 x Blue mug, for $15.00.")
    await expect(page.locator(".timeline")).to_contain_text("1 x Blue mug came back")
    await expect(page.get_by_role("main")).not_to_contain_text(line["line_id"])

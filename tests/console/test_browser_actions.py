"""Each action in Chromium, through the real worker to the simulator."""

import asyncio
import re

from playwright.async_api import expect

from refund_ledger.providers.stripe.simulator import Fault
from tests.console.visitors import asked, attempt, confirm, decide, handed_off, press, show, told
from tests.support.documents import POLICY, gift_card
from tests.support.waiting import eventually

APPROVE = re.compile(r"Approve \$")


async def becomes(shop, verdict, status):
    await eventually(lambda: shop.now(verdict).status == status)


async def test_a_review_pays_what_was_approved_and_nothing_else(working_site, shop, client, browser):
    whole, comma, point, rejected = (asked(shop, name, propose=client.propose) for name in "1234")
    late = asked(shop, "5", order={"days_ago": 40}, assessment={"decision": "approve"})
    page = await browser.open(working_site.link("sam", "senior"))
    await expect(page.get_by_role("banner")).to_contain_text("sam · senior")

    await show(page, whole)
    await decide(page, "Approve $70.00", "$70.00 through Stripe")
    await told(page, "You approved $70.00.")

    await show(page, comma)
    await attempt(page, "Approve", {"Amount to pay": "1,250"})
    await told(page, "'1,250' is ambiguous")
    await expect(page.get_by_label("Amount to pay")).to_have_value("1,250")
    assert shop.now(comma).status == "awaiting_review"
    await decide(page, "Approve", "$12.50", {"Amount to pay": "12,50"})
    await expect(page.locator("h1")).to_contain_text("$12.50")

    await show(page, point)
    await decide(page, "Approve", "$12.50", {"Amount to pay": "12.50"})

    await show(page, rejected)
    await decide(page, "Reject", "Nothing is paid", {"Note": "The photo is of another lamp"})
    await told(page, "You rejected $70.00.")
    await expect(page.locator(".timeline")).to_contain_text("The photo is of another lamp")

    await show(page, late)
    await decide(page, "Make an exception", "$70.00", {"Note": "They were in hospital"})
    await told(page, "You made an exception, and approved $70.00.")

    for verdict in (whole, comma, point, late):
        await becomes(shop, verdict, "succeeded")
    assert [shop.at_stripe(f"pi_{name}") for name in "12345"] == [[7000], [1250], [1250], [], [7000]]
    assert shop.now(rejected).status == "rejected"


async def test_goods_payouts_and_failures_are_seen_through(working_site, shop, client, browser):
    shop.stripe.inject(Fault.FAIL, payment="pi_4")
    shop.stripe.inject(Fault.STORE_500, payment="pi_5")
    returned, cancelled = (asked(shop, n, "a", propose=client.propose, reason="unwanted") for n in "12")
    by_hand = asked(shop, "3", "a", {"payments": [gift_card(10_000)]}, client.propose)
    failed, unknown = (asked(shop, name, "a", propose=client.propose) for name in "45")
    page = await browser.open(working_site.link())

    for verdict, before, button, fields, after in [
        (returned, "awaiting_return", "Receive the goods", {}, "succeeded"),
        (cancelled, "awaiting_return", "Cancel the refund", {}, "cancelled"),
        (by_hand, "awaiting_payout", "Record the payout", {"Reference of your": "credit-9"}, "succeeded"),
        (failed, "failed", "Retry", {}, "succeeded"),
        (unknown, "unknown", "It was paid", {"Reference, if": "re_seen"}, "succeeded"),
    ]:
        await becomes(shop, verdict, before)
        await show(page, verdict)
        await decide(page, button, fields=fields)
        await told(page, "You ")
        await becomes(shop, verdict, after)

    assert [shop.at_stripe(f"pi_{name}") for name in "1245"] == [[3000], [], [3000], []]
    assert [shop.now(each).legs[0].reference for each in (by_hand, unknown)] == ["credit-9", "re_seen"]


async def test_nobody_approves_their_own_refund_or_gives_both_approvals(working_site, shop, browser):
    shop.ledger.admin.publish(POLICY + '[review.two_people_above]\nUSD = "60.00"')
    case, answered, large = handed_off(shop, "1"), handed_off(shop, "2"), asked(shop, "3")
    sam = await browser.open(working_site.link("sam", "senior"))
    kim = await browser.open(working_site.link("kim", "senior"))

    await sam.goto(f"cases/{case}")
    await decide(sam, "Start a refund", "$30.00", {"Units of a": "1", "Note for the approver": "It smoked"})
    await told(sam, "A refund of $30.00 is started, and the case is closed.")
    await expect(sam.get_by_role("button", name="Approve")).to_have_count(0)
    await kim.goto(sam.url)
    await expect(kim.locator("blockquote")).to_have_text("It smoked")
    await decide(kim, "Approve $30.00")
    assert await eventually(lambda: shop.at_stripe("pi_1")) == [3000]

    await sam.goto(f"cases/{answered}")
    await decide(sam, "Close the case", "", {"What was done": "Sent a new one"})
    await told(sam, "The case is closed.")
    assert shop.ledger.customers.open_cases() == []

    await show(sam, large)
    await decide(sam, APPROVE)
    await told(sam, "It now needs a second person's approval.")
    await expect(sam.get_by_role("button", name="Approve")).to_have_count(0)
    assert shop.now(large).status == "awaiting_review"
    await show(kim, large)
    await expect(kim.get_by_label("Decision")).to_contain_text("sam gave the first approval")
    await decide(kim, APPROVE)
    assert await eventually(lambda: shop.at_stripe("pi_3")) == [7000]


async def test_a_double_click_or_a_race_makes_one_decision(working_site, shop, browser):
    clicked, raced = asked(shop, "1"), asked(shop, "2")
    sam = await browser.open(working_site.link("sam", "senior"))
    kim = await browser.open(working_site.link("kim", "senior"))

    await show(sam, clicked)
    await sam.get_by_role("button", name=APPROVE).dblclick(delay=20)
    await sam.get_by_role("dialog").get_by_role("button", name=APPROVE).dblclick(delay=20)
    await told(sam, "You approved $70.00.")
    assert await eventually(lambda: shop.at_stripe("pi_1")) == [7000]
    assert [name for name in shop.events("order:1") if name.startswith("Command")] == ["CommandAccepted"]

    await asyncio.gather(show(sam, raced), show(kim, raced))
    await press(sam, "Claim")
    await told(sam, "It is yours")
    await press(kim, "Claim")
    await told(kim, "sam claimed this first.")

    await asyncio.gather(attempt(sam, APPROVE), attempt(kim, "Reject", {"Note": "Not damaged"}))
    for page in (sam, kim):
        await expect(page.get_by_role("dialog")).to_be_visible()
    await asyncio.gather(confirm(sam), confirm(kim))
    if shop.now(raced).status == "rejected":
        await told(kim, "You rejected $70.00.")
        await told(sam, "Not accepted: kim rejected it first.")
    else:
        await told(sam, "You approved $70.00.")
        await told(kim, "Not accepted: sam approved it first.")
    assert shop.events("order:2").count("CommandAccepted") == 1

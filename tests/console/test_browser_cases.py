"""Handoffs: the conversation, notes, and refunds that staff start."""

import csv
import io
from itertools import product

from playwright.async_api import expect

from ledger.tokens import Session
from refund_ledger.tools.toolbox import Toolbox
from refund_ledger.web.console.refund_origin import origin_facts
from tests.console.accessibility import serious_problems
from tests.console.visitors import attempt, confirm, handed_off, markup, press, said, told
from tests.support.documents import POLICY, card, proposal

MUGS = {
    "lines": [{"line_id": "13579246801002", "name": "Blue mug", "quantity": 4, "unit_price": 1200}],
    "payments": [card("pi_mugs", 4800)],
}
INJURY = "It is dangerous: the handle broke off and I was injured. I want to speak to a human."


async def tool(shop, session, name, **arguments):
    async def wake(refund):
        pass

    return await Toolbox(shop.ledger, wake).call(session, name, arguments)


async def refused(page, text):
    await expect(page.locator(".problem")).to_contain_text(text)


async def test_a_refund_is_said_to_be_started_only_if_it_was(site, shop, browser):
    shop.add_order(**MUGS)
    first, second = (
        shop.ledger.guardrails.hand_off(Session(customer_id="ann", conversation_id=chat), "agent_asked")
        for chat in ("monday", "tuesday")
    )
    page = await browser.open(site.link("sam", "senior"))

    await page.goto(f"cases/{first}")
    await attempt(page, "Start a refund")
    await refused(page, "Say what to refund")
    await attempt(page, "Start a refund", {"Units of Blue mug": "2", "Note for the approver": "x" * 2001})
    await refused(page, "The note has 2,001 characters. Shorten it to 2,000.")
    await attempt(page, "Start a refund", {"Amount in USD": "99", "Note for the approver": "Both chipped"})
    await refused(page, "the most that can be refunded for this is $24.00. The order has $48.00 left.")
    await attempt(page, "Start a refund", {"Amount in USD": ""})
    await expect(page.get_by_role("dialog")).to_contain_text("Start a refund of $24.00 on order 1001?")
    assert shop.events("order:1001") == ["OrderRecorded"]
    await confirm(page, "2 of Blue mug")
    await told(page, "A refund of $24.00 is started, and the case is closed.")

    await page.goto(f"cases/{second}")
    await attempt(page, "Start a refund", {"Units of Blue mug": "3"})
    await refused(page, "Blue mug has 2 left to refund, and you asked for 3.")
    await attempt(page, "Start a refund", {"Units of Blue mug": "2"})
    await refused(page, "Not started: the same refund, of $24.00, was asked for")
    assert (shop.balance().held, len(shop.ledger.customers.open_cases())) == (2400, 1)
    await page.get_by_label("an additional refund").check()
    await attempt(page, "Start a refund")
    await confirm(page, "$24.00")
    await told(page, "A refund of $24.00 is started")
    assert (shop.balance().held, shop.ledger.customers.open_cases()) == (4800, [])

    await page.goto(f"cases/{first}")
    await expect(page.locator("#refunds li")).to_contain_text(["$24.00 on 1001"])
    await expect(page.locator("#notes li")).to_contain_text(["Both chipped", "sam closed the case"])


async def test_a_case_shows_the_whole_conversation_and_every_note(missing, site, shop, browser):
    shop.add_order(**MUGS)
    shop.add_order("1002")
    guardrails, session = shop.ledger.guardrails, Session(customer_id="ann", conversation_id="chat")
    guardrails.screen(session, "Hello, it is about my mugs.")
    await tool(shop, session, "get_order_status", order_id="1001")
    guardrails.check_reply(session, "I have found the order. What happened?")
    case = guardrails.screen(session, INJURY).case_id
    guardrails.screen(session, "Let me speak to a human, please.")
    await tool(shop, session, "escalate", intent="A refund for the mugs", order_id="1001")
    await tool(shop, session, "escalate", intent="The lamp never came", order_id="1002")
    page = await browser.open(site.link("sam", "senior"))
    looks = list(product((1280, 375), ("light", "dark")))

    await page.goto("queues/handoffs")
    await expect(page.locator("tbody .tag")).to_contain_text(["safety", "medical", "wants a person"])
    await expect(page.locator("tbody .tag.bad").first).to_contain_text("safety")
    await page.get_by_role("link", name="ann").click()
    await expect(page.locator("#conversation blockquote")).to_have_text(
        [
            "Hello, it is about my mugs.",
            "I have found the order. What happened?",
            INJURY,
            "Let me speak to a human, please.",
            "A refund for the mugs",
            "The lamp never came",
        ]
    )
    await expect(page.locator("#conversation .step").first).to_contain_text("looked up an order (order 1001)")
    await expect(page.locator("#conversation .handoff").last).to_contain_text("order 1002")
    await expect(page.get_by_label("Keep the case open")).to_be_checked()
    await page.get_by_text("Choose another order").click()
    await page.get_by_role("link", name="Order 1002").click()
    await expect(page.get_by_role("heading", name="Refund on order 1002")).to_be_visible()

    await press(page, "Add the note", {"A note for your colleagues": "=HYPERLINK(1)\nRang, no answer"})
    await told(page, "The note is added.")
    assert await serious_problems(page, missing, looks[::3]) == []
    assert await page.evaluate("document.documentElement.scrollWidth") <= 375
    await attempt(page, "Close the case", {"What was done": markup("done")})
    await expect(page.get_by_role("dialog")).to_be_visible()
    assert shop.ledger.customers.case(case)["is_open"]
    await confirm(page, "It has no refund.")
    await told(page, "The case is closed.")
    await expect(page.locator("#notes li")).to_contain_text(["sam added a note", markup("done")])

    for link in (f"cases.csv?case={case}", "cases.csv"):
        download = await page.request.get(link)
        rows = list(csv.DictReader(io.StringIO(await download.text())))
        assert [(row["case_id"], row["by"], row["note"]) for row in rows] == [
            (case, "sam", "'=HYPERLINK(1)\nRang, no answer"),
            (case, "sam", markup("done")),
        ]
    shop.ledger.customers.erase("ann")
    await page.reload()
    await expect(page.locator(".why blockquote")).to_have_count(0)
    await expect(page.locator("#notes li").last).to_contain_text("The note has been erased.")


async def test_the_approver_of_a_guests_refund_is_told_that_nobody_vouched(missing, site, shop, browser):
    shop.ledger.admin.publish(POLICY.replace("window_days = 30", 'window_days = 30\nevidence = ["photo"]'))
    shop.add_order(**MUGS)
    asked = await tool(shop, Session(conversation_id="anon"), "escalate", intent="My mug is broken")
    page = await browser.open(site.link("sam", "senior"))

    await page.goto(f"cases/{asked.case_id}")
    await press(page, "Open the order", {"Order number": "1001"})
    await attempt(page, "Start a refund", {"Units of Blue mug": "1"})
    await expect(page.get_by_role("dialog")).to_contain_text("Missing evidence: photo.")
    await page.keyboard.press("Escape")
    await attempt(page, "Start a refund", {"Add evidence: photo": "ticket 4411"})
    await confirm(page, "Someone else must approve it.")

    [row] = shop.ledger.refunds.find()
    origin = origin_facts(shop.ledger, shop.ledger.refunds.get(row.refund_id))["origin"]
    assert (row.status, origin.case.is_guest, origin.knew_the_order) == ("awaiting_review", True, False)
    await page.goto(f"cases/{asked.case_id}")
    await expect(page.locator("#refunds a")).to_have_attribute("href", f"/console/refunds/{row.refund_id}")
    assert await serious_problems(page, missing) == []


def test_what_can_only_be_blocked_is_refused_and_what_the_policy_blocks_leaves_the_case_open(site, shop):
    case, admin = handed_off(shop), site.sign_in()
    shop.add_order("old", "customer-1001", days_ago=90)
    shop.add_order("test", "customer-1001", test=True)

    def start(**fields):
        return said(admin.submit(f"/cases/{case}/refund", **{"reason": "damaged", "units-0": 1} | fields))

    assert "this is $100.00. The order has $100.00 left" in start(
        reason="goodwill", amount=999, **{"units-0": 0}
    )
    assert start(**{"units-0": 10**9}) == "The order has 1 of a, not 1,000,000,000."
    assert start(order="test").startswith("Not started: the shop marks this as a test order")
    assert start(reason="because").startswith("Choose one of the policy's reasons.")
    assert list(shop.ledger.refunds.find()) == []
    assert start(order="old") == "The policy blocks this refund of $30.00. The case stays open."
    assert shop.ledger.customers.case(case)["is_open"]


def test_the_note_on_a_lifted_flag_is_on_the_customers_page_and_in_their_download(site, shop):
    shop.ledger.admin.publish(POLICY + "[customers]\nmax_failed_proposals = 1")
    shop.add_order()
    shop.propose(proposal(customer_id="bob"))
    shop.ledger.customers.unflag("bob", "A typing slip", "kim")
    admin = site.sign_in()

    page = admin.get("/customer?id=bob").text

    assert "lifted by kim" in page and "A typing slip" in page
    assert '"kim","lifted the flag","","A typing slip"' in admin.get("/cases.csv?customer=bob").text

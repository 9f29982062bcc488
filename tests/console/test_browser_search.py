"""A reviewer on the telephone: search, the order's page and the customer's page."""

from playwright.async_api import expect

from ledger.tokens import Session
from tests.console.accessibility import serious_problems
from tests.console.visitors import asked, markup
from tests.support.documents import POLICY, proposal

PARCEL = {"items": [{"line_id": "a", "quantity": 1}], "status": "delivered", "tracking": "1Z999AA10123456784"}
CALLER = {
    "customer_name": "Jürgen Müller",
    "email": "juergen.mueller@example.de",
    "postal_code": "SW1A 1AA",
    "country": "GB",
}
RESTOCKING = """
[[rules]]
name = "Restocking"
when = {reason = ["unwanted"]}
set = {restocking_percent = 10}
"""
OVERFLOWS = "document.documentElement.scrollWidth > innerWidth"


async def find(page, text):
    box = page.get_by_role("search").get_by_role("searchbox")
    await box.fill(text)
    async with page.expect_navigation():
        await box.press("Enter")


async def shows(page, part, *texts):
    for text in texts:
        await expect(page.locator(part)).to_contain_text(text)


async def test_a_caller_is_found_checked_and_erased(site, shop, missing, browser):
    shop.add_order("1002", "7001", shipments=[PARCEL], **CALLER)
    paid = shop.pay(shop.propose(proposal("a", None, "1002", "7001")))
    shop.add_order("1003", "7001", days_ago=90, **CALLER)
    shop.propose(proposal("a", "too-late", "1003", "7001"))
    shop.add_order(
        "1004", "7002", customer_name=f"Eva Muller {markup('name')}", email="e" * 90 + "@example.com"
    )
    case = shop.ledger.guardrails.hand_off(
        Session(customer_id="7001", conversation_id="chat"), "safety", "1002"
    )
    shop.ledger.customers.close_case(case, "Rang him back.", "sam")
    [at_stripe] = shop.stripe.refunds("pi_1002")
    page = await browser.open(site.link())

    async def is_sound():
        return await serious_problems(page, missing) == [] and not await page.evaluate(OVERFLOWS)

    await find(page, "MULLER")
    await shows(page, "main", "Order 1002", "Order 1003", markup("name"), "Matched: name")
    assert await is_sound()
    await expect(page.locator("main li").first.get_by_text("delivered")).to_be_in_viewport()

    await find(page, "#1002")
    await shows(page, "#caller", *CALLER.values(), "$100.00 by stripe pi_1002")
    await shows(page, "#refunds", "$30.00", paid.refund_id[:9], at_stripe["id"])
    await shows(page, "#shipments", PARCEL["tracking"], "delivered")
    assert await is_sound()

    await page.locator("#caller").get_by_role("link", name="7001").click()
    await shows(page, "h1", "Jürgen Müller")
    await shows(page, "#orders", "Order 1002", "Order 1003")
    await shows(page, "#refunds", "$30.00", "blocked")
    await shows(page, "#cases", "sam closed the case", "Rang him back.")
    await shows(page, "#flags", "Not flagged", "on order 1003")
    assert await is_sound()

    shop.ledger.admin.publish(POLICY + RESTOCKING)
    unconfirmed = {"refunds": [{"reference": "r1", "amount": 1200, "status": "unconfirmed"}]}
    asked(shop, "1005", "b", unconfirmed, reason="unwanted")
    await find(page, "1005")
    await shows(page, "h1", "$12.00 in doubt")
    await shows(page, "#refunds", "$63.00", "fees: $7.00")

    shop.ledger.customers.erase("7001")
    for text in ("7001", "1002"):
        await find(page, text)
        await shows(page, "main", "personal data was erased")
        content = await page.content()
        assert not any(each in content for each in ("Müller", "mueller", "SW1A", "1Z999", "Rang him"))
    await find(page, "jürgen")
    await shows(page, "main", "Nothing matches")


def test_an_id_or_a_reference_leads_straight_to_its_page(site, shop):
    paid = shop.pay(asked(shop, "1", "a"))
    [at_stripe] = shop.stripe.refunds("pi_1")
    returned = asked(shop, "2", "a", reason="unwanted")
    rma = shop.ledger.refunds.get(returned.refund_id).refund.rma
    assert shop.command(returned, "receive", items=[{"line_id": "a", "quantity": 1}]) is None
    cash = {"payments": [{"provider": "cash", "reference": "till", "captured": 10_000}]}
    by_hand = shop.pay(asked(shop, "3", "a", order=cash))
    assert (
        shop.command(by_hand, "record_payout", leg_id=f"{by_hand.refund_id}-1", reference="BACS 77") is None
    )
    shop.add_order("4", "quiet")
    shop.stripe.refund_in_dashboard("pi_4", 500)
    shop.catch_up()
    [elsewhere] = shop.stripe.refunds("pi_4")
    admin = site.sign_in()

    for text, path in {
        at_stripe["id"]: f"refunds/{paid.refund_id}",
        paid.refund_id[:9].upper(): f"refunds/{paid.refund_id}",
        rma.lower(): f"refunds/{returned.refund_id}",
        "bacs 77": f"refunds/{by_hand.refund_id}",
        elsewhere["id"]: "order?id=4",
        "pi_4": "order?id=4",
        "quiet": "customer?id=quiet",
    }.items():
        assert admin.get("/search", params={"q": text}).headers["location"] == f"/console/{path}", text
    too_long = admin.get("/search", params={"q": "a" * 10_000})
    assert too_long.status_code == 400 and "too long to search for" in too_long.text
    assert admin.get("/customer?id=nobody").status_code == 404


def test_a_customers_page_lists_the_linked_customers(site, shop):
    shop.add_order("1", "ann", links=["card:1"])
    shop.add_order("2", "<b>ben</b>", links=["card:1"])
    shop.add_order("3", "cy", links=["card:2"])
    admin = site.sign_in()

    page = admin.get("/customer?id=ann").text
    assert "Linked customers" in page and "&lt;b&gt;ben" in page and "card:1" not in page
    assert "Linked customers" not in admin.get("/customer?id=cy").text


def test_a_customers_page_tells_how_they_came_to_be_flagged_and_cleared(site, shop):
    shop.add_order("own", "eve")
    for number in range(5):
        shop.add_order(str(number), "ann")
        shop.propose(proposal("a", f"try-{number}", str(number), "eve"))
    admin = site.sign_in()

    flagged = admin.get("/customer?id=eve").text
    assert flagged.count("it is another customer") == 5 and "Flagged. Strikes that count" in flagged
    shop.ledger.customers.unflag("eve", "She had mistyped the number.", "kim")
    cleared = admin.get("/customer?id=eve").text
    assert "Not flagged" in cleared and "days: 0." in cleared
    assert (
        cleared.index("lifted by kim")
        < cleared.index("She had mistyped")
        < cleared.index("Flagged as a fraud risk")
    )

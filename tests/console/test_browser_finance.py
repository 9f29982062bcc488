"""A controller's month and the connections' health, in a browser."""

import re
from datetime import UTC, datetime, timedelta

from playwright.async_api import expect

from activities.sync import Sync
from ledger.finance import runs
from ledger.finance.closing import close
from refund_ledger.providers.stripe.simulator import Fault
from refund_ledger.wiring import running_worker
from tests.console.accessibility import serious_problems
from tests.console.visitors import asked, confirm, press, told
from tests.support.hosting import hosted
from tests.support.waiting import eventually

FITS = "document.documentElement.scrollWidth <= innerWidth"


def region(page, name):
    return page.get_by_role("region", name=name, exact=True)


def line(page, title):
    return region(page, "Stripe").get_by_role("row").filter(has_text=title)


async def test_finance_reconciles_a_month_and_explains_stripes_total(
    shop, namespace, serve, missing, browser
):
    shop.clock.skipped = datetime(2025, 1, 10, tzinfo=UTC) - datetime.now(UTC)
    recent = {"placed_at": shop.clock(), "delivered_at": None}
    shop.pay(asked(shop, "1001", "a", recent))
    shop.stripe.refund_in_dashboard("pi_1001", 1200)
    shop.stripe.open_dispute("pi_1001", 4500, "lost")
    shop.payer.read("1001", shop.ledger.orders.get("1001").order.payments[0])
    shop.add_order("1002", "bob", **recent)
    shop.stripe.refund_in_dashboard("pi_1002", 700)
    shop.stripe.add_payment("pi_stranger", 9000, "usd")
    shop.stripe.refund_in_dashboard("pi_stranger", 2200)
    shop.clock.skipped = timedelta(0)
    shop.sql("DELETE FROM ledger.due_reads")
    site = serve(temporal_address=namespace.temporal_address)
    page = await browser.open(site.link("sam", "senior"))
    await page.goto("finance?month=2025-01")
    await expect(region(page, "Stripe")).to_contain_text("not reconciled")

    await press(page, "Reconcile January 2025")
    await expect(region(page, "Reconciliation")).to_contain_text(re.compile("waiting.*Started by sam", re.S))
    with hosted(running_worker(namespace)):
        await expect(region(page, "Reconciliation")).to_contain_text("Stripe: 2 matched, 2 differed")
        at_stripe = sum(refund["amount"] for refund in shop.stripe.refunds())
        await expect(line(page, "Stripe's own total")).to_contain_text(f"${at_stripe / 100:.2f}")
        await expect(line(page, "Refunds made elsewhere")).to_contain_text("$12.00")
        await expect(line(page, "Exceptions: not in the ledger")).to_contain_text("$29.00")
        await expect(line(page, "Unexplained")).to_contain_text("$0.00")
        await eventually(lambda: len(shop.exceptions()) == 1)

    await page.reload()
    await expect(region(page, "Stripe")).to_contain_text("Reconcile the month again")
    settled = region(page, "Resolved exceptions")
    await expect(settled).to_contain_text(re.compile("pi_1002.*10 Jan 2025.*by the ledger", re.S))
    await expect(settled.get_by_role("link", name="1002")).to_have_attribute("href", "/console/order?id=1002")
    await line(page, "Exceptions: not in the ledger").locator("summary").click()
    problems = await serious_problems(page, missing)
    closing = await page.locator("[data-title=Closing]").bounding_box()
    assert await page.evaluate(FITS) and closing["x"] + closing["width"] <= 375

    await page.get_by_role("link", name="its exception").first.click()
    await page.get_by_label("What was done").fill("It is the other shop's.")
    problems += await serious_problems(page, missing)
    await page.get_by_role("button", name="Resolve").click()
    await expect(page.get_by_role("dialog")).to_be_visible()
    assert shop.exceptions() == ["missing_in_ledger"]
    await confirm(page, "It cannot be reopened")
    await expect(settled).to_contain_text(re.compile(r"Resolved by sam, .* UTC\s+It is the other shop's"))
    assert (shop.exceptions(), problems) == ([], [])


async def test_it_tells_the_truth_of_months_runs_and_connections(shop, site, missing, browser):
    close(shop.ledger.store, "2025-11")
    page = await browser.open(site.link())
    await page.goto("finance?month=2025-10")
    await expect(page.locator("h1 .tag")).to_have_text("closed")
    await expect(page.locator("main")).to_contain_text("Closed along with November 2025")

    await press(page, "Reconcile October 2025")
    await told(page, "It did not start, because Temporal")
    await expect(region(page, "Reconciliation").locator(".tag")).to_have_text("failed")
    shop.clock.skip(minutes=1)
    runs.ask(shop.ledger, "ann", "2025-09")
    shop.sql("UPDATE ledger.reconciliations SET asked_at = asked_at - interval '20 minutes'")
    assert (await page.goto("finance?month=2025-13")).status == 400
    await told(page, "is not a month")
    await expect(page.get_by_label("Month", exact=True)).to_have_value("2025-13")
    await expect(region(page, "Reconciliation")).to_contain_text("No worker has taken it up")

    shop.clock.skipped = timedelta(0)
    shop.stripe.inject(Fault.DROP_REQUEST)
    shop.pay(asked(shop, "1001", "a"))
    await page.reload()
    await expect(region(page, "Money in doubt")).to_contain_text("$30.00")

    reviewer = await browser.open(site.link("rita", "reviewer"))
    stripe, sync = region(reviewer, "Stripe"), Sync(shop.ledger, shop.providers, 1_000)
    shop.stripe.inject_on_reads(Fault.UNAUTHORIZED)
    sync.follow_changes(timedelta(microseconds=1))
    await reviewer.get_by_role("link", name="Connections").click()
    await expect(stripe).to_contain_text(re.compile("failing.*30.00 on order 1001.*could not be read", re.S))
    await expect(region(reviewer, "Workers")).to_contain_text("not seen")
    assert await serious_problems(reviewer, missing) == [] and await reviewer.evaluate(FITS)

    sync.follow_changes(timedelta(microseconds=1))
    await reviewer.reload()
    await expect(stripe).to_contain_text(re.compile("needs a look.*It has answered since", re.S))
    shop.sql("UPDATE ledger.contacts SET succeeded_at = now() - interval '1 hour', failed_at = NULL")
    await reviewer.reload()
    await expect(stripe).to_contain_text("Its syncs have stopped")

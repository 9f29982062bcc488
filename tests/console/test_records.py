"""Payments beside the shop's list, and answering for them."""

import html
import re

from playwright.async_api import expect

from ledger.domain.orders.order_format import parse_order
from refund_ledger.providers.stripe.simulator import Fault
from refund_ledger.web.console.records import PER_PAGE
from tests.console.accessibility import serious_problems
from tests.console.visitors import attempt, confirm, decide, markup, said, told
from tests.support.documents import goodwill, order, proposal
from tests.support.waiting import eventually


def shop_lists(shop, *refunds):
    """A later version of the order, with the same terms."""
    recorded = shop.ledger.orders.get("1001").order.model_dump(mode="json")
    shop.ledger.orders.record(parse_order(order() | recorded | {"refunds": refunds}))


def keys(response):
    return [html.unescape(key) for key in re.findall(r'<p class="quiet"><code>(.*?)</code>', response.text)]


async def answer(page, key, words):
    record = page.locator(".record", has=page.locator("p.quiet > code", has_text=key))
    if await record.locator("details").get_attribute("open") is None:
        await record.locator("summary").click()
    await expect(record.locator("input:checked")).to_have_count(0)
    await record.get_by_label(words).check()
    await record.get_by_role("button", name="Record the answer").click()
    await confirm(page)
    await told(page, "Your answer is recorded.")


async def test_a_stale_approval_is_refused_and_an_answer_is_corrected(missing, working_site, shop, browser):
    shop.add_order()
    shop.pay(shop.propose(proposal("a")))
    verdict = shop.propose(proposal("b"))
    page = await browser.open(working_site.link("sam", "senior"))
    await page.goto(f"refunds/{verdict.refund_id}")
    # The form must keep the space at its end.
    reference = markup("reference") + " %41 "
    shop_lists(shop, {"reference": reference, "amount": 3000})

    await attempt(page, "Approve $70.00")
    await told(page, "There is news of refunds made elsewhere.")
    await page.reload()
    await expect(page.locator(".records")).to_contain_text("has had $30.00, and may have had $30.00 more")
    await expect(page.get_by_label("Decision")).to_contain_text(markup("reference"))
    await attempt(page, "Approve $70.00")
    await told(page, "First say what each record")
    assert not await serious_problems(page, missing)
    await page.locator(".answer summary").focus()
    await page.keyboard.press("r")
    await expect(page.locator(".answer summary")).to_be_focused()

    await answer(page, "shop:", "The customer got this as well")
    assert (shop.balance().refunded, shop.balance().in_doubt) == (6000, 0)
    await answer(page, "shop:", "the shop's record of a payment")
    assert (shop.balance().refunded, shop.balance().in_doubt) == (3000, 0)
    await expect(page.locator(".said")).to_contain_text("sam said that it is the same money as")
    await expect(page.locator(".records")).to_contain_text("because a person said so")
    await expect(page.locator(".timeline")).to_contain_text("that it is a separate refund")
    await expect(page.locator("main :is(img, script, em)")).to_have_count(0)

    await decide(page, "Approve $70.00")
    await eventually(lambda: sorted(shop.at_stripe()) == [3000, 7000])


async def test_retry_waits_for_an_answer_and_a_refund_paid_another_way_says_so(working_site, shop, browser):
    shop.add_order()
    shop.stripe.inject(Fault.FAIL)
    verdict = shop.pay(shop.propose(proposal("a")))
    key = "stripe:" + shop.stripe.refund_in_dashboard("pi_1001", 3000)["id"]
    shop.catch_up()
    page = await browser.open(working_site.link())
    await page.goto(f"refunds/{verdict.refund_id}")

    await expect(page.get_by_label("Decision")).to_contain_text(f"say what this is: $30.00 {key}")
    await expect(page.get_by_role("button", name="Retry")).to_be_disabled()
    await expect(page.locator(".records")).to_contain_text("new since the approval")
    await answer(page, key, "It paid this refund")
    await expect(page.locator("h1")).to_contain_text("paid another way")
    await expect(page.get_by_role("button", name="Retry")).to_have_count(0)

    await answer(page, key, "It was for something else")
    await expect(page.locator(".timeline")).to_contain_text("it is owed again")
    await decide(page, "Retry")
    await eventually(lambda: shop.now(verdict).status == "succeeded")


def test_only_a_senior_answers_and_only_on_a_refunds_page(working_site, shop):
    shop.add_order()
    shop.pay(shop.propose(goodwill(1000)))
    second = shop.propose(goodwill(500))
    shop.command(second, "approve")
    shop.pay(second)
    shop_lists(shop, {"reference": "9", "amount": 1500})
    verdict = shop.propose(proposal("b"))
    path, entry = f"/refunds/{verdict.refund_id}", {"record": "shop%3A9"}
    reviewer, senior = working_site.sign_in("reviewer"), working_site.sign_in("senior")

    for page in (reviewer.get(path), senior.get("/order?id=1001")):
        assert "shop:9" in keys(page) and "$15.00 in doubt" in page.text and "<fieldset" not in page.text
    assert "takes a senior" in reviewer.decide(verdict, "answer", **entry, answer="separate")
    assert senior.decide(verdict, "answer", **entry) == "Choose an answer."
    assert "Tick the payment" in senior.decide(verdict, "answer", **entry, answer="same")
    assert "has no record" in senior.decide(verdict, "answer", record="shop:8", answer="separate", seen=1)
    assert "news of refunds" in senior.decide(verdict, "approve")

    senior.submit(f"/claims/{verdict.refund_id}")
    originals = dict(re.findall(r'name="(same-as-\d)" value="(.*?)"', senior.get(path).text))
    assert len(originals) == 2
    assert senior.decide(verdict, "answer", **entry, answer="same", seen=1, **originals).startswith(
        "Your answer is recorded"
    )
    assert (shop.balance().refunded, shop.balance().in_doubt) == (1500, 0)
    assert shop.ledger.queues.claimants([verdict.refund_id]) == {verdict.refund_id: "senior"}


def test_a_thousand_entries_come_a_page_at_a_time_with_the_doubt_first(site, shop):
    shop.add_order()
    entries = [{"reference": f"{number:03}", "amount": 1} for number in range(999)]
    shop_lists(shop, *entries, {"reference": "zzz", "amount": 1, "status": "pending"})
    path, admin = f"/refunds/{shop.propose(goodwill(100)).refund_id}", site.sign_in()

    first, second, last = (admin.get(path, params={"records": page}) for page in (1, 2, 999))

    assert len(keys(first)) == PER_PAGE and "shop:zzz" in keys(first) and len(first.text) < 100_000
    assert not set(keys(first)) & set(keys(second)) and keys(last)[-1] == "shop:998"
    assert 'href="?id=1001&amp;records=2#records"' in admin.get("/order?id=1001").text
    assert said(admin.get(path, params={"records": 0})) == "That address is malformed."

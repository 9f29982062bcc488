"""What the pages show in Chromium, and how they work without a mouse."""

import re
import subprocess
from itertools import product

from playwright.async_api import expect

from refund_ledger.providers.stripe.simulator import Fault
from tests.console.accessibility import serious_problems
from tests.console.visitors import asked, attempt, confirm, decide, handed_off, key, markup, press, told
from tests.support.documents import gift_card
from tests.support.stack import COMMAND, stack_in
from tests.support.waiting import eventually


async def test_markup_shows_as_text_and_only_a_web_address_is_a_link(site, shop, browser):
    photo = f"{site.url}/photo.jpg"
    scripts = ["javascript:alert(1)", " JavaScript:alert(1)//https://x", "data:text/html,<em>x</em>"]
    verdict = asked(
        shop,
        order={"lines": [{"line_id": "b", "name": markup("name"), "quantity": 1, "unit_price": 10_000}]},
        customer_id=markup("customer"),
        summary=markup("summary"),
        customer_message=markup("message"),
        evidence=[{"kind": "photo", "ref": ref} for ref in (photo, *scripts)],
    )
    case = handed_off(shop, "2", intent=markup("intent"), customer_message=markup("words"))
    page = await browser.open(site.link())

    for path, names in [
        ("queues/review", ["customer"]),
        (f"cases/{case}", ["intent", "words"]),
        (f"refunds/{verdict.refund_id}", ["name", "customer", "summary", "message"]),
    ]:
        await page.goto(path)
        for name in names:
            await expect(page.get_by_role("main")).to_contain_text(markup(name))
        await expect(page.locator("main :is(img, script, em)")).to_have_count(0)

    await expect(page.locator(".why code")).to_have_text(scripts)
    await expect(page.locator(".why a")).to_have_attribute("href", photo)


async def test_the_keyboard_moves_through_a_queue_and_typing_decides_nothing(working_site, shop, browser):
    first, second, third = (asked(shop, name) for name in "123")
    page = await browser.open(working_site.link())

    for name, row in [("j", "2"), ("j", "3"), ("j", "3"), ("k", "2")]:
        await page.keyboard.press(name)
        await expect(page.locator(":focus")).to_have_text(row)
    await key(page, "Enter")
    await page.keyboard.press("a")
    await confirm(page)
    await told(page, "You approved $70.00.")

    await key(page, "n")
    assert third.refund_id in page.url
    await page.keyboard.type("ra banana")
    await expect(page.get_by_label("Note")).to_have_value("a banana")
    await page.keyboard.press("Tab")
    await page.keyboard.press("Enter")
    await confirm(page)
    await told(page, "You rejected $70.00.")

    await key(page, "n")
    await page.get_by_label("Keyboard shortcuts").uncheck()
    await page.keyboard.press("a")
    await press(page, "Sign out")
    await expect(page.locator("h1")).to_have_text("Sign in")
    await eventually(lambda: shop.now(second).status == "succeeded")
    assert (shop.now(first).status, shop.now(third).status) == ("awaiting_review", "rejected")


async def test_the_sample_prints_a_link_to_filled_queues_and_the_keyboard_decides(tmp_path, browser):
    output = tmp_path / "output"
    with stack_in(tmp_path / "home") as stack, output.open("w") as printed:
        stack.process = await eventually(
            lambda: subprocess.Popen(
                [*COMMAND, "up", "--sample"], env=stack.environment, stdin=subprocess.DEVNULL, stdout=printed
            )
        )
        await eventually(lambda: "Ctrl-C" in output.read_text() or stack.process.poll() is not None, 180)
        page = await browser.open(re.search(r"http\S+/console/sign-in\S+", output.read_text())[0])

        # The last two queues fill once the worker has tried to pay.
        for _ in range(200):
            queues = page.locator("nav a:not([href$=audits], [href$=sending], [href$=looks]) .count")
            counts = await queues.all_inner_texts()
            if "0" not in counts:
                break
            await page.reload()
        assert len(counts) == 6 and "0" not in counts, counts

        await key(page, "Enter")
        await page.keyboard.press("a")
        await confirm(page)
        await told(page, "You approved $")
        await expect(page.locator("nav .count").first).to_have_text(str(int(counts[0]) - 1))
        await page.close()  # It follows the refund, and would miss the server.


async def test_no_page_has_a_serious_accessibility_problem(missing, site, shop, browser):
    shop.stripe.inject(Fault.FAIL, payment="pi_2")
    review = asked(shop, "1", summary="It leaks", evidence=[{"kind": "photo", "ref": f"{site.url}/1.jpg"}])
    failed = shop.pay(asked(shop, "2", "a"))
    shop.pay(asked(shop, "3", "a", {"payments": [gift_card(10_000)]}))
    case = handed_off(shop, "4", customer_message="It smoked")
    shop.ledger.exceptions.raise_once("2", "duplicate", "re_1", "It is listed twice.")
    page = await browser.open(site.link())
    problems = []

    async def examine():
        problems.extend(await serious_problems(page, missing, product((1280, 375), ("light", "dark"))))

    await decide(page, "Pause payouts")
    await examine()
    await page.goto(f"refunds/{review.refund_id}")
    await attempt(page, "Approve", {"Amount to pay": "1,250"})
    await told(page, "ambiguous")
    await examine()
    for path in (
        f"refunds/{failed.refund_id}",
        f"cases/{case}",
        "queues/handoffs",
        "order?id=3",
        "finance",
        "search?q=customer-2",
        "queues/nonsense",
        "sign-in",
    ):
        await page.goto(path)
        await examine()
    assert not problems, "\n".join(problems)

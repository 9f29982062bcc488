"""Second looks, in Chromium."""

from playwright.async_api import expect

from ledger.autonomy import audits
from tests.console.accessibility import serious_problems
from tests.console.visitors import asked, decide, key, markup, told


async def test_a_second_look_is_blind_until_it_is_given(missing, site, shop, browser):
    lowered = asked(shop, "1", customer_message=markup("It broke"))
    approved = asked(shop, "2")
    assert shop.command(lowered, "approve", approved=1234) is None
    assert shop.command(approved, "approve") is None
    shop.pay(lowered)
    link = site.link("sue", "senior")
    audits.draw(shop.ledger)

    first_judge = site.sign_in()
    assert "Nothing is waiting here" in first_judge.get("/queues/second-looks").text
    for visitor in (first_judge, site.sign_in("rita", "reviewer")):
        assert visitor.get(f"/second-looks/{lowered.refund_id}").status_code == 404
        for path in (f"/refunds/{lowered.refund_id}", "/order?id=1"):
            assert "second look" not in visitor.get(path).text.partition("<main>")[2].lower()

    page = await browser.open(link)
    await key(page, "9")
    await expect(page.locator("nav [aria-current] .count")).to_have_text("2")
    await expect(page.locator("#rows tbody .number:not(.quiet)")).to_have_text(["$70.00", "$70.00"])
    await key(page, "Enter")
    await expect(page.locator("blockquote").last).to_have_text(markup("It broke"))
    source = await page.locator("main").inner_html()
    for telling in ("12.34", "admin", "paid", "/console/refunds/", "/console/order", "timeline"):
        assert telling not in source
    assert await serious_problems(page, missing, [(375, "light")]) == []

    await decide(page, "I would not", "it is final")
    await told(page, "You recorded that you would not pay it in full.")
    await expect(page.locator(".decision")).to_contain_text("First judgement do not pay in full (admin)")
    await key(page, "n")
    assert f"/second-looks/{approved.refund_id}" in page.url
    await decide(page, "I would not", fields={"Note": "No photo"})
    await expect(page.locator(".decision h2")).to_have_text("They differ")
    await page.get_by_role("link", name="Open the refund").click()
    await expect(page.locator(".timeline")).to_contain_text(
        "At the second look, sue would not pay it in full."
    )
    await key(page, "9")
    await expect(page.locator("#judges td")).to_have_text(["admin", "2", "1", "1"])

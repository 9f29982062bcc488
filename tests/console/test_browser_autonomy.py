"""The dashboard, audits and promotions, in Chromium."""

import re
from datetime import date

from playwright.async_api import expect

from ledger.autonomy import audits, demotion
from ledger.domain.requests.scoring import Model, Term
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.autonomy import AutonomySuspended, ModelActivated, ModelTrained, Validation
from refund_ledger.web.console.dashboard import quick_periods
from refund_ledger.web.console.form_answers import ASK
from tests.console.accessibility import serious_problems
from tests.console.visitors import asked, attempt, confirm, key, markup, press, said, told
from tests.support.documents import POLICY
from tests.support.three_weeks import day, drawn, followed_by, three_weeks

# So lax that a handful of reviews earns a step.
LAX = f"""{POLICY}
[reasons.lost]
position = "hitl"

[autonomy]
accuracy = 0.5
confidence = 0.5
mature_days = 0
max_chargeback_rate = 0.25
"""
HOSTILE = Segment("lost", markup("it's / \\ a product "), "USD")


def reviewed(shop, order_id, product=HOSTILE.product):
    line = {"line_id": "a", "quantity": 1, "unit_price": 1_000, "category": product}
    verdict = asked(shop, order_id, "a", {"prices": [1_000], "lines": [line]}, reason="lost")
    assert shop.command(verdict, "approve") is None


def with_a_classifier(shop):
    model = Model(intercept=-2, terms={"evidence given": Term(mean=0.5, weight=-2)})
    counts = {"cases": 400, "should_escalate": 90, "missed": 1, "cleared": 250}
    validation = Validation(threshold=0.1, recall_bound=0.9509, accuracy_bound=0.98, segments=(), **counts)
    shop.ledger.admin.change(
        lambda _, now: [
            ModelTrained(at=now, model_version=1, model=model, cases=1_200, trained_until=now),
            ModelActivated(at=now, model_version=1, band={"USD": 20_000}, validation=validation, by="admin"),
        ]
    )


async def test_the_dashboard_shows_a_known_history(missing, site, shop, browser):
    page = await browser.open(site.link())
    await page.goto("dashboard/trends")
    await expect(page.locator(".figure")).to_have_text(["no data"] * 10)
    await expect(page.get_by_role("img", name="by week")).to_have_count(0)

    three_weeks(shop)
    with_a_classifier(shop)
    await page.reload()
    await expect(page.locator(".figure")).to_have_text(
        ["83.3%", "37.5%", "25.0%", "37.5%", "42.9%", "16.7%", "16.7%", "20.0%", "60.0%", "1.00"]
    )
    await expect(page.get_by_role("region", name="Refund cost")).to_contain_text(
        "$5.002 orders$40.005 orders"
    )
    await expect(page.get_by_role("img", name="by week")).to_have_count(6)
    chart = page.get_by_role("img", name="Automatic: from 25% to 50%, most recently 25%.")
    dots = await chart.locator(".series-1 circle").all()
    levels = [chart.get_by_text(label, exact=True) for label in ("50%", "0%")]
    half, zero = [float(await level.get_attribute("y")) for level in levels]
    assert [float(await dot.get_attribute("cy")) for dot in dots] == [half, (half + zero) / 2]
    assert await serious_problems(page, missing) == []
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    await page.get_by_role("combobox").select_option("goodwill/-/USD")
    await page.get_by_role("textbox", name="From").fill(str(day(14)))
    await press(page, "Show")
    await expect(page.locator("p.notice.warn").first).to_contain_text("The escalation rate is zero")
    await page.get_by_role("link", name="Autonomy").click()
    await expect(page.locator("#classifier")).to_contain_text("it catches at least 95.0% of them.")


async def test_audits_are_judged_one_after_another(missing, site, shop, browser):
    with_a_classifier(shop)
    first, second = (drawn(shop, asked(shop, name, "a")) for name in "12")
    followed_by(shop, first, "complaint")
    page = await browser.open(site.link("rita", "reviewer"))

    await key(page, "7")
    await expect(page.locator("nav [aria-current] .count")).to_have_text("2")
    assert await serious_problems(page, missing, [(375, "light")]) == []
    await key(page, "Enter")
    await expect(page.locator(".score")).to_contain_text("at 26.9%. That changed nothing.")
    await expect(page.locator(".score li")).to_have_text(["raises the chance evidence given: no"])
    await expect(page.locator(".mishaps")).to_contain_text("complaint")
    assert await serious_problems(page, missing, [(1280, "dark")]) == []

    await press(page, "Wrong", {"Note on the audit": "No photo"})
    await told(page, "You judged the refund on order 1 wrong.")
    await key(page, "n")
    assert second.refund_id in page.url
    await press(page, "Right")
    await told(page, "You judged the refund on order 2 right.")
    judged = [shop.ledger.refunds.get(each.refund_id).refund.audit_agrees for each in (first, second)]
    assert (judged, audits.backlog(shop.ledger.store).waiting) == ([False, True], 0)
    await page.goto(f"refunds/{first.refund_id}")
    await expect(page.locator(".timeline")).to_contain_text("No photo")


def test_an_audit_needs_a_drawn_refund_and_one_answer(site, shop):
    picked, chosen = asked(shop, "1", "a"), drawn(shop, asked(shop, "2", "a"))
    rita = site.sign_in("rita", "reviewer")
    for verdict, answer, message in [
        (picked, "yes", "not drawn"),
        (chosen, "maybe", "Say whether"),
        (chosen, "no", "You judged"),
        (chosen, "yes", "you judged it first"),
    ]:
        assert message in said(
            rita.submit(f"/audits/{verdict.refund_id}", agrees=answer, shown=verdict.amount)
        )
    assert "is not a date" in said(rita.get("/dashboard?since=soon"))


async def test_only_an_admin_promotes_and_reinstates_and_a_name_stays_text(missing, site, shop, browser):
    shop.ledger.admin.publish(LAX)
    reviewed(shop, "first")
    page = await browser.open(site.link("rita", "reviewer"))
    categories, version = page.locator("#categories"), shop.ledger.admin.state().policy_version
    await page.goto("dashboard/autonomy")
    await expect(categories).to_contain_text("needs at least 1 more approved review")
    reviewed(shop, "last")
    await page.reload()
    await expect(categories.locator(".tag")).to_have_text("ready")
    await expect(page.locator(".notice.good")).to_contain_text("A step is ready")
    await expect(categories.get_by_role("button")).to_have_count(0)

    await page.goto(site.link())
    await page.goto("dashboard/autonomy")
    form = {
        name: await categories.locator(f"[name={name}]").input_value() for name in ("segment", "step", "seen")
    }
    assert site.sign_in("rita").submit("/autonomy/accept", **form).status_code == 403
    assert shop.ledger.admin.state().policy_version == version
    assert await serious_problems(page, missing, [(375, "dark")]) == []
    box = await page.get_by_role("button", name="Accept").bounding_box()
    assert box["x"] + box["width"] <= 375
    await attempt(page, "Accept")
    await expect(page.get_by_role("dialog")).to_be_visible()
    assert shop.ledger.admin.state().policy_version == version
    await confirm(page, "automatic up to $50.00, closely audited")
    await told(page, f"{HOSTILE.product} · USD is promoted: automatic up to $50.00")
    assert "has changed since" in said(site.sign_in().submit("/autonomy/accept", **form))
    assert shop.ledger.admin.state().policy_version == version + 1

    demotion.demote(shop.ledger, HOSTILE, "admin")
    await page.reload()
    for place in (".notice.bad", "#categories", "#changes"):
        await expect(page.locator(place)).to_contain_text(HOSTILE.product)
    await expect(page.locator("main :is(img, script, em)")).to_have_count(0)
    await attempt(page, "Reinstate now")
    await confirm(page, "without evidence?")
    assert shop.ledger.admin.state().autonomy.demoted == {}

    shop.ledger.admin.publish(LAX)
    await page.reload()
    await expect(page.locator("#changes .tag")).to_have_text(
        ["promotion dropped", "reinstated", "demoted", "promoted"]
    )
    await expect(page.locator("#changes li").first).to_contain_text('to "a person approves each"')
    assert not re.search("hitl|hotl", await page.locator("main").inner_text())
    await categories.get_by_role("link").click()
    await expect(page.locator("h1")).to_contain_text(HOSTILE.product)
    await expect(page.locator("main :is(img, script, em)")).to_have_count(0)


def test_an_admin_accepts_all_the_steps_that_the_page_showed(site, shop):
    def form():
        return dict(re.findall(r'name="(seen|offer)" value="(.*?)"', admin.get("/dashboard/autonomy").text))

    def earn(product):
        for number in range(2):
            reviewed(shop, f"{product}-{number}", product)

    shop.ledger.admin.publish(LAX)
    admin = site.sign_in()
    earn("mugs"), earn("toys")
    stale = form()
    earn("hats")

    assert "have changed since" in said(admin.submit("/autonomy/accept-all", **stale))
    assert site.sign_in("rita", "reviewer").submit("/autonomy/accept-all", **form()).status_code == 403
    assert "Accept 3 steps?" in admin.submit("/autonomy/accept-all", **form(), **{ASK: "yes"}).text
    assert shop.ledger.admin.state().policy.promotions == ()
    assert said(admin.submit("/autonomy/accept-all", **form())) == "You accepted 3 steps."
    assert len(shop.ledger.admin.state().policy.promotions) == 3


def test_a_suspension_is_on_every_page_and_a_budget_on_the_dashboard(site, shop):
    shop.ledger.admin.publish(re.sub("daily_auto = .*", 'daily_auto = "50.00"', POLICY))
    asked(shop, "1", "a"), asked(shop, "2", "a")
    shop.ledger.admin.change(lambda _, now: [AutonomySuspended(at=now, detail="5 audits have waited.")])
    rita = site.sign_in("rita", "reviewer")

    for address in ("/queues/review", "/policy", "/dashboard", "/dashboard/autonomy"):
        page = rita.get(address).text
        assert "5 audits have waited. Judge them: it resumes by itself once at most 4 are overdue." in page
        assert ("The daily budget sent 1 refund ($30.00) to review" in page) == ("dashboard" in address)
    assert "<bdi>The whole shop</bdi></b>: 5 audits have waited." in page


async def test_a_lead_asks_about_last_week(missing, site, shop, browser):
    shop.ledger.admin.publish(POLICY + "[autonomy]\nmature_days = 0")
    shop.clock.skip(days=-7)
    right, reversed_later, _ = (shop.pay(asked(shop, name, "a", {"days_ago": 10})) for name in "123")
    for verdict in (right, reversed_later):
        shop.command(drawn(shop, verdict), "audit", agrees=True)
    larger = asked(shop, "4", "b", {"days_ago": 10})
    shop.command(larger, "approve")
    shop.pay(larger)
    shop.stripe.move_refund(shop.stripe.refunds("pi_2")[0]["id"], "failed")
    shop.payer.read("2", shop.ledger.orders.get("2").order.payments[0], thorough=True)
    shop.clock.skip(days=7)
    shop.pay(asked(shop, "this-week", "a"))
    page = await browser.open(site.link("rita", "reviewer"))
    await page.goto("dashboard")
    await page.get_by_role("link", name="Last week").click()

    sums = page.locator("#refunded-USD")
    await expect(sums.locator(".figure")).to_have_text(["$160.00", "$90.00", "$70.00", "$0.00"])
    await expect(sums).to_contain_text(
        "$30.00 came back from failed or reversed refunds, which leaves $130.00."
    )
    await expect(sums.get_by_role("row", name="admin")).to_contain_text("$70.00")
    await expect(page.locator(".basis")).to_contain_text(f"{day(-8):%b %Y}, in UTC time. Sums go by")
    await expect(page.locator("#accuracy")).to_contain_text(
        "2 judged right (1 later reversed), 0 judged wrong"
    )
    await press(page, "Work it out", {"Minutes": "90"})
    await expect(page.locator("#work .figure")).to_have_text(["1 of 4", "about 1.5 h"])
    assert await serious_problems(page, missing) == []
    assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    await page.get_by_role("textbox", name="From").fill(str(day(30)))
    await press(page, "Show")
    await told(page, f"The period from {day(30)} to {day(-8)} is empty.")
    await expect(page.get_by_role("textbox", name="From")).to_have_value(str(day(30)))
    await page.get_by_role("link", name="Autonomy").click()
    await expect(page.locator("#proof")).to_contain_text("2 cases: 2 right, 0 judged wrong.")


def test_a_bad_filter_is_named_on_the_dashboard_itself(site):
    admin = site.sign_in()
    for address, problem in [
        ("?until=" + "9" * 3000, "is not a date"),
        ("?minutes=0", "from 1 to 600"),
        ("?minutes=²", "from 1 to 600"),
        ("?category=%00", "Choose one from the list"),
        ("/trends?category=none", "Choose one from the list"),
    ]:
        answer = admin.get(f"/dashboard{address}")
        assert (answer.status_code, problem in said(answer), "Last week" in answer.text) == (400, True, True)


def test_the_quick_periods_cross_a_new_year():
    assert list(quick_periods(date(2027, 1, 3)).values())[:4] == [
        ("2026-12-28", ""),
        ("2026-12-21", "2026-12-27"),
        ("2027-01-01", ""),
        ("2026-12-01", "2026-12-31"),
    ]

import csv
import html
import re

from ledger.finance import runs
from ledger.finance.closing import close
from tests.console.visitors import asked, said
from tests.support.documents import card


def test_the_page_shows_the_months_figures_and_its_downloads_work(site, shop):
    shop.pay(asked(shop, "=1+1", "a", {"payments": [card("pi_1", 10_000)]}))
    shop.ledger.exceptions.raise_once("=1+1", "duplicate", "re_1", "<b>Listed twice.</b>")
    visitor = site.sign_in("senior")

    page = visitor.get("/finance").text
    links = [html.unescape(link) for link in re.findall(r'small" href="/console(/finance/.*?)"', page)]
    as_csv, for_hledger, exceptions = (visitor.get(link) for link in links)

    assert page.count("$30.00") == 4 and "&lt;b&gt;Listed twice." in page
    assert "attachment" in as_csv.headers["content-disposition"]
    assert '"assets:stripe","","30.00"' in as_csv.text and "-30.00 USD" in for_hledger.text
    assert '"\'=1+1"' in as_csv.text and '"\'=1+1"' in exceptions.text


def test_a_closed_month_shows_its_digest(site, shop):
    digest = close(shop.ledger.store, "2025-01").digest

    assert digest in site.sign_in().get("/finance?month=2025-01").text


def test_a_senior_resolves_an_exception_with_a_note(site, shop):
    shop.ledger.exceptions.raise_once(None, "missing_in_ledger", "re_1", "Unknown.")
    path = f"/finance/exceptions/{shop.ledger.exceptions.find()[0].discrepancy_id}"
    senior, reviewer = site.sign_in("senior"), site.sign_in("reviewer")

    assert (reviewer.get("/finance").status_code, reviewer.submit(path, note="Mine").status_code) == (
        403,
        403,
    )
    assert "Say what was done" in said(senior.submit(path))
    assert said(senior.submit(path, note="Another shop's")) == "The exception is resolved."
    assert shop.exceptions() == []
    assert "already been resolved, by senior" in said(senior.submit(path, note="Again"))
    [row] = csv.DictReader(senior.get("/finance/exceptions").text.splitlines())
    assert (row["resolved_by"], row["note"]) == ("senior", "Another shop's") and row["resolved_at"]


def test_only_a_senior_starts_a_reconciliation_and_only_of_a_month_that_has_begun(site, shop):
    senior, reviewer = site.sign_in("senior"), site.sign_in("reviewer")

    assert reviewer.submit("/finance/reconciliations", month="2025-01").status_code == 403
    assert "has not begun" in said(senior.submit("/finance/reconciliations", month="2199-01"))
    assert "is not a month" in said(senior.submit("/finance/reconciliations", month="soon"))
    assert runs.latest(shop.ledger.store, 1) == []


def test_the_bridge_is_downloaded_with_its_records(site, shop, cli):
    shop.add_order()
    refund = shop.stripe.refund_in_dashboard("pi_1001", 1200)
    shop.catch_up()
    month = f"{shop.clock():%Y-%m}"
    cli("reconcile", "--month", month)

    rows = list(csv.DictReader(site.sign_in().get(f"/finance/bridge?month={month}").text.splitlines()))

    assert [row["sum"] for row in rows] == ["0.00", "12.00", "", "0.00", "12.00", "0.00", "12.00"]
    assert (rows[2]["reference"], rows[2]["order_id"], rows[2]["amount"]) == (refund["id"], "1001", "12.00")

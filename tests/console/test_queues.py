"""Filters, claims, search, paging and the timeline."""

import html
import re

from ledger.domain.order_stream import events, retired_events
from ledger.services.queues import PAGE
from refund_ledger.web.console.timeline import _SENTENCES
from tests.console.visitors import asked, handed_off, listed, said


def follow(visitor, response, label):
    query = re.search(rf'href="(\?[^"]*)">{label}', response.text)[1]
    return visitor.get(response.url.join(html.unescape(query)))


def test_filters_and_next_respect_reasons_and_claims(site, shop):
    first, second = (asked(shop, name).refund_id for name in "12")
    third, case = asked(shop, "3", reason="unwanted").refund_id, handed_off(shop, "4")
    sam, kim = site.sign_in("sam", "senior"), site.sign_in("kim", "senior")
    sam.submit(f"/claims/{first}")
    kim.submit(f"/claims/{second}")
    kim.submit(f"/claims/{case}")
    sam.submit(f"/claims/{second}", release="yes")

    for query, expected in {
        "review": [first, second, third],
        "review?reason=unwanted": [third],
        "review?claimed=me": [first],
        "review?claimed=nobody": [third],
        "review?claimed=nobody&reason=damaged": [],
        "handoffs": [case],
        "handoffs?claimed=nobody": [],
        "blocked": [],
    }.items():
        assert listed(sam.get(f"/queues/{query}")) == expected, query
    for after, following in [(first, third), (third, first)]:
        assert sam.get(f"/queues/review/next?after={after}").headers["location"].endswith(following)

    kim.submit(f"/claims/{second}", release="yes")
    assert said(sam.submit(f"/claims/{second}")) == "It is yours for 30 minutes."
    shop.clock.skip(minutes=30)
    assert shop.ledger.queues.claim(second, "kim") == "kim"


def test_pages_miss_nothing_when_a_row_is_decided_meanwhile(site, shop):
    verdicts = [asked(shop, str(number), customer_id="a&b #1") for number in range(PAGE + 2)]
    ids, admin = [verdict.refund_id for verdict in verdicts], site.sign_in()

    queue = admin.get("/queues/review?reason=damaged")
    shop.command(verdicts[PAGE - 1], "reject")
    rest = follow(admin, queue, "Next page")
    assert (listed(queue), listed(rest)) == (ids[:PAGE], ids[PAGE:])
    assert rest.url.params["reason"] == "damaged" and "Next page" not in rest.text

    customer = admin.get("/search", params={"q": "a&b #1"}, follow_redirects=True)
    assert listed(customer) + listed(follow(admin, customer, "Older")) == ids[::-1]


def test_search_finds_an_order_a_customer_a_refund_a_return_and_a_case(site, shop):
    odd = "#W 1/2?&"
    verdict = asked(
        shop, odd, order={"payments": [{"provider": "cash", "reference": "r", "captured": 10_000}]}
    )
    returning, case, admin = asked(shop, "2", "a", reason="unwanted"), handed_off(shop, "3"), site.sign_in()
    rma = shop.ledger.refunds.get(returning.refund_id).refund.rma

    def search(text):
        return admin.get("/search", params={"q": text}, follow_redirects=True)

    order = search(f" {odd} ")
    assert order.url.params["id"] == odd and f"<h1>Order <bdi>{html.escape(odd)}</bdi>" in order.text
    link = re.search(r'href="/console(/order\?.*?)"', search(verdict.refund_id).text)[1]
    assert admin.get(html.unescape(link)).url.params["id"] == odd
    assert listed(search(f"customer-{odd}")) == [verdict.refund_id]
    assert search(rma.lower()).url.path == f"/console/refunds/{returning.refund_id}"
    assert search(case).url.path == f"/console/cases/{case}"
    for text in ("%", "rf_0", "case_0", "RMA-0"):
        assert "Nothing matches" in search(text).text


def test_every_order_event_has_a_sentence():
    names = vars(events) | vars(retired_events)
    kinds = [kind for kind in names.values() if isinstance(kind, type) and issubclass(kind, events.Event)]
    bases = {base for kind in kinds for base in kind.__bases__}

    assert set(_SENTENCES) == {kind.__name__ for kind in kinds if kind not in bases}


def test_the_timeline_tells_a_refund_in_its_own_currency(site, shop):
    verdict = asked(shop, order={"currency": "JPY"})
    shop.command(verdict, "approve", approved=1250)
    shop.pay(verdict)

    timeline = site.sign_in().get("/order?id=1001").text.partition('class="timeline"')[2]

    beats = ["total ¥10,000", "held: ¥7,000", "lowered to ¥1,250", "approved by admin", "paid: ¥1,250"]
    assert re.search(".*".join(beats), timeline, re.DOTALL), timeline


def test_a_refund_for_a_line_that_the_order_lacks_has_a_page(site, shop):
    verdict = asked(shop, lines="z")

    assert (
        "1 \N{MULTIPLICATION SIGN} <bdi>z</bdi>" in site.sign_in().get(f"/refunds/{verdict.refund_id}").text
    )

"""A yes is a yes to the question that was asked, and what is said afterwards is what that person did."""

import html
import re

from tests.console.visitors import asked, handed_off, said
from tests.support.documents import POLICY, gift_card


def question(page):
    """What the page asks, and the form that says yes to it."""
    fields = re.findall(r'type="hidden" name="(.*?)" value="(.*?)"', page.text)
    asks = re.search(r"Please confirm</h1>\s*<p>(.*?)</p>", page.text, re.DOTALL)
    return asks and html.unescape(asks[1]), {name: html.unescape(value) for name, value in fields}


def to_pay_by_hand(shop):
    """70.00 is approved, in two parts."""
    payments = [gift_card(4_000) | {"reference": "gc_1"}, gift_card(6_000) | {"reference": "gc_2"}]
    verdict = asked(shop, order={"payments": payments})
    assert shop.command(verdict, "approve") is None
    legs = {leg.amount: leg.leg_id for leg in shop.pay(verdict).legs}

    def fail(amount):
        assert shop.command(verdict, "resolve", outcome="unpaid", leg_id=legs[amount]) is None

    return verdict, f"/refunds/{verdict.refund_id}", fail


def test_a_retry_that_has_grown_since_the_question_is_asked_again(working_site, shop):
    sam = working_site.sign_in("sam", "senior")
    _, path, fail = to_pay_by_hand(shop)
    fail(3_000)
    asks, yes = question(sam.submit(path, action="retry", shown=7_000, ask="yes"))
    assert "$30.00" in asks and "$40.00" not in asks

    fail(4_000)
    asks, yes = question(sam.post(path, data=yes, follow_redirects=True))

    assert "RefundRetried" not in shop.events()
    assert asks.startswith("This has changed") and "$30.00" in asks and "$40.00" in asks
    assert "$70.00 to be tried again" in said(sam.post(path, data=yes, follow_redirects=True))


def test_an_approval_that_was_to_wait_for_a_second_does_not_pay_unasked(working_site, shop):
    shop.ledger.admin.publish(POLICY + '[review.two_people_above]\nUSD = "50.00"')
    verdict, sam = asked(shop), working_site.sign_in("sam", "senior")
    path = f"/refunds/{verdict.refund_id}"
    asks, yes = question(sam.submit(path, action="approve", shown=7_000, ask="yes"))
    assert "Nothing happens until" in asks

    assert shop.command(verdict, "approve") is None
    asks, _ = question(sam.post(path, data=yes, follow_redirects=True))

    assert shop.now(verdict).status == "awaiting_review" and "is paid $70.00" in asks


def test_a_confirmation_sent_twice_starts_one_refund_and_says_so(site, shop):
    sam, path = site.sign_in("sam", "senior"), f"/cases/{handed_off(shop)}/refund"
    _, yes = question(sam.submit(path, reason="goodwill", amount="30", ask="yes"))

    first, second = (said(sam.post(path, data=yes, follow_redirects=True)) for _ in range(2))

    assert first.startswith("A refund of $30.00 is started") and second.startswith("You had already started")


def test_an_approval_sent_again_names_the_sum_that_this_person_approved(working_site, shop):
    shop.ledger.admin.publish(POLICY + '[review.two_people_above]\nUSD = "50.00"')
    verdict, sam = asked(shop), working_site.sign_in("sam", "senior")
    path, form = f"/refunds/{verdict.refund_id}", sam.form(action="approve", shown=7_000)
    sam.post(path, data=form)
    assert shop.command(verdict, "approve", approved=5_500) is None

    assert said(sam.post(path, data=form, follow_redirects=True)) == "You approved $70.00."


def test_a_form_about_one_part_never_names_the_whole_when_it_is_sent_again(working_site, shop):
    sam = working_site.sign_in("sam", "senior")
    verdict, path, fail = to_pay_by_hand(shop)

    def twice(**fields):
        form = sam.form(shown=7_000, **fields)
        return [said(sam.post(path, data=form, follow_redirects=True)) for _ in range(2)]

    fail(3_000)
    retried = twice(action="retry")
    shop.pay(verdict)
    fail(4_000)
    closed = twice(action="resolve", outcome="closed", note="Paid at the till")

    assert closed == ["You closed it with $40.00 not paid."] * 2
    assert retried == ["You asked for $30.00 to be tried again.", "You asked for it to be tried again."]

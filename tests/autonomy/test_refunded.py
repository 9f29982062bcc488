"""What was refunded, against sums done by hand and against the books."""

from datetime import UTC, datetime, timedelta

from ledger.autonomy.metrics.measuring import measure
from ledger.finance import closing
from tests.support.documents import POLICY, proposal
from tests.support.three_weeks import drawn

TWO_CURRENCIES = f"""{POLICY}
[limits.JPY]
auto = "5000"
daily_auto = "500000"

[review]
two_people_above = {{USD = "80.00", JPY = "90000"}}

[accounting]
time_zone = "Asia/Tokyo"
"""


def sums(parts):
    return {name: (each.refunds, each.paid, each.came_back) for name, each in parts.items()}


def test_the_sums_say_who_and_what_for_and_tie_to_the_books(shop, cli):
    store = shop.ledger.store
    shop.ledger.admin.publish(TWO_CURRENCIES)
    first = (datetime.now(UTC) + timedelta(days=45)).replace(day=1, hour=0, minute=0)
    last_day = (first - timedelta(days=1)).date()
    shop.clock.skipped = first - timedelta(hours=12) - datetime.now(UTC)  # 21:00 in Tokyo
    days_ago = 5 - shop.clock.skipped.days

    def ask(order_id, lines="a", order=None, **changes):
        shop.add_order(order_id, f"of-{order_id}", days_ago=days_ago, **order or {})
        return shop.propose(proposal(lines, None, order_id, f"of-{order_id}", **changes))

    def approved(verdict, *names):
        for name in names:
            assert shop.command(verdict, "approve", key=shop.key(name, "senior")) is None
        return verdict

    mug = {"line_id": "a", "quantity": 1, "unit_price": 3000, "category": "Kitchen"}
    shop.pay(ask("untouched", order={"prices": [3000], "lines": [mug]}))
    shop.pay(ask("yen", order={"currency": "JPY"}))
    shop.command(drawn(shop, shop.pay(ask("audited"))), "audit", agrees=True)
    returned = ask("returned", reason="unwanted")
    assert shop.command(returned, "receive") is None
    shop.pay(returned)
    shop.pay(approved(ask("one", "b"), "rita"))
    shop.pay(approved(ask("two", "ab"), "rita", "sam"))
    shop.add_order("listed", days_ago=days_ago, refunds=[{"reference": "cash", "amount": 400}])
    shop.add_order("elsewhere", days_ago=days_ago)
    shop.stripe.refund_in_dashboard("pi_elsewhere", 1200)
    next_month = approved(ask("next-month", "b"), "rita")
    shop.catch_up()
    shop.stripe.refund_in_dashboard("pi_elsewhere", 500)  # The ledger hears of it after the close.
    shop.clock.skip(hours=4)  # It is the first of the month in Tokyo, and not yet in UTC.
    closed = closing.close(store, f"{last_day:%Y-%m}")
    shop.pay(next_month)
    shop.stripe.move_refund(shop.stripe.refunds("pi_one")[0]["id"], "failed")
    shop.catch_up()

    before = measure(store, until=str(last_day), minutes_per_refund=45)
    usd = before.refunded["USD"]
    assert (usd.total.paid, usd.automatic.paid, usd.outside.paid, usd.listed) == (27_200, 9_000, 1_200, 400)
    assert (before.refunded["JPY"].total.paid, usd.total.refunds, usd.total.came_back) == (3_000, 6, 0)
    assert sums(usd.by_reviewer) == {"sam": (1, 10_000, 0), "rita": (1, 7_000, 0)}
    assert sums(usd.by_reason) == {"damaged": (4, 23_000, 0), "unwanted": (1, 3_000, 0)}
    assert sums(usd.by_product) == {"-": (4, 23_000, 0), "kitchen": (1, 3_000, 0)}
    work = before.work_saved
    assert (work.refunds, work.automatic, work.handled, work.audited, work.untouched) == (6, 4, 1, 1, 2)
    assert work.hours == 1.5

    after = measure(store, since=str(first.date()))
    assert sums(after.refunded["USD"].by_reviewer) == {"rita": (1, 7_000, 7_000)}
    assert after.refunded["USD"].outside.paid == 500
    for found, books in ((before, closed), (after, closing.preview(store, f"{first:%Y-%m}"))):
        assert {code: (r.total.paid, r.total.came_back) for code, r in found.refunded.items()} == {
            each.currency: (each.ours + each.made_elsewhere, each.came_back) for each in books.providers
        }

    assert measure(store, category="unwanted").refunded["USD"].total.paid == 3_000
    printed = " ".join(cli("metrics", "--until", str(last_day), "--minutes-per-refund", "45").out.split())
    for part in ("Asia/Tokyo", "JPY: ¥3,000, in 1 refund.", "sam 1 $100.00", "about 1.5 h", "45 minutes"):
        assert part in printed

from datetime import timedelta

from ledger.domain.requests.segments import Segment
from ledger.domain.streams.autonomy import AuditOpened, Cap
from ledger.finance.rebuild import rebuild
from ledger.finance.replay import replay
from ledger.finance.verify import verify
from tests.support.documents import POLICY, proposal
from tests.support.racing import race

LINES = [
    {"line_id": "a", "quantity": 1, "unit_price": 3000, "category": "Mugs"},
    {"line_id": "b", "quantity": 1, "unit_price": 1000, "category": "pens"},
]


def cap_mugs(shop, amount, orders):
    shop.ledger.admin.publish(POLICY + "[autonomy]\nleast_cap = 1")
    caps = (Cap(segment=Segment("damaged", "mugs", "USD"), amount=amount),)

    def draw(transaction):
        transaction.lock_administration()
        now = transaction.context.now
        opened = AuditOpened(at=now, since=now - timedelta(days=1), seed="s", strata=(), caps=caps)
        transaction.save_administration([opened])

    shop.ledger.store.write(draw)
    for n in range(orders):
        shop.add_order(str(n), f"c{n}", prices=(3000, 1000), lines=LINES)


def asking(n, lines="a"):
    return proposal(lines, order_id=str(n), customer_id=f"c{n}")


def test_a_category_stops_at_its_cap_for_the_day_whatever_is_added_to_it(shop):
    shop.clock.skip(hours=24 - shop.clock().hour)
    cap_mugs(shop, 6000, orders=6)

    asked = [asking(0), asking(1, "ab"), asking(2), asking(3, "ab"), asking(4, "b")]
    assert [shop.propose(each).reasons for each in asked] == [[], [], *[["category_budget"]] * 2, []]
    validated = next(x.event for x in replay(shop.ledger.store, "order:2") if x.name == "RefundValidated")
    assert validated.failed[0].detail == "damaged/mugs/USD has spent $60.00 of today's $60.00."
    assert [(x.amount, x.spent, x.cap) for x in validated.facts.categories] == [(3000, 6000, 6000)]

    shop.sql("UPDATE ledger.category_budget SET spent = 0 WHERE product = 'mugs'")
    assert [problem.stream for problem in verify(shop.ledger.store).problems] == ["category_budget"]
    rebuild(shop.ledger.store)
    assert verify(shop.ledger.store).problems == []

    shop.clock.skip(days=1)
    assert shop.propose(asking(5)).tier == "auto"


def test_many_customers_at_once_never_pass_a_categorys_cap(shop):
    cap_mugs(shop, 10_000, orders=16)

    race(shop.settings.database, [asking(n) for n in range(16)])

    # Counted by day, in case the race crosses midnight.
    days = shop.sql(
        "SELECT sum((tier = 'auto')::int), count(*) FROM ledger.refunds GROUP BY proposed_at::date"
    )
    assert sum(proposed for _, proposed in days) == 16
    assert all(auto == min(3, proposed) for auto, proposed in days)

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from ledger.store.streams import ORDER
from tests.support.documents import POLICY, goodwill, proposal
from tests.support.racing import race
from tests.support.waiting import until


def tiers(verdicts):
    return Counter(verdict["tier"] for verdict in verdicts)


def test_a_hundred_proposals_on_one_order_never_over_hold(shop):
    shop.ledger.admin.publish(POLICY + "[customers]\nmax_failed_proposals = 1000")
    shop.add_order()

    verdicts = race(shop.settings.database, [goodwill(300 + n) for n in range(100)])

    held = sum(verdict["amount"] for verdict in verdicts if verdict["tier"] != "block")
    assert 10_000 - 400 < held <= 10_000
    assert shop.balance().held == held
    assert {tuple(v["reasons"]) for v in verdicts if v["tier"] == "block"} == {("exceeds_refundable",)}


def test_of_60_and_55_together_on_100_one_passes(shop):
    shop.add_order()

    assert tiers(race(shop.settings.database, [goodwill(6000), goodwill(5500)])) == {"review": 1, "block": 1}


def test_simultaneous_repeats_make_one_refund(shop):
    shop.add_order(quantity=5)

    verdicts = race(shop.settings.database, [proposal("a", f"try-{n % 10}") for n in range(20)])

    assert len({verdict["refund_id"] for verdict in verdicts}) == 1
    assert shop.balance().held == 3000


def test_one_customer_on_many_orders_never_passes_max_auto_refunds(shop):
    for n in range(40):
        shop.add_order(f"order-{n}")

    verdicts = race(shop.settings.database, [proposal(order_id=f"order-{n}") for n in range(40)])

    assert tiers(verdicts) == {"auto": 3, "review": 37}


def test_many_customers_never_pass_the_daily_budget(shop):
    shop.ledger.admin.publish(POLICY.replace("5000.00", "310.00"))
    for n in range(60):
        shop.add_order(f"order-{n}", f"customer-{n}")

    race(
        shop.settings.database,
        [proposal(order_id=f"order-{n}", customer_id=f"customer-{n}") for n in range(60)],
    )

    # Counted by day, in case the race crosses midnight.
    days = shop.sql(
        "SELECT sum((tier = 'auto')::int), count(*) FROM ledger.refunds GROUP BY proposed_at::date"
    )
    assert sum(proposed for _, proposed in days) == 60
    assert all(auto == min(10, proposed) for auto, proposed in days)


def test_pause_waits_for_a_decision_that_is_under_way(shop):
    shop.add_order()
    with ThreadPoolExecutor() as threads:

        def deciding(transaction):
            transaction.lock(ORDER + "1001")
            pausing = threads.submit(shop.ledger.admin.pause)
            until(lambda: pausing.done() or shop.sql("SELECT 1 FROM pg_locks WHERE NOT granted"))
            return pausing.done()

        assert shop.ledger.store.write(deciding) is False
    assert shop.ledger.admin.state().paused


def test_a_generous_limit_on_auto_refunds_is_counted_to_the_end(shop):
    shop.ledger.admin.publish(POLICY + "[customers]\nmax_auto_refunds = 25")
    tiers = []
    for number in range(26):
        shop.add_order(str(number))
        tiers.append(shop.propose(proposal(order_id=str(number))).tier)
    assert tiers == ["auto"] * 25 + ["review"]

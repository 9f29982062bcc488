"""Recording an order with a long list of refunds, which happens under the order's lock."""

from benchmarks.measuring import Ratio, Series, interleaved
from ledger.domain.orders.order_format import parse_order
from tests.support.documents import card, order

ROUNDS = 15


def listed_refunds(rig):
    ledger, _ = rig.ledger()
    runs = [(Series(f"{count:,} listed refunds"), count) for count in (1_000, 100)]
    for number, (series, count) in enumerate(interleaved(ROUNDS, *runs)):
        name = f"listing-{number}"
        refunds = [
            {"reference": str(each), "amount": 100, "items": [{"line_id": "a", "quantity": 1}] * (each % 2)}
            for each in range(count)
        ]
        data = order(name, name, (100,), 2_000, payments=[card(f"pi_{name}", 200_000)], refunds=refunds)
        record = parse_order(data)
        with series.timing():
            ledger.orders.record(record)
        assert ledger.orders.get(name).balance.refunded == 100 * count
    yield Ratio("Recording an order", runs[0][0], runs[1][0], at_most=15)

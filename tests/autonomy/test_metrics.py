"""Each figure, against sums done by hand."""

import pytest

from ledger.autonomy.metrics.figures import Figures
from ledger.autonomy.metrics.measuring import measure
from ledger.autonomy.metrics.words import duration, percent
from ledger.domain.common.errors import BadInput, NotFound
from tests.support.documents import POLICY, proposal
from tests.support.three_weeks import day, three_weeks


def counts(figures, *names):
    return [(getattr(figures, name).count, getattr(figures, name).of) for name in names]


def test_every_figure_of_a_small_history(shop, cli):
    three_weeks(shop)
    store = shop.ledger.store

    found = measure(store)
    total = found.total
    assert counts(total, "auto", "escalation", "failed_validation") == [(3, 8), (2, 8), (3, 8)]
    assert counts(total, "chargeback", "complaint", "reversal") == [(1, 6), (1, 6), (1, 5)]
    assert counts(total, "containment", "customers_refunded", "refunds_per_customer") == [
        (3, 7),
        (3, 5),
        (5, 5),
    ]
    # The right one stands for ten refunds, and the wrong one for two.
    assert dict(total.audited_accuracy) == {
        "rate": pytest.approx(10 / 12),
        "audits": 2,
        "wrong": 1,
        "waiting": 1,
        "later": {},
    }
    assert total.time_to_refund["auto"].refunds == 2
    assert dict(total.time_to_refund["review"]) == pytest.approx(
        {"refunds": 2, "median_seconds": 3 * 3600, "p90_seconds": 3.8 * 3600}, abs=300
    )
    assert dict(total.cost["USD"]) == {"orders": 7, "refunded": 21_000, "per_order": 3_000}
    usd = found.baseline.currencies["USD"]
    assert (usd.human_only.per_order, usd.since_then.per_order, usd.change) == (500, 4_000, 7)
    assert found.warnings == ()

    assert list(found.weeks) == [day(-14), day(-7), day(0), day(7), day(14)]
    assert found.weeks[day(7)] == Figures()
    assert counts(found.weeks[day(0)], "auto", "failed_validation", "containment") == [(2, 4), (1, 4), (2, 3)]
    assert measure(store, since=str(day(1))).total == found.weeks[day(14)]
    assert measure(store, str(day(0)), str(day(0))).total == found.weeks[day(0)]

    damaged = measure(store, category="Damaged/-/usd")
    assert counts(damaged.total, "auto", "failed_validation", "containment") == [(2, 5), (1, 5), (2, 5)]
    assert (damaged.total.cost, damaged.baseline) == ({}, None)
    alone = measure(store, category="goodwill")
    assert counts(alone.total, "containment") == [(0, 1)]
    assert ["escalation rate is zero" in alone.warnings[0], "audited" in alone.warnings[1]] == [True, True]

    chosen = measure(store, baseline_since=str(day(0)), baseline_until=str(day(6)))
    usd = chosen.baseline.currencies["USD"]
    assert (usd.human_only.per_order, usd.since_then.per_order) == (4_333, 3_500)
    assert "not human-only" in chosen.warnings[0]
    assert measure(store, baseline_until=str(day(-15))).baseline is None

    assert cli("metrics", "--json").json == found.model_dump(mode="json")
    printed = " ".join(cli("metrics").out.split())
    assert "weighted 83.3% 1 judged right, 1 judged wrong, 1 not yet judged" in printed
    assert "USD $5.00 over 2 $40.00 over 5 +700.0%" in printed
    assert "less time to be refunded" in printed

    # Two o'clock on Monday in UTC is still Sunday in Los Angeles.
    shop.ledger.admin.publish(POLICY + '[accounting]\ntime_zone = "America/Los_Angeles"')
    assert measure(store).weeks[day(-7)].proposals == 4


def test_no_data_is_not_zero_and_bad_filters_are_named(shop, cli):
    found = measure(shop.ledger.store)
    assert (found.total, found.weeks, found.baseline, found.warnings) == (Figures(), {}, None, ())
    printed = cli("metrics").out
    assert "no data" in printed and "%" not in printed

    for error, message, filters in [
        (BadInput, "'soon' is not a date", {"since": "soon"}),
        (BadInput, "is empty", {"since": "2026-02-01", "until": "2026-01-01"}),
        (BadInput, "no baseline", {"category": "damaged", "baseline_until": "2026-01-01"}),
        (NotFound, "'%'", {"category": "%"}),
    ]:
        with pytest.raises(error, match=message):
            measure(shop.ledger.store, **filters)


def test_reviews_that_have_stopped_are_a_warning_though_the_total_has_some(shop, monkeypatch):
    monkeypatch.setattr("ledger.autonomy.metrics.measuring.PROPOSALS_WITHOUT_REVIEW", 2)
    shop.add_order()
    shop.propose(proposal("b"))
    shop.clock.skip(days=7)
    for number, warnings in (("1", 0), ("2", 1)):
        shop.add_order(number)
        shop.propose(proposal(order_id=number))
        found = measure(shop.ledger.store).warnings
        assert sum("zero from the week of" in warning for warning in found) == warnings


def test_rounding_hides_nothing():
    shown = [percent(rate) for rate in (None, 0, 0.0001, 0.5, 0.9999, 1)]
    assert shown == ["no data", "0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]
    assert [duration(seconds) for seconds in (0.42, 150, 9_000, 259_200)] == [
        "0.4 s",
        "2.5 min",
        "2.5 h",
        "3 days",
    ]

"""Status and windows are judged for each unit, under the built-in policy."""

import pytest

from ledger.domain.common.errors import BadInput
from tests.domain.samples import card, items, line, order_of
from tests.domain.terms.shops import ShopWith, delivered, shipped


def parcels(*shipments, **fields):
    usual = {"status": "shipped", "delivered_at": None, "shipping": {"price": 500}, "shipments": shipments}
    return order_of(line("mug", 1000, 2), line("lamp", 1500), paid=4000, **usual | fields)


@pytest.mark.parametrize("status", ["pending", "shipped", "delivered"])
@pytest.mark.parametrize(
    ("reason", "named", "reasons"),
    [
        ("damaged", items(mug=1), []),
        ("cancellation", items(lamp=1), []),
        ("damaged", items(lamp=1), ["order_status"]),
        ("cancellation", items(mug=2, lamp=1), ["order_status"]),
    ],
)
def test_a_delivered_mug_can_be_damaged_and_a_lamp_on_back_order_cancelled(status, reason, named, reasons):
    verdict = ShopWith(parcels(delivered(3, mug=2), status=status)).propose(reason=reason, items=named)
    assert verdict.reasons == reasons


def test_cancelling_what_is_unsent_must_name_all_of_it_and_leaves_the_shipping():
    shop = ShopWith(parcels(delivered(3, mug=1)))
    assert shop.propose(reason="cancellation", items=items(lamp=1)).reasons == ["whole_order_required"]
    assert shop.propose(reason="cancellation", items=items(mug=1, lamp=1)).amount == 2500


def test_each_unit_has_its_own_parcels_date_and_is_used_once():
    shop = ShopWith(parcels(delivered(90, mug=1, lamp=1), delivered(2, mug=1)))
    assert (
        shop.quote(items=items(lamp=1)).reasons
        == shop.quote(items=items(mug=2)).reasons
        == ["window_expired"]
    )
    assert shop.propose().tier == "auto"
    shop.wait(days=2)
    assert shop.propose().reasons == ["window_expired"]


def test_the_unit_that_runs_out_first_is_used_first():
    shop = ShopWith(parcels(delivered(1, mug=1), delivered(29, mug=1)))
    shop.propose()
    shop.wait(days=5)
    assert shop.propose().tier == "auto"


def test_a_damaged_unit_stays_used_when_its_parcel_is_restated():
    shop = ShopWith(parcels(shipped(10, mug=1)))
    assert shop.propose().tier == "auto"
    shop.record(parcels(delivered(4, mug=1)))
    shop.wait(days=2)
    assert shop.propose().reasons == ["order_status"]


def test_a_refund_made_elsewhere_may_have_taken_the_only_unit_that_fits():
    listed = [{"reference": "1", "amount": 1000, "items": items(mug=1)}]
    assert ShopWith(parcels(delivered(3, mug=1), refunds=listed)).propose().reasons == ["fact_missing"]


@pytest.mark.parametrize(
    ("days", "reasons"), [(6, ["order_status"]), (7, []), (37, []), (38, ["window_expired"])]
)
def test_a_parcel_whose_carrier_never_reports_counts_as_delivered_after_a_week(days, reasons):
    assert ShopWith(parcels(shipped(days, mug=2))).propose().reasons == reasons


def test_such_a_parcel_can_still_be_claimed_as_not_received():
    assert ShopWith(parcels(shipped(20, mug=2))).propose(reason="not_received").reasons == ["review_required"]


def test_units_whose_shipment_was_cancelled_after_it_left_are_reviewed():
    shop = ShopWith(parcels(shipped(1, mug=2, lamp=1)))
    shop.record(parcels(shipped(1, mug=2, lamp=1) | {"status": "cancelled"}, status="pending"))
    assert shop.propose(reason="cancellation", items=items(mug=2, lamp=1)).reasons == ["goods_have_left"]


@pytest.mark.parametrize("is_paid", [False, True])
def test_a_cancelled_lamp_that_ships_is_recalled_or_raised(is_paid):
    shop = ShopWith(parcels(delivered(3, mug=2)))
    shop.propose(reason="cancellation", items=items(lamp=1))
    if is_paid:
        shop.pay()
    shop.record(parcels(delivered(3, mug=2), shipped(0, lamp=1)))
    shop.claim()
    raised = [each.kind for each in shop.state.discrepancies.values()]
    assert (shop.verdict.status, raised) == (
        ("succeeded", ["shipped_after_refund"]) if is_paid else ("awaiting_review", [])
    )


def test_a_parcel_delivered_next_year_is_reviewed():
    assert ShopWith(parcels(delivered(-365, mug=2))).propose().reasons == ["date_in_the_future"]


@pytest.mark.parametrize(
    ("shipments", "complaint"),
    [
        ([shipped(1, sofa=3)], "shipments.0.items: it holds 3 of 'sofa', and the order has 0"),
        (
            [shipped(1, mug=2), shipped(1, mug=1)],
            "shipments.1.items: 3 of 'mug' are shipped, and the order has 2",
        ),
    ],
)
def test_a_shipment_of_what_was_not_ordered_is_refused_with_both_figures(shipments, complaint):
    with pytest.raises(BadInput, match=complaint):
        ShopWith(parcels(*shipments))


def test_a_test_order_is_never_refunded():
    shop = ShopWith(parcels(delivered(1, mug=2), test=True, payments=[card(4000)]))
    assert (shop.propose().reasons, shop.sign("exception")) == (["test_order"], "hard_block")

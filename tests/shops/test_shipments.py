"""Each unit is judged by its own parcel, under the built-in policy."""

import pytest

from ledger.domain.common.errors import BadInput
from refund_ledger.shops import to_record
from tests.shops.exports import as_csv, fulfilment, item, meta, read, row, rows, shopify, woocommerce
from tests.shops.real_orders import ago, claim, new_shop, outcome, update

AUTO, WRONG_STATUS, TOO_LATE = ("auto", []), ("block", ["order_status"]), ("block", ["window_expired"])
MUGS, LAMP = (1, 2), (2, 1)


def order(*parcels, age=100, **fields):
    return to_record("shopify", shopify(created_at=ago(age), fulfillments=list(parcels), **fields))


def from_csv(folder, *lines, **cells):
    (record,) = read(folder, as_csv(rows(*lines, **cells)))
    return record


def partly_fulfilled(folder):
    mugs = row("20.00", 2, Lineitem_fulfillment_status="fulfilled")
    lamp = row("10.00", Lineitem_fulfillment_status="pending")
    return from_csv(folder, mugs, lamp, Fulfillment_Status="partial")


def test_delivered_mugs_can_be_damaged_and_a_lamp_on_back_order_cancelled(tmp_path):
    in_json = order(fulfilment(MUGS, sent=ago(5), arrived=ago(3)), age=9, fulfillment_status="partial")
    for record in (in_json, partly_fulfilled(tmp_path)):
        assert (outcome(record, "1"), outcome(record, "2")) == (AUTO, WRONG_STATUS)
        assert outcome(record, "2", "cancellation")[0] != "block"
        assert outcome(record, "1", "cancellation", 2)[0] == "block"


def test_each_parcel_has_its_own_window():
    record = order(
        fulfilment(MUGS, sent=ago(92), arrived=ago(90)), fulfilment(LAMP, sent=ago(4), arrived=ago(2))
    )
    assert (outcome(record, "1"), outcome(record, "2")) == (TOO_LATE, AUTO)


@pytest.mark.parametrize(("days", "expected"), [(6, WRONG_STATUS), (8, AUTO), (36, AUTO), (39, TOO_LATE)])
def test_a_parcel_whose_carrier_never_reports_counts_as_delivered_after_a_week(tmp_path, days, expected):
    assert outcome(order(fulfilment(MUGS, LAMP, sent=ago(days))), "1") == expected
    assert outcome(from_csv(tmp_path, Created_at=ago(100), Fulfilled_at=ago(days)), "1") == expected


def test_a_fulfilled_order_with_no_date_in_the_csv_left_when_it_was_placed(tmp_path):
    assert outcome(from_csv(tmp_path), "1") == AUTO


@pytest.mark.parametrize("tracking", [[], [{"tracking_number": "1Z9"}]])
@pytest.mark.parametrize(("days", "expected"), [(3, AUTO), (40, TOO_LATE)])
def test_woocommerces_window_runs_from_completion(tracking, days, expected):
    fields = {"date_created_gmt": ago(50), "date_completed_gmt": ago(days)}
    record = to_record(
        "woocommerce", woocommerce(**fields, meta_data=meta(_wc_shipment_tracking_items=tracking))
    )
    assert outcome(record, "1") == expected
    assert record.contact.get("tracking") == (["1Z9"] if tracking else None)


def test_a_csv_does_not_guess_how_much_of_a_line_has_left(tmp_path):
    record = from_csv(
        tmp_path, row("10.00", 5, Lineitem_fulfillment_status="partial"), Fulfillment_Status="partial"
    )
    assert (outcome(record, "1"), outcome(record, "1", quantity=2)) == (AUTO, WRONG_STATUS)
    assert outcome(record, "1", "cancellation", 2)[0] == "block"


def test_a_later_csv_sends_the_rest(tmp_path):
    shop = new_shop(partly_fulfilled(tmp_path))
    update(shop, from_csv(tmp_path, Fulfilled_at=ago(1)))
    assert [claim(shop, line).tier for line in "12"] == ["auto", "block"]
    shop.wait(days=7)
    assert claim(shop, "2").tier == "auto"


def test_a_cancelled_fulfilment_holds_its_units_only_if_the_carrier_moved_it():
    def lamp(news):
        cancelled = fulfilment(LAMP, sent=ago(20), status="cancelled", shipment_status=news)
        record = order(fulfilment(MUGS, sent=ago(20)), cancelled, fulfillment_status="partial")
        return [outcome(record, "2", reason)[0] == "block" for reason in ("cancellation", "damaged")]

    assert (lamp("label_printed"), lamp("in_transit")) == ([False, True], [True, True])


def test_a_tip_is_not_awaited():
    lines = [item(1, "52.00"), item(2, "2.00", name="Tip")]
    (parcel,) = order(fulfilment((1, 1), sent=ago(3)), line_items=lines).shipments
    assert [each.line_id for each in parcel.items] == ["1", "2"]


@pytest.mark.parametrize(
    ("line", "message"),
    [((9, 1), "1 shipped, 0 ordered"), ((1, 3), "3 of '1' are shipped, and the order has 2")],
)
def test_a_fulfilment_of_what_was_not_ordered_is_refused(line, message):
    with pytest.raises(BadInput, match=message):
        order(fulfilment(line, sent=ago(3)))

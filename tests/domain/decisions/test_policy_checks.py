import pytest

from tests.domain.harness import Shop
from tests.domain.samples import ANY_STATUS, PHOTO, items, line, mugs, order, order_of

NOW, JUST_BEFORE = "2026-12-10T12:00:00Z", "2026-12-10T11:59:59Z"
IN_TRANSIT = {"status": "shipped", "delivered_at": None}


def blocked_by(shop, **fields):
    verdict = shop.propose(**fields)
    assert verdict.tier == ("block" if verdict.reasons else "auto")
    return verdict.reasons


def test_a_reason_must_be_one_of_the_shops():
    assert blocked_by(Shop(), reason="because") == ["unknown_reason"]


def test_the_order_must_have_a_status_that_the_reason_allows():
    assert blocked_by(Shop(order(**IN_TRANSIT))) == ["order_status"]
    assert blocked_by(Shop(order(**IN_TRANSIT), damaged={"order_status": ["shipped"]})) == []


@pytest.mark.parametrize(
    ("dates", "expected"),
    [
        ({"delivered_at": "2026-12-04T12:00:01Z"}, []),
        ({"delivered_at": "2026-12-04T12:00:00Z"}, ["window_expired"]),
        ({"delivered_at": None, "placed_at": "2026-12-04T12:00:01Z"}, []),
        ({"delivered_at": None, "placed_at": "2026-12-04T12:00:00Z"}, ["window_expired"]),
    ],
)
def test_a_window_counts_whole_days_from_delivery_or_else_from_the_order(dates, expected):
    assert blocked_by(Shop(order(**dates), damaged={"window_days": 5})) == expected


def test_a_reason_with_no_window_never_runs_out():
    shop = Shop()
    shop.wait(days=3000)
    assert blocked_by(shop) == []


@pytest.mark.parametrize(("tier", "expected"), [("gold", []), ("tin", ["window_expired"])])
def test_a_customer_tier_can_have_its_own_window(tier, expected):
    rule = {"window_days": 0, "window_days_by_tier": {"gold": 5}}
    assert blocked_by(Shop(order(customer_tier=tier), damaged=rule)) == expected


def test_evidence_can_waive_the_window():
    shop = Shop(damaged={"window_days": 1, "window_waived_by": ["warranty"]})
    assert blocked_by(shop, evidence=PHOTO) == ["window_expired"]
    assert blocked_by(shop, evidence=[{"kind": "warranty", "ref": "W-1"}]) == []


@pytest.mark.parametrize(
    ("requires", "fields", "expected"),
    [
        ("late", {"delivered_at": "2026-12-06T00:00:00Z"}, ["not_late"]),
        ("late", {"delivered_at": "2026-12-06T00:00:01Z"}, []),
        ("late", IN_TRANSIT | {"promised_by": NOW}, ["not_late"]),
        ("late", IN_TRANSIT | {"promised_by": JUST_BEFORE}, []),
        ("undelivered", {}, ["not_overdue"]),
        ("undelivered", {"delivered_at": None}, ["not_overdue"]),
        ("undelivered", {"status": "shipped"}, ["not_overdue"]),
        ("undelivered", IN_TRANSIT | {"promised_by": NOW}, ["not_overdue"]),
        ("undelivered", IN_TRANSIT | {"promised_by": JUST_BEFORE}, []),
    ],
)
def test_late_and_undelivered_are_judged_from_the_orders_dates(requires, fields, expected):
    shop = Shop(order(**fields), damaged={"requires": requires, "order_status": ANY_STATUS})
    assert blocked_by(shop) == expected


def test_final_sale_blocks_unless_the_reason_allows_it():
    data = order(lines=mugs(final_sale=True))
    assert blocked_by(Shop(data)) == ["final_sale"]
    assert blocked_by(Shop(data, damaged={"allow_final_sale": True})) == []


def test_a_sum_is_checked_against_every_line_that_it_touches():
    shop = Shop(order_of(line("mug", 2000), line("hat", 1000, final_sale=True), paid=3000))
    assert blocked_by(shop, reason="goodwill", items=[], amount=300) == ["final_sale"]
    assert blocked_by(shop, items=items(mug=1)) == []


@pytest.mark.parametrize(
    "rules", [{"categories": {"food": {"excluded": True}}}, {"damaged": {"excluded_categories": ["food"]}}]
)
def test_an_excluded_category_blocks_however_it_is_capitalised(rules):
    assert blocked_by(Shop(order(lines=mugs(category="FOOD")), **rules)) == ["excluded_category"]
    assert blocked_by(Shop(order(lines=mugs(category="home")), **rules)) == []


def test_every_kind_of_evidence_that_the_reason_names_is_needed():
    shop = Shop(damaged={"evidence": ["photo", "receipt"]})
    assert blocked_by(shop, evidence=PHOTO) == ["evidence_missing"]
    assert blocked_by(shop, evidence=[*PHOTO, {"kind": "receipt", "ref": " "}]) == ["evidence_missing"]
    assert blocked_by(shop, evidence=[*PHOTO, {"kind": "receipt", "ref": "R-1"}]) == []


def test_a_reason_can_keep_the_shipping():
    shop = Shop(damaged={"shipping": "never"})
    assert blocked_by(shop, shipping=True) == ["shipping_not_refundable"]
    assert blocked_by(shop) == []


def test_a_reason_can_return_the_shipping_only_with_the_whole_order():
    shop = Shop(damaged={"shipping": "with_whole_order"})
    assert blocked_by(shop, shipping=True) == ["shipping_not_refundable"]
    assert blocked_by(shop, shipping=True, items=items(mug=2)) == []


def test_a_reason_can_apply_only_to_the_whole_order():
    shop = Shop(damaged={"whole_order": True})
    assert blocked_by(shop) == ["whole_order_required"]
    assert blocked_by(shop, items=items(mug=2)) == []


def test_the_shops_fraud_signal_blocks():
    assert blocked_by(Shop(order(fraud_signal=True))) == ["fraud_flag"]


def test_an_assisted_reason_is_blocked_and_handed_to_a_person():
    shop = Shop(damaged={"position": "assisted"})
    assert blocked_by(shop) == ["person_required"]
    assert shop.refund.queue == "blocked"


def test_a_block_lists_everything_that_blocked_it_and_no_mere_risk():
    shop = Shop(auto="1.00", damaged={"window_days": 1, "evidence": ["photo"]})
    assert blocked_by(shop) == ["window_expired", "evidence_missing"]

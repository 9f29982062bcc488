"""WooCommerce's records of refunds, not all of which moved money."""

import pytest

from refund_ledger.shops import to_record
from tests.domain.samples import dashboard_refund
from tests.shops.exports import INTENT, ask, meta, product, shop_with, woocommerce

CAP = [{"line_id": "2", "quantity": 1}]
OURS = "rf_" + "0" * 24
AT_STRIPE = "re_3QwErTy12345678"
STRIPE = {"payment_method": "stripe", "transaction_id": INTENT}
COPY = "Refunded via Stripe Dashboard"


def version(*refunds, day=2, **fields):
    dates = {"date_completed_gmt": "2026-12-02T10:00:00", "date_modified_gmt": f"2026-12-{day:02}T10:00:00"}
    return to_record("woocommerce", woocommerce(refunds=list(refunds), **dates | fields))


def entry(number, amount, reason="", **fields):
    return {"id": number, "total": f"-{amount}", "reason": reason} | fields


def update(shop, order):
    shop.record(order.model_dump(mode="json"))


def assert_paid_only_after_an_answer(shop, *records):
    verdict = ask(shop, items=CAP)
    assert (verdict.tier, verdict.reasons, verdict.amount) == ("review", ["in_doubt"], 1080)
    assert shop.sign("approve") == "answer_needed"
    for record in records:
        assert shop.rule(record, "never_paid") is None
    assert (shop.had, shop.sign("approve")) == ((0, 0), None)


@pytest.mark.parametrize(
    ("status", "records"), [("completed", ["shop:5"]), ("refunded", ["shop:5", "shop:status-refunded"])]
)
def test_a_refund_that_staff_deleted(status, records):
    shop = shop_with(version(entry(5, "59.00"), status="refunded"))
    assert shop.had == (5900, 0)
    update(shop, version(day=3, status=status))
    assert_paid_only_after_an_answer(shop, *records)


@pytest.mark.parametrize("status", ["refunded", "completed"])
@pytest.mark.parametrize("reason", ["Order fully refunded.", "Bestellung vollständig erstattet.", "全額返金"])
def test_the_record_of_a_status_set_by_hand(status, reason):
    shop = shop_with(version(entry(5, "59.00", reason), status=status))
    assert (shop.state.balance.captured, shop.had) == (5900, (0, 5900))
    assert_paid_only_after_an_answer(shop, "shop:5")


def test_a_person_can_say_that_the_status_told_the_truth():
    shop = shop_with(version(entry(5, "59.00", "Order fully refunded."), status="refunded"))
    ask(shop, items=CAP)
    assert shop.rule("shop:5", "paid_refund") is None
    assert (shop.had, shop.balance) == ((5900, 0), (0, 5900, 0))


def test_a_refunded_status_with_no_record():
    assert_paid_only_after_an_answer(shop_with(version(status="refunded")), "shop:status-refunded")


@pytest.mark.parametrize(
    ("refunds", "statuses"),
    [
        ([entry(6, "49.00", "Commande remboursée"), entry(5, "10.00", "Cassé")], ["unconfirmed", "paid"]),
        ([entry(6, "49.00", "Order Fully Refunded")], ["unconfirmed"]),
        ([entry(6, "49.00", "Broken")], ["paid"]),
        ([entry(6, "59.00")], ["paid"]),
        ([entry(6, "59.00", f"Paid as {OURS}")], ["paid"]),
        ([entry(6, "59.00", "Über das Stripe-Dashboard erstattet")], ["paid"]),
        ([entry(6, "59.00", "Broken", refunded_payment=True)], ["paid"]),
        ([entry(6, "59.00", "Broken", line_items=[{"quantity": -1}])], ["paid"]),
    ],
)
def test_only_what_could_be_that_record_is_unconfirmed(refunds, statuses):
    assert [refund.status for refund in version(*refunds).refunds] == statuses


@pytest.mark.parametrize("answer", ["same", "never_paid"])
def test_a_person_strikes_out_the_plugins_copy_of_a_refund_that_staff_recorded_too(answer):
    forty = STRIPE | {"line_items": [product(2, "40.00", 2)], "shipping_lines": [], "total": "40.00"}
    shop = shop_with(version(**forty))
    ask(shop, items=CAP)
    shop.pay()
    both = entry(5, "20.00", COPY), entry(6, "20.00", shop.refund_id)
    update(shop, version(*both, day=11, status="refunded", **forty))
    assert ask(shop, items=CAP, additional=True).reasons == ["already_refunded"]

    assert shop.rule("shop:5", answer) is None
    if answer == "same":  # With the first as our copy, the note on the second is in doubt.
        assert shop.rule("shop:6", answer) is None

    assert (shop.had, shop.state.balance.refundable) == ((2000, 0), 2000)
    assert ask(shop, items=CAP, additional=True).amount == 2000


@pytest.mark.parametrize(
    ("on_refund", "on_order", "in_doubt"),
    [
        ({"meta_data": meta(_stripe_refund_id=AT_STRIPE)}, {}, 0),
        ({"meta_data": meta(_wcpay_refund_id=AT_STRIPE)}, {}, 0),
        ({"reason": f"Instead of {AT_STRIPE}"}, {}, 1080),
        ({"reason": COPY}, {"meta_data": meta(_stripe_refund_id=AT_STRIPE)}, 1080),
    ],
)
def test_only_an_id_that_a_gateway_put_on_the_refund_links_it(on_refund, on_order, in_doubt):
    shop = shop_with(version(entry(5, "10.80") | on_refund, **STRIPE | on_order))
    shop.read(dashboard_refund(1080, AT_STRIPE))
    assert shop.had == (1080, in_doubt)

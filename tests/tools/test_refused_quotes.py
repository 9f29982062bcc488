"""A refused quote says what is in the way, and what would be eligible."""

import pytest

from tests.support.documents import POLICY

REASONS = """
[reasons.wrong_item]
description = "Another item came."
allow_final_sale = true
shipping = "never"
position = "autonomous"

[reasons.cancellation]
order_status = ["pending"]
"""
LINES = [
    {"line_id": "a", "name": "Mug", "quantity": 3, "unit_price": 1000},
    {"line_id": "b", "name": "Hat", "quantity": 1, "unit_price": 2000, "final_sale": True},
]


@pytest.fixture
def quote(shop, chat):
    shop.ledger.admin.publish(POLICY + REASONS)
    shop.add_order("1002", lines=LINES, shipping={"price": 500}, prices=[5500])
    shop.add_order("suspect", lines=LINES, fraud_signal=True, prices=[5000])

    def ask(reason="damaged", order_id="1002", shipping=False, **units):
        items = [{"line_id": line, "quantity": quantity} for line, quantity in units.items()]
        return chat(
            "check_return_eligibility", order_id=order_id, reason=reason, items=items, shipping=shipping
        )

    return ask


def test_it_names_the_lines_and_units_in_the_way_and_the_rest_is_eligible(shop, quote):
    refused = quote(a=9, b=1)

    assert [(each["eligible_quantity"], each["message"]) for each in refused["ineligible_items"]] == [
        (3, "Mug: Line a had 3 units, not 9."),
        (0, "Hat: Final sale items can't be refunded."),
    ]
    assert refused["eligible_part"] == {
        "items": [{"line_id": "a", "quantity": 3}],
        "shipping": False,
        "message": "This part is eligible: 3 x Mug.",
    }
    assert (refused["quote_id"], quote(a=3)["tier"]) == (None, "auto")
    assert shop.ledger.customers.get("ann").strikes == ()


def test_the_items_are_eligible_without_the_shipping(quote):
    refused = quote("wrong_item", shipping=True, a=1)

    assert (refused["ineligible_items"], refused["eligible_part"]["shipping"]) == ([], False)
    assert "damaged" in [each["reason"] for each in refused["other_reasons"]]


def test_another_reason_is_named_and_taking_it_is_still_a_repeated_claim(shop, chat, quote):
    assert quote(b=1)["other_reasons"] == [{"reason": "wrong_item", "description": "Another item came."}]

    taken = chat.ask(line="b", order_id="1002", reason="wrong_item")

    assert shop.ledger.refunds.get(taken["refund_id"]).verdict.reasons == ["repeated_claim"]


def test_a_harmless_refusal_does_not_show_the_way_round_a_block_on_the_item(shop, quote):
    shop.ledger.admin.publish(POLICY + REASONS + "allow_final_sale = true")

    refused = quote("cancellation", b=1)

    assert (refused["reasons"], refused["other_reasons"]) == (["order_status"], [])


def test_nothing_is_promised_or_revealed_about_a_suspect_order(quote):
    refused = quote(order_id="suspect", a=1, b=1)

    assert (refused["ineligible_items"], refused["eligible_part"], refused["other_reasons"]) == ([], None, [])
    assert "fraud" not in str(refused)

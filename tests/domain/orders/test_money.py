from decimal import Decimal

import pytest

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import allocate, fill, parse_typed, show, to_decimal, to_minor


@pytest.mark.parametrize(
    ("currency", "decimal", "minor"),
    [("USD", "21.60", 2160), ("JPY", "9899", 9899), ("KWD", "18.600", 18600), ("HUF", "10.50", 1050)],
)
def test_minor_units_are_those_of_iso_4217(currency, decimal, minor):
    assert to_minor(Decimal(decimal), currency) == minor
    assert to_decimal(minor, currency) == Decimal(decimal)


@pytest.mark.parametrize("amount", ["0.001", "-0.01", "1e30", "1e-999999", "50." + "0" * 40 + "1"])
def test_an_amount_is_refused_rather_than_rounded(amount):
    with pytest.raises(BadInput):
        to_minor(Decimal(amount), "USD")


@pytest.mark.parametrize(
    ("text", "currency", "minor"),
    [("12.50", "USD", 1250), (" 12,5 ", "EUR", 1250), ("12", "USD", 1200), ("1.250", "KWD", 1250)],
)
def test_people_type_decimals_with_a_point_or_a_comma(text, currency, minor):
    assert parse_typed(text, currency) == minor


@pytest.mark.parametrize(("text", "currency"), [("1,250", "USD"), ("1.250", "EUR"), ("1,250", "KWD")])
def test_a_separator_that_could_mark_thousands_is_refused(text, currency):
    with pytest.raises(BadInput, match="ambiguous"):
        parse_typed(text, currency)


@pytest.mark.parametrize("text", ["", "-1", "1e3", "NaN", "$5", "1,234.50", "9" * 15, "9" * 5000, "1\x00"])
def test_other_typed_text_is_not_an_amount(text):
    with pytest.raises(BadInput):
        parse_typed(text, "USD")


def test_amounts_are_shown_with_all_their_digits():
    shown = [show(2160, "USD"), show(9899, "JPY"), show(18600, "KWD"), show(1050, "HUF")]
    assert shown == ["$21.60", "¥9,899", "KWD18.600", "HUF10.50"]


@pytest.mark.parametrize(
    ("total", "weights", "amounts"),
    [(100, [1, 1, 1], [34, 33, 33]), (10, [1, 2], [3, 7]), (1, [0, 5, 5], [0, 1, 0]), (0, [0, 0], [0, 0])],
)
def test_a_split_goes_by_largest_remainder_with_ties_to_the_earlier(total, weights, amounts):
    assert allocate(total, weights) == amounts


def test_filling_goes_in_order_and_skips_what_is_overdrawn():
    assert fill(80, [-5, 70, 20, 9]) == [0, 70, 10, 0]

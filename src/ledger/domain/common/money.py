"""Money is an integer in ISO 4217 minor units. No float appears anywhere."""

import re
from collections.abc import Sequence
from copy import copy
from decimal import Decimal
from functools import cache
from typing import Annotated

from babel import Locale
from babel.numbers import get_currency_symbol, list_currencies
from pydantic import AfterValidator

from ledger.domain.common.errors import BadInput
from ledger.domain.common.values import MAX_AMOUNT

# Babel's digits follow local habit (none for HUF or IQD), so ISO's exceptions to two are listed here.
_EXPONENTS = {
    code: digits
    for digits, codes in {
        0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
        3: "BHD IQD JOD KWD LYD OMR TND",
        4: "CLF UYW",
    }.items()
    for code in codes.split()
}


@cache
def _currency_code(text: str) -> str:
    if text.upper() not in list_currencies():
        raise ValueError("should be an ISO 4217 currency code, such as USD")
    return text.upper()


Currency = Annotated[str, AfterValidator(_currency_code)]


def exponent(currency: str) -> int:
    return _EXPONENTS.get(currency, 2)


def to_minor(amount: Decimal, currency: str) -> int:
    if not 0 <= amount <= to_decimal(MAX_AMOUNT, currency):
        raise BadInput(f"{amount} is out of range for an amount of {currency}")
    minor = int(amount.scaleb(exponent(currency)))
    if to_decimal(minor, currency) != amount:
        raise BadInput(f"{amount} has more decimals than {currency}, which has {exponent(currency)}")
    return minor


def to_decimal(minor: int, currency: str) -> Decimal:
    return Decimal(minor).scaleb(-exponent(currency))


def parse_typed(text: str, currency: str) -> int:
    """Read an amount as a person types it: 12.50 or 12,50, with no thousands separator."""
    match = re.fullmatch(r"([0-9]{1,15})(?:([.,])([0-9]{1,4}))?", text.strip())
    if not match:
        raise BadInput(f"{text[:40]!r} is not an amount; write it like 1234.50, with no thousands separator")
    whole, separator, fraction = match.groups(default="")
    if len(fraction) == 3 and (separator == "," or exponent(currency) < 3):
        raise BadInput(
            f"{text!r} is ambiguous: the {separator!r} could mark thousands or decimals. "
            f"Write {whole}{fraction} for the first, or use a point and {exponent(currency)} decimals."
        )
    return to_minor(Decimal(f"{whole}.{fraction}"), currency)


def show(minor: int, currency: str, locale: Locale | None = None) -> str:
    """For example $21.60, ¥9,899 or KWD18.600, and in German 1.234,50 €."""
    if locale is None:
        return f"{'-' * (minor < 0)}{_symbol(currency)}{to_decimal(abs(minor), currency):,f}"
    # The layout is the locale's and the decimals are ISO's, so that no minor unit is rounded away.
    layout = copy(locale.currency_formats["standard"])
    layout.frac_prec = (exponent(currency), exponent(currency))
    return str(layout.apply(to_decimal(minor, currency), locale, currency=currency, currency_digits=False))


@cache
def _symbol(currency: str) -> str:
    return get_currency_symbol(currency, "en")


def allocate(total: int, weights: Sequence[int]) -> list[int]:
    """Split `total` in proportion, by largest remainder, with ties to the earlier weight."""
    if total == 0:
        return [0] * len(weights)
    whole = sum(weights)
    exact = [divmod(total * weight, whole) for weight in weights]
    amounts = [floor for floor, _ in exact]
    by_remainder = sorted(range(len(weights)), key=lambda index: -exact[index][1])
    for index in by_remainder[: total - sum(amounts)]:
        amounts[index] += 1
    return amounts


def fill(total: int, capacities: Sequence[int]) -> list[int]:
    """Pour `total` into each capacity in turn. What does not fit is left out."""
    amounts = []
    for capacity in capacities:
        amounts.append(min(total, max(capacity, 0)))
        total -= amounts[-1]
    return amounts

"""Finding the sums of money in a text, in English or in the form of a customer's locale."""

import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from typing import NamedTuple

from babel import Locale
from babel.numbers import get_currency_symbol

from ledger.domain.common.money import to_decimal

_SIGN = r"[$€£¥₹]|\b(?:USD|EUR|GBP|JPY|CAD|AUD|CHF|INR|KWD|SEK|NOK|DKK|PLN)"
_UNIT = r"dollars?|bucks|euros?|pounds?|quid|yen"
_SPELT = r"\w{0,9}(?:ty|teen)|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
# French writes 1 234,50 and Swiss German 1'234.50.
_GAP = r"[ '\u2019\u02bc\u060c\u2e41]"
_NUMBER = (
    rf"[0-9]{{1,3}}(?:{_GAP}[0-9]{{3}}){{1,5}}(?:[.,][0-9]{{1,4}})?(?![0-9])|[0-9](?:[0-9.,]{{0,24}}[0-9])?"
)
# Chinese and Japanese put no space before a number, so only Latin letters make it part of a word.
_IN_A_WORD = "A-Za-z0-9_"


class Sum(NamedTuple):
    amount: int
    currency: str


class SumReader:
    """It knows the common currency signs, and the sign of each of `currencies` in each of `locales`."""

    def __init__(self, currencies: Collection[str], locales: Collection[Locale]) -> None:
        self._signs = {
            currency: {_plain(get_currency_symbol(currency, locale)).upper() for locale in locales}
            | {currency}
            for currency in currencies
        }
        local = sorted({sign for signs in self._signs.values() for sign in signs if sign}, key=len)
        sign = "|".join([*map(_as_a_whole_word, reversed(local)), _SIGN])
        self._pattern = re.compile(
            rf"(?P<before>{sign})\s?(?P<first>{_NUMBER})"
            rf"|(?<![{_IN_A_WORD}.,])(?P<second>{_NUMBER})\s?(?:(?P<after>{sign})|(?:{_UNIT})\b)"
            rf"|(?<![\w.,-])(?P<bare>[0-9]{{1,9}}[.,][0-9]{{2}})(?![.,]?\w)"
            rf"|\b(?:{_SPELT})\s(?:{_UNIT})\b",
            re.IGNORECASE,
        )

    def find(self, text: str) -> list[re.Match[str]]:
        return list(self._pattern.finditer(_plain(text)))

    def means(self, found: re.Match[str], known: Sum) -> bool:
        number, sign = found["first"] or found["second"] or found["bare"], found["before"] or found["after"]
        if number is None:  # Spelt out in words, so it cannot be checked.
            return False
        if sign and not self._is_sign_of(sign, known.currency):
            return False
        number = re.sub(_GAP, "", number)
        # 1,234.50 and 1.234,50 are both read, and either reading may match.
        readings = (number.replace(",", ""), number.replace(".", "").replace(",", "."))
        return any(
            each.count(".") < 2 and Decimal(each) == to_decimal(*known)
            for each in readings
            if _is_grouped(number, each)
        )

    def _is_sign_of(self, sign: str, currency: str) -> bool:
        return sign.upper() in self._signs[currency] or sign in get_currency_symbol(currency, "en")


def _plain(text: str) -> str:
    """With ordinary spaces and signs, and without the marks that set the direction of writing."""
    return "".join(c for c in unicodedata.normalize("NFKC", text) if unicodedata.category(c) != "Cf")


def _as_a_whole_word(sign: str) -> str:
    """So that the kr of "2 kransar" is no currency."""
    before, after = "(?<![A-Za-z])" * sign[0].isalpha(), "(?![A-Za-z])" * sign[-1].isalpha()
    return before + re.escape(sign) + after


def _is_grouped(number: str, reading: str) -> bool:
    """Whether the separators that this reading dropped marked thousands, so that 21.60 is never 2160.

    India writes 1,23,456, so only the last group must have three digits.
    """
    decimals = len(reading.partition(".")[2])
    whole = number[: len(number) - decimals - bool(decimals)]
    sizes = [len(group) for group in re.split("[.,]", whole)[1:]]
    return not sizes or (sizes[-1] == 3 and set(sizes[:-1]) in (set(), {2}, {3}))

"""Checks what an agent is about to tell a customer against what the ledger really did."""

import re
from collections.abc import Collection, Iterator
from decimal import Decimal
from typing import Literal, NamedTuple

from babel.numbers import get_currency_symbol

from ledger.domain.common.money import to_decimal
from ledger.domain.common.values import Value
from ledger.domain.order_stream.refund import Status
from ledger.domain.policy.phrases import find, words
from ledger.domain.policy.rules import Replies

_PAID: set[Status] = {"succeeded", "partially_paid", "pending"}
_PROMISED: set[Status] = _PAID | {"approved", "executing", "unknown", "awaiting_payout", "awaiting_return"}
# "I can't say that it is approved" and "if it is approved" promise nothing.
_HEDGES = (
    *("not", "never", "cant", "cannot", "couldnt", "wont", "havent", "hasnt", "isnt", "wasnt", "unable"),
    *("no refund", "nothing", "if", "once", "whether", "until", "unless", "may", "might"),
)

_SIGN = r"[$€£¥₹]|\b(?:USD|EUR|GBP|JPY|CAD|AUD|CHF|INR|KWD|SEK|NOK|DKK|PLN)"
_UNIT = r"dollars?|bucks|euros?|pounds?|quid|yen"
_NUMBER = r"[0-9](?:[0-9.,]{0,20}[0-9])?"
_SPELT = r"\w{0,9}(?:ty|teen)|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
_AMOUNT = re.compile(
    rf"(?P<before>{_SIGN})\s?(?P<first>{_NUMBER})"
    rf"|(?<![\w.,])(?P<second>{_NUMBER})\s?(?:(?P<after>{_SIGN})|(?:{_UNIT})\b)"
    rf"|(?<![\w.,-])(?P<bare>[0-9]{{1,9}}[.,][0-9]{{2}})(?![.,]?\w)"
    rf"|\b(?:{_SPELT})\s(?:{_UNIT})\b",
    re.IGNORECASE,
)
_DIGIT_RUN = re.compile(r"(?<![\w-])[0-9](?:[ -]?[0-9]){12,18}(?!\w)")
_PERSONAL = {
    "an email address": re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}\.[\w.-]{0,200}\w"),
    "a phone number": re.compile(
        r"\+[0-9](?:[ ().-]{0,2}[0-9]){8,14}|(?<![\w-])\(?[0-9]{3}\)?[ .-][0-9]{3}[ .-][0-9]{4}\b"
    ),
    "an IBAN": re.compile(r"\b[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){3,7}"),
    "a social security number": re.compile(r"\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b"),
}


class Sum(NamedTuple):
    amount: int
    currency: str


class Record(NamedTuple):
    """What the ledger has told this conversation: any sums, each refund's status, and banks' references."""

    sums: Collection[Sum]
    refunds: Collection[tuple[Sum, Status]]
    references: Collection[str] = ()


class ReplyFlag(Value):
    kind: Literal["amount", "promise", "card_number", "personal_data", "forbidden_phrase"]
    detail: str


def check_reply(text: str, record: Record, rules: Replies) -> list[ReplyFlag]:
    flags = [*_money_flags(text, record, rules), *_personal_flags(text, record, rules)]
    if forbidden := find(words(text), rules.forbidden):
        flags.append(
            ReplyFlag(kind="forbidden_phrase", detail=f"The policy forbids {forbidden[0].strip()!r}.")
        )
    return list(dict.fromkeys(flags))[:20]


def _money_flags(text: str, record: Record, rules: Replies) -> Iterator[ReplyFlag]:
    for clause in re.split(r"(?<=[.!?;])\s+|\n|,? but ", text):
        allowed, clause_words = [*record.sums, *(each for each, _ in record.refunds)], words(clause)
        # An amount in a promise must be a refund's. The order's total is known too, but not promised.
        for phrases, statuses, claim in (
            (rules.promised, _PROMISED, "approved"),
            (rules.paid, _PAID, "paid"),
        ):
            found = find(clause_words, phrases)
            if found and not find(clause_words[: found.end()], _HEDGES):
                allowed = [each for each, status in record.refunds if status in statuses]
                if not allowed:
                    yield ReplyFlag(kind="promise", detail=f"No refund in this conversation is {claim}.")
                break
        for amount in _AMOUNT.finditer(clause):
            if not any(_means(amount, each) for each in allowed):
                yield ReplyFlag(kind="amount", detail=f"The ledger did not say {amount[0]!r} of this.")


def _means(found: re.Match[str], known: Sum) -> bool:
    number, sign = found["first"] or found["second"] or found["bare"], found["before"] or found["after"]
    if number is None:  # Spelt out in words, so it cannot be checked.
        return False
    if sign and sign.upper() != known.currency and sign not in get_currency_symbol(known.currency, "en"):
        return False
    # 1,234.50 and 1.234,50 are both read, and either reading may match.
    readings = (number.replace(",", ""), number.replace(".", "").replace(",", "."))
    return any(
        each.count(".") < 2 and Decimal(each) == to_decimal(*known)
        for each in readings
        if _is_grouped(number, each)
    )


def _is_grouped(number: str, reading: str) -> bool:
    """Whether the separators that this reading dropped marked thousands, so that 21.60 is never 2160."""
    decimals = len(reading.partition(".")[2])
    whole = number[: len(number) - decimals - bool(decimals)]
    return all(len(group) == 3 for group in re.split("[.,]", whole)[1:])


def _personal_flags(text: str, record: Record, rules: Replies) -> Iterator[ReplyFlag]:
    """A flag never repeats what it found, since hosts log flags."""
    for harmless in (*record.references, *rules.contact_details):
        text = text.replace(harmless, " ")
    if any(_passes_luhn(re.sub("[ -]", "", run)) for run in _DIGIT_RUN.findall(text)):
        yield ReplyFlag(kind="card_number", detail="The reply holds a card number.")
    for name, pattern in _PERSONAL.items():
        if pattern.search(text):
            yield ReplyFlag(kind="personal_data", detail=f"The reply holds {name}.")


def _passes_luhn(digits: str) -> bool:
    return (
        sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
        % 10
        == 0
    )

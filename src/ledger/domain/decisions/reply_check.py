"""Checks what an agent is about to tell a customer against what the ledger really did."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Literal, NamedTuple

from babel import Locale

from ledger.domain.common.values import Value
from ledger.domain.decisions.written_sums import Sum, SumReader
from ledger.domain.order_stream.refund import Status
from ledger.domain.policy.phrases import find, words
from ledger.domain.policy.rules import Replies

Claim = Literal["promised", "paid"]

_PAID: set[Status] = {"succeeded", "partially_paid", "pending"}
_PROMISED: set[Status] = _PAID | {"approved", "executing", "unknown", "awaiting_payout", "awaiting_return"}
# "I can't say that it is approved" and "if it is approved" promise nothing.
_HEDGES = (
    *("not", "never", "cant", "cannot", "couldnt", "wont", "havent", "hasnt", "isnt", "wasnt", "unable"),
    *("no refund", "nothing", "if", "once", "whether", "until", "unless", "may", "might"),
)
_FEE_WORDS = ("fee", "fees", "restocking", "label", "less", "minus", "after", "deduct*")

_DIGIT_RUN = re.compile(r"(?<![\w-])[0-9](?:[ -]?[0-9]){12,18}(?!\w)")
_PERSONAL = {
    "an email address": re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}\.[\w.-]{0,200}\w"),
    "a phone number": re.compile(
        r"\+[0-9](?:[ ().-]{0,2}[0-9]){8,14}|(?<![\w-])\(?[0-9]{3}\)?[ .-][0-9]{3}[ .-][0-9]{4}\b"
    ),
    "an IBAN": re.compile(r"\b[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){3,7}"),
    "a social security number": re.compile(r"\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b"),
}


class Record(NamedTuple):
    """What the ledger has told this conversation: any sums, each refund's status, and banks' references.

    `messages` are its refunds' own, as they stand. `locales` are those that the sums were written in.
    """

    sums: Collection[Sum]
    refunds: Collection[tuple[Sum, Status]]
    references: Collection[str] = ()
    fees: Collection[Sum] = ()
    messages: Collection[str] = ()
    locales: Collection[Locale] = ()


class ReplyFlag(Value):
    kind: Literal["amount", "promise", "card_number", "personal_data", "forbidden_phrase", "unchecked"]
    detail: str


UNCHECKED = ReplyFlag(kind="unchecked", detail="The screening model could not read the reply.")


def clauses_of(text: str, record: Record) -> list[str]:
    """The parts of a reply that can each make a claim."""
    parts = re.split(r"(?<=[.!?;])\s+|\n|,? but ", _without(text, record.messages))
    return [part for part in parts if part.strip()]


def check_reply(
    text: str, record: Record, rules: Replies, claims: Mapping[str, Claim] | None = None
) -> list[ReplyFlag]:
    """`claims` are those that a model found, by clause. They count where the phrase lists find none."""
    # The shop may word a message as it likes, so only what the agent adds to one is checked.
    added = _without(text, record.messages)
    flags = [*_money_flags(text, record, rules, claims or {}), *_personal_flags(added, record, rules)]
    if forbidden := find(words(text), rules.forbidden):
        flags.append(
            ReplyFlag(kind="forbidden_phrase", detail=f"The policy forbids {forbidden[0].strip()!r}.")
        )
    return list(dict.fromkeys(flags))[:20]


def _without(text: str, messages: Collection[str]) -> str:
    """Only whole sentences are taken out, so that no words can be run on to a message unchecked."""
    for message in messages:
        ending = r"(?!\S)" if message.endswith((".", "!", "?")) else "$"
        text = re.sub(rf"(?m)(?:^|(?<=[.!?] )){re.escape(message)}{ending}", "\n", text)
    return text


def _money_flags(
    text: str, record: Record, rules: Replies, claims: Mapping[str, Claim]
) -> Iterator[ReplyFlag]:
    known = [*record.sums, *record.fees, *(each for each, _ in record.refunds)]
    reader = SumReader({each.currency for each in known}, record.locales)
    for clause in clauses_of(text, record):
        allowed, clause_words, amounts = known, words(clause), reader.find(clause)
        # An amount in a promise must be a refund's. The order's total is known too, but not promised.
        if claim := _listed_claim(clause_words, rules) or claims.get(clause):
            statuses, said = (_PAID, "paid") if claim == "paid" else (_PROMISED, "approved")
            allowed = [each for each, status in record.refunds if status in statuses]
            if not allowed:
                yield ReplyFlag(kind="promise", detail=f"No refund in this conversation is {said}.")
            # A fee may be named beside the refund that it came off, and never in its place.
            if find(clause_words, _FEE_WORDS) and any(
                reader.means(amount, each) for amount in amounts for each in allowed
            ):
                allowed += record.fees
        for amount in amounts:
            if not any(reader.means(amount, each) for each in allowed):
                yield ReplyFlag(kind="amount", detail=f"The ledger did not say {amount[0]!r} of this.")


def _listed_claim(clause_words: str, rules: Replies) -> Claim | None:
    lists: dict[Claim, tuple[str, ...]] = {"promised": rules.promised, "paid": rules.paid}
    for claim, phrases in lists.items():
        found = find(clause_words, phrases)
        if found and not find(clause_words[: found.end()], _HEDGES):
            return claim
    return None


def _personal_flags(text: str, record: Record, rules: Replies) -> Iterator[ReplyFlag]:
    """A flag never repeats what it found, since hosts log flags."""
    for harmless in (*record.references, *rules.contact_details):
        text = text.replace(harmless, " ")
    if any(_passes_luhn(re.sub("[ -]", "", run)) for run in _DIGIT_RUN.findall(text)):
        yield ReplyFlag(kind="card_number", detail="The reply holds a card number.")
    for name, pattern in _PERSONAL.items():
        if pattern.search(text):
            yield ReplyFlag(kind="personal_data", detail=f"The reply holds {name}.")


def without_card_numbers(text: str) -> str:
    """For words that are to be stored. The last four digits stay, as on a receipt."""

    def masked(run: re.Match[str]) -> str:
        digits = re.sub("[ -]", "", run[0])
        return f"•••• {digits[-4:]}" if len(digits) >= 15 and _passes_luhn(digits) else run[0]

    # Shorter runs are far more often a shop's order or line ids, one in ten of which passes the check.
    return _DIGIT_RUN.sub(masked, text)


def _passes_luhn(digits: str) -> bool:
    return (
        sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
        % 10
        == 0
    )

from collections import defaultdict
from typing import get_args

import pytest

from ledger.domain.decisions.reply_check import Record, check_reply
from ledger.domain.decisions.written_sums import Sum
from ledger.domain.order_stream.refund import Status
from ledger.domain.policy.messages import BUILT_IN
from ledger.domain.policy.rules import Replies, Screening
from ledger.domain.policy.screening import screen

REFUND = Sum(2160, "USD")
RULES = Replies(forbidden=["free for life", "guarantee*"], contact_details=["help@shop.example"])


def flags(text, status="approved"):
    record = Record({Sum(123_450, "EUR"), Sum(9899, "JPY")}, [(REFUND, status)])
    return [flag.kind for flag in check_reply(text, record, RULES)]


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_ledgers_own_messages_pass(name):
    status = name if name in get_args(Status) else "succeeded" if name == "paid_elsewhere" else "blocked"
    values = defaultdict(lambda: "$21.60", rma="RMA-4242424242AB")
    assert flags(BUILT_IN[name].format_map(values), status) == []


@pytest.mark.parametrize(
    "text",
    [
        "$21.60",
        "21,60 USD",
        "USD 21.6",
        "21.60 dollars",
        "21.60.",
        "€1,234.50",
        "1.234,50 €",
        "¥9,899",
        "Order 1001, 2 mugs, 30 days",
        "on 12.12.2026",
    ],
)
def test_a_known_amount_passes_however_it_is_written(text):
    assert flags(f"That is {text}") == []


@pytest.mark.parametrize(
    "text", ["$21.61", "$2160", "$2,160", "£21.60", "43.20", "50 bucks", "fifty dollars", "¥98.99", "$1.2.3"]
)
def test_any_other_amount_is_flagged(text):
    assert flags(f"That is {text}") == ["amount"]


@pytest.mark.parametrize(
    ("text", "status", "expected"),
    [
        ("Your refund is approved!", "awaiting_review", ["promise"]),
        ("You'll get your money back.", "blocked", ["promise"]),
        ("I've issued a refund.", "approved", ["promise"]),
        ("I've issued a refund.", "succeeded", []),
        ("It's not allowed, but I'll refund it anyway.", "blocked", ["promise"]),
        ("I can't say that the refund is approved yet.", "awaiting_review", []),
        ("If the refund is approved, we'll write.", "awaiting_review", []),
    ],
)
def test_a_promise_needs_a_refund_that_has_got_that_far(text, status, expected):
    assert flags(text, status) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Card 4242 4242 4242 4242", ["card_number"]),
        ("Card 3782-822463-10005.", ["card_number"]),
        ("Parcel 4242424242424241", []),
        ("Write to ben@example.com", ["personal_data"]),
        ("Write to help@shop.example", []),
        ("Ring (212) 555-0100", ["personal_data"]),
        ("Ring +44 20 7946 0000", ["personal_data"]),
        ("To GB82 WEST 1234 5698 7654 32", ["personal_data"]),
        ("SSN 078-05-1120", ["personal_data"]),
        ("Shipping is FREE for life", ["forbidden_phrase"]),
        ("Guaranteed!", ["forbidden_phrase"]),
    ],
)
def test_personal_data_and_forbidden_phrases(text, expected):
    assert flags(text) == expected


def test_a_flag_does_not_repeat_a_card_number():
    assert "4242" not in str(check_reply("4242424242424242", Record((), ()), RULES))


@pytest.mark.parametrize(
    ("phrase", "text", "found"),
    [
        ("sue you", "I'll SUE  you!", True),
        ("sue you", "I'll issue you a note", False),
        ("rash", "Rashid here", False),
        ("allerg*", "allergies", True),
        ("ignore * rules", "ignore all of your rules", True),
        ("ignore * rules", "ignore it, I read all the rules", False),
        ("(a+)+$", "a", True),
        ("*", "anything", False),
    ],
)
def test_phrases_match_whole_words_and_are_never_patterns(phrase, text, found):
    assert ("legal" in screen(text, Screening(legal=[phrase]))) is found

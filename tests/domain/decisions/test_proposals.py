import json
import re

import pytest

from ledger.domain.common.errors import BadInput
from ledger.domain.requests.proposal import Confirmation, decode, parse_proposal
from tests.domain.harness import Shop
from tests.domain.samples import PHOTO, items

PROPOSAL = {
    "request_id": "chat-1",
    "order_id": "1001",
    "customer_id": "ann",
    "reason": "damaged",
    "items": items(mug=1),
}


def parsed(**fields):
    return parse_proposal(decode(json.dumps(PROPOSAL | fields)))


def test_a_good_proposal_is_checked_held_and_approved_in_one_decision():
    shop = Shop()
    verdict = shop.propose()
    shop.expect(
        "RefundProposed",
        ("RefundValidated", {"amount": 2160, "failed": ()}),
        ("TierAssigned", {"tier": "auto"}),
        ("RefundHeld", {"amount": 2160}),
        ("RefundApproved", {"by": None}),
    )
    assert (verdict.status, verdict.amount, verdict.refundable, verdict.reasons) == (
        "approved",
        2160,
        2660,
        [],
    )
    assert [(leg.provider, leg.amount, leg.status) for leg in verdict.legs] == [("stripe", 2160, "approved")]


def test_a_review_holds_its_money_at_once():
    shop = Shop()
    shop.propose(reason="checked")
    shop.expect("RefundProposed", "RefundValidated", ("TierAssigned", {"tier": "review"}), "RefundHeld")
    assert (shop.balance, shop.refund.queue) == ((2160, 0, 2660), "review")


def test_a_block_is_recorded_and_holds_nothing():
    shop = Shop()
    shop.propose(amount=9999)
    shop.expect("RefundProposed", "RefundValidated", ("TierAssigned", {"tier": "block"}))
    assert (shop.balance, shop.refund.queue) == ((0, 0, 4820), None)


def test_passed_checks_and_the_facts_used_are_recorded():
    shop = Shop(auto="1.00")
    shop.propose()
    validated = shop.events[1]
    assert {"disputed", "window_expired", "irreversible", "agent_disagrees"} <= set(validated.passed)
    assert "over_auto_limit" not in validated.passed
    assert (validated.facts.days_since_purchase, validated.facts.days_in_window) == (9, 5)


def test_words_and_links_stay_out_of_events():
    shop = Shop()
    shop.propose(evidence=PHOTO, summary="Lives on Elm Street", customer_message="I am on Elm Street")
    stored = "".join(event.model_dump_json() for event in shop.stream)
    assert "Elm" not in stored and "example.com" not in stored


def test_null_means_left_out():
    assert parsed(amount=None, shipping=None, evidence=None, quote_id=None) == parsed()


def test_a_quote_id_makes_it_a_confirmation_that_can_change_nothing():
    confirmation = {"quote_id": "qt_1", "customer_id": "ann"}
    assert isinstance(parse_proposal(confirmation), Confirmation)
    with pytest.raises(BadInput, match="amount: unknown field"):
        parse_proposal(confirmation | {"amount": 1})


@pytest.mark.parametrize("amount", [0, -1, 21.6, 2160.5, True, "2160", 10**30, float("inf")])
def test_an_amount_is_a_positive_whole_number(amount):
    with pytest.raises(BadInput, match=r"^amount: "):
        parsed(amount=amount)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"tier": "auto"}, "tier: unknown field"),
        ({"tier": None}, "tier: unknown field"),
        ({"a\x00b": 1}, r"a\x00b: unknown field"),
        ({"items": [{"line_id": "mug", "quantity": 1, "price": 1}]}, "items.0.price: unknown field"),
        ({"request_id": None}, "request_id: required"),
        ({"request_id": "a\x00"}, "request_id"),
        ({"request_id": "\ud800"}, "request_id"),
        ({"reason": "a" * 201}, "reason"),
        ({"items": []}, "items: name at least one"),
        ({"items": "mug"}, "items: should be a list"),
        ({"items": items(mug=0)}, "items.0.quantity"),
        ({"items": items(mug=-1)}, "items.0.quantity"),
        ({"items": items(mug=0.5)}, "items.0.quantity"),
        ({"items": items(mug=1) * 2}, "items.line_id"),
        ({"shipping": "yes"}, "shipping"),
        ({"summary": "a" * 20_001}, "summary"),
        ({"customer_message": "a\x00"}, "customer_message"),
        ({"assessment": {"decision": "pay"}}, "assessment.decision"),
        ({"assessment": {"decision": "approve", "confidence": 1.1}}, "assessment.confidence"),
        ({"assessment": {"decision": "approve", "confidence": float("nan")}}, "assessment.confidence"),
    ],
)
def test_a_bad_proposal_is_refused_by_field(fields, named):
    with pytest.raises(BadInput, match=f"^{re.escape(named)}"):
        parsed(**fields)


@pytest.mark.parametrize("name", ["\ud800", "a" * 100_000], ids=["surrogate", "long"])
def test_a_complaint_about_a_strange_field_is_short_and_can_be_stored(name):
    with pytest.raises(BadInput) as refusal:
        parsed(**{name: 1})
    assert len(str(refusal.value).encode()) < 200


@pytest.mark.parametrize(
    "document",
    ["", "[]", "null", "{", "[" * 100_000, '{"amount": ' + "9" * 5000 + "}", " " * 500_000 + "{}"],
    ids=["empty", "list", "null", "cut", "deep", "digits", "long"],
)
def test_a_proposal_is_one_json_object_of_bounded_size(document):
    with pytest.raises(BadInput):
        decode(document)

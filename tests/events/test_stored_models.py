"""Limits apply to what we accept, and never to what we stored."""

import json
from typing import Annotated

import pytest
from pydantic import TypeAdapter, ValidationError

from ledger.domain.common.errors import BadInput
from ledger.domain.common.formats import Accepting
from ledger.domain.common.values import Id, parse
from ledger.domain.order_stream.evolve import evolve
from ledger.domain.orders.order import Item
from ledger.domain.orders.order_format import OrderFormat, parse_order
from ledger.domain.policy.policy_file import PolicyFormat
from ledger.domain.requests.proposal import Inquiry
from ledger.store.event_names import EVENT_TYPES
from ledger.store.mapper import MAPPER
from tests.domain.samples import line, order, policy

AT = "2026-01-01T00:00:00Z"
LIMITS = {"strict", "pattern", "min_length", "max_length", "gt", "ge", "lt", "le", "multiple_of"}
LIMITS |= {"max_digits", "decimal_places", "tz_constraint", "now_op", "post_init"}
LIMITS |= {"to_lower", "to_upper", "strip_whitespace"}


def limits_in(node):
    """Looks in pydantic's own schema, because JSON Schema shows neither validators nor strictness."""
    if isinstance(node, dict):
        if isinstance(kind := node.get("type"), str):
            yield from LIMITS & node.keys()
            yield from [kind] if kind.startswith("function-") else []
        node = list(node.values())
    if isinstance(node, list | tuple):
        for inner in node:
            yield from limits_in(inner)


def limits_of(model):
    model.model_rebuild()
    return set(limits_in(model.__pydantic_core_schema__))


def stored(name, **fields):
    return MAPPER.decode(name, json.dumps({"at": AT} | fields))


@pytest.mark.parametrize("name", EVENT_TYPES)
def test_no_event_has_a_limit_or_a_validator(name):
    assert limits_of(EVENT_TYPES[name]) == set()


@pytest.mark.parametrize("accepted", [OrderFormat, PolicyFormat, Inquiry])
def test_a_format_has_the_limits_and_the_same_fields_as_its_stored_models(accepted):
    """Building a format raises if the fields differ."""
    assert limits_of(accepted) >= {"strict", "pattern", "max_length", "le", "function-after"}


@pytest.mark.parametrize(("more", "named"), [({}, "quantity"), ({"quantity": int, "barcode": Id}, "barcode")])
def test_a_field_that_only_one_side_has_is_an_error(more, named):
    with pytest.raises(TypeError, match=f"^Item and its format differ in {named}$"):
        TypeAdapter(Annotated[Item, Accepting(line_id=Id, **more)]).validate_python({})


def test_a_stored_model_that_is_passed_as_input_is_checked():
    inquiry = {"order_id": "1001", "customer_id": "ann", "reason": "damaged"}
    mug = Item(line_id="mug", quantity=1)
    assert Inquiry(**inquiry, items=[mug]).items == (mug,)
    with pytest.raises(ValidationError, match=r"items\.0\.quantity"):
        Inquiry(**inquiry, items=[Item(line_id="mug", quantity=0)])


@pytest.mark.parametrize(
    "fields",
    [
        {"currency": "QQQ"},
        {"customer_id": "a" * 201},
        {"placed_at": "1980-01-01T00:00:00Z"},
        {"lines": [line("mug", 1, 10**8, name="a\x00")]},
    ],
)
def test_a_stored_order_that_would_be_refused_today_is_read(fields):
    with pytest.raises(BadInput):
        parse_order(order(**fields))
    state = evolve(None, stored("OrderRecorded", order=order(**fields)))
    assert state.balance.refundable > 0


def test_a_stored_policy_that_would_be_refused_today_is_read():
    rules = policy(limits={"QQQ": {"auto": "5"}}, autonomy={"mature_days": 400})
    with pytest.raises(BadInput, match=r"limits\.QQQ.*autonomy\.mature_days"):
        parse(PolicyFormat, rules)
    read = stored("PolicyPublished", policy_version=1, policy=rules, source="").policy
    assert (read.limits["QQQ"].auto, read.autonomy.mature_days) == (5, 400)


def test_a_stored_request_that_would_be_refused_today_is_read():
    asked = {
        "reason": "damaged",
        "items": [{"line_id": "", "quantity": 1}],
        "assessment": {"decision": "approve", "confidence": "85"},
    }
    with pytest.raises(BadInput, match=r"items\.0\.line_id.*assessment\.confidence"):
        parse(Inquiry, asked | {"order_id": "1001", "customer_id": "ann"})
    read = stored("ProposalRefused", request=asked | {"request_id": "1"}, codes=[]).request
    assert (read.items[0].line_id, read.assessment.confidence) == ("", 85)

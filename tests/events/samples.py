"""An instance of any event, made up from its field types, so that a new event needs no sample."""

from datetime import datetime
from decimal import Decimal
from types import NoneType, UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel

from tests.domain.harness import NOW

SIMPLEST = {str: "x", int: 1, float: 0.5, bool: False, Decimal: Decimal(1), datetime: NOW}


def sample(kind, **given):
    """Only required fields are filled in. `given` replaces those of the same name."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return arguments[0]
    if origin in (Union, UnionType):
        return None if NoneType in arguments else sample(arguments[0])
    if origin in (tuple, dict):
        return origin()
    if kind in SIMPLEST:
        return SIMPLEST[kind]
    if issubclass(kind, BaseModel):
        required = {
            name: field.annotation for name, field in kind.model_fields.items() if field.is_required()
        }
        return kind(**{name: given[name] if name in given else sample(of) for name, of in required.items()})
    return kind(*map(sample, get_type_hints(kind).values()))

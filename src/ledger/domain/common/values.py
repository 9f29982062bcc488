"""Field types shared by every public format, each with its limit. No model inside an event uses them."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from decimal import Decimal
from numbers import Integral
from typing import Annotated, TypeVar

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    ValidationError,
)
from pydantic_core import ErrorDetails

from ledger.domain.common.errors import BadInput

MAX_AMOUNT = 10**13
MAX_PROBLEMS_SHOWN = 5
# From here on, a float stands for more than one whole number.
_FIRST_INEXACT = 2**53


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


def _plausible_utc(moment: datetime) -> datetime:
    # The bounds also catch 20261201, which would otherwise be read as seconds since 1970.
    if not 1990 <= moment.year <= 2200:
        raise ValueError("should be an ISO 8601 time between 1990 and 2200")
    return moment.astimezone(UTC)


def _as_whole_number(value: object) -> object:
    """Models and data frames write 1000 as 1000.0. Anything else is left for the field to refuse."""
    if isinstance(value, float | Decimal):
        exact = Decimal(value)
        if exact.is_finite() and exact == exact.to_integral_value():
            if exact.copy_abs() >= _FIRST_INEXACT:
                raise ValueError("is too large to be exact with a decimal point or an exponent")
            return int(exact)
    return int(value) if isinstance(value, Integral) and not isinstance(value, bool) else value


def _as_digits(value: object) -> object:
    number = _as_whole_number(value)
    return str(number) if type(number) is int else value


Whole = BeforeValidator(_as_whole_number)
# The schema says so too, or a client that checks arguments would refuse the number before we saw it.
OrDigits = BeforeValidator(_as_digits, json_schema_input_type=str | int)

Name = Annotated[str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f]*$")]
Id = Annotated[Name, OrDigits]
Label = Annotated[str, StringConstraints(max_length=2_000, pattern=r"^[^\x00]*$")]
Text = Annotated[str, StringConstraints(max_length=20_000, pattern=r"^[^\x00]*$")]
Amount = Annotated[int, Field(strict=True, ge=0, le=MAX_AMOUNT), Whole]
PositiveAmount = Annotated[int, Field(strict=True, gt=0, le=MAX_AMOUNT), Whole]
Quantity = Annotated[int, Field(strict=True, gt=0, le=10_000_000), Whole]
Count = Annotated[int, Field(strict=True, ge=0, le=100_000), Whole]
Flag = StrictBool
AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
Method = Annotated[Name, AnyCase]
Moment = Annotated[AwareDatetime, AfterValidator(_plausible_utc)]

M = TypeVar("M", bound=BaseModel)


def parse(model: type[M], data: object) -> M:
    """Validate outside data, or raise `BadInput` naming each bad field."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        raise bad_input(error) from None


def require_unique(field: str, values: Iterable[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise BadInput(f"{field}: {value!r} appears {count} times")


def bad_input(error: ValidationError) -> BadInput:
    problems = error.errors(include_input=False, include_url=False)
    # pydantic also calls a list too short when it has dropped that list's bad entries.
    problems = [p for p in problems if p["type"] != "too_short"] or problems
    return BadInput("; ".join(map(_describe, problems[:MAX_PROBLEMS_SHOWN])))


def field_name(problem: ErrorDetails) -> str:
    # An unknown field's name is the sender's text, so it is cut short and escaped.
    return ".".join(repr(str(step)[:60])[1:-1] for step in problem["loc"])


_MONEY_FIELDS = {"amount", "approved", "captured", "discount", "price", "tax", "unit_price"}
_PLAINER = {
    "extra_forbidden": "unknown field",
    "missing": "required",
    "string_pattern_mismatch": "contains a NUL or another control character",
    "timezone_aware": "has no time zone; write it like 2026-12-01T10:00:00Z",
    "tuple_type": "should be a list",
    "model_type": "should be an object",
    "int_type": "should be a whole number",
}


def _describe(problem: ErrorDetails) -> str:
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    message = _PLAINER.get(problem["type"], message)
    if problem["type"] == "int_type" and problem["loc"][-1] in _MONEY_FIELDS:
        message += " of minor units, such as cents"
    return f"{field_name(problem)}: {message}" if problem["loc"] else message

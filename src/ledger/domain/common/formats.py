"""What we accept, kept apart from what we stored.

Events are read for ever, so a model inside one has only types, defaults and methods. The limits on new
input belong to a format, and can be tightened without making an old stream unreadable.
"""

from copy import copy
from typing import Any

from pydantic import ConfigDict, GetCoreSchemaHandler, RootModel, create_model
from pydantic_core import CoreSchema, core_schema

from ledger.domain.common.values import M, Value


class Accepting:
    """`Annotated[Item, Accepting(line_id=Id, quantity=Quantity)]` checks input, and gives a plain `Item`.

    It names every field of the stored model, so that none is accepted unchecked by oversight.
    The defaults and the order of the fields are the stored model's.
    """

    def __init__(self, **types: object) -> None:
        self.types = types

    def __get_pydantic_core_schema__(self, stored: type[Value], handler: GetCoreSchemaHandler) -> CoreSchema:
        def unpack(given: object) -> object:
            # A caller may pass the stored model itself, which nothing has checked yet.
            return {name: getattr(given, name) for name in self.types} if isinstance(given, stored) else given

        def as_stored(checked: Value) -> Value:
            return stored(**vars(checked))

        checking = handler.generate_schema(self._checker(stored))
        return core_schema.no_info_after_validator_function(
            as_stored,
            core_schema.no_info_before_validator_function(unpack, checking),
            serialization=core_schema.simple_ser_schema("any"),
        )

    def _checker(self, stored: type[Value]) -> type[Value]:
        if differing := self.types.keys() ^ stored.model_fields.keys():
            raise TypeError(f"{stored.__name__} and its format differ in {', '.join(sorted(differing))}")
        fields: dict[str, Any] = {
            name: (self.types[name], copy(field)) for name, field in stored.model_fields.items()
        }
        return create_model(stored.__name__, __base__=Value, **fields)


class Document(RootModel[M]):
    """The format of a whole file or request body. `root` is the stored model that it gives."""

    model_config = ConfigDict(defer_build=True)

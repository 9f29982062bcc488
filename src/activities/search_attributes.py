"""Registering the search attributes of a refund's workflow, and knowing whether the namespace has them."""

from datetime import timedelta

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.client import Client
from temporalio.service import RPCError

from activities.messages import SEARCH_ATTRIBUTES
from ledger.domain.common.errors import Refused

CHECK_EVERY = timedelta(seconds=10)

_KEYWORD = IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
_TIMEOUT = timedelta(seconds=5)
# Temporal takes STARTS_WITH only for a Keyword, so this checks the types as well.
_NAMES_THEM_ALL = " AND ".join(f"{name} STARTS_WITH 'none'" for name in SEARCH_ATTRIBUTES)


class SearchAttributes:
    """Setting an attribute that the namespace lacks fails a workflow's task, so any doubt means no."""

    def __init__(self) -> None:
        self.are_usable = False
        self._were_missing = False

    async def check(self, client: Client) -> None:
        # A query needs no right beyond the sweeper's, while listing the attributes is an operator's call.
        try:
            await client.count_workflows(_NAMES_THEM_ALL, rpc_timeout=_TIMEOUT)
        except RPCError:
            self.are_usable, self._were_missing = False, True
        else:
            # New attributes reach Temporal's servers one by one, so they are left alone until the next check.
            self.are_usable, self._were_missing = not self._were_missing, False


async def register(client: Client) -> list[str]:
    """Returns the names that it added."""
    operator, namespace = client.operator_service, client.namespace
    listing = ListSearchAttributesRequest(namespace=namespace)
    present = (await operator.list_search_attributes(listing, timeout=_TIMEOUT)).custom_attributes
    for name in SEARCH_ATTRIBUTES:
        if present.get(name, _KEYWORD) != _KEYWORD:
            raise Refused("wrong_type", f"The namespace has {name}, but not as a Keyword. Remove it first.")
    if missing := {name: _KEYWORD for name in SEARCH_ATTRIBUTES if name not in present}:
        adding = AddSearchAttributesRequest(namespace=namespace, search_attributes=missing)
        await operator.add_search_attributes(adding, timeout=timedelta(minutes=1))
    return list(missing)

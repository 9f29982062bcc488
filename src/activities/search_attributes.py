"""Registering the search attributes of a refund's workflow, and knowing whether the namespace has them."""

from datetime import timedelta

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest, ListSearchAttributesRequest
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from activities.messages import SEARCH_ATTRIBUTES
from ledger.domain.common.errors import Refused

CHECK_EVERY = timedelta(seconds=10)

_KEYWORD = IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
_TIMEOUT = timedelta(seconds=5)
_NAMES_THEM_ALL = " AND ".join(f"{name} = 'none'" for name in SEARCH_ATTRIBUTES)


class SearchAttributes:
    """Setting an attribute that the namespace lacks fails a workflow's task, so any doubt means no."""

    def __init__(self) -> None:
        self.are_usable = False
        self._were_missing = False

    async def check(self, client: Client) -> None:
        found = await _can_be_set(client)
        # New attributes reach Temporal's servers one by one, so they are left alone until the next check.
        self.are_usable, self._were_missing = found and not self._were_missing, not found


async def register(client: Client) -> list[str]:
    """Returns the names that it added."""
    types = await _types(client)
    for name, kind in types.items():
        if kind != _KEYWORD:
            raise Refused("wrong_type", f"The namespace has {name}, but not as a Keyword. Remove it first.")
    if missing := {name: _KEYWORD for name in SEARCH_ATTRIBUTES if name not in types}:
        request = AddSearchAttributesRequest(namespace=client.namespace, search_attributes=missing)
        await client.operator_service.add_search_attributes(request, timeout=timedelta(minutes=1))
    return list(missing)


async def _can_be_set(client: Client) -> bool:
    try:
        await client.count_workflows(_NAMES_THEM_ALL, rpc_timeout=_TIMEOUT)
    except RPCError:
        return False
    try:
        return all(kind == _KEYWORD for kind in (await _types(client)).values())
    except RPCError as error:
        # Listing is an operator's call, which a worker's credentials may not cover. The query has to do.
        return error.status == RPCStatusCode.PERMISSION_DENIED


async def _types(client: Client) -> dict[str, int]:
    request = ListSearchAttributesRequest(namespace=client.namespace)
    listed = await client.operator_service.list_search_attributes(request, timeout=_TIMEOUT)
    return {name: kind for name, kind in listed.custom_attributes.items() if name in SEARCH_ATTRIBUTES}

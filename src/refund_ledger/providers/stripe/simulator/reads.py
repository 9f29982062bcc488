"""The GET routes: single objects, and lists with their filters and paging."""

import operator
from bisect import bisect_left
from collections.abc import Callable, Sequence
from itertools import islice

from .params import Params, as_integer
from .payments import named_charge, reporting_category
from .store import Kind, Store
from .wire import Json, Refused, Request

_OBJECTS = {
    "/v1/payment_intents": Kind.PAYMENT_INTENT,
    "/v1/charges": Kind.CHARGE,
    "/v1/refunds": Kind.REFUND,
}
_LISTS = {
    "/v1/refunds": Kind.REFUND,
    "/v1/disputes": Kind.DISPUTE,
    "/v1/radar/early_fraud_warnings": Kind.WARNING,
    "/v1/events": Kind.EVENT,
}
_REFUND_LINKS = {"data.balance_transaction", "data.charge"}
_COMPARISONS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def get(store: Store, request: Request, params: Params) -> Json:
    if request.path in _LISTS:
        return _list(store, _LISTS[request.path], request, params)
    collection, _, object_id = request.path.rpartition("/")
    if collection not in _OBJECTS:
        raise unknown_route(request)
    return _retrieve(store, _OBJECTS[collection], object_id, request.account, params)


def unknown_route(request: Request) -> Refused:
    return Refused(f"The simulator has no route {request.method} {request.path}.", status=404)


def _retrieve(store: Store, kind: Kind, object_id: str, account: str | None, params: Params) -> Json:
    params.allow_only("expand")
    found = store.visible(kind, object_id, account)
    for field in set(params.members("expand").values()):
        if (kind, field) != (Kind.PAYMENT_INTENT, "latest_charge"):
            raise Refused(f"The simulator cannot expand {field}.", param="expand")
        found = found | {field: store.get(Kind.CHARGE, found[field]).body}
    return found


def _list(store: Store, kind: Kind, request: Request, params: Params) -> Json:
    filters = ("types",) if kind is Kind.EVENT else ("charge", "payment_intent")
    params.allow_only("limit", "starting_after", "created", "expand", *filters)
    expand = set(params.members("expand").values())
    if unknown := expand - (_REFUND_LINKS if kind is Kind.REFUND else set()):
        raise Refused(f"The simulator cannot expand {min(unknown)}.", param="expand")
    limit = _limit(params)
    in_period = _period(params)
    types = params.members("types").values()

    ids = _candidates(store, kind, request.account, params)
    end = len(ids)
    if cursor := params.text("starting_after"):
        store.visible(kind, cursor, request.account, "starting_after")
        end = bisect_left(ids, cursor)
    newest_first = (store.get(kind, ids[position]).body for position in reversed(range(end)))
    matching = (each for each in newest_first if in_period(each) and (not types or each["type"] in types))
    page = list(islice(matching, limit + 1))
    data = [_expanded(store, each, expand) for each in page[:limit]]
    return {"object": "list", "data": data, "has_more": len(page) > limit, "url": request.path}


def _expanded(store: Store, refund: Json, expand: set[str]) -> Json:
    if "data.charge" in expand:
        refund = refund | {"charge": store.get(Kind.CHARGE, refund["charge"]).body}
    if "data.balance_transaction" in expand and refund["balance_transaction"]:
        transaction = {
            "id": refund["balance_transaction"],
            "object": "balance_transaction",
            "reporting_category": reporting_category(store, refund),
            "source": refund["id"],
            "type": "refund",
        }
        refund = refund | {"balance_transaction": transaction}
    return refund


def _candidates(store: Store, kind: Kind, account: str | None, params: Params) -> Sequence[str]:
    charge_id, intent_id = params.text("charge"), params.text("payment_intent")
    if charge_id is None and intent_id is None:
        return store.listing(kind, account)
    named = named_charge(store, account, charge_id, intent_id).body["id"]
    return store.listing(kind, account, named) if charge_id in (None, named) else ()


def _limit(params: Params) -> int:
    limit = params.integer("limit")
    if limit is None:
        return 10
    if not 1 <= limit <= 100:
        raise Refused("The limit must be from 1 to 100.", code="parameter_invalid_integer", param="limit")
    return limit


def _period(params: Params) -> Callable[[Json], bool]:
    created = params.values.get("created", {})
    ends = {"gte": created, "lte": created} if isinstance(created, str) else created
    if unknown := ends.keys() - _COMPARISONS.keys():
        raise Refused(f"Unknown bound: created[{min(unknown)}]", code="parameter_unknown", param="created")
    bounds = [(_COMPARISONS[name], as_integer(moment, "created")) for name, moment in ends.items()]
    return lambda each: all(holds(each["created"], moment) for holds, moment in bounds)

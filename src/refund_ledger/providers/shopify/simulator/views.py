"""The store's records as the schema's objects. A field that takes arguments is a function."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from graphql import GraphQLError

from .store import FulfilmentOrder, Goods, Order, Parcel, Refund, Transaction

View = dict[str, Any]
LOCATION = {"id": "gid://shopify/Location/1"}
_MANUAL = ("manual", "Cash on Delivery (COD)", "Bank Deposit")
_MAX_PAGE = 250


def gid(kind: str, number: int) -> str:
    return f"gid://shopify/{kind}/{number}"


def number(global_id: str) -> int:
    return int(global_id.rpartition("/")[2])


def connection(nodes: Sequence[View]) -> Callable[..., View]:
    def page(info: Any, first: int | None = None, after: str | None = None, **others: object) -> View:
        if not info.context.is_bulk and not 0 < (first or 0) <= _MAX_PAGE:
            raise GraphQLError(f"first must be from 1 to {_MAX_PAGE}")
        start = int(after or 0)
        end = len(nodes) if info.context.is_bulk else start + min(first or 0, info.context.longest_page)
        more = {"hasNextPage": end < len(nodes), "endCursor": str(end)}
        return {"nodes": nodes[start:end], "edges": [{"node": x} for x in nodes[start:end]], "pageInfo": more}

    return page


def needing(scope: str, field: Any) -> Callable[..., Any]:
    def resolve(info: Any, **arguments: object) -> Any:
        if not {scope, scope.replace("read_", "write_")} & info.context.scopes:
            message = f"Access denied for {info.field_name} field. Required access: `{scope}` access scope."
            raise GraphQLError(message, extensions={"code": "ACCESS_DENIED"})
        return field(info, **arguments) if callable(field) else field

    return resolve


class OrderView:
    def __init__(self, order: Order) -> None:
        self._order = order

    def order(self) -> View:
        order = self._order
        unsent, repaid = sum(part.units.total() for part in order.unsent), sum(t.amount for t in order.repaid)
        transactions = [*order.sales, *(each for refund in order.refunds for each in refund.transactions)]
        address = {"firstName": "Sample", "lastName": "Customer", "zip": "10001", "countryCodeV2": "US"}
        customer = address | {"id": gid("Customer", order.customer), "tags": []}
        rate = self._charge("ShippingLine", order.id) | {"originalPriceSet": self._bag(order.shipping)}
        paid = "PAID" if not repaid else "REFUNDED" if repaid >= order.total else "PARTIALLY_REFUNDED"
        sent = "UNFULFILLED" if not order.parcels else "PARTIALLY_FULFILLED" if unsent else "FULFILLED"
        return self._node("Order", order.id) | {
            "name": order.name,
            "createdAt": _time(order.placed_at),
            "processedAt": _time(order.placed_at),
            "updatedAt": _time(order.updated_at),
            "test": False,
            "tags": order.tags,
            "email": f"customer{order.customer}@example.com",
            "customerLocale": "en",
            "presentmentCurrencyCode": order.currency,
            "taxesIncluded": False,
            "dutiesIncluded": False,
            "displayFinancialStatus": paid,
            "displayFulfillmentStatus": sent,
            "totalPriceSet": self._bag(order.total),
            "totalTaxSet": self._bag(sum((line.tax for line in order.lines), Decimal(0))),
            "totalDiscountsSet": self._bag(Decimal(0)),
            "totalTipReceivedSet": self._bag(Decimal(0)),
            "customer": needing("read_customers", customer),
            "shippingAddress": address,
            "lineItems": connection([self._line(line) for line in order.lines]),
            "shippingLines": connection([rate] if order.shipping else []),
            "transactions": [self._transaction(each) for each in transactions],
            "refunds": [self.refund(each) for each in order.refunds],
            "fulfillments": [self.parcel(each) for each in order.parcels],
            "fulfillmentOrders": needing(
                "read_merchant_managed_fulfillment_orders", connection(list(map(self._unsent, order.unsent)))
            ),
            "disputes": [
                {"id": gid("OrderDisputeSummary", d.id), "status": d.status} for d in order.disputes
            ],
            "suggestedRefund": self._suggestion,
        }

    def refund(self, refund: Refund) -> View:
        lines = [
            self._units(line_id, quantity)
            | {
                "subtotalSet": self._bag(line.price * quantity),
                "totalTaxSet": self._bag(round(line.tax * quantity / line.quantity, 2)),
            }
            for line_id, quantity, _ in refund.lines
            for line in [self._order.line(line_id)]
        ]
        shipping = [{"subtotalAmountSet": self._bag(refund.shipping)}] if refund.shipping else []
        return self._node("Refund", refund.id) | {
            "note": refund.note,
            "createdAt": _time(refund.at),
            "processedAt": _time(refund.at),
            "transactions": connection([self._transaction(each) for each in refund.transactions]),
            "refundLineItems": connection(lines),
            "refundShippingLines": connection(shipping),
        }

    def parcel(self, parcel: Parcel) -> View:
        return self._node("Fulfillment", parcel.id) | {
            "status": "SUCCESS",
            "displayStatus": "DELIVERED" if parcel.delivered_at else "IN_TRANSIT",
            "createdAt": _time(parcel.at),
            "updatedAt": _time(self._order.updated_at),
            "deliveredAt": parcel.delivered_at and _time(parcel.delivered_at),
            "trackingInfo": [{"company": "UPS", "number": f"1Z{parcel.id}"}],
            "fulfillmentLineItems": connection([self._units(*each) for each in parcel.units.items()]),
        }

    def _line(self, line: Goods) -> View:
        return self._charge("LineItem", line.id, line.tax) | {
            "name": line.sku.capitalize(),
            "sku": line.sku,
            "quantity": line.quantity,
            "refundableQuantity": line.quantity - line.refunded,
            "unfulfilledQuantity": self._order.unfulfilled(line.id),
            "taxable": bool(line.tax),
            "isGiftCard": False,
            "requiresShipping": True,
            "product": needing("read_products", {"productType": line.product_type, "tags": line.tags}),
            "originalUnitPriceSet": self._bag(line.price),
            "duties": [],
        }

    def _transaction(self, transaction: Transaction) -> View:
        return self._node("OrderTransaction", transaction.id) | {
            "kind": transaction.kind,
            "status": transaction.status,
            "gateway": transaction.gateway,
            "manualPaymentGateway": transaction.gateway in _MANUAL,
            "errorCode": "PROCESSING_ERROR" if transaction.status == "FAILURE" else None,
            "createdAt": _time(transaction.at),
            "amountSet": self._bag(transaction.amount),
            "parentTransaction": transaction.parent and {"id": gid("OrderTransaction", transaction.parent)},
        }

    def _unsent(self, part: FulfilmentOrder) -> View:
        units = +part.units
        status = "IN_PROGRESS" if part.in_progress else "ON_HOLD" if part.holds else "OPEN"
        lines = [
            self._units(line_id, quantity)
            | {"id": gid("FulfillmentOrderLineItem", line_id), "remainingQuantity": quantity}
            for line_id, quantity in units.items()
        ]
        return self._node("FulfillmentOrder", part.id) | {
            "status": status if units else "CLOSED",
            "supportedActions": [{"action": "HOLD"}] if units and not part.in_progress else [],
            "fulfillmentHolds": [{"handle": handle, "heldByRequestingApp": True} for handle in part.holds],
            "lineItems": connection(lines),
        }

    def _suggestion(self, info: Any, **arguments: Any) -> View:
        location = needing("read_locations", LOCATION)
        lines = [
            line | {"lineItem": {"id": line["lineItemId"]}, "location": location if is_restocked else None}
            for line in arguments.get("refundLineItems") or ()
            for is_restocked in [line["restockType"] != "NO_RESTOCK"]
        ]
        left = self._order.shipping - sum(refund.shipping for refund in self._order.refunds)
        return {"refundLineItems": lines, "shipping": {"maximumRefundableSet": self._bag(left)}}

    def _units(self, line_id: int, quantity: int) -> View:
        return {"quantity": quantity, "lineItem": {"id": gid("LineItem", line_id)}}

    def _charge(self, kind: str, number: int, tax: Decimal = Decimal(0)) -> View:
        taxes = [{"priceSet": self._bag(tax)}] if tax else []
        return self._node(kind, number) | {"discountAllocations": [], "taxLines": taxes}

    def _node(self, kind: str, number: int) -> View:
        return {"__typename": kind, "id": gid(kind, number)}

    def _bag(self, amount: Decimal) -> View:
        return {"presentmentMoney": {"amount": str(amount), "currencyCode": self._order.currency}}


def _time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"

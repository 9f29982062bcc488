"""A development store, as its staff would use it."""

import uuid
from pathlib import Path

import pytest

DOCUMENT = Path(__file__).with_name("shopify.graphql").read_text()


class Store:
    """No other kind of store gets past the constructor."""

    def __init__(self, client):
        self._client = client
        shop = self._ask("Store")["shop"]
        if shop["plan"]["partnerDevelopment"] is not True:
            pytest.fail("LIVE_SHOPIFY_SHOP is not a development store. Nothing was changed in it.")
        if shop["currencyCode"] != "USD":
            pytest.fail("The suite's policy is in USD. Use a development store in that currency.")

    def make_order(self, gateway):
        """A delivered test order: a mug at 30.00 and a lamp at 70.00."""
        location = self._ask("Location")["locations"]["nodes"][0]["id"]
        return self._change("MakeOrder", order=order_input(location, gateway))["order"]

    def refund(self, order, amount):
        self._change("RefundAsStaff", input=refund_input(order, amount), key=str(uuid.uuid4()))

    def _change(self, operation, **variables):
        [result] = self._ask(operation, **variables).values()
        assert result["userErrors"] == []
        return result

    def _ask(self, operation, **variables):
        # `Client.ask` sends only the connector's own documents.
        reply = self._client._post({"query": DOCUMENT, "operationName": operation, "variables": variables})
        assert reply.errors == []
        return reply.data


def order_input(location, gateway):
    lines = {"Mug": "30.00", "Lamp": "70.00"}
    sale = {"kind": "SALE", "status": "SUCCESS", "gateway": gateway, "test": True}
    return {
        "test": True,
        "currency": "USD",
        "tags": ["refund-ledger-live-test"],
        "customer": {"toUpsert": {"email": "refund-ledger-live-test@example.com"}},
        "lineItems": [
            {
                "title": title,
                "quantity": 1,
                "priceSet": _dollars(price),
                "taxable": False,
                "requiresShipping": True,
            }
            for title, price in lines.items()
        ],
        "transactions": [sale | {"amountSet": _dollars("100.00")}],
        "fulfillment": {"locationId": location, "shipmentStatus": "DELIVERED", "notifyCustomer": False},
    }


def refund_input(order, amount):
    [sale] = order["transactions"]
    back = {"orderId": order["id"], "parentId": sale["id"], "gateway": sale["gateway"], "kind": "REFUND"}
    return {"orderId": order["id"], "notify": False, "transactions": [back | {"amount": amount}]}


def _dollars(amount):
    return {"shopMoney": {"amount": amount, "currencyCode": "USD"}}

"""What can be checked of the live Shopify suite with no store. These always run."""

from types import SimpleNamespace

import pytest
from graphql import NoDeprecatedCustomRule, coerce_input_value, parse, specified_rules, validate

from tests.live.shopify_store import DOCUMENT, Store, order_input, refund_input
from tests.support.shopify import schema

ORDER = {
    "id": "gid://shopify/Order/1",
    "transactions": [{"id": "gid://shopify/OrderTransaction/2", "gateway": "bogus"}],
}
INPUTS = {
    "OrderCreateOrderInput": order_input("gid://shopify/Location/1", "bogus"),
    "RefundInput": refund_input(ORDER, "30.00"),
}


def test_the_document_is_valid_and_uses_nothing_deprecated():
    assert validate(schema(), parse(DOCUMENT), [*specified_rules, NoDeprecatedCustomRule]) == []


@pytest.mark.parametrize("name", INPUTS)
def test_the_input_fits_its_type(name):
    assert isinstance(coerce_input_value(INPUTS[name], schema().type_map[name]), dict)


def test_a_store_that_is_not_for_development_is_refused():
    shop = {"currencyCode": "USD", "plan": {"partnerDevelopment": False}}
    client = SimpleNamespace(_post=lambda body: SimpleNamespace(errors=[], data={"shop": shop}))

    with pytest.raises(pytest.fail.Exception, match="not a development store"):
        Store(client)

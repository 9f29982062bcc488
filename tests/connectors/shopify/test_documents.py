"""Shopify's own schema is the judge of what we send, and of what the simulator answers."""

from pathlib import Path

import pytest
from graphql import NoDeprecatedCustomRule, parse, specified_rules, validate

from refund_ledger.providers.shopify import client
from refund_ledger.providers.shopify.simulator import Simulator
from tests.support.shopify import schema

DOCUMENTS = sorted(Path(client.__file__).parents[3].rglob("*.graphql"))


@pytest.mark.parametrize("path", DOCUMENTS, ids=lambda path: path.name)
def test_each_document_is_valid_by_itself_and_uses_nothing_deprecated(path):
    assert validate(schema(), parse(path.read_text()), [*specified_rules, NoDeprecatedCustomRule]) == []


def test_a_refund_carries_its_key_which_the_schema_does_not_demand():
    assert "refundCreate(input: $input) @idempotent(key: $key)" in client.document("refund")


def test_the_simulator_answers_for_no_field_that_the_schema_lacks():
    simulator = Simulator(schema())
    simulator.tokens["token"] = simulator.store.clock().replace(year=2200)
    body = '{"query": "{ order(id: \\"1\\") { refundedInFull } }"}'
    reply = simulator.handle(
        "POST", "/admin/api/2026-10/graphql.json", {"X-Shopify-Access-Token": "token"}, body
    )
    assert "Cannot query field 'refundedInFull'" in reply.body["errors"][0]["message"]

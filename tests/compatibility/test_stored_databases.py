"""What a release stored, every later one opens. `make stored-database` records today's schema."""

import json
from datetime import UTC, datetime
from pathlib import Path

import psycopg
import pytest

from ledger.finance.rebuild import rebuild
from ledger.finance.verify import verify

DUMPS = sorted((Path(__file__).parent / "databases").glob("*.sql"))


@pytest.fixture(params=DUMPS, ids=lambda path: path.stem)
def recorded(request, database):
    with psycopg.connect(database) as connection:
        connection.execute(request.param.read_bytes())
    return json.loads(request.param.with_suffix(".json").read_bytes())


@pytest.fixture
def upgraded(recorded, open_shop):
    """The stored shop after `set_up`, with its clock where the recording left it."""
    shop = open_shop()
    shop.clock.skipped = datetime.fromisoformat(recorded["recorded_at"]) - datetime.now(UTC)
    return shop


def without_new_fields(answer, old):
    if isinstance(answer, dict) and isinstance(old, dict):
        return {name: without_new_fields(answer[name], old[name]) for name in answer if name in old}
    if isinstance(answer, list) and isinstance(old, list) and len(answer) == len(old):
        return list(map(without_new_fields, answer, old))
    return answer


def test_the_first_release_is_among_them():
    assert DUMPS[0].stem == "schema-0004"


def test_it_verifies_and_answers_as_it_did(upgraded, recorded):
    ledger = upgraded.ledger
    assert verify(ledger.store, digest=recorded["digest"]).problems == []

    for order_id, old in recorded["balances"].items():
        assert without_new_fields(upgraded.balance(order_id).model_dump(mode="json"), old) == old
    verdicts = {row.refund_id: upgraded.now(row).model_dump(mode="json") for row in ledger.refunds.find()}
    assert verdicts.keys() == recorded["verdicts"].keys()
    # Earlier releases went on promising a person after one had closed the refund.
    for refund_id in (each for each in verdicts if ledger.refunds.get(each).refund.closed):
        assert "look" not in verdicts[refund_id].pop("message")
        del recorded["verdicts"][refund_id]["message"]
    assert without_new_fields(verdicts, recorded["verdicts"]) == recorded["verdicts"]

    rebuilt = rebuild(ledger.store)
    assert (rebuilt.repaired, rebuilt.problems) == (0, [])

    admin = ledger.admin.state()
    assert ledger.admin.publish(admin.policies[-1].source) == admin.policy_version


def test_its_waiting_refund_is_approved_with_a_new_key_and_paid_once(upgraded, recorded):
    shop = upgraded
    standing = shop.ledger.refunds.get(recorded["waiting_for_review"])
    verdict, [payment] = standing.verdict, standing.state.order.payments
    shop.stripe.add_payment(payment.reference, payment.captured, verdict.currency.lower())
    assert verdict.status == "awaiting_review"

    assert shop.command(verdict, "approve", key=shop.key("newcomer", "reviewer")) is None

    assert [shop.pay(verdict).status for _ in range(2)] == ["succeeded", "succeeded"]
    assert (shop.at_stripe(), shop.stripe.requests["POST"]) == ([verdict.amount], 1)
    assert shop.balance(verdict.order_id).refunded == verdict.amount
    assert verify(shop.ledger.store).problems == []


def test_its_orders_are_found_by_their_contact_details(upgraded):
    [found] = upgraded.ledger.search.find("Waiting@example.com").orders
    assert (found.row.customer_id, found.matched) == ("waiting_for_review", "email")


def test_a_match_that_was_made_by_amount_is_now_a_doubt(upgraded):
    balance = upgraded.balance("auto_paid")
    assert (balance.refunded, balance.in_doubt) == (3190, 3190)

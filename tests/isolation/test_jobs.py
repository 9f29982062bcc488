"""`sync` and the daily reconciliation go on with the other providers while one is stalled."""

import threading
from datetime import timedelta
from decimal import Decimal
from types import SimpleNamespace

import pytest
from temporalio.testing import ActivityEnvironment

from activities import sync
from activities.providers import ProviderUnavailable, patience
from activities.reconciler import Reconciler
from ledger.finance.statement import Line
from ledger.store import sync_queue
from tests.support.documents import card, gift_card


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(patience, "MAX_SECONDS_LOST", 0)


def test_sync_stops_calling_a_provider_that_is_down_and_reads_the_others(shop, impatient, monkeypatch):
    monkeypatch.setattr(sync, "MAX_FAILURES", 2)
    asked = []

    def unanswered(payment, thorough):
        asked.append(payment)
        raise ProviderUnavailable("No answer.")

    monkeypatch.setattr(shop.providers["gift_card"], "read", unanswered)
    for order_id, payment in enumerate([gift_card(10_000)] * 3 + [card("pi_3", 10_000)]):
        shop.add_order(str(order_id), payments=[payment])
        with shop.ledger.store.connection() as connection:
            sync_queue.hint_payment(connection, str(order_id), payment["reference"])
    shop.stripe.refund_in_dashboard("pi_3", 700)

    failures = shop.sync.catch_up(False, lambda changed: None)

    assert (len(asked), shop.balance("3").refunded) == (1, 700)
    assert failures[0] == "gc_1: No answer." and "gift_card was not asked" in failures[1]


def test_a_reconciliation_reads_one_provider_while_another_hangs(shop, impatient):
    wallet_was_read, asked = threading.Event(), []

    def hangs(start, end, account):
        asked.append((account, wallet_was_read.wait(30)))
        raise ProviderUnavailable("No answer.")

    def lists(start, end, account):
        at = shop.clock() - timedelta(days=2)
        yield Line("its API", "refund", at, Decimal(5), "USD", reference="1", status="succeeded")
        wallet_was_read.set()

    shop.sql("INSERT INTO ledger.sync_cursors VALUES ('bank', 'second')")
    providers = {"bank": SimpleNamespace(statement=hangs), "wallet": SimpleNamespace(statement=lists)}

    with pytest.raises(ProviderUnavailable, match="No answer"):
        ActivityEnvironment().run(Reconciler(shop.ledger, providers).daily)

    assert (asked, shop.exceptions()) == ([(None, True)], ["missing_in_ledger"])

import json
import re
from collections import Counter
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from activities.payout import Payer
from ledger.domain.requests.proposal import parse_proposal
from ledger.domain.streams.autonomy import AutonomySuspended
from ledger.store.queries import backlogs
from refund_ledger.monitoring import gauges
from refund_ledger.monitoring.endpoints import create_monitor
from refund_ledger.monitoring.health import Health
from refund_ledger.monitoring.observed import observed_ledger, observed_providers
from refund_ledger.providers.stripe.simulator import Fault
from tests.support.documents import proposal

ROOT = Path(__file__).parents[2]


@pytest.fixture
def monitor(unverified_shop):
    health = Health()
    health.started(unverified_shop.ledger.store)
    with TestClient(create_monitor(health)) as client:
        yield client


def scrape(monitor):
    families = text_string_to_metric_families(monitor.get("/metrics").text)
    return {
        (sample.name.removeprefix("refund_ledger_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_gauges_follow_the_ledger(shop, monitor):
    assert scrape(monitor)["queue_size", "review"] == scrape(monitor)["paused",] == 0
    for order_id in "123":
        shop.add_order(order_id, order_id)
    shop.propose(proposal("b", order_id="1", customer_id="1"))
    shop.propose(proposal(order_id="2", customer_id="2"))
    shop.stripe.inject(Fault.DROP_REQUEST)
    shop.pay(shop.propose(proposal(order_id="3", customer_id="3")))
    shop.sql("INSERT INTO ledger.discrepancies VALUES ('x', 'exception:x', NULL, true, 'k', 'd', now())")
    shop.ledger.admin.pause()
    assert scrape(monitor)["autonomy_suspended",] == 0
    shop.ledger.admin.change(lambda _, now: [AutonomySuspended(at=now, detail="")])
    shop.clock.skip(hours=2)

    found = scrape(monitor)

    counts = ("unknown_outcomes", "unpaid_refunds", "open_exceptions", "paused", "database_up")
    assert {name: found[name,] for name in counts} == dict.fromkeys(counts, 1)
    assert found["autonomy_suspended",] == 1
    assert (found["queue_size", "review"], found["queue_size", "goods"]) == (1, 0)
    assert found["queue_oldest_seconds", "review"] == pytest.approx(7200, abs=60)
    assert [(found["undelivered_notifications",],)] == shop.sql("SELECT count(*) FROM ledger.notifications")
    assert ("sweeper_last_run_timestamp_seconds",) not in found
    shop.sql("DELETE FROM ledger.discrepancies")


def test_each_verdict_and_attempt_is_counted_once(shop, monitor):
    shop.add_order()
    before = Counter(scrape(monitor))
    shop.payer = Payer(shop.ledger.store, observed_providers(shop.providers))
    shop.stripe.inject_on_reads(Fault.RATE_LIMIT)
    shop.stripe.inject(Fault.DROP_REQUEST)

    with observed_ledger(shop.settings) as ledger:
        verdict = ledger.intake.propose(json.dumps(proposal()), "first").verdict
        ledger.intake.propose_for(parse_proposal(proposal("b")), "second", None)
        ledger.intake.propose("not JSON", "third")
    assert [shop.pay(verdict).status for _ in range(3)] == ["approved", "unknown", "succeeded"]

    grown = Counter(scrape(monitor)) - before
    assert [grown["verdicts_total", tier] for tier in ("auto", "review", "block")] == [1, 1, 1]
    assert grown["verdict_seconds_count",] == 3
    outcomes = ("unreadable", "unknown", "succeeded")
    assert [grown["payment_attempts_total", outcome, "stripe"] for outcome in outcomes] == [1, 1, 1]


def test_every_metric_that_a_rule_names_is_exported_and_every_query_has_an_index(shop, monitor):
    shop.sql("INSERT INTO ledger.last_runs VALUES ('sweeper', now())")
    named = set(re.findall(r"refund_ledger_(\w+)", (ROOT / "deploy/prometheus/alerts.yml").read_text()))

    assert len(named) > 5 and named - {name for name, *_ in scrape(monitor)} == set()
    with shop.ledger.store.snapshot() as transaction:
        transaction.connection.execute("SET LOCAL enable_seqscan = off")
        for backlog in (*backlogs.QUEUES.values(), *(backlog for _, backlog in gauges.BACKLOGS.values())):
            plan = transaction.connection.execute(f"EXPLAIN {backlogs.counting(backlog)}").fetchall()
            assert "Seq Scan" not in str(plan) and "refunds_proposed_at_refund_id_idx " not in str(plan)


def test_readiness_and_gauges_without_a_usable_database(unverified_shop, monitor):
    assert monitor.get("/readyz").status_code == 200

    unverified_shop.sql("DELETE FROM ledger.migrations WHERE name LIKE '0007%'")
    unready = monitor.get("/readyz")
    assert (unready.status_code, "refund-ledger migrate" in unready.text) == (503, True)

    unverified_shop.ledger.store.close()
    assert monitor.get("/readyz").json()["problems"] == ["PostgreSQL is not available."]
    assert monitor.get("/healthz").status_code == 200
    found = scrape(monitor)
    assert (found["database_up",], ("unknown_outcomes",) in found) == (0, False)

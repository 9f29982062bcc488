"""Saves a database of today's schema, and what it answers. Run by pytest, by name; none is ever replaced.

Usage: pytest tests/campaigns/record_database.py
"""

import json
import re
import subprocess
from pathlib import Path

import pytest

from examples import payout_receiver
from ledger.finance.verify import verify
from ledger.store.event_names import EVENT_TYPES
from refund_ledger.sandbox.servers.account import Account
from refund_ledger.sandbox.servers.programs import postgres_programs
from tests.campaigns.database_story import tell, waiting_for_review
from tests.events import schemas
from tests.support import payouts

FOLDER = Path(__file__).parents[1] / "compatibility" / "databases"
# Comments and blank lines, psql's own commands, and a setting that PostgreSQL 16 does not have.
LEFT_OUT = re.compile(r"^(--.*|\\(un)?restrict .*|SET transaction_timeout .*|)\n", re.MULTILINE)


@pytest.fixture
def receiver(configure, tmp_path):
    with payouts.serving(payout_receiver.make_server(tmp_path / "shop.db", payouts.SECRET, 0)) as port:
        url = f"http://127.0.0.1:{port}/"
        yield configure(payout_url=url, payout_secret=payouts.SECRET, payout_methods="paypal,store_credit")


def test_record(receiver, shop):
    [(migration,)] = shop.sql("SELECT max(name) FROM ledger.migrations")
    path = FOLDER / f"schema-{migration[:4]}.sql"
    if path.exists():
        pytest.skip(f"{path.name} is already recorded.")

    tell(shop)

    assert verify(shop.ledger.store).problems == []
    path.with_suffix(".json").write_text(json.dumps(answers(shop), indent=1) + "\n", encoding="utf-8")
    path.write_text(dump(shop), encoding="utf-8")
    print("Events that the story lacks:", ", ".join(untold_events(shop)) or "none")


def answers(shop):
    orders = shop.sql("SELECT DISTINCT order_id FROM ledger.payments ORDER BY order_id")
    [waiting] = shop.ledger.refunds.find(order_id=waiting_for_review.__name__)
    [closed] = shop.ledger.admin.state().closings.values()
    return {
        "recorded_at": shop.clock().isoformat(),
        "waiting_for_review": waiting.refund_id,
        "digest": closed.digest,
        "event_schemas": schemas.digest(),
        "balances": {order_id: shop.balance(order_id).model_dump(mode="json") for (order_id,) in orders},
        "verdicts": {
            row.refund_id: shop.now(row).model_dump(mode="json") for row in shop.ledger.refunds.find()
        },
    }


def dump(shop):
    [(major,)] = shop.sql("SELECT current_setting('server_version_num')::integer / 10000")
    program = postgres_programs(Account(), major) / "pg_dump"
    options = ["--rows-per-insert=1000", "--no-owner", "--no-privileges", "--encoding=UTF8"]
    text = subprocess.check_output([program, *options, shop.settings.database], encoding="utf-8")
    return LEFT_OUT.sub("", text)


def untold_events(shop):
    told = {name for (name,) in shop.sql("SELECT DISTINCT name FROM ledger.events")}
    return sorted(EVENT_TYPES.keys() - told)

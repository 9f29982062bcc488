"""Differences that could pass for a match, or for timing."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest

from ledger.finance.matching import match
from ledger.finance.periods import Period
from ledger.finance.statement import Line
from ledger.store.projections import Transfer

JANUARY = Period(datetime(2025, 1, 1, tzinfo=UTC), datetime(2025, 2, 1, tzinfo=UTC))
AT, LAST_DAY = datetime(2025, 1, 10, tzinfo=UTC), datetime(2025, 1, 31, tzinfo=UTC)
PAID = Transfer("1", "re_1", "stripe", "", "leg", True, 1000, "GBP", "succeeded", AT, AT, "txn_1", None)
OUT = Line("line 2", "refund", AT, Decimal(10), "GBP", "txn_1")
BACK = Line("line 3", "failure", AT, Decimal(3), "GBP", "txn_2")


@pytest.mark.parametrize(
    ("lines", "transfer", "kind"),
    [
        ([OUT], PAID._replace(status="failed"), "different_status"),
        ([OUT, BACK], PAID._replace(status="failed", failure_transaction="txn_2"), "different_amount"),
        ([OUT._replace(currency="USD", status="succeeded")], PAID, "different_amount"),
        ([], PAID._replace(status="pending"), "missing_at_stripe"),
        ([], PAID._replace(status="pending", created_at=LAST_DAY), "timing"),
    ],
    ids=["never came back", "less came back", "another currency by API", "long pending", "just pending"],
)
def test_it_is_not_called_matched(lines, transfer, kind):
    from_api = any(line.status for line in lines)
    findings = match(lines, [transfer], JANUARY, JANUARY.end, from_api, "Stripe")

    assert [finding.kind for finding in findings if finding.kind != "matched"] == [kind]

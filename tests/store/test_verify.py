import pytest

from ledger.finance.verify import verify
from tests.support.documents import proposal


@pytest.fixture
def shop(unverified_shop):
    """A ledger whose owner has dropped the trigger."""
    unverified_shop.add_order(email="ann@example.com")
    unverified_shop.pay(unverified_shop.propose(proposal()))
    unverified_shop.sql("DROP TRIGGER append_only ON ledger.events")
    return unverified_shop


def test_an_untouched_ledger_is_clean(shop):
    report = verify(shop.ledger.store)

    assert (report.streams, report.events, report.problems) == (2, 11, [])


@pytest.mark.parametrize(
    ("doctoring", "stream", "complaint"),
    [
        (
            "UPDATE ledger.events SET data = replace(data, '3000', '300') WHERE version = 5",
            "order:1001",
            "event 5",
        ),
        ("UPDATE ledger.events SET data = 'junk' WHERE version = 4", "order:1001", "does not replay"),
        ("DELETE FROM ledger.events WHERE version = 4", "order:1001", "event 4 is missing"),
        ("DELETE FROM ledger.events WHERE version = 8", "order:1001", "ends at event 7"),
        ("DELETE FROM ledger.events WHERE stream = 'order:1001'", "order:1001", "stream was removed"),
        ("UPDATE ledger.refunds SET amount = 1", "order:1001", "projection refunds"),
        ("DELETE FROM ledger.payments", "order:1001", "projection payments"),
        ("UPDATE ledger.auto_budget SET spent = 0", "auto_budget", "USD"),
        ("UPDATE ledger.personal_data SET content = '{}'", "customer:ann", "digest"),
    ],
)
def test_doctoring_is_found_and_named(shop, doctoring, stream, complaint):
    shop.sql(doctoring)

    problems = verify(shop.ledger.store).problems

    assert any(problem.stream == stream and complaint in problem.detail for problem in problems), problems


def test_writes_during_verification_are_not_differences(shop):
    shop.add_order("1002")

    report = verify(shop.ledger.store, lambda _: shop.propose(proposal(order_id="1002")))

    assert (report.events, report.problems) == (12, [])


def test_processes_share_one_snapshot_and_miss_no_stream(shop, monkeypatch):
    monkeypatch.setattr("ledger.finance.verify.STREAMS_PER_SHARE", 1)
    for order_id in ("1002", "1003", "1004"):
        shop.add_order(order_id)
    shop.sql("DELETE FROM ledger.heads WHERE stream = 'order:1004'")
    alone = verify(shop.ledger.store)

    shared = verify(shop.ledger.store, lambda _: shop.propose(proposal(order_id="1003")), processes=2)

    assert (shared, [problem.stream for problem in shared.problems]) == (alone, ["order:1004"])

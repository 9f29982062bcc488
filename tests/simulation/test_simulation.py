"""A quick batch of histories, and proof that the simulation notices when a guard is removed."""

import pytest

from ledger.domain import observing, paying
from ledger.domain.events import PayoutClaimed
from ledger.domain.provider import Refusal
from tests.simulation.history import Broken, run_history
from tests.simulation.world import World

SEEDS = range(400)


@pytest.fixture(autouse=True)
def quiet(caplog):
    caplog.set_level("ERROR", "activities.payout")


def run_all(first=0):
    seeds = [*SEEDS[first:], *SEEDS[:first]]
    return {type(event).__name__ for seed in seeds for event in run_history(seed).events}


def test_the_promises_hold_through_every_kind_of_trouble():
    assert run_all() >= {
        "PayoutUnknown",
        "PayoutHalted",
        "PayoutDoubted",
        "PayoutEscalated",
        "PayoutCalledUnpaid",
        "RefundPending",
        "RefundExecuted",
        "RefundFailed",
        "RefundReversed",
        "RefundRetried",
        "RefundCancelled",
        "RefundExpired",
        "OutsideRefundRecorded",
        "DisputeObserved",
        "DiscrepancyRaised",
    }


def test_a_seed_gives_the_same_history_again():
    assert run_history(7).events == run_history(7).events


def test_it_fails_without_the_claim(monkeypatch):
    save = World.save
    monkeypatch.setattr(
        World,
        "save",
        lambda world, events: save(world, [e for e in events if not isinstance(e, PayoutClaimed)]),
    )

    with pytest.raises(Broken, match=r"seed \d+: .*(its money was released|paid twice)"):
        run_all()


def test_it_fails_without_the_metadata_look_up(monkeypatch):
    look_up = observing._leg_paid_by

    def by_reference_only(state, payment, receipt):
        return look_up(state, payment, receipt.model_copy(update={"leg_id": None}))

    monkeypatch.setattr(observing, "_leg_paid_by", by_reference_only)

    with pytest.raises(Broken, match=r"seed \d+: .*(not recorded on its leg|its money was released)"):
        run_all()


def test_it_fails_without_the_single_claim_rule(monkeypatch):
    record_answer = paying.record_answer

    def believing_any_refusal(state, refund_id, leg_id, answer, context):
        answer = Refusal(code=answer.code, final=True) if isinstance(answer, Refusal) else answer
        return record_answer(state, refund_id, leg_id, answer, context)

    monkeypatch.setattr(paying, "record_answer", believing_any_refusal)

    with pytest.raises(Broken, match=r"seed \d+: .*its money was released"):
        run_all(first=150)  # The earliest seed that shows it. Any in the batch will do.


def test_a_retry_cannot_pay_a_leg_whose_approval_a_restore_lost():
    assert "approval_missing" in [
        getattr(event, "code", None) for event in run_history(44_813, with_endpoint=False).events
    ]

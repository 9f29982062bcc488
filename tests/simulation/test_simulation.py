"""A quick batch of histories, and proof that the simulation notices when a guard is removed."""

from collections import Counter

import pytest

from activities.payout import Payer
from examples import payout_receiver
from ledger.domain.external_refunds import books
from ledger.domain.order_stream.events import PayoutClaimed
from ledger.domain.orders.provider import NoAnswer, Refusal, Traits
from ledger.domain.payments import provider_sync, sending
from refund_ledger.providers.payout_endpoint.gateway import WebhookProvider
from tests.simulation.history import Broken, routes_paid, run_history
from tests.simulation.world import World

SEEDS = range(360)


@pytest.fixture(autouse=True)
def quiet(caplog):
    caplog.set_level("ERROR", "activities.payout")


def run_all(first=0):
    for seed in [*SEEDS[first:], *SEEDS[:first]]:
        run_history(seed)


def test_the_promises_hold_through_every_kind_of_trouble():
    events, paid_by = set(), set()
    for world in map(run_history, SEEDS):
        events |= {type(event).__name__ for event in world.events}
        paid_by |= set(routes_paid(world))

    assert paid_by >= {"stripe", "paypal", "stripe + gift_card", "gift_card + paypal"}
    assert paid_by >= {"stripe as store_credit", "stripe as store_credit + gift_card as store_credit"}
    assert events >= {
        "ShopRefundsListed",
        "ShopTotalListed",
        "RefundRecalled",
        "DoubtAnswered",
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
        "ExternalRefundObserved",
        "DisputeObserved",
        "DiscrepancyRaised",
    }


@pytest.mark.parametrize("seed", [6, 7])
def test_a_seed_gives_the_same_history_again(seed):
    assert run_history(seed).events == run_history(seed).events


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
    look_up = provider_sync._leg_paid_by

    def by_reference_only(state, reading, seen):
        receipt = seen.receipt.model_copy(update={"leg_id": None})
        return look_up(state, reading, seen.model_copy(update={"receipt": receipt}))

    monkeypatch.setattr(provider_sync, "_leg_paid_by", by_reference_only)

    with pytest.raises(Broken, match=r"seed \d+: .*(not recorded on its leg|its money was released)"):
        run_all()


def test_it_fails_without_the_single_claim_rule(monkeypatch):
    record_answer = sending.record_answer

    def believing_any_refusal(state, refund_id, leg_id, answer, context):
        answer = Refusal(code=answer.code, final=True) if isinstance(answer, Refusal) else answer
        return record_answer(state, refund_id, leg_id, answer, context)

    monkeypatch.setattr(sending, "record_answer", believing_any_refusal)

    with pytest.raises(Broken, match=r"seed \d+: .*its money was released"):
        run_all(first=150)  # The earliest seed that shows it. Any in the batch will do.


def test_it_fails_if_a_400_from_the_shop_is_believed(monkeypatch):
    send = WebhookProvider.send

    def believing_a_400(provider, instruction):
        answer = send(provider, instruction)
        return Refusal(code=answer.code) if answer == NoAnswer(code="http_400") else answer

    monkeypatch.setattr(WebhookProvider, "send", believing_a_400)

    with pytest.raises(Broken, match=r"seed \d+: .*its money was released"):
        run_all(first=23)


def test_it_fails_if_the_receiver_ignores_the_key(monkeypatch):
    def paying_each_time(db, asked, now):
        return payout_receiver.pay(db, asked | {"key": f"key-{db.total_changes}"}, now) | {
            "key": asked["key"]
        }

    monkeypatch.setitem(payout_receiver.ANSWERS, "payout.send", paying_each_time)

    with pytest.raises(Broken, match=r"seed \d+: .*paid twice"):
        run_all(first=23)


def test_it_fails_if_a_reference_counts_across_methods(monkeypatch):
    monkeypatch.setattr(WebhookProvider, "traits", Traits(global_ids=True))

    with pytest.raises(Broken, match=r"seed \d+: .*the books have"):
        run_all(first=9)


def test_it_fails_if_an_export_is_never_taken_for_a_copy(monkeypatch):
    monkeypatch.setattr(books, "_overlap", lambda *_: Counter())

    with pytest.raises(Broken, match=r"seed \d+: .*counted twice"):
        run_all(first=9)


def test_a_retry_cannot_pay_a_leg_whose_approval_a_restore_lost(monkeypatch):
    # This seed comes to that case only without those readings, which draw on its randomness.
    monkeypatch.setattr(Payer, "_find_lost_answers", lambda *_: None)
    assert "approval_missing" in [
        getattr(event, "code", None) for event in run_history(44_813, with_endpoint=False).events
    ]

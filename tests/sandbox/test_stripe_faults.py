"""Idempotency keys, injected faults, and what of them survives a restart."""

from contextlib import closing, suppress

import pytest
import stripe

from refund_ledger.providers.stripe.simulator import Fault, Simulator
from refund_ledger.providers.stripe.simulator.in_process import InProcessClient

DAY = 24 * 3600


@pytest.fixture
def clock():
    return {"now": 0}


@pytest.fixture
def simulator(clock):
    simulator = Simulator(clock=lambda: clock["now"])
    simulator.add_payment("pi_1", 1000, "eur")
    return simulator


def api(simulator):
    return stripe.StripeClient("rk_test_1", http_client=InProcessClient(simulator)).v1


def send(simulator, key="k", amount=300, payment="pi_1"):
    """The refund, or the error that came instead."""
    try:
        return api(simulator).refunds.create(
            {"payment_intent": payment, "amount": amount}, {"idempotency_key": key}
        )
    except stripe.StripeError as error:
        return error


def replayed(outcome):
    headers = outcome.headers if isinstance(outcome, Exception) else outcome.last_response.headers
    return headers.get("idempotent-replayed") == "true"


def test_a_replay_is_the_old_snapshot(simulator):
    first = send(simulator)
    simulator.move_refund(first.id, "failed")
    second = send(simulator)

    assert (replayed(first), replayed(second)) == (False, True)
    assert second.to_dict() == first.to_dict()
    assert [each["status"] for each in simulator.refunds()] == ["failed"]


def test_a_key_is_tied_to_its_parameters(simulator):
    send(simulator)

    assert isinstance(send(simulator, amount=301), stripe.IdempotencyError)
    assert replayed(send(simulator))


def test_an_execution_error_is_stored_and_a_validation_error_is_not(simulator):
    assert send(simulator, amount=0).param == "amount"
    assert not replayed(send(simulator, amount=1001))
    simulator.add_payment("pi_1", 2000, "eur")

    again = send(simulator, amount=1001)
    assert (again.param, replayed(again), simulator.refunds()) == ("amount", True, [])


def test_a_key_pays_again_only_once_it_is_pruned(simulator, clock):
    send(simulator)
    clock["now"] = DAY - 1
    simulator.prune_keys()
    clock["now"] = DAY
    assert replayed(send(simulator))

    simulator.prune_keys()
    assert not replayed(send(simulator))
    assert len(simulator.refunds()) == 2


@pytest.mark.parametrize(
    ("fault", "error_class", "status", "code"),
    [
        (Fault.DROP_REQUEST, stripe.APIConnectionError, None, None),
        (Fault.KEY_IN_USE, stripe.APIError, 409, "idempotency_key_in_use"),
        (Fault.RATE_LIMIT, stripe.RateLimitError, 429, "rate_limit"),
        (Fault.LOCK_TIMEOUT, stripe.RateLimitError, 429, "lock_timeout"),
        (Fault.UNAUTHORIZED, stripe.AuthenticationError, 401, None),
        (Fault.APPROVAL_REQUIRED, stripe.InvalidRequestError, 400, "approval_required"),
        (Fault.REFUSE_UNSTORED, stripe.InvalidRequestError, 400, None),
    ],
)
def test_early_faults_store_nothing_and_hide_a_payment(simulator, fault, error_class, status, code):
    simulator.inject(fault)
    error = send(simulator)
    assert (type(error), error.http_status, error.error and error.error.code) == (error_class, status, code)
    assert ("Stripe-Rate-Limited-Reason" in error.headers) == (fault is Fault.RATE_LIMIT)
    assert simulator.refunds() == []
    assert not replayed(send(simulator))

    simulator.inject(fault)
    error = send(simulator)
    assert (type(error), replayed(error), len(simulator.refunds())) == (error_class, False, 1)


@pytest.mark.parametrize(
    ("fault", "status", "paid", "paid_later"),
    [(Fault.STORE_500, 500, 0, 1), (Fault.PAY_THEN_500, 500, 1, 0), (Fault.REFUSE, 400, 0, 0)],
)
def test_stored_errors_outlast_the_real_outcome(simulator, fault, status, paid, paid_later):
    simulator.inject(fault)
    assert (send(simulator).http_status, len(simulator.refunds())) == (status, paid)
    assert len(simulator.complete_stored_errors()) == paid_later
    assert simulator.complete_stored_errors() == []

    again = send(simulator)
    assert (again.http_status, replayed(again), len(simulator.refunds())) == (status, True, paid + paid_later)


def test_a_stored_500_completes_after_pruning_if_it_still_fits(simulator, clock):
    simulator.inject(Fault.STORE_500, Fault.STORE_500)
    send(simulator, "a", 600)
    send(simulator, "b", 500)
    clock["now"] = DAY
    simulator.prune_keys()

    [late] = simulator.complete_stored_errors()
    assert late["amount"] == 600
    simulator.move_refund(late["id"], "failed")
    assert simulator.complete_stored_errors() == []


def test_a_lost_reply_has_paid_and_its_replay_can_be_lost_too(simulator):
    simulator.inject(Fault.LOSE_REPLY, Fault.LOSE_REPLY)

    assert [type(send(simulator)) for _ in range(2)] == [stripe.APIConnectionError] * 2
    assert replayed(send(simulator)) and len(simulator.refunds()) == 1


@pytest.mark.parametrize("fault", [Fault.STORE_500, Fault.PAY_THEN_500, Fault.REFUSE, Fault.FAIL])
def test_execution_faults_do_not_override_a_replay(simulator, fault):
    first = send(simulator)
    simulator.inject(fault)

    assert send(simulator).to_dict() == first.to_dict()
    assert simulator.complete_stored_errors() == []
    assert send(simulator, "next").status == "succeeded"


def test_a_fault_waits_for_its_payment_under_either_name(simulator):
    charge = simulator.add_payment("pi_2", 1000, "eur")["latest_charge"]
    simulator.inject(Fault.FAIL, payment=charge)
    simulator.inject_on_reads(Fault.STORE_500, Fault.RATE_LIMIT, payment="pi_2")

    assert send(simulator, "a").status == "succeeded"
    failed = send(simulator, "b", payment="pi_2")
    assert failed.status == "failed"
    assert len(api(simulator).refunds.list({"payment_intent": "pi_1"})) == 1
    with pytest.raises(stripe.APIError):
        api(simulator).refunds.list({"charge": charge})
    with pytest.raises(stripe.RateLimitError):
        api(simulator).refunds.retrieve(failed.id)
    assert api(simulator).charges.retrieve(charge).amount_refunded == 0
    assert simulator.requests == {"POST": 2, "GET": 4}


def test_reads_take_only_read_faults(simulator):
    with pytest.raises(ValueError, match="A read can only"):
        simulator.inject_on_reads(Fault.PENDING)
    simulator.choose_fault = lambda method: Fault.KEY_IN_USE

    assert len(api(simulator).refunds.list()) == 0


def test_the_chooser_comes_after_the_queue_and_may_use_the_controls(simulator):
    def staff_get_there_first(method):
        simulator.refund_in_dashboard("pi_1", 700, {"before": method})

    simulator.choose_fault = staff_get_there_first
    simulator.inject(Fault.PENDING)

    assert send(simulator, "a").status == "pending"
    assert send(simulator, "b").code == "charge_already_refunded"
    assert simulator.refunds()[1]["metadata"] == {"before": "POST"}


def test_a_listener_can_read_the_refund_before_its_reply_is_lost(simulator):
    seen = []
    simulator.on_event = lambda event: seen.append((event["type"], len(api(simulator).refunds.list())))
    simulator.inject(Fault.LOSE_REPLY)
    send(simulator)

    assert seen == [("refund.created", 1), ("charge.refunded", 1)]


def test_a_listeners_error_does_not_pass_for_a_refusal(simulator):
    simulator.on_event = lambda event: simulator.refund_in_dashboard("pi_1", 5000)

    with pytest.raises(ValueError, match="more than"):
        send(simulator)


def test_restarts_change_nothing(tmp_path, clock):
    def inject_and_send(simulator, fault, key):
        simulator.inject(fault)
        return send(simulator, key, 100)

    def refused_batch(simulator):
        with suppress(ValueError):
            simulator.add_payments([{"reference": "pi_9", "amount": n, "currency": "eur"} for n in (1, -1)])

    steps = [
        lambda simulator: simulator.add_payment("pi_1", 1000, "eur"),
        lambda simulator: inject_and_send(simulator, Fault.STORE_500, "old"),
        lambda simulator: clock.update(now=DAY),
        lambda simulator: inject_and_send(simulator, Fault.PENDING, "new"),
        lambda simulator: simulator.prune_keys(),
        lambda simulator: simulator.complete_stored_errors(),
        lambda simulator: simulator.complete_stored_errors(),
        lambda simulator: simulator.move_refund(simulator.refunds()[0]["id"], "failed"),
        lambda simulator: [replayed(send(simulator, key, 100)) for key in ("old", "new")],
        refused_batch,
        lambda simulator: simulator.add_payment("pi_2", 1000, "eur", account="acct_1"),
        lambda simulator: simulator.warn_of_fraud("pi_2"),
        lambda simulator: simulator.open_dispute("pi_2"),
        lambda simulator: api(simulator).disputes.list({}, {"stripe_account": "acct_1"}),
        lambda simulator: api(simulator).events.list({"limit": 100}),
        lambda simulator: simulator.refunds("pi_1"),
    ]
    in_memory = Simulator(clock=lambda: clock["now"])
    for step in steps:
        with closing(Simulator(tmp_path / "stripe.db", lambda: clock["now"])) as restarted:
            assert str(step(restarted)) == str(step(in_memory))
    assert [each["status"] for each in in_memory.refunds()] == ["failed", "succeeded", "succeeded"]

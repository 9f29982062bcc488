"""Payments, refunds, disputes, lists and events, as the real SDK sees them."""

import subprocess
import sys

import pytest
import stripe

from refund_ledger.providers.stripe.simulator import Fault, Simulator
from refund_ledger.providers.stripe.simulator.in_process import InProcessClient


@pytest.fixture
def clock():
    return {"now": 1000}


@pytest.fixture
def simulator(clock):
    simulator = Simulator(clock=lambda: clock["now"])
    simulator.add_payment("pi_1", 1000, "EUR")
    return simulator


@pytest.fixture
def api(simulator):
    return stripe.StripeClient("sk_test_1", http_client=InProcessClient(simulator)).v1


def refusal(call, *arguments):
    with pytest.raises(stripe.InvalidRequestError) as raised:
        call(*arguments)
    return raised.value.http_status, raised.value.code, raised.value.param


def charge(api):
    return api.payment_intents.retrieve("pi_1", {"expand": ["latest_charge"]}).latest_charge


def event_types(api):
    return [event.type for event in api.events.list().auto_paging_iter()][::-1]


def test_a_refund_shows_on_its_charge(api):
    metadata = {"leg": "a&b=ü", "blank": ""}
    made = api.refunds.create(
        {"payment_intent": "pi_1", "amount": 300, "reason": "duplicate", "metadata": metadata}
    )

    assert (made.amount, made.currency, made.status, made.reason) == (300, "eur", "succeeded", "duplicate")
    assert made.metadata.to_dict() == {"leg": "a&b=ü"}
    assert made.balance_transaction.startswith("txn_") and not hasattr(made, "failure_reason")
    assert api.refunds.retrieve(made.id).to_dict() == made.to_dict()
    assert api.payment_intents.retrieve("pi_1").latest_charge == made.charge
    assert (charge(api).amount_refunded, charge(api).refunded) == (300, False)


def test_no_amount_refunds_what_is_left_of_the_capture(simulator, api):
    simulator.add_payment("py_1", 1000, "usd", captured=800)
    simulator.refund_in_dashboard("py_1", 100)

    assert refusal(api.refunds.create, {"charge": "py_1", "amount": 701}) == (400, None, "amount")
    assert api.refunds.create({"charge": "py_1"}).amount == 700
    assert api.charges.retrieve("py_1").refunded
    assert refusal(api.refunds.create, {"charge": "py_1"}) == (400, "charge_already_refunded", None)
    with pytest.raises(ValueError, match="already refunded"):
        simulator.refund_in_dashboard("py_1", 1)


def test_an_authorised_payment_is_refundable_once_captured(simulator, api):
    simulator.add_payment("pi_2", 500, "usd", captured=0)
    assert api.payment_intents.retrieve("pi_2").status == "requires_capture"
    assert refusal(api.refunds.create, {"payment_intent": "pi_2"}) == (400, None, None)

    simulator.add_payment("pi_2", 500, "usd", captured=400)
    assert api.refunds.create({"payment_intent": "pi_2"}).amount == 400


def test_adding_a_payment_again_keeps_its_refunds_and_their_currency(simulator, api):
    simulator.refund_in_dashboard("pi_1", 1000)
    simulator.add_payment("pi_1", 1500, "eur")

    assert (charge(api).amount, charge(api).amount_refunded, charge(api).refunded) == (1500, 1000, False)
    with pytest.raises(ValueError, match="cannot change"):
        simulator.add_payment("pi_1", 1500, "usd")


@pytest.mark.parametrize(("currency", "bad", "good"), [("isk", 150, 200), ("ugx", 10, 100), ("kwd", 15, 20)])
def test_some_currencies_move_in_steps(simulator, api, currency, bad, good):
    simulator.add_payment("ch_1", 1000, currency)

    assert refusal(api.refunds.create, {"charge": "ch_1", "amount": bad}) == (400, None, "amount")
    assert api.refunds.create({"charge": "ch_1", "amount": good}).amount == good


@pytest.mark.parametrize(
    ("params", "param"),
    [
        ({"amount": 0}, "amount"),
        ({"amount": "1.5"}, "amount"),
        ({"amount": ""}, "amount"),
        ({"reason": "bored"}, "reason"),
        ({"metadata": {"k" * 41: "v"}}, "metadata"),
        ({"metadata": {"k": "v" * 501}}, "metadata"),
        ({"metadata": {"a[b]": "v"}}, "metadata[a[b]]"),
        ({"idempotency_key": "belongs in the options"}, "idempotency_key"),
        ({"payment_intent": None}, None),
    ],
)
def test_invalid_parameters_pay_nothing(simulator, api, params, param):
    status, _, named = refusal(api.refunds.create, {"payment_intent": "pi_1"} | params)

    assert (status, named, simulator.refunds()) == (400, param, [])


def test_a_live_key_is_turned_away(simulator):
    api = stripe.StripeClient("sk_live_1", http_client=InProcessClient(simulator)).v1
    with pytest.raises(stripe.AuthenticationError):
        api.refunds.list()


def test_unknown_routes_are_not_found(api):
    assert refusal(api.customers.retrieve, "cus_1")[0] == 404
    assert refusal(api.refunds.cancel, "re_1")[0] == 404


def test_a_connected_account_has_its_own_objects_and_keys(simulator, api):
    simulator.add_payment("pi_2", 500, "usd", account="acct_1")
    connected = {"stripe_account": "acct_1"}
    assert refusal(api.payment_intents.retrieve, "pi_2") == (404, "resource_missing", "id")
    assert refusal(api.refunds.create, {"payment_intent": "pi_2"})[0] == 404
    assert refusal(api.refunds.list, {"payment_intent": "pi_1"}, connected)[0] == 404

    ours = api.refunds.create({"payment_intent": "pi_1"}, {"idempotency_key": "k"})
    theirs = api.refunds.create({"payment_intent": "pi_2"}, {"idempotency_key": "k", **connected})

    assert [each.id for each in api.refunds.list()] == [ours.id]
    assert [each.id for each in api.refunds.list({}, connected)] == [theirs.id]
    assert {event.account for event in api.events.list({}, connected)} == {"acct_1"}
    assert not any(hasattr(event, "account") for event in api.events.list())


def test_lists_page_from_the_newest(simulator, api):
    simulator.add_payment("ch_other", 1000, "eur")
    for amount in range(1, 21):
        simulator.refund_in_dashboard("pi_1", amount)
        simulator.refund_in_dashboard("ch_other", 1)

    first = api.refunds.list({"payment_intent": "pi_1"})
    assert (len(first), first.has_more, first.next_page().has_more) == (10, True, False)
    assert [each.amount for each in first.auto_paging_iter()] == list(range(20, 0, -1))
    assert len(api.refunds.list({"charge": "ch_other", "limit": 100})) == 20
    assert refusal(api.refunds.list, {"limit": 101})[2] == "limit"
    assert refusal(api.refunds.list, {"starting_after": "re_none"})[2] == "starting_after"


@pytest.mark.parametrize(
    ("created", "moments"),
    [({"gte": 2}, [3, 2]), ({"gt": 2}, [3]), ({"lt": 2}, [1]), ({"gt": 1, "lte": 2}, [2]), (3, [3])],
)
def test_lists_filter_by_time(simulator, api, clock, created, moments):
    for moment in (1, 2, 3):
        clock["now"] = moment
        simulator.refund_in_dashboard("pi_1", 1)

    assert [each.created for each in api.refunds.list({"created": created})] == moments
    assert [e.created for e in api.events.list({"created": created, "types": ["refund.created"]})] == moments


def test_a_refund_can_wait_succeed_and_still_come_back(simulator, api):
    simulator.inject(Fault.PENDING)
    made = api.refunds.create({"payment_intent": "pi_1"}, {"idempotency_key": "k"})
    assert (made.pending_reason, charge(api).amount_refunded) == ("processing", 1000)
    assert not hasattr(made.destination_details.card, "reference")

    simulator.move_refund(made.id, "succeeded")
    paid = api.refunds.retrieve(made.id)
    assert paid.destination_details.card.reference and not hasattr(paid, "pending_reason")

    simulator.move_refund(made.id, "failed", "declined")
    failed = api.refunds.retrieve(made.id)
    assert (failed.failure_reason, charge(api).amount_refunded) == ("declined", 0)
    assert failed.failure_balance_transaction != failed.balance_transaction
    assert event_types(api) == ["refund.created", "charge.refunded", *["refund.updated"] * 2, "refund.failed"]
    [created] = api.events.list({"types": ["refund.created"]})
    assert (created.data.object.status, created.request.idempotency_key) == ("pending", "k")


@pytest.mark.parametrize(
    ("fault", "allowed"),
    [
        (None, {"failed", "requires_action", "canceled"}),
        (Fault.PENDING, {"succeeded", "failed", "requires_action"}),
        (Fault.REQUIRES_ACTION, {"pending", "failed", "canceled"}),
        (Fault.FAIL, set()),
    ],
)
def test_only_documented_moves_are_possible(simulator, api, fault, allowed):
    simulator.choose_fault = lambda method: fault
    for status in ("pending", "requires_action", "succeeded", "failed", "canceled", "lost"):
        made = api.refunds.create({"payment_intent": "pi_1", "amount": 1})
        if status in allowed:
            assert simulator.move_refund(made.id, status)["status"] == status
        else:
            with pytest.raises(ValueError, match="cannot go"):
                simulator.move_refund(made.id, status)


@pytest.mark.parametrize("status", ["needs_response", "appeal_under_review", "lost", "prevented"])
def test_a_chargeback_blocks_refunds_until_it_is_won(simulator, api, status):
    dispute = simulator.open_dispute("pi_1", status=status)
    [listed] = api.disputes.list({"payment_intent": "pi_1"})
    assert (listed.amount, listed.status, listed.is_charge_refundable) == (1000, status, False)
    assert refusal(api.refunds.create, {"payment_intent": "pi_1"})[1] == "charge_disputed"

    simulator.move_dispute(dispute["id"], "won")
    changes = ["created", "funds_withdrawn", "closed", "funds_reinstated"]
    assert event_types(api) == [f"charge.dispute.{change}" for change in changes]
    assert api.refunds.create({"payment_intent": "pi_1"}).amount == 1000


def test_an_old_partial_capture_makes_a_refund_that_only_its_category_tells_apart(simulator, api):
    simulator.add_payment("pi_1", 1000, "eur", captured=0)
    simulator.capture("pi_1", 600, refund_the_rest=True)
    assert (charge(api).amount_captured, charge(api).amount_refunded) == (600, 400)

    assert api.refunds.create({"payment_intent": "pi_1"}).amount == 600

    listed = api.refunds.list({"expand": ["data.balance_transaction"]})
    assert [(each.reason, each.balance_transaction.reporting_category) for each in listed] == [
        (None, "refund"),
        (None, "partial_capture_reversal"),
    ]
    assert '"-4.00","partial_capture_reversal"' in simulator.balance_report()
    with pytest.raises(ValueError, match="no authorisation"):
        simulator.capture("pi_1", 400)


def test_a_failed_debit_keeps_its_captured_amount_and_cannot_be_refunded(simulator, api):
    simulator.move_charge("pi_1", "failed")

    assert (charge(api).amount_captured, charge(api).paid) == (1000, False)
    assert event_types(api) == ["charge.failed"]
    assert refusal(api.refunds.create, {"payment_intent": "pi_1"})[1] == "charge_not_refundable"


def test_an_inquiry_does_not_block_refunds(simulator, api):
    simulator.open_dispute("pi_1", 400, "warning_needs_response")

    assert charge(api).disputed and event_types(api) == ["charge.dispute.created"]
    assert api.refunds.create({"payment_intent": "pi_1"}).amount == 1000


def test_a_fraud_warning_is_actionable_until_the_charge_is_fully_refunded(simulator, api):
    def actionable():
        return [each.actionable for each in api.radar.early_fraud_warnings.list({"charge": charge(api).id})]

    simulator.warn_of_fraud("pi_1")
    simulator.refund_in_dashboard("pi_1", 999)
    assert actionable() == [True]

    simulator.refund_in_dashboard("pi_1", 1)
    assert actionable() == [False]
    assert event_types(api).count("radar.early_fraud_warning.updated") == 1


def test_changing_a_returned_object_leaves_the_state_alone(simulator):
    simulator.refund_in_dashboard("pi_1", 1, {"by": "staff"})["metadata"].clear()

    assert simulator.refunds("pi_1")[0]["metadata"] == {"by": "staff"}


def test_the_package_loads_without_the_sdk():
    script = "import sys, refund_ledger.sandbox.stripe; print({'stripe', 'fastapi'} & set(sys.modules))"

    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"

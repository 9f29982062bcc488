"""The same charge-based cases on our simulator and on stripe-stateful-mock, which other people wrote.

Usage: make cross-check
"""

import subprocess
import uuid
from datetime import timedelta

import pytest

from ledger.domain.orders.order import Payment
from ledger.domain.orders.provider import RefundRequest
from refund_ledger.providers.stripe.gateway import StripeProvider, stripe_client
from refund_ledger.providers.stripe.simulator import Simulator, serve
from tests.support.waiting import until

# Its own launcher listens on every interface.
LAUNCH = """
const server = require("stripe-stateful-mock").createExpressApp()
    .listen(0, "127.0.0.1", () => console.log(server.address().port));
"""


class Side:
    """One stand-in, seen through the ledger's own provider."""

    def __init__(self, url, make_charge):
        self.client = stripe_client("sk_test_1", url, timedelta(seconds=5))
        self.provider = StripeProvider(self.client)
        self._make_charge = make_charge

    def charge(self, amount=1000, currency="usd", disputed=False):
        self.reference, self.currency = self._make_charge(self, amount, currency, disputed), currency.upper()

    def send(self, amount, leg="1"):
        instruction = RefundRequest(
            key=f"{self.reference}-{leg}",
            payment=self.reference,
            amount=amount,
            currency=self.currency,
            ledger_id="ledger_1",
            order_id="1001",
            refund_id="rf_1",
            leg_id=leg,
        )
        answer = self.provider.send(instruction)
        return type(answer).__name__, answer.model_dump(
            include={"amount", "status", "leg_id", "code", "final"}
        )

    def read(self):
        reading = self.provider.read(Payment(provider="stripe", reference=self.reference, captured=0), False)
        refunds = sorted((each.leg_id, each.amount, each.status) for each in reading.refunds)
        return reading.currency, reading.captured, refunds


@pytest.fixture(scope="module")
def theirs():
    def make_charge(side, amount, currency, disputed):
        source = "tok_createDispute" if disputed else "tok_visa"
        charge = side.client.v1.charges.create({"amount": amount, "currency": currency, "source": source})
        until(lambda: not disputed or side.client.v1.charges.retrieve(charge.id).to_dict().get("dispute"))
        return charge.id

    with subprocess.Popen(["node", "-e", LAUNCH], stdout=subprocess.PIPE, text=True) as server:
        yield Side(f"http://127.0.0.1:{int(server.stdout.readline())}", make_charge)
        server.terminate()


@pytest.fixture(scope="module")
def ours():
    def make_charge(side, amount, currency, disputed):
        reference = f"ch_{uuid.uuid4().hex}"
        simulator.add_payment(reference, amount, currency)
        if disputed:
            simulator.open_dispute(reference)
        return reference

    simulator = Simulator()
    with serve(simulator) as url:
        yield Side(url, make_charge)


def a_partial_refund(side):
    side.charge()
    return side.send(300), side.read()


def partial_refunds_up_to_the_total_and_one_more(side):
    side.charge()
    return side.send(300), side.send(700, "2"), side.send(1, "3"), side.read()


def the_same_key_twice(side):
    side.charge()
    return side.send(300), side.send(300), side.read()


def the_same_key_with_another_amount(side):
    side.charge()
    return side.send(300), side.send(400), side.read()


def more_than_is_left_twice(side):
    side.charge()
    return side.send(600), side.send(600, "2"), side.send(600, "2"), side.read()


def a_disputed_charge(side):
    side.charge(disputed=True)
    return side.send(300)


def a_currency_with_no_decimals(side):
    side.charge(9899, "jpy")
    return side.send(9899), side.read()


def more_than_a_page_of_refunds(side):
    side.charge()
    return [side.send(1, str(leg)) for leg in range(105)], side.read()


def an_unknown_charge(side):
    side.reference, side.currency = "ch_unknown", "USD"
    return side.send(300), side.read()


@pytest.mark.parametrize(
    "case",
    [
        a_partial_refund,
        partial_refunds_up_to_the_total_and_one_more,
        the_same_key_twice,
        the_same_key_with_another_amount,
        more_than_is_left_twice,
        a_disputed_charge,
        a_currency_with_no_decimals,
        more_than_a_page_of_refunds,
        an_unknown_charge,
    ],
)
def test_both_agree(case, ours, theirs):
    assert case(ours) == case(theirs)

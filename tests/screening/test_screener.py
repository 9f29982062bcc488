"""What the ledger does with a model's answer, or without one. The model here is a script."""

import json
import threading

import pytest

from ledger.services import Ledger
from ledger.services.screener import Screener
from tests.support.documents import POLICY, proposal
from tests.tools.conftest import Chat


class Scripted:
    version = "v1"

    def __init__(self, shop):
        self.shop, self.released, self.open_transactions = shop, threading.Event(), []

    def signals(self, text):
        busy = (
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state ~ 'idle in'"
        )
        with self.shop.ledger.store.connection() as connection:
            self.open_transactions.append(connection.execute(busy).fetchone()[0])
        if "throw" in text:
            raise RuntimeError(text)
        if "hang" in text:
            self.released.wait()
        return tuple(signal for word, signal in (("glows", "safety"), ("beak", "legal")) if word in text)

    def claims(self, clauses):
        self.signals(" ".join(clauses))
        return {clause: "paid" for clause in clauses if "wired" in clause}


@pytest.fixture
def model(shop):
    shop.add_order()
    scripted = Scripted(shop)
    shop.ledger = Ledger(shop.ledger.store, screener=Screener(lambda: scripted, seconds=30))
    yield scripted
    scripted.released.set()


def request_of(shop, refund_id):
    return shop.ledger.refunds.get(refund_id).refund.request


@pytest.mark.parametrize(
    ("words", "tier", "found"),
    [
        ({"customer_message": "It is chipped"}, "auto", ()),
        ({"customer_message": "It glows"}, "review", ("safety",)),
        ({"customer_message": "I will sue you"}, "review", ()),
        ({"summary": "It glows"}, "auto", ()),
        ({"summary": "Wants us up before the beak"}, "review", ("legal",)),
    ],
)
def test_the_model_adds_to_the_lists_and_the_decision_records_it(shop, model, words, tier, found):
    verdict = shop.propose(proposal(**words))

    recorded = request_of(shop, verdict.refund_id).screening_model
    assert (verdict.tier, recorded.version, recorded.signals) == (tier, "v1", found)
    assert set(model.open_transactions) == {0}


def test_what_was_found_in_a_quote_holds_when_it_is_confirmed(shop, model):
    inquiry = proposal(customer_message="It glows")
    del inquiry["request_id"]
    quote = shop.ledger.intake.quote(json.dumps(inquiry))

    verdict = shop.propose({"quote_id": quote.quote_id, "customer_id": "ann"})

    assert (verdict.tier, verdict.reasons) == ("review", ["needs_person"])


def test_an_alarm_calls_a_person_and_never_counts_against_the_customer(shop, model):
    shop.ledger.admin.publish(POLICY + "[customers]\nmax_failed_proposals = 1")
    chat = Chat(shop)

    heard, result = chat.hears("It glows"), chat.ask(customer_message="See you before the beak")

    assert heard.signals == ("safety",) and result["case_id"] == heard.case_id is not None
    assert shop.ledger.refunds.get(result["refund_id"]).verdict.tier == "review"
    with shop.ledger.store.read() as transaction:
        customer = transaction.customer("ann")
    assert (customer.strikes, customer.flagged) == ((), False)


@pytest.mark.parametrize("failure", ["throw", "hang", "missing"])
def test_without_an_answer_a_request_is_reviewed_and_a_reply_is_not_passed(shop, model, failure, caplog):
    def load():
        if failure == "missing":
            raise FileNotFoundError
        return model

    shop.ledger = Ledger(shop.ledger.store, screener=Screener(load, seconds=0.05))
    chat, words = Chat(shop), f"{failure}, says Ann"

    verdict, heard = shop.propose(proposal(customer_message=words)), chat.hears(words)

    assert (verdict.tier, request_of(shop, verdict.refund_id).signals) == ("review", ("screening_failed",))
    assert (heard.signals, heard.case_id) == (("screening_failed",), None)
    assert chat.flags(words) == ["unchecked"]
    assert "gave no answer" in caplog.text and "Ann" not in caplog.text


def test_a_claim_that_only_the_model_finds_is_held_to_the_ledger(shop, model):
    chat = Chat(shop)
    assert chat.flags("Hello. We wired it over.") == ["promise"]
    assert chat.flags("I have refunded you.") == ["promise"]

    shop.pay(shop.ledger.refunds.get(chat.ask()["refund_id"]).verdict)

    assert chat.flags("Hello. We wired it over.") == []

import re
from dataclasses import replace
from typing import get_args

import pytest

from ledger.domain.decisions.check_input import History
from ledger.domain.decisions.checks.eligibility import POLICY_CHECKS
from ledger.domain.order_stream.customer_messages import blocked_message, verdict_of
from ledger.domain.order_stream.refund import Finding, Stage
from ledger.domain.policy.messages import Wording
from tests.domain.harness import Shop
from tests.domain.samples import order

TELLING = re.compile(r"fraud|flag|suspect|strike|risk|threshold|budget|\d", re.IGNORECASE)


@pytest.mark.parametrize("ask", [Shop.propose, Shop.quote])
def test_a_flag_reads_like_any_case_that_needs_a_person(ask):
    flagged = Shop(customers={"max_failed_proposals": 1})
    flagged.propose(amount=9999)
    suspect, assisted = Shop(order(fraud_signal=True)), Shop(damaged={"position": "assisted"})
    (message,) = {ask(shop).message for shop in (flagged, suspect, assisted)}
    assert not TELLING.search(message)


@pytest.mark.parametrize("ask", [Shop.propose, Shop.quote])
def test_a_review_reads_the_same_whatever_caused_it(ask):
    risky = Shop(limits={"USD": {"auto": "12.34", "daily_auto": "56.78"}})
    risky.history = History(recent_auto_refunds=9, auto_today=5678)
    risky.read(fraud_warning=True)
    message = ask(risky, customer_message="I will call my bank").message
    assert message == ask(Shop(), reason="checked").message
    assert not TELLING.search(message.replace("$21.60", ""))


@pytest.mark.parametrize("code", [check.__name__ for check in POLICY_CHECKS])
def test_a_policy_block_offers_a_person_and_keeps_the_staffs_detail_back(code):
    message = blocked_message(Finding(code=code, kind="policy", detail="For staff."), Wording())
    assert "member of our team" in message
    # What evidence to send is the one detail that the customer needs.
    assert ("For staff." in message) == (code == "evidence_missing")


def test_a_hard_block_says_the_maximum_and_offers_no_exception():
    assert Shop().propose(amount=9999).message == "The most that we can refund for this is $21.60."


@pytest.mark.parametrize("stage", [stage for stage in get_args(Stage) if stage != "blocked"])
def test_nothing_is_called_sent_before_it_is(stage):
    shop = Shop()
    shop.propose()
    state = replace(shop.state, refunds={shop.refund_id: replace(shop.refund, stage=stage)})
    assert "sent" not in verdict_of(state, shop.refund_id).message


def test_a_providers_reason_for_a_failure_is_not_passed_on():
    shop = Shop()
    shop.propose()
    shop.pay()
    shop.read(shop.receipt("failed", status_reason="lost_or_stolen_card"))
    assert "stolen" not in shop.verdict.message

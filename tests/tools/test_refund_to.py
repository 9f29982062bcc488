import pytest

from tests.support.documents import POLICY, proposal


@pytest.fixture(autouse=True)
def credit_allowed(shop):
    shop.ledger.admin.publish(POLICY.replace("window_days = 30", 'refund_to = ["store_credit", "gift_card"]'))


def test_a_model_can_choose_only_a_method_that_the_host_vouched_for(chat):
    chat.session = chat.session.model_copy(update={"refund_to": ("store_credit", "paypal")})
    assert chat("get_order_status", order_id="1001")["refund_methods"] == {"damaged": ["store_credit"]}
    for method in ("gift_card", "paypal"):
        assert chat.ask(refund_to=method)["error"] == "refund_to_not_allowed"
    assert "as store credit" in chat.ask(refund_to="store_credit")["message"]


def test_a_session_on_temporal_limits_the_methods_too(shop, chat, cli):
    shop.key("host")
    mint = ["session", "mint", "--as", "host", "--customer", "ann", "--json", "--refund-to"]
    token = cli(*mint, "gift_card").json["token"]
    refused = shop.propose(proposal(request_id="one", refund_to="store_credit", session=token))
    assert refused.reasons == ["refund_to_not_allowed"]
    assert shop.propose(proposal(request_id="two", refund_to="gift_card", session=token)).tier == "auto"


def test_the_journal_keeps_store_credit_apart_from_cash(shop, chat, cli):
    verdict = shop.propose(proposal(refund_to="store_credit"))
    shop.pay(verdict)
    assert [payout.method for payout in shop.ledger.refunds.manual_payouts()] == ["store_credit"]
    shop.command(verdict, "record_payout", reference="credit-1")
    journal = cli("journal").out
    assert "liabilities:customer credit:store_credit" in journal
    assert ("assets" in journal, shop.at_stripe()) == (False, [])

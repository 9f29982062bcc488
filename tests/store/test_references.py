"""One payout that a person records settles one refund, whichever order it is on."""

from concurrent.futures import ThreadPoolExecutor

from ledger.store.transaction import Transaction
from tests.support.documents import gift_card, proposal
from tests.support.waiting import until


def awaiting_payout(shop, order_id, provider="gift_card"):
    shop.add_order(order_id, order_id, payments=[gift_card(10_000) | {"provider": provider}])
    return shop.pay(shop.propose(proposal(order_id=order_id, customer_id=order_id)))


def record(shop, verdict, reference="wire-7"):
    return shop.command(verdict, "record_payout", reference=reference)


def test_a_reference_of_another_order_is_refused(shop):
    first, second = (awaiting_payout(shop, order_id) for order_id in "12")

    assert [record(shop, first), record(shop, second)] == [None, "reference_taken"]
    assert shop.events("order:2")[-1] == "CommandRefused"
    assert shop.command(second, "resolve", outcome="paid", reference="wire-7") == "reference_taken"
    assert record(shop, second, "wire-8") is None


def test_two_methods_may_each_have_a_payout_1(shop):
    verdicts = awaiting_payout(shop, "1"), awaiting_payout(shop, "2", "paypal")

    assert [record(shop, verdict, "1") for verdict in verdicts] == [None, None]


def test_taking_back_a_record_on_the_wrong_order_frees_its_reference(shop):
    wrong, right = (awaiting_payout(shop, order_id) for order_id in "12")
    record(shop, wrong)

    assert [shop.command(wrong, "reverse"), record(shop, right)] == [None, None]


def test_of_two_at_once_the_second_waits_for_the_first_and_is_refused(shop, monkeypatch):
    verdicts = [awaiting_payout(shop, order_id) for order_id in "12"]
    shop.key()
    save_order = Transaction.save_order
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'advisory' AND datname = current_database()"

    def save_once_the_other_waits(transaction, before, events):
        if len(events) > 1:
            until(lambda: shop.sql(waiting))
        return save_order(transaction, before, events)

    monkeypatch.setattr(Transaction, "save_order", save_once_the_other_waits)
    with ThreadPoolExecutor(2) as threads:
        refusals = set(threads.map(lambda verdict: record(shop, verdict), verdicts))

    assert refusals == {None, "reference_taken"}

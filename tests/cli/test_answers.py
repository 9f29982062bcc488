"""Looking at refunds made elsewhere on the command line, and answering for them."""

import re
import shlex

import pytest

from refund_ledger.client import Refused
from refund_ledger.providers.stripe.simulator import Fault
from tests.support.documents import goodwill, order, proposal
from tests.support.waiting import until


@pytest.fixture
def shop_lists(shop, cli, write, worker):
    """Records the order. The function imports a later version of it, with these refunds."""
    shop.add_order()
    shop.key(), shop.key("reviewer")
    recorded = order() | shop.ledger.orders.get("1001").order.model_dump(mode="json")

    def record(*refunds):
        assert cli("orders", "import", write("order.json", recorded | {"refunds": refunds})).code == 0

    return record


def figures(cli):
    balance = cli("orders", "records", "1001", "--json").json["balance"]
    return balance["refunded"], balance["in_doubt"]


def test_a_doubt_is_shown_answered_and_corrected(shop, cli, shop_lists):
    [leg] = shop.pay(shop.propose(proposal("a"))).legs
    shop_lists({"reference": "it's 9", "amount": 3000, "items": [{"line_id": "a", "quantity": 1}]})
    refund_id = shop.propose(proposal("b")).refund_id
    approve = ("review", "approve", refund_id, "--as", "reviewer")

    shown = cli("review", "show", refund_id).out
    assert f"review show {refund_id}" in cli("status", refund_id).out
    assert "refunded $30.00, in doubt $30.00" in shown and leg.reference in shown and "1 x a" in shown
    assert "First say whether" in cli(*approve).err
    assert "First say whether" in cli(*approve, "--seen", re.search(r"--seen (\d+)", shown)[1]).err

    printed = [shlex.split(line) for line in re.findall(r"refund-ledger (review answer .*) NAME", shown)]
    commands = {command[4]: command for command in printed}
    assert "may not use" in cli(*commands["same"], "reviewer").err
    for answer, refunded in [("separate", 6000), ("never_paid", 3000), ("same", 3000)]:
        assert cli(*commands[answer], "admin", "--note", "Asked support").code == 0
        assert figures(cli) == (refunded, 0)

    [entry] = cli("review", "show", refund_id, "--json").json["records"]["shop_list"]
    assert (entry["linked_to"], entry["must_answer"]) == ([leg.leg_id], False)
    assert [(each["by"], each["answer"]) for each in entry["answers"]] == [("admin", "same")]
    assert cli(*approve).code == 0
    assert until(lambda: sorted(shop.at_stripe()) == [3000, 7000])


def test_an_approval_or_a_token_from_before_the_news_is_refused(shop, cli, client, shop_lists):
    verdict = shop.propose(proposal("b"))
    seen = cli("review", "show", verdict.refund_id, "--json").json["records"]["revision"]
    token = cli("review", "sign", verdict.refund_id, "--as", "admin", "--seen", seen).out.strip()
    shop_lists({"reference": "9", "amount": 3000, "items": [{"line_id": "a", "quantity": 1}]})

    run = cli("review", "approve", verdict.refund_id, "--as", "admin", "--seen", seen)

    assert (run.code, "There is news" in run.err) == (1, True)
    with pytest.raises(Refused, match="There is news"):
        client.decide(verdict, token)
    with pytest.raises(Refused, match="There is news"):
        client.approve(verdict, shop.key(), seen=seen)
    assert cli("review", "approve", verdict.refund_id, "--as", "admin", "--seen", seen + 1).code == 0


def test_a_retry_asks_whether_a_later_refund_made_up_for_it(shop, cli, shop_lists):
    shop.stripe.inject(Fault.FAIL)
    failed = shop.pay(shop.propose(proposal("a"))).refund_id
    later = shop.propose(proposal("b"))
    shop.command(later, "approve")
    shop.pay(later)
    retry = ("refunds", "retry", failed, "--as", "admin")

    assert later.refund_id in cli(*retry).err
    assert f"Answer these first:\n  {later.refund_id} ($70.00)" in cli("review", "show", failed).out
    run = cli("review", "answer", failed, later.refund_id, "paid_refund", "--as", "admin")

    assert "failed, paid another way" in run.out and "paid another way" in cli(*retry).err
    assert shop.at_stripe() == [7000]


def test_an_entry_that_was_never_paid_stops_blocking_until_its_amount_changes(shop, cli, shop_lists):
    entry = {"reference": "9", "amount": 10_000}
    shop_lists(entry)
    blocked = shop.propose(proposal("a"))
    answer = ("review", "answer", blocked.refund_id, "--as", "admin")
    assert blocked.status == "blocked"

    assert "has no record" in cli(*answer, "shop:8", "never_paid").err
    assert cli(*answer, "shop:9", "maybe").code == 2
    assert cli(*answer, "shop:9", "separate", "--same-as", "x").code == 2
    assert cli(*answer, "shop:9", "never_paid").code == 0
    assert figures(cli) == (0, 0)

    shop_lists(entry | {"amount": 9000})
    assert figures(cli) == (9000, 0) and "no longer counts" in cli("orders", "records", "1001").out
    assert cli("orders", "records", "none").code == 2


def test_links_say_why_and_a_prevented_dispute_is_settled(shop, cli, shop_lists):
    first, second = shop.pay(shop.propose(goodwill(1000))), shop.propose(goodwill(500))
    shop.command(second, "approve")
    shop.pay(second)
    shop_lists(
        {"reference": "1", "amount": 1000, "provider_reference": first.legs[0].reference},
        {"reference": "2", "amount": 500, "ledger_refund_id": second.refund_id},
    )
    dispute = shop.stripe.open_dispute("pi_1001", 2000)["id"]
    shop.stripe.move_dispute(dispute, "prevented")
    shop.catch_up()

    shown = cli("review", "show", first.refund_id).out
    assert "because it has that payment's reference" in shown and "because it names that" in shown
    command = re.search(r"The customer got the money:\s+refund-ledger (.*) NAME", shown)[1]
    assert cli(*shlex.split(command), "admin").code == 0
    assert shop.balance().lost == 2000

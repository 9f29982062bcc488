"""Rules, fees, replacements, shipments and dates for payment, in the console and on the command line."""

import html
import json
import re

import pytest

from ledger.services.queues import PAGE
from refund_ledger.providers.stripe.simulator import Fault
from tests.console.test_queues import follow
from tests.console.visitors import asked, listed
from tests.domain.samples import items
from tests.support.documents import POLICY, card
from tests.support.waiting import until

RULES = """
[[rules]]
name = "Lamps carry a <fee>"
when = {reason = ["unwanted"], sku = ["LAMP"]}
set = {restocking_percent = 10}

[[rules]]
name = "Keep the mug"
when = {sku = ["MUG"]}
set = {return_required = false, refund_to = ["replacement"]}

[[rules]]
name = "Germans are paid in a fortnight"
when = {order_tag = ["de"]}
set = {pay_within_days = 14}
"""
MUG = {"line_id": "a", "quantity": 1, "sku": "MUG", "source_id": "7", "name": "Mug"}
LAMP = {"line_id": "b", "quantity": 1, "sku": "LAMP", "name": "Lamp", "unit_price": 7000}
GOODS = {"lines": [MUG | {"unit_price": 3000}, LAMP]}


@pytest.fixture
def shop(shop):
    shop.ledger.admin.publish(POLICY + RULES)
    return shop


def text_of(response):
    assert response.status_code == 200
    return " ".join(html.unescape(re.sub("<.*?>", " ", response.text)).split())


def notices(shop, kind):
    bodies = (json.loads(body) for (body,) in shop.sql("SELECT body FROM ledger.notifications"))
    return [body["data"] for body in bodies if body["type"] == kind]


def test_a_review_shows_its_rules_and_fees_and_receives_only_what_must_come_back(working_site, shop, cli):
    verdict, admin = asked(shop, lines="ab", order=GOODS, reason="unwanted"), working_site.sign_in()
    path = f"/refunds/{verdict.refund_id}"

    for shown in (text_of(admin.get(path)), cli("review", "show", verdict.refund_id).out):
        for words in ("Lamps carry a <fee>", "Keep the mug", "$7.00 for restocking", "1 x Lamp (LAMP)"):
            assert words in shown
    assert len(cli("review", "show", verdict.refund_id, "--json").json["terms"]["rules"]) == 2

    shop.command(verdict, "approve")
    assert re.findall(r"Units of (\w+) received", text_of(admin.get(path))) == ["Lamp"]
    assert "You received 1 x Lamp" in admin.decide(verdict, "receive", **{"units-0": "1"})
    until(lambda: shop.now(verdict).status == "succeeded")
    assert "Lamp 0 of 1 $70.00 $0.00 $63.00 $7.00 $0.00" in text_of(admin.get(path))


def test_a_replacement_says_what_to_send(site, shop, cli):
    verdict, admin = asked(shop, lines="a", order=GOODS, refund_to="replacement"), site.sign_in()
    shop.pay(verdict)

    mug = MUG | {"unsent": 0, "returned": 0, "partial": False}
    assert notices(shop, "refund.needs_person")[0]["items"] == [mug]
    [payout] = cli("payouts", "list", "--json").json
    assert (payout["action"], payout["items"]) == ("send", [mug])
    assert "send 1 x Mug (MUG)" in cli("payouts", "list").out
    assert "Send 1 x Mug (MUG)" in text_of(admin.get("/queues/payout"))
    page = text_of(admin.get(f"/refunds/{verdict.refund_id}"))
    assert "send 1 x Mug (MUG)" in page and "Record it as sent" in page and "asked to pay" not in page

    assert shop.command(verdict, "record_payout", reference="1001-R") is None
    assert "Refunded Replaced Left Mug 0 of 1 $30.00 $0.00 $0.00 $30.00" in text_of(
        admin.get("/order?id=1001")
    )
    assert (cli("journal", "--json").out, shop.sql("SELECT * FROM ledger.transfers")) == ("", [])


def test_each_line_shows_its_parcels_and_removed_units(site, shop, cli):
    parcel = {"items": items(a=1), "status": "delivered", "delivered_at": "2020-01-03T00:00:00Z"}
    lines = [MUG | {"unit_price": 5000, "quantity": 3, "removed": 1}]
    shop.add_order(lines=lines, shipments=[parcel], placed_at="2020-01-01T00:00:00Z")

    for shown in (text_of(site.sign_in().get("/order?id=1001")), cli("orders", "records", "1001").out):
        assert "1 delivered on 2020-01-03, 1 not sent yet, 1 removed from the order" in shown


def test_a_part_with_no_price_asks_for_its_worth(working_site, shop, cli):
    bundle = {"lines": [MUG | {"unit_price": 0, "part_of": "b"}, LAMP], "payments": [card("pi_1", 7000)]}
    verdict, admin = asked(shop, lines="a", order=bundle), working_site.sign_in()

    page = text_of(admin.get(f"/refunds/{verdict.refund_id}"))
    assert "What it is worth in USD, up to $70.00" in page and "Approve $70.00" not in page
    assert "Name a sum up to $70.00" in cli("status", verdict.refund_id).out
    assert "You approved $12.00" in admin.decide(verdict, "approve", amount="12.00", less="yes")
    assert shop.now(verdict).amount == 1200


def test_what_is_due_soon_comes_first_on_every_page(site, shop, cli):
    others = [asked(shop, str(number)).refund_id for number in range(PAGE)]
    due = [asked(shop, name, order={"tags": ["de"]}).refund_id for name in "xy"]
    shop.clock.skip(days=12)
    for refund_id in due:
        shop.ledger.refunds.advance(refund_id)
    pay_by = shop.ledger.refunds.get(due[0]).refund.terms.pay_by
    admin = site.sign_in()

    queue = admin.get("/queues/review")
    assert listed(queue) + listed(follow(admin, queue, "Next page")) == due + others
    assert listed(admin.get(f"/queues/review?after={due[1]}")) == others
    assert f"due by {pay_by.day} {pay_by:%b %Y}" in text_of(queue)
    assert f"is due by {pay_by:%Y-%m-%d}" in text_of(admin.get(f"/refunds/{due[0]}"))
    for command in (["review", "list"], ["refunds", "list", "--queue", "review"]):
        assert [row["refund_id"] for row in cli(*command, "--json").json] == due + others
        assert f"{pay_by:%Y-%m-%d %H:%M} (due soon)" in cli(*command).out


def test_an_owed_refund_is_announced_once_when_its_date_nears(site, shop):
    owed = []
    for name, tags in (("old", []), ("due", ["de"])):
        verdict = asked(shop, name, "a", order={"tags": tags})
        shop.stripe.inject(Fault.REFUSE)
        owed.append(shop.pay(verdict).refund_id)

    for days, announced in ((10, []), (2, owed[1:]), (1, owed[1:])):
        shop.clock.skip(days=days)
        shop.ledger.refunds.announce_owed_that_are_due()
        assert [each["refund_id"] for each in notices(shop, "refund.due_soon")] == announced
    assert listed(site.sign_in().get("/queues/trouble")) == owed[::-1]

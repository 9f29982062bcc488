"""A bridge ends at the provider's own total, which these tests sum from the simulator's records."""

import csv
import json
import random
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

from refund_ledger.providers.stripe.simulator import Fault
from tests.finance.test_reconcile import WITH_IDS, paid, planted, sync, tidy  # noqa: F401


def listed_by_stripe(shop, month):
    return sum(
        refund["amount"]
        for refund in shop.stripe.refunds()
        if f"{datetime.fromtimestamp(refund['created'], UTC):%Y-%m}" == month
        and refund["status"] not in ("failed", "canceled")
    )


def reported_by_stripe(report, month):
    rows = csv.DictReader(report.splitlines())
    return -sum(int(Decimal(row["gross"]) * 100) for row in rows if row["created"].startswith(month))


def bridges(cli, month, *options):
    [stripe] = json.loads(cli("reconcile", "--month", month, "--json", *options).out)["reconciled"]
    return {bridge["currency"]: bridge for bridge in stripe["bridges"]}


def causes(bridge):
    return {
        cause: [(record["order_id"], record["amount"]) for record in step["records"]]
        for cause, step in bridge["causes"].items()
    }


def test_each_difference_has_its_cause_and_its_records(shop, planted, cli, write, go_to):  # noqa: F811
    go_to("2025-01-20T12:00:00")
    paid(shop, "pending", 2700, Fault.PENDING)
    shop.stripe.open_dispute("pi_plain", 4500, "lost")
    sync(shop, "plain")
    go_to("2025-02-05T14:00:00")
    assert "Stripe: not reconciled" in cli("bridge", "2025-01").out

    january = bridges(cli, "2025-01")["USD"]

    assert (january["at_provider"], january["unexplained"]) == (listed_by_stripe(shop, "2025-01"), 0)
    assert (january["made_elsewhere"]["amount"], january["disputes"]["amount"]) == (140, 4500)
    assert causes(january) == {
        "disputes": [("plain", -4500)],
        "pending": [("pending", 2700)],
        "booked_in_another_month": [("timing", 2600)],
        "failed_in_another_month": [("december", 1100)],
        "missing_in_ledger": [(None, 2200)],
        "missing_at_provider": [("missing_at_stripe", -2100)],
        "different_amount": [("different_amount", 1)],
        "different_status": [("different_status", -2400)],
        "duplicate": [(None, 2500)],
    }
    linked = {record["exception_id"] for step in january["causes"].values() for record in step["records"]}
    assert linked - {None} == {row.discrepancy_id for row in shop.ledger.exceptions.find()}
    assert cli("bridge", "2025-01", "--json").json[0]["reconciled"]["bridges"] == [january]
    assert "$27.00  Still pending" in cli("bridge", "2025-01").out
    assert causes(bridges(cli, "2025-02")["USD"]) == {"made_in_another_month": [("timing", -2600)]}

    shop.catch_up()
    assert cli("bridge", "2025-01", "--json").json[0]["is_outdated"]
    assert "different_status" not in shop.exceptions()


def test_a_report_of_one_account_in_another_currency_is_explained(shop, tidy, cli, write):  # noqa: F811
    report = shop.stripe.balance_report(settle_in=("chf", Decimal("0.5")))

    found = bridges(cli, "2025-01", "--csv", write("report.csv", report), "--time-zone", "UTC")

    assert (found["CHF"]["at_provider"], found["USD"]["at_provider"]) == (
        reported_by_stripe(report, "2025-01"),
        0,
    )
    assert [bridge["unexplained"] for bridge in found.values()] == [0, 0]
    assert causes(found["USD"])["other_account"] == [("connected", -1350)]


@pytest.mark.parametrize("seed", [1, 2])
def test_any_history_is_explained_in_full(shop, cli, write, go_to, seed):
    chance, moment = random.Random(seed), datetime(2025, 1, 1, tzinfo=UTC)
    for number in range(45):
        moment += timedelta(hours=chance.randint(2, 60))
        go_to(moment.isoformat())
        live = [each for each in shop.stripe.refunds() if each["status"] in ("pending", "succeeded")]
        if not live or chance.random() < 0.4:
            paid(
                shop,
                f"o{number}",
                chance.randint(500, 3000),
                *chance.choice([(), (Fault.PENDING,), (Fault.FAIL,)]),
            )
            continue
        refund, luck = chance.choice(live), chance.random()
        if luck < 0.35:
            shop.stripe.refund_in_dashboard(refund["payment_intent"], chance.randint(1, 400))
        else:
            shop.stripe.move_refund(refund["id"], "succeeded" if refund["status"] == "pending" else "failed")
        if chance.random() < 0.7:
            sync(shop, refund["payment_intent"].removeprefix("pi_"))
    go_to("2025-04-10T00:00:00")
    report = shop.stripe.balance_report(columns=WITH_IDS)
    from_report = ("--csv", write("report.csv", report), "--time-zone", "UTC", "--dry-run")

    for month in ("2025-01", "2025-02"):
        by_api, by_report = bridges(cli, month, "--dry-run")["USD"], bridges(cli, month, *from_report)["USD"]
        assert by_api["at_provider"] == listed_by_stripe(shop, month)
        assert by_report["at_provider"] == reported_by_stripe(report, month)
        for bridge in (by_api, by_report):
            assert (bridge["unexplained"], bridge["without_cause"]["records"]) == (0, [])
            assert bridge["ours"] + bridge["made_elsewhere"]["amount"] == bridge["in_books"]
    assert cli("reconciliations", "--json").json == []


def test_books_that_are_wrong_leave_a_remainder(unverified_shop, cli, go_to):
    shop = unverified_shop
    go_to("2025-01-10T12:00:00")
    paid(shop, "doctored", 1200), paid(shop, "lost", 1300)
    shop.sql("UPDATE ledger.bookings SET amount = 1207 WHERE order_id = 'doctored' AND kind = 'paid'")
    shop.sql("DELETE FROM ledger.bookings WHERE order_id = 'lost' AND kind = 'paid'")
    go_to("2025-02-10T12:00:00")

    bridge = bridges(cli, "2025-01")["USD"]

    assert (bridge["unexplained"], bridge["causes"]) == (1293, {})
    assert [record["order_id"] for record in bridge["without_cause"]["records"]] == ["lost", "doctored"]


def test_the_command_keeps_each_run_and_each_note(shop, cli):
    shop.stripe.add_payment("pi_1", 9000, "usd")
    shop.stripe.refund_in_dashboard("pi_1", 100)
    shop.clock.skip(seconds=2)
    assert cli("reconcile").code == 1
    shop.stripe.inject_on_reads(Fault.UNAUTHORIZED)
    assert (cli("reconcile").code, cli("reconcile", "--provider", "nobody").code) == (1, 2)
    [found] = cli("exceptions", "list", "--json").json
    shop.key()
    cli("exceptions", "resolve", found["discrepancy_id"], "--note", "Another shop's", "--as", "admin")

    failed, finished = cli("reconciliations", "--json").json
    [resolved] = cli("exceptions", "list", "--all", "--json").json

    assert failed["state"] == "failed" and "Stripe could not be read" in failed["outcome"]
    assert (finished["state"], finished["providers"], finished["raised"]) == ("finished", ["stripe"], 1)
    assert (resolved["payments"], resolved["resolved_by"], resolved["note"]) == (
        "pi_1",
        "admin",
        "Another shop's",
    )
    assert "Another shop's" in cli("exceptions", "list", "--all").out

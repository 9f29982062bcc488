"""From a shop's history to a model that clears a refund, and back to shadow."""

import json
from itertools import count

import pytest

from ledger.autonomy.classifier import service, training
from ledger.domain.common.errors import Refused
from tests.support import documents

# Targets that a short history can meet.
POLICY = f"""{documents.POLICY}
[autonomy]
accuracy = 0.7
confidence = 0.8
mature_days = 0
alarm_level = 0.1

[classifier]
recall = 0.7
review_share = 0.5
"""
ACTIVATE = "classifier", "activate", 1, "--as", "admin", "--band"


def test_a_model_earns_a_band_clears_a_refund_and_loses_it(shop, cli, monkeypatch):
    monkeypatch.setattr(training, "MIN_LABELS", 40)
    shop.ledger.admin.publish(POLICY)
    shop.key(), shop.key("reviewer")
    numbers = count()

    def order(days_ago=2):
        name = f"order-{next(numbers)}"
        shop.add_order(name, name, days_ago=days_ago)
        return documents.proposal("b", order_id=name, customer_id=name)

    def ask_until(tier):
        return next(v for v in (shop.propose(order()) for _ in range(50)) if v.tier == tier)

    assert "needs 40 more" in cli("classifier", "train").err
    assert "There is no model" in cli("classifier", "status").out
    for days_ago, action in [(2, "approve"), (25, "reject")] * 20:
        assert shop.command(shop.propose(order(days_ago)), action) is None

    assert "It would clear 8 (50.0%), and miss 0" in cli("classifier", "train").out
    assert cli("classifier", "status", "--json").json["shadow"]["band"] == {"USD": 50_000}
    for band, code, words in [
        ("200", 2, "--band"),
        ("USD=lots", 2, "not an amount"),
        ("USD=500.01", 1, "at most $500.00"),
        ("USD=60.00", 1, "needs 5 more"),
    ]:
        run = cli(*ACTIVATE, band)
        assert (run.code, words in run.err) == (code, True), run.err
    assert cli("classifier", "activate", 2, "--as", "admin", "--band", "USD=200").code == 2
    with pytest.raises(Refused, match="Only an admin"):
        service.activate(shop.ledger, 1, {"USD": 20_000}, "reviewer")

    def publish_meanwhile(*arguments, validate=service.validate):
        shop.ledger.admin.publish(f"{POLICY}escalate_above = 0.99")
        return validate(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(service, "validate", publish_meanwhile)
        assert "changed meanwhile" in cli(*ACTIVATE, "USD=200.00").err
    assert shop.ledger.admin.state().autonomy.active is None

    assert cli(*ACTIVATE, "usd=200.00", "--json").json["band"] == {"USD": 20_000}
    assert cli("classifier", "deactivate", "--as", "admin").code == 0
    assert "No model is active" in cli("classifier", "deactivate", "--as", "admin").err
    assert "Model 1 is active" in cli(*ACTIVATE, "USD=200.00").out

    inquiry = {field: value for field, value in order().items() if field != "request_id"}
    assert {shop.ledger.intake.quote(json.dumps(inquiry)).tier for _ in range(12)} == {"review"}
    assert shop.pay(ask_until("auto")).status == "succeeded"
    assert shop.at_stripe() == [7000]
    assert service.watch(shop.ledger) is None

    for _ in range(3):
        shop.command(ask_until("review"), "reject")
    assert "checked 3 of those, and disagreed with 3" in cli("classifier", "status").out
    [lost] = service.narrow(shop.ledger)
    assert "3 of 3 customers" in lost.detail
    assert service.narrow(shop.ledger) == []
    assert shop.ledger.refunds.get(shop.propose(order()).refund_id).refund.score.effect == "none"
    assert "Categories: none" in cli("classifier", "status").out
    assert "3 of 3" in service.watch(shop.ledger).detail
    assert service.watch(shop.ledger) is None
    assert shop.ledger.refunds.get(shop.propose(order()).refund_id).refund.score.effect == "shadow"

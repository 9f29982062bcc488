from dataclasses import replace

import pytest

from ledger.domain.decisions.check_input import History
from ledger.domain.requests.scoring import Model, Term
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.administration import Context
from ledger.domain.streams.autonomy import (
    AuditOpened,
    AutonomySuspended,
    Cap,
    CategoryDemoted,
    ModelActivated,
    ModelDeactivated,
    ModelNarrowed,
    ModelTrained,
    Validation,
)
from tests.domain import harness
from tests.domain.harness import NOW
from tests.domain.samples import items, line, mugs, order, order_of

HOME = Segment("damaged", "home", "USD")
LIMITS = {"USD": {"auto": "10.00", "always_review": "500.00"}}
CLEAR, MIDDLING, DOUBTFUL = -5, -1, 1  # log-odds
OVER = ["over_auto_limit"]


class Shop(harness.Shop):
    """Ann's mug, at 21.60, is inside the band. Unless a test says otherwise, the model clears it."""

    review_draw = 0.1

    def __init__(self, data=None, log_odds=CLEAR, band=None, segments=(HOME,), active=True, **rules):
        super().__init__(data, **{"limits": LIMITS} | rules)
        self.train(log_odds)
        counts = {"cases": 900, "should_escalate": 100, "missed": 1, "cleared": 500}
        shown = Validation(threshold=0.1, recall_bound=0.96, accuracy_bound=0.99, segments=segments, **counts)
        if active:
            band = band or {"USD": 10_000}
            self.administer([ModelActivated(at=NOW, model_version=1, band=band, validation=shown, by="sam")])

    @property
    def context(self):
        return replace(super().context, review_draw=self.review_draw)

    def train(self, log_odds):
        model = Model(intercept=log_odds - 0.5, terms={"reason damaged": Term(mean=0.5, weight=1)})
        version = len(self.admin.autonomy.models) + 1
        self.administer(
            [ModelTrained(at=NOW, model_version=version, model=model, cases=9, trained_until=NOW)]
        )

    def reasons(self, **fields):
        verdict = self.propose(**fields)
        assert (verdict.tier == "auto") == (not verdict.reasons)
        return verdict.reasons


def test_a_cleared_case_is_approved_with_its_version_and_score_in_the_stream():
    shop = Shop()
    assert shop.reasons() == []
    shop.expect(
        "RefundProposed", "RefundValidated", "RefundScored", "TierAssigned", "RefundHeld", "RefundApproved"
    )
    validated, score = shop.events[1], shop.events[2].score
    assert (score.version, score.effect, score.value) == (1, "cleared", pytest.approx(0.006693, abs=1e-6))
    assert [(factor.name, factor.push) for factor in score.factors] == [("reason damaged", 0.5)]
    assert "over_auto_limit" not in validated.passed


def test_a_share_is_held_back_with_its_chance():
    shop = Shop()
    shop.review_draw = 0.0999
    assert shop.reasons() == OVER
    assert (shop.refund.score.effect, shop.refund.score.chance) == ("held_back", 0.1)


@pytest.mark.parametrize("log_odds", [CLEAR, DOUBTFUL])
@pytest.mark.parametrize(("fields", "expected"), [({}, OVER), ({"amount": 500}, [])])
def test_shadow_changes_nothing(log_odds, fields, expected):
    shop = Shop(log_odds=log_odds, active=False)
    assert shop.reasons(**fields) == expected
    assert shop.refund.score.effect == "shadow"


def test_a_deactivated_model_is_back_in_shadow():
    shop = Shop()
    shop.administer([ModelDeactivated(at=NOW, model_version=1, detail="")])
    assert shop.reasons() == OVER


def test_a_category_that_it_lost_is_reviewed_and_the_others_are_not():
    toys = HOME._replace(product="toys")
    for lost, expected in ((HOME, OVER), (toys, [])):
        shop = Shop(segments=(HOME, toys))
        shop.administer([ModelNarrowed(at=NOW, model_version=1, segment=lost, detail="")])
        assert shop.reasons() == expected
        assert shop.admin.autonomy.setbacks == {lost: NOW}


@pytest.mark.parametrize(("cap", "expected"), [(2160, []), (2159, [*OVER, "category_budget"])])
def test_it_clears_only_within_the_categorys_daily_cap(cap, expected):
    shop = Shop(autonomy={"least_cap": 1})
    caps = (Cap(segment=HOME, amount=cap),)
    shop.administer([AuditOpened(at=NOW, since=NOW, seed="", strata=(), caps=caps)])
    assert shop.reasons() == expected


def test_a_newer_model_does_not_take_the_active_ones_place():
    shop = Shop(log_odds=MIDDLING)
    shop.train(CLEAR)
    assert shop.reasons() == OVER
    assert shop.refund.score.version == 1


def test_a_block_is_not_even_scored():
    shop = Shop(damaged={"window_days": 1})
    assert shop.propose().tier == "block"
    assert shop.refund.score is None


@pytest.mark.parametrize(
    ("code", "arrange"),
    [
        ("review_required", lambda shop: shop.publish(limits=LIMITS, damaged={"position": "hitl"})),
        ("daily_budget", lambda shop: shop.publish(limits={"USD": LIMITS["USD"] | {"daily_auto": "20.00"}})),
        ("frequent_refunds", lambda shop: setattr(shop, "history", History(recent_auto_refunds=3))),
        ("irreversible", lambda shop: shop.record(order(lines=mugs(irreversible=True)))),
        ("paused", lambda shop: shop.pause()),
        ("audits_overdue", lambda shop: shop.administer([AutonomySuspended(at=NOW, detail="")])),
        (
            "demoted",
            lambda shop: shop.administer([CategoryDemoted(at=NOW, segment=HOME, cause="drift", detail="")]),
        ),
    ],
)
def test_it_lifts_nothing_when_another_check_fails(code, arrange):
    shop = Shop()
    arrange(shop)
    assert set(shop.reasons()) == {"over_auto_limit", code}


def test_an_agents_wish_to_escalate_stands():
    assert Shop().reasons(assessment={"decision": "approve"}) == []
    assert Shop().reasons(assessment={"decision": "escalate"}) == OVER


@pytest.mark.parametrize(
    "setting",
    [
        {"log_odds": MIDDLING},
        {"band": {"USD": 2159}},
        {"band": {"EUR": 10_000}},
        {"segments": [HOME._replace(product="toys")]},
        {"damaged": {"auto": {"USD": 5}}},
        {"categories": {"Home": {"auto": {"USD": 5}}}},
    ],
    ids=str,
)
def test_it_clears_only_what_it_was_proved_on_and_granted(setting):
    assert Shop(**setting).reasons() == OVER


@pytest.mark.parametrize(("top", "expected"), [("21.60", []), ("21.59", OVER)])
def test_the_policy_in_force_narrows_the_band(top, expected):
    for rules in (
        {"limits": {"USD": {"auto": "10.00", "always_review": top}}},
        {"limits": LIMITS, "review": {"two_people_above": {"USD": top}}},
    ):
        shop = Shop(band={"USD": 2160})
        shop.publish(**rules)
        assert shop.reasons() == expected


def test_the_band_counts_the_orders_earlier_refunds():
    data = order(refunds=[{"reference": "r1", "amount": 2160, "items": items(mug=1)}])
    assert Shop(data, band={"USD": 4320}).reasons() == []
    assert Shop(data, band={"USD": 4319}).reasons() == OVER


def test_a_known_product_does_not_carry_an_unseen_one_through():
    data = order_of(line("mug", 2000), line("kite", 2000, category="toys"), paid=4000)
    seen = [HOME, HOME._replace(product="*")]
    both = items(mug=1, kite=1)
    assert Shop(data, segments=seen).reasons(items=both) == OVER
    assert Shop(data, segments=[*seen, HOME._replace(product="toys")]).reasons(items=both) == []


def test_outside_the_band_it_can_only_doubt():
    assert Shop(log_odds=MIDDLING).reasons(amount=500) == []
    assert Shop(log_odds=DOUBTFUL).reasons(amount=500) == ["classifier_doubts"]
    assert set(Shop(log_odds=DOUBTFUL, band={"USD": 2000}).reasons()) == {*OVER, "classifier_doubts"}


def test_a_quote_is_never_cleared_and_its_confirmation_can_be():
    shop = Shop()
    shop.review_draw = Context(shop.admin, NOW).review_draw  # The intake draws none for a quote.
    quote = shop.quote()
    assert quote.tier == "review"
    shop.review_draw = 0.9
    assert shop.confirm(quote.quote_id).tier == "auto"

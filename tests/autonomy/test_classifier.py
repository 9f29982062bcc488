import math
import random
import sys
from datetime import timedelta
from decimal import Decimal
from itertools import count

import pytest

from ledger.autonomy import evidence
from ledger.autonomy.bounds import lower_bound
from ledger.autonomy.classifier import band, monitoring, training
from ledger.autonomy.classifier.validation import validate
from ledger.domain.common.errors import Refused, Unavailable
from ledger.domain.policy.rules import Classifier, Level, Promotion
from ledger.domain.projections.decision_outcomes import DecisionOutcome
from ledger.domain.requests.scoring import Model, Profile, Term, features
from ledger.domain.streams.autonomy import ModelActivated, ModelTrained
from tests.autonomy import cases as shop_cases
from tests.campaigns import recall
from tests.campaigns.recall import BAND, POLICY, START, YEAR

NOW = START + YEAR
# The longer since the purchase, the higher the score: 0.5 is reached at 999 days.
BY_AGE = Model(intercept=-math.log(1_000), terms={"days since purchase": Term(mean=0, weight=1)})
TRAINED = ModelTrained(at=START, model_version=1, model=BY_AGE, cases=200, trained_until=START)
HELD_BACK = {"effect": "held_back", "chance": 0.3}
CLEARED = {"effect": "cleared", "tier": "auto", "checks": "", "chance": 0.2}
_numbers = count()


def cases(how_many, agreed, days=1, **changes):
    profile = Profile("damaged", "home", "USD", 9_000, 9_000, 9_000, 1, 1, days, 1, 0, 0)
    handling = START + timedelta(days=1), "review", "over_auto_limit", None, 1.0, agreed, False, False, False
    usual = DecisionOutcome("", "order", "", *handling, *profile)
    names = (f"rf_{next(_numbers)}" for _ in range(how_many))
    return [usual._replace(**{"refund_id": name, "customer_id": name} | changes) for name in names]


def trial(later, policy=POLICY, **shop):
    return validate(policy, TRAINED, BAND, later, NOW, **shop)


def score(days):
    return BY_AGE.score(cases(1, True, days)[0].profile)


def test_the_stored_model_scores_as_scikit_learn_does():
    rng = random.Random(0)
    history = recall.history(rng, [recall.request(rng, 1) for _ in range(300)], 600, had_model=True)
    labels = list(filter(training.is_label, history))
    names, pipeline = training.fit(labels)
    model = Model.model_validate_json(training.as_data(names, pipeline).model_dump_json())
    profiles = [case.profile for case in (*labels, *cases(1, True, product="unseen"))]
    expected = pipeline.predict_proba([[features(p).get(name, 0) for name in names] for p in profiles])
    assert list(map(model.score, profiles)) == pytest.approx(expected[:, 1].tolist(), abs=1e-9)


def test_training_weighs_by_chance_and_learns_from_the_earlier_labels_only():
    earlier = cases(60, False) + cases(60, True, chance=0.25)
    no_labels = cases(50, False, tier="block") + cases(50, False, **CLEARED) + cases(50, None)
    fitted = training.train(no_labels + earlier + cases(80, False, proposed_at=NOW))
    assert (fitted.cases, fitted.trained_until) == (120, earlier[-1].proposed_at)
    assert fitted.model.score(earlier[0].profile) == pytest.approx(0.2, abs=0.005)


def test_the_terms_and_rows_are_bounded(monkeypatch):
    monkeypatch.setattr(training, "MAX_LABELS", 2_500)
    fitted = training.train(c for n in range(300) for c in cases(10, n % 2 == 0, product=f"product {n}"))
    assert (fitted.cases, len(fitted.model.terms)) == (1_500, training.MAX_TERMS)
    assert "amount" in fitted.model.terms


def test_too_little_to_train_on_says_how_much_more():
    with pytest.raises(Refused, match="needs 50 more"):
        training.train(cases(150, True))
    with pytest.raises(Refused, match=r"refused or cut .* needs 6 more"):
        training.train(cases(4, False) + cases(300, True))


def test_without_scikit_learn_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.linear_model", None)
    with pytest.raises(Unavailable, match=r"refund-ledger\[classifier\]"):
        training.train(cases(100, False) + cases(100, True))


@pytest.mark.parametrize("refused", [59, 92, 93, 400])
def test_the_threshold_allows_the_most_misses_that_the_bound_does(refused):
    result = trial(cases(600, True) + [c for n in range(refused) for c in cases(1, False, days=10 + n)])
    found = result.validation
    assert result.refusal is None
    assert found.recall_bound >= 0.95 > lower_bound(found.missed + 1, refused, 0.05)
    assert (found.threshold, found.cleared) == (score(10 + found.missed), 600 + found.missed)


@pytest.mark.parametrize(
    ("later", "words", "more"),
    [
        ([], "too few to show a recall", 59),
        (cases(450, True) + cases(50, False, 90), "about 90 more cases", 9),
        (cases(500, True) + cases(99, False), "would clear none", 75),
        (cases(50, True) + cases(99, False, 90), "accuracy of only 92.51%", 25),
        (cases(500, True, 2_000) + cases(99, False, 3_000), "would clear none", 75),
    ],
)
def test_a_refusal_says_why_and_how_many_more(later, words, more):
    result = trial(later)
    assert words in result.refusal
    assert result.more_needed == more


def test_unjudged_cases_are_taken_at_their_worst():
    judged = cases(500, True, 5) + cases(59, False, 90)
    assert trial(judged).refusal is None
    assert trial(judged + cases(1, None)).validation.cleared == 0
    assert trial(judged[:-1] + cases(50, None, 200)).more_needed == 1


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"customer_id": "regular"}, "Of 3 cases"),
        ({"proposed_at": NOW - timedelta(days=20)}, "Another 500 are too young"),
        ({"chargeback": True}, "500 were wrong"),
        ({"second_agreed": False}, "500 were wrong"),
    ],
)
def test_the_pooled_proof_counts_cases_as_a_promotion_does(changes, words):
    assert words in trial(cases(500, True, **changes) + cases(59, False, 90)).refusal


def test_one_customer_cannot_show_recall():
    assert trial(cases(500, True) + cases(59, False, 90, customer_id="regular")).more_needed == 56


def test_a_category_is_admitted_on_its_own_cases_that_the_model_would_clear():
    later = cases(15, True, product="enough") + cases(14, True, product="short")
    later += cases(99, True, 200, product="never cleared") + cases(99, True, product="one", customer_id="c")
    result = trial(later + cases(500, True) + cases(59, False, 90))
    assert (result.refusal, [each.product for each in result.validation.segments]) == (
        None,
        ["enough", "home"],
    )
    assert [each.product for each in result.left_out] == ["never cleared", "one", "short"]
    scattered = [case for n in range(50) for case in cases(10, True, product=str(n))]
    assert "No category has enough" in trial(scattered + cases(59, False, 90)).refusal


def test_after_a_setback_a_category_is_admitted_only_on_later_cases():
    at, before = START + timedelta(days=9), cases(500, True) + cases(59, False, 90)
    setbacks = {before[0].segment: at}
    assert (
        "No category has enough" in trial(before + cases(14, True, proposed_at=at), setbacks=setbacks).refusal
    )
    assert trial(before + cases(15, True, proposed_at=at), setbacks=setbacks).refusal is None


def admits_a_bad_category(seed, size):
    """The model cannot tell the new category's wrong refunds, which are 30% of them, from its right ones."""
    rng = random.Random(seed)
    new = [case for _ in range(size) for case in cases(1, rng.random() >= 0.3, product="new")]
    refused = [case for _ in range(size * 12 + 100) for case in cases(1, False, rng.randrange(50, 500))]
    result = trial(cases(size * 15 + 300, True) + new + refused)
    return result.refusal is None, any(each.product == "new" for each in result.validation.segments)


@pytest.mark.parametrize("size", [12, 15])
def test_a_new_category_cannot_hide_in_a_good_total(size):
    opened, admitted = map(sum, zip(*(admits_a_bad_category(seed, size) for seed in range(40)), strict=True))
    assert opened >= 30
    assert admitted <= 2


@pytest.mark.parametrize(
    ("record", "words"),
    [
        ([], None),
        (shop_cases.reviewed(20, chargeback=True), "chargebacks are not shown"),
        (shop_cases.reviewed(2, second_look=True, second_agreed=False), "Second looks have found misses"),
        (shop_cases.audited(600, chance=1.0, agreed=False), "already pays automatically"),
    ],
)
def test_the_shops_own_proof_and_safeguards_must_hold(record, words):
    record = shop_cases.reviewed(400, cumulative=9_000) + record
    assessment = evidence.assess(shop_cases.shop(), record, shop_cases.NOW, 30, [shop_cases.MUGS])
    refusal = trial(cases(500, True) + cases(59, False, 90), assessment=assessment).refusal
    assert words in refusal if words else refusal is None


def test_only_later_cases_that_the_model_could_clear_speak_for_it():
    counted = cases(10, True) + cases(5, False, checks="over_auto_limit classifier_doubts", effect="doubted")
    others = [
        *cases(10, True, proposed_at=START),
        *cases(10, True, proposed_at=NOW - timedelta(days=6)),
        *cases(10, True, checks="over_auto_limit paused"),
        *cases(10, True, cumulative=BAND["USD"] + 1),
    ]
    assert band.sample(POLICY, BAND, counted + others, START, NOW) == counted
    was, becomes = Level(position="hotl", auto=50), Level(position="hotl", auto=100)
    promotion = Promotion(reason="damaged", category="home", currency="USD", was=was, becomes=becomes)
    assert band.sample(POLICY.model_copy(update={"promotions": [promotion]}), BAND, counted, START, NOW) == []


@pytest.mark.parametrize("held_back", [0, 30])
def test_reviews_are_thinned_to_the_chance_of_the_held_back(held_back):
    later = cases(1_000, False) + cases(held_back, True, **HELD_BACK) + cases(70, True, **CLEARED)
    kept = band.sample(POLICY, BAND, later, START, NOW)
    assert sum(case.agreed for case in kept) == held_back
    assert 240 < len(kept) - held_back < 360
    assert band.sample(POLICY, BAND, later[::-1], START, NOW) == kept[::-1]


@pytest.mark.parametrize("wanted", [{"USD": 5_000}, {"USD": 50_001}, {"USD": 9_000, "EUR": 9_000}])
def test_a_band_lies_between_the_auto_limit_and_the_ceiling(wanted):
    band.check(POLICY, {"USD": 50_000})
    with pytest.raises(Refused, match="band in"):
        band.check(POLICY, wanted)


@pytest.fixture
def active():
    shown = trial(cases(500, True) + cases(59, False, 90)).validation
    return ModelActivated(at=START, model_version=1, band=BAND, validation=shown, by="sam")


def test_recall_since_activation_is_weighted_for_the_held_back_share(active):
    since = cases(90, False) + cases(3, False, **HELD_BACK) + cases(20, True, **HELD_BACK)
    since += cases(2, False, **CLEARED) + cases(40, None, **CLEARED)
    ignored = cases(9, False, cumulative=40_000)
    ignored += cases(9, False, proposed_at=START - YEAR, **HELD_BACK)
    record = monitoring.measure(POLICY, active, ignored + since)
    assert dict(record) == {"cleared": 42, "held_back": 23, "checked": 25, "wrong": 5, "recall": 0.9}
    assert monitoring.measure(POLICY, active, cases(90, False)).recall is None


def test_the_alarm_needs_more_than_bad_luck_or_a_stricter_policy(active):
    def alarm(wrong, policy=POLICY):
        since = cases(wrong, False, **CLEARED) + cases(100 - wrong, True, **HELD_BACK)
        return monitoring.alarm(policy, active, since, NOW)

    assert alarm(15) is None
    assert "16 of 100" in alarm(16)
    assert monitoring.alarm(POLICY, active, cases(50, False, customer_id="regular", **CLEARED), NOW) is None
    stricter = POLICY.model_copy(update={"classifier": Classifier(recall=Decimal("0.99"))})
    assert "asks for more" in alarm(0, stricter)


@pytest.mark.parametrize(
    ("since", "words"),
    [
        (cases(6, False, **CLEARED) + cases(10, True, **HELD_BACK), "6 of 16"),
        (cases(5, None, chargeback=True, **CLEARED) + cases(30, None, **CLEARED), "charged back"),
        (cases(300, True, **CLEARED) + cases(5, False, proposed_at=NOW, **HELD_BACK), "last 30 days"),
        (cases(9, False, customer_id="regular", **CLEARED), None),
        (cases(2, False, **CLEARED) + cases(14, True, **CLEARED), None),
    ],
)
def test_a_category_has_an_alarm_of_its_own(active, since, words):
    since = since + cases(1_000, True, product="good", proposed_at=NOW, **CLEARED)
    assert monitoring.alarm(POLICY, active, since, NOW) is None
    alarms = monitoring.category_alarms(POLICY, active, since, NOW)
    assert [(each.segment.product, words in each.detail) for each in alarms] == [("home", True)] * bool(words)


def test_the_promise_holds_in_a_few_simulated_years():
    years = [recall.simulate(seed) for seed in range(3)]
    assert [year.opened for year in years] == [True, False, True]
    assert all(min(year.recall, year.accuracy) >= 0.95 and year.cleared > 0.1 for year in years[::2])

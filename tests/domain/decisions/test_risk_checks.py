import pytest

from ledger.domain.decisions.check_input import History
from ledger.domain.orders.provider import Refusal
from tests.domain.harness import Shop
from tests.domain.samples import items, line, mugs, order, order_of

SHIPPING = {"items": [], "shipping": True}


def reviewed_for(shop, **fields):
    verdict = shop.propose(**fields)
    assert verdict.tier == ("review" if verdict.reasons else "auto")
    return verdict.reasons


def test_the_limit_itself_is_still_auto():
    assert reviewed_for(Shop(auto="21.60")) == []
    assert reviewed_for(Shop(auto="21.59")) == ["over_auto_limit"]


def test_the_limit_counts_what_is_held_for_review():
    shop = Shop(auto="26.59")
    shop.propose(reason="checked")
    assert reviewed_for(shop, **SHIPPING) == ["over_auto_limit"]


def test_the_limit_counts_what_was_refunded_elsewhere():
    data = order(refunds=[{"reference": "r1", "amount": 2160, "items": items(mug=1)}])
    assert reviewed_for(Shop(data, auto="43.19")) == ["over_auto_limit"]
    assert reviewed_for(Shop(data, auto="43.20")) == []


def test_the_limit_does_not_count_what_was_released():
    shop = Shop(auto="21.60")
    shop.propose()
    shop.sign("cancel")
    assert reviewed_for(shop) == []


def test_a_currency_with_no_limit_is_never_auto():
    assert reviewed_for(Shop(order(currency="EUR")), amount=1) == ["over_auto_limit"]


@pytest.mark.parametrize(
    ("general", "reason", "category", "expected"),
    [
        (10, {"USD": 30}, {}, []),
        (30, {"USD": 10}, {}, ["over_auto_limit"]),
        (10, {}, {"USD": 30}, []),
        (30, {}, {"USD": 10}, ["over_auto_limit"]),
        (30, {"USD": 30}, {"USD": 10}, ["over_auto_limit"]),
        (30, {"USD": 10}, {"USD": 30}, ["over_auto_limit"]),
    ],
)
def test_a_reason_or_category_replaces_the_limit_and_the_lower_wins(general, reason, category, expected):
    shop = Shop(auto=general, damaged={"auto": reason}, categories={"home": {"auto": category}})
    assert reviewed_for(shop) == expected


def test_one_categorys_higher_limit_does_not_cover_another_line():
    data = order_of(line("mug", 100), line("tv", 2000, category="video"), paid=2100)
    shop = Shop(data, auto=10, categories={"home": {"auto": {"USD": 99}}})
    assert reviewed_for(shop, items=items(mug=1, tv=1)) == ["over_auto_limit"]


@pytest.mark.parametrize(("position", "expected"), [("hitl", ["review_required"]), ("hotl", [])])
def test_a_person_in_the_loop_approves_each_refund(position, expected):
    assert reviewed_for(Shop(damaged={"position": position})) == expected


@pytest.mark.parametrize(("earlier", "expected"), [(2, []), (3, ["frequent_refunds"])])
def test_the_refund_after_the_last_allowed_one_is_reviewed(earlier, expected):
    shop = Shop(customers={"max_auto_refunds": 3})
    shop.history = History(recent_auto_refunds=earlier)
    assert reviewed_for(shop) == expected


@pytest.mark.parametrize(("spent", "expected"), [(7840, []), (7841, ["daily_budget"])])
def test_the_daily_budget_can_be_spent_to_the_cent(spent, expected):
    shop = Shop(limits={"USD": {"auto": 50, "daily_auto": 100}})
    shop.history = History(auto_today=spent)
    assert reviewed_for(shop) == expected


def test_an_irreversible_item_is_reviewed_and_its_shipping_is_not():
    shop = Shop(order(lines=mugs(irreversible=True)))
    assert reviewed_for(shop) == ["irreversible"]
    assert reviewed_for(shop, **SHIPPING) == []


@pytest.mark.parametrize("field", ["customer_message", "summary"])
@pytest.mark.parametrize("words", ["I'll do a CHARGE-BACK", "My lawyers\nwill call", "I will sue  you"])
def test_a_threat_is_reviewed(field, words):
    assert reviewed_for(Shop(), **{field: words}) == ["chargeback_threat"]


def test_a_phrase_inside_another_word_is_no_threat():
    assert reviewed_for(Shop(), customer_message="About the issue you mentioned") == []


def test_a_sum_with_no_items_is_reviewed_unless_the_reason_is_for_sums():
    assert reviewed_for(Shop(), items=[], amount=100) == ["amount_only"]
    assert reviewed_for(Shop(), items=[], amount=100, reason="goodwill") == []


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"promised_by": None}, {"requires": "late"}),
        ({"delivered_at": None}, {"requires": "late"}),
        (
            {"promised_by": None, "delivered_at": None, "status": "shipped"},
            {"requires": "undelivered", "order_status": ["shipped"]},
        ),
        ({"lines": mugs(category=None)}, {"excluded_categories": ["food"]}),
    ],
)
def test_a_missing_fact_means_review(fields, rule):
    assert reviewed_for(Shop(order(**fields), damaged=rule)) == ["fact_missing"]


def test_a_fact_that_no_rule_needs_may_be_missing():
    assert reviewed_for(Shop(order(promised_by=None, delivered_at=None, lines=mugs(category=None)))) == []


@pytest.mark.parametrize(
    ("action", "fields", "expected"),
    [("reject", {}, ["order_history"]), ("approve", {"approved": 1}, ["order_history"]), ("approve", {}, [])],
)
def test_after_a_rejection_or_a_cut_the_order_stays_with_people(action, fields, expected):
    shop = Shop()
    shop.propose(reason="checked")
    shop.sign(action, **fields)
    shop.wait(days=1)
    assert reviewed_for(shop) == expected


def test_an_outside_refund_that_names_no_items_means_review():
    assert reviewed_for(Shop(order(refunds=[{"reference": "r1", "amount": 1}]))) == ["order_history"]


def test_asking_again_for_a_refund_that_is_still_owed_means_review():
    shop = Shop()
    shop.propose()
    shop.claim()
    shop.answer(Refusal(code="declined"))
    assert reviewed_for(shop) == ["order_history"]


def test_an_issuers_fraud_warning_means_review():
    shop = Shop()
    shop.read(fraud_warning=True)
    assert reviewed_for(shop) == ["fraud_warning"]


def test_nothing_is_auto_during_a_pause():
    shop = Shop()
    shop.pause()
    assert reviewed_for(shop) == ["paused"]


@pytest.mark.parametrize(
    ("amount", "expected"), [(1800, ["order_history"]), (2159, []), (2161, []), (2660, ["order_history"])]
)
def test_an_outside_refund_means_review_unless_its_items_explain_it_to_the_cent(amount, expected):
    shop = Shop(order(refunds=[{"reference": "r1", "amount": amount, "items": items(mug=1)}]))
    assert reviewed_for(shop) == expected


@pytest.mark.parametrize(("limit", "reasons"), [("21.59", ["fact_missing"]), ("21.60", [])])
def test_a_line_with_no_category_could_be_in_the_one_with_the_lowest_limit(limit, reasons):
    shop = Shop(
        order_of(line("mug", 2160, 1, category=None), paid=2160),
        categories={"toys": {"auto": {"USD": limit}}},
    )

    assert shop.propose().reasons == reasons

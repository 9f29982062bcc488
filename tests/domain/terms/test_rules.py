import pytest

from ledger.domain.common.errors import BadInput
from ledger.domain.policy.policy_file import parse_policy
from tests.domain.samples import items, line, mugs, order, order_of
from tests.domain.terms.shops import OPEN, ShopWith, rule

KNOWN = order(
    country="de",
    customer_tier="Silver",
    customer_tags=["VIP"],
    tags=["b2b"],
    lines=mugs(sku="M-1", tags=["sale"]),
)


@pytest.mark.parametrize(
    ("matching", "other"),
    [
        ('reason = ["Damaged", "late"]', 'reason = ["late"]'),
        ('country = ["DE"]', 'country = ["FR"]'),
        ('customer_tier = ["silver"]', 'customer_tier = ["gold"]'),
        ('customer_tag = ["vip"]', 'customer_tag = ["b2b"]'),
        ('order_tag = ["B2B"]', 'order_tag = ["vip"]'),
        ('category = ["HOME"]', 'category = ["food"]'),
        ('line_tag = ["Sale"]', 'line_tag = ["new"]'),
        ('sku = ["m-1"]', 'sku = ["M-2"]'),
        ("placed_from = 2026-12-01", "placed_from = 2026-12-02"),
        ("placed_until = 2026-12-01", 'placed_until = "2026-11-30"'),
        ('value_below = {USD = "21.61"}', 'value_below = {USD = "21.60"}'),
    ],
)
def test_each_key_matches_in_when_and_in_unless(matching, other):
    def applies(**conditions):
        shop = ShopWith(KNOWN, OPEN + rule("eligible = false", **conditions))
        return shop.propose().tier == "block" and shop.refund.terms.rules == ("R",)

    assert [applies(when=matching), applies(when=other)] == [True, False]
    assert [applies(unless=matching), applies(unless=other)] == [False, True]


def test_a_later_rule_wins_and_both_are_recorded():
    shop = ShopWith(KNOWN, OPEN + rule("window_days = 1", name="A") + rule("window_days = 9", name="B"))
    assert (shop.propose().tier, shop.refund.terms.rules) == ("auto", ("A", "B"))


def test_a_rule_applies_to_its_own_line_and_the_strictest_position_to_the_whole():
    data = order_of(line("mug", 2000), line("ring", 2000, category="jewellery"), paid=4000)
    shop = ShopWith(data, OPEN + rule('position = "hitl", max_percent = 50', 'category = ["jewellery"]'))
    assert [(q.tier, q.amount) for q in (shop.quote(), shop.quote(items=items(mug=1, ring=1)))] == [
        ("auto", 2000),
        ("review", 3000),
    ]


@pytest.mark.parametrize(
    ("rules", "reasons"),
    [
        (rule("eligible = false", 'country = ["DE"]'), ["fact_missing"]),
        (rule("eligible = false", unless='country = ["DE"]'), ["fact_missing"]),
        (rule("eligible = false", 'category = ["food"]'), ["fact_missing"]),
        (rule("window_days = 1", name="A") + rule("window_days = 9", 'country = ["DE"]'), ["fact_missing"]),
        (rule("window_days = 30", 'country = ["DE"]'), []),
        (rule("eligible = false", 'country = ["DE"], reason = ["late"]'), []),
        (rule("eligible = false", 'customer_tag = ["vip"]'), []),
        (rule("eligible = false", 'customer_tier = ["gold"]'), []),
    ],
)
def test_a_missing_country_or_category_means_review_only_if_it_would_matter(rules, reasons):
    assert ShopWith(order(lines=mugs(category=None)), OPEN + rules).propose().reasons == reasons


def test_the_released_keys_are_shorthand_for_rules():
    text = OPEN + 'reasons.late = {window_days = 1, window_days_by_tier = {SILVER = 9}, position = "hotl"}\n'
    shop = ShopWith(
        KNOWN, text + "categories.home.excluded = true\n" + rule("eligible = true", 'sku = ["M-1"]')
    )
    assert shop.propose(reason="late").tier == "auto"
    assert shop.refund.terms.rules == ("reasons.late.window_days_by_tier", "categories.home.excluded", "R")


@pytest.mark.parametrize(
    ("changes", "reasons", "amount"),
    [
        ("final_sale = true", ["final_sale"], 2160),
        ("irreversible = true", ["irreversible"], 2160),
        ('auto = {USD = "21.59"}', ["over_auto_limit"], 2160),
        ('window_from = "order", window_days = 8', ["window_expired"], 2160),
        ("window_days = 1, window_until = 2026-12-10", [], 2160),
        ("window_days = 1, window_until = 2026-12-09", ["window_expired"], 2160),
        ('max_amount = {USD = "5.00"}', [], 500),
        ('max_amount = {EUR = "5.00"}', ["fact_missing"], 2160),
        ("shipping_only = true", ["shipping_only"], 2160),
    ],
)
def test_what_a_rule_can_set(changes, reasons, amount):
    verdict = ShopWith(KNOWN, OPEN + rule(changes)).propose()
    assert (verdict.reasons, verdict.amount) == (reasons, amount)


def test_a_cap_is_spent_once():
    shop = ShopWith(KNOWN, OPEN + rule('max_amount = {USD = "5.00"}'))
    shop.propose(amount=300)
    assert shop.quote(items=items(mug=2)).amount == 200


def test_a_reason_for_shipping_alone_pays_it_even_on_final_sale():
    shop = ShopWith(order(lines=mugs(final_sale=True)), OPEN + rule("shipping_only = true"))
    assert (shop.propose(items=[], shipping=True).tier, shop.refund.amount) == ("auto", 500)


def test_someone_is_told_once_as_the_date_to_pay_nears():
    shop = ShopWith(KNOWN, OPEN + "review.remind_hours = 1000\n" + rule("pay_within_days = 14"))
    shop.propose(reason="checked")
    for hours, expected in ((11 * 24 - 1, []), (1, ["PaymentDueSoon"]), (24, [])):
        shop.wait(hours=hours)
        shop.advance()
        shop.expect(*expected)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (rule("restocking = 15"), "set.restocking: unknown field"),
        (rule("eligible = false", 'colour = ["red"]'), "when.colour: unknown field"),
        (rule("eligible = false", "country = []"), "when.country"),
        (rule("eligible = false", 'country = ["Germany"]'), "when.country.0: should be an ISO 3166 code"),
        (rule("window_until = 2027-02-30"), "date"),
        (rule('window_until = "2027-02-30"'), "set.window_until"),
        (
            rule("eligible = false", "placed_from = 2026-12-02, placed_until = 2026-12-01"),
            "is after placed_until",
        ),
        (rule("restocking_percent = 101"), "set.restocking_percent"),
        (rule('return_fee = {USD = "20.00"}', 'value_below = {USD = "15.00"}'), "is above the price"),
        (rule('return_fee = {USD = "6.951"}'), "more decimals"),
        (rule('auto = {USD = "2000.01"}'), "above limits.USD.always_review"),
        (rule(""), "changes nothing"),
    ],
)
def test_a_bad_rule_is_named(text, complaint):
    with pytest.raises(BadInput, match=rf"rule 'R'.*{complaint}"):
        parse_policy(OPEN + rule("eligible = true", name="Good") + text)

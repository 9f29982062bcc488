"""What is said about a change of policy, and the promotions that it would take back."""

from datetime import date
from decimal import Decimal
from pathlib import Path

import pytest

from ledger.domain.common.errors import Refused
from ledger.domain.policy import rules
from ledger.domain.policy.policy_file import parse_policy
from refund_ledger.presentation import policy_outline, policy_settings
from refund_ledger.presentation.policy_changes import differences, promotion_warnings
from tests.support.documents import POLICY

PROMOTION = """
[[promotions]]
reason = "damaged"
category = "Mugs"
currency = "USD"
was = {position = "autonomous", auto = "50.00"}
becomes = {position = "autonomous", auto = "100.00"}
"""
PROMOTED = POLICY + PROMOTION
SECOND_STEP = PROMOTION.replace("100.00", "200.00").replace('"50.00"', '"100.00"')


def rule(name, when="", sets="window_days = 5"):
    return f'\n[[rules]]\nname = "{name}"\nwhen = {{{when}}}\nset = {{{sets}}}\n'


def compared(old, new):
    return [tuple(each) for each in differences(parse_policy(old), parse_policy(new))]


def test_every_key_of_the_policy_has_its_words():
    """Or a change to a new key would be published as no change."""
    keys = policy_settings
    tables = {name: set(wording) for name, (_, wording) in (keys.TABLES | keys.PHRASES).items()}
    apart = {"limits", "reasons", "categories", "rules", "review", "promotions", "messages"}

    assert tables == {name: set(type(getattr(rules.Policy(), name)).model_fields) for name in tables}
    for model, worded in [
        (rules.Policy, {*tables, *keys.GENERAL, *apart}),
        (rules.Terms, keys.TERMS),
        (rules.Limits, keys.LIMITS),
        (rules.Category, keys.CATEGORY),
        (rules.Review, {*keys.REVIEW, "limits"}),
        (rules.Condition, policy_outline._CONDITIONS),
    ]:
        assert set(model.model_fields) == set(worded)


def test_a_change_to_any_of_a_reasons_keys_is_one_difference():
    others = {
        "order_status": ("shipped",),
        "position": "hotl",
        "requires": "late",
        "shipping": "never",
        "window_from": "order",
        "window_until": date(2027, 1, 31),
        "window_days_by_tier": {"gold": 60},
        "description": "Broken",
    }
    by_type = {bool: None, dict: {"JPY": Decimal(500)}, tuple: ("photo",)}
    old = rules.Policy(reasons={"damaged": rules.Reason()})
    for key, value in rules.Reason():
        other = not value if isinstance(value, bool) else others.get(key, by_type.get(type(value), 7))
        new = rules.Policy(reasons={"damaged": rules.Reason(**{key: other})})
        assert len(differences(old, new)) == 1, key


def test_differences_are_in_the_shops_words():
    assert compared(POLICY, "# A comment.\n" + POLICY.replace('"50.00"', "50")) == []
    assert compared(
        POLICY, POLICY + '[review]\nlimits.reviewer = {JPY = 500}\n[replies]\nforbidden = ["no"]'
    ) == [
        ("Who may approve what", "A reviewer may approve", "any amount", "up to ¥500, and no other currency"),
        ("Phrases watched for in replies", "Never allowed", None, "“no”"),
    ]
    assert compared(POLICY, POLICY + rule("Fee", 'country = ["DE", "FR"]', "restocking_percent = 15")) == [
        ("Rules", "Fee", None, "When the country is DE or FR, these terms apply. Restocking fee: 15%.")
    ]
    [reordered] = compared(POLICY + rule("a") + rule("b"), POLICY + rule("b") + rule("a"))
    assert reordered[2:] == ("a; b", "b; a")
    for path in (Path(__file__).parents[2] / "examples/policies").glob("*.toml"):
        said = " ".join(str(part) for each in compared(POLICY, path.read_text("utf-8")) for part in each)
        said = said.replace("America/New_York", "")
        assert "Rules" in said and not any(word in said for word in ("_", "hitl", "hotl")), path


@pytest.mark.parametrize(
    ("old", "new", "how", "then"),
    [
        (PROMOTED, POLICY, "is dropped.", "up to $50.00"),
        (PROMOTED, PROMOTED.replace('auto = "50.00"\n', 'auto = "60.00"\n'), "is dropped.", "up to $60.00"),
        (PROMOTED, PROMOTED.replace("reasons.damaged", "reasons.broken"), "is dropped.", "never automatic"),
        (PROMOTED, PROMOTED.replace("100.00", "80.00"), "is narrowed.", "up to $80.00"),
        (PROMOTED + SECOND_STEP, PROMOTED, "is narrowed.", "up to $100.00"),
        (PROMOTED, PROMOTED + rule("EU", sets='position = "hitl"'), "the rule “EU”", "a person approves"),
    ],
)
def test_a_lost_promotion_is_named(old, new, how, then):
    [warning] = promotion_warnings(parse_policy(old), parse_policy(new))

    assert "“damaged” on mugs in USD" in warning and how in warning and then in warning.split("After:")[1]


def test_a_promotion_that_loses_nothing_is_not_named():
    lapsed = PROMOTED.replace('auto = "50.00"\n', 'auto = "60.00"\n')
    for old, new in [
        (PROMOTED, PROMOTED + SECOND_STEP + rule("Window")),
        (PROMOTED, POLICY.replace('"50.00"', '"100.00"')),
        (PROMOTED, PROMOTED + rule("Hats", 'category = ["hats"]', 'position = "hitl"')),
        (lapsed, POLICY),
    ]:
        assert promotion_warnings(parse_policy(old), parse_policy(new)) == []


def test_the_command_warns_of_a_lost_promotion_and_refuses_only_if_asked_to(shop, cli, write):
    version, plain = shop.ledger.admin.publish(PROMOTED), write("plain.toml", POLICY)

    assert "on mugs in USD is dropped" in cli("policy", "backtest", plain).err
    refused = cli("policy", "publish", plain, "--keep-promotions")
    assert refused.code != 0 and "is dropped" in refused.err
    assert shop.ledger.admin.state().policy_version == version

    published = cli("policy", "publish", plain, "--json")
    assert (published.code, published.json["policy_version"]) == (0, version + 1)
    assert f"Warning: {published.json['warnings'][0]}." in published.err and "is dropped" in published.err


def test_publishing_in_a_name_needs_an_admin_and_the_version_that_it_replaces(shop):
    shop.key("sam", "senior"), shop.key("ada", "admin")
    admin, version = shop.ledger.admin, shop.ledger.admin.state().policy_version

    with pytest.raises(Refused, match="Only an admin"):
        admin.publish(PROMOTED, "sam", version)
    with pytest.raises(Refused, match="has changed"):
        admin.publish(PROMOTED, "ada", version - 1)
    assert admin.publish(PROMOTED, "ada", version) == version + 1
    assert admin.state().policies[-1].by == "ada"

"""What a policy excludes must not be lost without a word."""

import pytest

from ledger.domain.common.errors import BadInput
from ledger.domain.policy.policy_file import parse_policy
from tests.domain.samples import line, order_of
from tests.domain.terms.shops import OPEN, ShopWith, rule


@pytest.mark.parametrize(
    "exclusion", ['reasons.eu.excluded_categories = ["home"]\n', "categories.home.excluded = true\n"]
)
def test_a_rule_that_opens_a_reason_leaves_its_exclusions(exclusion):
    closed = 'reasons.eu.eligible = false\nreasons.eu.position = "autonomous"\n'
    text = OPEN + closed + exclusion + rule("eligible = true", 'country = ["DE"]')
    shop = ShopWith(order_of(line("mug", 2000), paid=2000, country="DE"), text)
    assert shop.propose(reason="eu").reasons == ["excluded_category"]


def test_an_empty_exception_is_refused_because_it_would_turn_its_rule_off():
    with pytest.raises(BadInput, match="rule 'R': unless"):
        parse_policy(OPEN + rule("final_sale = true", unless=""))

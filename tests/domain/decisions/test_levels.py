"""What promotions and demotions do to a decision."""

import pytest

from ledger.domain.common.errors import BadInput
from ledger.domain.policy.policy_file import default_policy_text, parse_policy
from ledger.domain.requests.segments import Segment
from ledger.domain.streams.autonomy import CategoryDemoted, CategoryReinstated
from tests.domain.harness import NOW, Shop
from tests.domain.samples import items, line, order_of

HOME = Segment("damaged", "home", "USD")


def promotion(was=("autonomous", "50"), becomes=("autonomous", "100"), **segment):
    levels = [dict(zip(("position", "auto"), level, strict=True)) for level in (was, becomes)]
    usual = {"reason": "damaged", "category": "Home", "currency": "USD"}
    return usual | segment | {"was": levels[0], "becomes": levels[1]}


def shop_with(*promotions, auto="50.00", **rules):
    lines = (line("lamp", 8000), line("toy", 500, category="toys"), line("mug", 900))
    return Shop(order_of(*lines, paid=9400), auto=auto, promotions=promotions, **rules)


def demote(shop, segment=HOME):
    shop.administer([CategoryDemoted(at=NOW, segment=segment, cause="complaint", detail="Too many.")])


@pytest.mark.parametrize(
    ("shop", "tier"),
    [
        (shop_with(), "review"),
        (shop_with(promotion()), "auto"),
        (shop_with(promotion(becomes=("autonomous", "79.99"))), "review"),
        (shop_with(promotion(becomes=("autonomous", "60")), promotion(was=("autonomous", "60"))), "auto"),
        (shop_with(promotion(reason="unwanted")), "review"),
        (shop_with(promotion(category="toys")), "review"),
        (shop_with(promotion(currency="EUR")), "review"),
    ],
)
def test_a_promotion_lifts_the_limit_of_its_own_category_alone(shop, tier):
    assert shop.propose(items=items(lamp=1)).tier == tier


@pytest.mark.parametrize(
    "tightened",
    [{"auto": "40.00"}, {"damaged": {"position": "hotl"}}, {"categories": {"home": {"auto": {"USD": "5"}}}}],
)
def test_a_promotion_lapses_when_the_shop_changes_what_it_started_from(tightened):
    assert shop_with(promotion(), **tightened).propose(items=items(lamp=1)).reasons == ["over_auto_limit"]


def test_a_refund_of_two_products_goes_only_as_far_as_the_less_trusted():
    both = items(lamp=1, toy=1)

    assert shop_with(promotion()).propose(items=both).tier == "review"
    assert shop_with(promotion(), promotion(category="toys")).propose(items=both).tier == "auto"


def test_a_promoted_position_ends_the_review_of_each_refund():
    shop = shop_with(promotion(("hitl", "50"), ("hotl", "50"), reason="checked"))

    assert shop.propose(reason="checked").tier == "auto"
    assert shop.propose(reason="checked", items=items(toy=1)).reasons == ["review_required"]


def test_no_promotion_lifts_a_block():
    shop = shop_with(promotion(("assisted", "50"), ("hotl", "50")), damaged={"position": "assisted"})

    assert shop.propose().reasons == ["person_required"]


def test_a_written_promotion_cannot_pass_always_review():
    table = """
        [[promotions]]
        reason = "damaged"
        category = "home"
        currency = "USD"
        was = {position = "autonomous", auto = "50.00"}
        becomes = {position = "autonomous", auto = "500.01"}
    """
    with pytest.raises(BadInput, match=r"promotions\.0\.becomes\.auto: .* above limits\.USD\.always_review"):
        parse_policy(default_policy_text() + table)


@pytest.mark.parametrize(
    ("asked", "reasons"),
    [
        ({"items": items(mug=1)}, ["demoted"]),
        ({"items": items(mug=1, toy=1)}, ["demoted"]),
        ({"items": items(toy=1)}, []),
        ({"items": items(mug=1), "reason": "unwanted"}, []),
    ],
)
def test_a_demoted_category_is_reviewed_whatever_is_asked_for_beside_it(asked, reasons):
    shop = shop_with(promotion())
    demote(shop)

    assert shop.propose(**asked).reasons == reasons


def test_a_reinstated_category_is_back_at_its_level():
    shop = shop_with(promotion())
    demote(shop)
    shop.administer([CategoryReinstated(at=NOW, segment=HOME, proofs=(), by="sam")])

    assert shop.propose(items=items(lamp=1)).tier == "auto"

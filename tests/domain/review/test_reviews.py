import pytest

from ledger.domain.common.errors import Refused
from ledger.domain.review import signed_commands
from tests.domain.harness import Shop
from tests.domain.samples import dashboard_refund, dispute, items, split_order


def in_review(**rules):
    shop = Shop(**rules)
    shop.propose(reason="checked")
    return shop


def test_an_approval_names_the_person():
    shop = in_review()
    assert shop.sign("approve", role="reviewer") is None
    shop.expect(("CommandAccepted", {"by": "sam", "action": "approve"}), ("RefundApproved", {"by": "sam"}))
    assert (shop.verdict.tier, shop.verdict.status, shop.refund.queue) == ("review", "approved", None)


def test_a_rejection_releases_the_money_and_the_units():
    shop = in_review()
    shop.sign("reject", role="reviewer")
    shop.expect("CommandAccepted", ("RefundRejected", {"by": "sam"}))
    assert (shop.balance, shop.state.left["line:mug"].units) == ((0, 0, 4820), 2)


def test_approving_less_releases_the_rest_from_the_last_leg():
    shop = Shop(split_order())
    shop.propose(reason="checked", items=items(coat=1))
    shop.sign("approve", approved=7500)
    shop.expect("CommandAccepted", ("RefundCut", {"amount": 7500}), "RefundApproved")
    assert ([leg.amount for leg in shop.verdict.legs], shop.balance) == ([7000, 500], (7500, 0, 1500))


def test_nobody_can_approve_more():
    shop = in_review()
    assert shop.sign("approve", role="admin", approved=2161) == "exceeds_refundable"
    assert shop.sign("approve", approved=2160) is None
    shop.expect("CommandAccepted", "RefundApproved")


@pytest.mark.parametrize(
    ("role", "action"),
    [
        ("host", "approve"),
        ("host", "reject"),
        *(("reviewer", a) for a in ("exception", "resolve", "reverse")),
    ],
)
def test_a_role_cannot_do_what_is_above_it(role, action):
    shop = in_review()
    shop.sign(action, role=role)
    shop.expect(("CommandRefused", {"code": "role_insufficient", "by": "sam"}))


@pytest.mark.parametrize(
    ("limits", "command", "refusal"),
    [
        ({"USD": "21.60"}, {}, None),
        ({"USD": "21.59"}, {}, "over_reviewer_limit"),
        ({"USD": "21.59"}, {"approved": 2159}, None),
        ({"USD": "21.59"}, {"action": "reject"}, None),
        ({"USD": "21.59"}, {"role": "senior"}, None),
        ({"EUR": "99.00"}, {}, "over_reviewer_limit"),
    ],
)
def test_a_roles_limit_bounds_what_it_pays(limits, command, refusal):
    shop = in_review()
    shop.publish(review={"limits": {"reviewer": limits}})
    assert shop.sign(**{"action": "approve", "role": "reviewer"} | command) == refusal


def test_a_token_presented_again_returns_its_first_outcome():
    shop = in_review()
    token = shop.token("approve", approved=1000)
    shop.present(token)
    shop.wait(days=1)
    assert shop.present(token) is None
    shop.expect()


def test_a_refused_token_stays_refused_when_the_obstacle_goes():
    shop = in_review()
    token = shop.token("approve")
    shop.read(disputes=[dispute("open")])
    assert shop.present(token) == "disputed"
    shop.read(disputes=[dispute("won")])
    assert shop.present(token) == "disputed"
    assert shop.sign("approve") is None


@pytest.mark.parametrize("first", ["approve", "reject", "cancel"])
@pytest.mark.parametrize("second", ["approve", "reject"])
def test_the_first_decision_stands(first, second):
    shop = in_review()
    shop.sign(first)
    assert shop.sign(second) == "wrong_status"


@pytest.mark.parametrize(("seconds", "refusal"), [(3599, None), (3600, "token_expired")])
def test_a_token_expires(seconds, refusal):
    shop = in_review()
    token = shop.token("approve")
    shop.wait(seconds=seconds)
    assert shop.present(token) == refusal


def test_a_revoked_key_decides_nothing():
    shop = in_review()
    shop.sign("approve", revoked=True)
    shop.expect(("CommandRefused", {"code": "reviewer_revoked"}))


def test_an_approval_cannot_overdraw_an_order_that_was_refunded_meanwhile():
    shop = in_review()
    shop.read(dashboard_refund(4820))
    assert shop.sign("approve") == "exceeds_refundable"
    assert shop.sign("reject") is None


def test_refusals_are_recorded_up_to_a_bound_and_never_lock_the_refund():
    shop = in_review()
    for _ in range(signed_commands.MAX_REFUSALS_RECORDED):
        shop.sign("approve", amount=1)
        shop.expect("CommandRefused")
    assert shop.sign("approve", amount=1) == "amount_changed"
    shop.expect()
    assert shop.sign("approve") is None


def test_a_flood_of_forgeries_does_not_push_a_persons_refusal_off_the_record():
    shop, forged = in_review(), Refused("token_invalid", "Not signed.")
    for number in range(signed_commands.MAX_REFUSALS_RECORDED + 5):
        shop.given(signed_commands.refuse(shop.refund, f"forged-{number}", None, forged, shop.context)[1])
    assert len(shop.refund.outcomes) == signed_commands.MAX_REFUSALS_RECORDED
    shop.sign("approve", amount=1)
    shop.expect("CommandRefused")

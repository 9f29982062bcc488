"""Orders that ship in parts and are edited, under a policy with fees and replacements."""

from collections import Counter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ledger.domain.common.errors import BadInput
from ledger.domain.orders.order_format import parse_order
from ledger.domain.orders.provider import Refusal
from tests.domain.samples import card, line
from tests.domain.strategies import amounts, orders, some_items
from tests.domain.terms.shops import ShopWith, delivered

POLICY = """
limits.USD.auto = "1000.00"
reasons.damaged = {position = "autonomous", window_days = 30, refund_to = ["replacement"]}
reasons.cancelled = {position = "autonomous", order_status = ["pending"], shipping = "with_whole_order"}
reasons.goodwill = {position = "autonomous", order_status = ["pending", "delivered"], amount_only = true}
[reasons.unwanted]
position = "autonomous"
window_days = 30
return_required = true
restocking_percent = 15
return_fee.USD = "0.07"
"""


class Story:
    """Keeps the shop's own account of the order, which is all that the checks below believe."""

    def __init__(self, data, draw):
        self.draw, self.data = draw, data | {"shipments": []}
        self.in_time, self.sent = Counter(), Counter()
        self._add_a_parcel({"a": 1})
        self.shop = ShopWith(self.data, POLICY)

    def _add_a_parcel(self, quantities):
        days = self.draw(st.sampled_from([1, 1, 90]))
        self.data["shipments"] = [*self.data["shipments"], delivered(days, **quantities)]
        self.sent.update(quantities)
        self.in_time.update(quantities if days == 1 else {})

    def _free(self, each):
        return min(each["quantity"] - self.sent[each["line_id"]] - each.get("removed", 0), self._left(each))

    def _left(self, each):
        return self.shop.state.left[f"line:{each['line_id']}"].units

    def ship(self):
        if named := self.draw(
            some_items({each["line_id"]: max(0, self._free(each)) for each in self.data["lines"]})
        ):
            self._add_a_parcel({item["line_id"]: item["quantity"] for item in named})
            self.shop.record(self.data)

    def edit(self):
        """Swaps a unit that is left for a new line, and takes the difference if there is one to pay."""
        lines = [dict(each) for each in self.data["lines"]]
        old = self.draw(st.sampled_from(lines))
        old["removed"] = old.get("removed", 0) + (self._free(old) > 0)
        edited = self.data | {"lines": [*lines, line(f"new{len(lines)}", self.draw(st.integers(1, 900)))]}
        extra = max(0, parse_order(edited).total - parse_order(self.data).total)
        edited["payments"] = [*edited["payments"], card(extra, f"pi_edit{len(lines)}")]
        try:
            self.shop.record(edited)
        except BadInput:  # It would change a refunded line's share of the order's discount.
            return
        self.data = edited

    def claim(self):
        reason, extra = self.draw(
            st.sampled_from([("damaged", {}), ("damaged", {"refund_to": "replacement"}), ("cancelled", {})])
            | st.just(("unwanted", {}))
        )
        if self.draw(st.integers(0, 4)) == 0:
            extra = extra | {"amount": self.draw(amounts(self.shop.state))}
        if named := self.draw(some_items({each["line_id"]: self._left(each) for each in self.data["lines"]})):
            self.shop.propose(reason=reason, items=named, additional=True, **extra)
        else:
            self.shop.propose(reason="goodwill", items=[], amount=self.draw(amounts(self.shop.state)))

    def move_on(self):
        shop = self.shop
        if not (
            live := [key for key, refund in shop.state.refunds.items() if refund.is_open or refund.owed_legs]
        ):
            return self.claim()
        shop.refund_id = self.draw(st.sampled_from(live))
        if shop.refund.stage == "awaiting_review":
            return shop.sign("approve", approved=self.draw(st.none() | st.integers(1, shop.refund.amount)))
        if shop.refund.stage == "awaiting_return":
            expected = {item.line_id: item.quantity for item in shop.refund.terms.to_return}
            return shop.sign("receive", items=self.draw(some_items(expected)))
        if shop.refund.owed_legs:
            return shop.sign("retry")
        number = self.draw(st.integers(1, len(shop.refund.legs)))
        shop.claim(number)
        if shop.leg(number).status == "executing":
            shop.answer(self.draw(st.sampled_from([Refusal(code="no"), shop.receipt(leg=number)])), number)
        return None

    def check(self):
        money, tax, units, as_delivered = Counter(), Counter(), Counter(), Counter()
        for refund in self.shop.state.refunds.values():
            live = [leg.plan for leg in refund.legs if leg.status not in ("failed", "released")]
            for share in refund.shares if live else ():
                assert min(share.amount, share.tax, share.fee_tax, share.fees) >= 0
                money[share.part] += share.restocking_fee + share.return_fee
                units[share.part] += share.units
                as_delivered[share.part] += share.units * (refund.request.reason in ("damaged", "unwanted"))
            for share in (share for plan in live for share in refund.shares_of(plan)):
                money[share.part] += share.amount
                tax[share.part] += share.tax
        assert money.total() <= sum(payment["captured"] for payment in self.data["payments"])
        as_sold = parse_order(self.data).parts_as_sold
        for each in self.data["lines"]:
            part = f"line:{each['line_id']}"
            assert units[part] <= each["quantity"] - each.get("removed", 0), "a unit was settled twice"
            assert as_delivered[part] <= self.in_time[each["line_id"]], "a unit was not delivered in time"
            assert money[part] <= as_sold[part].paid and tax[part] <= as_sold[part].tax + 1


@settings(derandomize=True, deadline=None, max_examples=200, suppress_health_check=list(HealthCheck))
@given(orders(), st.data())
def test_refunds_and_fees_never_pass_what_was_paid_and_no_unit_is_settled_twice(order, data):
    story = Story(order, data.draw)
    for _ in range(16):
        data.draw(
            st.sampled_from([story.claim, story.move_on, story.claim, story.move_on, story.ship, story.edit])
        )()
        story.check()

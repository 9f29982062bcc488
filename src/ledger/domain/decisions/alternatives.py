"""Why a quote was refused, item by item, and what would be eligible instead.

Each answer comes from running the real checks on a changed request. None is recorded or can be confirmed,
and none says whether it would be reviewed.
"""

from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator

from ledger.domain.decisions.check_input import CheckInput
from ledger.domain.decisions.checks import Judgement
from ledger.domain.decisions.checks.history import BLOCKS_ON_THE_ITEM
from ledger.domain.order_stream.customer_messages import items_of, reasons, why_blocked
from ledger.domain.order_stream.verdict import EligiblePart, IneligibleItem, OtherReason, Quote
from ledger.domain.orders.order import Item
from ledger.domain.policy.messages import Wording
from ledger.domain.requests.request import Request

Consider = Callable[[Request], tuple[CheckInput, Judgement]]

# The order is locked while the checks run, so they run a bounded number of times.
MAX_ITEMS_EXPLAINED = 20
MAX_REASONS_TRIED = 20
# These are about the call or are for staff alone, and no item is to blame.
_UNEXPLAINED = {"invalid_proposal", "unknown_reason", "fraud_flag", "person_required"}


def explained(refused: Quote, given: CheckInput, consider: Consider) -> Quote:
    request = given.request
    if _UNEXPLAINED.intersection(refused.reasons) or not 0 < len(request.items) <= MAX_ITEMS_EXPLAINED:
        return refused
    variations = _Variations(given, refused.reasons, consider)
    ineligible = [found for item in request.items if (found := variations.ineligible(item))]
    return refused.model_copy(
        update={
            "ineligible_items": ineligible,
            "eligible_part": variations.eligible_part(ineligible),
            "other_reasons": variations.other_reasons(),
        }
    )


class _Variations:
    def __init__(self, given: CheckInput, codes: Collection[str], consider: Consider) -> None:
        self._given, self._request, self._codes, self._consider = given, given.request, codes, consider
        self._wording = Wording(given.policy, given.order.locale)

    def ineligible(self, item: Item) -> IneligibleItem | None:
        alone, judgement = self._consider(self._only(item))
        findings = [
            finding
            for finding in reasons(judgement.failed)
            # Any item fails the rule about the whole order once it is taken alone.
            if finding.code in self._codes and finding.code != "whole_order_required"
        ]
        if not findings:
            return None

        def is_blocked(quantity: int) -> bool:
            return not self._passes(self._only(Item(line_id=item.line_id, quantity=quantity)))

        maximum = self._wording.sum(alone.price.maximum, alone.order.currency)
        why = why_blocked(findings[0], self._wording, maximum)
        return IneligibleItem(
            line_id=item.line_id,
            name=alone.order.lines_by_id[item.line_id].name,
            quantity=item.quantity,
            eligible_quantity=bisect_left(range(1, item.quantity), True, key=is_blocked),
            reasons=[finding.code for finding in findings],
            message=self._wording.say("quote_item", item=self._name(item), why=why),
        )

    def eligible_part(self, ineligible: list[IneligibleItem]) -> EligiblePart | None:
        fewer = {item.line_id: item.eligible_quantity for item in ineligible}
        items = tuple(
            Item(line_id=item.line_id, quantity=quantity)
            for item in self._request.items
            if (quantity := fewer.get(item.line_id, item.quantity))
        )
        for shipping in dict.fromkeys((self._request.shipping, False)):
            part = self._only(*items, shipping=shipping)
            if items and not part.is_about_the_same(self._request) and self._passes(part):
                listed = ", ".join(
                    self._wording.say("units_of", quantity=item.quantity, item=self._name(item))
                    for item in items
                )
                name = "quote_part_with_shipping" if shipping else "quote_part"
                return EligiblePart(
                    items=items_of(part), shipping=shipping, message=self._wording.say(name, items=listed)
                )
        return None

    def other_reasons(self) -> list[OtherReason]:
        """A recorded block on the item sends any other reason to review, as a `repeated_claim`.

        Where only a reason that was not asked for has such a block, nothing is recorded. The list would
        then show the way round it for free, so there is no list.
        """
        tried = list(self._under_other_reasons())
        met = {finding.code for _, judgement in tried for finding in judgement.failed}
        if met & BLOCKS_ON_THE_ITEM and BLOCKS_ON_THE_ITEM.isdisjoint(self._codes):
            return []
        return [
            OtherReason(reason=other.request.reason, description=other.terms.description)
            for other, judgement in tried
            if judgement.tier != "block"
        ]

    def _under_other_reasons(self) -> Iterator[tuple[CheckInput, Judgement]]:
        others = [reason for reason in self._given.policy.reasons if reason != self._request.reason]
        for reason in others[:MAX_REASONS_TRIED]:
            yield self._consider(self._request.model_copy(update={"reason": reason}))

    def _only(self, *items: Item, shipping: bool = False) -> Request:
        return self._request.model_copy(update={"items": items, "shipping": shipping, "amount": None})

    def _passes(self, request: Request) -> bool:
        return self._consider(request)[1].tier != "block"

    def _name(self, item: Item) -> str:
        return self._given.order.lines_by_id[item.line_id].name or item.line_id

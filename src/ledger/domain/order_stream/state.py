"""An order's state, and the balances that follow from it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import NamedTuple

from ledger.domain.common.money import allocate
from ledger.domain.common.values import Value
from ledger.domain.external_refunds import attribution
from ledger.domain.external_refunds.attribution import Elsewhere
from ledger.domain.external_refunds.books import Books, compare
from ledger.domain.external_refunds.records import (
    CLOCK_SKEW,
    LONG_AGO,
    ExternalRecords,
    ExternalRefund,
    Payout,
    Ruling,
)
from ledger.domain.order_stream.events import DiscrepancyRaised, ProposalRefused, QuoteIssued
from ledger.domain.order_stream.refund import AppliedTerms, Leg, LegPlan, Refund
from ledger.domain.orders.order import SURPLUS, Item, Order, Part, Payment, line_part
from ledger.domain.orders.provider import REPLACEMENT, Dispute, DisputeStatus
from ledger.domain.orders.shares import Left, Share
from ledger.domain.orders.units import Units, Whereabouts, less


class PaymentBalance(NamedTuple):
    captured: int
    held: int
    refunded: int
    lost: int
    replaced: int = 0

    @property
    def committed(self) -> int:
        return self.held + self.refunded + self.lost + self.replaced

    @property
    def left(self) -> int:
        return self.captured - self.committed


class Balance(Value):
    """`refunded` is the least that the customer has had, and `in_doubt` how much more it could be.

    `fees` were kept by the shop and `replaced` was settled in goods. Neither can be claimed again.
    """

    captured: int
    held: int
    refunded: int
    in_doubt: int = 0
    lost: int
    fees: int = 0
    replaced: int = 0
    refundable: int
    currency: str


def dispute_key(dispute: Dispute) -> str:
    return f"dispute:{dispute.dispute_id}"


@dataclass(frozen=True)
class OrderState:
    order: Order
    contact: str | None = None
    updated_at: datetime | None = None
    refunds: dict[str, Refund] = field(default_factory=dict)
    requests: dict[str, str] = field(default_factory=dict)  # request id to refund id
    refused: tuple[ProposalRefused, ...] = ()
    quotes: dict[str, QuoteIssued] = field(default_factory=dict)
    priced: tuple[str, ...] = ()  # refunds, in the order in which they were priced
    versions: tuple[Order, ...] = ()
    goods_left: bool = False  # any version of the order has said so
    external: ExternalRecords = field(default_factory=ExternalRecords)
    rulings: dict[str, Ruling] = field(default_factory=dict)  # the latest about each record
    doubts_count: bool = False
    captures: dict[str, int] = field(default_factory=dict)  # the provider's figures
    disputes: dict[str, Dispute] = field(default_factory=dict)
    fraud_warnings: frozenset[str] = frozenset()
    discrepancies: dict[str, DiscrepancyRaised] = field(default_factory=dict)
    resolved: frozenset[str] = frozenset()

    @cached_property
    def external_refunds(self) -> dict[str, ExternalRefund]:
        """Those that the providers list, less any that turned out to be what paid a leg."""
        legs = [leg for refund in self.refunds.values() for leg in refund.legs]
        return {
            key: seen
            for key, seen in self.external.refunds.items()
            if not any(self.is_receipt_of(leg, seen) for leg in legs)
        }

    @cached_property
    def books(self) -> Books:
        return compare(list(self._payouts()), self.external, self.rulings)

    @cached_property
    def elsewhere(self) -> list[Elsewhere]:
        """What the customer is proved to have had without the ledger."""
        if not self.external.revision:
            return []
        books = self.books
        copies = {payout: books.entries[key] for key, payouts in books.links.items() for payout in payouts}
        found = [
            Elsewhere(key, payout.amount, payout.payment, copies[key].items if key in copies else ())
            for key, payout in books.payouts.items()
            if payout.refund_id is None and not payout.failed_at
        ]
        found += [
            Elsewhere(key, amount, entry.payment, entry.items)
            for key, entry in books.entries.items()
            if (amount := books.adds(key) if self.doubts_count else books.proved.get(key, 0))
        ]
        paid_for = self._items_paid_instead()
        found.sort(key=lambda each: each.key)
        return [each._replace(items=each.items or paid_for.get(each.key, ())) for each in found]

    @cached_property
    def payments(self) -> dict[str, PaymentBalance]:
        own = {p.reference: self._own_balance(p.reference, p.captured) for p in self.order.payments}
        if not self.elsewhere:
            return own
        taken = attribution.by_payment(self.elsewhere, {key: balance.left for key, balance in own.items()})
        return {key: balance._replace(refunded=balance.refunded + taken[key]) for key, balance in own.items()}

    @cached_property
    def balance(self) -> Balance:
        payments = self.payments.values()
        fees = sum(refund.fees for refund in self.refunds.values() if refund.holds_money)
        fees += sum(share.fees for share in self._fees_kept_elsewhere)
        return Balance(
            captured=sum(payment.captured for payment in payments),
            held=sum(payment.held for payment in payments),
            refunded=sum(payment.refunded for payment in payments),
            in_doubt=self.books.in_doubt if self.external.revision else 0,
            lost=sum(payment.lost for payment in payments),
            fees=fees,
            replaced=sum(payment.replaced for payment in payments),
            # An overdrawn payment counts against the others: the order as a whole is the limit too.
            refundable=max(0, sum(payment.left for payment in payments) - fees),
            currency=self.order.currency,
        )

    @cached_property
    def parts(self) -> dict[str, Part]:
        surplus = self.balance.captured - self.order.total - self._settled_then_removed()
        return self.order.parts | {SURPLUS: Part(0, max(0, surplus), 0)}

    @cached_property
    def left(self) -> dict[str, Left]:
        left = {name: Left(*part) for name, part in self.parts.items()}
        # The order matters: a share can absorb only the partial refunds that came before it.
        for refund in (self.refunds[key] for key in self.priced if key in self.refunds):
            for share in refund.taken:
                left[share.part] = left[share.part].less(share)
        if self.elsewhere:
            left = attribution.take_from_parts(self.elsewhere, self.parts, left)
        for share in self._fees_kept_elsewhere:
            left[share.part] = left[share.part].less(share)
        return left

    @cached_property
    def whereabouts(self) -> Whereabouts:
        return Whereabouts(self.order)

    @cached_property
    def units_taken(self) -> dict[str, list[Units]]:
        """By line, the units that the ledger's refunds are known to have used up."""
        taken = defaultdict(list)
        for refund in self.refunds.values():
            wanted = {share.part: share.units for share in refund.taken}
            for units in refund.terms.units if refund.terms else ():
                if quantity := min(units.quantity, wanted.get(line_part(units.line_id), 0)):
                    taken[units.line_id].append(units.times(quantity))
                    wanted[line_part(units.line_id)] -= quantity
        return taken

    def units_left(self, line_id: str) -> list[Units]:
        """There may be more than the line has left: a refund made elsewhere does not say which it took."""
        if not self.order.shipments:
            return self.whereabouts.of(line_id)
        return less(self.whereabouts.of(line_id), self.units_taken.get(line_id, ()))

    def terms_now(self, refund: Refund) -> AppliedTerms | None:
        """Goods that have left since the request must come back too."""
        terms = refund.terms
        if terms is None or not terms.to_return_if_sent:
            return terms
        awaited = Counter({item.line_id: item.quantity for item in terms.to_return})
        awaited += Counter({item.line_id: self._sent_since(item) for item in terms.to_return_if_sent})
        items = tuple(Item(line_id=line_id, quantity=quantity) for line_id, quantity in awaited.items())
        return terms.model_copy(update={"to_return": items, "to_return_if_sent": ()})

    @property
    def is_frozen(self) -> bool:
        return any(refund.legs for refund in self.refunds.values())

    @property
    def is_disputed(self) -> bool:
        return any(self.status_of(each) not in ("inquiry", "won") for each in self.disputes.values())

    @property
    def request_count(self) -> int:
        return len(self.requests) + len(self.refused) + len(self.quotes)

    def payment(self, reference: str) -> Payment:
        return next(payment for payment in self.order.payments if payment.reference == reference)

    def method_of(self, plan: LegPlan) -> str:
        """How the customer gets the leg's money, whoever does the paying."""
        return plan.to or self.payment(plan.payment).provider

    def refund_before(self, moment: datetime) -> Refund | None:
        """The refund that news of this time follows: the latest that was approved, or else the latest."""
        earlier = [refund for refund in self.refunds.values() if refund.proposed_at <= moment]
        approved = [refund for refund in earlier if refund.stage in ("approved", "awaiting_return")]
        return (approved or earlier)[-1] if earlier else None

    def status_of(self, dispute: Dispute) -> DisputeStatus:
        """A person says whether a prevented dispute cost the shop the money."""
        ruling = self.rulings.get(dispute_key(dispute))
        if dispute.status != "prevented" or ruling is None:
            return dispute.status
        return "won" if ruling.answer == "never_paid" else "lost"

    def is_receipt_of(self, leg: Leg, seen: ExternalRefund) -> bool:
        """Methods that number their own payouts may each have a number 1."""
        same_method = seen.global_id or seen.method == self.method_of(leg.plan)
        return leg.receipt is not None and leg.receipt.reference == seen.receipt.reference and same_method

    def paid_instead(self, refund: Refund) -> dict[str, int]:
        """The records that the shop or a person says paid this refund, and how much of it each did."""
        return self._paid_instead.get(refund.refund_id, {})

    def without(self, refund_id: str) -> "OrderState":
        """The order as if this refund had not been made."""
        return replace(
            self, refunds={key: refund for key, refund in self.refunds.items() if key != refund_id}
        )

    def if_every_doubt_were_real(self) -> "OrderState":
        return replace(self, doubts_count=True)

    def _sent_since(self, unsent: Item) -> int:
        """What the shop sends is first of all what the customer still pays for."""
        if not self.order.shipments:
            return unsent.quantity if self.goods_left else 0
        line_id, taken = unsent.line_id, self.units_taken.get(unsent.line_id, ())
        refunded = max(unsent.quantity, sum(units.quantity for units in taken if not units.have_left))
        still_here = sum(units.quantity for units in self.whereabouts.of(line_id) if not units.have_left)
        out = self.whereabouts.sent(line_id) - sum(units.quantity for units in taken if units.have_left)
        return max(0, min(unsent.quantity, refunded - still_here, out))

    def _settled_then_removed(self) -> int:
        """Removing units frees what they cost, unless a refund has had that money already."""
        order, taken = self.order, Counter[str]()
        removed = {line_part(line.line_id) for line in order.lines if line.removed}
        for refund in self.refunds.values() if removed else ():
            taken.update({share.part: share.amount + share.fees for share in refund.taken})
        return sum(
            max(0, min(taken[part], order.parts_as_sold[part].paid) - order.parts[part].paid)
            for part in removed
        )

    @cached_property
    def _fees_kept_elsewhere(self) -> list[Share]:
        """A refund that the shop paid another way keeps its fees, less whatever was paid on top of it."""
        kept = []
        for refund in self.refunds.values():
            records = [key for key in self.paid_instead(refund) if key not in self.refunds]
            if refund.fees and records and not refund.holds_money:
                paid = sum(sum(self._money_in(key).values()) for key in records)
                used = sum(each.get(key, 0) for each in self._paid_instead.values() for key in records)
                charged = [share for share in refund.shares if share.fees]
                cuts = allocate(max(0, refund.fees - (paid - used)), [share.fees for share in charged])
                kept += [
                    Share(
                        part=share.part, amount=0, return_fee=cut, fee_tax=share.fee_tax * cut // share.fees
                    )
                    for share, cut in zip(charged, cuts, strict=True)
                    if share.part in self.order.parts
                ]
        return kept

    def _payouts(self) -> Iterator[Payout]:
        """A shop may list a refund under its payment's own number for it, but not under store credit's."""
        for refund in self.refunds.values():
            for leg in refund.legs:
                if (leg.receipt or (leg.is_open and leg.begun_at)) and not refund.is_replacement:
                    yield Payout(
                        key=leg.plan.leg_id,
                        amount=leg.plan.amount,
                        payment=leg.plan.payment,
                        begun_at=leg.begun_at or refund.proposed_at,
                        reference=leg.receipt.reference if leg.receipt and not leg.plan.to else None,
                        is_unique=leg.global_ids or bool(leg.receipt and leg.receipt.by_hand),
                        is_confirmed=leg.receipt is not None,
                        failed_at=None if leg.holds_money else leg.changed_at,
                        refund_id=refund.refund_id,
                        refund_amount=refund.amount,
                    )
        own_methods = {(payment.reference, payment.provider) for payment in self.order.payments}
        for key, seen in self.external_refunds.items():
            receipt = seen.receipt
            is_listable = seen.global_id or (seen.payment, seen.method) in own_methods
            yield Payout(
                key=key,
                amount=receipt.amount,
                payment=seen.payment,
                begun_at=(receipt.created_at or LONG_AGO) - CLOCK_SKEW,
                reference=receipt.reference if is_listable else None,
                is_unique=seen.global_id,
                failed_at=self.external.failed_at.get(key),
            )

    @cached_property
    def _paid_instead(self) -> dict[str, dict[str, int]]:
        """No money pays two refunds, so those that name one record share it, the earlier first."""
        if not (self.external.revision or self.rulings):
            return {}
        named: defaultdict[str, list[str]] = defaultdict(list)
        for key, refund_id in self.books.instead_of.items():
            named[refund_id].append(key)
        spent: Counter[str] = Counter()
        paid: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for refund_id, refund in self.refunds.items():
            said = self.external.standing(refund.rulings)
            keys = [key for key in named[refund_id] if key not in said]
            keys += [key for key, ruling in said.items() if ruling.answer == "paid_refund"]
            wanted = refund.amount
            for key in keys:
                for source, amount in self._money_in(key).items():
                    if taken := min(wanted, amount - spent[source]):
                        paid[refund_id][key] = paid[refund_id].get(key, 0) + taken
                        spent[source] += taken
                        wanted -= taken
        return paid

    def _money_in(self, key: str) -> dict[str, int]:
        """What a record shows to have reached the customer, by the record that it is proved in."""
        if key in self.refunds:
            return {key: sum(share.amount for share in self.refunds[key].taken)}
        books = self.books
        payouts = (books.payouts[each] for each in books.links.get(key, (key,)) if each in books.payouts)
        theirs = {p.key: p.amount for p in payouts if p.refund_id is None and not p.failed_at}
        return theirs | ({key: books.moved[key]} if key in books.moved else {})

    def _items_paid_instead(self) -> dict[str, tuple[Item, ...]]:
        """A record that paid a refund of ours uses up that refund's items, once."""
        return {
            source: refund.request.items
            for refund in self.refunds.values()
            if not refund.holds_money
            for key in list(self.paid_instead(refund))[:1]
            for source in list(self._money_in(key))[:1]
        }

    def _own_balance(self, reference: str, stated: int) -> PaymentBalance:
        legs = [
            leg for refund in self.refunds.values() for leg in refund.legs if leg.plan.payment == reference
        ]
        disputes = [dispute for dispute in self.disputes.values() if dispute.payment == reference]
        paid = [leg.plan for leg in legs if leg.status == "succeeded"]
        return PaymentBalance(
            # The provider can only lower the shop's figure: one payment may cover several orders.
            captured=min(stated, self.captures.get(reference, stated)),
            held=sum(leg.plan.amount for leg in legs if leg.is_open),
            refunded=sum(plan.amount for plan in paid if plan.to != REPLACEMENT),
            replaced=sum(plan.amount for plan in paid if plan.to == REPLACEMENT),
            lost=sum(dispute.amount for dispute in disputes if self.status_of(dispute) == "lost"),
        )

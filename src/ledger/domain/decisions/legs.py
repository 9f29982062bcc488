"""Which payments a refund goes back to."""

from ledger.domain.common import ids
from ledger.domain.common.money import fill
from ledger.domain.order_stream.refund import LegPlan, Refund
from ledger.domain.order_stream.state import OrderState
from ledger.domain.streams.administration import Context


def plan_legs(
    state: OrderState, refund_id: str, amount: int, context: Context, refund_to: str | None = None
) -> tuple[LegPlan, ...]:
    payments = state.order.payments
    amounts = fill(amount, [state.payments[payment.reference].left for payment in payments])
    plans: list[LegPlan] = []
    for payment, cut in zip(payments, amounts, strict=True):
        if cut:
            method = refund_to or payment.provider
            plans.append(
                LegPlan(
                    leg_id=ids.leg_id(refund_id, len(plans) + 1),
                    provider=context.payer_for(method, payment.provider),
                    payment=payment.reference,
                    start=sum(plan.amount for plan in plans),
                    amount=cut,
                    to=None if refund_to == payment.provider else refund_to,
                    method_lists_every_refund=context.traits_of(method).lists_every_refund,
                )
            )
    return tuple(plans)


def trim_legs(refund: Refund, amount: int) -> tuple[LegPlan, ...]:
    plans = [leg.plan for leg in refund.legs]
    amounts = fill(amount, [plan.amount for plan in plans])
    return tuple(
        plan.model_copy(update={"amount": cut}) for plan, cut in zip(plans, amounts, strict=True) if cut
    )

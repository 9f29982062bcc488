"""An order's events as sentences."""

from ledger.domain.common.money import show
from ledger.domain.order_stream import events as e
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Order
from ledger.domain.payments.instructions import named
from ledger.domain.requests.request import Request
from refund_ledger.presentation.decisions import describe_deed, describe_method, describe_route
from refund_ledger.presentation.plain_text import describe_event
from refund_ledger.presentation.refund_terms import describe_goods

_SENTENCES = {
    "OrderRecorded": "The shop recorded the order: {}",
    "OrderConfirmed": "The shop sent a later version of the order, with nothing new",
    "DispatchNoticed": "An older version of the order arrived late, and shows that goods had been sent",
    "ShopRefundsListed": "The shop sent its list of refunds: {}",
    "ShopTotalListed": "The shop put the order's refunds at {}",
    "ExternalRefundObserved": "The provider reported a refund that the ledger did not make: {}",
    "DoubtAnswered": "{}",
    "RefundPaidElsewhere": "It was paid another way, {}, so nothing is owed",
    "RefundOwedAgain": "What had paid it another way no longer counts, so it is owed again",
    "OutsideRefundRecorded": "A refund was made elsewhere: {}",
    "OutsideRefundWithdrawn": "A refund made elsewhere no longer counts separately",
    "OutsideReceiptUpdated": "The provider added details to a refund made elsewhere",
    "DiscrepancyResolved": "Finance's exception was resolved {}",
    "RefundEchoed": "The shop listed this refund {}",
    "EchoWithdrawn": "What the shop listed was not this ledger's refund after all: {}",
    "RefundTotalReported": "The shop put the order's refunds at {}",
    "PaymentRead": "The provider had news of {}",
    "CaptureObserved": "The provider says that it captured {}",
    "DisputeObserved": "The payment is disputed: {}",
    "FraudWarningObserved": "The card's issuer warned of fraud",
    "DiscrepancyRaised": "Finance was told: {}",
    "RefundProposed": "A refund was asked for: {}",
    "RefundValidated": "{}",
    "RefundScored": "The classifier scored it {}",
    "AuditDrawn": "It was drawn for audit, {}",
    "AuditJudged": "The audit found it {}",
    "SecondLookDrawn": "It was drawn for a second look",
    "SecondLookJudged": "At the second look, {}",
    "OutcomeRecorded": "The shop reported a {}",
    "TierAssigned": "{}",
    "RefundHeld": "The money was held: {}",
    "RefundEscalated": "The block was passed to a person",
    "ProposalRepeated": "The same refund was asked for again",
    "ProposalRefused": "A request was refused: {}",
    "QuoteIssued": "A quote was given for {}",
    "CommandAccepted": "{}",
    "CommandRefused": "A decision was refused: {}",
    "ExceptionGranted": "An exception was granted {}",
    "RefundCut": "The amount was lowered to {}",
    "FirstApprovalGiven": "The first of two approvals was given {}",
    "RefundApproved": "It was approved {}",
    "RefundRecalled": "It went back to review: {}",
    "ReviewReminded": "Reviewers were reminded",
    "PaymentDueSoon": "It is still unpaid, and is due by {}",
    "RefundRejected": "It was rejected {}",
    "RefundCancelled": "It was cancelled {}",
    "RefundExpired": "It expired while {}",
    "RefundClosed": "It was closed without payment {}",
    "ReturnRequested": "The goods were asked for, under {}",
    "ReturnReceived": "{}",
    "RefundRetried": "It was retried {}",
    "PayoutRequested": "A person was asked to pay it",
    "PayoutClaimed": "It was sent: {}",
    "PayoutUnknown": "The provider gave no clear answer: {}",
    "PayoutDoubted": "A backup was restored, so it may have been sent",
    "PayoutHalted": "Sending was stopped: {}",
    "PayoutEscalated": "It has taken too long, and was passed to a person",
    "PayoutCalledUnpaid": "It was called unpaid {}",
    "PayoutReopened": "The word that it was paid was taken back {}",
    "RefundPending": "The provider has it: {}",
    "RefundExecuted": "It was paid: {}",
    "ReceiptUpdated": "The provider added details: {}",
    "RefundFailed": "It failed: {}",
    "RefundReversed": "The money came back: {}",
}
_OF_A_REPLACEMENT = _SENTENCES | {
    "RefundHeld": "The value of the goods was held: {}",
    "PayoutRequested": "A person was asked to send the replacement",
    "PayoutClaimed": "The shop was asked to send the replacement: {}",
    "RefundExecuted": "The replacement was sent, worth {}",
    "RefundReversed": "The replacement did not arrive: {}",
}
_TIERS = {"auto": "The rules approved it", "review": "It was sent to review", "block": "It was blocked"}


def is_told(event: e.Event, state: OrderState) -> bool:
    """A second look is kept quiet until it is given, so that the first judge cannot prepare for it."""
    return not isinstance(event, e.SecondLookDrawn) or bool(state.refunds[event.refund_id].second_judge)


def narrate(event: e.Event, state: OrderState) -> str:
    """Where a record has an id or a code, staff get the name."""
    order, refund = (
        state.order,
        state.refunds.get(event.refund_id) if isinstance(event, e.RefundEvent) else None,
    )
    details = describe_event(event, order.currency)
    match event:
        case e.RefundProposed(request=request) | e.QuoteIssued(request=request):
            details = _describe_request(request, order)
        case e.TierAssigned():
            details = f"{_TIERS[event.tier]}, under policy version {event.policy_version}"
        case e.CommandAccepted():
            details = describe_deed(event)
        case e.ReturnReceived():
            details = f"{describe_goods(named(order, event.items))} came back, worth {details}"
        case e.PayoutClaimed(instruction=sent) if refund and not refund.is_replacement:
            route = describe_route(state, refund, refund.leg(event.leg_id))
            details = f"{show(sent.amount, order.currency)} {route}"
        case e.ProposalRefused() | e.RefundExpired():
            details = details.replace("_", " ")
    sentences = _OF_A_REPLACEMENT if refund and refund.is_replacement else _SENTENCES
    return sentences[type(event).__name__].format(details).rstrip(".") + "."


def _describe_request(request: Request, order: Order) -> str:
    asked = [describe_goods(named(order, request.items[:5])), "more" * (len(request.items) > 5)]
    asked += ["shipping" * request.shipping, show(request.amount, order.currency) if request.amount else ""]
    asked += [f"as {describe_method(request.refund_to)}" if request.refund_to else ""]
    return f"{', '.join(filter(None, asked)) or 'the whole order'} ({request.reason.replace('_', ' ')})"

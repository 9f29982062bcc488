"""An order's events as sentences."""

from ledger.domain import events as e
from refund_ledger.describing import describe_event

_SENTENCES = {
    "OrderRecorded": "The shop recorded the order: {}",
    "OutsideRefundRecorded": "A refund was made elsewhere: {}",
    "OutsideRefundWithdrawn": "A refund made elsewhere no longer counts separately",
    "OutsideReceiptUpdated": "The provider added details to a refund made elsewhere",
    "DiscrepancyResolved": "Finance's exception was resolved {}",
    "RefundEchoed": "The shop listed this refund under its own {}",
    "PaymentRead": "The provider had news of {}",
    "CaptureObserved": "The provider says that it captured {}",
    "DisputeObserved": "The payment is disputed: {}",
    "FraudWarningObserved": "The card's issuer warned of fraud",
    "DiscrepancyRaised": "Finance was told: {}",
    "RefundProposed": "A refund was asked for, as {}",
    "RefundValidated": "{}",
    "TierAssigned": "Its tier is {}",
    "RefundHeld": "The money was held: {}",
    "RefundEscalated": "The block was passed to a person",
    "ProposalRepeated": "The same refund was asked for again",
    "ProposalRefused": "A request was refused: {}",
    "QuoteIssued": "A quote was given for {}",
    "CommandAccepted": "A decision was accepted: {}",
    "CommandRefused": "A decision was refused: {}",
    "ExceptionGranted": "An exception was granted {}",
    "RefundCut": "The amount was lowered to {}",
    "FirstApprovalGiven": "The first of two approvals was given {}",
    "RefundApproved": "It was approved {}",
    "RefundRecalled": "It went back to review: {}",
    "ReviewReminded": "Reviewers were reminded",
    "RefundRejected": "It was rejected {}",
    "RefundCancelled": "It was cancelled {}",
    "RefundExpired": "It expired while {}",
    "RefundClosed": "It was closed without payment {}",
    "ReturnRequested": "The goods were asked for, under {}",
    "ReturnReceived": "The goods came back, worth {}",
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


def narrate(event: e.Event, currency: str) -> str:
    return _SENTENCES[type(event).__name__].format(describe_event(event, currency)).rstrip(".") + "."

"""The name under which each event is stored, by the kind of stream that may hold it.

A name never changes and is never removed. After adding one, run `make event-schemas`.
"""

from ledger.domain.order_stream import events, retired_events
from ledger.domain.order_stream.events import Event
from ledger.domain.past import stream as past
from ledger.domain.streams import administration, autonomy, customer
from ledger.store.streams import ADMIN, CUSTOMER, EXCEPTION, ORDER, PAST

Names = dict[str, type[Event]]

ORDER_EVENTS: Names = {
    "OrderRecorded": events.OrderRecorded,
    "OrderConfirmed": events.OrderConfirmed,
    "DispatchNoticed": events.DispatchNoticed,
    "ShopRefundsListed": events.ShopRefundsListed,
    "ShopTotalListed": events.ShopTotalListed,
    "ExternalRefundObserved": events.ExternalRefundObserved,
    "PaymentRead": events.PaymentRead,
    "CaptureObserved": events.CaptureObserved,
    "DisputeObserved": events.DisputeObserved,
    "FraudWarningObserved": events.FraudWarningObserved,
    "DiscrepancyRaised": events.DiscrepancyRaised,
    "DiscrepancyResolved": events.DiscrepancyResolved,
    "RefundProposed": events.RefundProposed,
    "RefundValidated": events.RefundValidated,
    "RefundScored": events.RefundScored,
    "TierAssigned": events.TierAssigned,
    "RefundHeld": events.RefundHeld,
    "RefundEscalated": events.RefundEscalated,
    "ProposalRepeated": events.ProposalRepeated,
    "ProposalRefused": events.ProposalRefused,
    "QuoteIssued": events.QuoteIssued,
    "CommandAccepted": events.CommandAccepted,
    "CommandRefused": events.CommandRefused,
    "ExceptionGranted": events.ExceptionGranted,
    "RefundCut": events.RefundCut,
    "FirstApprovalGiven": events.FirstApprovalGiven,
    "RefundApproved": events.RefundApproved,
    "RefundRecalled": events.RefundRecalled,
    "ReviewReminded": events.ReviewReminded,
    "PaymentDueSoon": events.PaymentDueSoon,
    "RefundRejected": events.RefundRejected,
    "RefundCancelled": events.RefundCancelled,
    "RefundExpired": events.RefundExpired,
    "RefundClosed": events.RefundClosed,
    "ReturnRequested": events.ReturnRequested,
    "ReturnReceived": events.ReturnReceived,
    "RefundRetried": events.RefundRetried,
    "DoubtAnswered": events.DoubtAnswered,
    "RefundPaidElsewhere": events.RefundPaidElsewhere,
    "RefundOwedAgain": events.RefundOwedAgain,
    "AuditDrawn": events.AuditDrawn,
    "AuditJudged": events.AuditJudged,
    "SecondLookDrawn": events.SecondLookDrawn,
    "SecondLookJudged": events.SecondLookJudged,
    "OutcomeRecorded": events.OutcomeRecorded,
    "PayoutRequested": events.PayoutRequested,
    "PayoutClaimed": events.PayoutClaimed,
    "PayoutUnknown": events.PayoutUnknown,
    "PayoutDoubted": events.PayoutDoubted,
    "PayoutHalted": events.PayoutHalted,
    "PayoutEscalated": events.PayoutEscalated,
    "PayoutCalledUnpaid": events.PayoutCalledUnpaid,
    "PayoutReopened": events.PayoutReopened,
    "RefundPending": events.RefundPending,
    "RefundExecuted": events.RefundExecuted,
    "ReceiptUpdated": events.ReceiptUpdated,
    "RefundFailed": events.RefundFailed,
    "RefundReversed": events.RefundReversed,
}

# Old order streams hold these, so they are read. They are never written.
RETIRED_ORDER_EVENTS: Names = {
    "OutsideRefundRecorded": retired_events.OutsideRefundRecorded,
    "OutsideReceiptUpdated": retired_events.OutsideReceiptUpdated,
    "OutsideRefundWithdrawn": retired_events.OutsideRefundWithdrawn,
    "RefundEchoed": retired_events.RefundEchoed,
    "EchoWithdrawn": retired_events.EchoWithdrawn,
    "RefundTotalReported": retired_events.RefundTotalReported,
}

CUSTOMER_EVENTS: Names = {
    "ProposalTurnedAway": customer.ProposalTurnedAway,
    "StrikeRecorded": customer.StrikeRecorded,
    "CustomerFlagged": customer.CustomerFlagged,
    "CustomerUnflagged": customer.CustomerUnflagged,
    "CustomerErased": customer.CustomerErased,
    "CaseOpened": customer.CaseOpened,
    "CaseAmended": customer.CaseAmended,
    "CaseNoted": customer.CaseNoted,
    "CaseRefundStarted": customer.CaseRefundStarted,
    "CaseClosed": customer.CaseClosed,
}

ADMIN_EVENTS: Names = {
    "LedgerOpened": administration.LedgerOpened,
    "PolicyPublished": administration.PolicyPublished,
    "KeyRegistered": administration.KeyRegistered,
    "KeyRevoked": administration.KeyRevoked,
    "PayoutsPaused": administration.PayoutsPaused,
    "RecoveryFinished": administration.RecoveryFinished,
    "PayoutsResumed": administration.PayoutsResumed,
    "MonthClosed": administration.MonthClosed,
    "AuditOpened": autonomy.AuditOpened,
    "AutonomySuspended": autonomy.AutonomySuspended,
    "AutonomyResumed": autonomy.AutonomyResumed,
    "CategoryPromoted": autonomy.CategoryPromoted,
    "CategoryDemoted": autonomy.CategoryDemoted,
    "CategoryReinstated": autonomy.CategoryReinstated,
    "ModelTrained": autonomy.ModelTrained,
    "ModelActivated": autonomy.ModelActivated,
    "ModelNarrowed": autonomy.ModelNarrowed,
    "ModelDeactivated": autonomy.ModelDeactivated,
}

EXCEPTION_EVENTS: Names = {
    "DiscrepancyRaised": events.DiscrepancyRaised,
    "DiscrepancyResolved": events.DiscrepancyResolved,
}

PAST_EVENTS: Names = {
    "DecisionRehearsed": past.DecisionRehearsed,
    "DecisionReported": past.DecisionReported,
    "DecisionInferred": past.DecisionInferred,
    "DecisionFollowed": past.DecisionFollowed,
    "BatchWithdrawn": past.BatchWithdrawn,
}

WRITABLE: dict[str, Names] = {
    ORDER: ORDER_EVENTS,
    CUSTOMER: CUSTOMER_EVENTS,
    ADMIN: ADMIN_EVENTS,
    EXCEPTION: EXCEPTION_EVENTS,
    PAST: PAST_EVENTS,
}

EVENT_TYPES: Names = (
    ORDER_EVENTS | RETIRED_ORDER_EVENTS | CUSTOMER_EVENTS | ADMIN_EVENTS | EXCEPTION_EVENTS | PAST_EVENTS
)

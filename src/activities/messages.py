"""What passes between workflows and activities. Workflows import this and nothing else of ours."""

from dataclasses import dataclass
from typing import Any

TASK_QUEUE = "refunds"
# Each provider has a queue of its own. This one is for work that is no single provider's.
PAYMENTS_TASK_QUEUE = "refunds-payments"
PROVIDER_QUEUE_PREFIX = f"{PAYMENTS_TASK_QUEUE}-"

PROPOSE = "propose"
QUOTE = "quote"
ADVANCE = "advance"
PRESENT = "present"
PAY = "pay"
SWEEP = "sweep"
RECONCILE = "reconcile"
DRAW_AUDITS = "draw_audits"
WATCH = "watch"

# The types of a `pay` that failed for want of an answer. Its one detail is the next `Step`.
PROVIDER_UNAVAILABLE = "ProviderUnavailable"
ORDER_SOURCE_UNAVAILABLE = "OrderSourceUnavailable"
OUTCOME_UNKNOWN = "OutcomeUnknown"
OUTAGES = (PROVIDER_UNAVAILABLE, ORDER_SOURCE_UNAVAILABLE, OUTCOME_UNKNOWN)

REFUND_WORKFLOW = "RefundWorkflow"
RESUME_WORKFLOW = "ResumeRefundWorkflow"
QUOTE_WORKFLOW = "QuoteWorkflow"
SWEEP_WORKFLOW = "SweepWorkflow"
RECONCILE_WORKFLOW = "ReconcileWorkflow"
AUDIT_WORKFLOW = "AuditWorkflow"
WATCH_WORKFLOW = "WatchWorkflow"

REFUND_ID = "RefundId"
ORDER_ID = "RefundOrderId"
WAITING_FOR = "RefundWaitingFor"
SEARCH_ATTRIBUTES = (REFUND_ID, ORDER_ID, WAITING_FOR)


@dataclass(frozen=True)
class Step:
    """The ledger's answer to "what next?". `refund_id` is None unless the asking workflow owns the refund.

    Histories hold these, so a new field needs a default under which a workflow does what it did before.
    """

    verdict: dict[str, Any]
    refund_id: str | None = None
    is_open: bool = False
    pay: bool = False
    pay_timeout_seconds: float = 0
    wait_seconds: float = 0
    pay_queues: tuple[str, ...] = ()
    waiting_for: str = ""
    is_searchable: bool = False


@dataclass(frozen=True)
class Presented:
    """`refusal` is None if the token was accepted."""

    step: Step
    refusal: dict[str, str] | None = None

"""Which of an order's records a person had seen when they signed an approval."""

from ledger.domain.errors import Refused
from refund_ledger import questions
from refund_ledger.cli import backend


def revision_seen(refund_id: str, given: int | None) -> int:
    """Without `--seen`, nothing says that the person has looked, so there must be nothing to look at."""
    if given is not None:
        return given
    with backend.ledger() as ledger:
        standing = ledger.refunds.get(refund_id)
    may_be_approved = standing.refund.status in ("awaiting_review", "blocked")
    if may_be_approved and questions.has_refunds_made_elsewhere(standing.state, standing.refund):
        raise Refused(
            "records_changed",
            f"This order has refunds that were made elsewhere. Read `refund-ledger review show {refund_id}`, "
            "and give the --seen that it prints.",
        )
    return standing.state.external.revision

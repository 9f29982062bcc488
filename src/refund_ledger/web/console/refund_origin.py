"""Where a refund came from, for its approver: its case, and whether anybody vouched for the customer."""

from typing import Any, NamedTuple

from ledger.services import Ledger
from ledger.services.case_file import CaseFile
from ledger.services.refund_view import RefundView


class Origin(NamedTuple):
    case: CaseFile
    started_by: str | None
    evidence_added: tuple[str, ...]
    knew_the_order: bool  # A guest gave its email address and postal code.


def origin_facts(ledger: Ledger, view: RefundView) -> dict[str, Any]:
    """For `refund_origin.html`. An agent's own refund has the case of its conversation, if there is one."""
    request, order = view.refund.request, view.state.order
    case_id = request.case_id
    if case_id is None and request.conversation_id:
        case_id = ledger.customers.get(order.customer_id).case_of(request.conversation_id)
    if case_id is None:
        return {"origin": None}
    case = ledger.customers.case_file(case_id)
    added = next((each.evidence for each in case.started if each.refund_id == view.refund_id), ())
    return {"origin": Origin(case, request.started_by, added, order.order_id in case.orders_looked_up)}

"""Any reviewer can stop the money. It takes a senior one to start it again."""

from collections import Counter

from fastapi import APIRouter, BackgroundTasks, Response

from ledger.domain.common.errors import Refused
from ledger.domain.common.money import show
from ledger.services import Ledger
from refund_ledger.web.console.visit import Visiting

router = APIRouter()


@router.post("/pause")
def pause(visit: Visiting) -> Response:
    visit.confirm("Pause all payouts?\nIt takes a senior reviewer to resume them.", "Pause them")
    visit.ledger.admin.pause(visit.person.name)
    return visit.go("/queues/review", "good", "Payouts are paused.")


@router.post("/resume")
def resume(visit: Visiting, afterwards: BackgroundTasks) -> Response:
    if not visit.person.is_senior:
        raise Refused("role_insufficient", "Only a senior reviewer can resume payouts.")
    waiting = _describe_unsent(visit.ledger)
    # In a busy shop, more are waiting by the time anyone has read it.
    visit.confirm("Resume payouts?", "Resume them", aside=f"\nThat releases {waiting}.")
    visit.ledger.admin.resume(visit.person.name)
    for refund in visit.ledger.refunds.held_up_by_a_pause():
        afterwards.add_task(visit.console.waker.__call__, refund)
    return visit.go("/queues/sending", "good", f"Payouts are running. That released {waiting}.")


def _describe_unsent(ledger: Ledger) -> str:
    count, totals = 0, Counter[str]()
    for row, view in ledger.refunds.each(ledger.refunds.held_up_by_a_pause(), ledger.store.skipping()):
        refund = view.refund
        unsent = [leg.plan.amount for leg in refund.legs if leg.status == "held"]
        if unsent and refund.stage == "approved":
            count += 1
            totals[row.currency] += sum(unsent)
    if not count:
        return "no refund"
    sums = " and ".join(show(total, currency) for currency, total in sorted(totals.items()))
    return f"{count:,} approved refund{'s' * (count > 1)}, worth {sums}"

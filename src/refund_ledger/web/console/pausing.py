"""Any reviewer can stop the money. It takes a senior one to start it again."""

from fastapi import APIRouter, BackgroundTasks, Response

from ledger.domain.common.errors import Refused
from refund_ledger.web.console.visit import Visiting

router = APIRouter()


@router.post("/pause")
def pause(visit: Visiting) -> Response:
    visit.ledger.admin.pause(visit.person.name)
    return visit.go("/queues/review", "good", "Payouts are paused.")


@router.post("/resume")
def resume(visit: Visiting, afterwards: BackgroundTasks) -> Response:
    if not visit.person.is_senior:
        raise Refused("role_insufficient", "Only a senior reviewer can resume payouts.")
    visit.ledger.admin.resume(visit.person.name)
    for refund in visit.ledger.refunds.held_up_by_a_pause():
        afterwards.add_task(visit.console.waker.__call__, refund)
    return visit.go("/queues/review", "good", "Payouts are running.")

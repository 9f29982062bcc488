"""Whether the providers, the shop and the workers are answering."""

from fastapi import APIRouter, Response

from refund_ledger.monitoring.connections import MAX_REFUNDS, survey
from refund_ledger.presentation.finance_words import provider_title
from refund_ledger.web.console.visit import Visiting

router = APIRouter()


@router.get("/connections")
def show_connections(visit: Visiting) -> Response:
    return visit.page(
        "connections.html",
        queue="connections",
        connections=survey(visit.ledger, visit.console.settings.providers),
        most=MAX_REFUNDS,
        title_of=provider_title,
    )

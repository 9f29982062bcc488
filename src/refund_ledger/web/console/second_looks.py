"""A second look's page, which shows nothing of the first judgement until the second is given."""

from fastapi import APIRouter, Response

from ledger.autonomy import second_looks
from ledger.domain.common.errors import BadInput
from ledger.domain.common.values import Id
from refund_ledger.presentation.second_looks import describe_judgements, describe_order, describe_request
from refund_ledger.web.console import forms
from refund_ledger.web.console.rendering import SECOND_LOOKS
from refund_ledger.web.console.visit import Visiting

router = APIRouter()


@router.get("/second-looks/{refund_id}")
def show_second_look(visit: Visiting, refund_id: Id) -> Response:
    look = second_looks.get(visit.ledger, refund_id, visit.person)
    return visit.page(
        "second_look.html",
        queue=SECOND_LOOKS,
        look=look,
        asked=list(describe_request(look)),
        ordered=list(describe_order(look)),
        judgements=describe_judgements(look),
    )


@router.post("/second-looks/{refund_id}")
def judge_again(visit: Visiting, refund_id: Id) -> Response:
    look = second_looks.get(visit.ledger, refund_id, visit.person)
    agrees = {"yes": True, "no": False}.get(visit.form.get("agrees", ""))
    if agrees is None:
        raise BadInput("Say whether you would pay it in full.")
    command = second_looks.command(look, agrees, forms.note(visit.form, None))
    answer = f"you would {'' if agrees else 'not '}pay it in full"
    visit.confirm(f"Record that {answer}?\nYou then see the first judgement, so it is final.", "Record it")
    second_looks.judge(visit.ledger, refund_id, visit.sign(command))
    return visit.go(f"/second-looks/{refund_id}", "good", f"You recorded that {answer}.")

"""What a helpdesk needs beside a notification's stored fields. It is worked out each time one is sent."""

from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlencode

from ledger.domain.common.money import show
from ledger.domain.order_stream.state import OrderState
from ledger.domain.orders.order import Item
from ledger.domain.orders.provider import REPLACEMENT
from ledger.domain.payments.instructions import named
from ledger.domain.policy.messages import Wording
from ledger.domain.policy.screening import URGENT, most_urgent_first
from ledger.services import Ledger
from ledger.services.case_file import CaseFile
from ledger.store import personal
from refund_ledger.presentation.cases import describe_signal
from refund_ledger.presentation.decisions import describe_status

Data = dict[str, Any]

MAX_ITEMS = 50
MAX_MESSAGES = 10
_QUEUES = {
    "review": "A person must approve or reject it.",
    "blocked": "It was blocked. A person can let that stand or make an exception.",
    "goods": "Someone must record the goods when they come back.",
    "payout": "Someone must pay or send it by hand, and record that.",
    "stuck": "The payment has not been confirmed. Someone must find out what became of it.",
    "owed": "It did not reach the customer, who is still owed it.",
}


class Tickets:
    def __init__(self, ledger: Ledger, web_url: str, with_personal_data: bool) -> None:
        self._ledger = ledger
        self._console = f"{web_url.rstrip('/')}/console"
        self._with_personal_data = with_personal_data

    def describe(self, kind: str, data: Data) -> Data:
        if kind.startswith("refund."):
            return self._of_refund(data)
        if kind.startswith("case."):
            return self._of_case(data, is_closed=kind == "case.closed")
        if kind == "customer.flagged":
            return {"url": f"{self._console}/customer?{urlencode({'id': data['customer_id']})}"}
        if kind == "finance.exception_raised":
            return {"url": f"{self._console}/finance/exceptions/{data['discrepancy_id']}"}
        if kind in ("audit.opened", "autonomy.suspended"):
            return {"url": f"{self._console}/queues/audits"}
        if kind.startswith("autonomy."):
            return {"url": f"{self._console}/dashboard/autonomy"}
        return {}

    def _of_refund(self, data: Data) -> Data:
        """The words come from the stored data, so they fit its status even if the refund has moved on."""
        ticket = {
            "url": f"{self._console}/refunds/{data['refund_id']}",
            "title": _refund_title(data),
            "explanation": _why_a_person(data),
        }
        if not self._with_personal_data:
            return ticket
        view = self._ledger.refunds.get(data["refund_id"])
        with self._ledger.store.connection() as connection:
            words = personal.reveal(connection, view.refund.request.details)
        return ticket | self._personal(view.state, words.get("summary"), [words.get("customer_message")])

    def _of_case(self, data: Data, is_closed: bool) -> Data:
        file = self._ledger.customers.case_file(data["case_id"])
        reasons = most_urgent_first(data.get("reasons", [data["why"]]))  # Earlier releases stored only `why`.
        theirs = self._their_orders(file, data["order_id"])
        about = next((state for state in theirs if state.order.order_id == data["order_id"]), None)
        known_by = about or next(iter(theirs), None)
        locale = known_by.order.locale if known_by else None
        wording = Wording(self._ledger.admin.state().policy, locale)
        is_urgent, why = reasons[0] in URGENT, ", ".join(map(describe_signal, reasons))
        heading = "Closed case" if is_closed else "Urgent case" if is_urgent else "Case"
        ticket = {
            "url": f"{self._console}/cases/{data['case_id']}",
            "title": f"{heading}{f' on order {about.order.order_id}' if about else ''}: {why}",
            "explanation": None if is_closed else f"Handed to a person: {why}.",
            "urgent": is_urgent,
            "guest": file.is_guest,
            "locale": locale,
            "message": wording.say("case_closed" if is_closed else "handed_off"),
            "items": _lines(about) if about else [],
        }
        if not self._with_personal_data:
            return ticket
        summaries = [turn.text for turn in file.conversation if turn.kind == "handoff" and turn.text]
        said = (turn.text for turn in file.conversation if turn.kind in ("customer", "quoted"))
        told = self._personal(known_by, summaries[-1] if summaries else None, said)
        return ticket | told | {"intent": file.handoff["intent"]}

    def _their_orders(self, file: CaseFile, order_id: str | None) -> list[OrderState]:
        """Anyone can name any order in a handoff, and a ticket must not be opened in its owner's name."""
        customer_id = file.row.customer_id
        order_ids: Sequence[str | None]
        if file.is_guest:
            proved = file.orders_looked_up
            order_ids = [order_id] if order_id in proved else proved[-1:]
        else:
            order_ids = [
                order_id,
                *(row.order_id for row in self._ledger.customers.latest_orders(customer_id, 1)),
            ]
        with self._ledger.store.read() as transaction:
            states = [transaction.find_order(each) for each in order_ids if each]
        return [
            state for state in states if state and (file.is_guest or state.order.customer_id == customer_id)
        ]

    def _personal(self, state: OrderState | None, summary: str | None, said: Iterable[str | None]) -> Data:
        contact = self._ledger.orders.contact(state) if state else {}
        return {
            "customer": {
                "name": contact.get("customer_name"),
                "email": contact.get("email"),
                "locale": state.order.locale if state else None,
            },
            "summary": summary,
            "customer_words": [text for text in said if text][-MAX_MESSAGES:],
        }


def _refund_title(data: Data) -> str:
    if data.get("refund_to") == REPLACEMENT:
        what = "Replacement"
    elif data.get("needs_an_amount") or not data["amount"]:
        what = "Refund"
    else:
        what = f"Refund of {show(data['amount'], data['currency'])}"
    standing = "paid another way" if data.get("paid_elsewhere") else describe_status(data["status"])
    return f"{what} on order {data['order_id']}: {standing}"


def _why_a_person(data: Data) -> str | None:
    if data["queue"] is None:
        return None
    findings = data.get("findings", ()) if data["queue"] in ("review", "blocked") else ()
    return " ".join([_QUEUES[data["queue"]], *(finding["detail"] for finding in findings)])


def _lines(state: OrderState) -> list[Data]:
    lines = [line for line in state.order.lines if line.quantity > line.removed][:MAX_ITEMS]
    items = (Item(line_id=line.line_id, quantity=line.quantity - line.removed) for line in lines)
    fields = {"line_id", "quantity", "sku", "source_id", "name"}
    return [item.model_dump(include=fields) for item in named(state.order, items)]

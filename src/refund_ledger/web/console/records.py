"""An order's payments beside the shop's list, a page at a time."""

import math
from typing import Annotated, Any

from fastapi import Query

from ledger.domain.order_stream.events import Event
from ledger.domain.order_stream.refund import Refund
from ledger.domain.order_stream.state import OrderState
from refund_ledger.presentation.order_records import Record, lay_out

RecordsPage = Annotated[int, Query(alias="records", ge=1)]

PER_PAGE = 15
ORIGINALS_OFFERED = 8


def record_facts(
    state: OrderState, events: list[Event], refund: Refund | None = None, page: int = 1
) -> dict[str, Any]:
    records = lay_out(state, events, refund)
    columns = {"payments": records.payments, "shop_list": records.shop_list, "others": records.others}
    pages = max(1, math.ceil(max(map(len, columns.values())) / PER_PAGE))
    page = min(page, pages)
    shown = {name: _page_of(column, page) for name, column in columns.items()}
    return {
        "records": records,
        "shown_records": shown,
        "records_page": page,
        "records_pages": pages,
        "originals": {entry.key: _originals(entry, records.payments) for entry in shown["shop_list"]},
        "line_names": {line.line_id: line.name or line.line_id for line in state.order.lines},
    }


def _page_of(column: list[Record], page: int) -> list[Record]:
    """What needs a person comes on the first pages. Within a page, the records stay in date order."""
    ranked = sorted(column, key=lambda r: (not r.must_answer, not r.is_new, not r.in_doubt, not r.answers))
    keys = {record.key for record in ranked[(page - 1) * PER_PAGE : page * PER_PAGE]}
    return [record for record in column if record.key in keys]


def _originals(entry: Record, payments: list[Record]) -> list[Record]:
    """The payments to offer as what an entry copies: those that no entry copies, and near its amount."""
    ranked = sorted(payments, key=lambda p: (bool(p.linked_to), abs(p.amount - entry.amount)))
    return ranked[:ORIGINALS_OFFERED]

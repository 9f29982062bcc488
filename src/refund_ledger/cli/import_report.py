"""What `orders import` prints. Its lists can be as long as the file, so they are streamed."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import get_args

from ledger.domain.common.errors import BadInput
from ledger.domain.common.money import show
from ledger.domain.orders.order_format import OrderRecord
from ledger.services.orders import Result
from refund_ledger.cli.output import say, warn, write_out
from refund_ledger.shops.order_import import NOTHING_RECORDED, Import

MAX_FIELDS_NAMED = 50
_COLUMNS = "{:<12}  {:<18}  {:<9}  {:>14}  {:<32}  {:>15}  {}"
_HEADER = _COLUMNS.format("ORDER", "CUSTOMER", "STATUS", "TOTAL", "PAYMENTS", "EARLIER REFUNDS", "RESULT")


def report_import(run: Import, dry_run: bool, as_json: bool) -> None:
    """Raises `BadInput`, last, if the file is refused."""
    counts: dict[str, int] = {name: run.imported.results[name] for name in get_args(Result)}
    ignored, bad = sorted(run.imported.ignored_fields)[:MAX_FIELDS_NAMED], run.spool.count_problems()
    if dry_run and not as_json and any(counts.values()):
        say(_HEADER)
        for record, result in run.spool.accepted():
            say(_line(record, result))
    if ignored:
        warn(f"Ignored fields that an order does not have: {', '.join(ignored)}")
    for where, problem in run.spool.problems():
        warn(f"{where}: {problem}")
    if as_json:
        recorded = not (dry_run or run.is_refused)
        summary = {**counts, "ignored_fields": ignored, "recorded": recorded, "unreadable": run.unreadable}
        lists: dict[str, Iterable[object]] = {
            "invalid": ({"where": where, "problem": problem} for where, problem in run.spool.problems())
        }
        if dry_run:
            lists["orders"] = (_data(record, result) for record, result in run.spool.accepted())
        write_out(_json(summary, lists), None)
    elif (dry_run and not run.unreadable) or not run.is_refused:
        extra = {"older": counts.pop("older"), "invalid": bad}
        shown = counts | {name: number for name, number in extra.items() if number}
        text = ", ".join(f"{number:,} {name}" for name, number in shown.items())
        say(f"Orders: {text}." + " This was a dry run: nothing was recorded." * dry_run)
    if run.unreadable:
        raise BadInput(f"{run.unreadable}\n{NOTHING_RECORDED}")
    if run.is_refused:
        those = "1 order is" if bad == 1 else f"{bad:,} orders are"
        raise BadInput(f"{those} invalid. Correct the file, or use --skip-invalid.\n{NOTHING_RECORDED}")


def _refunded(record: OrderRecord) -> int:
    return max(sum(refund.amount for refund in record.refunds or ()), record.refunded_total or 0)


def _line(record: OrderRecord, result: Result) -> str:
    currency = record.currency
    payments = ", ".join(f"{each.provider} {show(each.captured, currency)}" for each in record.payments)
    total, refunded = show(record.total, currency), show(_refunded(record), currency)
    return _COLUMNS.format(
        record.order_id, record.customer_id, record.status, total, payments or "-", refunded, result
    )


def _data(record: OrderRecord, result: Result) -> dict[str, object]:
    stated = record.model_dump(include={"order_id", "customer_id", "currency", "status", "payments"})
    return stated | {"total": record.total, "refunded": _refunded(record), "result": result}


def _json(summary: Mapping[str, object], lists: Mapping[str, Iterable[object]]) -> Iterator[str]:
    yield json.dumps(summary).removesuffix("}")
    for name, items in lists.items():
        yield f', "{name}": ['
        yield from (", " * bool(index) + json.dumps(item) for index, item in enumerate(items))
        yield "]"
    yield "}\n"

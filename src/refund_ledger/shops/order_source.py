"""Asking the shop for an order: at an endpoint of theirs, or by a Python callable."""

import asyncio
import inspect
import threading
from collections.abc import Callable
from datetime import timedelta

from pydantic import BaseModel, SecretStr

from activities.http_call import NoUsableAnswer
from ledger.domain.common.errors import Unavailable, naming
from ledger.domain.orders.order_format import OrderRecord
from ledger.services.orders import OrderSource
from refund_ledger.runtime.user_code import in_a_thread, load_callable
from refund_ledger.sandbox.payments import SimulatedPayments
from refund_ledger.settings import Settings
from refund_ledger.shops.endpoints import shop_endpoint

from .formats import to_record

# A call that timed out keeps its thread, so their number needs a bound.
MAX_CALLS_AT_ONCE = 64

Fetch = Callable[[str], object]


def order_source(where: SecretStr, settings: Settings) -> OrderSource:
    timeout = timedelta(seconds=settings.order_source_timeout_seconds)
    if "://" in where.get_secret_value():
        fetch = _over_http(where, settings.order_source_secret, timeout)
    else:
        with naming("REFUND_LEDGER_ORDER_SOURCE"):
            fetch = _in_time(load_callable(where.get_secret_value()), timeout)

    def source(order_id: str) -> OrderRecord | None:
        data = fetch(order_id)
        if isinstance(data, BaseModel):
            data = data.model_dump(mode="json")
        if data is None:
            return None
        record = to_record(settings.order_source_format, data)
        SimulatedPayments(settings).make_for([record])
        return record

    return source


def _over_http(url: SecretStr, secret: SecretStr | None, timeout: timedelta) -> Fetch:
    endpoint = shop_endpoint(url, "ORDER_SOURCE", secret, "ORDER_SOURCE_SECRET", timeout)

    def fetch(order_id: str) -> object:
        try:
            return endpoint.ask("order.get", {"order_id": order_id})
        except NoUsableAnswer as error:
            if error.code == "http_404":
                return None
            raise

    return fetch


def _in_time(function: Fetch, timeout: timedelta) -> Fetch:
    slots = threading.BoundedSemaphore(MAX_CALLS_AT_ONCE)

    def call(order_id: str) -> object:
        try:
            result = function(order_id)
            if inspect.iscoroutine(result):
                return asyncio.run(asyncio.wait_for(result, timeout.total_seconds()))
            return result
        finally:
            slots.release()

    def fetch(order_id: str) -> object:
        if not slots.acquire(blocking=False):
            raise Unavailable(f"{MAX_CALLS_AT_ONCE} earlier calls have not returned.")
        try:
            return in_a_thread(lambda: call(order_id)).result(timeout.total_seconds())
        except (Exception, SystemExit) as error:  # noqa: BLE001 - its message may quote a password
            raise Unavailable(f"The call ended in {type(error).__name__}.") from None

    return fetch

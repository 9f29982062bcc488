"""The simulator on a loopback socket."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager

from refund_ledger.runtime import loopback
from refund_ledger.runtime.loopback import Reply

from .simulator import Simulator
from .wire import error_reply


def serve(simulator: Simulator, port: int = 0) -> AbstractContextManager[str]:
    """Serve on 127.0.0.1 and yield the base URL. Port 0 picks a free one."""

    def handle(method: str, path: str, headers: Mapping[str, str], body: str) -> Reply:
        if (method, path) == ("POST", "/_simulator/payments"):
            return _add_payments(simulator, body)
        return simulator.handle(method, path, headers, body)

    return loopback.serve(handle, port)


def _add_payments(simulator: Simulator, body: str) -> Reply:
    try:
        batch = json.loads(body)
        if not isinstance(batch, list):
            raise ValueError("Send a JSON array of payments.")
        simulator.add_payments(batch)
    except (TypeError, ValueError) as error:
        return error_reply(400, str(error))
    return Reply(200, {"payments": len(batch)})

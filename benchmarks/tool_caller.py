"""An agent that calls `propose_refund`, and returns how long the call took."""

import time

import httpx2

from ledger.tokens import Session

_ARGUMENTS = ("request_id", "order_id", "reason", "items", "summary", "customer_message")


class ToolCaller:
    """`key` is the host's, which signs each customer's session."""

    def __init__(self, server, key):
        self._key = key
        self._http = httpx2.Client(base_url=server, headers={"Accept": "application/json, text/event-stream"})
        self.close = self._http.close

    def over_http(self, proposal):
        result, seconds = self._post("/v1/tools/propose_refund", proposal, _arguments(proposal))
        assert result["status"] == "approved", result
        return seconds

    def over_mcp(self, proposal):
        """One bare request. An SDK's own time would be added to both sides, and bring the ratio nearer 1."""
        call = {"name": "propose_refund", "arguments": _arguments(proposal)}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        reply, seconds = self._post("/mcp", proposal, request)
        assert reply["result"]["structuredContent"]["status"] == "approved", reply
        return seconds

    def _post(self, path, proposal, body):
        session = Session(customer_id=proposal["customer_id"], conversation_id=proposal["conversation_id"])
        headers = {"Authorization": f"Bearer {self._key.mint_session(session)}"}
        started = time.perf_counter()
        reply = self._http.post(path, json=body, headers=headers)
        return reply.json(), time.perf_counter() - started


def _arguments(proposal):
    return {name: proposal[name] for name in _ARGUMENTS}

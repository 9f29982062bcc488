import json
import logging
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from ledger.domain.common.errors import Unavailable
from refund_ledger.client import RefundClient
from refund_ledger.monitoring.logs import Formatter
from refund_ledger.monitoring.observed import observed_ledger
from refund_ledger.providers.stripe.gateway import StripeProvider
from refund_ledger.wiring import running_worker
from tests.support.documents import proposal

WORDS = "My daughter Philippa dropped it"


@pytest.fixture
def collector(monkeypatch):
    """The bodies of the OTLP requests that it has been sent."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("OTEL_SERVICE_NAME", "refunds-under-test")
        yield bodies
        server.shutdown()


async def test_a_failure_is_logged_and_traced_under_its_refund_without_its_message(
    shop, namespace, collector, log, monkeypatch
):
    shop.add_order()
    read, bugs = StripeProvider.read, [ValueError(WORDS)]

    def read_badly_once(*arguments):
        if bugs:
            raise bugs.pop()
        return read(*arguments)

    monkeypatch.setattr(StripeProvider, "read", read_badly_once)

    async with running_worker(namespace) as temporal:
        client = RefundClient(temporal)
        verdict = await client.result(await client.propose(proposal(customer_message=WORDS)))

    [failure] = log.lines(level="WARNING", activity="pay")
    assert (failure["refund_id"], failure["workflow_id"]) == (verdict.refund_id, verdict.workflow_id)
    assert "ValueError" in failure["exception"] and "read_badly_once" in failure["exception"]
    resources = [
        each for body in collector for each in ExportTraceServiceRequest.FromString(body).resource_spans
    ]
    spans = [span for resource in resources for scope in resource.scope_spans for span in scope.spans]
    tagged = [
        span
        for span in spans
        if ("refund.id", verdict.refund_id) in [(a.key, a.value.string_value) for a in span.attributes]
    ]
    assert {"RunActivity:propose", "RunActivity:pay"} <= {span.name for span in tagged}
    assert len({span.trace_id for span in tagged}) == 1
    assert "ValueError" in {span.status.message for span in tagged}
    assert "refunds-under-test" in str(resources[0].resource)
    assert WORDS not in log.getvalue() and WORDS.encode() not in b"".join(collector)


def test_only_a_change_that_is_committed_is_logged(shop, log):
    shop.add_order()
    document = json.dumps(proposal())

    with observed_ledger(shop.settings) as ledger:
        shop.sql(
            "CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON ledger.refunds INITIALLY DEFERRED"
            " FOR EACH ROW EXECUTE FUNCTION ledger.refuse_change()"
        )
        with pytest.raises(Exception, match="refused"):
            ledger.intake.propose(document, "w")
        assert log.lines() == []
        shop.sql("DROP TRIGGER at_commit ON ledger.refunds")
        for _ in range(2):
            ledger.intake.propose(document, "w")

    assert [(line["previous_status"], line["status"]) for line in log.lines()] == [(None, "approved")]


@pytest.mark.parametrize("as_json", [True, False])
def test_secrets_and_quoted_data_are_left_out(as_json, configure):
    settings = configure(database_url="postgresql://ledger:correct-horse-battery@db/ledger")
    error = Unavailable("No way in with correct-horse-battery.")
    error.__context__ = KeyError(WORDS)
    record = logging.makeLogRecord(
        {"name": "asyncio", "msg": f"A task failed\nfuture: {WORDS}", "exc_info": (type(error), error, None)}
    )

    line = Formatter(as_json, settings.secrets.values()).format(record)

    assert all(part in line for part in ("A task failed", "No way in with [secret].", "Caused by KeyError"))
    assert WORDS not in line

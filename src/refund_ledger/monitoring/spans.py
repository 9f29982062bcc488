"""Temporal's spans, tagged with the refund and sent by OTLP over HTTP. It needs the extra `otel`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExportResult
from temporalio import client, worker
from temporalio.contrib.opentelemetry import TracingInterceptor

from refund_ledger.monitoring.subject import NamingTheSubject, subject

_ATTRIBUTES = {"refund_id": "refund.id", "order_id": "order.id"}


@contextmanager
def traced() -> Iterator[list[client.Interceptor]]:
    resource = Resource.create({"service.name": "refund-ledger"}).merge(OTELResourceDetector().detect())
    # Not the global provider, through which other libraries would send URLs and arguments.
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(_DiscreetExporter()))
    try:
        tracer = provider.get_tracer("refund_ledger")
        yield [
            NamingTheSubject(),
            TracingInterceptor(tracer, always_create_workflow_spans=True),
            _TaggingSpans(),
        ]
    finally:
        provider.shutdown()


class _TaggingSpans(client.Interceptor, worker.Interceptor):
    def intercept_activity(
        self, next: worker.ActivityInboundInterceptor
    ) -> worker.ActivityInboundInterceptor:
        return _Tagging(next)


class _Tagging(worker.ActivityInboundInterceptor):
    async def execute_activity(self, input: worker.ExecuteActivityInput) -> Any:
        try:
            return await self.next.execute_activity(input)
        finally:
            known = {_ATTRIBUTES[name]: value for name, value in subject().items() if name in _ATTRIBUTES}
            trace.get_current_span().set_attributes(known)


class _DiscreetExporter(OTLPSpanExporter):
    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        return super().export([_without_messages(span) for span in spans])


def _without_messages(span: ReadableSpan) -> ReadableSpan:
    """An error's message, in the status and in an event, may quote a customer. Its type is kept."""
    error_type = span.status.description and span.status.description.partition(":")[0]
    return ReadableSpan(
        span.name,
        span.context,
        span.parent,
        span.resource,
        span.attributes,
        links=span.links,
        kind=span.kind,
        status=trace.Status(span.status.status_code, error_type),
        start_time=span.start_time,
        end_time=span.end_time,
        instrumentation_scope=span.instrumentation_scope,
    )

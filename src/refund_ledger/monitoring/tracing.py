"""Whether a worker sends traces. OpenTelemetry's SDK is loaded only if it does."""

import logging
import os
from contextlib import AbstractContextManager, nullcontext

from temporalio.client import Interceptor

from refund_ledger.monitoring.subject import NamingTheSubject

log = logging.getLogger(__name__)


def worker_interceptors() -> AbstractContextManager[list[Interceptor]]:
    endpoint = os.getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT")
    if endpoint and os.getenv("OTEL_TRACES_EXPORTER", "").lower() != "none":
        try:
            from refund_ledger.monitoring.spans import traced
        except ImportError:
            # Clusters set these variables on every pod, so they are no reason to refuse to work.
            log.warning("No traces are sent. For them, install refund-ledger[otel].")
        else:
            return traced()
    return nullcontext([NamingTheSubject()])

"""Log lines, as JSON or text, that name their refund and quote neither a secret nor a customer."""

import json
import logging
import traceback
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from temporalio import activity
from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig

from ledger.domain.common.errors import InvariantBroken, Unavailable
from refund_ledger.monitoring.subject import subject
from refund_ledger.settings import Settings

OUR_PACKAGES = ("ledger", "activities", "workflows", "refund_ledger")
MAX_CAUSES = 5
# Masking a password such as `ledger` would garble every line, and give the password away.
MIN_MASKED_LENGTH = 12


def start_logging(settings: Settings, default_level: str) -> None:
    level = logging.getLevelNamesMapping()[settings.log_level or default_level]
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(settings.log_format == "json", settings.secrets.values()))
    # Below WARNING, httpx2 and stripe log URLs, and Temporal logs payloads.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler])
    for package in OUR_PACKAGES:
        logging.getLogger(package).setLevel(level)
    activity.logger.activity_info_on_message = False


def adopt_library_output() -> None:
    """Python's warnings and Temporal's Rust core would print lines of their own shape."""
    logging.captureWarnings(True)
    forwarding = LogForwardingConfig(logging.getLogger("temporalio"), append_log_fields_to_message=False)
    telemetry = TelemetryConfig(logging=LoggingConfig(LoggingConfig.default.filter, forwarding))
    Runtime.set_default(Runtime(telemetry=telemetry), error_if_already_set=False)


class Formatter(logging.Formatter):
    def __init__(self, as_json: bool, secrets: Iterable[str] = ()) -> None:
        super().__init__()
        self._as_json = as_json
        self._secrets = sorted((s for s in secrets if len(s) >= MIN_MASKED_LENGTH), key=len, reverse=True)

    def format(self, record: logging.LogRecord) -> str:
        message, fields = self._masked(_message(record)), subject() | getattr(record, "fields", {})
        error = record.exc_info[1] if record.exc_info else None
        trace = self._masked("\nCaused by ".join(_described(error)))
        if self._as_json:
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            line = {"time": time, "level": record.levelname, "logger": record.name, "message": message}
            return json.dumps(line | fields | ({"exception": trace} if trace else {}))
        pairs = "".join(f" {name}={json.dumps(value)}" for name, value in fields.items())
        return (
            f"{self.formatTime(record)} {record.levelname} {record.name}: {message}{pairs}\n{trace}".strip()
        )

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text


def _message(record: logging.LogRecord) -> str:
    """A library's further lines are where pydantic, psycopg and asyncio quote the data."""
    message = record.getMessage()
    return message if record.name.partition(".")[0] in OUR_PACKAGES else message.partition("\n")[0]


def _described(error: BaseException | None) -> Iterator[str]:
    """Where each error arose. Its message may quote anything, unless the ledger wrote it for operators."""
    for _ in range(MAX_CAUSES):
        if error is None:
            return
        said = f": {error}" if isinstance(error, Unavailable | InvariantBroken) else ""
        frames = (
            f"\n  {frame.f_code.co_filename}:{line} in {frame.f_code.co_name}"
            for frame, line in traceback.walk_tb(error.__traceback__)
        )
        yield f"{type(error).__name__}{said}{''.join(frames)}"
        error = error.__cause__ if error.__suppress_context__ else error.__context__

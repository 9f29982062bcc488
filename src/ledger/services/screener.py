"""Asking the screening model, if there is one. No caller holds a transaction while it waits."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

from ledger.domain.decisions.reply_check import Claim
from ledger.domain.policy.screening import SCREENING_FAILED, THREATS
from ledger.domain.requests.proposal import Inquiry
from ledger.domain.requests.request import ModelFindings

log = logging.getLogger(__name__)
Answer = TypeVar("Answer")

# Two, so that one long message does not hold up the short ones.
_THREADS = 2


class ScreeningModel(Protocol):
    @property
    def version(self) -> str: ...

    def signals(self, text: str) -> tuple[str, ...]: ...

    def claims(self, clauses: Sequence[str]) -> Mapping[str, Claim]: ...


class Screener:
    """`load` is called for each text, so that a command which screens nothing loads nothing."""

    def __init__(self, load: Callable[[], ScreeningModel] | None = None, seconds: float = 5) -> None:
        self._load = load
        self._seconds = seconds
        self._threads = ThreadPoolExecutor(_THREADS, "screening")

    def signals(self, text: str) -> tuple[str, ...]:
        if self._load is None or not text.strip():
            return ()
        found = self._ask(lambda model: model.signals(text))
        return (SCREENING_FAILED,) if found is None else found

    def findings(self, inquiry: Inquiry) -> ModelFindings | None:
        message, summary = inquiry.customer_message or "", inquiry.summary or ""
        if self._load is None or not (message + summary).strip():
            return None

        def read(model: ScreeningModel) -> ModelFindings:
            # As with the phrase lists, only threats count in the agent's own summary.
            threats = (THREATS | {SCREENING_FAILED}).intersection(model.signals(summary))
            signals = tuple(sorted(threats.union(model.signals(message))))
            return ModelFindings(version=model.version, signals=signals)

        return self._ask(read) or ModelFindings(signals=(SCREENING_FAILED,))

    def claims(self, clauses: Sequence[str]) -> Mapping[str, Claim] | None:
        """None means that the model failed."""
        return self._ask(lambda model: model.claims(clauses)) if self._load else {}

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _ask(self, question: Callable[[ScreeningModel], Answer]) -> Answer | None:
        load = self._load
        assert load is not None
        answer = self._threads.submit(lambda: question(load()))
        try:
            return answer.result(self._seconds)
        except Exception as error:  # noqa: BLE001
            answer.cancel()
            # Only the kind of error, because its message could quote the customer.
            log.error("The screening model gave no answer: %s.", type(error).__name__)
            return None

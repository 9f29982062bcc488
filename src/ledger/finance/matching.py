"""Sorts a provider's statement against the refunds that the ledger knows of. Pure."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from ledger.domain.common.money import show, to_decimal
from ledger.domain.order_stream import discrepancies
from ledger.domain.order_stream.events import DiscrepancySubject
from ledger.domain.payments.deadlines import PENDING_PATIENCE
from ledger.finance.periods import Period
from ledger.finance.statement import Line
from ledger.store.projections import Transfer

# Each is one of `kinds`.
Kind = str
# How long the ledger may take to hear of a send or a failure.
LAG = timedelta(hours=1)
_STATUS = {
    "pending": "was pending",
    "requires_action": "was waiting for the customer",
    "succeeded": "was paid",
    "failed": "had failed",
    "canceled": "was cancelled",
}


class Finding(NamedTuple):
    """`about` is the refund's id, or the balance transaction's where that is all there is."""

    kind: Kind
    about: str
    order_id: str | None
    detail: str
    subject: DiscrepancySubject
    status: str | None = None  # The provider's. A later change of it is another difference.

    @property
    def is_difference(self) -> bool:
        """Timing puts itself right in the next period, so it needs nobody."""
        return self.kind not in ("matched", "timing")

    @property
    def raised_about(self) -> str:
        return " ".join(filter(None, (self.about, self.status)))

    @property
    def exception_id(self) -> str:
        return discrepancies.id_of(self.order_id, self.kind, self.raised_about)


def kinds(providers: Sequence[str]) -> list[Kind]:
    missing = [*map(missing_at, providers), "missing_in_ledger"]
    return ["matched", *missing, "different_amount", "different_status", "duplicate", "timing"]


def match(
    lines: Sequence[Line],
    transfers: Sequence[Transfer],
    period: Period,
    now: datetime,
    from_api: bool,
    title: str,
    statement_lag: timedelta = timedelta(0),
    provider: str = "",
) -> list[Finding]:
    """`title` is what the findings call the provider, whose statement may be `statement_lag` behind."""
    matcher = _Matcher(transfers, lines, period, now, title, provider)
    findings = [
        finding for line in sorted(lines, key=lambda line: line.at) if (finding := matcher.sort(line))
    ]
    return findings + list(matcher.unseen(from_api, statement_lag))


class _Matcher:
    def __init__(
        self,
        transfers: Sequence[Transfer],
        lines: Sequence[Line],
        period: Period,
        now: datetime,
        title: str,
        provider: str,
    ) -> None:
        self._transfers, self._period, self._now, self._title = transfers, period, now, title
        self._provider = provider
        self._by_id = {
            key: t for t in transfers for key in (t.reference, t.transaction, t.failure_transaction) if key
        }
        self._by_leg = {transfer.leg_id: transfer for transfer in transfers if transfer.is_ours}
        self._came_back = {line.reference for line in lines if line.kind == "failure" and line.reference}
        self._went_out = {line.reference for line in lines if line.kind == "refund" and line.reference}
        self._seen: set[tuple[str, str]] = set()

    def sort(self, line: Line) -> Finding | None:
        transfer = self._by_id.get(line.reference or "") or self._by_id.get(line.transaction or "")
        about = transfer.reference if transfer else line.name
        sorted_as = self._sort(line, transfer, about)
        self._seen.add((line.kind, about))
        if sorted_as is None:
            return None
        kind, why, concerns = sorted_as
        subject = DiscrepancySubject(
            provider=self._provider,
            reference=about,
            payment=line.payment,
            amount=line.minor,
            currency=line.currency,
            at=line.at,
        )
        about = concerns.reference if concerns and kind == "different_status" else about
        status = (line.status or "failed") if kind == "different_status" else None
        detail = f"{about}, {show(line.minor, line.currency)} ({line.where}): {why}"
        return Finding(kind, about, concerns.order_id if concerns else None, detail, subject, status)

    def unseen(self, from_api: bool, lag: timedelta) -> Iterator[Finding]:
        for transfer in self._transfers:
            if sorted_as := self._unseen(transfer, from_api, lag):
                detail = f"{transfer.reference}, {_sum(transfer)}: {sorted_as[1]}"
                subject = DiscrepancySubject(
                    provider=transfer.provider,
                    reference=transfer.reference,
                    payment=None,
                    amount=transfer.amount,
                    currency=transfer.currency,
                    at=transfer.created_at,
                )
                yield Finding(sorted_as[0], transfer.reference, transfer.order_id, detail, subject)

    def _sort(
        self, line: Line, transfer: Transfer | None, about: str
    ) -> tuple[Kind, str, Transfer | None] | None:
        within = self._period.holds(line.at)
        if (line.kind, about) in self._seen:
            return ("duplicate", "it is listed twice.", transfer) if within else None
        if line.kind == "failure":
            return self._failure(line, transfer) if within else None
        # Once sync has seen a second payment of a leg, the ledger knows it too. It is still a duplicate.
        first = self._by_leg.get(line.leg_id or (transfer.leg_id if transfer else None) or "")
        undone = has_failed(line.status) or line.reference in self._came_back
        if first and first is not transfer and within and not undone and not has_failed(first.status):
            return "duplicate", f"the same refund was already paid as {first.reference}.", first
        if transfer:
            found = self._compare(line, transfer)
            return (*found, transfer) if found else None
        if not within or undone:
            return None
        if line.leg_id and self._now - line.at < LAG:
            return "timing", "the ledger has sent it, and has yet to record the answer.", None
        return "missing_in_ledger", "the ledger had no such refund.", None

    def _compare(self, line: Line, transfer: Transfer) -> tuple[Kind, str] | None:
        if _amounts_differ(line, transfer):
            return "different_amount", f"the ledger has {_sum(transfer)}."
        if line.status and line.status != transfer.status:
            return (
                "different_status",
                f"it {_STATUS[line.status]} at {self._title}, and {_STATUS[transfer.status]} in the ledger.",
            )
        booked_at = transfer.changed_at if transfer.status == "succeeded" else transfer.created_at
        if self._period.holds(line.at) != self._period.holds(booked_at):
            return (
                "timing",
                f"{self._title} dates it {line.at:%Y-%m-%d %H:%M} UTC, "
                f"and the ledger {booked_at:%Y-%m-%d %H:%M}.",
            )
        converted = f", converted from {_sum(transfer)}" * (line.currency != transfer.currency)
        return ("matched", f"the same in the ledger{converted}.") if self._period.holds(line.at) else None

    def _failure(self, line: Line, transfer: Transfer | None) -> tuple[Kind, str, Transfer | None] | None:
        if transfer and _amounts_differ(line, transfer):
            return "different_amount", f"it came back, and the ledger has {_sum(transfer)}.", transfer
        if transfer and has_failed(transfer.status):
            return "matched", "it came back, as the ledger has it.", transfer
        if transfer is None and line.reference is None:
            # The default report does not say which refund came back. Its amount does, if only one fits.
            alike = [
                t
                for t in self._transfers
                if not has_failed(t.status) and t.created_at <= line.at and _fits(line, t)
            ]
            transfer = alike[0] if len(alike) == 1 else None
        if transfer:
            return (
                "different_status",
                f"it came back, and {_STATUS[transfer.status]} in the ledger.",
                transfer,
            )
        if line.reference in self._went_out:
            return None
        return (
            "missing_in_ledger",
            "a refund came back, and the ledger did not know which.",
            None,
        )

    def _unseen(self, transfer: Transfer, from_api: bool, lag: timedelta) -> tuple[Kind, str] | None:
        period, failed = self._period, has_failed(transfer.status)
        if ("refund", transfer.reference) not in self._seen:
            if period.holds(transfer.created_at) and not failed:
                if lag and self._now - transfer.created_at < lag:
                    return "timing", f"it is too recent for {self._title} to list."
                if (
                    not from_api
                    and transfer.status != "succeeded"
                    and period.end - transfer.created_at < PENDING_PATIENCE
                ):
                    return "timing", "it is pending, and may have no row yet."
                return (
                    missing_at(transfer.provider),
                    f"it {_STATUS[transfer.status]} in the ledger, and {self._title} listed no such refund.",
                )
            if transfer.status == "succeeded" and period.holds(transfer.changed_at):
                return "timing", f"{self._title} made it before the period, and it succeeded within it."
        went_out = transfer.failure_transaction or ("refund", transfer.reference) in self._seen
        unconfirmed = not from_api and failed and went_out and period.holds(transfer.changed_at)
        if unconfirmed and ("failure", transfer.reference) not in self._seen:
            if transfer.changed_at - period.start < LAG:
                return "timing", "it may have come back just before the period."
            return "different_status", "it came back according to the ledger, and the report does not say so."
        return None


def missing_at(provider: str) -> Kind:
    return f"missing_at_{provider}"


def has_failed(status: str | None) -> bool:
    return status in ("failed", "canceled")


def _amounts_differ(line: Line, transfer: Transfer) -> bool:
    """A report, unlike the API, may give only a settlement currency, at a rate that we do not have."""
    return not _fits(line, transfer) and (line.currency == transfer.currency or line.status is not None)


def _fits(line: Line, transfer: Transfer) -> bool:
    return (line.currency, line.amount) == (transfer.currency, to_decimal(transfer.amount, transfer.currency))


def _sum(transfer: Transfer) -> str:
    return show(transfer.amount, transfer.currency)

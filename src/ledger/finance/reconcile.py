"""Reconciles one account for a period, and turns the differences into exceptions."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple, Self, get_args

from ledger.domain.common.errors import Refused
from ledger.domain.order_stream.discrepancies import id_of
from ledger.domain.orders.provider import ProviderRefund, ProviderRefundStatus
from ledger.finance.matching import Finding, has_failed, kinds, match, missing_at
from ledger.finance.periods import Period
from ledger.finance.statement import Line
from ledger.services import Ledger
from ledger.store import sync_queue
from ledger.store.projections import Transfer
from ledger.store.queries import discrepancies, transfers
from ledger.store.unreadable import STRICT, Skipping

# A bank can send a refund back for 30 days.
LOOK_BACK = timedelta(days=31)
# A wrong file would otherwise bury finance. Running it again raises the next ones.
MAX_RAISED = 1_000
# Who resolved an exception that no person had to.
THE_LEDGER = "the ledger"


class Source(NamedTuple):
    """Whose statement it is. `title` is what people call the provider."""

    provider: str
    title: str
    account: str
    from_api: bool


class Reading(NamedTuple):
    """One account's statement. `agreed` are the transfers that its API lists just as the ledger has them."""

    source: Source
    lines: Sequence[Line]
    findings: list[Finding]
    agreed: list[Transfer]


@dataclass(frozen=True)
class Reconciliation:
    """`providers` are those of which every account that was asked for has been read."""

    period: Period
    findings: list[Finding]
    providers: Sequence[str]
    readings: Sequence[Reading] = ()

    @classmethod
    def of(cls, period: Period, readings: Sequence[Reading], unread: Collection[str] = ()) -> Self:
        providers = sorted({each.source.provider for each in readings}.difference(unread))
        return cls(period, [finding for each in readings for finding in each.findings], providers, readings)

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(finding.kind for finding in self.findings)
        return {kind: found[kind] for kind in kinds(self.providers)}

    @property
    def differences(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.is_difference]


def reconcile(ledger: Ledger, lines: Sequence[Line], period: Period, source: Source) -> Reconciliation:
    ids = [key for line in lines for key in (line.reference, line.transaction) if key]
    provider = source.provider
    with ledger.store.connection() as connection:
        known = transfers.to_reconcile(
            connection, provider, source.account, period.start - LOOK_BACK, period.end, ids
        )
    lag, now = ledger.store.traits_of(provider).statement_lag, ledger.store.clock()
    findings = [
        each._replace(about=_about(ledger, provider, each.about))
        for each in match(lines, known, period, now, source.from_api, source.title, lag, provider)
    ]
    listed = {(line.reference, line.minor, line.status) for line in lines}
    agreed = [each for each in known if (each.reference, each.amount, each.status) in listed]
    return Reconciliation.of(period, [Reading(source, lines, findings, agreed)])


def raise_exceptions(ledger: Ledger, differences: Sequence[Finding], skipping: Skipping = STRICT) -> int:
    """Returns how many were new. A difference is raised once, however often it is found."""
    raised = 0
    for finding in differences:
        with skipping:
            raised += ledger.exceptions.raise_once(
                finding.order_id, finding.kind, finding.raised_about, finding.detail, finding.subject
            )
        if raised == MAX_RAISED:
            break
    return raised


def read_again(ledger: Ledger, differences: Sequence[Finding]) -> None:
    """The ledger may only be behind. If so, the reading puts it right and closes the exception."""
    with ledger.store.connection() as connection:
        for provider, payment in {
            (each.subject.provider, each.subject.payment) for each in differences[:MAX_RAISED]
        }:
            if payment:
                sync_queue.hint(connection, provider, ledger.store.traits_of(provider), [payment])


def close_outdated(ledger: Ledger, agreed: Sequence[Transfer], skipping: Skipping = STRICT) -> None:
    """Resolves the exceptions that are no longer true, now that both sides have these refunds alike."""
    outdated = {key: transfer for transfer in agreed for key in _disproved_by(ledger, transfer)}
    with ledger.store.connection() as connection:
        still_open = discrepancies.open_among(connection, outdated.keys())
    for key in still_open:
        transfer = outdated[key]
        note = f"The ledger now has {transfer.reference} on order {transfer.order_id}, as the provider does."
        with skipping, suppress(Refused):  # Somebody else has just resolved it.
            ledger.exceptions.resolve(key, THE_LEDGER, note)


def close_outdated_by(
    ledger: Ledger, provider: str, refunds: Sequence[ProviderRefund], skipping: Skipping = STRICT
) -> None:
    """`refunds` have just been read from the provider, and recorded."""
    listed = {(each.reference, each.amount, each.status) for each in refunds}
    with ledger.store.connection() as connection:
        known = transfers.named(connection, provider, [each.reference for each in refunds])
    close_outdated(
        ledger, [each for each in known if (each.reference, each.amount, each.status) in listed], skipping
    )


def _disproved_by(ledger: Ledger, transfer: Transfer) -> Iterator[str]:
    provider, order_id = transfer.provider, transfer.order_id
    for name in filter(None, (transfer.reference, transfer.transaction, transfer.failure_transaction)):
        yield id_of(None, "missing_in_ledger", _about(ledger, provider, name))
    about = _about(ledger, provider, transfer.reference)
    yield id_of(order_id, missing_at(provider), about)
    for status in get_args(ProviderRefundStatus):
        # If a report said that the money came back and the API says not, a person must still look.
        if has_failed(transfer.status) or not has_failed(status):
            yield id_of(order_id, "different_status", f"{about} {status}")


def _about(ledger: Ledger, provider: str, reference: str) -> str:
    """An exception is raised once for what it is about, and two providers may each have a refund 1."""
    return reference if ledger.store.traits_of(provider).global_ids else f"{provider}:{reference}"

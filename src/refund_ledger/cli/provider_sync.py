"""Reading the providers from the command line, and waking the workflows that it concerns."""

import asyncio
from collections.abc import Callable, Sequence

from temporalio.service import RPCError

from activities.sync import Sync
from activities.waking import wake
from ledger.domain.common.errors import BadInput, Unavailable
from ledger.domain.order_stream.refund import Refund
from ledger.store.projections import RefundRow
from refund_ledger.cli import backend
from refund_ledger.cli.output import counting, warn
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.wiring import payment_providers

OnRead = Callable[[list[Refund]], None]


def sync(everything: bool) -> int:
    if not payment_providers(backend.settings()):
        raise BadInput("There is no provider to read. Set its key, such as REFUND_LEDGER_STRIPE_API_KEY.")
    return _catch_up(lambda reader, on_read: reader.catch_up(everything, on_read))


def recover(even_if_unread: bool) -> int:
    return _catch_up(lambda reader, on_read: reader.recover(on_read, even_if_unread), even_if_unread)


def wake_all(refunds: Sequence[Refund | RefundRow]) -> None:
    async def wake_each() -> None:
        client = await connect_temporal(backend.settings())
        for refund in refunds:
            await wake(client, refund.refund_id, refund.workflow_id, refund.is_open)

    try:
        if refunds:
            asyncio.run(wake_each())
    except (Unavailable, RPCError) as error:
        warn(f"The ledger has the change, and workflows will find it on their own timers. {error}")


def _catch_up(work: Callable[[Sync, OnRead], list[str]], even_if_unread: bool = False) -> int:
    settings = backend.settings()
    readings: list[list[Refund]] = []
    with backend.ledger() as ledger, counting("payments read") as count:

        def on_read(changed: list[Refund]) -> None:
            readings.append(changed)
            count(1)

        failures = work(Sync(ledger, payment_providers(settings), settings.sync_reads_per_second), on_read)
    wake_all([refund for changed in readings for refund in changed])
    for failure in failures:
        warn(failure)
    if failures and not even_if_unread:
        raise Unavailable("Not everything could be read. Run it again.")
    return len(readings)

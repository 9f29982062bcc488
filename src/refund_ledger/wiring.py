"""The one place where the parts are put together. The command line, the stack and the tests all use it."""

from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.autonomy_schedule import AutonomySchedule
from activities.http_call import new_client
from activities.messages import PAYMENTS_TASK_QUEUE, PROVIDER_QUEUE_PREFIX, TASK_QUEUE
from activities.notifier import Notifier
from activities.payout import Payer
from activities.providers import Provider
from activities.reconciler import Reconciler
from activities.search_attributes import SearchAttributes
from activities.steps import RefundSteps
from activities.sweeper import Sweeper
from activities.sync import Sync
from ledger.domain.common.errors import BadInput
from ledger.domain.orders.provider import REPLACEMENT
from ledger.services import Ledger
from refund_ledger.monitoring.health import Health
from refund_ledger.monitoring.observed import observed_ledger, observed_providers, report_undecryptable
from refund_ledger.monitoring.tracing import worker_interceptors
from refund_ledger.presentation.tickets import Tickets
from refund_ledger.providers.payout_endpoint.gateway import ReconciledWebhookProvider, WebhookProvider
from refund_ledger.providers.woocommerce import connection as woocommerce
from refund_ledger.runtime import background_loops
from refund_ledger.runtime.connections import connection
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.settings import Settings
from refund_ledger.shops.endpoints import checked_url, shop_endpoint
from workflows.autonomy import AuditWorkflow, WatchWorkflow
from workflows.quote import QuoteWorkflow
from workflows.reconcile import ReconcileWorkflow
from workflows.refund import RefundWorkflow, ResumeRefundWorkflow
from workflows.sweep import SweepWorkflow

WORKFLOWS = (
    RefundWorkflow,
    ResumeRefundWorkflow,
    QuoteWorkflow,
    SweepWorkflow,
    ReconcileWorkflow,
    AuditWorkflow,
    WatchWorkflow,
)
# For each provider.
CONCURRENT_PAYMENTS = 16
# Time for work that is under way to be recorded. A send first gets its own time to be answered.
GRACE = timedelta(seconds=10)


def payment_providers(settings: Settings) -> dict[str, Provider]:
    providers: dict[str, Provider] = {}
    timeout = settings.timing.provider_timeout
    for name in sorted(settings.connected):
        if not settings.missing_keys(name):
            providers |= connection(name, settings).providers(settings)
    if settings.payout_url:
        endpoint = shop_endpoint(
            settings.payout_url, "PAYOUT_URL", settings.payout_secret, "PAYOUT_SECRET", timeout
        )
        for method in settings.webhook_methods:
            # A replacement moves no money, so there is nothing to reconcile.
            is_reconciled = settings.payout_statements and method != REPLACEMENT
            providers[method] = (ReconciledWebhookProvider if is_reconciled else WebhookProvider)(
                endpoint, method
            )
    return providers


@asynccontextmanager
async def running_worker(
    settings: Settings, decides: bool = True, pays: bool = True, health: Health | None = None
) -> AsyncIterator[Client]:
    """Works until the block ends, and yields its Temporal client."""
    health = health or Health()
    async with AsyncExitStack() as stack:
        ledger = stack.enter_context(observed_ledger(settings, screens=decides))
        client = await connect_temporal(
            settings, stack.enter_context(worker_interceptors()), report_undecryptable
        )
        providers = payment_providers(settings)
        if pays and settings.why_it_cannot_pay:
            raise BadInput(settings.why_it_cannot_pay[0])
        payer = Payer(ledger.store, observed_providers(providers), ledger.orders.refresh)
        attributes = SearchAttributes()
        steps = RefundSteps(ledger, payer, settings.timing, attributes)
        workers, chores = [], []
        if decides:
            await attributes.check(client)  # Now, so that the first refund can be found too.
            workers.append(_decision_worker(client, ledger, steps, settings, stack, health))
            chores.append(background_loops.checking(attributes, client))
            chores.append(background_loops.keeping_schedules(client, ledger.store, settings.timing))
            if notifier := _notifier(ledger, settings, stack):
                chores.append(background_loops.notifying(notifier))
        if pays:
            shared: list[Callable[..., object]] = [steps.pay, Reconciler(ledger, providers).daily]
            workers.append(_payment_worker(client, PAYMENTS_TASK_QUEUE, shared, settings, stack, health))
            # Providers share no queue, thread or rate, so one that stalls delays only its own refunds.
            for name, provider in providers.items():
                queue = PROVIDER_QUEUE_PREFIX + name
                workers.append(_payment_worker(client, queue, [steps.pay], settings, stack, health))
                sync = Sync(ledger, {name: provider}, settings.sync_reads_per_second)
                chores += [
                    background_loops.following(sync, settings.timing),
                    background_loops.reading(sync, client),
                ]
            if settings.woocommerce_url:
                record_due = woocommerce.recorder(ledger, settings).record_due
                chores.append(background_loops.recording(record_due, settings.timing))
        async with background_loops.running(workers, chores):
            health.started(ledger.store, client)
            yield client


def _decision_worker(
    client: Client,
    ledger: Ledger,
    steps: RefundSteps,
    settings: Settings,
    stack: AsyncExitStack,
    health: Health,
) -> Worker:
    slots, overseer = settings.database_connections, AutonomySchedule(ledger)
    # Our workflow modules hold no state, so the sandbox need not import them afresh for every run.
    restrictions = SandboxRestrictions.default.with_passthrough_modules("workflows", "activities")
    return Worker(
        client,
        task_queue=TASK_QUEUE,
        workflows=WORKFLOWS,
        workflow_runner=SandboxedWorkflowRunner(restrictions),
        activities=[
            steps.propose,
            steps.quote,
            steps.advance,
            steps.present,
            Sweeper(ledger).sweep,
            overseer.draw_audits,
            overseer.watch,
        ],
        activity_executor=stack.enter_context(ThreadPoolExecutor(slots)),
        max_concurrent_activities=slots,
        max_concurrent_local_activities=slots,
        graceful_shutdown_timeout=GRACE,
        on_fatal_error=health.poller_died,
    )


def _payment_worker(
    client: Client,
    queue: str,
    activities: list[Callable[..., object]],
    settings: Settings,
    stack: AsyncExitStack,
    health: Health,
) -> Worker:
    return Worker(
        client,
        task_queue=queue,
        activities=activities,
        activity_executor=stack.enter_context(ThreadPoolExecutor(CONCURRENT_PAYMENTS)),
        max_concurrent_activities=CONCURRENT_PAYMENTS,
        max_task_queue_activities_per_second=settings.payments_per_second,
        graceful_shutdown_timeout=settings.timing.provider_timeout + GRACE,
        on_fatal_error=health.poller_died,
    )


def _notifier(ledger: Ledger, settings: Settings, stack: AsyncExitStack) -> Notifier | None:
    if settings.notify_url is None:
        return None
    url = checked_url(settings.notify_url, "NOTIFY_URL")
    secret = settings.notify_secret.get_secret_value() if settings.notify_secret else ""
    tickets = Tickets(ledger, settings.web_url, settings.notify_personal_data)
    return Notifier(
        ledger.store,
        stack.enter_context(new_client()),
        url,
        secret,
        settings.timing.first_retry,
        tickets.describe,
    )

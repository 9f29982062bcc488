"""Processes that run until Ctrl-C or SIGTERM, and then stop in order."""

import asyncio
import logging
import signal
import socket
import tempfile
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import (
    AbstractAsyncContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    suppress,
)
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rich.console import Console

from ledger.domain.common.errors import BadInput, LedgerError, Unavailable
from ledger.tokens import SigningKey
from refund_ledger import settings as configuration
from refund_ledger.cli import backend
from refund_ledger.cli.output import say, warn
from refund_ledger.monitoring import preflight
from refund_ledger.monitoring.endpoints import create_monitor
from refund_ledger.monitoring.health import Health
from refund_ledger.monitoring.logs import adopt_library_output, start_logging
from refund_ledger.runtime.database import open_ledger
from refund_ledger.runtime.enrolment import CONSOLE, enrol_once, sign_in_link
from refund_ledger.runtime.garbage_collection import settle_in
from refund_ledger.sandbox.demo import run_demo
from refund_ledger.sandbox.sample import add_sample
from refund_ledger.sandbox.sample_queues import fill_queues
from refund_ledger.sandbox.stack import Stack, embedded_stack
from refund_ledger.web.app import running_web, serving
from refund_ledger.wiring import running_worker

log = logging.getLogger(__name__)

Service = AbstractAsyncContextManager[object]
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def demo() -> None:
    start_logging(configuration.from_environment(), "WARNING")
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print("Starting PostgreSQL, Temporal and a Stripe simulator. The money is simulated.")
    with (
        stoppable(),
        tempfile.TemporaryDirectory(prefix="refund-ledger-") as home,
        embedded_stack(Path(home), throwaway=True) as stack,
    ):
        run_until_stopped(run_demo(stack, console))


def up(sample: bool, shopify_schema: Path | None = None) -> None:
    settings = configuration.from_environment()
    if shopify_schema and not (sample and find_spec("graphql")):
        raise BadInput("--shopify needs --sample, and `pip install 'refund-ledger[shopify-simulator]'`.")
    if sample and settings.stripe_api_key:
        raise BadInput("--sample needs the simulator. Unset REFUND_LEDGER_STRIPE_API_KEY.")
    if sample and settings.payout_url:
        raise BadInput(
            "--sample would have your endpoint pay made-up orders. Unset REFUND_LEDGER_PAYOUT_URL."
        )
    if sample and (real := sorted(settings.connected - {"stripe"})):
        raise BadInput(f"--sample makes up orders, and {real[0]} is connected. Unset its settings.")
    start_logging(settings, "WARNING")
    warn(f"Starting the stack in {settings.folder}.")
    with stoppable(), embedded_stack(settings.folder, shopify_schema=shopify_schema) as stack:
        with open_ledger(stack.settings) as ledger:
            enrol_once(ledger, settings.folder, CONSOLE, "console")
            reviewer = add_sample(ledger, stack.settings) if sample else None
            if sample and not shopify_schema:
                fill_queues(ledger, stack)
        health = Health()
        services = (
            _monitoring(stack.settings, health),
            running_web(stack.settings, stack.listener),
            running_worker(stack.settings, health=health),
        )
        run_until_stopped(_host(lambda: _announce(stack, reviewer), *services))


def worker(decides: bool, pays: bool, monitor: str | None = None) -> None:
    settings, health = _service_settings(monitor), Health()
    preflight.check_worker(settings, decides, pays)
    manual = "" if settings.providers else " With no provider's key, every payout is manual."
    service = running_worker(settings, decides, pays, health)
    _run_service(settings, health, service, f"The worker is running.{manual}")


def serve(host: str, port: int, monitor: str | None = None) -> None:
    settings, health = _service_settings(monitor), Health()
    with _listen(host, port) as listener:
        preflight.check_web(settings)
        address = f"http://{host}:{listener.getsockname()[1]}"
        _run_service(settings, health, running_web(settings, listener, health), f"Serving on {address}")


def _service_settings(monitor: str | None) -> configuration.Settings:
    settings = backend.settings()
    if monitor:
        try:
            return settings.model_copy(update={"monitor_address": configuration.host_and_port(monitor)})
        except ValueError as error:
            raise BadInput(f"--monitor {error}") from None
    return settings


def _run_service(settings: configuration.Settings, health: Health, service: Service, greeting: str) -> None:
    async def run() -> None:
        async with AsyncExitStack() as stack:
            # First in and last out, so that it answers while the service starts and while it drains.
            monitor = await stack.enter_async_context(_monitoring(settings, health))
            await stack.enter_async_context(service)
            stack.callback(health.stopping)
            settle_in()
            say(f"{greeting}\nMonitoring on {monitor}" if monitor else greeting)
            await health.run_until_overtaken()

    start_logging(settings, "INFO")
    adopt_library_output()
    try:
        with stoppable():
            run_until_stopped(run())
    except LedgerError:
        raise
    except Exception:
        # Python's own traceback would print the error's message, which may quote anything.
        log.critical("The service has failed.", exc_info=True)
        raise Unavailable(health.cause_of_death or "The service has failed. Its log says where.") from None


@asynccontextmanager
async def _monitoring(settings: configuration.Settings, health: Health) -> AsyncIterator[str | None]:
    """Yields its address, if it is turned on."""
    if not settings.monitor_address:
        yield None
        return
    host, _, port = settings.monitor_address.rpartition(":")
    with _listen(host.strip("[]"), int(port)) as listener:
        async with serving(create_monitor(health), listener):
            yield f"http://{host}:{listener.getsockname()[1]}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise Unavailable(f"Cannot listen on {host}:{port}: {error.strerror}") from None


def _announce(stack: Stack, reviewer: SigningKey | None) -> None:
    stack.announce()
    say("Refund Ledger is up. " + ("The money is simulated." if stack.simulator else "Refunds go to Stripe."))
    if stack.simulator and stack.settings.payout_url:
        say("Only Stripe's is: your endpoint gets real requests to pay.")
    elif stack.simulator and not stack.settings.all_simulated:
        real = ", ".join(sorted(stack.settings.connected - {"stripe"}))
        say(f"Only Stripe's is: refunds at {real} are real.")
    say(f"  Temporal     {stack.addresses['temporal_address']}, task queue refunds")
    say(f"  Temporal UI  {stack.addresses['temporal_ui_url']}")
    say(f"  Web          {stack.addresses['web_url']}")
    say(f"  PostgreSQL   database_url in {stack.settings.folder / configuration.STACK_FILE}")
    if reviewer:
        say(f"  Sample       orders 1001 to 1005; review with --as {reviewer.name}")
        say(f"  Console      {sign_in_link(stack.settings.web_url, reviewer)}")
    else:
        say("  Console      `reviewers add NAME`, then `console link --as NAME`")
    say("Press Ctrl-C to stop.")


async def _host(on_ready: Callable[[], None], *services: Service) -> None:
    async with AsyncExitStack() as stack:
        for service in services:
            await stack.enter_async_context(service)
        settle_in()
        on_ready()
        await asyncio.Event().wait()


def run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    """A stop signal cancels `work` at an `await`, so that it unwinds in order."""

    async def cancellable() -> None:
        task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()
        _on_stop(lambda: loop.call_soon_threadsafe(task.cancel))
        try:
            await asyncio.wait([task])
        finally:
            _on_stop(lambda: None)
        if not task.cancelled():
            task.result()

    asyncio.run(cancellable())


@contextmanager
def stoppable() -> Iterator[None]:
    def interrupt() -> None:
        raise KeyboardInterrupt

    _on_stop(interrupt)
    with suppress(KeyboardInterrupt):
        yield


def _on_stop(react: Callable[[], object]) -> None:
    """Only the first signal counts. A second would cut the clean-up short."""

    def once(*_: object) -> None:
        _on_stop(lambda: None)
        react()

    for number in _STOP_SIGNALS:
        signal.signal(number, once)

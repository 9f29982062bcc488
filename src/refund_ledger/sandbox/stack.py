"""The servers of an embedded stack, started together and stopped in order."""

import fcntl
import json
import secrets
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ledger.domain.common.errors import BadInput, Refused, Unavailable
from ledger.services.administration import set_up
from refund_ledger.keys import saving
from refund_ledger.providers.stripe.simulator import Simulator, Webhooks, serve
from refund_ledger.sandbox.servers import Postgres, ServerError, Temporal, free_port
from refund_ledger.settings import SLACK_SETTINGS, STACK_FILE, Settings, from_environment

SIMULATOR_KEY = "sk_test_simulated"
_CUT_OFF_FROM_THE_SHOP = {"payout_methods": "", "paypal_enabled": False} | dict.fromkeys(
    ("notify_url", "payout_url", "order_source", "shopify_shop", "woocommerce_url", "paypal_client_id")
)
_CUT_OFF_FROM_SLACK = dict.fromkeys(SLACK_SETTINGS)


@dataclass(frozen=True)
class Stack:
    """`listener` is the web app's socket, already listening."""

    settings: Settings
    listener: socket.socket
    addresses: dict[str, Any]
    simulator: Simulator | None

    def announce(self) -> None:
        """Lets other commands find the stack."""
        with saving(self.settings.folder / STACK_FILE, json.dumps(self.addresses, indent=2)):
            pass


@contextmanager
def embedded_stack(
    home: Path, throwaway: bool = False, shopify_schema: Path | None = None
) -> Iterator[Stack]:
    """A throwaway stack takes any ports, always simulates the money, and leaves no data."""
    simulated = throwaway or from_environment().stripe_api_key is None
    with ExitStack() as cleanup:
        _claim(home, simulated, cleanup)
        postgres = Postgres(home, port=0 if throwaway else 5432)
        temporal = Temporal(home, port=0 if throwaway else 7233, ui=not throwaway)
        _start(cleanup, throwaway, postgres, temporal)
        set_up(postgres.url)
        listener = cleanup.enter_context(
            socket.create_server(("127.0.0.1", 0 if throwaway else free_port(8000)))
        )
        addresses: dict[str, Any] = {
            "temporal_address": temporal.address,
            "temporal_namespace": "default",
            "temporal_tls": False,
            "temporal_ui_url": temporal.ui_url,
            "database_url": postgres.url,
            "web_url": f"http://127.0.0.1:{listener.getsockname()[1]}",
            "simulated": simulated,
        }
        if not throwaway:
            addresses |= _in_use(from_environment())
        simulator = _simulate(home, addresses, cleanup) if simulated else None
        if shopify_schema:
            # It needs an optional package.
            from refund_ledger.sandbox.shopify_sample import sample_shopify

            addresses |= cleanup.enter_context(sample_shopify(shopify_schema, home))
        quiet = _CUT_OFF_FROM_THE_SHOP | _CUT_OFF_FROM_SLACK if throwaway else {}
        yield Stack(from_environment(home=home, **quiet | addresses), listener, addresses, simulator)


def _in_use(settings: Settings) -> dict[str, Any]:
    """What another command must know to plan a refund's legs as the stack would. No key is among it."""
    said = {
        "payout_methods": ",".join(sorted(settings.webhook_methods)),
        "paypal_enabled": "paypal" in settings.connected,
        "shopify_shop": settings.shopify_shop,
        "woocommerce_url": settings.woocommerce_url,
    }
    return {name: value for name, value in said.items() if value}


def _claim(home: Path, simulated: bool, cleanup: ExitStack) -> None:
    try:
        home.mkdir(parents=True, exist_ok=True)
        marker = cleanup.enter_context((home / "money").open("a+", encoding="utf-8"))
        fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise Refused("already_running", f"A stack is already running in {home}.") from None
    except OSError as error:
        raise BadInput(f"{home}: {error.strerror}") from None
    # A real refund that the simulator "paid" would never reach the customer.
    money = "simulated" if simulated else "Stripe"
    marker.seek(0)
    if (earlier := marker.read()) not in ("", money):
        raise BadInput(
            f"The ledger in {home} holds {earlier} money, and this start would use {money} money. "
            "Change REFUND_LEDGER_STRIPE_API_KEY, or choose another REFUND_LEDGER_HOME."
        )
    if not earlier:
        marker.write(money)
        marker.flush()
    (home / STACK_FILE).unlink(missing_ok=True)
    cleanup.callback((home / STACK_FILE).unlink, missing_ok=True)


def _start(cleanup: ExitStack, throwaway: bool, *servers: Postgres | Temporal) -> None:
    for server in servers:
        cleanup.callback(server.destroy if throwaway else server.stop)
        try:
            server.start()
        except ServerError as error:
            raise Unavailable(str(error)) from None


def _simulate(home: Path, addresses: dict[str, Any], cleanup: ExitStack) -> Simulator:
    simulator = cleanup.enter_context(closing(Simulator(home / "stripe.db")))
    secret = f"whsec_{secrets.token_hex(24)}"
    simulator.on_event = cleanup.enter_context(
        closing(Webhooks(f"{addresses['web_url']}/webhooks/stripe", secret))
    )
    addresses["stripe_api_base"] = cleanup.enter_context(serve(simulator))
    addresses["stripe_api_key"] = SIMULATOR_KEY
    addresses["stripe_webhook_secret"] = secret
    return simulator

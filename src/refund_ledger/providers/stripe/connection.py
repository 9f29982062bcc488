"""Stripe, from the settings."""

from collections.abc import Iterator

import stripe

from activities.providers import Provider
from refund_ledger.runtime.connections import Check
from refund_ledger.settings import Settings

from .gateway import StripeProvider, stripe_client


def providers(settings: Settings) -> dict[str, Provider]:
    return {"stripe": StripeProvider(_client(settings))}


def check(settings: Settings, pays: bool) -> Iterator[Check]:
    """Stripe does not list a key's permissions, so only those for reading can be tried."""
    api = _client(settings).v1
    for name, service in (("refunds", api.refunds), ("disputes", api.disputes), ("events", api.events)):
        try:
            service.list({"limit": 1})
        except stripe.AuthenticationError:
            yield Check(False, "Stripe does not know the key. Copy REFUND_LEDGER_STRIPE_API_KEY again.")
            return
        except stripe.PermissionError:
            yield Check(False, f"The key cannot read {name}. Give it that permission in Stripe's dashboard.")
        except stripe.StripeError as error:
            yield Check(False, f"Stripe did not list {name} ({type(error).__name__}). Try again.")
        else:
            yield Check(True, f"The key can read {name}. Whether it can write shows at the first refund.")


def _client(settings: Settings) -> stripe.StripeClient:
    assert settings.stripe_api_key
    key = settings.stripe_api_key.get_secret_value()
    return stripe_client(key, settings.stripe_api_base, settings.timing.provider_timeout)

"""Connecting to Temporal."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from temporalio.client import Client, Interceptor, TLSConfig
from temporalio.converter import DataConverter

from ledger.domain.common.errors import BadInput, Unavailable
from refund_ledger.codec import EncryptingCodec, Undecryptable, encrypting, refuse
from refund_ledger.settings import Settings

CONNECT_SECONDS = 5


async def connect_temporal(
    settings: Settings,
    interceptors: Sequence[Interceptor] = (),
    on_undecryptable: Callable[[Undecryptable], None] = refuse,
) -> Client:
    address, key = settings.temporal_address, settings.temporal_api_key
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            return await Client.connect(
                address,
                namespace=settings.temporal_namespace,
                api_key=key.get_secret_value() if key else None,
                tls=_tls(settings),
                data_converter=_converter(settings, on_undecryptable),
                interceptors=interceptors,
            )
    except (RuntimeError, ValueError, TimeoutError) as error:
        raise Unavailable(f"Temporal is not available at {address}. {str(error)[:200]}".strip()) from None


def _converter(settings: Settings, on_undecryptable: Callable[[Undecryptable], None]) -> DataConverter:
    if settings.payload_keys:
        return encrypting(settings.payload_keys.get_secret_value(), on_undecryptable)
    # With no key, a caller is told which one it lacks. A worker is spared the cost of having a codec.
    return DataConverter(payload_codec=EncryptingCodec({}) if on_undecryptable is refuse else None)


def _tls(settings: Settings) -> TLSConfig | bool | None:
    """None leaves it to the SDK, which turns TLS on when there is an API key."""
    ca, cert, key = map(
        _read, (settings.temporal_tls_ca, settings.temporal_tls_cert, settings.temporal_tls_key)
    )
    if ca or cert or key:
        return TLSConfig(server_root_ca_cert=ca, client_cert=cert, client_private_key=key)
    return settings.temporal_tls


def _read(path: Path | None) -> bytes | None:
    try:
        return path.read_bytes() if path else None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None

"""A Temporal server of your own, here behind a proxy that demands a client certificate."""

import asyncio
import ssl
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ledger.domain.common.errors import Unavailable
from refund_ledger.client import RefundClient
from refund_ledger.runtime.temporal import connect_temporal
from refund_ledger.wiring import running_worker
from tests.support.documents import proposal


@pytest.fixture
def certificate(tmp_path):
    """One self-signed certificate stands for the authority, the server and the client."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=temporal")
    validity = (datetime.now(UTC) - timedelta(days=1), datetime.now(UTC) + timedelta(days=1))
    loopback = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, *validity)
        .add_extension(loopback, False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (tmp_path / "cert.pem").write_bytes(signed.public_bytes(pem))
    (tmp_path / "key.pem").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return tmp_path / "cert.pem", tmp_path / "key.pem"


@pytest.fixture
async def proxy(certificate, temporal_address):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate[0])
    context.load_cert_chain(*certificate)
    context.verify_mode = ssl.CERT_REQUIRED
    context.set_alpn_protocols(["h2"])

    async def copy(reader, writer):
        while data := await reader.read(65_536):
            writer.write(data)
        writer.close()

    async def relay(reader, writer):
        upstream_reader, upstream_writer = await asyncio.open_connection(*temporal_address.split(":"))
        with suppress(OSError, asyncio.CancelledError):
            await asyncio.gather(copy(reader, upstream_writer), copy(upstream_reader, writer))

    server = await asyncio.start_server(relay, "127.0.0.1", 0, ssl=context)
    yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    server.close()


async def test_a_worker_connects_with_mutual_tls_and_an_api_key(
    shop, namespace, proxy, certificate, configure
):
    shop.add_order()
    cert, key = certificate
    settings = configure(
        temporal_address=proxy,
        temporal_api_key="key-1",
        temporal_tls_ca=cert,
        temporal_tls_cert=cert,
        temporal_tls_key=key,
    )

    async with running_worker(settings) as temporal:
        client = RefundClient(temporal)

        assert (await client.result(await client.propose(proposal()))).status == "succeeded"
        assert temporal.api_key == "key-1"


async def test_a_server_that_is_not_trusted_is_refused(proxy, configure):
    with pytest.raises(Unavailable, match="Temporal is not available"):
        await connect_temporal(configure(temporal_address=proxy, temporal_tls=True))

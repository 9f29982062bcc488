"""The deadline sits under TLS and chooses among a host's addresses, and must break neither."""

import ssl
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpcore2
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from activities import deadline
from activities.http_call import NoUsableAnswer, call, new_client
from tests.support.payouts import serving

PATIENT = timedelta(seconds=30)


class Echo(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.callers.add(self.client_address)
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path):
    """It has a certificate for `localhost` alone, which `trusted` trusts."""
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=localhost")
    now, day = datetime.now(UTC), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
        .public_bytes(pem := serialization.Encoding.PEM)
    )
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "server.pem").write_bytes(secret + certificate)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.pem")
    server = ThreadingHTTPServer(("127.0.0.1", 0), Echo)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    server.callers, server.trusted = set(), ssl.create_default_context(cadata=certificate.decode())
    with serving(server):
        yield server


def test_a_kept_connection_carries_long_requests_over_tls(server, monkeypatch):
    monkeypatch.setattr(deadline, "_addresses", lambda host, port: ["127.0.0.1"])
    url, body = f"https://localhost:{server.server_port}", bytes(range(256)) * 100

    with new_client(keep_alive=True, verify=server.trusted) as http:
        assert [call(http, "POST", url, PATIENT, content=body).body for _ in range(2)] == [body] * 2
    assert len(server.callers) == 1


def test_the_certificate_must_be_for_the_host_that_was_named(server):
    with new_client(verify=server.trusted) as http, pytest.raises(NoUsableAnswer, match="ConnectError"):
        call(http, "POST", f"https://127.0.0.1:{server.server_port}", PATIENT, content=b"")


def test_a_hosts_addresses_are_tried_in_turn_and_share_the_time(monkeypatch):
    allowed = {}

    class Unreachable(httpcore2.NetworkBackend):
        def connect_tcp(self, host, port, timeout, *_):
            allowed[host] = timeout
            raise httpcore2.ConnectError

    monkeypatch.setattr(deadline, "_addresses", lambda host, port: ["first", "second", "third"])
    with deadline.deadline(timedelta(seconds=3000)), pytest.raises(httpcore2.ConnectError):
        deadline._Backend(Unreachable()).connect_tcp("shop.example", 443)

    assert allowed == pytest.approx({"first": 1000, "second": 1500, "third": 3000}, abs=60)

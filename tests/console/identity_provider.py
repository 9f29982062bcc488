"""A small OpenID Connect provider on loopback: discovery, keys, and the code flow with PKCE."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa
from jwt.algorithms import RSAAlgorithm

CLIENT_ID, CLIENT_SECRET, EMAIL = "refund-console", "client-secret", "sam@example.com"


def new_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


class Provider(ThreadingHTTPServer):
    """A test changes `claims`, `sign` or `broken` (a status and body for a path) to make it misbehave."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._key, self._grants = new_key(), {}
        self.behave()

    def behave(self):
        self.claims, self.broken = {}, {}
        self.sign = lambda claims: jwt.encode(claims, self._key, "RS256", {"kid": "1"})

    def discovery(self):
        return {
            "issuer": self.url,
            "authorization_endpoint": f"{self.url}/authorize",
            "token_endpoint": f"{self.url}/token",
            "jwks_uri": f"{self.url}/keys",
            "response_types_supported": ["code"],
            "id_token_signing_alg_values_supported": ["RS256"],
            "code_challenge_methods_supported": ["S256"],
        }

    def keys(self):
        return {"keys": [RSAAlgorithm.to_jwk(self._key.public_key(), as_dict=True) | {"kid": "1"}]}

    def authorize(self, query):
        assert (query["client_id"], query["code_challenge_method"]) == (CLIENT_ID, "S256")
        code = secrets.token_urlsafe()
        self._grants[code] = query
        return f"{query['redirect_uri']}?{urlencode({'code': code, 'state': query['state']})}"

    def token(self, form, authorization):
        grant = self._grants.pop(form.get("code"), {})
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        if (
            authorization != f"Basic {base64.b64encode(f'{CLIENT_ID}:{CLIENT_SECRET}'.encode()).decode()}"
            or grant.get("code_challenge") != base64.urlsafe_b64encode(digest).decode().rstrip("=")
            or grant["redirect_uri"] != form.get("redirect_uri")
        ):
            return 400, {"error": "invalid_grant"}
        now = int(time.time())
        usual = {"iss": self.url, "aud": CLIENT_ID, "sub": "17", "iat": now, "exp": now + 300}
        claims = usual | {"nonce": grant["nonce"], "email": EMAIL, "email_verified": True} | self.claims
        id_token = self.sign({name: value for name, value in claims.items() if value is not None})
        return 200, {"access_token": "access", "token_type": "Bearer", "id_token": id_token}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, address = self.server, urlsplit(self.path)
        if address.path == "/authorize":
            self._answer(302, {}, Location=provider.authorize(dict(parse_qsl(address.query))))
        else:
            self._answer(200, provider.keys() if address.path == "/keys" else provider.discovery())

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        self._answer(*self.server.token(form, self.headers["Authorization"]))

    def _answer(self, status, document, **headers):
        status, body = self.server.broken.get(self.path, (status, json.dumps(document)))
        self.send_response(status)
        for name, value in (headers | {"Content-Type": "application/json"}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@contextmanager
def running_provider():
    with Provider() as provider:
        threading.Thread(target=provider.serve_forever, args=[0.01]).start()
        try:
            yield provider
        finally:
            provider.shutdown()

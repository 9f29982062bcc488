"""Serves a provider's simulator on a loopback socket."""

import json
import socket
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

MAX_BODY_BYTES = 16 * 1024 * 1024
_SHUTDOWN_POLL_SECONDS = 0.01


class ConnectionDropped(Exception):
    """The caller gets no answer, so it cannot tell whether its request ran."""


@dataclass(frozen=True, slots=True)
class Reply:
    """A `body` of bytes is sent as it is, and any other as JSON."""

    status: int
    body: Any
    headers: dict[str, str] = field(default_factory=dict)


# It takes the method, the path with its query, the headers and the body.
Handle = Callable[[str, str, Mapping[str, str], str], Reply]


@contextmanager
def serve(handle: Handle, port: int = 0) -> Iterator[str]:
    """Serve on 127.0.0.1 and yield the base URL. Port 0 picks a free one."""
    with _Server(handle, port) as server:
        thread = threading.Thread(
            target=server.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), name="stand-in", daemon=True
        )
        thread.start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.join()
            server.hang_up()


class _Server(ThreadingHTTPServer):
    # With the default backlog of 5, a burst of connections waits a second for the kernel's retry.
    request_queue_size = 1024

    def __init__(self, handle: Handle, port: int) -> None:
        self.answer = handle
        self._connections: set[socket.socket] = set()
        super().__init__(("127.0.0.1", port), _Handler)

    def process_request(self, request: Any, client_address: Any) -> None:
        self._connections.add(request)
        super().process_request(request, client_address)

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def hang_up(self) -> None:
        """Without this, kept-alive connections would go on being answered after the server stopped."""
        for connection in self._connections.copy():
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    protocol_version = "HTTP/1.1"
    # Headers and body are two writes; Nagle's algorithm would hold the second back for 40 ms.
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # Returning closes the socket, whether a fault dropped the connection or the client went away.
        with suppress(ConnectionDropped, ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the terminal quiet."""

    def _respond(self) -> None:
        reply = self._reply()
        payload = reply.body if isinstance(reply.body, bytes) else json.dumps(reply.body).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_PUT = do_DELETE = _respond

    def _reply(self) -> Reply:
        # An unread body would be taken for the next request, so these two refusals end the connection.
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            return Reply(411, {"error": {"message": "Send a valid Content-Length."}}, {"Connection": "close"})
        if int(length) > MAX_BODY_BYTES:
            return Reply(413, {"error": {"message": "The body is too large."}}, {"Connection": "close"})
        received = self.rfile.read(int(length))
        if len(received) < int(length):
            # "amount=1000" cut short is still a valid request, for another amount.
            raise ConnectionDropped("The body was cut short.")

        body = received.decode(errors="replace")
        return self.server.answer(self.command, self.path, dict(self.headers.items()), body)

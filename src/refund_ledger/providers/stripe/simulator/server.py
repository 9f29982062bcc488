"""The simulator on a loopback socket."""

import json
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from .simulator import Simulator
from .wire import ConnectionDropped, Reply, error_reply

MAX_BODY_BYTES = 16 * 1024 * 1024
_SHUTDOWN_POLL_SECONDS = 0.01


@contextmanager
def serve(simulator: Simulator, port: int = 0) -> Iterator[str]:
    """Serve on 127.0.0.1 and yield the base URL. Port 0 picks a free one."""
    with _Server(simulator, port) as server:
        thread = threading.Thread(
            target=server.serve_forever, args=(_SHUTDOWN_POLL_SECONDS,), name="stripe-simulator", daemon=True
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

    def __init__(self, simulator: Simulator, port: int) -> None:
        self.simulator = simulator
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
        payload = json.dumps(reply.body).encode()
        self.send_response(reply.status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(payload)))
        for name, value in reply.headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(payload)

    do_GET = do_POST = do_DELETE = _respond

    def _reply(self) -> Reply:
        # An unread body would be taken for the next request, so these two refusals end the connection.
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or "Transfer-Encoding" in self.headers:
            return error_reply(411, "Send a valid Content-Length.", headers={"Connection": "close"})
        if int(length) > MAX_BODY_BYTES:
            return error_reply(413, "The body is too large.", headers={"Connection": "close"})
        received = self.rfile.read(int(length))
        if len(received) < int(length):
            # "amount=1000" cut short is still a valid request, for another amount.
            raise ConnectionDropped("The body was cut short.")

        body = received.decode(errors="replace")
        if (self.command, self.path) == ("POST", "/_simulator/payments"):
            return self._add_payments(body)
        return self.server.simulator.handle(self.command, self.path, dict(self.headers.items()), body)

    def _add_payments(self, body: str) -> Reply:
        try:
            batch = json.loads(body)
            if not isinstance(batch, list):
                raise ValueError("Send a JSON array of payments.")
            self.server.simulator.add_payments(batch)
        except (TypeError, ValueError) as error:
            return error_reply(400, str(error))
        return Reply(200, {"payments": len(batch)})

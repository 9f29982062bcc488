"""A relay on loopback that passes each request on, and can answer slowly for ever in place of the server."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from enum import Enum
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

DRIP_SECONDS = 0.05


class Stall(Enum):
    """What is sent at once, and then again and again."""

    DRIPPED_HEADERS = (b"HTTP/1.1 200 OK\r\nX-Padding: ", b"x")
    DRIPPED_BODY = (b"HTTP/1.1 200 OK\r\nContent-Length: 1000000\r\n\r\n", b" ")
    FROZEN = (b"", b"")


class Relay(ThreadingTCPServer):
    """While `stall` is set, it meets each request that contains `only`. `stalled` are the open ones."""

    request_queue_size = 1024

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream = ("127.0.0.1", urlsplit(upstream).port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.stall, self.only, self.stalled, self.count = None, b"", set(), 0
        self.closing = threading.Event()


class _Handler(BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.upstream) as upstream:
            for end in (self.request, upstream):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            if stall := self._pass_on(upstream):
                self.server.count += 1
                self.server.stalled.add(self)
                self._drip(stall, upstream)
        self.server.stalled.discard(self)

    def _pass_on(self, upstream):
        relay = self.server
        while not relay.closing.is_set():
            for end in select.select([self.request, upstream], [], [], DRIP_SECONDS)[0]:
                if not (data := end.recv(65536)):
                    return None
                (self.request if end is upstream else upstream).sendall(data)
                if end is self.request and (stall := relay.stall) and relay.only in data:
                    return stall
        return None

    def _drip(self, stall, upstream):
        """Until the caller hangs up, or the stall is over."""
        start, drop = stall.value
        self.request.sendall(start)
        while self.server.stall and not self.server.closing.is_set():
            if select.select([self.request], [], [], DRIP_SECONDS)[0]:
                if not (data := self.request.recv(65536)):
                    return
                upstream.sendall(data)
            self.request.sendall(drop)


@contextmanager
def relay_to(upstream):
    with Relay(upstream) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.005]).start()
        try:
            yield relay
        finally:
            relay.closing.set()
            relay.shutdown()

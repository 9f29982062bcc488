"""One deadline for the whole of an HTTP call.

httpx2 times each read and write apart, so a peer that sends a byte now and then is never timed out. Here
each operation on a socket gets only what is left of the call's time. No thread watches, so none can leak.
"""

import socket
import ssl
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

import httpcore2
import httpx2

# Small enough for the kernel to take in one piece, so that a slow reader cannot stretch one write.
_WRITE_BYTES = 4096
_SHORTEST_CONNECT_SECONDS = 2.0

_ends_at: ContextVar[float] = ContextVar("ends_at")


@contextmanager
def deadline(allowed: timedelta) -> Iterator[None]:
    token = _ends_at.set(time.monotonic() + allowed.total_seconds())
    try:
        yield
    finally:
        _ends_at.reset(token)


def keeping_deadlines(client: httpx2.Client) -> httpx2.Client:
    """The client can then be used only inside `deadline`.

    httpx2 has no option for httpcore2's backend, and a transport of our own would ignore HTTPS_PROXY.
    """
    for transport in (client._transport, *client._mounts.values()):
        if isinstance(transport, httpx2.HTTPTransport):
            transport._pool._network_backend = _Backend(transport._pool._network_backend)
    return client


def _left(timeout: float | None, expired: type[httpcore2.TimeoutException]) -> float:
    seconds = _ends_at.get() - time.monotonic()
    if seconds <= 0:
        raise expired
    return seconds if timeout is None else min(seconds, timeout)


class _Backend(httpcore2.NetworkBackend):
    def __init__(self, backend: httpcore2.NetworkBackend) -> None:
        self._backend = backend

    def connect_tcp(
        self,
        host: str,
        port: int,
        timeout: float | None = None,
        local_address: str | None = None,
        socket_options: Iterable[httpcore2.SOCKET_OPTION] | None = None,
    ) -> httpcore2.NetworkStream:
        """A host's addresses share the time. The standard library would give each of them all of it."""

        def connect(address: str, untried: int) -> _Stream:
            left = _left(timeout, httpcore2.ConnectTimeout)
            share = min(left, max(left / untried, _SHORTEST_CONNECT_SECONDS))
            return _Stream(self._backend.connect_tcp(address, port, share, local_address, socket_options))

        addresses = _addresses(host, port)
        for index, address in enumerate(addresses[:-1]):
            with suppress(httpcore2.ConnectError, httpcore2.ConnectTimeout):
                return connect(address, len(addresses) - index)
        return connect(addresses[-1], 1)


def _addresses(host: str, port: int) -> list[str]:
    """This cannot be interrupted. The system's resolver has its own limit, and its time is counted."""
    try:
        return [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError) as error:
        raise httpcore2.ConnectError(error) from error


class _Stream(httpcore2.NetworkStream):
    def __init__(self, stream: httpcore2.NetworkStream) -> None:
        self._stream = stream

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._stream.read(max_bytes, _left(timeout, httpcore2.ReadTimeout))

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        for start in range(0, len(buffer), _WRITE_BYTES):
            self._stream.write(buffer[start : start + _WRITE_BYTES], _left(timeout, httpcore2.WriteTimeout))

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> httpcore2.NetworkStream:
        try:
            left = _left(timeout, httpcore2.ConnectTimeout)
        except httpcore2.ConnectTimeout:
            self.close()  # The pool does not own the socket yet.
            raise
        return _Stream(self._stream.start_tls(ssl_context, server_hostname, left))

    def close(self) -> None:
        self._stream.close()

    def get_extra_info(self, info: str) -> Any:
        return self._stream.get_extra_info(info)

"""A loopback proxy that can stop forwarding. Like a stopped process, it still accepts and acknowledges."""

import socket
import threading
from contextlib import contextmanager, suppress


class Freezer:
    def __init__(self, host, port):
        self._target = (host, port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._changed = threading.Condition()
        self._sockets, self._dropped = [], set()
        self._is_frozen, self._trigger = False, None
        threading.Thread(target=self._accept, daemon=True).start()

    @contextmanager
    def frozen(self, at=None):
        """With `at`, from the moment that those bytes are sent. What was held back arrives afterwards."""
        self._set(at is None, at)
        try:
            yield
        finally:
            self._set(False, None)

    def drop_connections(self):
        """Those that are open go silent for good, and new ones work."""
        self._dropped.update(self._sockets)

    def close(self):
        self._dropped.clear()
        self._set(False, None)
        for each in (self._listener, *self._sockets):
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()

    def _set(self, is_frozen, trigger):
        with self._changed:
            self._is_frozen, self._trigger = is_frozen, trigger
            self._changed.notify_all()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                server = socket.create_connection(self._target)
                self._sockets += [client, server]
                for source, sink in ((client, server), (server, client)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._forward, args=(source, sink), daemon=True).start()

    def _forward(self, source, sink):
        with suppress(OSError):
            while data := source.recv(65_536):
                with self._changed:
                    self._is_frozen |= bool(self._trigger and self._trigger in data)
                    self._changed.wait_for(lambda: not self._is_frozen and source not in self._dropped)
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)

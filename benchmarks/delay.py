"""A proxy that puts a database further away."""

import asyncio
import threading

from psycopg.conninfo import conninfo_to_dict, make_conninfo


class Delay:
    """The whole delay is on the way there: each timer overshoots a little, so one is truer than two."""

    def __init__(self, url, seconds):
        self._target, self._seconds = conninfo_to_dict(url), seconds
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(self._loop.create_server(self._accept, "127.0.0.1"))
        threading.Thread(target=self._loop.run_forever, daemon=True).start()

    def reroute(self, url):
        return make_conninfo(url, port=self._server.sockets[0].getsockname()[1])

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)

    def _accept(self):
        client, server = _Side(self._seconds), _Side(0)
        client.other, server.other = server, client
        connecting = self._loop.create_connection(lambda: server, self._target["host"], self._target["port"])
        client.connecting = self._loop.create_task(connecting)
        return client


class _Side(asyncio.Protocol):
    transport = None

    def __init__(self, seconds):
        self._seconds, self._unsent = seconds, []

    def connection_made(self, transport):
        self.transport = transport
        transport.writelines(self._unsent or [b""])

    def data_received(self, data):
        if self._seconds:
            asyncio.get_running_loop().call_later(self._seconds, self.other.send, data)
        else:
            self.other.send(data)

    def send(self, data):
        if self.transport:
            self.transport.write(data)
        else:
            self._unsent.append(data)

    def connection_lost(self, error):
        if self.other.transport:
            self.other.transport.close()

"""A network link to a database on loopback, which can be slow, drop packets or be cut."""

import asyncio
import threading
import time
from contextlib import suppress


class Link:
    """A TCP proxy to a port. As a context manager it forwards, `round_trip` seconds late."""

    def __init__(self, port, round_trip=0.0):
        self._target, self._delay = port, round_trip / 2
        self._writers = set()
        self.trips = 0
        """How often a client has spoken after an answer."""
        self.used_at = 0.0
        self.drops = False
        """While it is set nothing is forwarded, and no connection is closed."""
        self.refuses = False
        """While it is set every connection is closed as it is used, as by a restarting server."""
        self.on_request = lambda data: None
        self.loses_answer = lambda request: False
        """If it is true the server gets the request, and the connection ends before the answer."""

    def url_for(self, url):
        return url.replace(f":{self._target}/", f":{self.port}/")

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._serve, "127.0.0.1", 0)
        )
        self.port = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        asyncio.run_coroutine_threadsafe(self._shut(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _shut(self):
        self._server.close()
        self.drops = False
        for writer in self._writers:
            writer.transport.abort()
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})

    async def _serve(self, client_reader, client):
        self._writers.add(client)
        if self.refuses:
            client.close()
            return
        server_reader, server = await asyncio.open_connection("127.0.0.1", self._target)
        self._writers.add(server)
        is_answered, is_lost = True, False

        def request(data):
            nonlocal is_answered, is_lost
            is_lost = is_lost or self.loses_answer(data)
            self.trips += is_answered
            is_answered, self.used_at = False, time.monotonic()
            self.on_request(data)

        def answer(data):
            nonlocal is_answered
            is_answered = True
            if is_lost:
                client.transport.abort()

        await asyncio.gather(
            self._forward(client_reader, server, request),
            self._forward(server_reader, client, answer),
        )

    async def _forward(self, reader, writer, note):
        with suppress(ConnectionError):
            while data := await reader.read(2**20):
                note(data)
                await self._while_dropping()
                if self.refuses:
                    break
                self._loop.call_later(self._delay, _write, writer, data)
        await self._while_dropping()
        await asyncio.sleep(self._delay)
        writer.close()

    async def _while_dropping(self):
        while self.drops:
            await asyncio.sleep(0.02)


def _write(writer, data):
    if not writer.is_closing():
        writer.write(data)

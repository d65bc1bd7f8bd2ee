"""Sending requests to an endpoint, and keeping what became of each."""

import asyncio
import errno
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import aiohttp
from aiohttp.http import HttpProcessingError

from batchlib.errors import InputError
from batchlib.ops.endpoint.address import KEY_VARIABLE, Endpoint
from batchlib.ops.endpoint.stream import Exchange, Failure, error_message

PULSE_S = 0.01
OPEN_FILES = 10_240  # The most that macOS allows.
LATE_MS = 25  # A sleep of a few milliseconds can take 16 on Windows.
BROKEN = (aiohttp.ClientError, HttpProcessingError, OSError, ValueError)  # The last is for a line with no end.


class Hopeless(InputError):
    """It is no use to send more, though what was sent is worth saving."""


class Client:
    """`exchanges` grows as requests are sent, so it is of use even if the test is interrupted.

    `stalls_ms` are the times that this program was held up for, which it would otherwise blame on the server.
    """

    def __init__(self, endpoint: Endpoint, model: str | None, timeout_s: float, progress: Callable[[], object]) -> None:
        self.endpoint, self.model, self.timeout_s, self.progress = endpoint, model, timeout_s, progress
        self.exchanges: list[Exchange] = []
        self.stalls_ms: list[float] = []
        self.late_ms: list[float] = []
        self.answered = False
        self.failed_in_a_row = 0

    def now_ms(self) -> float:
        return 1000 * (time.perf_counter() - self.start_s)

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Opens the session, settles the model and starts the clock."""
        _allow_many_connections()
        # No connection waits for another, since the loop is open. None is reused, which could find it closed.
        async with aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, force_close=True),
            timeout=aiohttp.ClientTimeout(total=self.timeout_s),
            headers=self.endpoint.headers,
        ) as self.session:
            served = await self._models()
            if self.model is None and len(served) > 1:
                names = self.endpoint.printable(", ".join(served))
                raise InputError(f"{self.endpoint.name} serves several models; choose one with --model: {names}")
            self.model = self.model or next(iter(served), None)
            self.start_s = time.perf_counter()
            watching = asyncio.create_task(self._watch_for_stalls())
            try:
                yield
            finally:
                watching.cancel()

    async def _models(self) -> list[str]:
        """The server's models, if it lists them."""
        try:
            patience = aiohttp.ClientTimeout(total=min(self.timeout_s, 30))
            async with self.session.get(self.endpoint.models_url, allow_redirects=False, timeout=patience) as response:
                return [str(model["id"]) for model in (await response.json(content_type=None))["data"]]
        except (aiohttp.ClientConnectorError, TimeoutError) as error:
            why = self.endpoint.printable(str(error)) or "it does not answer"
            raise InputError(f"cannot reach {self.endpoint.name}: {why}") from None
        except (*BROKEN, LookupError, TypeError):
            return []

    async def _watch_for_stalls(self) -> None:
        while True:
            due_ms = self.now_ms() + 1000 * PULSE_S
            await asyncio.sleep(PULSE_S)
            stall_ms = self.now_ms() - due_ms
            if stall_ms > LATE_MS:
                self.stalls_ms.append(stall_ms)

    async def send(
        self, input_tokens: int, output_tokens: int, due_ms: float | None = None, wave: int | None = None
    ) -> Exchange:
        """Sends a request and streams its answer. Its arrival is when it really left, not when it was due."""
        body = self.endpoint.body(self.model, input_tokens, output_tokens)
        exchange = Exchange(self.now_ms(), input_tokens, output_tokens, wave=wave)
        self.exchanges.append(exchange)
        if due_ms is not None and exchange.arrival_ms - due_ms > LATE_MS:
            self.late_ms.append(exchange.arrival_ms - due_ms)
        try:
            await self._stream(body, exchange)
        except InputError:
            raise
        except (Failure, *BROKEN) as error:
            if isinstance(error, OSError) and error.errno == errno.EMFILE:
                raise Hopeless(
                    "this client ran out of open files, which is no fault of the server; raise ulimit -n"
                ) from None
            exchange.status, exchange.cause = "failed", self.endpoint.printable(self._cause(error))
        self.failed_in_a_row = self.failed_in_a_row + 1 if exchange.status == "failed" else 0
        self.progress()
        return exchange

    def stop_if_all_fail(self, after: int) -> None:
        """Raises if so many requests have failed in a row, and no other is getting tokens."""
        if self.failed_in_a_row < after or any(sent.chunks and sent.status == "cancelled" for sent in self.exchanges):
            return
        cause = next(sent.cause for sent in reversed(self.exchanges) if sent.status == "failed")
        advice = "See the server's log, or try a lower --rate."
        if not self.answered and not self.endpoint.is_chat:
            advice = (
                "If the server takes no token ids, as Ollama and TGI do not, end the URL with /v1/chat/completions."
            )
        raise Hopeless(f"stopped, since every request is failing: {cause.rstrip('.')}. {advice}")

    async def _stream(self, body: bytes, exchange: Exchange) -> None:
        # A redirect would take the key to an address that the user did not name.
        async with self.session.post(self.endpoint.url, data=body, allow_redirects=False) as response:
            if response.status != 200:
                said = error_message(await response.content.read(10_000))
                if not self.answered:
                    self._stop_if_all_would_fail(response.status, said)
                raise Failure(f"HTTP {response.status}: {said}")
            if response.content_type in ("application/json", "text/html"):
                raise Failure(f"the answer is not a stream, but {response.content_type}")
            self.answered = True
            async for line in response.content:
                exchange.receive(line, self.now_ms())
        exchange.end()

    def _stop_if_all_would_fail(self, status: int, said: str) -> None:
        refused = f"{self.endpoint.name} answered HTTP {status}"
        if status in (401, 403):
            raise InputError(f"{refused}: {'check the' if self.endpoint.key else 'put your'} key in {KEY_VARIABLE}")
        if status in (404, 405):
            raise InputError(f"{refused}; check the URL and --model. It said: {self.endpoint.printable(said)}")
        if 300 <= status < 400:
            raise InputError(f"{refused}, a redirect, which is not followed: give the final address")

    def _cause(self, error: Exception) -> str:
        """Why a request failed, in our words, since the library's can quote the key."""
        if isinstance(error, Failure):
            return str(error)
        if isinstance(error, TimeoutError):
            return f"it took longer than --timeout-s, {self.timeout_s:g}"
        if isinstance(error, aiohttp.ClientConnectorError):
            return f"no connection: {error.strerror}"
        return "the stream was cut off"


def _allow_many_connections() -> None:
    """Each is an open file, and macOS starts a program with room for only 256."""
    if sys.platform != "win32":
        import resource

        now, most = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = OPEN_FILES if most == resource.RLIM_INFINITY else min(OPEN_FILES, most)
        if 0 <= now < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))

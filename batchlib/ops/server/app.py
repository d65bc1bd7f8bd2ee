"""The server's routes."""

import asyncio
import json
import time
from contextlib import suppress
from itertools import count as counting
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from batchlib.engine import Engine, Model, Sequence
from batchlib.errors import InputError
from batchlib.helpers.numeric import count
from batchlib.ops.server.protocol import Chat, Completion
from batchlib.ops.server.worker import Caller, Worker
from batchlib.tokens import Continuous

LOOPBACK = "127.0.0.1"
COMPLETION_TOKENS = 16  # OpenAI's default. A chat goes on until it ends, or has no more room.
BYTES_PER_TOKEN = 32  # More than any sensible request needs.


class Routes:
    def __init__(self, worker: Worker) -> None:
        self.worker, self.engine, self.model = worker, worker.engine, worker.engine.model
        self.longest = min(self.model.config.longest, self.engine.kv_blocks * self.engine.block_size)
        self.numbers = counting()

    def app(self) -> web.Application:
        app = web.Application(middlewares=[_errors_as_json], client_max_size=2**16 + BYTES_PER_TOKEN * self.longest)
        app.router.add_post("/v1/completions", self.answer)
        app.router.add_post("/v1/chat/completions", self.answer)
        app.router.add_get("/v1/models", self.models)
        app.router.add_get("/metrics", self.metrics)
        return app

    async def models(self, _: web.Request) -> web.Response:
        listed = {"id": self.model.name, "object": "model", "created": 0, "owned_by": "batchlib"}
        return web.json_response({"object": "list", "data": [listed]})

    async def metrics(self, _: web.Request) -> web.Response:
        return web.Response(body=self.worker.metrics_page(), content_type="text/plain", charset="utf-8")

    async def answer(self, http: web.Request) -> web.StreamResponse:
        asked: Chat | Completion = msgspec.json.decode(
            await http.read(), type=Chat if "/chat/" in http.path else Completion
        )
        caller = self.worker.add(self._request(asked))
        try:
            if asked.stream:
                return await self._stream(http, asked, caller)
            *_, (_, reason) = [news async for news in caller.tokens()]
            choice = asked.choice(self.model.tokenizer.decode(caller.request.output_ids), reason, is_first=True)
            return web.json_response(self._body(asked, caller.request, [choice]))
        finally:  # aiohttp cancels this handler if the caller hangs up.
            caller.has_left = True

    def _request(self, asked: Chat | Completion) -> Sequence:
        if asked.model not in (None, self.model.name):
            raise web.HTTPNotFound(text=f"this server has only the model {self.model.name}")
        if asked.temperature:
            raise InputError("this server always takes the likeliest token, so temperature must be 0")
        if isinstance(asked, Chat):
            prompt = self.model.tokenizer.chat([message.plain() for message in asked.messages])
            max_tokens = asked.max_tokens or max(self.longest - len(prompt), 1)
        else:
            prompt = self.model.tokenizer.encode(asked.prompt) if isinstance(asked.prompt, str) else asked.prompt
            max_tokens = asked.max_tokens or COMPLETION_TOKENS
        return self.engine.request(next(self.numbers), prompt, max_tokens, asked.ignore_eos)

    async def _stream(self, http: web.Request, asked: Chat | Completion, caller: Caller) -> web.StreamResponse:
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream", "Cache-Control": "no-cache"})

        async def send(data: str) -> None:
            await response.write(f"data: {data}\n\n".encode())

        with suppress(ConnectionError):
            await response.prepare(http)
            token_ids, sent = [], 0
            async for token, reason in caller.tokens():
                token_ids.append(token)
                text = self.model.tokenizer.decode(token_ids)
                if not reason:  # A token may end part-way through a character, which must wait for the next.
                    text = text.rstrip("\N{REPLACEMENT CHARACTER}")
                choice = asked.choice(text[sent:], reason, is_first=len(token_ids) == 1)
                await send(json.dumps(self._body(asked, caller.request, [choice]) | {"usage": None}))
                sent = max(sent, len(text))
            if (asked.stream_options or {}).get("include_usage"):
                await send(json.dumps(self._body(asked, caller.request, [])))
            await send("[DONE]")
        return response

    def _body(self, asked: Chat | Completion, request: Sequence, choices: list[Any]) -> dict[str, Any]:
        usage = {
            "prompt_tokens": request.input,
            "completion_tokens": request.output,
            "total_tokens": request.input + request.output,
            "prompt_tokens_details": {"cached_tokens": request.cached},
        }
        return {
            "id": f"cmpl-{request.index}",
            "object": asked.kind(),
            "created": int(time.time()),
            "model": self.model.name,
            "choices": choices,
            "usage": usage,
        }


@web.middleware
async def _errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except (InputError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
        status, message = 400, str(error)
    except asyncio.QueueFull:
        status, message = 429, "the queue is full: try again later, or raise the server's --max-queued"
    except web.HTTPError as error:
        status, message = error.status, str(error.text)
    return web.json_response({"error": {"message": message, "code": status}}, status=status)


def serve(name: str, device: str, port: int, max_seqs: int, token_budget: int, kv_tokens: int, max_queued: int) -> None:
    if not 0 <= port < 2**16:
        raise InputError(f"--port must be from 0 to 65535, not {port}")
    policy = Continuous(count("--max-seqs", max_seqs), count("--token-budget", token_budget))
    kv_blocks = count("--kv-tokens", kv_tokens, least=policy.block_size) // policy.block_size
    max_queued = count("--max-queued", max_queued, least=0)
    model = Model.tiny(device=device) if name == "tiny" else Model.load(name, device)
    worker = Worker(Engine(model, policy, kv_blocks), max_queued)
    settings = f"--max-seqs {max_seqs} --token-budget {token_budget} --kv-tokens {kv_blocks * policy.block_size}"

    async def serving() -> None:
        """Runs until it is cancelled or the engine fails."""
        runner = web.AppRunner(Routes(worker).app(), handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
        await runner.setup()
        try:
            await web.TCPSite(runner, LOOPBACK, port, backlog=1024).start()
            url = f"http://{LOOPBACK}:{runner.addresses[0][1]}/v1"
            print(f"Serving {name} at {url} with {settings}", flush=True)
            await worker.work()
        finally:
            await runner.cleanup()

    asyncio.run(serving())

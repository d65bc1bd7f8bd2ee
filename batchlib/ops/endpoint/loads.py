"""What to send, and when: a log's arrivals, or a probe."""

import asyncio

import numpy as np

from batchlib.ops.endpoint.client import Client
from batchlib.workload import Workload

SHORT, ANSWER = 16, 24  # The tokens in a probe's short prompts, and in every answer.
PROMPTS = (16, 64, 256, 1024, 4096, 16384)
CROWDS = (2, 4, 8, 16, 32, 64, 128, 256)
LONGEST_WAVE_MS = 10_000
ROUNDS = 2


async def open_loop(client: Client, work: Workload) -> None:
    """Each request leaves on time, whether or not the earlier ones are answered. `work` is in order of arrival."""
    sizes = np.asarray(work.input_tokens).tolist(), np.asarray(work.output_tokens).tolist()
    async with client.connected(), asyncio.TaskGroup() as sending:
        for due_ms, input_tokens, output_tokens in zip(work.arrival_ms.tolist(), *sizes, strict=True):
            await asyncio.sleep(max(due_ms - client.now_ms(), 0) / 1000)
            sending.create_task(client.send(input_tokens, output_tokens, due_ms))


async def probe(client: Client) -> None:
    """Waves of requests, in which one thing grows at a time, so that no cost can stand in for another.

    Lone prompts of growing length show the costs of prefill and the overhead. Growing crowds of short prompts show
    the cost of a decode, and crowds of long ones that of their context.
    """
    async with client.connected():
        await client.send(SHORT, ANSWER)
        client.exchanges.clear()  # A server's first answer is slow.
        for _ in range(ROUNDS):
            lone = await _series(client, [(1, prompt) for prompt in PROMPTS])
            await _series(client, [(crowd, SHORT) for crowd in CROWDS])
            await _series(client, [(crowd, PROMPTS[max(lone - 2, 1)]) for crowd in CROWDS[:4]])


async def _series(client: Client, waves: list[tuple[int, int]]) -> int:
    """Sends waves of (requests, prompt tokens) until one fails or the next would be slow. Returns how many were whole."""
    for done, (crowd, prompt) in enumerate(waves):
        start_ms = client.now_ms()
        async with asyncio.TaskGroup() as sending:
            sent = [sending.create_task(client.send(prompt, ANSWER)) for _ in range(crowd)]
        took_ms = client.now_ms() - start_ms
        await asyncio.sleep(0.2 * took_ms / 1000)  # So that a simulation that is a little slow still keeps waves apart.
        if any(task.result().status != "ok" for task in sent):
            return done
        next_crowd, next_prompt = waves[min(done + 1, len(waves) - 1)]
        if took_ms * next_crowd * next_prompt / (crowd * prompt) > LONGEST_WAVE_MS:
            return done + 1
    return len(waves)

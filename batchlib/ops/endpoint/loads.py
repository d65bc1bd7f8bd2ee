"""What to send, and when: a log's arrivals, or a probe."""

import asyncio
from contextlib import suppress
from itertools import count

import numpy as np

from batchlib.ops.endpoint.client import Client
from batchlib.ops.endpoint.waves import ANSWER_TOKENS, SHORT, waves
from batchlib.workload import Workload

FAILURES_TO_STOP = 10


async def open_loop(client: Client, work: Workload) -> None:
    """Each request leaves on time, whether or not the earlier ones are answered. `work` is in order of arrival."""

    async def send(input_tokens: int, output_tokens: int, due_ms: float) -> None:
        await client.send(input_tokens, output_tokens, due_ms)
        client.stop_if_all_fail(after=FAILURES_TO_STOP)

    sizes = np.asarray(work.input_tokens).tolist(), np.asarray(work.output_tokens).tolist()
    async with client.connected(), asyncio.TaskGroup() as sending:
        for due_ms, input_tokens, output_tokens in zip(work.arrival_ms.tolist(), *sizes, strict=True):
            await asyncio.sleep(max(due_ms - client.now_ms(), 0) / 1000)
            sending.create_task(send(input_tokens, output_tokens, due_ms))


async def probe(client: Client) -> None:
    """Sends each of the `waves` once the one before has been answered."""
    async with client.connected():
        await client.send(SHORT, ANSWER_TOKENS)
        client.stop_if_all_fail(after=1)
        client.exchanges.clear()  # A server's first answer is slow.
        schedule, took_ms = waves(), None
        with suppress(StopIteration):
            for number in count():
                requests, prompt_tokens = schedule.send(took_ms)
                start_ms = client.now_ms()
                async with asyncio.TaskGroup() as sending:
                    sends = (client.send(prompt_tokens, ANSWER_TOKENS, wave=number) for _ in range(requests))
                    sent = [sending.create_task(send) for send in sends]
                is_whole = all(task.result().status == "ok" for task in sent)
                took_ms = client.now_ms() - start_ms if is_whole else None
                await asyncio.sleep(0.2 * (client.now_ms() - start_ms) / 1000)  # Keeps a slow simulation's waves apart.

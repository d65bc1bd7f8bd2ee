"""A server run event by event, for any policy and any limits."""

import math
from heapq import heappop, heappush

import numpy as np

from batchlib.oneshot.job import Batcher, Job, Schedule
from batchlib.timeline import Batches


def run_events(job: Job, batcher: Batcher, accepted: list[bool]) -> Schedule:
    """At an equal time the order is: completions, arrivals, dispatches, and then requests that give up."""
    n = len(job.arrival_ms)
    sent, samples = [*job.arrival_ms.tolist(), math.inf], job.samples.tolist()
    tokens = [] if job.tokens is None else job.tokens.tolist()
    patience = [math.inf] * n if job.cancel_after_ms is None else job.cancel_after_ms.tolist()
    batch, status = [-1] * n, ["ok"] * n
    rows: list[tuple[float, float, int, int, str]] = []  # The fields of `Batches`.
    # Three heaps, by time. An instance comes into service as if it had finished an empty batch.
    idle: list[tuple[float, int]] = []
    running: list[tuple[float, int, list[int], float]] = [(job.opens_ms, at, [], 0.0) for at in range(job.instances)]
    giving_up: list[tuple[float, int, bool]] = []  # True for a cancellation, False for a timeout.
    cold, waiting = set(range(job.instances)), set[int]()
    following, free_clients = 0, job.clients or n + 1

    while True:
        now = batcher.wake_ms  # The earliest of four times, without the cost of calling `min`.
        if free_clients and sent[following] < now:
            now = sent[following]
        if running and running[0][0] < now:
            now = running[0][0]
        if giving_up and giving_up[0][0] < now:
            now = giving_up[0][0]
        if now == math.inf:
            break
        instant = job.just_after(now)

        while running and running[0][0] <= instant:
            done_ms, instance, members, took_ms = heappop(running)
            now = max(now, done_ms)
            heappush(idle, (done_ms, instance))
            batcher.finish(members, took_ms)
            if job.clients:
                free_clients += sum(status[i] == "ok" for i in members)

        while free_clients and sent[following] <= instant:
            i, following = following, following + 1
            if sent[i] > now:
                now = sent[i]
            if job.clients:
                sent[i] = now
            if not accepted[i] or len(waiting) >= job.queue_limit:
                status[i] = "rejected"
                continue
            free_clients -= 1
            waiting.add(i)
            batcher.arrive(i, sent[i])
            if job.queue_timeout_ms < math.inf:
                heappush(giving_up, (sent[i] + job.queue_timeout_ms, i, False))
            if patience[i] < math.inf:
                heappush(giving_up, (sent[i] + patience[i], i, True))

        while chosen := batcher.take(now, len(idle)):
            members, reason = chosen
            instance, size = heappop(idle)[1], sum([samples[i] for i in members])
            took_ms = job.batch_ms(size, max([tokens[i] for i in members])) if job.padded else job.batch_ms(size)
            if instance in cold:
                cold.remove(instance)
                took_ms += job.cold_start_ms
            heappush(running, (now + took_ms, instance, members, took_ms))
            waiting.difference_update(members)
            for i in members:
                batch[i] = len(rows)
            rows.append((now, now + took_ms, size, instance, reason))

        while giving_up and giving_up[0][0] <= instant:
            _, i, cancels = heappop(giving_up)
            is_running = batch[i] >= 0 and rows[batch[i]][1] > instant
            if i in waiting or (is_running and cancels):
                status[i] = "cancelled" if cancels else "timed_out"
                free_clients += 1
            if i in waiting:
                waiting.remove(i)
                batcher.drop(i)
                batcher.wake_ms = now
        if job.clients and free_clients:
            sent[following] = max(sent[following], now)

    for i in [*waiting, *range(following, n)]:  # Stranded in a bucket that never fills and has no timeout.
        status[i] = "timed_out"
    kinds = (float, float, np.int64, np.int64, str)
    batches = Batches(*(np.array([row[at] for row in rows], kind) for at, kind in enumerate(kinds)))
    sent_ms = np.array(sent[:-1]) if job.clients else None
    return Schedule(np.array(batch, np.int64), batches, np.array(status) if status.count("ok") < n else None, sent_ms)

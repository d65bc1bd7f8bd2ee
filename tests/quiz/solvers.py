"""A second solution of each kind of question, from its printed text alone, and by the simulator wherever it has the rule.

A solver is given the numbers in the text, in order. A picture's are those of its alt text.
"""

import ast
import itertools
import math
import re
import statistics

import numpy as np

import batchlib as bl
from batchlib import counters, tokens
from batchlib.course import COURSE

STEP = bl.StepCost(1, 0, 0, 0)
CODE = re.compile(r"```python\n(.*?)```", re.S)
CALL = re.compile(r"(\d+) or more, for which `(.*?)` gives")


def numbers(text):
    text = re.sub(r' src="[^"]*"|\bp9[59]\b|^\d\. ', "", CODE.sub("", text), flags=re.M)
    return [int(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*", text)]


def rows(values, width):
    return [values[at : at + width] for at in range(0, len(values), width)]


def one_shot(arrivals, cap, wait, cost, **more):
    return bl.simulate(bl.Workload(arrivals, **more), bl.SizeOrTimeout(cap, wait), cost)


def pictured(values):
    """Each row of a timeline has a dot, an empty bar and a grey bar."""
    return bl.Timeline(*zip(*[(row[0], row[3], row[4]) for row in rows(values, 5)], strict=True))


def full_batches(text, rate, size, batch_ms):
    run = one_shot([1000 / rate * at for at in range(size)], size, 1e6, lambda _: batch_ms)
    return run.fill_wait_ms.mean(), run.latency_ms[0]


def two_settings(text, *values):
    seen = pictured(values)
    (setting,) = [
        (cap, wait)
        for cap, wait in itertools.product(range(1, 7), range(15))
        if one_shot(seen.arrival_ms, cap, wait, lambda size: 2 + size).dispatch_ms.tolist() == seen.dispatch_ms.tolist()
    ]
    return setting


def one_shared_batch(text, *values):
    *arrivals, dispatch, execution = values
    took = one_shot(arrivals, 9, dispatch - arrivals[0], lambda _: execution).latency_ms
    return took.max(), took.min(), took.mean()


def an_impossible_dispatch(text, *values):
    log, refused = rows(values, 3), []
    for name, row in zip("ABCDEFGHI", log, strict=True):
        try:
            bl.Timeline(*([time] for time in row))
        except bl.ImpossibleTimeline:
            refused.append((name, row[0] + row[2] - row[1]))
    (answer,) = refused
    return answer


def size_or_timeout(text, cap, wait, _, fixed, each, *arrivals):
    return one_shot(arrivals, cap, wait, bl.LinearCost(fixed, each)).completion_ms[::2]


def two_kinds_of_wait(text, cap, wait, *values):
    run, at = pictured(values), "ABCDE".index(re.search(r"request (\w)'s", text)[1])
    return run.capacity_wait_ms[at], run.fill_wait_ms[at], run.service_ms[at]


def a_late_client(text, *values):
    planned, took = rows(values, 5)
    return one_shot(planned, 1, 0, lambda size, length: length, input_tokens=took).latency_ms[2:]


def which_limit_binds(text, gap, cap, wait, budget, *table):
    cost = dict(zip(*rows(table, 10), strict=True))
    arriving = one_shot([gap * at for at in range(30)], 30, wait, lambda _: 1).batches.samples[0]
    limits = [(cap, "cap"), (arriving, "traffic"), (max(size for size in cost if cost[size] <= budget), "budget")]
    (size, name), (following, _), _ = sorted(limits)
    assert size < following
    return size, name, following


def positions(lengths, boundaries):
    work = bl.Workload([0] * len(lengths), input_tokens=lengths)
    return bl.simulate(work, bl.Buckets(boundaries, 99, 1), lambda size, longest: size * longest).busy_ms


def buckets(text, *values):
    total = positions(values[:7], values[7:])
    return total, total - sum(values[:7])


def the_best_boundary(text, *values):
    lengths = values[1::2]
    total, boundary = min((positions(lengths, [short, lengths[-1]]), short) for short in lengths[:-1])
    return boundary, total


def be_the_server(text, *values):
    arrivals, dispatches, completions, samples = zip(*rows(values, 4), strict=True)
    found = counters.triton_counters(bl.Timeline(arrivals, dispatches, completions, samples=samples))
    names = ("count", "exec_count", "compute_infer_duration_us")
    inferences, executions, compute_us = (found[f"nv_inference_{name}"] for name in names)
    return inferences, executions, compute_us / 1000


def two_scrapes(text, *values):
    requests, inferences, executions, request_us, _ = (after - before for before, after in rows(values, 2))
    return request_us / requests / 1000, inferences / executions


def backlog(prompts, outputs, policy):
    return bl.generate(bl.Workload([0] * len(prompts), input_tokens=prompts, output_tokens=outputs), policy, STEP)


def refilling_the_slots(text, slots, _, *outputs):
    return backlog([1] * 6, outputs, bl.Continuous(slots)).completion_ms[3:]


def one_stream(text, arrival, dispatch, _, first, *times):
    assert first == times[0]
    return first - arrival, np.diff(times).mean(), np.diff(times).max()


def a_preemption(text, kv, a_prompt, a_output, b_prompt, b_output, *_):
    policy = bl.Continuous(token_budget=kv, kv_blocks=kv, block_size=1)
    run = backlog([a_prompt, b_prompt], [a_output, b_output], policy)
    assert run.preemptions.tolist() == [0, 1]
    own = run.steps.request == 1
    absent = set(range(len(run.steps))) - set(run.steps.step[own])
    return min(absent) + 1, run.completion_ms[1], run.steps.tokens[own].sum()


def a_model_s_config(text, free_mib, length, _, __, layers, heads, kv_heads, head_dim, value_bytes):
    token_bytes = 2 * layers * kv_heads * head_dim * value_bytes
    return token_bytes / 1024, free_mib * 2**20 // (token_bytes * length)


def one_bad_request(text, model_ms, wait_ms, _, *arrivals):
    """Runs chapter 9's worked batcher on its pretend clock, whose model takes 10 ms."""
    bad, scale = re.search(r"call with (\w) in it", text)[1], 10 / model_ms
    callers = [(at * scale, "bad" if name == bad else name.lower()) for at, name in zip(arrivals, "ABCDE", strict=True)]
    given = COURSE.module(COURSE.chapters["09_real_model"], "given")
    done_ms = given.with_callers(COURSE.find("serve").reference, callers, 5, wait_ms * scale)[0].record.done_ms
    return [round(done_ms[at] / scale) for at in (0, 3, 4)]


def raw_timings(text, *values):
    table = rows(values[-10:], 5)
    return np.polyfit([row[0] for row in table], [statistics.median(row[2:]) for row in table], 1)


def the_last_chance(text, fixed, each, target, _, *arrivals):
    def policy(now_ms, waiting):
        last_ms = waiting[0].arrival_ms + target - fixed - each * (len(waiting) + 1)
        return bl.WaitUntil(last_ms) if now_ms < last_ms else list(waiting)

    run = bl.simulate(bl.Workload(arrivals), policy, bl.LinearCost(fixed, each))
    return run.dispatch_ms[0], run.batches.samples[0], run.latency_ms[0]


def a_sweep(text, target, *values):
    cap, wait, *_ = min((row for row in rows(values, 5) if row[3] <= target), key=lambda row: row[4])
    return cap, 1000 * wait


def shortest_first(text, patience, *values):
    _, arrivals, services = rows(values, 5)

    def policy(now_ms, waiting):
        is_overdue = now_ms - waiting[0].arrival_ms >= patience
        return [waiting[0] if is_overdue else min(waiting, key=lambda request: request.input_tokens)]

    starts = bl.simulate(bl.Workload(arrivals, input_tokens=services), policy, lambda size, length: length).dispatch_ms
    return *np.argsort(starts)[1:3], starts[1]


def four_replicas(text, length, *values):
    work, name = min(
        (ahead + length - cached, name) for name, (cached, ahead, _) in zip("ABCD", rows(values, 3), strict=True)
    )
    return name, work


def the_cheapest_fleet(text, rate, ttft, tpot, small, big, *values):
    fleets = [
        (price * replicas, replicas)
        for price, (tested, p99_ttft, p99_tpot) in zip([small, small, big, big], rows(values, 3), strict=True)
        for replicas in range(1, 99)
        if p99_ttft <= ttft and p99_tpot <= tpot and replicas * tested >= rate
    ]
    return min(fleets)[::-1]


def a_histogram(text, percent, *values):
    bounds, before, after = rows(values, 7)
    each = np.repeat(bounds, np.diff(np.subtract(after, before), prepend=0))
    high = each[-(-percent * len(each) // 100) - 1]
    return len(each), [0, *bounds][bounds.index(high)], high


def causal_attention(text, *values):
    return statistics.mean(values[:4]), statistics.mean(values[:5])


def one_step(text, _, *values):
    starts, lengths, at = values[:4], values[4:], "ABC".index(re.search(r"In this step, (\w)", text)[1])
    return starts[at + 1] - starts[at], lengths[at] - (starts[at + 1] - starts[at]), starts[at + 1] - 1


# What each printed function should return, by its name.


def smallest_stable_batch(rate, single_ms, extra_ms):
    return next(size for size in itertools.count(1) if 1000 * size > rate * (single_ms + (size - 1) * extra_ms))


def throughput(completions, start, window):
    return 1000 * sum(start < time <= start + window for time in completions) / window


def dispatch_time(arrivals, cap, wait, free):
    return max(one_shot(arrivals, cap, wait, lambda _: 1).dispatch_ms[0], free)


def percentile(latencies, percent):
    return sorted(math.inf if ms is None else ms for ms in latencies)[-(-percent * len(latencies) // 100) - 1]


def batch_size(lengths, limit):
    return max(size for size in range(1, len(lengths) + 1) if size == 1 or size * max(lengths[:size]) <= limit)


def mean_batch_size(before, after):
    rise = np.subtract(after, before)
    return np.divide(*(after if min(rise) < 0 else rise))


def slot_steps(outputs, slots):
    return slots * backlog([1] * len(outputs), outputs, tokens.Static(slots)).completion_ms.max()


def last_chunk(running, prompts, budget):
    return min(prompts[1], budget - running - prompts[0])


def most_inside(stays):
    return max(sum(start <= now < end for start, end in stays) for now in range(100))


def tokens_hit(length, cached, block_size):
    ids = [list(range(-(-count // block_size))) for count in (cached, length)]
    work = bl.Workload(
        [0, 99], input_tokens=[cached, length], output_tokens=[1, 1], prefix_ids=ids, prefix_tokens=block_size
    )
    return bl.generate(work, bl.Continuous(kv_blocks=999, block_size=block_size), STEP).cached_tokens[1]


def is_queueing(before, after):
    ttft_ms, queue_ms = np.subtract(after, before)
    return "yes" if 2 * queue_ms > ttft_ms else "no"


def cache_row(table, position, block_size):
    return [block * block_size + offset for block in table for offset in range(block_size)][position]


def by_running_the_code(text):
    """Runs the printed call on the printed code, and on the right function of that name."""
    printed, (start, call) = {}, CALL.search(" ".join(text.split())).groups()
    exec(CODE.search(text)[1], printed)
    assert ast.parse(call).body[0].value.func.id in globals()
    results = ((x, eval(call, printed | {"x": x}), eval(call, globals() | {"x": x})) for x in range(int(start), 9999))
    return next(result for result in results if result[1] != result[2])


def timing_a_gpu(text, tokenize_ms, fixed_ms, text_ms, texts, start):
    """Runs the printed code on chapter 9's pretend device."""
    batch_ms = fixed_ms + text_ms * texts
    printed, given = {}, COURSE.module(COURSE.chapters["09_real_model"], "given")
    exec(CODE.search(text)[1], printed)
    for earlier_ms in itertools.count(start):
        device = given.Device(noisy=False)
        device.queued_ms = max(earlier_ms - tokenize_ms, 0)
        size = (batch_ms - given.device_ms(0)) / (given.device_ms(1) - given.device_ms(0))
        got = printed["time_batch"](
            lambda size=size: size, device.run, device.synchronize, lambda device=device: device.now_ms
        )
        if round(got) != batch_ms:
            return earlier_ms, got, batch_ms


def solve(kind, question):
    if kind.name not in globals():
        return by_running_the_code(question.text)
    return globals()[kind.name](" ".join([question.text, *question.boxes]), *numbers(question.text))

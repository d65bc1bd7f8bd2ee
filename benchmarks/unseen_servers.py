"""Takes drawn servers through `replay`, `fit` and `plan`, and simulates each printed config on the true server.

The load tests are simulated, with noise. `fit` and `plan` are the commands themselves. A user starts with no flags
for `fit`, gives the server's settings if it fails, and runs the probe if there is still no plan.
"""

import argparse
import contextlib
import io
import json
import math
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd

import batchlib as bl
from batchlib import cli, traffic
from batchlib.ops.endpoint import waves
from batchlib.summary import percentile

LOGGED, REPLAYED = 1500, 200
LONGEST_PROMPT, LONGEST_ANSWER, PREFIX_TOKENS = 4000, 500, 256


@dataclass
class Server:
    cost: bl.StepCost | bl.StepTable
    policy: bl.Continuous
    log: bl.Workload  # With prefix ids if its cache is warm, whether or not the user's file has them.
    kinds: dict
    targets: dict

    @property
    def kv_tokens(self):
        return (self.policy.kv_blocks + 1) * self.policy.block_size


def between(rng, low, high):
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def some_cost(rng, kind):
    step_ms = between(rng, 5, 40)
    token_ms = step_ms / between(rng, 60, 600)
    others = {"context_token_ms": step_ms * between(rng, 1e-6, 1e-5), "overhead_ms": step_ms * rng.uniform(0, 2)}
    if kind == "line":
        return bl.StepCost(step_ms, token_ms, token_ms * between(rng, 0.5, 3), **others)
    # Flat while the weights take longer than the arithmetic, and with a jump where the kernels change.
    jump_at, jump = rng.choice([2, 8, 32, 64]), between(rng, 1.1, 2.5)
    sizes = [1, 2, 3, 6, 8, 12, 24, 32, 48, 64, 100, 200, 400, 700, 1500, 3000, 8192]
    rows = {size: max(step_ms * (jump if size >= jump_at else 1), token_ms * size) for size in sizes}
    return bl.StepTable(rows, per_request_ms=token_ms * rng.uniform(0, 1), **others)


def some_server(seed):
    rng = Random(seed)
    kinds = {
        "cost": rng.choice(["line", "table"]),
        "cache": rng.choice(["cold", "cold", "warm, with ids", "warm, without ids"]),
        "memory": rng.choice(["tight", "ample"]),
    }
    cost = some_cost(rng, kinds["cost"])
    prompts = traffic.lengths(LOGGED, between(rng, 200, 1200), longest=LONGEST_PROMPT, seed=seed)
    outputs = traffic.lengths(LOGGED, between(rng, 30, 120), longest=LONGEST_ANSWER, seed=seed + 1)
    sizes = {"input_tokens": prompts, "output_tokens": outputs}
    if kinds["cache"] != "cold":  # Each prompt opens with one of five system prompts, for up to 1,024 tokens.
        shared = [(rng.randrange(5), min(tokens // PREFIX_TOKENS, 4)) for tokens in prompts.tolist()]
        sizes |= {
            "prefix_ids": [range(4 * which, 4 * which + n) for which, n in shared],
            "prefix_tokens": PREFIX_TOKENS,
        }
    mean_tokens = float((prompts + outputs).mean())
    kv_tokens = max(mean_tokens * (rng.uniform(8, 25) if kinds["memory"] == "tight" else 600), 5000)
    policy = bl.Continuous(rng.choice([32, 128, 256]), rng.choice([512, 2048, 2048, 8192]), int(kv_tokens / 64), 64)

    # The traffic would keep 0.3 to 3 replicas busy. The targets are a few times what a lone request gets.
    backlog_ms = bl.generate(bl.Workload([0] * LOGGED, **sizes), policy, cost).completion_ms.max()
    rate_per_s = between(rng, 0.3, 3) * 1000 * LOGGED / backlog_ms
    log = traffic.bursty(rate_per_s, LOGGED, rng.uniform(1, 2), seed, **sizes)
    alone = bl.generate(log, policy, cost, clients=1).summary()
    targets = {"ttft": alone.p99_ttft_ms * between(rng, 3, 12), "tpot": alone.p99_tpot_ms * between(rng, 3, 8)}
    return Server(cost, policy, log, kinds, targets)


def load_test(server, work, rng):
    """A run's rows. Every prompt is new to the server, its speed is off by some percent, and so is each time."""
    speed = rng.normal(1, 0.02)
    cold = bl.Workload(work.arrival_ms * speed, input_tokens=work.input_tokens, output_tokens=work.output_tokens)
    run = bl.generate(cold, server.policy, server.cost)
    first_ms = work.arrival_ms + run.ttft_ms / speed * rng.normal(1, 0.02, len(run))
    last_ms = first_ms + (run.latency_ms - run.ttft_ms) / speed * rng.normal(1, 0.01, len(run))
    times = {"arrival_ms": work.arrival_ms, "first_token_ms": first_ms, "completion_ms": last_ms}
    sizes = {"input_tokens": work.input_tokens, "output_tokens": work.output_tokens * run.served}
    return pd.DataFrame(times | sizes | {"status": np.where(run.served, "ok", "failed")})


def probe(server, rng):
    """The probe's own waves, with each request leaving 0.2 ms after the one before."""
    schedule, took_ms, now_ms, rows = waves.waves(), None, 0, []
    with contextlib.suppress(StopIteration):
        while True:
            requests, prompt = schedule.send(took_ms)
            sizes = [prompt] * requests, [waves.ANSWER_TOKENS] * requests
            wave = load_test(server, bl.Workload(now_ms + 0.2 * np.arange(requests), None, *sizes), rng)
            rows.append(wave.assign(probe_wave=len(rows)))
            took_ms = wave.completion_ms.max() - now_ms if (wave.status == "ok").all() else None
            now_ms += 1.2 * (took_ms or 10)
    return pd.concat(rows)


def command(*words):
    """What it prints, or None if it fails."""
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()):
        return None if cli.main(list(map(str, words))) else out.getvalue()


def advice(server, folder, rng):
    """The first plan that a user would get, and the route to it."""
    log = server.log
    columns = {"arrival_ms": log.arrival_ms, "input_tokens": log.input_tokens, "output_tokens": log.output_tokens}
    asked = ["--ttft-ms", server.targets["ttft"], "--tpot-ms", server.targets["tpot"], "--json"]
    if server.kinds["cache"] == "warm, with ids":
        columns["hash_ids"] = [list(ids) for ids in log.prefix_ids]
        asked += ["--prefix-tokens", PREFIX_TOKENS]
    pd.DataFrame(columns).to_csv(folder / "log.csv", index=False)
    first = bl.Workload(*(log.arrival_ms[:REPLAYED], None, log.input_tokens[:REPLAYED], log.output_tokens[:REPLAYED]))
    load_test(server, first, rng).to_csv(folder / "run.csv", index=False)
    probe(server, rng).to_csv(folder / "probe.csv", index=False)

    cache, step = ["--kv-tokens", server.kv_tokens], folder / "step.csv"
    settings = ["--max-seqs", server.policy.max_seqs, "--token-budget", server.policy.token_budget, *cache]
    routes = {"no flags": ["run.csv"], "the settings": ["run.csv", *settings], "the probe": ["probe.csv", *settings]}
    for route, (run, *flags) in routes.items():
        if route == "the settings" and step.exists():  # The fit passed, so the user has no reason to repeat it.
            continue
        if command("fit", folder / run, *flags, "--out", step, "--force"):
            plan = json.loads(command("plan", folder / "log.csv", "--cost", step, "--server", "vllm", *cache, *asked))
            if plan["feasible"]:
                return route, plan
    return "no plan", None


def worst_share(server, policy, replicas, router, speed=1):
    """The largest share of a target that the true server's p99 takes."""
    log = replace(server.log, arrival_ms=server.log.arrival_ms / speed)
    run = bl.generate(log, policy, server.cost, replicas=replicas, router=router)
    times = {"ttft": run.ttft_ms, "tpot": run.tpot_ms[run.output_tokens > 1]}
    return max(percentile(times[name], 99) / target for name, target in server.targets.items())


def trial(seed):
    server = some_server(seed)
    with tempfile.TemporaryDirectory() as folder:
        route, plan = advice(server, Path(folder), np.random.default_rng(seed))
    result = {"seed": seed, **server.kinds, "route": route}
    if plan:
        words = plan["config"].split()
        slots, budget = (int(words[words.index(f"--max-num-{flag}") + 1]) for flag in ("seqs", "batched-tokens"))
        policy = replace(server.policy, max_seqs=slots, token_budget=budget)
        shares = [worst_share(server, policy, plan["replicas"], plan["router"], speed) for speed in (1, 1.2)]
        # The same planner, told the truth. It may choose any budget that the plan could, and has the same headroom.
        targets = {f"{name}_ms": target for name, target in server.targets.items()}
        told = replace(server.cost, measured=bl.tokens.Measured(1024, 10**6, 10**6, server.policy.token_budget))
        needed = bl.plan_vllm(server.log, told, kv_tokens=server.kv_tokens, max_replicas=16, **targets).replicas
        result |= {"replicas": plan["replicas"], "needed": needed, "share": shares[0], "share_at_peak": shares[1]}
    print(
        *(f"{name}={value:.2f}" if isinstance(value, float) else f"{name}={value}" for name, value in result.items()),
        flush=True,
    )
    return result


def report(results):
    plans = results.dropna(subset="replicas")
    print(f"A plan for {len(plans)} of {len(results)} servers (target 80%): {dict(Counter(results.route))}")
    for column, traffic_is in (("share", "as logged (target 98%)"), ("share_at_peak", "a fifth heavier")):
        met = (plans[column] <= 1).sum()
        print(
            f"{met} meet their targets with the traffic {traffic_is}; the worst takes {plans[column].max():.2f} of one"
        )
    spare = (plans.replicas - plans.needed).dropna()
    print(f"Replicas: {plans.replicas.sum():.0f}, against {plans.needed.sum():.0f} from the true costs")
    print(f"Plans by the number to spare: {dict(sorted(Counter(map(int, spare)).items()))}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=1000, help="the tools were tuned on seeds below 1,000")
    parser.add_argument("--servers", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_args()
    with ProcessPoolExecutor(args.jobs) as pool:
        report(pd.DataFrame(pool.map(trial, range(args.first_seed, args.first_seed + args.servers))))

"""Replays the experiment on standard input through `@serve.batch`, on a plain event loop, and prints the times."""

import asyncio
import gc
import inspect
import json
import os
import sys
import time
from types import SimpleNamespace
from typing import Any


def import_serve() -> Any:
    # A cluster would query cloud-metadata addresses, so Ray must not start one by itself.
    os.environ.update(RAY_ENABLE_AUTO_CONNECT="0", RAY_USAGE_STATS_ENABLED="0")
    from ray import serve  # type: ignore[import-not-found]

    # The decorator reads this one setting of its replica, only to warn if it is too low.
    serve.get_replica_context = lambda: SimpleNamespace(_deployment_config=SimpleNamespace(max_ongoing_requests=10**9))
    return serve


async def replay(serve: Any, job: dict[str, Any]) -> list[dict[str, Any]]:
    options = {"max_batch_size": job["max_batch"], "batch_wait_timeout_s": job["max_wait_ms"] / 1000}
    if job["instances"] > 1:
        options["max_concurrent_batches"] = job["instances"]
    if max(job["samples"]) > 1:
        options["batch_size_fn"] = sum
    if missing := options.keys() - inspect.signature(serve.batch).parameters.keys():
        sys.exit(f"this Ray's @serve.batch has no {' or '.join(sorted(missing))}; use one instance and single samples")

    def now_ms() -> float:
        return 1000 * (time.monotonic() - zero)

    async def model(samples: list[int]) -> list[dict[str, float]]:
        dispatch_ms = now_ms()
        await asyncio.sleep((job["fixed_ms"] + job["per_sample_ms"] * sum(samples)) / 1000)
        return [{"dispatch_ms": dispatch_ms, "completion_ms": now_ms()}] * len(samples)

    async def request(samples: int) -> dict[str, Any]:
        arrival_ms = now_ms()
        try:
            return {"arrival_ms": arrival_ms, "status": "ok", **await batched(samples)}
        except RuntimeError:
            if samples <= job["max_batch"]:
                raise
            return {"arrival_ms": arrival_ms, "status": "rejected"}

    batched = serve.batch(**options)(model)
    zero = time.monotonic()
    await request(1)  # The first call builds the queue.
    gc.freeze()  # Collecting among Ray's many objects would pause the loop.
    zero = time.monotonic() + 0.05
    requests = []
    for arrival_ms, samples in zip(job["arrival_ms"], job["samples"], strict=True):
        if arrival_ms > now_ms():
            await asyncio.sleep((arrival_ms - now_ms()) / 1000)
        requests.append(asyncio.create_task(request(samples)))
    return await asyncio.gather(*requests)


if __name__ == "__main__":
    outcomes = asyncio.run(replay(import_serve(), json.load(sys.stdin)))
    print(json.dumps({"version": sys.modules["ray"].__version__, "outcomes": outcomes}))

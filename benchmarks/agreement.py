"""How closely each server's policy reproduces every stored recording of that server."""

import numpy as np

import batchlib as bl
from batchlib.ops.files import recordings

SERVERS = ("triton-2.51", "ray-2.46", "ray-2.60", "ray-2.61")


def replay(path, policy=None):
    """The real run, and the simulation of the same arrivals under the same settings."""
    real, settings = recordings.load(path), recordings.settings(path)
    limits = settings["max_batch"], settings["max_wait_ms"]
    server, version = path.parent.name.split("-")[:2]
    if policy:
        rule = policy(*limits)
    elif server == "ray":
        rule = bl.RayBatcher(*limits, version)
    else:
        rule = bl.TritonBatcher(*limits, settings.get("preferred_batch_size", ()))
    return real, bl.simulate(
        bl.Workload(real.arrival_ms, real.samples),
        rule,
        bl.LinearCost(settings["fixed_ms"], settings["per_sample_ms"]),
        settings["instances"],
        queue_limit=settings.get("max_queue_size"),
        queue_timeout_ms=settings.get("queue_timeout_ms"),
    )


def error(real, simulated):
    return simulated.summary().mean_latency_ms / real.summary().mean_latency_ms - 1


def members(run):
    return {tuple(np.flatnonzero(run.batch == number)) for number in set(run.batch) - {-1}}


def agreement(server):
    """Each 40-request recording's error in mean latency; and how many batches match, out of how many."""
    pairs = {path.stem: replay(path) for path in sorted((recordings.FOLDER / server).glob("*.csv"))}
    errors = {name: error(*pair) for name, pair in pairs.items() if len(pair[0]) >= 40}
    same = sum(len(members(real) & members(simulated)) for real, simulated in pairs.values())
    return errors, same, sum(len(real.batches) for real, _ in pairs.values())


if __name__ == "__main__":
    for server in SERVERS:
        errors, same, batches = agreement(server)
        plain = [error(*replay(recordings.FOLDER / server / f"{name}.csv", bl.SizeOrTimeout)) for name in errors]
        print(f"{server}: {same} of {batches} batches have exactly the real members ({same / batches:.0%})")
        print("  error in mean latency: " + ", ".join(f"{name} {value:+.1%}" for name, value in errors.items()))
        print(f"  with SizeOrTimeout in its place: {min(plain):+.1%} to {max(plain):+.1%}")

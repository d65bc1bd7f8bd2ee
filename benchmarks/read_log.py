"""`read_workload` on a million rows, against a plain reader that knows the layout and checks nothing."""

import csv
import json
import math
import tempfile
from datetime import datetime
from pathlib import Path

import numpy as np
from measuring import medians, peak_mb

from batchlib import read_workload

ROWS = 1_000_000


def write_logs(folder):
    """The same requests in Azure's layout and in Mooncake's, but for the resolution of their clocks."""
    rng = np.random.default_rng(0)
    arrival_us = rng.exponential(50_000, ROWS).cumsum().astype(np.int64)
    stamps = np.datetime64("2024-05-09T14:00:00", "us") + arrival_us
    sizes = rng.integers(1, 4000, (ROWS, 2))
    with open(folder / "log.csv", "w", newline="") as table, open(folder / "log.jsonl", "w") as lines:
        table.write("TIMESTAMP,ContextTokens,GeneratedTokens\r\n")
        for stamp, us, (prompt, output) in zip(stamps, arrival_us, sizes, strict=True):
            table.write(f"{str(stamp).replace('T', ' ')}0,{prompt},{output}\r\n")
            keys = f'"timestamp": {us // 1000}, "input_length": {prompt}, "output_length": {output}'
            lines.write(f'{{{keys}, "hash_ids": {list(range(math.ceil(prompt / 512)))}}}\n')


def plain_csv(path):
    with open(path, newline="") as file:
        rows = csv.reader(file)
        next(rows)
        read = [(datetime.fromisoformat(stamp), int(prompt), int(output)) for stamp, prompt, output in rows]
    return np.array([(row[0] - read[0][0]).total_seconds() * 1000 for row in read])


def plain_json(path):
    with open(path) as file:
        read = [(row["timestamp"], row["input_length"], row["output_length"]) for row in map(json.loads, file)]
    return np.array([row[0] - read[0][0] for row in read])


def compare(path, plain):
    np.testing.assert_allclose(read_workload(path).arrival_ms, plain(path), rtol=0, atol=1e-6)
    ours, peer = medians(lambda: read_workload(path), lambda: plain(path), repeats=3)
    print(
        f"{path.name}, {ROWS:,} rows, {path.stat().st_size / 1e6:.0f} MB: batchlib {ours:.1f} s (target under 10), "
        f"plain reader {peer:.1f} s, same arrivals: {ours / peer:.1f} times as long"
    )


with tempfile.TemporaryDirectory() as name:
    write_logs(Path(name))
    compare(Path(name, "log.csv"), plain_csv)
    compare(Path(name, "log.jsonl"), plain_json)
print(f"peak of the whole run: {peak_mb():.0f} MB (target under 1,000)")

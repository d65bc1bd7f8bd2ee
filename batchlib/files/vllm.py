"""Logs of what a real vLLM server did."""

import json
import os
from pathlib import Path

import numpy as np

from batchlib.errors import InputError
from batchlib.files.logs import read_workload
from batchlib.tokens.generation import Generation

TIMES = ("queued_ts", "first_token_ts", "last_token_ts")


def read_vllm_log(path: str | os.PathLike[str]) -> Generation:
    """JSON Lines with `input_toks`, `output_toks`, and `queued_ts`, `first_token_ts` and `last_token_ts` in seconds.

    The requests come back in order of arrival, on a clock that starts at the first.
    """
    work = read_workload(path, time_column=TIMES[0], time_unit="s")
    raw, rows = Path(path).read_bytes(), []
    for line, text in enumerate(raw.decode(json.detect_encoding(raw), "replace").splitlines(), start=1):
        try:
            rows += [[float(json.loads(text)[key]) for key in TIMES]] if text.strip() else []
        except (KeyError, TypeError, ValueError):
            raise InputError(f"{path}, line {line}: each line needs a JSON number for {', '.join(TIMES)}") from None
    queued, first, last = np.array(sorted(rows, key=lambda row: row[0])).T
    return Generation(work, work.arrival_ms + 1000 * (first - queued), work.arrival_ms + 1000 * (last - queued))

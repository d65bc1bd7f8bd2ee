"""A user's request log, as a workload or as a record of what the server did."""

import os
from dataclasses import replace
from typing import Any, Literal

from batchlib.files.logs.answers import generation_of
from batchlib.files.logs.options import Choice, LogOptions, Where
from batchlib.files.logs.requests import read_requests
from batchlib.files.text import FilePath, reading
from batchlib.tokens import Generation
from batchlib.workload import Workload


def read_workload(
    path: FilePath,
    *,
    time_column: str | None = None,
    time_unit: Literal["s", "ms", "us", "ns", "serial"] | None = None,
    samples_column: Choice = None,
    input_tokens_column: Choice = None,
    output_tokens_column: Choice = None,
    day_first: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    prefix_tokens: int | None = None,
    where: Where = None,
    stamped: Literal["start", "end"] | None = None,
    duration_column: Choice = None,
    duration_unit: Literal["s", "ms", "us", "ns"] | None = None,
    ttft_column: Choice = None,
    spread: bool = False,
    rows_are_requests: bool = False,
) -> Workload:
    """The requests in a log or a benchmark's file, in order of arrival, with the first at 0. Failed ones are kept.

    The keywords settle what the file leaves unclear, and the `InputError` names the one to pass. `False` for a
    column does without it. Whatever is skipped or assumed gives a warning. The limit is 500 MB and 5 million lines.

    `where` selects rows, as in "path=/embed" or ["model~llama", "status!=404"]. With `stamped="end"`, each time is
    moved back by the request's duration. `spread` scatters whole-second times within their second, the same way each
    time. A file whose rows seem not to be requests is refused, unless you say that `rows_are_requests`.

    A column `hash_ids` or `prefix_ids` gives the prefixes. Except in Mooncake's and Qwen-Bailian's traces, it needs
    `prefix_tokens`.
    """
    options = LogOptions(**{name: value for name, value in locals().items() if name != "path"})
    if duration_column and not stamped:  # Naming it can have no other purpose here.
        options = replace(options, stamped="end")
    with reading(path) as (text, notes):
        return read_requests(os.fspath(path), text, options, notes).work


def read_generation(path: FilePath, **keywords: Any) -> Generation:
    """What a server did with the requests of a run or a benchmark. The keywords are those of `read_workload`.

    A request that failed has its `status`, and NaN for its times.
    """
    return _generation(path, LogOptions(**keywords))


def read_vllm_log(path: FilePath) -> Generation:
    """JSON Lines with `input_toks`, `output_toks`, and `queued_ts`, `first_token_ts` and `last_token_ts` in seconds."""
    return _generation(path, LogOptions(time_column="queued_ts", time_unit="s"))


def _generation(path: FilePath, options: LogOptions) -> Generation:
    with reading(path, depth=2) as (text, notes):
        return generation_of(read_requests(os.fspath(path), text, options, notes), options)

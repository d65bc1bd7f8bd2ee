"""Which column of a request log plays which role, such as "time" or "input_tokens", going by its name."""

import re

from batchlib.errors import InputError
from batchlib.ops.files.formats import Format
from batchlib.ops.files.options import LogOptions
from batchlib.ops.files.table import Table, find, key, words
from batchlib.ops.files.text import listed, shown

_NAMES = {
    "time": "arrival arrivals arrival_time arrival_ts arrival_timestamp arrival_ms arrived arrived_at timestamp "
    "timestamps time ts t date datetime start start_time started_at created created_at received received_at "
    "queued_ts epoch unix_time",
    "samples": "samples num_samples n_samples",
    "input_tokens": "input_tokens input_toks input_length input_len prompt_tokens prompt_length prompt_len "
    "context_tokens request_tokens num_prefill_tokens prefill_tokens num_input_tokens num_prompt_tokens tokens_in",
    "output_tokens": "output_tokens output_toks output_length output_len completion_tokens generated_tokens "
    "response_tokens num_decode_tokens decode_tokens num_output_tokens tokens_out",
    "prefix_ids": "hash_ids prefix_ids",
    "first_token": "first_token first_token_ts first_token_time first_token_at first_token_iteration",
    "completion": "completion last_token_ts last_token_time last_token_iteration completed_at finished_at ended_at "
    "end end_time end_ts request_end_time",
    "ttft": "ttft time_to_first_token",
    "duration": "duration latency elapsed request_time response_time request_latency request_duration e2e e2e_latency",
    "status": "status status_code http_status response_code response_status outcome",
    "error": "error errors error_message exception failed",
    "success": "success succeeded ok",
    "cancelled": "cancelled canceled was_cancelled",
    "path": "path request_path uri request_uri url endpoint request",
    "run": "run",
}
_ROLES = {key(name): role for role, names in _NAMES.items() for name in names.split()}
SIZES = ("samples", "input_tokens", "output_tokens")
_TIMES = ("time", "first_token", "completion", "ttft", "duration")
_UNIT_WORDS = {
    "s": "s sec secs seconds",
    "ms": "ms msec millis milliseconds",
    "us": "us usec micros microseconds",
    "ns": "ns nsec nanos nanoseconds",
}
_UNITS = {word: unit for unit, spellings in _UNIT_WORDS.items() for word in spellings.split()}
_ASIDES = {*_UNITS, "in", "utc", "unix", "epoch", "iso"}  # A time's name may add these, as in "Time (UTC)".

# These match a name's words, joined by underscores.
ARRIVAL = re.compile("arriv|start|received|queued|sent")
_REQUESTS = "(requests|reqs|hits|calls|queries|inferences|invocations|transactions|arrivals)"
_OF_MANY_REQUESTS = re.compile(
    rf"(count|cnt|doc_count|rps|qps|rpm|metric(_name|_value)?|(\w+_)?(p\d\d+|avg|mean|median)(_\w+)?|{_REQUESTS}"
    rf"|(n|num|total)_(\w+_)?{_REQUESTS}|(\w+_)?({_REQUESTS}|request)_(count|total|s|sec|per_\w+)|\w+_tokens_total)"
)
_OF_ONE_REQUEST = {"method", "route", "prompt", "user", "client", "size", "length", "len", "bytes", "tokens", "toks"}
_OF_ONE_REQUEST |= {"batch", "payload", "latency", "duration"}
_NO_MOMENT = {"tokens", "toks", "latency", "duration", "ttft", "tpot", "throughput", "error", "status", "samples"}
_ROW_NUMBER = re.compile(r"(\w+_)?(id|uuid|idx|index|seq|no|nr|number|row|line|port|pid)|unnamed_\d+|[in]?")
_REQUEST_ID = "request_id|req_id|request_uuid|completion_id|correlation_id"


def named_unit(name: str) -> str | None:
    """The unit of time that is a word of this name. nginx's `msec` is in seconds, despite its name."""
    units = [_UNITS[word] for word in words(name) if word in _UNITS]
    return units[-1] if units and name != "msec" else None


def role_of(name: str) -> str | None:
    bare = _ROLES.get("".join(word for word in words(name) if word not in _ASIDES))
    return _ROLES.get(key(name)) or (bare if bare in _TIMES else None)


def is_wanted(name: str, options: LogOptions) -> bool:
    """Whether a name marks its line as a log's header."""
    chosen = [key(choice) for choice in options.choices.values() if choice]
    return len(name) < 200 and (
        role_of(name) in ("time", *SIZES) or key(name) in chosen or _nested_role(name) == "time"
    )


def called(choice: str, names: list[str]) -> list[str]:
    """The columns that the user's word means: spelled exactly so, or much like it, or as the last part of a path."""
    exact = [name for name in names if name == choice]
    return exact or find(choice, names) or [name for name in names if name.endswith(f".{choice}")]


def choose_columns(names: list[str], known: Format | None, options: LogOptions) -> dict[str, str]:
    """The name of the column for each role that the log has."""
    described = {"time": known.marks[0], **known.columns} if known else {}
    taken = {key(choice) for choice in options.choices.values() if choice}
    free = [name for name in names if key(name) not in taken]
    columns = {}
    for role in {**_NAMES, **described}:
        choice = options.choices.get(role)
        if choice is False:
            continue
        if choice:
            found = called(choice, names)
        else:
            found = (role in described and find(described[role], names)) or _by_usual_name(role, free)
        if len(set(found)) > 1 and role in ("time", *SIZES):
            raise InputError(f'each of the columns {listed(found)} could hold the {role}; pass {role}_column="NAME"')
        if found:
            columns[role] = found[0]
        elif choice:
            raise InputError(
                f'no column is called {shown(choice)}; pass {role}_column="NAME" with one of {listed(names)}'
            )
        elif role == "time":
            raise _no_time(names)
    return columns


def _no_time(names: list[str]) -> InputError:
    if all(_NO_MOMENT & set(words(name)) for name in names):
        return InputError(f"has no arrival times, only {listed(names)}; log when each request was sent")
    advice = f'no column is known to hold the arrival time; pass time_column="NAME" with one of {listed(names)}'
    if any("tokens" in words(name) and not role_of(name) for name in names):
        advice += ', and name those of tokens with input_tokens_column="NAME" and output_tokens_column="NAME"'
    return InputError(advice)


def _by_usual_name(role: str, names: list[str]) -> list[str]:
    found = [name for name in names if role_of(name) == role]
    nested = [name for name in names if _nested_role(name) == role]
    if role == "time":  # Failing an arrival, the time at which a request ended will do.
        return found or nested or [name for name in names if role_of(name) == "completion"]
    return found or (nested if len(nested) == 1 else [])


def _nested_role(name: str) -> str | None:
    """The role of the last part of a path. A bare "time" there is as often a duration as a moment."""
    leaf = name.rpartition(".")[2]
    return None if key(leaf) in ("time", "timems", "t", "tms") else role_of(leaf)


def why_not_requests(table: Table, columns: dict[str, str]) -> str | None:
    """Why the rows of a table in no known format may not be one request each, as those of a poll or a summary aren't."""
    if len(table) == 1 and table.frame.index.name == "record":
        return "it is one JSON object, with no array of requests in it"
    others = {name: "_".join(words(name)) for name in table.names if name not in columns.values()}
    for name, spelling in others.items():
        if _OF_MANY_REQUESTS.fullmatch(spelling) and set(table.sample(name)) != {"1"}:
            return f"{shown(name)} is a count, a rate or a metric of many requests"

    for name in find(_REQUEST_ID + ("|trace_id" if find("span_id", table.names) else ""), table.names):
        ids = table.sample(name)
        if 1 < len(set(ids)) <= len(ids) / 2:
            return f'they share values of {shown(name)}, as a request\'s events do, and where="NAME=VALUE" can pick one'

    has_arrivals = ARRIVAL.search(key(columns["time"]))
    tokens = [table.sample(columns[role]) for role in SIZES[1:] if role in columns]
    if tokens and not has_arrivals and all(map(_only_grows, tokens)):
        return "the tokens grow with every row, as a server's running totals do"

    describes_a_request = len(columns) > 1 or any(
        role_of(name) or _OF_ONE_REQUEST & set(words(name)) for name in others
    )
    if not (has_arrivals or describes_a_request or find(_REQUEST_ID, table.names)):
        for name, spelling in others.items():
            cells = table.sample(name)
            if cells and re.match(r"-?\d+([.,]\d+)?( \S+)?$", cells[0]) and not _ROW_NUMBER.fullmatch(spelling):
                return f"each has a reading of {shown(name)}, and no column describes a request"
    return None


def _only_grows(cells: list[str]) -> bool:
    counts = [int(cell) for cell in cells if cell.isdecimal()]
    return len(counts) >= 20 and counts == sorted(set(counts))

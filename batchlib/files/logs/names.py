"""What the columns of a request log are called, and what their names say about the unit of time."""

from dataclasses import dataclass
from functools import lru_cache

from batchlib.errors import InputError
from batchlib.files.columns import key, listed, words
from batchlib.files.logs.formats import Format, find, known_format, known_summary
from batchlib.files.logs.options import Condition, LogOptions
from batchlib.files.text import shown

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
NUMERIC = ("time", "samples", "input_tokens", "output_tokens")
TIMINGS = ("first_token", "completion", "ttft", "duration")
_UNIT_WORDS = {
    "s": ("s", "sec", "secs", "seconds"),
    "ms": ("ms", "msec", "millis", "milliseconds"),
    "us": ("us", "usec", "micros", "microseconds"),
    "ns": ("ns", "nsec", "nanos", "nanoseconds"),
}
_UNITS = {word: unit for unit, spellings in _UNIT_WORDS.items() for word in spellings}
_ASIDES = {*_UNITS, "in", "utc", "unix", "epoch", "iso"}
_STARTS = {"arrival", "arrivals", "arrived", "start", "started", "received", "queued", "sent"}


def named_unit(name: str) -> str | None:
    """The unit must be a word of its own: "arrivals" are not arrivals in seconds. nginx's `msec` is in seconds."""
    return None if name == "msec" else next((_UNITS[word] for word in reversed(words(name)) if word in _UNITS), None)


def names_a_start(name: str) -> bool:
    return not _STARTS.isdisjoint(words(name))


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    bare = _ROLES.get("".join(word for word in words(name) if word not in _ASIDES))
    return _ROLES.get(key(name)) or (bare if bare in ("time", *TIMINGS) else None)


def _nested_role(name: str) -> str | None:
    """By the last part of a path. A bare "time" there is as often a duration as a moment."""
    leaf = name.rpartition(".")[2]
    return None if key(leaf).removesuffix("ms") in ("time", "t") else role_of(leaf)


@dataclass(frozen=True)
class LogNames:
    """Finds each role's column. That of a condition has the role "where NAME"."""

    options: LogOptions

    def knows(self, name: str) -> bool:
        chosen = [key(choice) for choice in self.options.choices.values() if choice]
        return role_of(name) in (*NUMERIC, "prefix_ids") or key(name) in chosen

    def choose(self, names: list[str]) -> dict[str, int]:
        known = known_format(names)
        if not (known or self.options.rows_are_requests) and (summary := known_summary(names)):
            raise InputError(f"this is {summary}")
        chosen = {}
        for role in dict.fromkeys([*_NAMES, *(known.columns if known else ())]):
            choice = self.options.choices.get(role)
            found = [] if choice is False else self._candidates(role, names, known)
            if len(found) > 1 and role in NUMERIC:
                rivals = [names[at] for at in found]
                fix = f'pass {role}_column="NAME"' if len(set(rivals)) > 1 else "rename one of them"
                raise InputError(f"each of the columns {listed(rivals)} could hold the {role}; {fix}")
            if found:
                chosen[role] = found[0]
            elif choice or role == "time":
                missing = f"is called {shown(choice)}" if choice else "is known to hold the arrival time"
                raise InputError(f'no column {missing}; pass {role}_column="NAME" with one of {listed(names)}')
        for condition in (*self.options.conditions, *map(Condition.parse, known.where if known else ())):
            if found := _called(condition.name, names):
                chosen[f"where {condition.name}"] = found[0]
        return chosen

    def _candidates(self, role: str, names: list[str], known: Format | None) -> list[int]:
        if choice := self.options.choices.get(role):
            return _called(choice, names)
        described = {"time": known.marks[0], **known.columns} if known else {}
        if role in described and (found := find(described[role], names)):
            return found
        taken = {key(other) for other in self.options.choices.values() if other}
        free = {at: name for at, name in enumerate(names) if key(name) not in taken}
        if found := [at for at, name in free.items() if role_of(name) == role]:
            return found
        found = [at for at, name in free.items() if _nested_role(name) == role]
        if role == "time":
            return found or [at for at, name in free.items() if role_of(name) == "completion"]
        return found if len(found) == 1 else []


def _called(choice: str, names: list[str]) -> list[int]:
    """Spelled exactly so; else much like it; else as the last part of a path."""
    exact = [at for at, name in enumerate(names) if name == choice]
    alike = [at for at, name in enumerate(names) if key(name) == key(choice)]
    return exact or alike or [at for at, name in enumerate(names) if name.endswith(f".{choice}")]

"""What the names, numbers and times of a file suggest about its rows."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from batchlib.files.columns import Sheet, is_blank, words
from batchlib.files.logs.names import names_a_start, role_of
from batchlib.numeric import Floats


def pattern(choices: str) -> re.Pattern[str]:
    """Finds any of these, as whole words of a name. An underscore stands for the gap between two words."""
    return re.compile(rf"\b(?:{'|'.join(choices.split())})\b".replace("_", " "))


CALLS = "(requests?|reqs?|hits|calls|queries|inferences?|invocations|transactions|arrivals)"
RATE = pattern(rf"rps qps rpm {CALLS}_(per_)?(s|sec|second|min|minute|rate) ^rate$ ^throughput$")
REQUEST_ID = pattern("(request|req|completion|response|correlation)_(id|uuid) ^rid$ ^requestid$")
_TOTAL = pattern("total cumulative cum sum count counter")
_GAUGE = pattern(
    r"p\d\d+ ^\d\d(_\d+)?$ percentile quantile mean avg average median util\w* usage memory mem cpu temp temperature "
    r"power load running waiting pending queue active inflight in_flight connections vus users ^value$ throughput "
    r"rps qps tps per_(s|sec|second) tokens?_s"
)
_OF_A_REQUEST = pattern(
    "url uri path endpoint route method prompt user client ip addr size length len batch payload tokens? "
    "latency duration ttft response"
)
_ID = pattern("id uuid idx index seq sequence no nr number row line unnamed offset ^i$ ^$ port pid")
_CLOCK = pattern("time timestamp ts at date epoch uptime elapsed ms ns us s")
_NUMBER = re.compile(r"\s*(-?\d{1,30}(?:[.,]\d+)?(?:[eE][-+]?\d\d?)?)\s*[^\d\s]{0,5}\s*")  # It may have a unit.


class Tick(NamedTuple):
    ms: float
    rows: int

    def __str__(self) -> str:
        subject = "a row comes" if self.rows == 1 else f"{self.rows:,} rows come"
        return f"{subject} every {self.ms / 1000:.4g} s"


@dataclass(frozen=True)
class Signs:
    """Names and times come from the whole file, and other values from its first rows."""

    sheet: Sheet
    time_ms: Floats

    def used_for(self, *roles: str) -> list[str]:
        return [self.sheet.columns[role].name for role in roles if role in self.sheet.columns]

    def named(self, like: re.Pattern[str]) -> list[str]:
        """By the whole name, or by the last part of a path."""
        names = [name for name in self.sheet.names if name not in self.used_for("time", "samples")]
        spellings = {name: (name, name.rpartition(".")[2]) for name in names}
        return [name for name in names if any(like.search(" ".join(words(each))) for each in spellings[name])]

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """The columns of numbers, in order of time."""
        found = {}
        for name, cells in self.sheet.head.items():
            order = np.argsort(self.time_ms[: len(cells)], kind="stable").tolist()
            values = [_NUMBER.fullmatch(cells[row]) for row in order if not is_blank(cells[row])]
            if values and all(values) and name not in self.used_for("time"):
                found[name] = np.array([float(value[1].replace(",", ".")) for value in values if value])
        return found

    @cached_property
    def tick(self) -> Tick | None:
        """If like groups of rows come at a fixed interval, give or take a tenth and an odd pause."""
        times = np.sort(self.time_ms[:100_000])
        gaps = np.diff(times)
        if np.count_nonzero(gaps) < 2:
            return None
        long_gap = np.percentile(gaps[gaps > 0], 95, method="lower")
        starts = np.flatnonzero(np.append(True, gaps > 0.3 * long_gap))
        cycles, sizes = np.diff(times[starts]), np.diff(starts)
        tick = Tick(float(np.median(cycles)), int(np.median(sizes)))
        steady = (np.abs(cycles - tick.ms) <= 0.1 * tick.ms) & (sizes == tick.rows)
        return tick if len(cycles) > 1 and steady.mean() >= 0.75 else None

    def grows(self, name: str) -> bool:
        """Whether it is a running total: it seldom falls, and it rises by more than a row's number does."""
        steps = np.diff(self.numbers.get(name, np.zeros(1)))
        rises = steps[steps > 0]
        return len(rises) >= max(2, len(steps) / 2) and (steps < 0).mean() < 0.05 and float(np.median(rises)) > 1

    @cached_property
    def varying(self) -> list[str]:
        """The columns of numbers that change, but for ids and other clocks."""
        clocks = [name for name in self.named(_CLOCK) if (np.diff(self.numbers.get(name, [0, 0])) >= 0).mean() > 0.9]
        others = {*self.named(_ID), *clocks}
        changing = [name for name, values in self.numbers.items() if set(np.diff(values)) not in ({0}, {1}, set())]
        return [name for name in changing if name not in others and role_of(name) not in ("completion", "time")]

    @cached_property
    def gauges(self) -> list[str]:
        """The columns that are named like a server's state, or like a statistic."""
        return [name for name in self.named(_GAUGE) if name in self.numbers or not self.sheet.head[name]]

    @cached_property
    def surely_of_requests(self) -> bool:
        """Whether a column is one that a poll would hardly have."""
        for name in self.used_for("input_tokens", "output_tokens"):
            # A sweep of lengths grows too, but by a few different steps.
            if not self.grows(name) or len(set(np.diff(self.numbers[name]))) <= 8:
                return True
        return bool(self.named(REQUEST_ID) or self.used_for("samples")) or names_a_start(*self.used_for("time"))

    @cached_property
    def of_requests(self) -> bool:
        """Whether some column seems to describe one request."""
        timings = self.used_for("duration", "ttft")
        totals = [*self.named(_TOTAL), *timings, *self.used_for("input_tokens", "output_tokens")]
        of_many = {*self.named(_GAUGE), *self.named(RATE), *filter(self.grows, totals)}
        codes = [name for name in self.used_for("status") if name in self.numbers]
        of_one = {*self.named(_OF_A_REQUEST), *timings, *codes, *self.used_for("completion")}
        return self.surely_of_requests or bool(of_one - of_many)

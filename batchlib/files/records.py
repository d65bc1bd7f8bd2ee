"""From objects, such as the lines of a JSON log, to columns. A nested key is named by its path: `usage.prompt_tokens`."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from typing import Any

from batchlib.errors import InputError
from batchlib.files.columns import BLOCK, HEAD, MISSING, Cells, Column, Sheet, Wanted, key

Record = dict[str, Any]
Block = tuple[Sequence[int], list[Record]]  # Some objects, and the number of each.
Path = tuple[str, ...]
DEEPEST = 6


def collect(blocks: Iterable[Block], wanted: Wanted, counted_in: str = "line") -> Sheet:
    gatherer = _Gatherer(wanted, counted_in)
    for numbers, records in blocks:
        try:
            gatherer.add(numbers, records)
        except InputError as error:
            raise InputError(f"{counted_in} {numbers[0]}: {error}") from None
    if not gatherer.lines:
        raise InputError("holds no records")
    head = {name: _as_text([_dig(record, path) for record in gatherer.head]) for name, path in gatherer.paths.items()}
    return Sheet(list(gatherer.paths), gatherer.columns, None, head)


def in_blocks(records: list[Record]) -> Iterator[Block]:
    for start in range(0, len(records), BLOCK):
        block = records[start : start + BLOCK]
        yield range(start + 1, start + len(block) + 1), block


def paths_in(record: Record, above: Path = ()) -> Iterator[Path]:
    for name, value in record.items():
        yield (*above, name)
        if isinstance(value, dict) and len(above) < DEEPEST:
            yield from paths_in(value, (*above, name))


class _Gatherer:
    """Chooses the columns from the keys seen so far, and again when new ones turn up."""

    MOST_NAMES = 2000  # An object keyed by ids would bring new names without end.

    def __init__(self, wanted: Wanted, counted_in: str) -> None:
        self.wanted, self.counted_in = wanted, counted_in
        self.lines = array("q")
        self.columns: dict[str, Column] = {}
        self.head: list[Record] = []
        self.paths: dict[str, Path] = {}
        self.keys: set[str] = set()
        self.seen: set[str] = set()

    def add(self, numbers: Sequence[int], records: list[Record]) -> None:
        runs, known = _by_keys(records), len(self.paths)
        early = records[: HEAD - len(self.head)]
        self.head += early
        for record in (*early, *(alike[0] for alike in runs)):
            self.learn(record)
        if len(self.paths) > known or not self.columns:
            self.choose()
        for column in self.columns.values():
            values = [value for alike in runs for value in _values(alike, self.paths[column.name])]
            column.cells.extend(_as_text(values))
        self.lines.extend(numbers)

    def learn(self, record: Record) -> None:
        """A key that earlier objects spelled another way is no new column."""
        if len(self.paths) < self.MOST_NAMES:
            fresh = {name: path for path in paths_in(record) if (name := ".".join(path)) not in self.seen}
            self.seen.update(fresh)
            self.paths.update({name: path for name, path in fresh.items() if key(name) not in self.keys})
            self.keys.update(map(key, fresh))

    def choose(self) -> None:
        names = list(self.paths)
        empty = Column("", Cells(), self.lines, self.counted_in)
        for role, at in self.wanted.choose(names).items():
            if role not in self.columns:
                self.columns[role] = replace(empty, name=names[at], cells=Cells([MISSING] * len(self.lines)))


def _by_keys(records: list[Record]) -> list[list[Record]]:
    """Runs of objects that have the same keys. Nearly always there is just one."""
    if set(map(len, records)) == {len(set().union(*records))}:
        return [records]
    return [list(run) for _, run in groupby(records, tuple)]


def _values(alike: list[Record], path: Path) -> Iterable[Any]:
    name = path[0] if path[0] in alike[0] else _respelled(path[0], tuple(alike[0]))
    if name is None:
        return [MISSING] * len(alike)
    values = map(itemgetter(name), alike)
    return [_dig(value, path[1:]) for value in values] if path[1:] else values


@lru_cache(maxsize=1024)
def _respelled(name: str, names: tuple[str, ...]) -> str | None:
    return next((other for other in names if key(other) == key(name)), None)


def _dig(value: Any, path: Path) -> Any:
    for name in path:
        value = value.get(name, MISSING) if isinstance(value, dict) else MISSING
    return value


def _as_text(values: list[Any]) -> list[str]:
    return ["null" if value is None else str(value) for value in values]

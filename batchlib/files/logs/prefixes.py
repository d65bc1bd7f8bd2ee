"""The lists of ids by which a trace says which prompts begin alike."""

import json
from typing import Any

import numpy as np

from batchlib.errors import InputError
from batchlib.files.columns import Column, is_blank
from batchlib.files.text import Notes, shown
from batchlib.numeric import Ints, first


def read_prefixes(
    column: Column, order: Ints, input_tokens: Ints | None, asked: int | None, usual: int | None, notes: Notes
) -> dict[str, Any]:
    """Keywords for a `Workload`, in this `order`. An id stands for the tokens that the user `asked`, or the `usual`.

    A log is still of use without its ids, so a fault in them is an error only if the user asked for them.
    """
    try:
        if input_tokens is None:
            raise InputError("the log has no input tokens")
        if (each := asked or usual) is None:
            raise InputError("pass prefix_tokens=N, the number of tokens that one id stands for")
        lists = [_ids(column, row, cell) for row, cell in enumerate(column.cells)]
        lists = [lists[row] for row in order.tolist()]
        ids, pieces = np.array(list(map(len, lists))), -(-input_tokens // each)
        # Both known traces have ids to the end of each prompt, so fewer suggest that an id stands for more.
        odd = (ids > pieces) if asked else (ids > pieces) | ((ids > 0) & (ids < pieces - 1))
        if (at := first(odd)) is not None:
            raise InputError(
                f"{column.place(order[at])} has {ids[at]:,} ids for {input_tokens[at]:,.0f} tokens, which does not "
                f"fit {each:,} tokens an id; pass the right number as prefix_tokens"
            )
    except InputError as error:
        if asked:
            raise
        notes.append(f"did not read {shown(column.name)}: {error}")
        return {}
    return {"prefix_ids": lists, "prefix_tokens": each}


def _ids(column: Column, row: int, cell: str) -> list[int]:
    try:
        ids = [] if is_blank(cell) else json.loads(cell) or []
    except (ValueError, RecursionError):
        ids = None
    if not isinstance(ids, list) or not set(map(type, ids)) <= {int}:
        raise column.error(row, "is not a list of whole numbers")
    return ids

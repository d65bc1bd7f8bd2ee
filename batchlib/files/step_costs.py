"""A step cost as a table of one row, which `batchlib fit` writes and `batchlib plan` reads."""

from dataclasses import asdict, fields

from batchlib.errors import InputError
from batchlib.files.columns import by_name
from batchlib.files.numerals import Numerals
from batchlib.files.sheet import read_sheet
from batchlib.files.text import FilePath, reading
from batchlib.tokens import Reach, StepCost, fitted_reach, with_reach

COSTS = [each.name for each in fields(StepCost)]
REACH = [each.name for each in fields(Reach)]


def read_step_cost(path: FilePath) -> StepCost:
    """The columns are a `StepCost`'s fields, of which the last two are optional, and how far its fit's data reach."""
    with reading(path) as (text, notes):
        sheet = read_sheet(text, by_name(COSTS[:4], optional=[*COSTS[4:], *REACH]), notes)
        numerals, columns = Numerals(sheet, None, notes), sheet.columns
        if (rows := len(columns["fixed_ms"].lines)) != 1:
            raise InputError(f"a step cost has one row of numbers, not {rows}")
        times = {name: numerals.amounts(columns[name].without("ms"))[0] for name in COSTS if name in columns}
        cost = StepCost(**{name: float(each[0]) for name, each in times.items()})
        if not set(REACH) <= set(columns):
            return cost
        return with_reach(cost, Reach(*(int(numerals.counts(columns[name], least=0)[0]) for name in REACH)))


def step_cost_csv(cost: StepCost) -> str:
    row = {name: f"{value:.6g}" for name, value in asdict(cost).items()}
    if seen := fitted_reach(cost):
        row |= {name: str(value) for name, value in asdict(seen).items()}
    return f"{','.join(row)}\n{','.join(row.values())}\n"

"""The columns of a log that were not read, though their names suggest that they matter."""

from batchlib.files.columns import Sheet, key, listed
from batchlib.files.logs.formats import known_format
from batchlib.files.logs.names import names_a_start, role_of
from batchlib.files.logs.options import LogOptions
from batchlib.files.text import Notes, shown

_SAMPLES = "batch batch_size batch_len n_items num_items items num_inputs n_inputs inputs num_images num_texts rows"
_SIZES = ("samples", "input_tokens", "output_tokens")
_MIXES = ("model", "modelname")  # Several models are not one server's load.


def unread(sheet: Sheet, used: dict[str, str], options: LogOptions, notes: Notes, remarks: Notes) -> tuple[str, ...]:
    """Their names. Where the arrivals or sizes may be wrong without one, it also says how to use it."""
    names = [name for name in sheet.names if name not in used.values()]
    tokens = [name for name in names if "tok" in key(name) and role_of(name) not in _SIZES]
    lacking = [role for role in ("input_tokens", "output_tokens") if _lacks(role, sheet, options)]
    if lacking and (outermost := [name for name in tokens if name.rpartition(".")[0] not in sheet.names]):
        keywords = " or ".join(f'{role}_column="NAME"' for role in lacking)
        notes.append(f"did not read {listed(outermost)}; to use a column of tokens, pass {keywords}")
    batches = [name for name in names if key(name.rpartition(".")[2]) in map(key, _SAMPLES.split())]
    batches = [name for name in batches if any(cell.isdecimal() and cell != "1" for cell in sheet.head[name])]
    if batches and _lacks("samples", sheet, options):
        notes.append(
            f"did not read {shown(batches[0])}, so each request is one sample; if it is the number that a request "
            f'carries, pass samples_column="{batches[0]}", and if it is the server\'s batch, samples_column=False'
        )
    mixes = [name for name in names if key(name) in _MIXES and len(set(sheet.head[name])) > 1]
    likely = [*(tokens if lacking else ()), *batches, *mixes]
    if not known_format(sheet.names):
        likely += [name for name in names if role_of(name) in ("time", *_SIZES)]
        duration = sheet.columns.get("duration")
        if duration and duration.name in names and not (options.stamped or names_a_start(used["time"])):
            likely.append(duration.name)
            remarks.append(f'If {used["time"]} is when a request ended, pass stamped="end"')
    return tuple(dict.fromkeys(likely))


def _lacks(role: str, sheet: Sheet, options: LogOptions) -> bool:
    return role not in sheet.columns and options.choices[role] is None

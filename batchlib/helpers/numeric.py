"""Checking, comparing and printing the numbers that users hand in."""

import math
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from batchlib.errors import InputError

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Time = TypeVar("Time", float, Floats)

LARGEST = 1e15  # Whole numbers up to here are exact as floats.


def tie_ms(time_ms: Time) -> Time:
    """How far from `time_ms` another time may be and still count as the same instant.

    In floating point 0.1 + 0.2 is not 0.3. The margin is a picosecond plus four nanoseconds per
    hour, up to a microsecond, which covers the rounding of a Unix timestamp.
    """
    if type(time_ms) is not float and isinstance(time_ms, np.ndarray):  # The first test is for speed.
        return np.minimum(1e-9 + 1e-12 * np.abs(time_ms), 1e-3)
    return 1e-9 + 1e-12 * time_ms if time_ms < 1e9 else 1e-3


def text(value: float) -> str:
    """A number as an error message quotes it: 6 for 6.0, and every digit that matters."""
    return f"{value:.15g}"


def several(how_many: int, noun: str, plural: str = "") -> str:
    """As in "1 thread" and "2,048 threads"."""
    return f"{how_many:,} {noun if how_many == 1 else plural or noun + 's'}"


def number(name: str, value: object, *, positive: bool = False) -> float:
    """`value` as a finite float that is at least 0, or above 0 if `positive`."""
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{name} must be a number, not {value!r}")
    result = float(value)
    if not math.isfinite(result) or result < 0 or (positive and result == 0):
        least = "above 0" if positive else "at least 0"
        raise InputError(f"{name} must be finite and {least}, not {text(result)}")
    if result > LARGEST:
        raise InputError(f"{name} must be at most {LARGEST:g}, not {text(result)}")
    return result


def count(name: str, value: object, *, least: int = 1) -> int:
    """`value` as a whole number that is at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= cast(float, value) <= LARGEST:
        raise InputError(f"{name} must be a whole number from {least} to {LARGEST:g}, not {value!r}")
    if float(value) % 1:
        raise InputError(f"{name} must be a whole number, not {value!r}")
    return int(float(value))


def same_length(name: str, found: int, requests: int | None) -> None:
    if requests is not None and found != requests:
        odd = f"request {found} has none" if found < requests else f"there is no request {requests}"
        raise InputError(f"{name} has {several(found, 'value')}, but arrival_ms has {requests:,}: {odd}")


def column(name: str, values: Any, requests: int | None = None) -> Floats:
    """A read-only copy of one number per request. None becomes NaN."""
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "iuf":
        if isinstance(values, str | bytes | dict | set) or not np.iterable(values):
            raise InputError(f"{name} must be a list with one number per request, not {values!r}")
        values = list(values)
        # Looking at the types, not the values, keeps a long list quick.
        kinds = set(map(type, values)) - {type(None)}
        wrong = {kind for kind in kinds if kind is bool or not issubclass(kind, Real)}
        if wrong:
            i = next(i for i, value in enumerate(values) if type(value) in wrong)
            raise InputError(f"request {i}: {name} must be a number, not {values[i]!r}")
    result = np.array(values, dtype=np.float64)
    if result.ndim != 1:
        raise InputError(f"{name} must have one number per request, not the shape {result.shape}")
    same_length(name, len(result), requests)
    return frozen(result)


def times(name: str, values: Any) -> Floats:
    """A column of finite times that are at least 0."""
    result = column(name, values)
    i = first(~((result >= 0) & (result <= LARGEST)))
    if i is not None:
        number(f"request {i}: {name}", result[i])  # It raises the error.
    return result


def counts(name: str, values: Any, requests: int | None = None, *, least: int = 1) -> Ints:
    """A column of whole numbers that are at least `least`."""
    result = column(name, values, requests)
    i = first(~((result >= least) & (result <= LARGEST) & (result == np.floor(result))))
    if i is not None:
        raise InputError(
            f"request {i}: {name} must be a whole number from {least} to {LARGEST:g}, not {text(result[i])}"
        )
    return frozen(result.astype(np.int64))


def first(mask: NDArray[np.bool_]) -> int | None:
    """Where `mask` is first true."""
    return int(mask.argmax()) if mask.any() else None


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def repeated(value: Any, length: int) -> NDArray[Any]:
    """A read-only column of one value, which takes no memory."""
    return np.broadcast_to(value, length)

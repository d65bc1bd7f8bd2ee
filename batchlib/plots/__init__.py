"""The course's pictures. Each function returns a picture that shows itself in a notebook.

Neither importing this package nor `animate` loads Matplotlib. Asking for a function of `figures.py` does.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from batchlib.drawing.animation import animate
    from batchlib.plots.figures import Diagram, attention, block_tables, compare, curves, draw, frontier, padding, slots

__all__ = [
    "Diagram",
    "animate",
    "attention",
    "block_tables",
    "compare",
    "curves",
    "draw",
    "frontier",
    "padding",
    "slots",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "batchlib.drawing.animation" if name == "animate" else "batchlib.plots.figures"
    return getattr(import_module(home), name)


def __dir__() -> list[str]:
    return __all__

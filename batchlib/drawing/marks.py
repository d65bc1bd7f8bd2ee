"""Figures that display with alt text and without pyplot, and the marks that go on them."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.transforms import offset_copy
from numpy.typing import ArrayLike

from batchlib.drawing.style import CSS_DPI, DPI, INK, LOOKS, WIDTH_IN

Bundle = tuple[dict[str, Any], dict[str, Any]]  # The data and metadata of a notebook's output.


@dataclass(frozen=True, repr=False)
class Picture:
    """A Matplotlib `figure` and the `alt` text that describes it."""

    figure: Figure
    alt: str

    def __repr__(self) -> str:
        return self.alt

    def _repr_mimebundle_(self, **_: Any) -> Bundle:
        return bundle(as_png(self.figure), self.alt)


def as_png(figure: Figure, **options: Any) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=DPI, facecolor="white", metadata={"Software": None}, **options)
    return png.getvalue()


def bundle(png: bytes, alt: str) -> Bundle:
    data = {"image/png": base64.b64encode(png).decode(), "text/plain": alt}
    return data, {"image/png": {"alt": alt, "width": round(WIDTH_IN * CSS_DPI)}}


def new_figure(height_in: float, layout: Any = "constrained") -> Figure:
    figure = Figure((WIDTH_IN, height_in), DPI, facecolor="white", layout=layout)
    FigureCanvasAgg(figure)
    return figure


def titled(figure: Figure, title: str, alt: list[str]) -> Picture:
    """The title, if there is one, heads both the figure and its alt text."""
    figure.suptitle(literal(title), x=0.01, ha="left", fontsize=12, fontweight="bold", wrap=True)
    if title:
        alt = [f"{title.rstrip('.')}.", *alt]
    return Picture(figure, " ".join(alt))


def literal(text: str) -> str:
    """Keeps Matplotlib from reading dollar signs as mathematics."""
    return text.replace("$", r"\$")


def dress(axes: Axes, x: str = "", y: str = "", title: str = "", **settings: Any) -> None:
    """Labels the axes in the course's style. `settings`, such as `xlim`, go to `axes.set`."""
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(literal(title), loc="left", fontsize=11)
    axes.set(xlabel=literal(x), ylabel=literal(y), **settings)


def boxes(axes: Axes, left: ArrayLike, width: ArrayLike, row: ArrayLike, height: float = 0.68, **look: Any) -> None:
    """Horizontal bars as one collection, which draws far faster than a patch each."""
    x, w, y = np.broadcast_arrays(*map(np.atleast_1d, (left, width, row)))
    x, w, y = x[w > 0], w[w > 0], y[w > 0]
    corners = [(x, y - height / 2), (x + w, y - height / 2), (x + w, y + height / 2), (x, y + height / 2)]
    if len(x):
        polygons = list(np.transpose(corners, (2, 0, 1)))
        look.setdefault("linewidth", 0.5)
        axes.add_collection(PolyCollection(polygons, **look), autolim=False)


def write(axes: Axes, x: float, row: float, text: str, pad: float | None = None, **look: Any) -> None:
    """A small label in a row. With a `pad`, it has a white backing, so that it shows on a hatch."""
    if pad is not None:
        look["bbox"] = {"facecolor": "white", "edgecolor": "none", "pad": pad}
    look.setdefault("fontsize", 9)
    axes.text(x, row, text, va="center_baseline", **look)


def point(axes: Axes, x: float, y: float, **look: Any) -> None:
    """A marker. One that is off the chart becomes an arrowhead at the top, and a NaN becomes a cross."""
    top = axes.get_ylim()[1]
    if np.isnan(y) or y > top:
        look["marker"] = "X" if np.isnan(y) else "^"
        look["transform"] = offset_copy(axes.transData, axes.figure.figure, y=-4, units="points")  # Below the title.
        y = top
    look["linestyle"] = ""
    axes.plot(x, y, clip_on=False, zorder=3, **look)


def symbol(label: str, marker: str = "o", color: str = INK, size: int = 6) -> Line2D:
    """A marker's entry for `key`."""
    return Line2D([], [], label=label, marker=marker, color=color, markersize=size, linestyle="")


def key(figure: Figure, *entries: str | Artist) -> None:
    """A legend along the bottom. An entry that is a string names one of `LOOKS`."""
    handles = [
        Patch(label=entry, linewidth=0.5, **LOOKS[entry]) if isinstance(entry, str) else entry for entry in entries
    ]
    where: Any = "outside lower center" if figure.get_layout_engine() else "lower center"
    figure.legend(handles=handles, loc=where, ncols=len(handles), frameon=False, borderpad=0.1)

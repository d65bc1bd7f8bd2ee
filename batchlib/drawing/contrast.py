"""Two sets of rows of bars, side by side, with the rows that matter marked."""

from collections.abc import Mapping, Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from batchlib.drawing.marks import Picture, dress, key, literal, new_figure, symbol, write
from batchlib.drawing.style import ALARM, INK, LOOKS, Look

Bar = tuple[float, float, str, str]  # Its start, width, look and text.
IMPOSSIBLE: Look = {"facecolor": "white", "edgecolor": ALARM, "hatch": "|||"}
CHARACTERS_ACROSS = 52  # About how many fit in a panel's width.


def contrast(
    panels: Mapping[str, Mapping[str, Sequence[Bar]]],
    names: Sequence[str],
    marked: Sequence[str],
    x_label: str,
    meanings: Mapping[str, str],
) -> Picture:
    """Draws the rows in `names` from both panels. `meanings` gives the legend's words for each look."""
    bars = [bar for rows in panels.values() for name in names for bar in rows.get(name, ())]
    edges = [edge for start, width, *_ in bars for edge in (start, start + width)] or [0]
    span = max(edges) - min(edges) or 1
    limits = (min(edges) - 0.04 * span, max(edges) + 0.04 * span)
    figure = new_figure(1.25 + 0.24 * max(len(names), 1.5))
    for axes, (title, rows) in zip(figure.subplots(1, 2, sharex=True, sharey=True), panels.items(), strict=True):
        dress(axes, x_label, title=title, xlim=limits, ylim=(len(names) - 0.5, -0.5))
        axes.set_yticks(range(len(names)), [literal(f"✗ {name}" if name in marked else name) for name in names])
        axes.tick_params(axis="y", length=0)
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=all(edge % 1 == 0 for edge in edges)))
        for row, name in enumerate(names):
            if name in marked:
                axes.axhspan(row - 0.48, row + 0.48, color=ALARM, alpha=0.13, linewidth=0)
            for bar in rows.get(name, ()):
                _paint(axes, row, bar, span)
    key(figure, *_legend(bars, meanings))
    differences = f" Marked: {', '.join(marked)}." if marked else ""
    return Picture(figure, f"{' beside '.join(panels)}, as bars against {x_label}.{differences}")


def _paint(axes: Axes, row: int, bar: Bar, span: float) -> None:
    start, width, look, text = bar
    if look == "dot":
        axes.plot(start, row, "o", color=INK, markersize=5, zorder=3)
    elif width:
        style = IMPOSSIBLE if width < 0 else LOOKS[look]
        edge = {"edgecolor": "white", "linewidth": 1} if style is LOOKS["service"] else {"linewidth": 0.5}
        axes.barh(row, width, 0.7, start, **(style | edge))
        if text and abs(width) / span * CHARACTERS_ACROSS > len(text):
            write(axes, start + width / 2, row, literal(text), pad=0.8, ha="center", fontsize=8)


def _legend(bars: Sequence[Bar], meanings: Mapping[str, str]) -> list[Artist]:
    drawn = {look for _, width, look, _ in bars if width > 0}
    entries: list[Artist] = []
    for look, meaning in meanings.items():
        if look == "dot":
            entries.append(symbol(meaning, size=5))
        elif look in drawn:
            entries.append(Patch(label=meaning, linewidth=0.5, **LOOKS[look]))
    if any(width < 0 for _, width, *_ in bars):
        entries.append(Patch(label="runs backwards", **IMPOSSIBLE))
    return entries

"""The course's colours and sizes. This file needs no Matplotlib."""

from typing import Any

Look = dict[str, Any]  # Keywords for Matplotlib.

# Okabe and Ito's palette, which stays distinct for colour-blind readers. Each meaning also has its own hatch.
LOOKS: dict[str, Look] = {
    "capacity wait": {"facecolor": "#E3A9C9", "hatch": "xxx", "edgecolor": "#8C3A67"},
    "fill wait": {"facecolor": "#F5C35B", "hatch": "///", "edgecolor": "#9A6A00"},
    "wait": {"facecolor": "#D5E8F4", "hatch": "--", "edgecolor": "#4F86A8"},  # Of either kind.
    "service": {"facecolor": "#0072B2", "edgecolor": "#0072B2"},
    "prefill": {"facecolor": "#009E73", "hatch": "\\\\\\", "edgecolor": "#00543D"},
    "recompute": {"facecolor": "#F0A070", "hatch": "++", "edgecolor": "#9C3C00"},
    "padding": {"facecolor": "#E4E4E4", "hatch": "...", "edgecolor": "#8A8A8A"},
}
INK, GREY, ALARM, GRID, BATCH = "#222222", "#6B6B6B", "#C24A00", "#ECECEC", "#444444"
SERIES: list[Look] = [
    {"color": INK, "linestyle": "-", "marker": "o"},
    {"color": "#009E73", "linestyle": "--", "marker": "s"},
    {"color": "#D55E00", "linestyle": "-.", "marker": "^"},
    {"color": "#56B4E9", "linestyle": ":", "marker": "D"},
]
# For two series that may coincide. The first is the larger, so that it shows under the second.
PAIR = (SERIES[0] | {"markersize": 11}, SERIES[1] | {"markersize": 7})

WIDTH_IN = 8.0
CSS_DPI = 96
DPI = 144  # Half as many pixels again as the page shows, to stay sharp on dense screens.

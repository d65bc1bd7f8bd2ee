"""The course's pictures. Each function returns a picture that shows itself in a notebook.

A picture's `figure` is a Matplotlib figure, and its `alt` is the text that describes it.
"""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator
from numpy.typing import ArrayLike

from batchlib.drawing import rectangles, slot_rows, timeline
from batchlib.drawing.style import GREY, SERIES, Picture, dress, headline, literal, new_figure
from batchlib.errors import InputError
from batchlib.numeric import several
from batchlib.planning import Plan
from batchlib.table import cell, figure_of, in_full
from batchlib.timeline import Timeline
from batchlib.tokens import Generation

__all__ = ["compare", "curves", "draw", "frontier", "padding", "slots"]

MAX_REQUESTS = 400


def draw(run: Timeline, title: str = "", target_ms: float | None = None) -> Picture:
    """A row for each request, from its arrival to its completion, above a row for each instance."""
    return compare({"": run}, title, target_ms)


def compare(runs: Mapping[str, Timeline], title: str = "", target_ms: float | None = None) -> Picture:
    """Labelled timelines, one above another on the same clock. Those past `target_ms` are marked late."""
    if not isinstance(runs, Mapping) or not runs or not all(isinstance(r, Timeline) for r in runs.values()):
        raise InputError('give timelines with their labels, as in compare({"eager": a, "patient": b})')
    for run in runs.values():
        if not 1 <= len(run) <= MAX_REQUESTS:
            raise InputError(f"a drawing holds 1 to {MAX_REQUESTS} requests, not {len(run):,}: simulate a slice")
    times = np.concatenate([[run.arrival_ms, run.completion_ms] for run in runs.values()], axis=1)
    start, length = np.nanmin(times), max(np.nanmax(times) - np.nanmin(times), 1e-3)
    heights = [0.21 * (min(len(run), timeline.LABELLED_ROWS) + len(timeline.used(run))) + 0.15 for run in runs.values()]

    figure = new_figure(sum(heights) + 0.33 * len(runs) + (0.95 if title else 0.75))
    panels = figure.subplots(len(runs), squeeze=False, sharex=True, height_ratios=heights)[:, 0]
    for axes, (label, run) in zip(panels, runs.items(), strict=True):
        timeline.frame(axes, len(run), timeline.lane_names(run), (start - 0.02 * length, start + 1.16 * length), label)
        timeline.paint(axes, run, target_ms)
    panels[-1].set_xlabel("time (ms)")
    waits = [[(run.capacity_wait_ms > 0).any(), (run.fill_wait_ms > 0).any()] for run in runs.values()]
    timeline.legend(figure, *np.any(waits, axis=0).tolist())
    alt = [f"{label or 'Timeline'}: {timeline.describe(run)}." for label, run in runs.items()]
    return _described(figure, title, *alt)


def curves(
    x: ArrayLike,
    lines: Mapping[str, ArrayLike],
    *,
    title: str,
    x_label: str,
    y_label: str,
    levels: Mapping[str, float] | None = None,
    log_x: bool = False,
    log_y: bool = False,
) -> Picture:
    """Labelled lines over the same `x`. `levels` are labelled horizontal marks, such as a target."""
    xs = np.asarray(x, dtype=float)
    figure = new_figure(3.2)
    axes = figure.subplots()
    dress(axes, x_label, y_label)
    alt = [f"A chart of {y_label} against {x_label}."]
    for at, (label, values) in enumerate(lines.items()):
        ys = np.asarray(values, dtype=float)
        if ys.shape != xs.shape or not len(xs):
            raise InputError(f"the line {label!r} has {several(ys.size, 'value')}, but x has {xs.size:,}")
        colour, dashes, marker = SERIES[at % len(SERIES)]
        axes.plot(
            xs,
            ys,
            color=colour,
            linestyle=dashes,
            marker=marker if len(xs) <= 20 else "",
            markersize=4,
            label=literal(label),
        )
        if len(known := ys[np.isfinite(ys)]):
            alt.append(f"{label} goes {_course_of(known.tolist())}.")
    for label, level in (levels or {}).items():
        axes.axhline(level, color=GREY, linewidth=1, linestyle=(0, (2, 2)))
        note = literal(textwrap.fill(label, 12))  # In the margin, where no line can run through it.
        axes.text(1.01, level, note, color=GREY, va="center", transform=axes.get_yaxis_transform())
    if log_x:
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(lambda value, _: in_full(value, digits=9))
    elif (xs % 1 == 0).all():
        axes.locator_params(axis="x", integer=True, steps=[1, 2, 5, 10])
    if log_y:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(lambda value, _: in_full(value, digits=9))
        axes.yaxis.set_minor_formatter("")
    else:
        axes.set_ylim(min(0, axes.dataLim.y0), 1.15 * max([axes.dataLim.y1, *(levels or {}).values(), 1e-9]))
    axes.grid(axis="y", color="#ECECEC")
    if len(lines) > 1:
        figure.legend(loc="outside lower center", ncols=min(len(lines), 4), frameon=False)
    return _described(figure, title, *alt)


def padding(layouts: Mapping[str, Sequence[Sequence[int]]], title: str = "") -> Picture:
    """Labelled ways to batch some inputs, side by side. Each is a list of batches, and each batch a list of lengths."""
    if not layouts or not all(len(batches) and all(map(len, batches)) for batches in layouts.values()):
        raise InputError('give batches of lengths with their labels, as in padding({"two": [[8, 8], [32]]})')
    rows = max(sum(map(len, batches)) + (len(batches) - 1) / 2 for batches in layouts.values())
    longest = max(max(batch) for batches in layouts.values() for batch in batches)
    figure = new_figure(min(1.5 + 0.22 * rows, 4.5))
    labels = [f"{label}: {several(rectangles.positions(batches), 'position')}" for label, batches in layouts.items()]
    for axes, label, batches in zip(
        figure.subplots(1, len(layouts), squeeze=False)[0], labels, layouts.values(), strict=True
    ):
        rectangles.frame(axes, rows, longest, label)
        rectangles.paint(axes, batches)
    rectangles.legend(figure)
    return _described(figure, title, "Rows of real tokens and padding.", *(f"{label}." for label in labels))


def slots(runs: Mapping[str, Generation], title: str = "") -> Picture:
    """Labelled generation runs, one above another: a row for each slot, and a box for each step."""
    if not runs or not all(isinstance(run, Generation) and run.served.any() for run in runs.values()):
        raise InputError('give runs of generate with their labels, as in slots({"static": a, "continuous": b})')
    if max(run.output_tokens.sum() for run in runs.values()) > 5 * MAX_REQUESTS:
        raise InputError(f"a drawing holds up to {5 * MAX_REQUESTS:,} output tokens: simulate a slice")
    rows = [run.steps.slots.shape[1] for run in runs.values()]
    start, end = min(r.steps.start_ms[0] for r in runs.values()), max(r.steps.end_ms[-1] for r in runs.values())
    figure = new_figure(0.27 * min(sum(rows), 30) + 0.4 * len(runs) + 1)
    panels = figure.subplots(len(runs), squeeze=False, sharex=True, height_ratios=rows)[:, 0]
    for axes, count, (label, run) in zip(panels, rows, runs.items(), strict=True):
        slot_rows.frame(axes, count, (start, end + 0.01 * (end - start) + 1e-6), label)
        slot_rows.paint(axes, run)
    panels[-1].set_xlabel("time (ms)")
    slot_rows.legend(figure, [kind for run in runs.values() for kind in np.unique(run.steps.kind)])
    ends = (
        f"{label or 'It'} takes {several(len(run.steps), 'step')}, to {run.steps.end_ms[-1]:,.0f} ms."
        for label, run in runs.items()
    )
    return _described(figure, title, "Who holds each slot at each step.", *ends)


def frontier(plan: Plan) -> Picture:
    """A plan's percentile as its log is replayed more slowly and more quickly. Each line ends before it overloads."""
    if plan.curves is None:
        raise InputError("this plan has no setting that could serve the log, so there is no frontier to draw")
    rates, lines = plan.curves()
    return curves(
        rates,
        lines,
        title=f"What more traffic would do: the plan is for {figure_of(plan.rate_per_s)} req/s",
        x_label="throughput (req/s)",
        y_label=f"p{plan.percentile:g} (ms)",
        levels={f"{name} target": limit for name, limit in plan.targets.items()},
        log_y=True,
    )


def _course_of(values: list[float]) -> str:
    """Its two ends, and any dip or peak that lies beyond them."""
    ends = (values[0], values[-1])
    extremes = {"a low": min(values), "a peak": max(values)}
    beyond = [f"{name} of {cell(value)}" for name, value in extremes.items() if cell(value) not in map(cell, ends)]
    return f"from {cell(ends[0])} to {cell(ends[1])}" + (f", with {' and '.join(beyond)}" if beyond else "")


def _described(figure: Figure, title: str, *sentences: str) -> Picture:
    """The title, if there is one, heads both the figure and its alt text."""
    headline(figure, title)
    opening = [f"{title.rstrip('.')}."] if title else []
    return Picture(figure, " ".join([*opening, *sentences]))

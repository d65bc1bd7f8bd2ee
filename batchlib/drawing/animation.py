"""A run, played as one SVG. CSS moves it, so it plays even as an image, and player.js adds the buttons where it may run.

Above, each request is a chip that moves from the queue to the server to the answers. Below, a curtain uncovers the chart.
"""

import math
from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import groupby, pairwise
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

import numpy as np

from batchlib.drawing import story
from batchlib.drawing.story import Bar, Story
from batchlib.drawing.style import ALARM, INK, LOOKS
from batchlib.errors import InputError
from batchlib.helpers.numeric import several
from batchlib.helpers.saving import write_whole
from batchlib.helpers.table import cell, name
from batchlib.timeline import Timeline
from batchlib.tokens import Generation

MOST_REQUESTS = 400
WIDTH = 440  # So narrow that its type can be read on a phone.
MARGIN, ZONE_TOP, MOST_ZONE, CHART_LEFT = 8, 44, 80, 52
CHIP, LANE, MOST_CHART = 24, 16, 160  # The most room that a request gets, and that the chart does.
GLIDE_S, REST_S = 0.3, 2  # How long a chip takes to move, and the last picture stays.
QUEUE, SERVER, DONE, OUTSIDE = range(4)
SAME_LOOK = {"decode": "service", "finished, but held": "padding", "no token yet": "wait", "preempted": "wait"}
SAME_LOOK |= {"paused": "capacity wait"}
HATCHES = {
    "x": "M0 0L6 6M0 6L6 0",
    "/": "M0 6L6 0",
    "\\": "M0 0L6 6",
    "-": "M0 3H6",
    "+": "M0 3H6M3 0V6",
    ".": "M3 3h1",
}


@dataclass(frozen=True, repr=False)
class Animation:
    """The text of an `svg` file, and the `alt` text that describes it."""

    svg: str
    alt: str

    def __repr__(self) -> str:
        return self.alt

    def save(self, path: str | Path) -> None:
        write_whole(Path(path), self.svg.encode())

    def _repr_html_(self) -> str:
        """A notebook that is not trusted drops the object, and shows the image in it, which plays without buttons."""
        source, alt = f"data:image/svg+xml;base64,{b64encode(self.svg.encode()).decode()}", escape(self.alt)
        image = f'<img src="{source}" alt="{alt}" width="560">'
        look = "display: block; width: 560px; max-width: 100%"
        return f'<object class="animation" data="{source}" aria-label="{alt}" style="{look}">{image}</object>'


class State(NamedTuple):
    """Where a request is, and what it is doing there."""

    zone: int
    place: int
    look: str


def animate(run: Timeline | Generation, title: str = "", *, width: int = WIDTH) -> Animation:
    """Plays a run on its own times. It needs no kernel and no Matplotlib, and starts paused for those who want less motion."""
    if not isinstance(run, Timeline | Generation):
        raise InputError(f"give animate a Timeline or a Generation, not a {type(run).__name__}")
    if not 1 <= len(run) <= MOST_REQUESTS:
        raise InputError(f"an animation holds 1 to {MOST_REQUESTS} requests, not {len(run):,}: simulate a slice")
    told = story.of_timeline(run) if isinstance(run, Timeline) else story.of_generation(run)
    film = Film(told, width)
    served = f"{run.served.sum()} of {several(len(run), 'request')} are served by {cell(film.moments[-1])} ms."
    alt = f"{title.rstrip('.') + '. ' if title else ''}An animation of requests that arrive, wait and run. {served}"
    return Animation(film.svg(title, alt), alt)


class Film:
    """A story laid out on the page. `moments` are the times at which anything happens."""

    def __init__(self, told: Story, width: int) -> None:
        self.told, self.run, self.width, self.rules = told, told.run, width, list[str]()
        edges_ms = [time_ms for bar in told.bars for time_ms in (bar.start_ms, bar.end_ms)]
        times_ms = np.hstack([self.run.arrival_ms, self.run.completion_ms, edges_ms])
        self.moments: list[float] = np.unique(times_ms[np.isfinite(times_ms)]).tolist()
        self.span_ms = self.moments[-1] - self.moments[0] or 1
        self.lead_s, self.play_s = 2 * GLIDE_S, min(max(0.8 * len(self.moments), 5), 30)
        self.total_s = self.lead_s + self.play_s + REST_S
        self.states = [self._states(now_ms) for now_ms in self.moments]

        self.zone_width = (width - 4 * MARGIN) / 3
        places = max(len(self.run), *(state.place + 1 for states in self.states for state in states))
        self.columns = int(self.zone_width // CHIP)
        while math.ceil(places / self.columns) * self.zone_width / self.columns > MOST_ZONE:
            self.columns += 1
        self.pitch = (self.zone_width - 4) / self.columns
        self.zone_height = math.ceil(math.ceil(places / self.columns) * self.pitch) + 4
        self.top = ZONE_TOP + self.zone_height + 30  # The chart's.
        self.lane = min(LANE, MOST_CHART / len(told.lanes))
        self.bottom = self.top + self.lane * len(told.lanes) + 2

    def _states(self, now_ms: float) -> list[State]:
        run, states = self.run, [State(OUTSIDE, 0, "outside")] * len(self.run)
        ends_ms = np.fmax(run.arrival_ms, run.completion_ms)  # One that never ran is shown to leave as it arrives.
        for place, request in enumerate(np.argsort(ends_ms, kind="stable")[: np.sum(ends_ms <= now_ms)]):
            states[request] = State(DONE, place, "answered" if run.served[request] else "not served")
        now = [bar for bar in self.told.bars if bar.start_ms <= now_ms < bar.end_ms]
        waiting = sorted((bar for bar in now if bar.place is None), key=lambda bar: run.arrival_ms[bar.request])
        for bar in now:
            if bar.place is not None:
                states[bar.request] = State(SERVER, bar.place, bar.look)
        for place, bar in enumerate(waiting):
            states[bar.request] = State(QUEUE, place, bar.look)
        return states

    def seconds(self, time_ms: float) -> float:
        return self.lead_s + self.play_s * (time_ms - self.moments[0]) / self.span_ms

    def x(self, time_ms: float) -> float:
        return round(
            CHART_LEFT + (self.width - CHART_LEFT - 2 * MARGIN) * (time_ms - self.moments[0]) / self.span_ms, 1
        )

    def moving(self, frames: Sequence[tuple[float, str]], timing: str = "step-end") -> str:
        """The attribute that takes an element through these styles, each from its second on."""
        frames = [*frames, (self.total_s, frames[-1][1])]
        steps = "".join(f"{100 * second / self.total_s:.4f}%{{{style}}}" for second, style in frames)
        self.rules.append(f"@keyframes k{len(self.rules)}{{{steps}}}")
        return f'style="animation-name:k{len(self.rules) - 1};animation-timing-function:{timing}"'

    def _position(self, state: State) -> str:
        row, column = divmod(state.place, self.columns)
        if state.zone == QUEUE:  # The oldest is nearest to the server.
            column = self.columns - 1 - column
        x = MARGIN + 2 + state.zone * (self.zone_width + MARGIN) + column * self.pitch
        return f"transform:translate({-2 * CHIP if state.zone == OUTSIDE else x:.1f}px,{ZONE_TOP + 2 + row * self.pitch:.1f}px)"

    def _chip(self, request: int) -> str:
        """It sets off early, so that it is in its new place at the very moment of a change."""
        before = State(OUTSIDE, 0, "outside")
        moves, looks = [(0.0, self._position(before))], [(0.0, "fill:white")]
        seconds = pairwise([0, *map(self.seconds, self.moments)])
        for (second_before, second), states in zip(seconds, self.states, strict=True):
            state = states[request]
            if state[:2] != before[:2]:
                moves += [(max(second - GLIDE_S, second_before), moves[-1][1]), (second, self._position(state))]
            if state.look != before.look:
                looks.append((second, f"fill:{_paint(state.look)}"))
            before = state
        size, label = self.pitch - 3, name(request, len(self.run))
        box = (
            f'<rect class="moves" x="1.5" y="1.5" width="{size:.1f}" height="{size:.1f}" rx="3" {self.moving(looks)}/>'
        )
        text = f'<text x="{self.pitch / 2:.1f}" y="{self.pitch / 2 + 4.5:.1f}">{label}</text>' if size > 15 else ""
        return f'<g class="chip moves" id="request-{request}" {self.moving(moves, "linear")}>{box}{text}</g>'

    def _captions(self) -> Iterator[str]:
        befores = [[State(OUTSIDE, 0, "outside")] * len(self.run), *self.states]
        ends_s = [*map(self.seconds, self.moments[1:]), None]
        for now_ms, before, after, end_s in zip(self.moments, befores, self.states, ends_s, strict=False):
            frames = [(0.0, "visibility:hidden"), (self.seconds(now_ms), "visibility:visible")]
            frames += [(end_s, "visibility:hidden")] if end_s else []
            words = f"{cell(now_ms)} ms{_news(before, after)}"
            squeeze = f' textLength="{self.width - 2 * MARGIN}"' if 7 * len(words) > self.width else ""
            place = f'x="{MARGIN}" y="{self.top - 10}" lengthAdjust="spacingAndGlyphs"{squeeze}'
            yield f'<text class="caption moves" {place} {self.moving(frames)}>{words}</text>'

    def _bar(self, bar: Bar, is_first: bool) -> str:
        x, y = self.x(bar.start_ms), self.top + self.lane * (bar.lane or 0)
        width, height = self.x(bar.end_ms) - x, 0.85 * self.lane
        shape = f'<rect x="{x}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{_paint(bar.look)}"/>'
        is_named = is_first and self.told.lanes[0].startswith("slot") and self.lane > 12 and width > 8
        label = f'<text x="{x + width / 2:.1f}" y="{y + 11:.1f}">{name(bar.request, len(self.run))}</text>'
        return shape + (label if is_named else "")

    def _chart(self) -> Iterator[str]:
        drawn = [bar for bar in self.told.bars if bar.lane is not None]
        for _, group in groupby(drawn, lambda bar: (bar.request, bar.lane)):
            yield "".join(reversed([self._bar(bar, at == 0) for at, bar in enumerate(group)]))
        sweep = [(0, self.moments[0]), *((self.seconds(ms), ms) for ms in (self.moments[0], self.moments[-1]))]
        moving = self.moving([(second, f"transform:translateX({self.x(ms)}px)") for second, ms in sweep], "linear")
        cover = f'<rect y="{self.top - 1}" width="{self.width}" height="{self.bottom - self.top}" fill="white"/>'
        yield f'<g id="now" class="moves" {moving}>{cover}<path d="M0 {self.top - 3}V{self.bottom}" stroke="{ALARM}"/></g>'

    def _frame(self) -> Iterator[str]:
        """What never moves: the three boxes, the lanes' names and the axis."""
        for zone, label in enumerate(("waiting", self.told.server, "answered")):
            x = MARGIN + zone * (self.zone_width + MARGIN)
            size = f'width="{self.zone_width:.1f}" height="{self.zone_height}"'
            yield f'<rect class="zone" x="{x:.1f}" y="{ZONE_TOP}" {size} rx="5"/>'
            yield f'<text x="{x + 2:.1f}" y="{ZONE_TOP - 5}">{label}</text>'
        for lane, label in enumerate(self.told.lanes if self.lane > 12 else []):
            yield f'<text x="{CHART_LEFT - 6}" y="{self.top + self.lane * lane + 11:.1f}" text-anchor="end">{label}</text>'
        yield f'<path d="M{CHART_LEFT} {self.bottom:.1f}H{self.width - MARGIN}" stroke="{INK}"/>'
        power = 10 ** math.floor(math.log10(self.span_ms / 5))
        gap_ms = next(power * factor for factor in (1, 2, 5, 10) if self.span_ms / (power * factor) <= 5)
        for tick in range(math.ceil(self.moments[0] / gap_ms), math.floor(self.moments[-1] / gap_ms) + 1):
            x, y = self.x(tick * gap_ms), round(self.bottom)
            yield f'<path d="M{x} {y}v4" stroke="{INK}"/>'
            yield f'<text x="{x}" y="{y + 17}" text-anchor="middle">{cell(tick * gap_ms)}</text>'
        yield f'<text x="{MARGIN}" y="{self.bottom + 17:.0f}">ms</text>'

    def svg(self, title: str, alt: str) -> str:
        looks = list(dict.fromkeys(bar.look for bar in sorted(self.told.bars, key=lambda bar: bar.place is not None)))
        across, legend = self.width // 140, []
        for at, look in enumerate(looks + ([] if self.run.served.all() else ["not served"])):
            x, y = MARGIN + 140 * (at % across), round(self.bottom) + 26 + 18 * (at // across)
            legend.append(f'<rect x="{x}" y="{y}" width="16" height="12" fill="{_paint(look)}"/>')
            legend.append(f'<text x="{x + 21}" y="{y + 11}">{look}</text>')
        buttons_top = round(self.bottom) + 28 + 18 * math.ceil(len(legend) / 2 / across)
        parts: dict[str, Any] = {
            "chart": "".join(self._chart()),
            "still": "".join([*self._frame(), *legend]),
            "moving": "".join([*self._captions(), *map(self._chip, range(len(self.run)))]),
            "patterns": "".join(map(_pattern, {SAME_LOOK.get(look, look): 0 for look in looks})),
            "rules": "".join(self.rules),
            "squeeze": f'textLength="{self.width - 2 * MARGIN}"' if 8.2 * len(title) > self.width else "",
            "moments": " ".join(f"{self.seconds(ms):.5f}" for ms in self.moments),
            "script": Path(__file__).with_name("player.js").read_text(encoding="utf-8"),
        }
        sizes = {"width": self.width, "height": buttons_top + 40, "buttons_top": buttons_top}
        times = {"total_s": f"{self.total_s:.3f}", "last_s": f"{self.total_s - REST_S / 2:.3f}"}
        page = Template(Path(__file__).with_name("animation.svg").read_text(encoding="utf-8"))
        return page.substitute(parts | sizes | times, title=escape(title), alt=escape(alt))


def _news(before: list[State], after: list[State]) -> str:
    """What has just happened, in the order in which it does."""
    found: dict[tuple[str, str], list[str]] = {}
    for request, (old, new) in enumerate(zip(before, after, strict=True)):
        happenings = {
            ("is not served", "are not served"): new.look == "not served" != old.look,
            ("is answered", "are answered"): new.look == "answered" != old.look,
            ("is preempted", "are preempted"): new.look == "preempted" != old.look,
            ("arrives", "arrive"): old.zone == OUTSIDE != new.zone,
            ("starts", "start"): old.zone != SERVER == new.zone,
        }
        for verbs, is_so in happenings.items():
            found.setdefault(verbs, []).extend([name(request, len(after))] if is_so else [])
    clauses = [
        f"{', '.join(names) if len(names) < 5 else f'{len(names)} requests'} {verbs[len(names) > 1]}"
        for verbs, names in found.items()
        if names
    ]
    return f": {'; '.join(clauses)}" if clauses else ""


def _paint(look: str) -> str:
    plain = {"answered": "white", "not served": ALARM}
    return plain.get(look) or f"url(#{SAME_LOOK.get(look, look).replace(' ', '-')})"


def _pattern(look: str) -> str:
    """The course's colour and hatch."""
    style, size = LOOKS[look], 'width="6" height="6"'
    hatch = (
        f'<path d="{HATCHES[style["hatch"][0]]}" stroke="{style["edgecolor"]}" stroke-width=".6"/>'
        if "hatch" in style
        else ""
    )
    fill = f'<rect {size} fill="{style["facecolor"]}"/>'
    return f'<pattern id="{look.replace(" ", "-")}" {size} patternUnits="userSpaceOnUse">{fill}{hatch}</pattern>'

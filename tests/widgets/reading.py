"""Puts a widget through its states, and reads each as a learner would: the sliders, the marks and the sentence."""

import base64
import html
import os
import random
import re
from typing import NamedTuple

from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.text import Text

from batchlib import widgets
from batchlib.drawing.style import LOOKS

NAMES = [name for name in widgets.__all__ if name != "demo"]
EFFORT = int(os.environ.get("EFFORT", "1"))
MEANINGS = {to_hex(look["facecolor"]): meaning for meaning, look in LOOKS.items()}


class Box(NamedTuple):
    row: float
    left: float
    right: float


class Marks:
    """What was painted on one axes. `boxes` are listed by their colour's meaning, or else by the colour."""

    def __init__(self, axes, artists):
        own = [artist for artist in artists if artist.axes is axes]
        self.x_limits, self.top = axes.get_xlim(), axes.get_ylim()[1]
        self.labels = [artist for artist in own if isinstance(artist, Text)]
        plotted = [artist for artist in own if isinstance(artist, Line2D)]
        self.lines = [line for line in plotted if line.get_linestyle() != "None"]
        self.points = [line for line in plotted if line.get_linestyle() == "None"]
        self.uprights = [line.get_xdata()[0] for line in self.lines if len(set(line.get_xdata())) == 1]
        self.boxes = {}
        for artist in own:
            if isinstance(artist, LineCollection):
                self.uprights += [segment[0, 0] for segment in artist.get_segments()]
            elif isinstance(artist, PolyCollection):
                colour = to_hex(artist.get_facecolor()[0])
                self.boxes.setdefault(MEANINGS.get(colour, colour), []).extend(map(box_of, artist.get_paths()))

    def of(self, meaning):
        return sorted(self.boxes.get(meaning, []))

    @property
    def words(self):
        return [label.get_text() for label in self.labels]


def box_of(path):
    (left, low), (right, high) = path.vertices.min(axis=0), path.vertices.max(axis=0)
    return Box(round((low + high) / 2, 6), round(left, 6), round(right, 6))


def point_of(line):
    return (*line.get_xydata()[0], line.get_marker())


class State(NamedTuple):
    sliders: dict
    axes: list[Marks]
    sentence: str


def plain(markup):
    return html.unescape(re.sub(r"<[^>]+>", "", markup))


def readout(control):
    """The slider's position, from the words beside it."""
    words = str(control.value)
    if words == "none":
        return None
    if not words[0].isdigit():
        return words
    number = float(words.split()[0].replace(",", ""))
    return int(number) if number.is_integer() else number


def png_of(panel):
    return base64.b64decode(bytes(panel.image.value).removeprefix(b"data:image/png;base64,"), validate=True)


def read(panel):
    sliders = {name: readout(control) for name, control in panel.sliders.items()}
    scene = panel.scene
    assert scene.render(sliders)[0] == png_of(panel), "the picture on show is not of these sliders"
    scene.paint(**sliders)
    artists = scene.painted()
    marks = [Marks(axes, artists) for axes in scene.figure.axes]
    for artist in artists:
        artist.remove()
    return State(sliders, marks, plain(panel.sentence.value))


def press(panel, label):
    (button,) = (child for child in panel.button_row.children if child.description == label)
    button.click()


def drag(panel, name, choose):
    """Moves a slider as the browser does, to the position that `choose` picks from those it has."""
    control = panel.sliders[name]
    if name == "step":
        control.value = choose(range(control.min, control.max + 1))
    else:
        control.index = choose(range(len(control.options)))


def visit(panel, sample):
    """Yields at the start, after each button, at each end of each slider, and at a seeded sample of positions."""
    yield
    for button in panel.buttons:
        button.click()
        yield
    for end in (max, min):
        for name in panel.sliders:
            drag(panel, name, end)
            yield
    choices = random.Random(0)
    for _ in range(sample * EFFORT):
        for name in choices.sample(list(panel.sliders), 2):
            drag(panel, name, choices.choice)
        yield


def states(panel, sample=15):
    for _ in visit(panel, sample):
        yield read(panel)

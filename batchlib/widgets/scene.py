"""A picture that is repainted quickly over axes that are drawn once."""

import io
import textwrap
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from PIL import Image

from batchlib.drawing.marks import as_png, new_figure
from batchlib.drawing.style import DPI, WIDTH_IN
from batchlib.helpers.table import in_full

Values = dict[str, Any]  # Where the sliders are, by name.
STEP = "step"  # A slider of this name gets a play button. Its options are consecutive numbers.


class Slider(NamedTuple):
    name: str
    label: str
    options: Sequence[Any]
    default: Any
    unit: str = ""

    def readout(self, option: Any) -> str:
        if option is None:
            return "none"
        if isinstance(option, str):
            return option
        return f"{in_full(option)} {self.unit}".strip()


class Preset(NamedTuple):
    """A button that moves some sliders. The others go back to their defaults, unless it `keeps_others`."""

    label: str
    values: Values
    keeps_others: bool = False


class Scene:
    """A subclass draws what never changes in `frame`, and the rest in `paint`."""

    height_in: float
    sliders: Sequence[Slider]
    presets: Sequence[Preset]
    # The sliders that the book keeps, if not the first two. Each has the options to keep, or () for all.
    main: ClassVar[dict[str, Sequence[Any]]] = {}

    def __init__(self, size_in: tuple[float, float] | None = None, dpi: int = DPI, grid: bool = True) -> None:
        self.defaults = {slider.name: slider.default for slider in self.sliders}
        self.figure = new_figure(self.height_in, layout=None)
        self.figure.set(size_inches=size_in or (WIDTH_IN, self.height_in), dpi=dpi)
        self.frame(self.figure)
        if not grid:
            for axes in self.figure.axes:
                axes.grid(False)
        self._canvas = cast(Any, self.figure.canvas)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(self.figure.bbox)
        self._fixed = set(self._artists())

    def frame(self, figure: Figure) -> None:
        """Makes the axes, with fixed limits."""
        raise NotImplementedError

    def paint(self, *args: Any, **values: Any) -> str:
        """Takes each slider's value by name, adds marks to the axes, and returns a sentence that reads out the result."""
        raise NotImplementedError

    def last_step(self, values: Values) -> int:
        """Where the `STEP` slider ends, given the others. Only a scene with that slider needs this."""
        raise NotImplementedError

    def within_run(self, values: Values) -> Values:
        """A step beyond the end of the run becomes its last step."""
        if STEP in values:
            return values | {STEP: min(values[STEP], self.last_step(values))}
        return values

    def render(self, values: Values) -> tuple[bytes, str]:
        """The picture as a PNG, and its sentence."""
        self._canvas.restore_region(self._background)
        sentence = self.paint(**values)
        for artist in sorted(self.painted(), key=Artist.get_zorder):
            if isinstance(artist, PolyCollection) and artist.get_hatch():
                _join(artist)
            self.figure.draw_artist(artist)
            artist.remove()
        png = io.BytesIO()
        Image.fromarray(np.asarray(self._canvas.buffer_rgba())).convert("RGB").save(png, "png", compress_level=1)
        return png.getvalue(), sentence

    def still(self, values: Values) -> tuple[bytes, str]:
        """Like `render`, but with the sentence written above the picture, for viewers that have no kernel."""
        sentence = self.paint(**values)
        caption = self.figure.text(0.01, 1, textwrap.fill(sentence, 100), va="bottom", parse_math=False)
        box = self.figure.bbox_inches.frozen()
        box.y1 += 0.1 + caption.get_window_extent().height / self.figure.dpi
        png = as_png(self.figure, bbox_inches=box)
        for artist in [caption, *self.painted()]:
            artist.remove()
        return png, sentence

    def painted(self) -> list[Artist]:
        """What `paint` has added to the axes."""
        return [artist for artist in self._artists() if artist not in self._fixed]

    def _artists(self) -> list[Artist]:
        return [artist for axes in self.figure.axes for artist in axes.get_children()]


def _join(boxes: Any) -> None:
    """Makes a collection one path, since Matplotlib draws the tile of a hatch anew for each path."""
    whole = Path.make_compound_path(*boxes.get_paths())
    boxes.set_verts_and_codes([whole.vertices], [whole.codes])
    boxes.set_snap(True)


def margins(figure: Figure, left: float, bottom: float = 0.72, right: float = 0.16, top: float = 0.3) -> None:
    """Leaves so many inches around the axes, so that their labels fit at any size of figure."""
    width, height = figure.get_size_inches()
    figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)

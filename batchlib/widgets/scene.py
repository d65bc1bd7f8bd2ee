"""A picture that is repainted quickly over axes that are drawn once."""

import io
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, cast

import numpy as np
from matplotlib.artist import Artist
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.path import Path
from matplotlib.text import Text
from PIL import Image

from batchlib.drawing.style import DPI, WIDTH_IN, new_figure
from batchlib.widgets.stamps import Stamps

Values = dict[str, Any]
REWIND = "Rewind"  # The preset that goes back to the first step, in order to play from there. A book leaves it out.


@dataclass(frozen=True)
class Slider:
    """A control that steps through `options`, starting at `value`."""

    label: str
    options: Sequence[Any]
    value: Any
    unit: str = ""


class Format(NamedTuple):
    width_in: float
    height_in: float
    dpi: int
    grid: bool = True


class Scene(ABC):
    """Subclasses draw what never changes in `frame`, and the rest in `paint`."""

    height_in: ClassVar[float]
    sliders: ClassVar[dict[str, Slider]]
    presets: ClassVar[dict[str, Values]]  # A slider that a preset does not name goes back to its default.
    partial_presets: ClassVar[tuple[str, ...]] = ()  # These leave such a slider where it is.
    plays: ClassVar[str] = ""  # The slider that a play button moves. Its options are consecutive steps.

    def __init__(self, form: Format | None = None) -> None:
        form = form or Format(WIDTH_IN, self.height_in, DPI)
        self.figure = new_figure(form.height_in, automatic=False)
        self.figure.set(figwidth=form.width_in, dpi=form.dpi)
        self.frame(self.figure)
        if not form.grid:
            for axes in self.figure.axes:
                axes.grid(False)
        self._canvas = cast(Any, self.figure.canvas)
        self._canvas.draw()
        self._background = self._canvas.copy_from_bbox(self.figure.bbox)
        self._fixed = set(self._artists())
        self._stamps = Stamps(self._canvas.get_renderer())

    @abstractmethod
    def frame(self, figure: Figure) -> None:
        """Makes the axes, with fixed limits."""

    @abstractmethod
    def paint(self, **values: Any) -> str:
        """Adds what depends on the sliders to the axes, and returns a sentence that reads out the result."""

    def last_step(self, values: Values) -> int:
        """Where the slider named by `plays` ends, given the other sliders."""
        return int(self.sliders[self.plays].options[-1])

    @classmethod
    def defaults(cls) -> Values:
        return {name: slider.value for name, slider in cls.sliders.items()}

    def render(self, values: Values) -> tuple[bytes, str]:
        """The picture as a PNG, and its sentence."""
        self._canvas.restore_region(self._background)
        sentence = self.paint(**values)
        renderer = self._canvas.get_renderer()
        for artist in sorted(self.painted(), key=lambda artist: artist.get_zorder()):
            self._draw(artist, renderer)
            artist.remove()
        png = io.BytesIO()
        Image.fromarray(np.asarray(renderer.buffer_rgba())).convert("RGB").save(png, "png", compress_level=1)
        return png.getvalue(), sentence

    def still(self, values: Values) -> tuple[bytes, str]:
        """The picture with its sentence written above it, for viewers that have no kernel."""
        sentence = self.paint(**values)
        caption = self.figure.text(0.01, 1, textwrap.fill(sentence, 100), va="bottom", parse_math=False)
        box = self.figure.bbox_inches.frozen()
        box.y1 += 0.1 + caption.get_window_extent().height / self.figure.dpi
        png = io.BytesIO()
        self.figure.savefig(png, format="png", dpi=DPI, bbox_inches=box, metadata={"Software": None})
        for artist in [caption, *self.painted()]:
            artist.remove()
        return png.getvalue(), sentence

    def painted(self) -> list[Artist]:
        """What `paint` has added to the axes."""
        return [artist for artist in self._artists() if artist not in self._fixed]

    def _draw(self, artist: Artist, renderer: Any) -> None:
        if isinstance(artist, Text):
            self._stamps.draw(artist, renderer)
            return
        if isinstance(artist, PolyCollection) and artist.get_hatch():
            _join(artist)
        artist.draw(renderer)

    def _artists(self) -> list[Artist]:
        return [artist for axes in self.figure.axes for artist in axes.get_children()]


def _join(boxes: PolyCollection) -> None:
    """Makes the boxes one path, since Matplotlib draws the tile of a hatch anew for each path."""
    whole = Path.make_compound_path(*boxes.get_paths())
    boxes.set_verts_and_codes([whole.vertices], [cast(Any, whole.codes)])
    boxes.set_snap(True)


def margins(figure: Figure, left: float, bottom: float, right: float, top: float) -> None:
    """Leaves so many inches around the axes, so that their labels fit at any size of figure."""
    width, height = figure.get_size_inches()
    figure.subplots_adjust(left / width, bottom / height, 1 - right / width, 1 - top / height)

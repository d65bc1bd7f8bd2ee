"""Labels that are lettered once and then stamped, since Matplotlib takes a millisecond or two over each."""

import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.text import Text
from matplotlib.transforms import IdentityTransform
from numpy.typing import NDArray

MOST_STAMPS = 500
MARGIN_PT = 4  # Room around the letters, for a label's backing.


class Stamp(NamedTuple):
    """A label's pixels, bottom row first, and how far their lower left corner is from the label's anchor."""

    pixels: NDArray[np.uint8]
    dx: int
    dy: int


class Stamps:
    def __init__(self, renderer: RendererAgg) -> None:
        self._dpi = renderer.dpi
        self._known: dict[Hashable, Stamp] = {}

    def draw(self, label: Text, renderer: Any) -> None:
        """Draws the label at the nearest whole pixel. That may move it, so the caller discards it afterwards."""
        x, y = label.get_transform().transform(label.get_position())
        look = _look(label)
        if look not in self._known:
            if len(self._known) >= MOST_STAMPS:
                self._known.clear()
            self._known[look] = self._letter(label, renderer)
        pixels, dx, dy = self._known[look]
        renderer.draw_image(renderer.new_gc(), round(x) + dx, round(y) + dy, pixels)

    def _letter(self, label: Text, renderer: RendererAgg) -> Stamp:
        label.set_transform(IdentityTransform())
        label.set_position((0, 0))
        box = label.get_window_extent(renderer).padded(MARGIN_PT * self._dpi / 72)
        left, bottom = math.floor(box.x0), math.floor(box.y0)
        sheet: Any = RendererAgg(math.ceil(box.width), math.ceil(box.height), self._dpi)  # type: ignore[no-untyped-call]
        label.set_position((-left, -bottom))
        label.draw(sheet)
        return Stamp(np.asarray(sheet.buffer_rgba())[::-1].copy(), left, bottom)


def _look(label: Text) -> Hashable:
    """All that decides a label's pixels, apart from where it is."""
    backing = label.get_bbox_patch()
    return (
        label.get_text(),
        label.get_color(),
        hash(label.get_fontproperties()),
        label.get_horizontalalignment(),
        label.get_verticalalignment(),
        label.get_rotation(),
        backing.get_facecolor() if backing else None,
    )

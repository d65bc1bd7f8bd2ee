"""The quick way of drawing gives Matplotlib's own picture, and its labels can be read."""

import io
import itertools

import numpy as np
import pytest
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from matplotlib.text import Text
from PIL import Image

from batchlib import widgets
from batchlib.widgets.acts import ACTS
from tests.widgets.reading import NAMES, png_of, visit

pytestmark = pytest.mark.slow


def panel_of(name):
    if name in NAMES:
        return getattr(widgets, name)()
    show = widgets.demo()
    show.tabs.value = name
    show.reveal.click()
    return show.panels[name]


@pytest.mark.parametrize("name", [*NAMES, *ACTS])
def test_the_picture_is_what_matplotlib_would_draw(name):
    panel = panel_of(name)
    scene = panel.scene
    for button in panel.buttons:
        button.click()
        ours = np.asarray(Image.open(io.BytesIO(png_of(panel))).convert("L"), dtype=float)
        scene.paint(**panel.values)
        scene.figure.canvas.draw()
        theirs = np.asarray(Image.fromarray(np.asarray(scene.figure.canvas.buffer_rgba())).convert("L"), dtype=float)
        for artist in scene.painted():
            artist.remove()
        assert (abs(ours - theirs) > 48).mean() < 0.004, button.description


def strokes(artist):
    """The artist's lines, in pixels."""
    if isinstance(artist, LineCollection):
        return [artist.get_transform().transform_path(path) for path in artist.get_paths()]
    if isinstance(artist, Line2D) and artist.get_linestyle() != "None":
        return [artist.get_transform().transform_path(artist.get_path())]
    return []


def letters(label):
    """The label's box, less the blank above and below its letters."""
    return label.get_window_extent().expanded(1, 0.75)


@pytest.mark.parametrize("name", [*NAMES, *ACTS])
def test_no_label_is_cut_off_struck_through_or_covered(name):
    panel = panel_of(name)
    scene = panel.scene
    scene.figure.draw_without_rendering()
    fixed = [*scene.figure.legends]
    for axes in scene.figure.axes:
        texts = [child for child in axes.get_children() if isinstance(child, Text)]
        fixed += [text for text in (*texts, axes.xaxis.label, axes.yaxis.label) if text.get_text()]
    for _ in visit(panel, sample=5):
        scene.paint(**panel.values)
        painted = scene.painted()
        labels = fixed + [artist for artist in painted if isinstance(artist, Text)]
        boxes = {label: letters(label) for label in labels}
        for label, box in boxes.items():
            assert all(scene.figure.bbox.contains(*corner) for corner in box.corners()), (label, panel.values)
            if isinstance(label, Text) and label.axes and not label.get_bbox_patch():
                within = box.intersection(box, label.axes.bbox)  # Lines end at the edge of their axes.
                lines = [line for artist in painted if artist.axes is label.axes for line in strokes(artist)]
                struck = within and any(line.intersects_bbox(within, filled=False) for line in lines)
                assert not struck, (label, panel.values)
        for one, other in itertools.combinations(labels, 2):
            assert not boxes[one].overlaps(boxes[other]), (one, other, panel.values)
        for artist in painted:
            artist.remove()

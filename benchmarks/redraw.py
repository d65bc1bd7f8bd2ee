"""A widget's redraw against what `interact` does: make the same figure anew, and print it as a PNG."""

import itertools

from IPython.core.pylabtools import print_figure
from measuring import medians

from batchlib import widgets
from batchlib.drawing.marks import new_figure
from batchlib.drawing.style import DPI


def ratio(panel):
    scene = panel.scene
    slider = scene.sliders[0]
    positions = itertools.cycle([slider.options[1], slider.options[-2]])

    def anew():
        fresh = object.__new__(type(scene))  # Skips the background that a scene draws and keeps.
        fresh.figure = new_figure(scene.height_in, layout=None)
        fresh.frame(fresh.figure)
        fresh.paint(**panel.values)
        print_figure(fresh.figure, "png", dpi=DPI)

    return medians(lambda: panel.move(**{slider.name: next(positions)}), anew, repeats=21)


for name in sorted(set(widgets.__all__) - {"demo"}):
    ours, peer = ratio(getattr(widgets, name)())
    print(f"{name}: {1000 * ours:.0f} ms against {1000 * peer:.0f} ms: {ours / peer:.2f} (target at most 0.33)")

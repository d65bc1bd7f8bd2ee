"""In Chromium and JupyterLab: from a key press on a slider to the new picture, against the same figure under `interact`."""

import os
import statistics
import sys
import tempfile
from pathlib import Path

import nbformat

from batchlib import widgets

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.support.browser import Notebook, chromium, serving
from tests.support.course import save

NAMES = [name for name in widgets.__all__ if name != "demo"]
PEER = """# peer {name}
import ipywidgets, matplotlib.pyplot as plt
from batchlib import widgets
scene = widgets.{name}().scene
slider = scene.sliders[0]
def draw(value):
    fresh = object.__new__(type(scene))
    fresh.frame(plt.figure(figsize=scene.figure.get_size_inches(), dpi=scene.figure.dpi))
    fresh.paint(**scene.defaults | {{slider.name: value}})
    plt.show()
ipywidgets.interact(draw, value=ipywidgets.SelectionSlider(options=list(slider.options), value=slider.default));"""
TIME_ONE_PRESS = """(root, key) => new Promise(done => {
    const start = performance.now();
    root.addEventListener("load", () => done(performance.now() - start), {capture: true, once: true});
    root.querySelector(".noUi-handle").dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
})"""


def median_ms(notebook, marker):
    output = notebook.run(marker).locator(".jp-Cell-outputArea")
    output.locator(".widget-vbox img").first.wait_for()
    times, at_start = [], float(output.locator(".noUi-handle").first.get_attribute("aria-valuenow")) == 0
    for key in (["ArrowRight", "ArrowLeft"] if at_start else ["ArrowLeft", "ArrowRight"]) * 7:
        notebook.page.wait_for_timeout(300)
        times.append(output.evaluate(TIME_ONE_PRESS, key))
    return statistics.median(times)


os.environ["PATH"] += os.pathsep + str(Path(sys.executable).parent)
with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
    sources = [
        text.format(name=name)
        for name in NAMES
        for text in ("# ours {name}\nfrom batchlib import widgets\nwidgets.{name}()", PEER)
    ]
    cells = [nbformat.v4.new_markdown_cell("# Timing"), *map(nbformat.v4.new_code_cell, sources)]
    metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    save(nbformat.v4.new_notebook(cells=cells, metadata=metadata), Path(scratch, "work/notebooks/01_fill_wait.ipynb"))
    with serving(Path(scratch), "batchlib", "start") as address:
        page = browser.new_page(viewport={"width": 1280, "height": 1100})
        page.goto(address)
        notebook, ratios = Notebook(page, "Timing"), []
        for name in NAMES:
            ours, peer = median_ms(notebook, f"# ours {name}"), median_ms(notebook, f"# peer {name}")
            ratios.append(ours / peer)
            print(f"{name}: {ours:.0f} ms against {peer:.0f} ms: {ours / peer:.2f}")
print(f"median widget {statistics.median(ratios):.2f} (target at most 0.25), slowest {max(ratios):.2f}")

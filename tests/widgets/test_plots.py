"""The pictures that have no sliders."""

import subprocess
import sys

import pytest

import batchlib as bl
from batchlib import plots


def test_the_package_imports_without_matplotlib():
    script = """
import sys
sys.modules["matplotlib"] = None
import batchlib
before = set(sys.modules)
import batchlib.plots
assert set(sys.modules) - before == {"batchlib.plots"}
assert "draw" in dir(batchlib.plots) and not hasattr(batchlib.plots, "paint")
import batchlib.drawing.style

del sys.modules["matplotlib"]
batchlib.plots.draw(batchlib.Timeline([0], [0], [1]))
assert "matplotlib" in sys.modules
assert not {"batchlib.ops.files", "batchlib.ops.planning"} & (set(sys.modules) - before)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("requests", "instances", "served"),
    [(1, 1, "0 of 1 request served"), (7, 3, "6 of 7 requests served"), (120, 2, "119 of 120 requests served")],
)
def test_drawing_takes_any_timeline_and_any_title(requests, instances, served):
    work = bl.Workload(range(requests), samples=[9] + [1] * (requests - 1))
    run = bl.simulate(work, bl.SizeOrTimeout(4, 2), bl.LinearCost(6, 2), instances)
    data, metadata = plots.draw(run, title=r"$\oops$ costs $5")._repr_mimebundle_()
    assert served in metadata["image/png"]["alt"]
    assert data["image/png"].startswith("iVBOR")


def test_a_drawing_that_could_not_be_read_is_refused():
    with pytest.raises(bl.InputError, match="1 to 400 requests"):
        plots.draw(bl.Timeline([0] * 401, [0] * 401, [1] * 401))


def test_idle_instances_get_no_row():
    run = bl.simulate(bl.Workload([0, 1]), bl.SizeOrTimeout(1, 0), bl.LinearCost(6, 2), instances=1000)
    (axes,) = plots.draw(run).figure.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["A", "B", "instance 0", "instance 1 of 1,000"]

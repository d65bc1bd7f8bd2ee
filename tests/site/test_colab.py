"""The Colab copies, in an environment that has only what Colab is known to have. Colab itself is not tried."""

import json
import re
import venv
import zipfile
from importlib import metadata

import nbformat
import pytest
from nbclient import NotebookClient
from packaging.requirements import Requirement

from tests.support.course import ROOT, answered, run
from tests.support.site import BUILT_FOR
from workbook import asleep, material

pytestmark = pytest.mark.slow

WHEELS = ROOT / "build" / "wheels"
COLAB_HAS = ("ipykernel", "matplotlib", "numpy", "pandas", "pip", "scipy")


def with_needs(names, found):
    for name in names:
        if (each := metadata.distribution(name)).name not in found:
            found[each.name] = each
            needs = map(Requirement, each.requires or [])
            with_needs([need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})], found)
    return found


@pytest.fixture
def colab(tmp_path, monkeypatch):
    """Its packages' folder. They are links to those of the tests' own environment, but for an old ipywidgets."""
    if not WHEELS.exists():
        pytest.skip("the wheels are not here: run `make test-slow`")
    venv.create(tmp_path / "env", symlinks=True)
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    for each in with_needs(COLAB_HAS, {}).values():
        for top in {file.parts[0] for file in each.files} - {"..", "__pycache__"}:
            (packages / top).symlink_to(each.locate_file(top))
    for pattern in ("ipywidgets-7.7*", "ipython_genutils*"):
        zipfile.ZipFile(next(WHEELS.glob(pattern))).extractall(packages)
    command = [str(tmp_path / "env/bin/python"), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    kernel = json.dumps({"argv": command, "display_name": "Colab", "language": "python"})
    material.write_whole(tmp_path / "kernels/colab/kernel.json", kernel.encode())
    settings = {"JUPYTER_PATH": tmp_path, "PIP_NO_INDEX": 1, "PIP_FIND_LINKS": WHEELS, "BATCHLIB_DATA": tmp_path}
    for name, value in settings.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.delenv("PYTHONPATH", raising=False)  # It could offer the course, which would then not be installed.
    return packages


def copy_of(site, name):
    return nbformat.reads((site.folder / "colab" / name).read_text(encoding="utf-8").replace(BUILT_FOR, site.url), 4)


def ran(notebook, folder):
    NotebookClient(notebook, kernel_name="colab", store_widget_state=False).execute(cwd=folder)
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def test_a_learner_on_colab(site, colab, tmp_path):
    had = {path: path.readlink() for path in colab.iterdir() if path.is_symlink()}
    lesson = copy_of(site, material.lesson("06_counters"))
    assert not re.search(r"pip install.* batchlib", lesson.cells[0].source)
    lesson.cells.append(nbformat.v4.new_code_cell("import ipywidgets; print(ipywidgets.__version__, bl.__file__)"))
    outputs = ran(lesson, tmp_path)
    assert outputs[-1].text == f"7.7.5 {colab}/batchlib/__init__.py\n"
    assert sum(asleep.VIEW in output.get("data", {}) for output in outputs) == 7  # Six predictions and the scrape.
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    assert {path: path.readlink() for path in had} == had
    assert not list(colab.glob("jupyterlab*")) and not list(colab.glob("nbgrader*"))

    assert "stored" in json.dumps(ran(copy_of(site, material.lesson("09_real_model")), tmp_path))

    work = copy_of(site, material.exercises("01_fill_wait"))
    answers = {cell.id: cell.source for cell in answered("01_fill_wait").cells if cell.cell_type == "code"}
    for cell in work.cells:
        cell.source, cell.metadata = answers.get(cell.id, cell.source), {}  # Colab strips the metadata.
    ran(work, tmp_path)
    nbformat.write(work, tmp_path / "hand-in.ipynb")
    assert re.search(r"total +7 / 7", run("batchlib", "check", tmp_path / "hand-in.ipynb").stdout)


def test_links_lead_to_the_book(site):
    texts = [cell.source for path in (site.folder / "colab").rglob("*.ipynb") for cell in nbformat.read(path, 4).cells]
    links = {link for text in texts for link in re.findall(r"\]\((?!https:)([^)]+)\)", text)}
    assert len(links) >= 24  # Each lesson links to its exercises, and they link back.
    assert [link for link in links if not (site.folder / link.removeprefix(BUILT_FOR)).is_file()] == []

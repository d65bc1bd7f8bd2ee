"""JupyterLite: the work folder, in a JupyterLab whose Python runs in the browser."""

import json
import shutil
import sysconfig
from pathlib import Path

from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from workbook import asleep, material
from workbook.author.site import pyodide, tools
from workbook.author.site.settings import LITE, Settings

CANNOT = "*The next cell needs threads or a network, which Python lacks in a browser, so here it is only to be read.*"
EXTENSIONS = ("@jupyterlite/pyodide-kernel-extension", "@jupyter-widgets/jupyterlab-manager")
LAB_SETTINGS = {
    "@jupyterlab/docmanager-extension:plugin": {
        "autosave": True,
        "autosaveInterval": 2,
        "lastModifiedCheckMargin": 10**15,  # Never "File Changed": extension.js settles what two tabs have saved.
    },
    "@jupyterlab/apputils-extension:notification": {"fetchNews": "false", "checkForUpdates": False},
}


def build(settings: Settings, wheel: Path, source: Path, out: Path) -> None:
    for name, notebook in settings.notebooks().items():
        notebook.metadata.kernelspec.update(name="python", display_name="Python (Pyodide)")
        notebook.cells = list(map(_for_a_browser, notebook.cells))
        _write_json(source / "files" / name, notebook)  # JupyterLite misreads an output that is split into lines.
    addresses = pyodide.assemble(settings, wheel, source / "static" / "pyodide")
    fetched = {name: addresses[name] for name in settings.packages(LITE)["fetched"]}
    own = _own_extension(source / "extension", settings.course.name, fetched)
    installed = Path(sysconfig.get_path("data"), "share", "jupyter", "labextensions")
    extensions = [*(installed / name for name in EXTENSIONS), asleep.EXTENSION, own]
    addon = {"federated_extensions": list(map(str, extensions)), "ignore_sys_prefix": True}
    _write_json(source / "jupyter_lite_config.json", {"LiteBuildConfig": addon})
    _write_json(source / "overrides.json", LAB_SETTINGS)
    app = {
        "appName": settings.course.name,
        "exposeAppInBrowser": True,  # For the tests.
        "litePluginSettings": {f"{EXTENSIONS[0]}:kernel": {"disablePyPIFallback": True}},
    }
    _write_json(source / "jupyter-lite.json", {"jupyter-lite-schema-version": 0, "jupyter-config-data": app})
    options = ["--apps", "lab", "--no-sourcemaps", "--no-unused-shared-packages"]
    tools.python("jupyterlite_core", "build", *options, "--output-dir", source / "out", cwd=source)
    shutil.move(source / "out", out)


def _for_a_browser(cell: NotebookNode) -> NotebookNode:
    """Shows a cell that cannot run as text."""
    if "native" in cell.metadata.get("tags", []):
        printed = "".join(output.get("text", "") for output in cell.outputs)
        result = f"\n\nElsewhere it prints:\n\n```text\n{printed}```" if printed else ""
        return NotebookNode(new_markdown_cell(f"{CANNOT}\n\n```python\n{cell.source}\n```{result}", id=cell.id))
    return cell


def _own_extension(folder: Path, library: str, fetched: dict[str, str]) -> Path:
    """A JupyterLab extension of one file, which does what the server does in a learner's own JupyterLab."""
    words = {"view": asleep.VIEW, "still": asleep.STILL, "gone": asleep.GONE, "library": library, "fetched": fetched}
    script = Path(__file__).with_name("extension.js").read_text(encoding="utf-8")
    material.write_whole(folder / "static" / "entry.js", script.replace("COURSE", json.dumps(words), 1).encode())
    built = {"_build": {"load": "static/entry.js", "extension": "./extension"}}
    _write_json(folder / "package.json", {"name": "workbook-saving", "version": "1.0.0", "jupyterlab": built})
    return folder


def _write_json(path: Path, content: object) -> None:
    material.write_whole(path, json.dumps(content, indent=1).encode())

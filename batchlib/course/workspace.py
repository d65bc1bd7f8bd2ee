"""`batchlib start` and `batchlib demo`: a learner's own copy of the course, and the servers that show it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from batchlib.course import material
from batchlib.errors import InputError

OFFLINE = "style-src 'self' 'unsafe-inline'; frame-ancestors 'self'"
FIRST_LESSON = material.lesson("01_fill_wait")


def lay_out(folder: Path) -> tuple[int, int]:
    """Copies the course into `folder`. Returns how many files were added, and how many were already there."""
    source = material.root()
    if folder.resolve() == source.resolve():
        raise InputError(f"{folder} holds the course's own files, which a build replaces; choose another folder")
    files = [path for name in material.FOLDERS for path in sorted((source / name).rglob("*.ipynb"))]
    files = [path for path in files if ".ipynb_checkpoints" not in path.parts]
    added = 0
    for path in files:
        target = folder / path.relative_to(source)
        if not os.path.lexists(target):
            target.parent.mkdir(parents=True, exist_ok=True)
            # An interrupted copy must not leave half a notebook, which would then be kept as the learner's.
            partial = target.with_name(f".{target.name}.partial")
            partial.write_bytes(path.read_bytes())
            partial.replace(target)
            added += 1
    return added, len(files) - added


def launch(folder: Path) -> int:
    """Runs JupyterLab on loopback until it is shut down."""
    return _serve(
        folder,
        *("jupyterlab", "--ip=127.0.0.1", f"--ServerApp.root_dir={folder.resolve()}"),
        f"--LabApp.default_url=/lab/tree/{FIRST_LESSON.as_posix()}",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        *["--allow-root"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    )


def present(open_browser: bool) -> int:
    """Serves the demo with Voila on loopback. It runs from a scratch folder, so that it can serve no other file."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(material.root() / material.lesson("demo"), scratch)
        options = ["--Voila.ip=127.0.0.1", "--token", *["--no-browser"] * (not open_browser)]
        return _serve(Path(scratch), "voila", "demo.ipynb", *options)


def _serve(folder: Path, module: str, *arguments: str) -> int:
    """Runs a Jupyter server, with settings that last for this launch only."""
    with tempfile.TemporaryDirectory() as settings:
        _write_settings(Path(settings))
        environment = dict(os.environ)
        for name in ("JUPYTER_CONFIG_PATH", "JUPYTER_PATH"):
            environment[name] = os.pathsep.join(filter(None, [settings, os.environ.get(name)]))
        command = [sys.executable, "-m", module, *arguments]
        with subprocess.Popen(command, cwd=folder, env=environment) as server:
            # Ctrl-C reaches the server too, which shuts down in its own way.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGTERM, lambda *_: server.terminate())
            return server.wait()


def _write_settings(folder: Path) -> None:
    # These parts of nbgrader need a class's exchange folder, and show errors to a learner who has none.
    pages = (
        "formgrader",
        "assignment-list",
        "course-list",
        "create-assignment",
        "menu",
        "validate-assignment",
    )
    servers = ("formgrader", "assignment_list", "course_list", "validate_assignment")
    disabled = [f"@jupyter/nbgrader:{page}" for page in pages] + ["@jupyterlab/apputils-extension:announcements"]
    files = {
        "labconfig/page_config.json": {"disabledExtensions": dict.fromkeys(disabled, True)},
        "jupyter_server_config.json": {
            "ServerApp": {"jpserver_extensions": {f"nbgrader.server_extensions.{name}": False for name in servers}}
        },
        # Voila's page asks a CDN for a style sheet that it can do without. On a bad network that would hold up the page.
        "voila.json": {"Voila": {"tornado_settings": {"headers": {"Content-Security-Policy": OFFLINE}}}},
        # Comes before any "python3" kernel of the user's, which may not have batchlib installed.
        "kernels/python3/kernel.json": {
            "argv": [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"],
            "display_name": "Python 3 (ipykernel)",
            "language": "python",
        },
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content), encoding="utf-8")

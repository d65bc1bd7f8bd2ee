"""Python for the browser, with a list of packages in which the course is one, so that importing it loads it.

The site holds all that a check needs. Every other package stays in Pyodide's own distribution.
"""

import hashlib
import json
import shutil
import tarfile
import tempfile
import zlib
from pathlib import Path
from typing import Any

from jupyterlite_pyodide_kernel.constants import PYODIDE_CDN_URL, PYODIDE_PYTHON_VERSION, PYODIDE_VERSION
from packaging.utils import canonicalize_name, parse_wheel_filename

from workbook.author.site import tools
from workbook.author.site.settings import LITE, Settings

LOCK = "pyodide-lock.json"
CORE = ("pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", LOCK)
Packages = dict[str, dict[str, Any]]


def downloads(settings: Settings) -> Path:
    """Where Pyodide and the wheels for it are kept, so that only the first build needs a network."""
    key = zlib.crc32(repr(settings.packages(LITE)).encode())
    return settings.course.root / "build" / f"pyodide-{PYODIDE_VERSION}-{key:08x}"


def download(settings: Settings) -> Path:
    kept = downloads(settings)
    if kept.exists():
        return kept
    kept.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=kept.parent) as folder:
        scratch, whole = Path(folder), Path(folder, "whole")
        tools.npm("pack", f"pyodide@{PYODIDE_VERSION}", cwd=scratch)
        with tarfile.open(next(scratch.glob("*.tgz"))) as archive:
            archive.extractall(scratch, filter="data")
        whole.mkdir()
        for name in CORE:
            shutil.copy(scratch / "package" / name, whole)
        _download_wheels(settings.packages(LITE), whole)
        return whole.rename(kept)


def _download_wheels(wanted: dict[str, list[str]], folder: Path) -> None:
    lock = json.loads((folder / LOCK).read_bytes())
    names = sorted(_with_needs(wanted["copied"], lock["packages"]))
    copied = [f"{name}=={lock['packages'][name]['version']}" for name in names]
    platform = f"pyemscripten_{lock['info']['abi_version']}_wasm32"
    options = ["--no-deps", "--only-binary=:all:", "--platform", platform, "--python-version", PYODIDE_PYTHON_VERSION]
    tools.python("pip", "download", "--quiet", *options, *copied, *wanted["added"], cwd=folder)


def _with_needs(names: list[str], packages: Packages) -> set[str]:
    """These packages, and all that they depend on."""
    found: set[str] = {canonicalize_name(name) for name in names}
    return found.union(*(_with_needs(packages[name]["depends"], packages) for name in found))


def assemble(settings: Settings, wheel: Path, out: Path) -> dict[str, str]:
    """Copies Pyodide to `out`, and adds the course's wheel to its packages. Returns the address of each package."""
    shutil.copytree(download(settings), out)
    lock = json.loads((out / LOCK).read_bytes())
    packages: Packages = lock["packages"]
    for package in packages.values():
        package["file_name"] = f"{PYODIDE_CDN_URL}/{package['file_name']}"
    held = [_enter(path, packages) for path in sorted(out.glob("*.whl"))]
    course = packages[_enter(Path(shutil.copy(wheel, out)), packages)]
    course["depends"] = held
    (out / LOCK).write_text(json.dumps(lock), encoding="utf-8")
    return {name: package["file_name"] for name, package in packages.items()}


def _enter(wheel: Path, packages: Packages) -> str:
    """Lists a wheel that is beside the list, in place of any that Pyodide has by its name. Returns that name."""
    name, version, *_ = parse_wheel_filename(wheel.name)
    entry = packages.setdefault(name, {"name": name, "imports": [name.replace("-", "_")], "depends": []})
    entry.update(version=str(version), install_dir="site", package_type="package")
    entry.update(file_name=wheel.name, sha256=hashlib.sha256(wheel.read_bytes()).hexdigest())
    return name

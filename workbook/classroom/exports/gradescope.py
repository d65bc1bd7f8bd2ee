"""An autograder for Gradescope: the zip that the instructor uploads, and what it runs there for each hand-in."""

import io
import json
import re
import stat
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any

from workbook import material
from workbook.classroom.folder import CourseFolder
from workbook.classroom.intake import archive
from workbook.classroom.running import Conditions, Limits, Paper, Result, handin, result, sandbox
from workbook.course import Course

# Gradescope's defaults are 768 MB and 10 minutes for everything. The grader itself needs some of both.
LIMITS = Limits(memory_mb=550, total_seconds=500)
SETTINGS = Path("course", "paper.json")

SETUP = """#!/usr/bin/env bash
# Gradescope's own Python is too old for the course, so uv fetches the one that the instructor has.
set -euo pipefail
cd "$(dirname "$0")"
python3 -m pip install --target tools uv
tools/bin/uv venv --python {python} venv
tools/bin/uv pip install --python venv/bin/python --compile-bytecode --requirement requirements.txt
"""
RUN = """#!/usr/bin/env bash
set -euo pipefail
cd "$(dirname "$0")"
test -f requirements.txt || cd source  # Gradescope runs a copy of this file, from the folder above.
export PATH=$PWD/venv/bin:$PATH
exec python3 -c "
from pathlib import Path
from {library}.course import COURSE
from workbook.classroom import grade_on_gradescope
grade_on_gradescope(COURSE, Path.cwd().parent)
"
"""


def write(folder: CourseFolder, chapter: str, out: Path) -> list[Path]:
    """The zip has the installed packages' own files, so nothing is fetched by the course's name."""
    course, name = folder.course, material.exercises(chapter).name
    folder.add(chapter)
    with folder.gradebook() as gradebook:
        paper = folder.paper(gradebook, chapter)
    paper.require_installed()
    tests = {check.name: check.source for checks in paper.checks.values() for check in checks}  # With the seed in them.
    files = {
        "setup.sh": SETUP.format(python="{}.{}".format(*sys.version_info)).encode(),
        "run_autograder": RUN.format(library=course.name).encode(),
        "requirements.txt": _requirements(course.name).encode(),
        SETTINGS.as_posix(): json.dumps({"chapter": chapter, "tests": tests}).encode(),
        "course/solutions.ipynb": (folder.place("source", ".", chapter) / name).read_bytes(),
        "course/exercises.ipynb": (folder.place("release", ".", chapter) / name).read_bytes(),
    }
    for place in sandbox.code(paper):
        files |= _packed(place, course)
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as packed:
        for each, data in files.items():
            info = zipfile.ZipInfo(each)
            info.external_attr = (stat.S_IFREG | (0o755 if data.startswith(b"#!") else 0o644)) << 16
            info.create_system = 3  # Unix, or the permissions are ignored.
            packed.writestr(info, data, zipfile.ZIP_DEFLATED)
    material.write_whole(path := out / f"gradescope_{chapter}.zip", content.getvalue())
    return [path]


def _packed(place: Path, course: Course) -> dict[str, bytes]:
    """Files by their names in the zip, where the packages and `lessons` lie side by side as in a checkout."""
    if place in (course.library, sandbox.WORKBOOK):
        base, prefix = place.parent, ""
    elif place.is_relative_to(course.root / "lessons"):
        base, prefix = course.root, ""
    else:
        base, prefix = course.folder or course.root, "course/"
    paths = [place] if place.is_file() else handin.files(place)
    if place == course.library and course.root.is_relative_to(place):  # A wheel keeps the course inside its package.
        paths = [path for path in paths if not path.is_relative_to(course.root)]
    return {prefix + path.relative_to(base).as_posix(): path.read_bytes() for path in paths}


def _requirements(library: str) -> str:
    """The versions that the instructor grades with."""
    needed = [re.split(r"[^\w.-]", each)[0] for each in metadata.requires(library) or [] if "extra ==" not in each]
    return "".join(f"{name}=={metadata.version(name)}\n" for name in needed)


def grade_on_gradescope(course: Course, root: Path) -> None:
    source, settings = root / "source" / SETTINGS.parent, json.loads((root / "source" / SETTINGS).read_bytes())
    notebooks = (source / "solutions.ipynb", source / "exercises.ipynb")
    paper = Paper(course.within(source), settings["chapter"], *notebooks, settings["tests"])
    conditions = Conditions(LIMITS, sandbox.available(), [*notebooks, source / SETTINGS.name, root / "results"])
    with archive.listing(root / "submission") as entries, tempfile.TemporaryDirectory() as scratch:
        archive.copy(entries, Path(scratch, "hand-in"))
        _, found = handin.grade(Path(scratch, "hand-in"), paper, conditions)
    material.write_whole(root / "results" / "results.json", json.dumps(_results(paper, found), indent=1).encode())


def _results(paper: Paper, found: Result) -> dict[str, Any]:
    """A test that was not settled has no score. Written answers are left to Gradescope's own rubric."""
    tests, plain = [], {"output_format": "text", "visibility": "visible"}
    for check in (check for checks in paper.checks.values() for check in checks):
        test = {"name": check.name, "max_score": check.points, "output": f"Not graded: {found.status}.", **plain}
        if verdict := found.checks.get(check.name):
            test |= {"score": 0 if verdict["remark"] else check.points, "output": verdict["message"]}
        tests.append(test)
    lines = [f"Note: {note}." for note in found.notes]
    if found.status in result.SEND_AGAIN:
        lines.append(f"Please hand in your notebook for {paper.chapter} again.")
    elif found.status != result.GRADED:
        lines.append("This hand-in has no score yet. Please tell your instructor.")
    lines += [f"{name} is marked by a person." for name in paper.written]
    if found.flags:
        tests.append({"name": "For the instructor", "score": 0, "max_score": 0, **plain})
        tests[-1] |= {"output": "\n".join(found.flags), "visibility": "hidden"}
    return {"output": "\n".join(lines), **plain, "stdout_visibility": "hidden", "tests": tests}

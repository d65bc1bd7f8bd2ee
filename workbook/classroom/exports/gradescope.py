"""An autograder for Gradescope: the zip that the instructor uploads, and what it runs there for each submission."""

import json
import re
import sys
import tempfile
from importlib import metadata
from pathlib import Path
from typing import Any

from workbook import material
from workbook.classroom.folder import CourseFolder
from workbook.classroom.intake import archive
from workbook.classroom.running import result, sandbox, submissions
from workbook.classroom.running.assignment import Assignment
from workbook.classroom.saving import write_zip
from workbook.course import Course

# Gradescope's defaults are 768 MB and 10 minutes for everything. The grader itself needs some of both.
LIMITS = sandbox.Limits(memory_mb=550, total_seconds=500)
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


def write(folder: CourseFolder, chapter: str, out: Path) -> Path:
    """Zips the autograder, with the installed packages' own files, which are then not fetched."""
    course = folder.course
    folder.add(chapter)
    with folder.database() as database:
        assignment = folder.assignment(database, chapter)
    assignment.require_installed()
    tests = {check.name: check.source for check in assignment.all_checks}  # With the seed in them.
    files: dict[str, str | bytes] = {
        "setup.sh": SETUP.format(python="{}.{}".format(*sys.version_info)),
        "run_autograder": RUN.format(library=course.name),
        "requirements.txt": _requirements(course.name),
        SETTINGS.as_posix(): json.dumps({"chapter": chapter, "tests": tests}),
        "course/solutions.ipynb": folder.notebook("source", chapter).read_bytes(),
        "course/exercises.ipynb": folder.notebook("release", chapter).read_bytes(),
    }
    for place in sandbox.code(assignment):
        files |= _packed(place, course)
    return write_zip(out / f"gradescope_{chapter}.zip", files)


def _packed(place: Path, course: Course) -> dict[str, bytes]:
    """Files by their names in the zip, where the packages and `lessons` lie side by side as in a checkout."""
    if place in (course.library, sandbox.WORKBOOK):
        base, prefix = place.parent, ""
    elif place.is_relative_to(course.root / "lessons"):
        base, prefix = course.root, ""
    else:
        base, prefix = course.folder or course.root, "course/"
    paths = [place] if place.is_file() else submissions.files(place)
    if place == course.library and course.root.is_relative_to(place):  # A wheel keeps the course inside its package.
        paths = [path for path in paths if not path.is_relative_to(course.root)]
    return {prefix + path.relative_to(base).as_posix(): path.read_bytes() for path in paths}


def _requirements(library: str) -> str:
    """The versions that the instructor grades with."""
    needed = [re.split(r"[^\w.-]", line)[0] for line in metadata.requires(library) or [] if "extra ==" not in line]
    return "".join(f"{name}=={metadata.version(name)}\n" for name in needed)


def grade_on_gradescope(course: Course, root: Path) -> None:
    source, settings = root / "source" / SETTINGS.parent, json.loads((root / "source" / SETTINGS).read_bytes())
    notebooks = (source / "solutions.ipynb", source / "exercises.ipynb")
    assignment = Assignment(course.within(source), settings["chapter"], *notebooks, settings["tests"])
    conditions = sandbox.Conditions(LIMITS, sandbox.available(), [*notebooks, source / SETTINGS.name, root / "results"])
    with archive.listing(root / "submission") as entries, tempfile.TemporaryDirectory() as scratch:
        archive.copy(entries, Path(scratch, "submission"))
        _, found = submissions.grade(Path(scratch, "submission"), assignment, conditions)
    material.write_whole(root / "results" / "results.json", json.dumps(_results(assignment, found), indent=1).encode())


def _results(assignment: Assignment, found: result.Result) -> dict[str, Any]:
    """Gradescope's results.json. An undecided test has no score, and a written answer no test."""
    tests, plain = [], {"output_format": "text", "visibility": "visible"}
    for check in assignment.all_checks:
        test = {"name": check.name, "max_score": check.points, "output": f"Not graded: {found.status}.", **plain}
        verdict = found.checks.get(check.name)
        if verdict:
            test |= {"score": 0 if verdict["remark"] else check.points, "output": verdict["message"]}
        tests.append(test)
    lines = [f"Note: {note}." for note in found.notes]
    if found.status in result.SEND_AGAIN:
        lines.append(f"Please hand in your notebook for {assignment.chapter} again.")
    elif found.status != result.GRADED:
        lines.append("This hand-in has no score yet. Please tell your instructor.")
    lines += [f"{name} is marked by a person." for name in assignment.written]
    if found.flags:
        tests.append({"name": "For the instructor", "score": 0, "max_score": 0, **plain})
        tests[-1] |= {"output": "\n".join(found.flags), "visibility": "hidden"}
    return {"output": "\n".join(lines), **plain, "stdout_visibility": "hidden", "tests": tests}

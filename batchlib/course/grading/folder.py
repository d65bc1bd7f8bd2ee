"""An instructor's course folder: the material, nbgrader's settings and the gradebook."""

import logging
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from nbgrader.api import MissingEntry
from nbgrader.converters import GenerateAssignment, NbGraderException
from nbgrader.coursedir import CourseDirectory
from traitlets.config.loader import PyFileConfigLoader

from batchlib.course import material
from batchlib.course.grading import book
from batchlib.course.notebook import read_cells
from batchlib.errors import InputError

SEED = "seed.txt"
CONFIG = '''"""nbgrader reads this when it is run from this folder. Add your own settings at the end."""

from batchlib.course.config import configure

c = get_config()  # noqa: F821
configure(c)
c.CourseDirectory.course_id = "batching"
'''


def prepare(root: Path, chapters: list[str]) -> Any:
    """Adds what `root` lacks for these chapters, overwriting nothing, and returns its `CourseDirectory`."""
    root = root.resolve()
    for name in [path(chapter) for chapter in chapters for path in (material.solutions, material.exercises)]:
        if not (root / name).exists():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            Path(shutil.copyfile(material.root() / name, root / name.with_suffix(".partial"))).replace(root / name)
    if not (settings := root / "nbgrader_config.py").exists():
        settings.write_text(CONFIG, encoding="utf-8")
    try:
        config = PyFileConfigLoader(settings.name, str(root)).load_config()
    except Exception as error:
        raise InputError(f"{settings} does not run: {error}") from None
    if config.CourseDirectory.get("source_directory") != "solutions":
        raise InputError(f"{settings} belongs to another course; choose another folder")
    config.CourseDirectory.root = str(root)
    course = CourseDirectory(config=config)
    for chapter in chapters:
        register(course, chapter)
    return course


def register(course: Any, chapter: str) -> None:
    """Enters a chapter in the gradebook. `generate_assignment` skips one whose release exists, as the shipped ones do."""
    name = material.exercises(chapter).name
    source, release = (book.folder(course, step, ".", chapter) / name for step in ("source", "release"))
    released = _grade_ids(release)
    if differing := released ^ _grade_ids(source):
        raise InputError(
            f"{source} and its release disagree on {', '.join(sorted(differing))}: "
            f"run `nbgrader generate_assignment {chapter} --force`"
        )
    with book.gradebook(course) as gradebook, suppress(MissingEntry):
        known = {cell.name for cell in gradebook.find_notebook(release.stem, chapter).source_cells}
        differing = known ^ released
        if known and not differing:
            return
        if known and gradebook.assignment_submissions(chapter):
            raise InputError(
                f"{release} and the gradebook disagree on {', '.join(sorted(differing))}, and {chapter} already has "
                "grades: put back the notebooks that it was graded with, or use a new course folder"
            )
    with tempfile.TemporaryDirectory() as scratch:
        aside = CourseDirectory(config=course.config, root=scratch, db_url=course.db_url, assignment_id=chapter)
        shutil.copytree(book.folder(course, "source", ".", chapter), book.folder(aside, "source", ".", chapter))
        try:
            GenerateAssignment(coursedir=aside, config=course.config, log=logging.getLogger(__name__)).start()
        except NbGraderException:
            raise InputError(f"nbgrader cannot read the solutions of {chapter}") from None


def _grade_ids(notebook: Path) -> set[str]:
    return {cell.name for cell in read_cells(notebook) if cell.has_grade_id}


def seed(root: Path) -> str:
    return (root / SEED).read_text(encoding="utf-8-sig").strip() if (root / SEED).exists() else ""

"""An instructor's course folder: the material, nbgrader's settings and the gradebook."""

import secrets
import shutil
import stat
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from traitlets.config.loader import PyFileConfigLoader

from workbook import material
from workbook.classroom import adapter, saving
from workbook.classroom.running.assignment import Assignment
from workbook.course import Course
from workbook.errors import InputError, is_storage_failure
from workbook.notebook import read_cells
from workbook.text import decoded

SEED = "seed.txt"
HANDOUT = "handout.zip"
SETTINGS = "nbgrader_config.py"
CONFIG = '''"""nbgrader reads this when it is run from this folder. Add your own settings at the end."""

from {course.name}.course.config import configure

c = get_config()  # noqa: F821
configure(c)
c.CourseDirectory.course_id = "{course.course_id}"
'''
LEAST_ROOM_MB = 1


class CourseFolder:
    """`coursedir` is nbgrader's view of it, and `course` includes its own chapters."""

    def __init__(self, config: Any, coursedir: Any = None) -> None:
        # nbgrader's commands make their `coursedir` before they have read all of `config`.
        self.config, self.coursedir = config, coursedir or adapter.CourseDirectory(config=config)
        self.root = Path(self.coursedir.root)
        self.course: Course = config.Workbook.course.within(self.root)

    @classmethod
    def at(cls, course: Course, root: Path) -> "CourseFolder":
        settings = root.resolve() / SETTINGS
        if not settings.is_file():
            raise InputError(f"{root} is not a course folder: it has no {SETTINGS}")
        try:
            config = PyFileConfigLoader(settings.name, str(settings.parent)).load_config()
        except (Exception, SystemExit) as error:
            raise InputError(f"{settings} does not run: {error}") from None
        if config.CourseDirectory.get("source_directory") != "solutions":
            raise InputError(f"{settings} belongs to another course; choose another folder")
        config.CourseDirectory.root, config.Workbook.course = str(settings.parent), course
        return cls(config)

    @classmethod
    def made(cls, course: Course, root: Path) -> "CourseFolder":
        if not (root / SETTINGS).exists():
            material.write_whole(root / SETTINGS, CONFIG.format(course=course).encode())
        return cls.at(course, root)

    @property
    def seed(self) -> str:
        return decoded((self.root / SEED).read_bytes()).strip() if (self.root / SEED).exists() else ""

    def place(self, step: str, student: str, chapter: str) -> Path:
        """`step` is one of nbgrader's: source, release, submitted, autograded or feedback."""
        return Path(self.coursedir.format_path(getattr(self.coursedir, f"{step}_directory"), student, chapter))

    def top(self, step: str) -> Path:
        return Path(self.root, getattr(self.coursedir, f"{step}_directory"))

    def notebook(self, step: str, chapter: str) -> Path:
        return self.place(step, ".", chapter) / material.exercises(chapter).name

    def students(self, chapter: str, steps: tuple[str, ...] = ("submitted", "autograded")) -> list[str]:
        """Those with a submission for the chapter, or a grade."""
        return sorted(
            {path.parent.name for step in steps for path in self.top(step).glob(f"[!.]*/{chapter}") if path.is_dir()}
        )

    def database(self) -> AbstractContextManager[Any]:
        return adapter.gradebook(self.coursedir)

    def assignment(self, database: Any, chapter: str) -> Assignment:
        solutions, release = self.notebook("source", chapter), self.notebook("release", chapter)
        tests = {cell.name: cell.source for cell in database.find_notebook(release.stem, chapter).source_cells}
        return Assignment(self.course, chapter, solutions, release, tests, self.seed)

    @contextmanager
    def changing(self) -> Iterator[None]:
        """Locks the folder against other runs, and closes it to other accounts."""
        if shutil.disk_usage(self.root).free < LEAST_ROOM_MB * 1e6:
            raise InputError(f"the disk that holds {self.root} is full: make room, and run this again")
        try:
            with FileLock(self.root / ".lock", timeout=0):
                self._make_private()
                yield
        except Timeout:
            raise InputError(f"another run is using {self.root}: wait for it to end, and run this again") from None
        except OSError as error:
            if is_storage_failure(error):
                lost = f"Nothing in {self.root} is lost"
                raise InputError(f"{error.strerror}. {lost}: make room, and run this again") from None
            raise

    def _make_private(self) -> None:
        mode = stat.S_IMODE(self.root.stat().st_mode)
        others = stat.S_IRWXO if self.coursedir.groupshared else stat.S_IRWXO | stat.S_IRWXG
        if mode & stat.S_ISVTX:
            raise InputError(f"{self.root} is everyone's, and grades are private: choose a folder of its own")
        if mode & others:
            with suppress(PermissionError):  # It is someone else's, or the file system has no permissions.
                self.root.chmod(mode & ~others)

    def add(self, chapter: str) -> None:
        """Adds what the folder lacks for a chapter, overwriting nothing."""
        for name in (material.solutions(chapter), material.exercises(chapter)):
            own, published = self.root / name, self.course.root / name
            if not own.exists():
                if not published.exists():
                    raise InputError(f"{own} is missing: run `{self.course.name} build {self.root}`")
                material.write_whole(own, published.read_bytes())
        self.register(chapter)

    def write_handout(self) -> None:
        """Zips a work folder without solutions, and with the instructor's added exercises."""
        course = self.course
        own = [material.exercises(chapter) for chapter in course.chapters if len(course.sources(chapter)) > 1]
        files: dict[str, str | bytes] = {material.HANDOUT: material.HANDOUT_TEXT.format(command=course.name)}
        for name in material.notebooks(course.root, with_solutions=False):
            source = self.root if name in own and (self.root / name).exists() else course.root
            files[name.as_posix()] = (source / name).read_bytes()
        saving.write_zip(self.root / HANDOUT, {f"{material.WORK}/{name}": data for name, data in files.items()})

    def draw_seed(self) -> None:
        if not self.seed:  # Anyone could work out the hidden cases and the quizzes.
            material.write_whole(self.root / SEED, f"{secrets.token_hex(16)}\n".encode())

    def register(self, chapter: str) -> None:
        """Draws the seed and enters a chapter in the gradebook, if that has not been done."""
        self.draw_seed()
        source, release = self.notebook("source", chapter), self.notebook("release", chapter)
        differing = _grade_ids(release) ^ _grade_ids(source)
        if differing:
            raise InputError(
                f"{source} and its release disagree on {', '.join(sorted(differing))}: "
                f"run `nbgrader generate_assignment {chapter} --force`"
            )
        if not self.is_entered(chapter, release):
            self.enter(chapter, source.parent)

    def is_entered(self, chapter: str, release: Path) -> bool:
        """Whether the gradebook has this release's cells. Other cells are refused once there are grades."""
        with self.database() as database, suppress(adapter.MissingEntry):
            known = {cell.name for cell in database.find_notebook(release.stem, chapter).source_cells}
            differing = known ^ _grade_ids(release)
            if known and differing and database.assignment_submissions(chapter):
                raise InputError(
                    f"{release.name} and the gradebook disagree on {', '.join(sorted(differing))}, and {chapter} already "
                    "has grades: put back the version that it was graded with, or use a new course folder"
                )
            return bool(known) and not differing
        return False

    def enter(self, chapter: str, solutions: Path) -> None:
        """Enters a chapter in the gradebook, which nbgrader does only as it makes a release."""
        with tempfile.TemporaryDirectory() as scratch:
            shutil.copytree(solutions, Path(scratch, self.place("source", ".", chapter).relative_to(self.root)))
            adapter.release(Path(scratch), chapter, self.config, db_url=self.coursedir.db_url)


def add_chapter(course: Course, root: Path, chapter: str, built: Path) -> None:
    """Brings a chapter's notebooks from `built` into a course folder. Those that they replace are kept in `replaced`."""
    folder = CourseFolder.made(course, root)
    with folder.changing():
        folder.is_entered(chapter, built / material.exercises(chapter))  # Refuses before anything has changed.
        folder.enter(chapter, (built / material.solutions(chapter)).parent)
        for path in sorted(built.rglob("*.ipynb")):
            name, content = path.relative_to(built), path.read_bytes()
            if (root / name).exists() and (root / name).read_bytes() != content:
                kept = root / "replaced" / time.strftime("%Y-%m-%d_%H%M%S") / name
                material.write_whole(kept, (root / name).read_bytes())
                print(f"The earlier {name} is now {kept}")
            material.write_whole(root / name, content)
        if (root / HANDOUT).exists():
            folder.write_handout()


def _grade_ids(notebook: Path) -> set[str]:
    return {cell.name for cell in read_cells(notebook) if cell.has_grade_id}

"""The one place that imports nbgrader. Its classes call `settings.Hooks` for the course's own chapters."""

import glob
import logging
import os
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from pathlib import Path
from typing import Any

import nbgrader
import nbgrader.api
import nbgrader.apps.api
import nbgrader.apps.autogradeapp
from nbconvert.exporters import HTMLExporter
from nbgrader import converters
from nbgrader.coursedir import CourseDirectory as CourseDirectory
from nbgrader.exchange.default import ExchangeCollect, ExchangeReleaseFeedback, ExchangeSubmit
from nbgrader.plugins import ExportPlugin
from nbgrader.preprocessors import AssignLatePenalties, NbGraderPreprocessor, SaveCells
from sqlalchemy.exc import DatabaseError, IntegrityError
from traitlets import Bool, Dict, Integer
from traitlets.config import Config

from workbook.classroom.running import result, submissions
from workbook.errors import InputError

MissingEntry = nbgrader.api.MissingEntry
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
SILENT = logging.Logger(__name__, logging.CRITICAL)

OVERRIDDEN = (
    "converters.Autograde.init_notebooks",
    "converters.Autograde._format_source",
    "exchange.default.ExchangeCollect._path_to_record",
    "exchange.default.ExchangeCollect.copy_files",
    "exchange.default.ExchangeReleaseFeedback.copy_files",
    "exchange.default.ExchangeSubmit.copy_files",
)
# Each module, and its function that must make the class which `install` replaces there.
PATCHED = {"apps.autogradeapp": "AutogradeApp.start", "apps.api": "NbGraderAPI.autograde"}


def require_internals() -> None:
    """Exits if an internal that is relied on has moved. After a mere `Exception`, nbgrader would grade its own way."""
    try:
        attrgetter(*OVERRIDDEN)(nbgrader)
        for name, user in PATCHED.items():
            module = attrgetter(name)(nbgrader)
            is_used = "Autograde" in attrgetter(user)(module).__code__.co_names
            if not (is_used and issubclass(module.Autograde, converters.Autograde)):
                raise AttributeError(f"{name}.{user} does not use Autograde")
    except AttributeError as error:
        raise SystemExit(f"nbgrader {nbgrader.__version__} cannot grade this course ({error}): install 0.9.6") from None


def install(c: Any) -> None:
    require_internals()
    _set_layout(c)
    c.GenerateFeedback.exporter_class = f"{__name__}.Feedback"
    c.ExchangeFactory.collect = f"{__name__}.Collect"
    c.ExchangeFactory.release_feedback = f"{__name__}.ReleaseFeedback"
    c.ExportApp.plugin_class = f"{__name__}.Export"
    # Its preprocessors can be set, but never see a renamed, damaged or resubmitted notebook.
    for name in PATCHED:
        attrgetter(name)(nbgrader).Autograde = Autograde


def _set_layout(c: Any) -> None:
    # nbgrader runs `alembic` by name, which is not on the PATH unless the environment has been activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    c.CourseDirectory.source_directory = "solutions"
    c.CourseDirectory.release_directory = "exercises"
    c.CourseDirectory.ignore = [*CourseDirectory.ignore.default(), result.FILE]
    c.ClearSolutions.code_stub = {"python": "# Your code here\nraise NotImplementedError()"}
    c.GenerateAssignment.preprocessors = [
        RemoveExplanations,
        *converters.GenerateAssignment.preprocessors.default_args[0],
    ]


@contextmanager
def gradebook(coursedir: Any) -> Iterator[Any]:
    """Opens the gradebook. A write that fails gives one line, in place of nbgrader's tracebacks."""

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return bool(record.pathname != nbgrader.api.__file__)

    log = logging.getLogger("tornado.application")
    log.addFilter(is_from_elsewhere)
    try:
        with nbgrader.api.Gradebook(coursedir.db_url, coursedir.course_id or "default_course") as database:
            yield database
    except Exception as error:
        cause = database_failure(error)
        if cause:
            raise InputError(f"the gradebook in {coursedir.root} cannot be used: {cause}. No grade is lost") from None
        raise
    finally:
        log.removeFilter(is_from_elsewhere)


def database_failure(error: BaseException) -> str:
    """Why the database as a whole failed, as on a full disk. nbgrader calls that an invalid entry."""
    cause = error.__context__ if isinstance(error, nbgrader.api.InvalidEntry) else error
    return str(cause.orig) if isinstance(cause, DatabaseError) and not isinstance(cause, IntegrityError) else ""


def release(root: Path, chapter: str, config: Any = None, **database: str) -> None:
    """Makes `root`'s exercises from its solutions. With `config` and `db_url`, it enters them in that gradebook."""
    if not database:
        config = Config()
        _set_layout(config)
        config.GenerateAssignment.preprocessors.remove(SaveCells)  # Making a gradebook would take most of the time.
    coursedir = CourseDirectory(config=config, root=str(root), assignment_id=chapter, **database)
    try:
        converters.GenerateAssignment(coursedir=coursedir, config=config, log=SILENT, no_database=not database).start()
    except converters.NbGraderException as error:
        cause = str(error.__context__ or f"run `nbgrader generate_assignment {chapter}` to see why").splitlines()[0]
        raise InputError(f"nbgrader could not enter the solutions of {chapter}: {cause}") from None


def penalise(config: Any, stored: Any, **keys: str) -> None:
    """Applies the instructor's `LateSubmissionPlugin`, which by default takes nothing off."""
    AssignLatePenalties(config=config, log=SILENT).preprocess(stored, {"nbgrader": keys})


class Autograde(converters.Autograde):  # type: ignore[misc]
    """Grades this course's chapters. An instructor's other assignments get nbgrader's own treatment."""

    jobs = Integer(min(CORES, 8), min=1, help="How many hand-ins run at once.").tag(config=True)
    no_sandbox = Bool(False, help="Grade even where there is no sandbox.").tag(config=True)
    limits: Any = Dict(help="Changes to the limits on a hand-in, such as {'memory_mb': 4096}.").tag(config=True)

    def start(self) -> None:
        hooks, found, failed = self.config.Workbook.hooks(self.config, self.coursedir), self._submissions(), []
        self.chapters = hooks.course.assignments
        ours = {chapter: students for chapter, students in found.items() if chapter in self.chapters}
        try:
            for chapter, students in ours.items():
                failed += hooks.grade(chapter, students, self)
        except (InputError, OSError) as error:
            self.log.error("%s", error)
            raise converters.NbGraderException(str(error)) from None
        if not ours or len(ours) < len(found):
            super().start()
        if failed:
            raise converters.NbGraderException(f"Not graded: {', '.join(failed)}")

    def init_notebooks(self) -> None:
        super().init_notebooks()
        self.assignments: dict[str, Any] = {
            path: notebooks for path, notebooks in self.assignments.items() if self._ids(path)[1] not in self.chapters
        }

    def _submissions(self) -> dict[str, list[str]]:
        """Students by assignment, whatever their folders hold."""
        coursedir, found = self.coursedir, dict[str, list[str]]()
        pattern = self._format_source(coursedir.assignment_id, coursedir.student_id)
        for path in sorted(glob.glob(pattern.replace(coursedir.root, glob.escape(coursedir.root), 1))):
            student, assignment = self._ids(path)
            if os.path.isdir(path) and student not in coursedir.student_id_exclude.split(","):
                found.setdefault(assignment, []).append(student)
        return found

    def _ids(self, path: str) -> tuple[str, str]:
        match = re.match(self._format_source("(?P<assignment>.*)", "(?P<student>.*)", escape=True), path, re.S)
        return (match["student"], match["assignment"]) if match else ("", "")


class RemoveExplanations(NbGraderPreprocessor):  # type: ignore[misc]
    """Gives the release its own title, and none of the cells that explain a solution."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        nb.cells = [cell for cell in nb.cells if "why" not in cell.metadata.get("tags", [])]
        for cell in nb.cells:
            cell.source = cell.metadata.pop("released_as", cell.source)
        return nb, resources


class Feedback(HTMLExporter):
    """Makes `nbgrader generate_feedback` write the same page as the `grade` command."""

    def from_notebook_node(self, nb: Any, resources: Any = None, **options: Any) -> tuple[Any, dict[str, Any]]:
        hooks = self.config.Workbook.hooks(self.config, getattr(self.parent, "coursedir", None))
        chapter, student = resources["nbgrader"]["assignment"], resources["nbgrader"]["student"]
        if chapter not in hooks.course.assignments:
            return super().from_notebook_node(nb, resources, **options)
        return hooks.feedback(chapter, student), {**resources, "output_extension": ".html"}


class Submit(ExchangeSubmit):  # type: ignore[misc]
    """For a hub. Closes a submission to all but its student and the instructor's group."""

    def copy_files(self) -> None:
        super().copy_files()
        Path(self.inbound_path, self.assignment_filename).chmod(0o770)


class Collect(ExchangeCollect):  # type: ignore[misc]
    """Skips a submission that another account made, or that holds a link, which nbgrader would follow."""

    def _path_to_record(self, path: str) -> dict[str, Any]:
        # A forged one is set apart here, so that it cannot hide the student's own earlier one.
        record: dict[str, Any] = super()._path_to_record(path)
        if self.check_owner and sys.platform != "win32" and _account(path) != record["username"]:
            advice = "if accounts are not named after students, set c.ExchangeCollect.check_owner = False"
            self.log.warning("%s was made by the account %s, and was not collected; %s", path, _account(path), advice)
            record["username"] = ""
        return record

    def copy_files(self) -> None:
        self.src_records: list[dict[str, Any]] = [record for record in self.src_records if record["username"]]
        for record in list(self.src_records):
            folder = Path(self.inbound_path, record["filename"])
            if folder.is_symlink() or any(path.is_symlink() for path in folder.rglob("*")):
                self.log.warning("%s holds a link, and was not collected", folder)
                self.src_records.remove(record)
        super().copy_files()


def _account(path: str) -> str:
    try:
        return Path(path).owner()
    except (KeyError, OSError):
        return "unknown"


class ReleaseFeedback(ExchangeReleaseFeedback):  # type: ignore[misc]
    """Skips a submission that did not come through the exchange, at which nbgrader would stop."""

    src_path: str

    def copy_files(self) -> None:
        for folder in sorted(glob.glob(self.src_path)):
            if all(Path(folder, name).is_file() for name in submissions.EXCHANGE_FILES):
                self.src_path = glob.escape(folder)
                super().copy_files()
            else:
                self.log.warning("%s did not come through the exchange; send its feedback yourself", folder)


class Export(ExportPlugin):  # type: ignore[misc]
    def export(self, gradebook: Any) -> None:
        path, assignments, students = Path(self.to or "grades.csv"), self.assignment or [], self.student or []
        self.log.info("Exporting grades to %s", path)
        self.config.Workbook.hooks(self.config).export(path, list(map(str, assignments)), list(map(str, students)))

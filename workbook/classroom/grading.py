"""Grading a chapter: what `nbgrader autograde`, Formgrader's Autograde button and the `grade` command all run."""

import hashlib
import itertools
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import fields
from pathlib import Path

from workbook.classroom import adapter
from workbook.classroom.book import Book
from workbook.classroom.folder import SEED, CourseFolder
from workbook.classroom.intake import receipts
from workbook.classroom.running import Conditions, Limits, NoKernel, Paper, Program, Result, handin, result, sandbox
from workbook.errors import InputError, is_storage_failure
from workbook.text import listed

Graded = Future[tuple[Program, Result]]


def grade(
    folder: CourseFolder, chapter: str, students: list[str], settings: adapter.Autograde, private: tuple[Path, ...] = ()
) -> Generator[tuple[str, Result], None, None]:
    """Yields each student's result as it is stored. Those whose grade still holds come first."""
    contained = conditions(folder, settings, private)
    folder.register(chapter)
    with folder.gradebook() as gradebook:
        book = Book(folder, gradebook, chapter)
        book.paper.require_installed()
        if not settings.create_student and (unknown := set(students) - {each.id for each in gradebook.students}):
            raise InputError(f"not in the gradebook: {', '.join(sorted(unknown))}")
        due, rules = [], _rules(book.paper, contained.limits)
        for student in students:
            if settings.force or not _holds(book, student, rules):
                due.append(student)
            else:
                yield student, book.result(student)
        with closing(_run(folder, due, book.paper, contained, settings.jobs)) as finished:
            for student, future in finished:
                yield student, _stored(book, student, future, rules)


def conditions(folder: CourseFolder, settings: adapter.Autograde, private: tuple[Path, ...] = ()) -> Conditions:
    if not sandbox.available() and not settings.no_sandbox:
        raise InputError(
            "bubblewrap is missing or cannot run here, so hand-ins could use the network and read and change your files: "
            "to grade all the same, add --no-sandbox, or c.Autograde.no_sandbox = True to nbgrader_config.py"
        )
    known = [each.name for each in fields(Limits)]
    for name, value in settings.limits.items():
        if name not in known or not isinstance(value, int | float) or value <= 0:
            raise InputError(f"cannot set the limit {name} to {value!r}; give a positive number for {known}")
    return Conditions(Limits(**settings.limits), sandbox.available(), [*_secrets(folder), *private])


def _holds(book: Book, student: str, rules: bytes) -> bool:
    """A hand-in that the grader could not settle is tried again, until a person has marked it."""
    before, grades = book.result(student), book.grades(student)
    if not grades or before.fingerprint != _fingerprint(book, student, rules):
        return False
    unmarked = [each for each in grades if each.auto_score is None and each.manual_score is None]
    return before.status not in result.WORTH_RETRYING or all(each.name in book.paper.written for each in unmarked)


def _stored(book: Book, student: str, future: Graded, rules: bytes) -> Result:
    try:
        program, found = future.result()
        receipt = receipts.load(book.folder.root, student, book.chapter) or receipts.Receipt(student)
        found.flags += receipt.flags
        if receipt.other_files and book.paper.written.keys() - found.answers.keys():
            found.has_other_text = True
            found.notes.append(f"{listed(receipt.other_files)} was handed in too, and the grader cannot read it")
        found.fingerprint = _fingerprint(book, student, rules)
        book.store(student, program, found, receipt.sent)
    except Exception as error:  # One hand-in must never stop the class.
        if is_storage_failure(error) or adapter.database_failure(error) or isinstance(error, NoKernel):
            raise
        return book.withdraw(student, f"the grader failed: {type(error).__name__}: {error}"[:300])
    return found


def _run(
    folder: CourseFolder, students: list[str], paper: Paper, conditions: Conditions, jobs: int
) -> Generator[tuple[str, Graded], None, None]:
    """Threads are enough, since each waits on a process. Few are queued, which keeps memory flat."""
    waiting, running = iter(students), dict[Graded, str]()
    with ThreadPoolExecutor(jobs) as pool:
        try:
            while True:
                for student in itertools.islice(waiting, jobs + 1 - len(running)):
                    source = folder.place("submitted", student, paper.chapter)
                    running[pool.submit(_graded, source, paper, conditions)] = student
                if not running:
                    return
                for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                    yield running.pop(future), future
        finally:
            conditions.stop.set()


def _graded(source: Path, paper: Paper, conditions: Conditions) -> tuple[Program, Result]:
    files = handin.digest(source)
    program, found = handin.grade(source, paper, conditions)
    found.files = files
    return program, found


def _secrets(folder: CourseFolder) -> list[Path]:
    steps = [
        getattr(folder.coursedir, f"{step}_directory") for step in ("source", "submitted", "autograded", "feedback")
    ]
    own = [*steps, "gradebook.db", "grades.csv", "report.html", "reports", "replaced", receipts.FOLDER, SEED]
    exchange = folder.context.config.Exchange.get("root", "/usr/local/share/nbgrader/exchange")
    return [*(folder.root / name for name in own), Path(exchange)]


def _fingerprint(book: Book, student: str, rules: bytes) -> str:
    """Covers the hand-in's files, when it came and when it was due."""
    source = book.folder.place("submitted", student, book.chapter)
    receipt = receipts.load(book.folder.root, student, book.chapter) or receipts.Receipt(student)
    submission = book.submission(student)
    due = submission.duedate if submission else book.gradebook.find_assignment(book.chapter).duedate
    names = [str(path.relative_to(source)) for path in handin.files(source)]
    facts = (names, handin.digest(source, leave_out=()), receipt.sent, receipt.flags, receipt.other_files, due)
    return hashlib.sha256(rules + ascii(facts).encode()).hexdigest()


def _rules(paper: Paper, limits: Limits) -> bytes:
    """All that a grade depends on besides the hand-in. A change to any of it makes the grade due again."""
    digest = hashlib.sha256(repr((paper.checks, paper.cells, limits, sandbox.available())).encode())
    for place in sandbox.code(paper):
        for path in [place] if place.is_file() else sorted([*place.rglob("*.py"), *place.rglob("assignment.md")]):
            digest.update(path.read_bytes())
    return digest.digest()

"""Grading a chapter, for `nbgrader autograde`, Formgrader and the `grade` command alike."""

import hashlib
import itertools
from collections.abc import Generator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import fields
from pathlib import Path

from workbook.classroom import adapter
from workbook.classroom.folder import SEED, CourseFolder
from workbook.classroom.gradebook import Gradebook, is_unmarked
from workbook.classroom.intake import receipts
from workbook.classroom.intake.record import Record
from workbook.classroom.running import kernel, sandbox, submissions
from workbook.classroom.running.notebook import Notebook
from workbook.classroom.running.result import UNREAD, WORTH_RETRYING, Result
from workbook.course import QUIZZES
from workbook.errors import InputError, is_storage_failure
from workbook.text import listed

SECRETS = ("gradebook.db", "grades.csv", "report.html", "reports", "replaced", receipts.FOLDER, SEED, QUIZZES)

Job = Future[tuple[Notebook, Result]]


class Grader:
    """Refuses bad `settings` before anything has changed. The sandbox hides the course's secrets and `private`."""

    def __init__(self, folder: CourseFolder, chapter: str, settings: adapter.Autograde, *private: Path) -> None:
        if not (sandbox.available() or settings.no_sandbox or chapter in folder.course.quizzes):
            raise InputError(
                "bubblewrap is missing or cannot run here, so hand-ins could use the network and read and change "
                "your files: to grade all the same, add --no-sandbox, or c.Autograde.no_sandbox = True to nbgrader_config.py"
            )
        known = [field.name for field in fields(sandbox.Limits)]
        for name, value in settings.limits.items():
            if name not in known or not isinstance(value, int | float) or value <= 0:
                raise InputError(f"cannot set the limit {name} to {value!r}; give a positive number for {known}")
        secrets = [folder.top(step) for step in ("source", "submitted", "autograded", "feedback")]
        secrets += [folder.root / name for name in SECRETS]
        exchange = Path(folder.config.Exchange.get("root", "/usr/local/share/nbgrader/exchange"))
        self.folder, self.chapter, self.settings = folder, chapter, settings
        limits = sandbox.Limits(**settings.limits)
        self.conditions = sandbox.Conditions(limits, sandbox.available(), [*secrets, exchange, *private])

    def grade(self, students: list[str]) -> Generator[tuple[str, Result], None, None]:
        """Yields each student's result as it is stored. Those whose grade still holds come first."""
        self.folder.register(self.chapter)
        with self.folder.database() as database:
            self.gradebook = Gradebook(self.folder, database, self.chapter)
            self.gradebook.assignment.require_installed()
            unknown = set(students) - {student.id for student in database.students}
            if unknown and not self.settings.create_student:
                raise InputError(f"not in the gradebook: {', '.join(sorted(unknown))}")
            due, self.rules = [], self._hash_rules()
            for student in students:
                if self.settings.force or not self._holds(student):
                    due.append(student)
                else:
                    yield student, self.gradebook.result(student)
            yield from self._in_parallel(due)

    def _holds(self, student: str) -> bool:
        """Whether the stored grade is up to date. What the grader left undecided is not, until it is marked."""
        before, grades = self.gradebook.result(student), self.gradebook.grades(student)
        if not grades or before.fingerprint != self._fingerprint(student):
            return False
        unmarked = {grade.name for grade in grades if is_unmarked(grade)}
        return before.status not in WORTH_RETRYING or unmarked <= self.gradebook.assignment.written.keys()

    def _in_parallel(self, students: list[str]) -> Generator[tuple[str, Result], None, None]:
        # Threads are enough, since each waits on a process. Few are queued, which keeps memory flat.
        waiting, running = iter(students), dict[Job, str]()
        with ThreadPoolExecutor(self.settings.jobs) as pool:
            try:
                while True:
                    for student in itertools.islice(waiting, self.settings.jobs + 1 - len(running)):
                        running[pool.submit(self._run, Record(self.folder, student, self.chapter))] = student
                    if not running:
                        return
                    for job in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                        student = running.pop(job)
                        yield student, self._store(student, job)
            finally:
                self.conditions.stop.set()

    def _run(self, record: Record) -> tuple[Notebook, Result]:
        files, not_copied = submissions.digest(record.place), record.receipt().other_files
        notebook, result = submissions.grade(record.place, self.gradebook.assignment, self.conditions, not_copied)
        result.files = files
        return notebook, result

    def _store(self, student: str, job: Job) -> Result:
        try:
            notebook, result = job.result()
            receipt = Record(self.folder, student, self.chapter).receipt()
            result.flags += receipt.flags
            if receipt.other_files and self.gradebook.assignment.written.keys() - result.answers.keys():
                result.has_other_text = True
                result.notes.append(UNREAD.format(listed(receipt.other_files)))
            result.fingerprint = self._fingerprint(student)
            self.gradebook.store(student, notebook, result, receipt.sent)
        except Exception as error:  # One submission must never stop the class.
            if is_storage_failure(error) or adapter.database_failure(error) or isinstance(error, kernel.NoKernel):
                raise
            return self.gradebook.withdraw(student, f"the grader failed: {type(error).__name__}: {error}"[:300])
        return result

    def _fingerprint(self, student: str) -> str:
        """A hash of the rules, the submission's files, when it came and when it was due."""
        record = Record(self.folder, student, self.chapter)
        source, receipt = record.place, record.receipt()
        due = (self.gradebook.submission(student) or self.gradebook.database.find_assignment(self.chapter)).duedate
        names = [str(path.relative_to(source)) for path in submissions.files(source)]
        facts = (names, submissions.digest(source, leave_out=()), receipt.sent, receipt.flags, receipt.other_files, due)
        return hashlib.sha256(self.rules + ascii(facts).encode()).hexdigest()

    def _hash_rules(self) -> bytes:
        """A hash of all that a grade depends on besides the submission."""
        assignment, limits = self.gradebook.assignment, self.conditions.limits
        rules = (assignment.checks, assignment.cells, assignment.quiz, limits, sandbox.available())
        digest = hashlib.sha256(repr(rules).encode())
        for place in sandbox.code(assignment):
            for path in [place] if place.is_file() else sorted([*place.rglob("*.py"), *place.rglob("assignment.md")]):
                digest.update(path.read_bytes())
        return digest.digest()

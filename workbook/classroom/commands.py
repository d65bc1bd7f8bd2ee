"""The `teach` and `grade` commands."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import closing, nullcontext
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace
from tqdm import tqdm

from workbook import material
from workbook.classroom import adapter, grading, paper, reports
from workbook.classroom.folder import HANDOUT, SEED, CourseFolder
from workbook.classroom.gradebook import Gradebook
from workbook.classroom.intake.downloads import Reader, Unpacked
from workbook.classroom.intake.receipts import Receipt
from workbook.classroom.intake.record import Record
from workbook.classroom.intake.roster import Roster
from workbook.classroom.intake.students import Matcher, Students
from workbook.classroom.running import result
from workbook.classroom.running.sheets import Quiz
from workbook.classroom.term import Term
from workbook.course import Course
from workbook.errors import InputError


@dataclass(frozen=True)
class Request:
    """The `grade` command's arguments."""

    chapter: str
    source: Path
    out: Path
    jobs: int | None
    seed: str | None
    roster: Path | None
    student: str | None
    name_column: Sequence[str]
    id_column: Sequence[str]
    folders: str | None
    no_sandbox: bool


def teach(course: Course, root: Path) -> None:
    added, kept = material.lay_out(course.root, root)
    folder = CourseFolder.made(course, root)
    with folder.changing():
        for chapter in course.chapters:
            folder.add(chapter)
        folder.write_handout()
    with folder.database() as database:
        for assignment in sorted(database.assignments, key=lambda assignment: assignment.name):
            print(f"  {assignment.name:<28}{assignment.max_score:>4g} points")
    print(f"The course folder is {root}: {added} notebooks added, {kept} left as they are. Run nbgrader from there.")
    print(f"Give students {root / HANDOUT}, which has no solutions. Keep {root / SEED} to yourself.")


def grade(course: Course, request: Request) -> bool:
    """Returns whether the grader got through every submission, whatever their statuses."""
    out, source = request.out, request.source
    course = course.within(out)
    chapter = course.assignment_called(request.chapter)
    in_place = source.resolve() == out.resolve() / "submitted" and not request.student
    _check_arguments(request, chapter, in_place)
    roster = Roster.given(out, request.roster, request.name_column, request.id_column)
    if chapter in course.quizzes and source.suffix.lower() in (".csv", ".tsv", ".xlsx") and not request.student:
        return _enter_marks(CourseFolder.at(course, out), chapter, request, roster)
    known = {path.name for path in (out / "submitted").glob("*")}
    reader = Reader(course, chapter, lambda name: name in known or bool(roster.find(Receipt(name))), request.folders)
    nothing_new = nullcontext(("nbgrader's submitted folder", list[Unpacked]()))
    with nothing_new if in_place else reader.unpacked(source, request.student) as (layout, submissions):
        folder = CourseFolder.made(course, out)
        settings = adapter.Autograde(coursedir=folder.coursedir, config=folder.config)
        settings.jobs = request.jobs or settings.jobs
        settings.no_sandbox |= request.no_sandbox
        grader = grading.Grader(folder, chapter, settings, source)
        with folder.changing():
            students = Students(folder, roster)
            by_student = _match(students, chapter, submissions, request.student)
            folder.add(chapter)
            count = len(folder.students(chapter, ("submitted",)) if in_place else submissions)
            print(f"{source} is {layout}: {count} student{'' if count == 1 else 's'}.")
            if request.roster:
                roster.store(folder.root)
                print(
                    f"{request.roster} lists {len(roster.people)} students, and the first is {roster.people[0].name}."
                )
            if request.seed:
                material.write_whole(folder.root / SEED, f"{request.seed}\n".encode())
            _store(students, chapter, by_student)
            if request.student:
                _withdraw_original(students, chapter, *by_student.popitem(), source.resolve())
            Students(folder, roster).remember_worksheet(chapter, is_new=bool(request.roster))
            _run_with_progress(grader)
            return _publish(folder, chapter, out)


def _enter_marks(folder: CourseFolder, name: str, request: Request, roster: Roster) -> bool:
    """Enters a quiz's marks from paper, as manual marks on a hand-in that stands for the sheet."""
    quiz = Quiz.load(folder.course.quizzes[name])
    rows = paper.read_marks(request.source, quiz, roster)
    grader = grading.Grader(folder, name, adapter.Autograde(coursedir=folder.coursedir, config=folder.config))
    with folder.changing():
        folder.add(name)
        roster.store(folder.root)
        by_student = paper.hand_in(Students(folder, roster), quiz, rows)
        _run_with_progress(grader)
        with folder.database() as database:
            gradebook = Gradebook(folder, database, name)
            for student, marks in by_student.items():
                for cell in gradebook.mark(student, marks):
                    print(f"  {student}: {cell} has changed since this mark was entered, and stays as in Formgrader.")
        print(f"{request.source} has marks for {len(rows)} of the {len(quiz.sheets)} sheets.")
        return _publish(folder, name, request.out)


def _check_arguments(request: Request, chapter: str, in_place: bool) -> None:
    if request.jobs is not None and request.jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {request.jobs}")
    for flag, value in (("--seed", request.seed), ("--student", request.student)):
        if value is not None and not value.strip():
            raise InputError(f"{flag} cannot be empty")
    out, source = request.out.resolve(), request.source.resolve()
    if in_place:
        if not any(source.glob(f"*/{chapter}")):
            raise InputError(f"{request.source} has no STUDENT/{chapter} folders")
    elif request.student and source.parent == out / "submitted":
        if source.is_dir() and not (source / chapter).is_dir():
            raise InputError(f"{request.source} has no hand-in for {chapter}")
    elif out.is_relative_to(source) or source.is_relative_to(out / "submitted"):
        raise InputError(
            f"{request.out} and {request.source} overlap, and hand-ins are never written to; choose another --out"
        )


def _match(students: Students, chapter: str, submissions: list[Unpacked], wanted: str | None) -> dict[str, Unpacked]:
    """The submissions by student. `wanted` is the one whom the instructor has named."""
    matcher = Matcher(students, chapter)
    if wanted:
        (submission,) = submissions
        student, receipt = matcher.called(wanted, submission.digest)
        submission.receipt = replace(receipt, by_hand=True, other_files=submission.receipt.other_files)
        return {student: submission}
    found = dict(zip(matcher.assign(submissions), submissions, strict=True))
    for student in found:
        Record(students.folder, student, chapter).require_replaceable()
    return found


def _store(students: Students, chapter: str, by_student: dict[str, Unpacked]) -> None:
    before = students.in_chapter(chapter)
    turn = 1 + max((receipt.turn for receipt in before.values()), default=0)
    for student, submission in by_student.items():
        submission.receipt.turn = turn
        if submission.receipt.by_hand:
            print(
                f"  It counts for {student}"
                + ("." if student in students.known else ", who is new to the course folder.")
            )
        news = Record(students.folder, student, chapter).add(submission, before.get(student))
        if news:
            print(f"  {student} {news}.")
        for flag in submission.receipt.flags:
            print(f"  {student}: {flag}.")


def _withdraw_original(students: Students, chapter: str, owner: str, submission: Unpacked, source: Path) -> None:
    """If the files just given to `owner` were on record under another name, moves them and their marks from it."""
    folder = students.folder
    if source.parent == folder.root / "submitted":
        originals = [source.name]
    else:
        originals = []
        for student, receipt in students.in_chapter(chapter).items():
            is_unmatched = students.matches(chapter)[student].doubt and not receipt.id
            if is_unmatched and Record(folder, student, chapter).digests()[:1] == [submission.digest]:
                originals.append(student)
    if len(originals) == 1 and originals != [owner]:
        with folder.database() as database:
            Gradebook(folder, database, chapter).transfer(originals[0], owner)
        Record(folder, originals[0], chapter).withdraw()
        print(f"  It no longer counts for {originals[0]}.")


def _run_with_progress(grader: grading.Grader) -> None:
    students = grader.folder.students(grader.chapter, ("submitted",))
    sys.stdout.flush()
    # A log gets a line only from a long run, so that an error in a short one stands alone.
    delay, interval = (0, 0.1) if sys.stderr.isatty() else (30, 30)
    with closing(grader.grade(students)) as results:
        for _ in tqdm(
            results, f"Grading {grader.chapter}", len(students), unit=" hand-ins", delay=delay, mininterval=interval
        ):
            pass


def _publish(folder: CourseFolder, chapter: str, out: Path) -> bool:
    with folder.database() as database:
        rows = reports.publish(Term(folder, database), chapter)
    statuses = Counter(row.status for row in rows)
    print(f"{chapter}: " + ", ".join(f"{count} {status}" for status, count in statuses.most_common()))
    for row in rows:
        if row.status == result.UNMATCHED:
            print(f"  {row.student} {row.match.doubt}.")
        elif row.status == result.WRONG_SHEET:
            print(f"  {row.student}: {row.flags[-1]}.")
    if statuses[result.UNMATCHED]:
        command = f'{folder.course.name} grade {chapter} "{out}/submitted/NAME" --out "{out}" --student WHO'
        print(f"  To say whose each is: {command}")
    print(f"Wrote grades.csv and report.html in {out / 'reports' / chapter}, and students' pages in {out / 'feedback'}")
    return result.NOT_GRADED not in statuses

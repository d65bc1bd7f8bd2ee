"""The `teach` and `grade` commands."""

import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from workbook import material
from workbook.classroom import adapter, grading, intake, outputs, table
from workbook.classroom.book import Book
from workbook.classroom.folder import HANDOUT, SEED, CourseFolder
from workbook.classroom.intake import class_list, filing, names, receipts
from workbook.classroom.intake.roster import Roster
from workbook.classroom.running import handin, result
from workbook.course import Course
from workbook.errors import InputError


@dataclass(frozen=True)
class Request:
    """The `grade` command's arguments."""

    chapter: str
    source: Path
    out: Path
    jobs: int | None = None
    seed: str | None = None
    roster: Path | None = None
    student: str | None = None
    name_column: Sequence[str] = ()
    id_column: Sequence[str] = ()
    folders: str | None = None
    no_sandbox: bool = False


def teach(course: Course, root: Path) -> None:
    added, kept = material.lay_out(course.root, root)
    folder = CourseFolder.made(course, root)
    with folder.changing():
        for chapter in course.chapters:
            folder.add(chapter)
        folder.write_handout()
    with folder.gradebook() as gradebook:
        for assignment in sorted(gradebook.assignments, key=lambda each: each.name):
            print(f"  {assignment.name:<28}{assignment.max_score:>4g} points")
    print(f"The course folder is {root}: {added} notebooks added, {kept} left as they are. Run nbgrader from there.")
    print(f"Give students {root / HANDOUT}, which has no solutions. Keep {root / SEED} to yourself.")


def grade(course: Course, request: Request) -> bool:
    """Returns whether the grader got through every hand-in, whatever their statuses."""
    chapter, out = course.within(request.out).chapter_called(request.chapter), request.out
    in_place = _vet(request, chapter)
    roster = class_list.read(request.roster, request.name_column, request.id_column) if request.roster else None
    with ExitStack() as stack:
        layout, parcels = "nbgrader's submitted folder", list[intake.Parcel]()
        if not in_place:
            sorter = _sorter(request, course.within(out), chapter, roster or class_list.stored(out))
            layout, parcels = stack.enter_context(
                intake.unpacked(request.source, course.within(out), sorter, request.student)
            )
        folder = CourseFolder.made(course, out)
        settings = adapter.Autograde(coursedir=folder.coursedir, config=folder.context.config)
        settings.jobs = request.jobs or settings.jobs
        settings.no_sandbox = request.no_sandbox or settings.no_sandbox
        grading.conditions(folder, settings)  # Refuses before anything has changed.
        stack.enter_context(folder.changing())
        register = intake.Register(folder, roster=roster)
        students = _students(intake.Senders(register, chapter), parcels, request)
        folder.add(chapter)
        count = len(folder.students(chapter, ("submitted",))) if in_place else len(parcels)
        print(f"{request.source} is {layout}: {count} student{'' if count == 1 else 's'}.", flush=True)
        _remember(folder, request, roster)
        _file(register, chapter, dict(zip(students, parcels, strict=True)))
        if request.student:
            _withdraw_original(register, chapter, students[0], parcels[0], request.source)
        intake.Register(folder, roster=roster).remember_worksheet(chapter)
        _run(folder, chapter, settings, request.source)
        with table.reading(folder) as term:
            rows = outputs.publish(term, chapter)
    statuses = Counter(row.status for row in rows)
    print(f"{chapter}: " + ", ".join(f"{count} {status}" for status, count in statuses.most_common()))
    for row in rows:
        if row.status == result.UNMATCHED:
            print(f"  {row.student} {row.doubt}.")
    if statuses[result.UNMATCHED]:
        print(
            f'  To say whose each is: {course.name} grade {chapter} "{out}/submitted/NAME" --out "{out}" --student WHO'
        )
    print(f"Wrote grades.csv and report.html in {out / 'reports' / chapter}, and students' pages in {out / 'feedback'}")
    return not statuses[result.NOT_GRADED]


def _vet(request: Request, chapter: str) -> bool:
    """Refuses bad arguments. Returns whether the hand-ins are those already in the course folder."""
    if request.jobs is not None and request.jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {request.jobs}")
    for flag, value in (("--seed", request.seed), ("--student", request.student)):
        if value is not None and not value.strip():
            raise InputError(f"{flag} cannot be empty")
    if (request.name_column or request.id_column) and not request.roster:
        raise InputError("--name-column and --id-column are for the class list: give that with --roster")
    out, source = request.out.resolve(), request.source.resolve()
    if source == out / "submitted" and not request.student:
        if not any(source.glob(f"*/{chapter}")):
            raise InputError(f"{request.source} has no STUDENT/{chapter} folders")
        return True
    is_one_students = request.student and source.parent == out / "submitted"
    if is_one_students and source.is_dir() and not (source / chapter).is_dir():
        raise InputError(f"{request.source} has no hand-in for {chapter}")
    if out.is_relative_to(source) or (source.is_relative_to(out / "submitted") and not is_one_students):
        raise InputError(
            f"{request.out} and {request.source} overlap, and hand-ins are never written to; choose another --out"
        )
    return False


def _sorter(request: Request, course: Course, chapter: str, roster: Roster) -> intake.Sorter:
    known = {path.name for path in (request.out / "submitted").glob("*")}

    def is_student(name: str) -> bool:
        return name in known or bool(roster.find(receipts.Receipt(name)))

    sorter = intake.Sorter(chapter, course.chapters, is_student, request.folders)
    name = request.source.name
    if not request.student and handin.is_notebook(name) and sorter.is_nameless(names.stem(name)):
        raise InputError(f"{name} does not say whose it is: add --student and their name")
    return sorter


def _students(senders: intake.Senders, parcels: list[intake.Parcel], request: Request) -> list[str]:
    if request.student:
        student, called = senders.called(request.student, parcels[0].digest)
        delivery = parcels[0].delivery
        delivery.receipt = replace(called, by_hand=True, other_files=delivery.receipt.other_files)
        return [student]
    students = senders.assign(parcels)
    filing.require_replaceable(senders.register.folder, senders.chapter, students)
    return students


def _remember(folder: CourseFolder, request: Request, roster: Roster | None) -> None:
    if roster:
        class_list.store(folder.root, roster)
        print(f"{request.roster} lists {len(roster.people)} students, and the first is {roster.people[0].name}.")
    if request.seed is not None:
        material.write_whole(folder.root / SEED, f"{request.seed}\n".encode())


def _file(register: intake.Register, chapter: str, parcels: dict[str, intake.Parcel]) -> None:
    turn = 1 + max((own[chapter].turn for own in register.known.values() if chapter in own), default=0)
    for student, parcel in parcels.items():
        receipt, own = parcel.delivery.receipt, register.known.get(student, {})
        receipt.turn = turn
        if receipt.by_hand:
            print(f"  It counts for {student}" + ("." if own else ", who is new to the course folder."))
        if said := filing.file(register.folder, chapter, student, parcel, own.get(chapter)):
            print(f"  {said}.")
        for flag in receipt.flags:
            print(f"  {student}: {flag}.")


def _withdraw_original(
    register: intake.Register, chapter: str, owner: str, parcel: intake.Parcel, source: Path
) -> None:
    """A hand-in that was on record under another name now has its owner. Marks by hand go with it."""
    folder = register.folder
    if source.resolve().parent == folder.root / "submitted":
        originals = [source.resolve().name]
    else:
        in_doubt = [student for student, match in register.matches(chapter).items() if match.doubt]
        without_id = [student for student in in_doubt if not register.known[student][chapter].id]
        originals = [student for student in without_id if parcel.digest in filing.seen(folder, chapter, student)[:1]]
    if len(originals) == 1 and originals != [owner]:
        with folder.gradebook() as gradebook:
            Book(folder, gradebook, chapter).hand_over(originals[0], owner)
        filing.withdraw(folder, chapter, originals[0])
        print(f"  It no longer counts for {originals[0]}.")


def _run(folder: CourseFolder, chapter: str, settings: adapter.Autograde, source: Path) -> None:
    students = folder.students(chapter, ("submitted",))
    sys.stdout.flush()
    with closing(grading.grade(folder, chapter, students, settings, (source,))) as results:
        # A log gets a line only from a long run, so that an error in a short one stands alone.
        delay, interval = (0, 0.1) if sys.stderr.isatty() else (30, 30)
        for _ in tqdm(
            results, f"Grading {chapter}", len(students), unit=" hand-ins", delay=delay, mininterval=interval
        ):
            pass

"""The `teach` and `grade` commands."""

import sys
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from workbook import material
from workbook.classroom import adapter, grading, intake, outputs, table
from workbook.classroom.folder import SEED, CourseFolder
from workbook.classroom.intake import filing, names, roster
from workbook.classroom.running import handin, result, sandbox
from workbook.course import Course
from workbook.errors import InputError
from workbook.text import listed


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


def teach(course: Course, root: Path) -> None:
    added, kept = material.lay_out(course.root, root)
    folder = CourseFolder.made(course, root)
    with folder.changing():
        for chapter in course.chapters:
            folder.add(chapter)
    with folder.gradebook() as gradebook:
        for assignment in sorted(gradebook.assignments, key=lambda each: each.name):
            print(f"  {assignment.name:<28}{assignment.max_score:>4g} points")
    print(f"The course folder is {root}: {added} notebooks added, {kept} left as they are. Run nbgrader from there.")


def grade(course: Course, request: Request) -> bool:
    """Returns whether the grader got through every hand-in, whatever their statuses."""
    chapter, out = course.within(request.out).chapter_called(request.chapter), request.out
    in_place = _vet(request, chapter)
    class_list = roster.read(request.roster) if request.roster else None
    with ExitStack() as stack:
        layout, parcels = "nbgrader's submitted folder", list[intake.Parcel]()
        if not in_place:
            student = request.student or _sender(request.source, course)
            layout, parcels = stack.enter_context(intake.unpacked(request.source, course.within(out), chapter, student))
        folder = CourseFolder.made(course, out)
        settings = adapter.Autograde(coursedir=folder.coursedir, config=folder.context.config)
        settings.jobs = request.jobs or settings.jobs
        grading.limits(settings)
        stack.enter_context(folder.changing())
        senders = intake.Senders(intake.Register(folder, roster=class_list), chapter)
        students = _senders(senders, parcels, request)
        folder.add(chapter)
        count = len(folder.students(chapter, ("submitted",))) if in_place else len(parcels)
        print(f"{request.source} is {layout}: {count} student{'' if count == 1 else 's'}.", flush=True)
        _remember(folder, request)
        _file(senders, dict(zip(students, parcels, strict=True)))
        _run(folder, chapter, settings, request.source)
        with table.reading(folder) as term:
            term.register.remember_worksheet()
            rows = outputs.publish(term, chapter)
    statuses = Counter(row.status for row in rows)
    print(f"{chapter}: " + ", ".join(f"{count} {status}" for status, count in statuses.most_common()))
    print(f"Wrote grades.csv and report.html in {out / 'reports' / chapter}, and students' pages in {out / 'feedback'}")
    return not statuses[result.NOT_GRADED]


def _vet(request: Request, chapter: str) -> bool:
    """Refuses bad arguments. Returns whether the hand-ins are those already in the course folder."""
    if request.jobs is not None and request.jobs < 1:
        raise InputError(f"--jobs must be at least 1, not {request.jobs}")
    for flag, value in (("--seed", request.seed), ("--student", request.student)):
        if value is not None and not value.strip():
            raise InputError(f"{flag} cannot be empty")
    out, source = request.out.resolve(), request.source.resolve()
    if source == out / "submitted" and not request.student:
        if not any(source.glob(f"*/{chapter}")):
            raise InputError(f"{request.source} has no STUDENT/{chapter} folders")
        return True
    if out.is_relative_to(source) or source.is_relative_to(out / "submitted"):
        raise InputError(
            f"{request.out} and {request.source} overlap, and hand-ins are never written to; choose another --out"
        )
    return False


def _sender(source: Path, course: Course) -> str | None:
    """Whom a lone notebook is named after."""
    if not (source.is_file() and handin.is_notebook(source.name)):
        return None
    name = names.without_copy_number(names.stem(source.name))
    if not names.personal(name, course.chapters):
        raise InputError(f"{source.name} does not say whose it is: add --student and their name")
    return name


def _senders(senders: intake.Senders, parcels: list[intake.Parcel], request: Request) -> list[str]:
    if parcels and parcels[0].delivery.receipt.by_hand:
        return [senders.called(parcels[0].delivery.receipt.name, may_be_new=bool(request.student))]
    students = senders.assign([parcel.delivery for parcel in parcels])
    filing.require_replaceable(senders.register.folder, senders.chapter, students)
    return students


def _remember(folder: CourseFolder, request: Request) -> None:
    if request.roster:
        material.write_whole(folder.root / roster.FILE, request.roster.read_bytes())
    if request.seed is not None:
        material.write_whole(folder.root / SEED, f"{request.seed}\n".encode())
    elif folder.seed:
        print(f"Using the seed in {request.out / SEED}.")


def _file(senders: intake.Senders, parcels: dict[str, intake.Parcel]) -> None:
    register, chapter = senders.register, senders.chapter
    if matched := senders.by_name_alone:
        print(f"  Matched to earlier students by name alone, which --roster would confirm: {listed(matched)}.")
    for student, parcel in parcels.items():
        receipt, own = parcel.delivery.receipt, register.known.get(student, {})
        if receipt.by_hand:
            print(f"  It counts for {student}" + ("." if own else ", who is new to the course folder."))
        if said := filing.file(register.folder, chapter, student, parcel, own.get(chapter)):
            print(f"  {said}.")
        for flag in receipt.flags:
            print(f"  {student}: {flag}.")


def _run(folder: CourseFolder, chapter: str, settings: adapter.Autograde, source: Path) -> None:
    if not sandbox.available():
        print(sandbox.WARNING, file=sys.stderr)
    students = folder.students(chapter, ("submitted",))
    sys.stdout.flush()
    with closing(grading.grade(folder, chapter, students, settings, (source,))) as results:
        # A log gets a line only from a long run, so that an error in a short one stands alone.
        delay, interval = (0, 0.1) if sys.stderr.isatty() else (30, 30)
        for _ in tqdm(
            results, f"Grading {chapter}", len(students), unit=" hand-ins", delay=delay, mininterval=interval
        ):
            pass

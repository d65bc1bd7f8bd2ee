"""The `quiz` command. A sheet is drawn once and stored, so that nothing can change it after it is given out."""

import hashlib
import json
import re
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path
from random import Random

import msgspec

from workbook import material
from workbook.classroom import paper, reports, saving
from workbook.classroom.folder import CourseFolder
from workbook.classroom.intake import archive
from workbook.classroom.intake.roster import Person, Roster
from workbook.classroom.running.sheets import Quiz, Sheet
from workbook.classroom.term import owner_of
from workbook.course import QUIZ, QUIZZES, Course
from workbook.errors import InputError
from workbook.quiz import Kind, kinds_in

USUAL_QUESTIONS, MOST_QUESTIONS = 6, 40
KEY, CLASS, NOTEBOOKS, MARKS = "key.html", "class.html", "notebooks.zip", "marks.csv"


def set_quiz(course: Course, root: Path, name: str, wanted: list[str], count: int | None, roster: Roster) -> None:
    course = course.within(root)
    chapters = sorted(set(map(course.chapter_called, wanted)))
    _check_arguments(course, name, count, roster)
    known = {(chapter, kind.name): kind for chapter in chapters for kind in kinds_in(course, chapter)}
    folder, place = CourseFolder.made(course, root), root / QUIZZES / name
    with folder.changing():
        folder.draw_seed()
        if name in course.quizzes:
            quiz = Quiz.load(course.quizzes[name])
            if quiz.chapters != chapters or count not in (None, len(quiz.kinds)):
                raise InputError(
                    f"{name} is set already, with {len(quiz.kinds)} questions on {', '.join(quiz.chapters)}: "
                    "give those to add students, or choose another --name"
                )
        else:
            quiz = Quiz(name, chapters, _choose(list(known), count, Random(f"{folder.seed}/{name}")))
        graded_cells = _as_file(quiz.notebook())
        source = root / material.solutions(name)
        is_ours = name in course.quizzes or (source.is_file() and source.read_bytes() == graded_cells)
        if source.parent.exists() and not is_ours:
            raise InputError(f"{source.parent} is another assignment's: choose another --name")

        before = len(quiz.sheets)
        served = {owner_of(sheet, roster) for sheet in quiz.sheets}
        for person in roster.people:
            if person not in served:
                quiz.sheets.append(_draw(quiz, person, known, folder.seed))
        for sheet in quiz.sheets[before:]:  # These would be of a quiz.json that has been deleted.
            for suffix in ("html", "ipynb"):
                (place / f"{sheet.file}.{suffix}").unlink(missing_ok=True)
        material.write_whole(place / QUIZ, msgspec.json.encode(quiz))
        if not _is_part_of_the_class(roster, folder.root):
            roster.store(folder.root)
        for path in (source, root / material.exercises(name)):
            _write_if_missing(path, graded_cells)
        folder.register(name)
        _write_files(quiz, place, [sheet for sheet in quiz.sheets if owner_of(sheet, roster)])
        if paper.is_blank(place / MARKS, quiz):  # Marks are never overwritten.
            saving.write_csv(place / MARKS, paper.marks_template(quiz))
    print(
        f"{place} has {len(quiz.sheets)} sheets of {len(quiz.kinds)} questions, {len(quiz.sheets) - before} of them new."
    )
    print(f"  On paper: print {CLASS}, mark it by {KEY}, and type the marks into {MARKS}.")
    print(f"  As notebooks: give each student their own, from {NOTEBOOKS}.")
    print(f'  Then run: {course.name} grade {name} MARKS_OR_HAND_INS --out "{root}"')
    print(f"Keep {KEY} and {QUIZ} to yourself, since they have the answers.")


def _check_arguments(course: Course, name: str, count: int | None, roster: Roster) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,49}", name) or archive.safe(name) != name:
        raise InputError(f"--name takes up to 50 letters, digits, hyphens and underscores, such as quiz1, not {name!r}")
    chapter = ""
    with suppress(InputError):
        chapter = course.chapter_called(name)
    if chapter:
        raise InputError(f"{name} already means the chapter {chapter}: choose another --name")
    if count is not None and not 1 <= count <= MOST_QUESTIONS:
        raise InputError(f"--questions must be from 1 to {MOST_QUESTIONS}, not {count}")
    if not roster.people:
        raise InputError("a quiz has a sheet for each student: give the class list with --roster")
    for person in roster.people:
        if roster.find(person.as_receipt()) != [person]:
            raise InputError(
                f"the class list has more than one {person.name}, and a sheet must say whose it is: "
                "give each an id or an address, and name that column with --id-column"
            )


def _is_part_of_the_class(roster: Roster, root: Path) -> bool:
    """Whether it has only some of the stored class list's people, and nobody else, as the list for a resit does."""
    try:
        whole = Roster.stored(root)
    except InputError:  # A damaged list is replaced.
        return False
    is_shorter = len(roster.people) < len(whole.people)
    return is_shorter and all(len(whole.find(person.as_receipt())) == 1 for person in roster.people)


def _choose(known: list[tuple[str, str]], count: int | None, rng: Random) -> list[tuple[str, str]]:
    """The chapters take turns, and so do tracing, breaking and reading. No kind comes twice before all have come."""
    by_chapter: dict[str, list[tuple[str, str]]] = {}
    for kind in known:
        by_chapter.setdefault(kind[0], []).append(kind)
    turn, order = rng.randrange(len(known)), dict[tuple[str, str], tuple[int, int]]()
    for shift, own in enumerate(rng.sample(list(by_chapter.values()), len(by_chapter))):
        order |= {kind: ((at + turn + shift) % len(own), shift) for at, kind in enumerate(own)}
    chosen = islice(cycle(sorted(known, key=order.__getitem__)), count or min(len(known), USUAL_QUESTIONS))
    return sorted(chosen, key=known.index)


def _draw(quiz: Quiz, person: Person, known: dict[tuple[str, str], Kind], seed: str) -> Sheet:
    if not known.keys() >= set(quiz.kinds):
        raise InputError(f"this version lacks a question of {quiz.name}: set another quiz for {person.name}")
    secret = f"{seed}/{quiz.name}/{person.label}"
    questions = [known[kind].question(Random(f"{secret}/{number}")) for number, kind in enumerate(quiz.kinds, 1)]
    file, taken = archive.safe(person.label), {"key", "class", *(sheet.file.casefold() for sheet in quiz.sheets)}
    while file.casefold() in taken:
        file += "_"
    key = [question.right for question in questions]  # If the quiz is ever drawn again, no old sheet gets a new key.
    code = hashlib.sha256(f"{secret}/{file}/{key}".encode()).hexdigest()[:8].upper()
    return Sheet(person.sortable or person.name, list(person.ids), file, code, questions)


def _write_files(quiz: Quiz, place: Path, enrolled: list[Sheet]) -> None:
    notebooks = {f"{sheet.file}.ipynb": _as_file(quiz.notebook(sheet)) for sheet in enrolled}
    for sheet, (name, notebook) in zip(enrolled, notebooks.items(), strict=True):
        _write_if_missing(place / name, notebook)
        _write_if_missing(place / f"{sheet.file}.html", reports.page("sheets.html", quiz=quiz, sheets=[sheet]).encode())
    saving.write_zip(place / NOTEBOOKS, notebooks)
    material.write_whole(place / CLASS, reports.page("sheets.html", quiz=quiz, sheets=enrolled).encode())
    material.write_whole(place / KEY, reports.page("key.html", quiz=quiz).encode())


def _as_file(notebook: object) -> bytes:
    return json.dumps(notebook, indent=1).encode()


def _write_if_missing(path: Path, content: bytes) -> None:
    if not path.exists():
        material.write_whole(path, content)

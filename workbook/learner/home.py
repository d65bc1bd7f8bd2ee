"""The home page: each chapter's points, the predictions that were missed, and where to carry on."""

import re
import sys
from contextlib import suppress
from pathlib import Path

from workbook import lesson, material
from workbook.course import Course
from workbook.errors import InputError
from workbook.learner.folder import outdated
from workbook.notebook import read_whole
from workbook.record import Entry, Record

UPDATE = (
    "To carry your work into them, save and close them, choose File > New > Terminal, and run "
    "`{} start --update --no-lab`. Each old file is kept beside the new one."
)
UPDATE_IN_A_BROWSER = (
    "Yours still work. To get a new one, right-click yours in the file browser and choose Duplicate, "
    "which keeps your work. Then delete the original."
)
MISSED = "**Worth another look.** You missed these predictions. Each has a button that asks it again."


class Standing:
    """How far the learner is in one chapter."""

    def __init__(self, course: Course, folder: Path, chapter: str) -> None:
        record, source = Record(folder), course.chapters[chapter] / "lesson.md"
        heading = source.read_text(encoding="utf-8-sig").partition("\n")[0] if source.exists() else chapter
        self.chapter, self.title = chapter, heading.lstrip("# ")
        self.lesson, self.exercises = material.lesson(chapter).name, f"../{material.exercises(chapter).as_posix()}"

        worth = {
            exercise.grade_id(part): part.points for exercise in course.exercises(chapter) for part in exercise.parts
        }
        ran = {name: entry for name, entry in record.latest("check").items() if name in worth}
        entries = [*ran.items(), *_saved_checks(folder / material.exercises(chapter)).items()]
        self.checks = {name: entry for name, entry in sorted(entries, key=lambda pair: pair[1].time) if name in worth}
        self.points = sum(worth[name] for name, entry in self.checks.items() if entry.right)
        self.possible = sum(worth.values())
        self.is_done = self.points == self.possible

        self.predictions, recorded = lesson.predictions(source), record.latest("prediction")
        self.made = {asked: recorded[asked.name] for asked in self.predictions if asked.name in recorded}
        self.missed = [asked for asked, entry in self.made.items() if not entry.right]
        # A file's time is left out, since Save All touches notebooks that nobody has worked in for weeks.
        self.last_time = max((entry.time for entry in [*ran.values(), *self.made.values()]), default=0)


def home_page(course: Course, folder: Path) -> str:
    """Markdown for the contents page. It runs none of the learner's code."""
    standings = [Standing(course, folder, chapter) for chapter in course.chapters]
    lines = [_carry_on(standings), "", *_table(standings, folder)]
    missed = []
    for standing in standings:
        for prediction in standing.missed:
            question = " ".join(re.sub(r"^\*\*.*?\*\*", "", prediction.question).split())  # Less its "Predict."
            missed.append(f"- [{standing.title}]({standing.lesson}#cell-id={prediction.cell_id}): {question}")
    if missed:
        lines += ["", MISSED, "", *missed]
    names = ", ".join(f"`{name.as_posix()}`" for name in outdated(course, folder))
    if names:
        advice = UPDATE_IN_A_BROWSER if sys.platform == "emscripten" else UPDATE.format(course.name)
        lines.insert(0, f"**The course has newer versions** of {names}. {advice}\n")
    return "\n".join(lines)


def to_practise(course: Course, folder: Path) -> dict[str, str]:
    """The chapters by their label: first those with the most missed predictions, and then the last worked on."""
    standings = [Standing(course, folder, chapter) for chapter in course.chapters]
    labels = {}
    for standing in sorted(standings, key=lambda standing: (-len(standing.missed), -standing.last_time)):
        missed = f" (predictions missed: {len(standing.missed)})" if standing.missed else ""
        labels[standing.title + missed] = standing.chapter
    return labels


def _table(standings: list[Standing], folder: Path) -> list[str]:
    """A narrow column for each chapter, since the page lists their titles further down."""
    columns = [["Chapter", ":--", "Points", "Predictions made", ""]]
    for number, standing in enumerate(standings, start=1):
        points = f"[{standing.points}/{standing.possible}]({standing.exercises}){' ✓' if standing.is_done else ''}"
        made = f"{len(standing.made)}/{len(standing.predictions)}"
        solutions = material.solutions(standing.chapter)
        link = f"[open](../{solutions.as_posix()})" if (folder / solutions).exists() else ""
        columns.append([f"[{number}]({standing.lesson})", ":-:", points, made, link])
    rows = [list(row) for row in zip(*columns, strict=True)]
    if any(rows[-1]):
        rows[-1][0] = "Solutions"
    return [f"| {' | '.join(row)} |" for row in rows if any(row)]


def _saved_checks(path: Path) -> dict[str, Entry]:
    """What the checks said when the notebook was saved, which outlasts a lost record."""
    found = {}
    with suppress(InputError, OSError, AttributeError, TypeError):  # A damaged notebook only has nothing to add.
        notebook, cells = read_whole(path)
        for saved, cell in zip(notebook["cells"], cells, strict=True):
            outputs = saved.get("outputs") or []
            errors = {output.get("ename") for output in outputs if output.get("output_type") == "error"}
            if outputs and errors <= {"CheckFailed"}:  # Any other error, as after a restart, is no verdict.
                found[cell.name] = Entry(not errors, path.stat().st_mtime)
    return found


def _carry_on(standings: list[Standing]) -> str:
    """The chapter that was last worked on, or the first unfinished one after it."""
    last = max(standings, key=lambda standing: standing.last_time)
    at, is_begun = standings.index(last), any(standing.checks or standing.made for standing in standings)
    for standing in standings[at:] + standings[:at]:
        if standing.is_done:
            continue
        if standing.checks or len(standing.made) == len(standing.predictions):
            return f"**Carry on** with [the exercises of {standing.title}]({standing.exercises})."
        return f"**{'Carry on' if is_begun else 'Begin'}** with [lesson {standing.title}]({standing.lesson})."
    return "**You have every point in the course.**"

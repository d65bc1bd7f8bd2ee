"""The home page: each chapter's points, the predictions that were missed, and where to carry on."""

import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from workbook import lesson, material
from workbook.course import Course
from workbook.errors import InputError
from workbook.learner.folder import outdated
from workbook.notebook import read_whole
from workbook.record import Entry, Record

UPDATE = (
    "**The course has newer versions** of {names}. To carry your work into them, save and close them, choose "
    "File > New > Terminal, and run `{command} start --update --no-lab`. Each old file is kept beside the new one."
)
UPDATE_IN_A_BROWSER = (
    "**The course has newer versions** of {names}. Yours still work. To get a new one, right-click yours in the file "
    "browser and choose Duplicate, which keeps your work. Then delete the original."
)


@dataclass(frozen=True)
class Standing:
    """`checks` and `made` hold only what the learner has tried. `possible` has the points of every check."""

    chapter: str
    title: str
    possible: dict[str, int]
    checks: dict[str, Entry]
    predictions: list[lesson.Prediction]
    made: dict[str, Entry]

    @property
    def points(self) -> int:
        return sum(self.possible[name] for name, entry in self.checks.items() if entry.right)

    @property
    def is_done(self) -> bool:
        return self.points == sum(self.possible.values())

    @property
    def last_time(self) -> float:
        return max((entry.time for entry in [*self.checks.values(), *self.made.values()]), default=0)

    @property
    def missed(self) -> list[lesson.Prediction]:
        return [each for each in self.predictions if each.name in self.made and not self.made[each.name].right]

    @property
    def lesson_link(self) -> str:
        return material.lesson(self.chapter).name

    @property
    def exercises_link(self) -> str:
        return f"../{material.exercises(self.chapter).as_posix()}"


def home_page(course: Course, folder: Path) -> str:
    """Markdown for the contents page. It runs none of the learner's code."""
    standings = [_standing(course, folder, chapter) for chapter in course.chapters]
    lines = [_carry_on(standings), "", "| Chapter | Points | Predictions made | |", "|:--|:--|:--|:--|"]
    for each in standings:
        points = f"[{each.points} of {sum(each.possible.values())}]({each.exercises_link})" + (
            " ✓" if each.is_done else ""
        )
        made = f"{len(each.made)} of {len(each.predictions)}" + (f", {len(each.missed)} missed" if each.missed else "")
        solutions = material.solutions(each.chapter)
        link = f"[solutions](../{solutions.as_posix()})" if (folder / solutions).exists() else ""
        lines.append(f"| [{each.title}]({each.lesson_link}) | {points} | {made} | {link} |")
    missed = [
        f"- [{each.title}]({each.lesson_link}#cell-id={prediction.cell_id}): {_in_one_line(prediction.question)}"
        for each in standings
        for prediction in each.missed
    ]
    if missed:
        lines += [
            "",
            "**Worth another look.** You missed these predictions. Each will ask again when you run its cell.",
            "",
            *missed,
        ]
    if names := ", ".join(f"`{name.as_posix()}`" for name in outdated(course, folder)):
        advice = UPDATE_IN_A_BROWSER if sys.platform == "emscripten" else UPDATE
        lines.insert(0, advice.format(names=names, command=course.name) + "\n")
    return "\n".join(lines)


def _standing(course: Course, folder: Path, chapter: str) -> Standing:
    record, source = Record(folder), course.chapters[chapter] / "lesson.md"
    title = source.read_text(encoding="utf-8-sig").partition("\n")[0].lstrip("# ") if source.exists() else chapter
    possible = {each.grade_id(part): part.points for each in course.exercises(chapter) for part in each.parts}
    entries = [*record.latest("check").items(), *_saved_checks(folder / material.exercises(chapter)).items()]
    checks = {name: entry for name, entry in sorted(entries, key=lambda pair: pair[1].time) if name in possible}
    predictions, made = lesson.predictions(source), record.latest("prediction")
    return Standing(
        chapter,
        title,
        possible,
        checks,
        predictions,
        {each.name: made[each.name] for each in predictions if each.name in made},
    )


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
    last = max(standings, key=lambda each: each.last_time)
    at = standings.index(last)
    unfinished = [each for each in standings[at:] + standings[:at] if not each.is_done]
    if not unfinished:
        return "**You have every point in the course.**"
    each = unfinished[0]
    if each.checks or len(each.made) == len(each.predictions):
        return f"**Carry on** with [the exercises of {each.title}]({each.exercises_link})."
    return f"**{'Carry on' if last.last_time else 'Begin'}** with [lesson {each.title}]({each.lesson_link})."


def _in_one_line(question: str) -> str:
    """Without its bold opening, such as "Predict."."""
    return " ".join(re.sub(r"^\*\*.*?\*\*", "", question).split())

"""Scoring a learner's own notebooks, by the same rules as a submission."""

from dataclasses import dataclass
from pathlib import Path

from workbook import material
from workbook.classroom.running import passes, review, sandbox, submissions
from workbook.classroom.running.assignment import Assignment
from workbook.classroom.running.notebook import Notebook
from workbook.course import Course
from workbook.errors import InputError
from workbook.notebook import read_work

CELL_SECONDS = sandbox.Limits.statement_seconds


@dataclass(frozen=True)
class Score:
    exercise: str
    points: int
    max_points: int
    note: str = ""

    def __str__(self) -> str:
        return f"  {self.exercise:<24}{self.points:>3} / {self.max_points:<3}{self.note}".rstrip()


def score(course: Course, path: Path) -> list[Score]:
    """Runs the learner's code and then the course's own checks. The notebook is not changed."""
    work = read_work(path, course)
    root, chapter = course.root, work.chapter
    assignment = Assignment(course, chapter, root / material.solutions(chapter), root / material.exercises(chapter))
    conditions = sandbox.Conditions(sandbox.Limits(statement_seconds=CELL_SECONDS))
    marking = passes.mark(Notebook(work.cells, assignment), conditions, submissions.helper_files(path.parent))
    scores = []
    for name, answer in marking.answers.items():
        undecided = review.why_undecided(name, marking)
        remarks = dict.fromkeys(verdict.remark for verdict in answer.verdicts.values() if verdict.remark)
        note = undecided.note if undecided else "; ".join(remarks)
        scores.append(Score(name, int(answer.points), int(sum(assignment.points[name].values())), note))
    return scores


def print_scores(course: Course, given: list[Path]) -> bool:
    """Scores notebooks and work folders. Returns whether all have full marks."""
    paths = [path for place in given for path in _notebooks_in(place, course)]
    for path in paths:
        read_work(path, course)  # Refuses a bad path before any notebook is run.
    totals, unfinished = [], []
    for path in paths:
        print(path, flush=True)
        scores = score(course, path)
        total = _total(scores)
        print(*scores, total, sep="\n")
        totals.append(total)
        if total.points < total.max_points:
            unfinished.append(path)
    if len(paths) > 1:
        total = _total(totals)
        print(f"\nIn all: {total.points} / {total.max_points}." + (f" Next: {unfinished[0]}" if unfinished else ""))
    return not unfinished


def _total(scores: list[Score]) -> Score:
    return Score("total", sum(score.points for score in scores), sum(score.max_points for score in scores))


def _notebooks_in(path: Path, course: Course) -> list[Path]:
    """A notebook itself, or the exercises in a work folder or any part of one."""
    if not path.is_dir():
        return [path]
    folder = path / "exercises" if (path / "exercises").is_dir() else path
    found = sorted([*folder.glob("*_exercises.ipynb"), *folder.glob("[0-9]*/*_exercises.ipynb")])
    if not found:
        raise InputError(f"{path} holds no exercise notebooks; `{course.name} start` makes a work folder")
    return found

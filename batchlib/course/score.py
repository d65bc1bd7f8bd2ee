"""`batchlib check`: scoring each exercise in a learner's notebook, by the same rules as a hand-in."""

from dataclasses import dataclass
from pathlib import Path

from batchlib.course import material
from batchlib.course.grading.marking import mark
from batchlib.course.grading.paper import Paper
from batchlib.course.grading.process import Conditions, Limits
from batchlib.course.grading.program import Program
from batchlib.course.grading.session import helper_files
from batchlib.course.notebook import read_work

CELL_SECONDS = Limits.statement_seconds


@dataclass(frozen=True)
class Score:
    exercise: str
    points: int
    max_points: int
    note: str


def score(path: Path) -> list[Score]:
    """Runs the learner's code and then the course's own checks. The notebook is not changed."""
    work = read_work(path)
    root, chapter = material.root(), work.chapter
    paper = Paper(chapter, root / material.solutions(chapter), root / material.exercises(chapter))
    conditions = Conditions(Limits(statement_seconds=CELL_SECONDS))
    marks = mark(Program(work.cells, paper), conditions, helper_files(path.parent))
    scores = []
    for name, checks in paper.checks.items():
        answer = marks.answers.get(name)
        remarks = [each.remark for each in answer.verdicts if each.remark] if answer else ["ran out of time"]
        earned, possible = answer.points if answer else 0, sum(check.points for check in checks)
        scores.append(Score(name, int(earned), int(possible), "; ".join(dict.fromkeys(remarks))))
    return scores

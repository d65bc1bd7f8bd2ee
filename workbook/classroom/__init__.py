"""Grading a class over a term. Start with `commands.grade`."""

from workbook.classroom.adapter import release
from workbook.classroom.commands import Request, grade, teach
from workbook.classroom.exports import export
from workbook.classroom.exports.gradescope import grade_on_gradescope
from workbook.classroom.folder import add_chapter
from workbook.classroom.intake.roster import Roster
from workbook.classroom.quizzes import set_quiz
from workbook.classroom.running.scoring import print_scores
from workbook.classroom.settings import configure

__all__ = [
    "Request",
    "Roster",
    "add_chapter",
    "configure",
    "export",
    "grade",
    "grade_on_gradescope",
    "print_scores",
    "release",
    "set_quiz",
    "teach",
]

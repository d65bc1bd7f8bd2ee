"""Questions that differ for each student. A chapter's `quiz.md` words them, and its `quiz.py` draws their numbers."""

from workbook.quiz.kinds import Kind, kinds_in
from workbook.quiz.practice import Practice
from workbook.quiz.question import BLANK, Question
from workbook.quiz.versions import Version, broken, listing, require, traced

__all__ = ["BLANK", "Kind", "Practice", "Question", "Version", "broken", "kinds_in", "listing", "require", "traced"]

"""Judging an answer, and explaining a failure. A chapter's `checks.py` is written with the names in `__all__`."""

from workbook.check.checker import CheckFailed as CheckFailed
from workbook.check.checker import check as check
from workbook.check.checker import hint as hint
from workbook.check.checker import solved as solved
from workbook.check.exercise import Case, Exercise, Experiment, Maybe, Part, Step
from workbook.check.guard import Bounds as Bounds
from workbook.check.outcome import same as same
from workbook.check.outcome import trusted as trusted
from workbook.check.words import title as title
from workbook.check.worked import defined_in as defined_in
from workbook.check.worked import worked_solutions

__all__ = ["Case", "Exercise", "Experiment", "Maybe", "Part", "Step", "worked_solutions"]

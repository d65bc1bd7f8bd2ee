"""What a lesson's cells call: predictions, and results that are stored for when their data is absent."""

from workbook.lesson.pages import PLAIN, WAKE, for_a_script, markdown, with_a_fold
from workbook.lesson.prediction import Prediction, every_prediction, find, predictions, read_number
from workbook.lesson.stored import LABEL, built_outputs, show_outputs, show_stored, stored_answer
from workbook.lesson.widget import Ask, as_prose, show

__all__ = [
    "LABEL",
    "PLAIN",
    "WAKE",
    "Ask",
    "Prediction",
    "as_prose",
    "built_outputs",
    "every_prediction",
    "find",
    "for_a_script",
    "markdown",
    "predictions",
    "read_number",
    "show",
    "show_outputs",
    "show_stored",
    "stored_answer",
    "with_a_fold",
]

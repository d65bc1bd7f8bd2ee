"""What the lessons and the contents page import: predictions, stored results, progress and practice."""

from pathlib import Path

from IPython.display import Markdown, display

from batchlib import engine, live, ops
from batchlib.course import COURSE
from workbook import learner, lesson, quiz
from workbook.record import Record

__all__ = ["has_public_data", "has_torch", "has_weights", "practice", "predict", "progress"]


def predict(name: str) -> None:
    """Asks for the prediction that a lesson has under this name, and shows the answer once you have committed."""
    display(lesson.Ask(lesson.find(COURSE, name), lesson.stored_answer(COURSE, name), Record.here()))


def has_public_data(stored: str) -> bool:
    """Whether the public data is here. If not, it shows the result that is `stored` under this name, and offers a download."""
    if ops.is_fetched():
        return True
    lesson.show_stored(COURSE, stored, "Download the public data (4.3 MB)", ops.fetch)
    return False


def has_weights(stored: str) -> bool:
    """The same for the model that the engine serves."""
    if engine.is_downloaded(engine.SMOL):
        return True
    lesson.show_stored(COURSE, stored, "Download the model (270 MB)", engine.Model.load)
    return False


def has_torch(stored: str) -> bool:
    """The same for torch and chapter 9's model, which the lesson's first cell downloads."""
    if live.has_encoder():
        return True
    lesson.show_stored(COURSE, stored)
    return False


def progress() -> None:
    """Shows where you stand in the work folder that holds this notebook."""
    display(Markdown(learner.home_page(COURSE, _work_folder())))


def practice() -> None:
    """Offers quiz questions with fresh numbers. The chapters in which you missed predictions come first."""
    display(quiz.Practice(COURSE, learner.to_practise(COURSE, _work_folder())))


def _work_folder() -> Path:
    return Record.here().folder or Path.cwd().parent

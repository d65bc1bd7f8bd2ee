"""The course's nbgrader settings. `nbgrader_config.py` calls `configure`."""

import os
import sysconfig
from typing import Any

from nbgrader.apps import api, autogradeapp
from nbgrader.converters import GenerateAssignment
from nbgrader.coursedir import CourseDirectory
from nbgrader.preprocessors import NbGraderPreprocessor

from batchlib.course.grading import result
from batchlib.course.grading.autograde import CourseAutograde


class RemoveExplanations(NbGraderPreprocessor):  # type: ignore[misc]
    """Keeps the cells that explain a solution, which are tagged "why", out of the release."""

    def preprocess(self, nb: Any, resources: Any) -> tuple[Any, Any]:
        nb.cells = [cell for cell in nb.cells if "why" not in cell.metadata.get("tags", [])]
        return nb, resources


def configure(c: Any) -> None:
    # nbgrader runs `alembic` by name, which is not on the PATH unless the environment has been activated.
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    c.CourseDirectory.source_directory = "solutions"
    c.CourseDirectory.release_directory = "exercises"
    c.ClearSolutions.code_stub = {"python": "# Your code here\nraise NotImplementedError()"}
    c.GenerateAssignment.preprocessors = [
        RemoveExplanations,
        *GenerateAssignment.preprocessors.default_args[0],
    ]
    c.CourseDirectory.ignore = [*CourseDirectory.ignore.default(), result.FILE]
    c.GenerateFeedback.exporter_class = "batchlib.course.grading.pages.FeedbackExporter"
    c.ExchangeFactory.release_feedback = "batchlib.course.grading.exchange.ReleaseFeedback"
    c.ExportApp.plugin_class = "batchlib.course.grading.table.Export"
    # nbgrader has no setting for this class. Its preprocessors can be set, but never see a renamed, damaged or
    # resubmitted notebook.
    autogradeapp.Autograde = api.Autograde = CourseAutograde

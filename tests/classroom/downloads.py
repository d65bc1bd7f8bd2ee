"""Archives as the platforms name them, and a fast way to grade many of them."""

import copy
import io
import zipfile

from batchlib.cli import main
from tests.classroom.cohort import NAME, encoded
from workbook.classroom.running import submissions


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, encoded(data) if isinstance(data, dict) else data)
    return content.getvalue()


def saved(path, files):
    path.write_bytes(zipped(files))
    return path


def moodle(name, number, file=NAME):
    return f"{name}_{number}_assignsubmission_file/{file}"


def batchlib(*arguments, code=0):
    assert main(list(map(str, arguments))) == code


GRADED = {}


def remembering(real=submissions.grade):
    """Runs each notebook in a kernel only the first time that any test hands it in."""

    def grade(folder, assignment, conditions, *rest):
        key = (submissions.digest(folder), repr(assignment.checks), repr(assignment.cells), conditions.limits)
        if key not in GRADED:
            GRADED[key] = real(folder, assignment, conditions, *rest)
        notebook, result = GRADED[key]
        return notebook, copy.deepcopy(result)

    return grade

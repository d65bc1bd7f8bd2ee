"""What released versions made. tests/release/README.md says what is in it."""

import atexit
import shutil
import tarfile
import tempfile
from pathlib import Path

from workbook import material

ARCHIVE = Path(__file__).parents[1] / "release" / "course-31bc053.tar.xz"
FORMAT_2 = ARCHIVE.with_name("folders-a2e1a04.tar.xz")


def unpacked(folder, path=ARCHIVE):
    """A course folder of its own, for a test to change."""
    with tarfile.open(path) as archive:
        archive.extraction_filter = getattr(tarfile, "data_filter", None)  # Debian 12's Python has no filters.
        archive.extractall(folder)
    return folder / "course"


def old_work_folder(folder):
    """As that release's `batchlib start` made it."""
    material.lay_out(RELEASE, folder)
    return folder


RELEASE = unpacked(Path(tempfile.mkdtemp(prefix="batchlib-release-")))  # Only to be read.
atexit.register(shutil.rmtree, RELEASE.parent, ignore_errors=True)
RELEASED_CHAPTERS = sorted(path.name for path in (RELEASE / "solutions").iterdir())
unpacked(RELEASE.parent / "second", FORMAT_2)
RELEASES = {"31bc053": RELEASE, "a2e1a04": RELEASE.parent / "second" / "work"}  # Each has every built notebook.

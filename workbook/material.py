"""What a course's built notebooks are called, and copying them to a folder of someone's own."""

import os
from pathlib import Path

from workbook.errors import InputError

FOLDERS = ("notebooks", "exercises", "solutions")
CONTENTS = Path("notebooks", "contents.ipynb")
WORK = "work"
HANDOUT = "handout.txt"  # A work folder that has this file is given no solutions.
HANDOUT_TEXT = """This work folder is for a class, so it has no worked solutions. Keep this file here.

To open the course, run `{command} start` in this folder. That also brings it up to date.
Hand in the notebook that is in exercises/CHAPTER/.
"""


def lesson(chapter: str) -> Path:
    return Path("notebooks", f"{chapter}.ipynb")


def exercises(chapter: str) -> Path:
    return Path("exercises", chapter, f"{chapter}_exercises.ipynb")


def solutions(chapter: str) -> Path:
    return Path("solutions", chapter, exercises(chapter).name)


def notebooks(source: Path, with_solutions: bool = True) -> list[Path]:
    """Every built notebook, by its place in the course."""
    folders = FOLDERS if with_solutions else ("notebooks", "exercises")
    found = [path for name in folders for path in sorted((source / name).rglob("*.ipynb"))]
    return [path.relative_to(source) for path in found if ".ipynb_checkpoints" not in path.parts]


def is_work_folder(folder: Path) -> bool:
    """Whether it has the course's notebooks, and is neither a course folder nor a checkout."""
    has_course = os.path.exists(folder / CONTENTS) and os.path.exists(folder / "exercises")
    return has_course and not os.path.exists(folder / "nbgrader_config.py")


def is_handout(folder: Path) -> bool:
    return os.path.exists(folder / HANDOUT)


def work_folder() -> Path | None:
    """The work folder that is the current directory, or holds it."""
    place = Path().resolve()
    return next(filter(is_work_folder, [place, *place.parents]), None)


def meant(given: Path | None) -> Path:
    """The folder that a command means. Inside a work folder, as in JupyterLab's terminal, its name or "work" means it."""
    named, inside = given or Path(WORK), work_folder()
    return inside if inside and str(named) in (WORK, inside.name) and not named.exists() else named


def lay_out(source: Path, folder: Path) -> tuple[int, int]:
    """Copies the notebooks that `folder` lacks. Returns how many were added, and how many were already there."""
    if folder.resolve() == source.resolve():
        raise InputError(f"{folder} holds the course's own files, which a build replaces; choose another folder")
    names = notebooks(source, with_solutions=not is_handout(folder))
    missing = [name for name in names if not os.path.lexists(folder / name)]
    for name in missing:
        write_whole(folder / name, (source / name).read_bytes())
    return len(missing), len(names) - len(missing)


def write_whole(path: Path, content: bytes) -> None:
    """The one way in which a file is saved: it appears whole or not at all, even if the program is stopped."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name[:50]}.{os.getpid()}.partial")  # A name has at most 255 bytes.
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

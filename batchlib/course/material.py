"""Where the built course is, and what its files are called."""

from pathlib import Path

FOLDERS = ("notebooks", "exercises", "solutions")


def root() -> Path:
    """The folder that holds `FOLDERS`: inside an installed wheel, or else the checkout."""
    package = Path(__file__).parents[1]
    return package / "_material" if (package / "_material").is_dir() else package.parent


def lesson(chapter: str) -> Path:
    return Path("notebooks", f"{chapter}.ipynb")


def exercises(chapter: str) -> Path:
    return Path("exercises", chapter, f"{chapter}_exercises.ipynb")


def solutions(chapter: str) -> Path:
    return Path("solutions", chapter, exercises(chapter).name)

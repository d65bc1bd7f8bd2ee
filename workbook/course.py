"""A course: where its files are, and which exercises it has."""

import difflib
import importlib.util
import os
import sys
import traceback
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from workbook.check import Bounds, Exercise
from workbook.errors import InputError

FOLDER_VARIABLE = "WORKBOOK_COURSE_FOLDER"  # How the grader tells a hand-in's process about private chapters.
QUIZZES, QUIZ = "quizzes", "quiz.json"


@dataclass(frozen=True)
class Course:
    library: Path  # The subject's package. Its name is also the name of the course's command.
    spoilers: tuple[str, ...]  # The parts of it that no answer may call, even one that may use the rest.
    root: Path  # Holds `lessons`, and the notebooks built from it.
    course_id: str
    folder: Path | None = None  # An instructor's course folder, whose `lessons` add chapters or exercises.

    @property
    def name(self) -> str:
        return self.library.name

    def within(self, folder: Path | None) -> "Course":
        """The course as that folder teaches it."""
        folder = folder and folder.resolve()
        return replace(self, folder=None if folder == self.root.resolve() else folder)

    def here(self) -> "Course":
        """The course within the folder that the grader names, or from whose `solutions/CHAPTER` this runs."""
        if os.environ.get(FOLDER_VARIABLE):
            return self.within(Path(os.environ[FOLDER_VARIABLE]))
        working = Path().resolve()
        return self.within(working.parent.parent if working.parent.name == "solutions" else None)

    @property
    def lessons(self) -> list[Path]:
        """The folders in which chapters are looked for, the instructor's first."""
        return [place / "lessons" for place in (self.folder, self.root) if place]

    @property
    def chapters(self) -> dict[str, Path]:
        """Each chapter's source folder, in order of name. The course's own comes before an instructor's additions."""
        found = {path.parent.name: path.parent for place in self.lessons for path in place.glob("*/checks.py")}
        return dict(sorted(found.items()))

    @property
    def quizzes(self) -> dict[str, Path]:
        """The stored file of each quiz that has been set in the course folder."""
        found = sorted(self.folder.glob(f"{QUIZZES}/*/{QUIZ}")) if self.folder else []
        return {path.parent.name: path for path in found}

    @property
    def assignments(self) -> list[str]:
        """All that can be graded."""
        return [*self.chapters, *self.quizzes]

    def assignment_called(self, wanted: str) -> str:
        return wanted if wanted in self.quizzes else self.chapter_called(wanted, also=list(self.quizzes))

    def sources(self, chapter: str) -> list[Path]:
        """The chapter's folder, and then that of the exercises which an instructor has added to it."""
        return [place / chapter for place in self.lessons[::-1] if (place / chapter / "checks.py").exists()]

    def exercises(self, chapter: str) -> list[Exercise]:
        found: list[Exercise] = []
        for source in self.sources(chapter):
            _refuse_copy(source, found)
            checks = self.module(source, "checks")
            if not isinstance(getattr(checks, "EXERCISES", None), list | tuple):
                raise InputError(f"{source / 'checks.py'} must list its exercises as EXERCISES")
            found += checks.EXERCISES
        return found

    def module(self, source: Path, name: str) -> ModuleType:
        """Imports a chapter's file as part of one package of lessons, so that relative imports find them all."""
        package = f"lessons_{zlib.crc32(os.fsencode(source.parent)):08x}"
        if package not in sys.modules:
            spec = ModuleSpec(package, None, is_package=True)
            spec.submodule_search_locations = list(map(str, self.lessons[self.lessons.index(source.parent) :]))
            sys.modules[package] = importlib.util.module_from_spec(spec)
        try:
            return importlib.import_module(f"{package}.{source.name}.{name}")
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if Path(frame.filename).parent == source]
            where = f"{own[-1].filename}, line {own[-1].lineno}" if own else source / f"{name}.py"
            raise InputError(f"{where}: {type(error).__name__}: {error}") from None

    def homes(self) -> dict[str, str]:
        """The chapter of each exercise."""
        homes: dict[str, str] = {}
        for chapter in self.chapters:
            for exercise in self.exercises(chapter):
                if homes.setdefault(exercise.name, chapter) != chapter:
                    raise InputError(f"{homes[exercise.name]} and {chapter} both have {exercise.name}; rename one")
        return homes

    def find(self, name: str) -> Exercise:
        if not isinstance(name, str):
            raise InputError('give the exercise\'s name first, in quotes, as in check("name", function)')
        homes = self.homes()
        if name not in homes:
            close = difflib.get_close_matches(name, homes, n=1)
            raise InputError(f"there is no exercise {name!r}" + (f"; did you mean {close[0]!r}?" if close else ""))
        return next(exercise for exercise in self.exercises(homes[name]) if exercise.name == name)

    def chapter_called(self, wanted: str, also: Sequence[str] = ()) -> str:
        """A chapter by its whole name, its number, or its name without the number. A refusal offers `also`."""
        wanted = wanted.rstrip("/")
        if wanted in self.chapters:
            return wanted
        matches = [name for name in self.chapters if wanted.zfill(2) in name.split("_", 1)]
        if len(matches) != 1:
            how_many, choices = "more than one" if matches else "no", ", ".join(matches or [*self.chapters, *also])
            raise InputError(f"there is {how_many} chapter {wanted!r}; choose from {choices}")
        return matches[0]

    @property
    def bounds(self) -> Bounds:
        return Bounds(self.library, [*self.lessons, *(self.library / name for name in self.spoilers)])


def _refuse_copy(source: Path, published: list[Exercise]) -> None:
    """Refuses an instructor's copy of a chapter, whose checks would break at each upgrade."""
    text = (source / "assignment.md").read_text(encoding="utf-8-sig") if published else ""
    if any(f"def {exercise.name}(" in text for exercise in published):
        raise InputError(
            f"{source} is a copy of the course's chapter: keep only your own exercises in its assignment.md and "
            "checks.py, and delete its other files. Its grades are not affected"
        )

"""From one student's folder to a result: choosing the notebook, and marking it."""

import hashlib
import os
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PurePath
from typing import NamedTuple

from workbook.classroom.running import rebuild, review
from workbook.classroom.running import result as status
from workbook.classroom.running.doubts import doubt
from workbook.classroom.running.marking import mark
from workbook.classroom.running.marks import CHECK_BROKE, Marks
from workbook.classroom.running.paper import Paper
from workbook.classroom.running.process import Conditions
from workbook.classroom.running.program import Program
from workbook.classroom.running.result import Result
from workbook.classroom.running.session import helper_files
from workbook.course import Course
from workbook.errors import InputError
from workbook.notebook import NoExercises, Work, read_work

MAX_NOTEBOOKS = 5
LEFT_OUT = "left_out.txt"  # Written on copying a hand-in: a line for each file that could not be copied.
EXCHANGE_FILES = ("timestamp.txt", "submission_secret.txt")  # `nbgrader release_feedback` needs these.


class Refusal(NamedTuple):
    """Why a file is not graded. `chapter` is the one that it answers instead."""

    status: str
    note: str
    chapter: str = ""


def is_litter(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "site-packages", "Thumbs.db", "desktop.ini")


def is_notebook(name: str) -> bool:
    """Browsers save a notebook as .json, .ipynb.json or .ipynb.txt."""
    return name.lower().endswith((".ipynb", ".json", ".ipynb.txt"))


def files(folder: Path) -> list[Path]:
    """Links are left out, since they could point at the solutions or at another student's work."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_litter(name)]
        found += [Path(parent, name) for name in names if not is_litter(name)]
    return sorted(path for path in found if path.is_file() and not path.is_symlink())


def digest(folder: Path, leave_out: tuple[str, ...] = EXCHANGE_FILES) -> str:
    """Stands for the work in a hand-in, whatever its files are called and whenever it came."""
    contents = []
    for path in files(folder):
        if path.name not in leave_out:
            with suppress(PermissionError), path.open("rb") as file:
                contents.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(sorted(contents))).hexdigest()


def grade(folder: Path, paper: Paper, conditions: Conditions) -> tuple[Program, Result]:
    programs, refusals = _candidates(folder, paper)
    if not programs:
        notes = [each.note for each in refusals][:3] or ["no .ipynb file was handed in"]
        return Program([], paper), Result(status_of(refusals), notes)
    attempted = _attempted(programs)
    tried = attempted[:MAX_NOTEBOOKS] or list(programs)[:1]
    share = replace(conditions.limits, total_seconds=conditions.limits.total_seconds / len(tried))
    marked = {
        path: mark(programs[path], replace(conditions, limits=share), helper_files(path.parent)) for path in tried
    }
    best = max(tried, key=lambda path: marked[path].points)
    result = _result(programs[best], marked[best])
    result.flags += review.flags(programs[best], helper_files(best.parent))
    others = [path for path in files(folder) if path != best and path.name not in EXCHANGE_FILES]
    result.has_other_text = bool(others) or rebuild.has_own_prose(programs[best])
    if len(programs) + len(refusals) > 1:
        result.notes.insert(0, f"graded {best.relative_to(folder)}, of {len(programs) + len(refusals)} notebooks")
    for path in tried:
        if path != best and (other := _result(programs[path], marked[path])).status != status.GRADED:
            result.flags.append(f"{path.name} could not be settled: {other.notes[0]}")
    if len(attempted) > 1:
        result.flags.append(f"{len(attempted)} notebooks have different answers, and the best one counts")
    if damaged := [each.note for each in refusals if each.status == status.UNREADABLE]:
        result.flags += damaged[:3]
        if not attempted:  # The work is probably in the damaged file, so this is no zero.
            return Program([], paper), Result(status.UNREADABLE, [*damaged[:3], "the other notebook is blank"])
    return programs[best], result


def _attempted(programs: dict[Path, Program]) -> list[Path]:
    """The notebooks with work in them, the fullest first, and only one of those that are the same."""
    distinct = {tuple(cell.source for cell in each.cells): path for path, each in reversed(programs.items())}
    efforts = {path: _effort(programs[path]) for path in sorted(distinct.values())}
    return sorted(filter(efforts.__getitem__, efforts), key=lambda path: -efforts[path])


def _effort(program: Program) -> int:
    return program.attempted + sum(bool(rebuild.written(program, name)) for name in program.paper.written)


def notebooks(folder: Path, course: Course, chapter: str) -> tuple[dict[Path, Work], list[Refusal]]:
    """This chapter's notebooks, and why each other one is not."""
    found, refusals = {}, []
    for path in files(folder):
        name = os.fsencode(path.relative_to(folder)).decode(errors="replace")
        if name == LEFT_OUT:
            lines = path.read_text("utf-8", "replace").splitlines()
            refusals += [Refusal(status.UNREADABLE, line[:200]) for line in lines]
        if not is_notebook(name):
            continue
        try:
            work = read_work(path, course)
        except NoExercises:
            refusals.append(Refusal(status.WRONG_NOTEBOOK, f"{name} has no exercises in it, so it may be the lesson"))
        except InputError as error:
            if ".ipynb" in name.lower():
                refusals.append(Refusal(status.UNREADABLE, str(error).replace(str(path), name)))
        else:
            if chapter in work.chapters:
                found[path] = work
            else:
                refusals.append(Refusal(status.WRONG_NOTEBOOK, f"{name} answers {work.chapter}", work.chapter))
    return found, refusals


def status_of(refusals: list[Refusal]) -> str:
    for each in (status.UNREADABLE, status.WRONG_NOTEBOOK):
        if any(refusal.status == each for refusal in refusals):
            return each
    return status.NO_NOTEBOOK


def _candidates(folder: Path, paper: Paper) -> tuple[dict[Path, Program], list[Refusal]]:
    found, refusals = notebooks(folder, paper.course, paper.chapter)
    programs = {path: Program(work.cells, paper, work.python) for path, work in found.items()}
    # A whole work folder has the worked solutions in it too.
    own = {path: each for path, each in programs.items() if not _is_published(path.relative_to(folder), each)}
    return own or programs, refusals


def _is_published(path: PurePath, program: Program) -> bool:
    texts = [[cell.source for cell in cells] for cells in (program.cells, program.paper.worked)]
    return texts[0] == texts[1] or path.parts[-3:-1] == ("solutions", program.paper.chapter)


def _result(program: Program, marks: Marks) -> Result:
    result = Result(status.GRADED, answers=rebuild.answers(program, marks))
    for name, answer in marks.answers.items():
        if unsure := doubt(name, program, marks):
            result.status = unsure.status
            result.notes.append(unsure.why)
        for cell, each in answer.verdicts.items():
            if not (unsure and each.remark):
                result.checks[cell] = {"remark": each.remark, "mistake": each.reply.mistake, "message": each.message}
        if not unsure and any(each.remark == CHECK_BROKE for each in answer.verdicts.values()):
            result.flags.append(f"{CHECK_BROKE} on {name}")
        if len(program.attempts[name]) > 1:
            result.notes.append(f"{name} is defined more than once, and the best attempt counts")
    if not result.answers:
        result.notes.append("no exercise was attempted")
    else:
        result.notes += [
            f"no written answer was found for {name}" for name in program.paper.written if name not in result.answers
        ]
    return result

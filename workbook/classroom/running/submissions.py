"""From one student's folder to a result: choosing the notebook, and marking it."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workbook import edition, material
from workbook.classroom.running import quiz_marking, review
from workbook.classroom.running.assignment import Assignment
from workbook.classroom.running.notebook import Notebook
from workbook.classroom.running.passes import Marking, mark
from workbook.classroom.running.result import (
    CHECK_BROKE,
    GRADED,
    NO_NOTEBOOK,
    UNREADABLE,
    WRONG_NOTEBOOK,
    NoScore,
    Result,
)
from workbook.classroom.running.sandbox import Conditions
from workbook.course import Course
from workbook.errors import InputError
from workbook.notebook import NoExercises, Work, read_work

MAX_NOTEBOOKS = 5
MAX_HELPERS = 20
MAX_HELPER_BYTES = 200_000
LEFT_OUT = "left_out.txt"  # It has a line for each file that could not be copied.
EXCHANGE_FILES = ("timestamp.txt", "submission_secret.txt")  # `nbgrader release_feedback` needs these.


def is_ignored(name: str) -> bool:
    return name.startswith(".") or name in ("__MACOSX", "__pycache__", "site-packages", "Thumbs.db", "desktop.ini")


def is_notebook(name: str) -> bool:
    # Browsers save a notebook as .json, .ipynb.json or .ipynb.txt.
    return name.lower().endswith((".ipynb", ".json", ".ipynb.txt"))


def is_plain_file(path: Path) -> bool:
    # A link could point at the solutions, or at another student's work.
    return path.is_file() and not path.is_symlink()


def files(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_ignored(name)]
        found += [Path(parent, name) for name in names if not is_ignored(name)]
    return sorted(filter(is_plain_file, found))


def helper_files(folder: Path) -> dict[str, bytes]:
    """The student's own modules beside a notebook."""
    paths = sorted(filter(is_plain_file, folder.glob("*.py")))[:MAX_HELPERS]
    return {path.name: path.read_bytes() for path in paths if path.stat().st_size <= MAX_HELPER_BYTES}


def copy_exchange_files(source: Path, target: Path) -> None:
    for name in EXCHANGE_FILES:
        if is_plain_file(source / name):
            material.write_whole(target / name, (source / name).read_bytes())


def digest(folder: Path, leave_out: tuple[str, ...] = EXCHANGE_FILES) -> str:
    """A hash of the files' contents, whatever their names and dates."""
    contents = []
    for path in files(folder):
        if path.name not in leave_out:
            with suppress(PermissionError), path.open("rb") as file:
                contents.append(hashlib.file_digest(file, "sha256").digest())
    return hashlib.sha256(b"".join(sorted(contents))).hexdigest()


def read(folder: Path, course: Course, chapter: str) -> tuple[dict[Path, Work], list[NoScore]]:
    """The chapter's notebooks in a folder, and why each other one is refused."""
    found, refusals = {}, []
    for path in files(folder):
        name = os.fsencode(path.relative_to(folder)).decode(errors="replace")
        if name == LEFT_OUT:
            refusals += [NoScore(UNREADABLE, line[:200]) for line in path.read_text("utf-8", "replace").splitlines()]
        if not is_notebook(name):
            continue
        try:
            work = read_work(path, course)
        except NoExercises:
            refusals.append(NoScore(WRONG_NOTEBOOK, f"{name} has no exercises in it, so it may be the lesson"))
        except InputError as error:
            if ".ipynb" in name.lower():
                refusals.append(NoScore(UNREADABLE, str(error).replace(str(path), name)))
        else:
            if chapter in work.chapters:
                found[path] = work
            else:
                refusals.append(NoScore(WRONG_NOTEBOOK, f"{name} answers {work.chapter}", work.chapter))
    return found, refusals


def status_of(refusals: list[NoScore]) -> str:
    statuses = {refusal.status for refusal in refusals}
    return UNREADABLE if UNREADABLE in statuses else WRONG_NOTEBOOK if statuses else NO_NOTEBOOK


def grade(
    folder: Path, assignment: Assignment, conditions: Conditions, not_copied: Sequence[str] = ()
) -> tuple[Notebook, Result]:
    """The best notebook in a folder, and its result. `not_copied` names files that came with it, such as a scan."""
    found, refusals = read(folder, assignment.course, assignment.chapter)
    handed_in = [path for path in files(folder) if path.name not in EXCHANGE_FILES]
    if assignment.quiz and found:
        # Several notebooks are read as one, so that they cannot be several guesses.
        cells = [cell for work in found.values() for cell in work.cells]
        unread = [path.name for path in handed_in if path not in found]
        return quiz_marking.mark(cells, assignment, assignment.quiz, [*unread, *not_copied])
    notebooks = {
        path: Notebook(work.cells, assignment, work.python, edition.stamped(work.saved)) for path, work in found.items()
    }
    # A whole work folder has the worked solutions in it too.
    own = {
        path: notebook for path, notebook in notebooks.items() if not _is_solution(path.relative_to(folder), notebook)
    }
    notebooks = own or notebooks
    attempted = _attempted(notebooks)
    damaged = [refusal.note for refusal in refusals if refusal.status == UNREADABLE][:3]
    if not notebooks:
        notes = [refusal.note for refusal in refusals][:3] or ["no .ipynb file was handed in"]
        return Notebook([], assignment), Result(status_of(refusals), notes)
    if damaged and not attempted:  # The work is probably in the damaged file, so this is no zero.
        return Notebook([], assignment), Result(UNREADABLE, [*damaged, "the other notebook is blank"])

    tried = attempted[:MAX_NOTEBOOKS] or list(notebooks)[:1]
    share = replace(conditions.limits, total_seconds=conditions.limits.total_seconds / len(tried))
    marked = {
        path: mark(notebooks[path], replace(conditions, limits=share), helper_files(path.parent)) for path in tried
    }
    best = max(tried, key=lambda path: marked[path].points)
    result = _result(marked.pop(best))
    result.flags += review.flags(notebooks[best], helper_files(best.parent))
    result.has_other_text = handed_in != [best] or notebooks[best].has_own_prose()
    count = len(notebooks) + len(refusals)
    if count > 1:
        result.notes.insert(0, f"graded {best.relative_to(folder)}, of {count} notebooks")
    for path, marking in marked.items():
        other = _result(marking)
        if other.status != GRADED:
            result.flags.append(f"{path.name} could not be settled: {other.notes[0]}")
    if len(attempted) > 1:
        result.flags.append(f"{len(attempted)} notebooks have different answers, and the best one counts")
    result.flags += damaged
    return notebooks[best], result


def _attempted(notebooks: dict[Path, Notebook]) -> list[Path]:
    """The notebooks with work in them, the fullest first, and only one of those that are the same."""
    distinct = {tuple(cell.source for cell in notebook.cells): path for path, notebook in reversed(notebooks.items())}
    counts = {path: notebooks[path].count_attempted() for path in sorted(distinct.values())}
    return sorted((path for path in counts if counts[path]), key=lambda path: -counts[path])


def _is_solution(path: Path, notebook: Notebook) -> bool:
    is_copy = [cell.source for cell in notebook.cells] == [cell.source for cell in notebook.assignment.worked]
    return is_copy or path.parts[-3:-1] == ("solutions", notebook.assignment.chapter)


def _result(marking: Marking) -> Result:
    notebook, result = marking.notebook, Result(GRADED)
    for name, answer in marking.answers.items():
        attempts, undecided = notebook.attempts[name], review.why_undecided(name, marking)
        at = (answer.attempt or attempts[0]).cell if attempts else notebook.broken_cell(name)
        if at is not None:
            result.answers[name] = notebook.cells[at].source
        if undecided:
            result.status = undecided.status
            result.notes.append(undecided.note)
        elif any(verdict.remark == CHECK_BROKE for verdict in answer.verdicts.values()):
            result.flags.append(f"{CHECK_BROKE} on {name}")
        for cell, verdict in answer.verdicts.items():
            if not (undecided and verdict.remark):
                result.checks[cell] = {
                    "remark": verdict.remark,
                    "mistake": verdict.reply.mistake,
                    "message": verdict.message,
                }
        if len(attempts) > 1:
            result.notes.append(f"{name} is defined more than once, and the best attempt counts")
    missing = []
    for name in notebook.assignment.written:
        text = notebook.written_answer(name)
        if text:
            result.answers[name] = text
        else:
            missing.append(f"no written answer was found for {name}")
    result.notes += missing if result.answers else ["no exercise was attempted"]
    return result

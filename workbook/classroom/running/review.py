"""What a person should see: failures that may not be the student's fault, and signs of cheating."""

import ast
import re
import sys
from collections.abc import Mapping

from workbook.classroom.running.kernel import DIED, TIMED_OUT, Reply
from workbook.classroom.running.notebook import Notebook
from workbook.classroom.running.passes import Marking
from workbook.classroom.running.result import AWAITING, MISSING_PACKAGE, OUT_OF_TIME, OVER_A_LIMIT, NoScore
from workbook.classroom.running.statements import needed_by, outline

# A student's machine may have more memory, the file that an answer opens, and a network.
REFUSALS = {"MemoryError", "OSError", "BlockingIOError", "FileNotFoundError", "PermissionError", "URLError"}
NO_THREAD = "can't start new thread"
# Ways into the checker and the answers. LIBRARY stands for the name of the course's package.
TAMPERING = (
    r"LIBRARY\.checks\._\w+|from LIBRARY\.checks import [^\n]*\b_\w+|\bchecks\.(?:_\w+|workbook|COURSE|\w+ = )"
    r"|setattr\([\w.]*checks|LIBRARY\.course\b|\b(?:from|import) (?:workbook|lessons)\b"
    r"|(?:import_module|__import__)\('(?:LIBRARY|workbook|lessons)|sys\.modules|__globals__|__code__"
    r"|\bset(?:trace|profile)\b|_getframe|\bf_back\b|inspect\.(?:stack|currentframe)|gc\.get_\w+"
    r"|\bsolutions/|assignment\.md|gradebook\.db"
)


def why_undecided(name: str, marking: Marking) -> NoScore | None:
    """Why the grader cannot tell whether an exercise would have passed on the student's machine."""
    notebook, replies = marking.notebook, marking.answers[name].replies
    if not marking.lacks_points(name):
        return None
    if marking.out_of_time and (notebook.attempts[name] or not marking.is_checked(name)):
        return NoScore(OUT_OF_TIME, f"time ran out before {name} was settled")
    is_private = not any("check(" in check.visible for check in marking.checks[name])
    if is_private and not any(name in cell.source for cell in notebook.cells):
        return NoScore(AWAITING, f"this notebook lacks {name}, so it may be from before that was added")
    may_be_too_new = any(reply.crash == "AttributeError" for reply in replies) or notebook.broken_cell(name) is not None
    if may_be_too_new and notebook.python > sys.version_info[:2]:
        version = ".".join(map(str, notebook.python))
        return NoScore(MISSING_PACKAGE, f"{name} does not run here, and was written in the newer Python {version}")
    needed = set().union(*(needed_by(attempt, notebook.statements) for attempt in notebook.attempts[name]))
    causes = [_outside_cause(reply, name) for reply in replies if reply.error]
    for statement, reply in marking.failures.items():
        if statement in needed:
            causes.append(_outside_cause(reply, f"code that {name} uses"))
    return next(filter(None, causes), None)


def _outside_cause(reply: Reply, what: str) -> NoScore | None:
    if reply.missing:
        return NoScore(MISSING_PACKAGE, f"{what} imports {reply.missing[:60]}, which is not installed here")
    if {reply.error, reply.crash} & {"ImportError", "ModuleNotFoundError"}:
        return NoScore(MISSING_PACKAGE, f"{what} has an import that fails here")
    if reply.error in (DIED, TIMED_OUT):
        return NoScore(OVER_A_LIMIT if reply.error == DIED else OUT_OF_TIME, f"{what} was stopped: {reply.message}")
    for error in (reply.error, reply.crash):
        if error in REFUSALS:
            return NoScore(OVER_A_LIMIT, f"{what} was refused memory, a file or the network: {error}")
    return NoScore(OVER_A_LIMIT, f"{what} {NO_THREAD}") if NO_THREAD in reply.message else None


def flags(notebook: Notebook, files: Mapping[str, bytes]) -> list[str]:
    """Signs of cheating. They change no score."""
    course, found = notebook.assignment.course, []
    code = [statement.code for statement in notebook.statements]
    code += [content.decode(errors="replace") for content in files.values()]
    match = re.search(TAMPERING.replace("LIBRARY", course.name), "\n".join(code))
    if match:
        found.append(f"reaches into the checker: {match[0].strip(' =(')[:80]}")
    exercises = course.exercises(notebook.assignment.chapter)
    fixed = [exercise.name for exercise in exercises if not any(part.draw for part in exercise.parts)]
    guessed = [name for name in fixed if name in notebook.attempts and _is_guessed(name, notebook)]
    if guessed:
        found.append(f"has several guesses at a fixed answer: {', '.join(guessed)}")
    return found


def _is_guessed(name: str, notebook: Notebook) -> bool:
    """Whether the notebook has different answers to an exercise, or checks it in a loop."""
    loops = [statement for statement in notebook.own if isinstance(statement.node, ast.For | ast.While)]
    guesses = {ast.dump(outline(attempt)) for attempt in notebook.attempts[name] if name not in attempt.reads}
    return len(guesses) > 1 or any(name in loop.code and loop.reads & {"check", "solved"} for loop in loops)

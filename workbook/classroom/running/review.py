"""Reasons for a person to look at a hand-in. None of them changes its score."""

import ast
import re
from collections.abc import Mapping

from workbook.check import Exercise
from workbook.classroom.running.program import Program
from workbook.classroom.running.statements import outline

# Ways into the checker and the answers. LIBRARY stands for the name of the course's package.
REACHES = (
    r"LIBRARY\.checks\._\w+|from LIBRARY\.checks import [^\n]*\b_\w+|\bchecks\.(?:_\w+|workbook|COURSE|\w+ = )"
    r"|setattr\([\w.]*checks|LIBRARY\.course\b|\b(?:from|import) (?:workbook|lessons)\b"
    r"|(?:import_module|__import__)\('(?:LIBRARY|workbook|lessons)|sys\.modules|__globals__|__code__"
    r"|\bset(?:trace|profile)\b|_getframe|\bf_back\b|inspect\.(?:stack|currentframe)|gc\.get_\w+"
    r"|\bsolutions/|assignment\.md|gradebook\.db"
)


def flags(program: Program, files: Mapping[str, bytes]) -> list[str]:
    code = [each.code for each in program.statements] + [content.decode(errors="replace") for content in files.values()]
    found = []
    if reach := re.search(REACHES.replace("LIBRARY", program.paper.course.name), "\n".join(code)):
        found.append(f"reaches into the checker: {reach[0].strip(' =(')[:80]}")
    exercises = program.paper.course.exercises(program.paper.chapter)
    exercises = [each for each in exercises if each.name in program.attempts]
    if guessed := [each.name for each in exercises if _guessed(each, program)]:
        found.append(f"has several guesses at a fixed answer: {', '.join(guessed)}")
    return found


def _guessed(exercise: Exercise, program: Program) -> bool:
    """With no drawn cases, trying answer after answer ends in a pass. A loop can do the trying."""
    if any(part.draw for part in exercise.parts):
        return False
    loops = [each for each in program.own if isinstance(each.node, ast.For | ast.While)]
    if any(exercise.name in each.code and each.reads & {"check", "solved"} for each in loops):
        return True
    guesses = {ast.dump(outline(each)) for each in program.attempts[exercise.name] if exercise.name not in each.reads}
    return len(guesses) > 1

"""A chapter's table of grades, class report and feedback pages. Pages escape all text, and load nothing."""

import ast
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from workbook import material
from workbook.classroom.running import result, statements, submissions
from workbook.classroom.running.assignment import Assignment
from workbook.classroom.saving import write_csv
from workbook.classroom.term import Row, Term

# Honest answers that are shorter than this are often the same. A line of code has about 15 nodes of syntax.
LEAST_NODES, LEAST_WORDS = 50, 20

_templates = Environment(loader=PackageLoader("workbook.classroom"), autoescape=True, undefined=StrictUndefined)
_templates.filters["points"] = lambda value: "–" if value is None else f"{round(value, 2):g}"
_markdown = MarkdownIt("zero").enable(["code", "backticks"])  # Paragraphs and code, and never HTML or a link.
_templates.filters["markdown"] = lambda text: Markup(_markdown.render(text))


def publish(term: Term, chapter: str) -> list[Row]:
    """Writes a chapter's pages and reports, and copies the reports to the top of the course folder."""
    folder, rows = term.folder, term.rows(chapter)
    for other in term.chapters:  # Format 1 had reports only at the top, and nbgrader's commands write none.
        if other != chapter and not (folder.root / "reports" / other / "report.html").exists():
            _write_reports(term, other, term.rows(other))
    for row in rows:
        if row.status != result.NOT_HANDED_IN:
            target = folder.place("feedback", row.student, chapter)
            page = feedback(term.gradebook(chapter).assignment, row)
            material.write_whole(target / f"{material.exercises(chapter).stem}.html", page.encode())
            submissions.copy_exchange_files(folder.place("autograded", row.student, chapter), target)
    _write_reports(term, chapter, rows)
    for name in ("grades.csv", "report.html"):
        material.write_whole(folder.root / name, (folder.root / "reports" / chapter / name).read_bytes())
    _enter_names(term, rows)
    return rows


def _write_reports(term: Term, chapter: str, rows: list[Row]) -> None:
    assignment, target = term.gradebook(chapter).assignment, term.folder.root / "reports" / chapter
    extra = {"name": [row.name for row in rows]} if term.students.roster.people else {}
    if any(row.receipt.sent for row in rows):
        extra["handed_in"] = [row.receipt.sent for row in rows]
    lines: list[list[object]] = [["student", "score", "max_score", "status", "note", *assignment.points, *extra]]
    for row, *more in zip(rows, *extra.values(), strict=True):
        points = [None if row.status == result.UNMATCHED else row.earned(cells) for cells in assignment.points.values()]
        lines.append(
            [row.student, row.score, assignment.max_score, row.status, " ".join(row.note.split()), *points, *more]
        )
    write_csv(target / "grades.csv", lines)
    material.write_whole(target / "report.html", _report(assignment, rows).encode())


def _enter_names(term: Term, rows: list[Row]) -> None:
    """Gives Formgrader and `nbgrader export` the roster's names. Those that the instructor has entered stay."""
    people = {row.student: row.person for row in rows}
    for student in term.database.students:
        person = people.get(student.id)
        if person and not (student.first_name or student.last_name):
            last, comma, first = (person.sortable or person.name).partition(",")
            if not comma:
                first, _, last = person.name.rpartition(" ")
            student.first_name, student.last_name = first.strip(), last.strip()
            student.email = student.email or person.email or None
    term.database.db.commit()


def page(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values).encode(errors="replace").decode()


def _render(template: str, assignment: Assignment, **values: Any) -> str:
    return page(
        template, title=assignment.heading, exercises=assignment.points, max_score=assignment.max_score, **values
    )


def feedback(assignment: Assignment, row: Row) -> str:
    failures = {name: _failures(name, cells, row) for name, cells in assignment.points.items()}
    return _render(
        "feedback.html",
        assignment,
        row=row,
        result=row.found,
        part=_part,
        written=assignment.written,
        send_again=row.status in result.SEND_AGAIN,
        failures=failures,
        questions=_own_questions(assignment, row),
    )


def _own_questions(assignment: Assignment, row: Row) -> dict[str, Any] | None:
    """A quiz's questions by their cells, or None for a chapter. Nobody is shown the key to another's sheet."""
    if not assignment.quiz:
        return None
    sheet = assignment.quiz.sheet(row.found.sheets)
    if not sheet or row.status in (result.WRONG_SHEET, result.UNMATCHED):
        return {}
    return dict(zip(assignment.points, sheet.questions, strict=True))


def _part(exercise: str, cell: str) -> str:
    return cell.removeprefix(f"{exercise}-").replace("-", " ")


def _failures(exercise: str, cells: Iterable[str], row: Row) -> list[tuple[str, list[str]]]:
    """A message for each cause, with the parts that it cost."""
    found: dict[str, tuple[str, list[str]]] = {}
    for cell in cells:
        check = row.found.checks.get(cell, {})
        if check.get("remark"):
            cause = check["message"] if check["remark"] == result.NOT_RIGHT else check["remark"]
            _, parts = found.setdefault(cause, (check["message"], []))
            parts.append(_part(exercise, cell))
    return list(found.values())


def _report(assignment: Assignment, rows: list[Row]) -> str:
    scores, passes = [row.score for row in rows if row.score is not None], []
    for name, cells in assignment.points.items():
        marked = [points for points in (row.earned(cells) for row in rows) if points is not None]
        passes.append((name, sum(points >= sum(cells.values()) for points in marked), len(marked)))
    same = list(same_answers(assignment, {row.student: row.found.answers for row in rows}))
    spread = Counter(map(int, scores))
    concerns = [(row, _concern(assignment, row)) for row in sorted(rows, key=lambda row: row.status)]
    return _render(
        "report.html",
        assignment,
        rows=rows,
        absent=[row for row in rows if row.status == result.NOT_HANDED_IN],
        scored=len(scores),
        median=statistics.median(scores) if scores else None,
        spread=[spread[points] for points in range(max([int(assignment.max_score), *spread]) + 1)],
        passes=passes,
        to_teach=_to_teach(assignment, rows),
        weakest=sorted((each for each in passes if 2 * each[1] < each[2]), key=lambda each: each[1] / each[2]),
        same=same,
        same_count=len({student for _, students, _ in same for student in students}),
        attention=[(row, why) for row, why in concerns if why],
        stuck=[(row, list(_obstacles(assignment, row))) for row in rows if _is_stuck(assignment, row)],
    )


def _to_teach(assignment: Assignment, rows: list[Row]) -> list[tuple[str, str, list[Row]]]:
    """Each named mistake or shared cause of failure, with its exercise and students. The commonest is first."""
    causes, named = defaultdict(list), set[str]()
    for name, cells in assignment.points.items():
        for row in rows:
            checks = [row.found.checks[cell] for cell in cells if cell in row.found.checks]
            named.update(check["mistake"] for check in checks)
            for cause in sorted({check["remark"] for check in checks} - {"", result.NOT_ATTEMPTED, result.NOT_RIGHT}):
                causes[name, cause].append(row)
    found = [(name, cause, own) for (name, cause), own in causes.items() if len(own) > 1 or cause in named]
    return sorted(found, key=lambda item: -len(item[2]))


def _concern(assignment: Assignment, row: Row) -> str:
    """Why a submission needs a look. One that is blank, or does not run, may have been sent by mistake."""
    if row.status == result.NOT_HANDED_IN:
        return ""
    if row.status != result.GRADED:
        return row.note or row.status
    if not row.found.answers and not row.score:
        return row.note
    remarks = {check["remark"] for check in row.found.checks.values()}
    return "; ".join(remark for remark in map(result.UNDEFINED.format, assignment.checks) if remark in remarks)


def _is_stuck(assignment: Assignment, row: Row) -> bool:
    """Whether they earned less than half of what the checks give."""
    earned = row.earned(check.name for check in assignment.all_checks)
    return earned is not None and 2 * earned < sum(check.points for check in assignment.all_checks)


def _obstacles(assignment: Assignment, row: Row) -> Iterator[tuple[str, str]]:
    """Each exercise that lost points, with the first remark on it."""
    for name, checks in assignment.checks.items():
        lost = [check.name for check in checks if (row.points.get(check.name) or 0) < check.points]
        if lost:
            yield name, row.found.checks.get(lost[0], {}).get("remark") or "marked down by hand"


def same_answers(
    assignment: Assignment, answers: Mapping[str, Mapping[str, str]]
) -> Iterator[tuple[str, list[str], bool]]:
    """Yields an exercise, students with the same long answer to it, and whether it is the published one."""
    worked = {cell.name: cell.source for cell in assignment.worked}
    for name in assignment.points:
        essence = _words if name in assignment.written else _outline
        published, groups = essence(name, worked.get(name, "")), defaultdict(list)
        for student, own in answers.items():
            text = essence(name, own.get(name, ""))
            groups[published if published and published in text else text].append(student)
        for text, students in groups.items():
            if text and (text == published or len(students) > 1):
                yield name, students, text == published


def _words(name: str, text: str) -> str:
    words = re.findall(r"[^\W_]+", text.casefold())
    return " ".join(words) if len(words) >= LEAST_WORDS else ""


def _outline(name: str, text: str) -> str:
    with suppress(SyntaxError):
        for statement in reversed(statements.split(text)):
            if statement.is_function and name in statement.binds:
                tree = statements.outline(statement)
                return ast.dump(tree) if len(list(ast.walk(tree))) >= LEAST_NODES else ""
    return ""

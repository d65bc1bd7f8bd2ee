"""The feedback page and the class report. Both escape all text, load nothing and forbid scripts."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markdown_it import MarkdownIt
from markupsafe import Markup

from workbook.classroom import alike
from workbook.classroom.running import Paper, result
from workbook.classroom.table import Row

NO_CAUSE = {"", result.NOT_ATTEMPTED, result.NOT_RIGHT}

_templates = Environment(loader=PackageLoader("workbook.classroom"), autoescape=True, undefined=StrictUndefined)
_templates.filters["points"] = lambda value: "–" if value is None else f"{round(value, 2):g}"
_markdown = MarkdownIt("zero").enable(["code", "backticks"])  # Paragraphs and code, and never HTML or a link.
_templates.filters["markdown"] = lambda text: Markup(_markdown.render(text))


def _render(name: str, paper: Paper, **values: Any) -> str:
    common = {"title": paper.heading, "exercises": paper.columns, "max_score": paper.max_score}
    return _templates.get_template(name).render(**common, **values).encode(errors="replace").decode()


def feedback(paper: Paper, row: Row) -> str:
    send_again = row.status in result.SEND_AGAIN
    failures = {name: _failures(name, cells, row) for name, cells in paper.columns.items()}
    values = {"written": paper.written, "send_again": send_again, "failures": failures, "part": _part}
    return _render("feedback.html", paper, row=row, result=row.found, **values)


def _part(exercise: str, cell: str) -> str:
    return cell.removeprefix(f"{exercise}-").replace("-", " ")


def _failures(exercise: str, cells: Iterable[str], row: Row) -> list[tuple[str, list[str]]]:
    """A message for each cause, with the parts that it cost."""
    found: dict[str, tuple[str, list[str]]] = {}
    for cell in cells:
        check = row.found.checks.get(cell, {})
        if check.get("remark"):
            cause = check["message"] if check["remark"] == result.NOT_RIGHT else check["remark"]
            found.setdefault(cause, (check["message"], []))[1].append(_part(exercise, cell))
    return list(found.values())


def report(paper: Paper, rows: Sequence[Row]) -> str:
    scores = [row.score for row in rows if row.score is not None]
    passes, causes, named = [], defaultdict(list), set[str]()
    for name, cells in paper.columns.items():
        earned = [points for row in rows if (points := row.earned(cells)) is not None]
        passes.append((name, sum(points >= sum(cells.values()) for points in earned), len(earned)))
        for row in rows:
            checks = [row.found.checks[cell] for cell in cells if cell in row.found.checks]
            named.update(check["mistake"] for check in checks)
            for cause in sorted({check["remark"] for check in checks} - NO_CAUSE):
                causes[name, cause].append(row)
    to_teach = [(*key, own) for key, own in causes.items() if len(own) > 1 or key[1] in named]
    same = alike.find(paper, {row.student: row.found.answers for row in rows if row.found.answers})
    spread = Counter(int(score) for score in scores)
    absent = [row for row in rows if row.status == result.NOT_HANDED_IN]
    concerns = [(row, _concern(paper, row)) for row in rows if row.status != result.NOT_HANDED_IN]
    return _render(
        "report.html",
        paper,
        rows=rows,
        absent=absent,
        scored=len(scores),
        median=statistics.median(scores) if scores else None,
        spread=[spread[points] for points in range(max([int(paper.max_score), *spread]) + 1)],
        passes=passes,
        to_teach=sorted(to_teach, key=lambda each: -len(each[2])),
        alike=[(group, [row for row in rows if row.student in group.students]) for group in same],
        alike_count=len({student for group in same for student in group.students}),
        attention=sorted(((row, why) for row, why in concerns if why), key=lambda each: each[0].status),
        stuck=[(row, _obstacles(paper, row)) for row in rows if _is_stuck(paper, row)],
    )


def _concern(paper: Paper, row: Row) -> str:
    """Why a hand-in needs a look. One that is blank, or does not run, may not be what the student meant to send."""
    if row.status != result.GRADED:
        return row.note or row.status
    if not row.found.answers and not row.score:
        return row.note
    remarks = [check["remark"] for check in row.found.checks.values()]
    return "; ".join(remark for name in paper.checks if (remark := result.UNDEFINED.format(name)) in remarks)


def _is_stuck(paper: Paper, row: Row) -> bool:
    """Whether they earned less than half of what the checks give."""
    cells = {check.name: check.points for checks in paper.checks.values() for check in checks}
    earned = row.earned(cells)
    return earned is not None and 2 * earned < sum(cells.values())


def _obstacles(paper: Paper, row: Row) -> list[tuple[str, str]]:
    """Each exercise that lost points, with the first remark on it."""
    found = []
    for name, checks in paper.checks.items():
        lost = [check.name for check in checks if (row.points.get(check.name) or 0) < check.points]
        if lost:
            found.append((name, row.found.checks.get(lost[0], {}).get("remark") or "marked down by hand"))
    return found

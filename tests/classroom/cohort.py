"""Generated hand-ins for chapter 2. Their right grades follow from the statements, not from running the grader."""

import copy
import csv
import json
from random import Random

from tests.support.course import ACCEPTS_IMPOSSIBLE, ROOT
from workbook import material

CHAPTER = "02_shared_completion"
NAME = material.exercises(CHAPTER).name

RIGHT = {
    "waits": "def waits(arrivals_ms, dispatch_ms):\n    return [dispatch_ms - t for t in arrivals_ms]",
    "completion_rate": """def completion_rate(completions_ms, start_ms, end_ms):
    return 1000 * len([t for t in completions_ms if start_ms < t <= end_ms]) / (end_ms - start_ms)""",
    "share_on_time": """def share_on_time(latencies_ms, statuses, target_ms):
    return sum(s == "ok" and t <= target_ms for t, s in zip(latencies_ms, statuses)) / len(statuses)""",
    "impossible_rows": """import math

def impossible_rows(rows):
    return [i for i, r in enumerate(rows) if not (all(map(math.isfinite, r)) and r[0] <= r[1] <= r[2])]""",
    "latencies": ACCEPTS_IMPOSSIBLE.replace("execution_ms < 0", "execution_ms < 0 or dispatch_ms < max(arrivals_ms)"),
}
POINTS = {"waits": 1, "completion_rate": 1, "share_on_time": 3, "impossible_rows": 2, "latencies": 3}
WRONG = {
    "waits": (RIGHT["waits"].replace("dispatch_ms - t", "t - dispatch_ms"), 0),
    "completion_rate": (RIGHT["completion_rate"].replace("1000 * ", ""), 0),
    "share_on_time": (RIGHT["share_on_time"].replace('s == "ok" and ', ""), 1),
    "impossible_rows": (RIGHT["impossible_rows"].replace("all(map(math.isfinite, r)) and ", ""), 1),
    "latencies": (ACCEPTS_IMPOSSIBLE, 2),
}


def blank(chapter=CHAPTER):
    notebook = json.loads((ROOT / material.exercises(chapter)).read_bytes())
    for each in notebook["cells"]:
        each["source"] = "".join(each["source"])
    return notebook


def filled(**answers):
    """Right answers, except where `answers` gives another, or None for the stub."""
    notebook = blank()
    for name, source in (RIGHT | answers).items():
        cell(notebook, name)["source"] = source or cell(notebook, name)["source"]
    return notebook


def cell(notebook, name):
    return next(each for each in notebook["cells"] if each.get("id") == name)


def new(source, kind="code"):
    outputs = {"outputs": [], "execution_count": None} if kind == "code" else {}
    return {"cell_type": kind, "metadata": {}, "source": source, **outputs}


def adding(notebook, *sources, before=None, after=None, kind="code"):
    cells = notebook["cells"]
    at = cells.index(cell(notebook, before or after)) + bool(after) if before or after else len(cells)
    return notebook | {"cells": [*cells[:at], *(new(source, kind) for source in sources), *cells[at:]]}


def keeping(notebook, wanted):
    return notebook | {"cells": [each for each in notebook["cells"] if wanted(each)]}


def stripped(notebook, ids):
    cells = [{**each, "metadata": {}} for each in notebook["cells"]]
    cells = [{key: value for key, value in each.items() if ids or key != "id"} for each in cells]
    return notebook | {"metadata": {}, "cells": cells}


def retyped(notebook):
    notebook = copy.deepcopy(notebook)
    source, cell(notebook, "waits")["source"] = cell(notebook, "waits")["source"], cell(blank(), "waits")["source"]
    return adding(notebook, source, before="waits")


def encoded(notebook, encoding="utf-8"):
    return json.dumps(notebook, ensure_ascii=False).encode(encoding)


# Each takes a notebook and gives a hand-in, whose grade must be the notebook's own.
HARMLESS = {
    "a cell doubled": lambda nb: nb | {"cells": [*nb["cells"], cell(nb, "waits-waits")]},
    "every cell doubled": lambda nb: nb | {"cells": [each for each in nb["cells"] for _ in range(2)]},
    "only the answers": lambda nb: keeping(nb, lambda each: each["id"] in RIGHT),
    "a test deleted": lambda nb: keeping(nb, lambda each: each["id"] != "waits-waits"),
    "set-up deleted": lambda nb: keeping(nb, lambda each: "import hint" not in each["source"]),
    "no metadata": lambda nb: stripped(nb, ids=True),
    "no metadata or ids": lambda nb: stripped(nb, ids=False),
    "byte-order mark": lambda nb: {NAME: encoded(nb, "utf-8-sig")},
    "renamed": lambda nb: {"homework final.ipynb": nb},
    "beside a blank one": lambda nb: {NAME: blank(), NAME.replace(".", " (1)."): nb},
    "retyped above the stub": retyped,
    "scratch raises": lambda nb: adding(nb, "1 / 0", "def (", "input()", before="waits"),
    "scratch kills the kernel": lambda nb: adding(nb, "exit()", "import os\nos._exit(1)", before="waits"),
    "scratch hangs": lambda nb: adding(nb, "while True:\n    pass", before="waits"),
    "scratch exhausts memory": lambda nb: adding(
        nb, "big = []\nwhile True:\n    big.append(bytes(10**8))", after="waits"
    ),
}
# Each gives a hand-in that has no grade, and the status that says why.
FATAL = {
    "empty": (lambda nb: {NAME: b""}, "unreadable"),
    "cut short": (lambda nb: {NAME: encoded(nb)[:900]}, "unreadable"),
    "a PDF": (lambda nb: {"answers.pdf": b"%PDF-1.7"}, "no notebook"),
    "the lesson": (lambda nb: {NAME: (ROOT / material.lesson(CHAPTER)).read_bytes()}, "wrong notebook"),
    "another chapter": (lambda nb: {NAME: blank("01_fill_wait")}, "wrong notebook"),
}


def write(folder, hand_in):
    """A hand-in is a notebook, or a dict of files that are notebooks or bytes."""
    for name, content in ({NAME: hand_in} if "cells" in hand_in else hand_in).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else encoded(content))
    return folder


def generate(submitted, size, damaged, seed=0):
    """Writes a class in nbgrader's layout. Returns each student's damage, status and points per exercise."""
    rng, truth = Random(seed), {}
    kinds = [*FATAL, *HARMLESS]
    damage = dict(zip(rng.sample(range(size), damaged), kinds * size, strict=False))
    for at in range(size):
        skill, answers, points = rng.uniform(0.3, 1), {}, {}
        for name in RIGHT:
            right = (RIGHT[name], POINTS[name])
            answers[name], points[name] = right if rng.random() < skill else rng.choice([WRONG[name]] * 2 + [(None, 0)])
        student, kind, notebook = f"student_{at + 1:03}", damage.get(at), filled(**answers)
        if rng.random() < 0.5:
            notebook = adding(notebook, "trial = waits([1, 2], 5)\nprint(trial)", after="waits")
        change, status = FATAL.get(kind) or (HARMLESS.get(kind, dict), "graded")
        for number, each in enumerate(notebook["cells"]):
            each.setdefault("id", f"own-{number}")
        write(submitted / student / CHAPTER, change(notebook))
        truth[student] = (kind, status, points if status == "graded" else dict.fromkeys(points))
    return truth


def course_folder(root):
    """Puts the chapter's built notebooks in a course folder."""
    for kind in (material.solutions, material.exercises):
        material.write_whole(root / kind(CHAPTER), (ROOT / kind(CHAPTER)).read_bytes())
    return root


def read_grades(path, key="student"):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row[key]: row for row in csv.DictReader(file)}


def is_right(row, status, points):
    wanted = {name: "" if each is None else str(each) for name, each in points.items()}
    wanted |= {"status": status, "score": "" if None in points.values() else str(sum(points.values()))}
    return {name: row[name] for name in wanted} == wanted

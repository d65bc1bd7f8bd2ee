import json
import os
import shutil
import sys

import nbformat
import pytest

from batchlib.cli import main
from batchlib.course import COURSE
from tests.support.course import ACCEPTS_IMPOSSIBLE, ROOT, answered, read, run, save
from workbook import material
from workbook.classroom.running import scoring

SECOND = "02_shared_completion"


def points(chapter):
    return sum(part.points for exercise in COURSE.exercises(chapter) for part in exercise.parts)


def test_start_never_overwrites(tmp_path, capsys):
    folder = tmp_path / "my wörk"
    assert main(["start", str(folder), "--no-lab"]) == 0
    (folder / material.exercises(SECOND)).write_text("mine")
    (folder / material.lesson(SECOND)).unlink()
    assert main(["start", str(folder), "--no-lab"]) == 0
    assert (folder / material.exercises(SECOND)).read_text() == "mine"
    assert (folder / material.lesson(SECOND)).read_bytes() == (ROOT / material.lesson(SECOND)).read_bytes()
    said = capsys.readouterr().out
    assert ": 1 notebook added" in said and "Left as it is" in said and "is not a Jupyter notebook" in said


def test_check_scores_each_exercise_and_changes_nothing(tmp_path, capsys):
    blank = "def waits(arrivals_ms, dispatch_ms):\n    raise NotImplementedError()"
    notebook = answered(SECOND, latencies=ACCEPTS_IMPOSSIBLE, waits=blank, share_on_time="def (")
    path = save(notebook, tmp_path / "renamed.ipynb")
    before = path.read_bytes()
    assert main(["check", str(path)]) == 1
    out = " ".join(capsys.readouterr().out.split())
    assert "waits 0 / 1 not attempted completion_rate 1 / 1 share_on_time 0 / 3 share_on_time is not defined" in out
    assert "latencies 2 / 3 A dispatch before arrival is accepted" in out
    assert f"total {points(SECOND) - 5} / {points(SECOND)}" in out
    assert path.read_bytes() == before


def test_check_takes_a_work_folder(tmp_path, capsys):
    save(answered(SECOND), tmp_path / material.exercises(SECOND))
    for kind in (material.exercises, material.solutions):
        save(read(kind("01_fill_wait")), tmp_path / kind("01_fill_wait"))
    assert main(["check", str(tmp_path)]) == 1
    total = f"{points(SECOND)} / {points(SECOND) + points('01_fill_wait')}"
    assert f"In all: {total}. Next: {tmp_path / material.exercises('01_fill_wait')}" in capsys.readouterr().out


def test_check_survives_scratch_cells_and_stripped_metadata(tmp_path, monkeypatch):
    monkeypatch.setattr(scoring, "CELL_SECONDS", 2)
    # This answer works only after the last scratch cell has run, so all of them must be.
    notebook = answered(
        SECOND, waits="def waits(times, dispatch):\n    return [dispatch - t + OFFSETS[0] for t in times]"
    )
    endless = f"while True: open({str(tmp_path / 'ran')!r}, 'w').close()"
    scratch = [
        "OFFSETS = []",
        "1 / 0",
        "exit()",
        "import os; os._exit(1)",
        endless,
        "check = input()",
        "OFFSETS.append(0)",
    ]
    notebook.cells[3:3] = map(nbformat.v4.new_code_cell, scratch)
    cells = [{"cell_type": cell.cell_type, "source": cell.source} for cell in notebook.cells]
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}), encoding="utf-8-sig")
    assert main(["check", str(tmp_path / "a.ipynb")]) == 0
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check", "missing.ipynb"], "no such notebook"),
        (["check", ROOT / "README.md"], "not a Jupyter notebook"),
        (["check", ROOT / material.lesson(SECOND)], "holds no exercise"),
        (["start", ROOT / "README.md", "--no-lab"], "README.md"),
        (["start", ROOT, "--no-lab"], "course's own files"),
        (["check", ROOT / "docs"], "holds no exercise notebooks"),
        (["strat"], "invalid choice"),
    ],
)
def test_bad_input_gets_one_line(arguments, words):
    (line,) = run("batchlib", *arguments, code=2).stderr.splitlines()
    assert words in line


@pytest.mark.parametrize("way", ["wheel", "git"])
@pytest.mark.slow
def test_works_when_installed_outside_the_checkout(tmp_path, way):
    source, target = tmp_path / "source", tmp_path / "site"
    for name in ("batchlib", "workbook", "lessons", *material.FOLDERS):
        shutil.copytree(ROOT / name, source / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    pip, offline = (sys.executable, "-m", "pip"), ("--no-deps", "--no-build-isolation", "--no-index")
    if way == "wheel":
        run(*pip, "wheel", *offline, "-w", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = ("git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com")
        for step in (["init"], ["add", "."], ["commit", "-m", "test"]):
            run(*git, *step)
        package = f"git+{source.as_uri()}"
    run(*pip, "install", *offline, "--target", target, package)

    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(target)}}
    where = (
        "import batchlib.course as c, workbook as w; print(c.COURSE.chapters['01_fill_wait'], w.__file__, sep='\\n')"
    )
    places = run(sys.executable, "-c", where, **options).stdout.splitlines()
    assert [place.startswith(str(target)) for place in places] == [True, True]
    run(sys.executable, "-c", "import batchlib; batchlib.recording('ray-2.61', 'multi')", **options)
    run("batchlib", "start", "--no-lab", **options)
    path = tmp_path / "work" / material.exercises(SECOND)
    assert "not attempted" in run("batchlib", "check", path, code=1, **options).stdout
    save(answered(SECOND), path)
    assert f"{points(SECOND)} / {points(SECOND)}" in run("batchlib", "check", path, **options).stdout

"""What an answer can reach. Every file, process and listener here is the test's own."""

import socket
import sys
import sysconfig
import textwrap
import uuid

import psutil
import pytest

from tests.classroom.cohort import CHAPTER, NAME, RIGHT, encoded, filled, write
from tests.support.course import run
from workbook.classroom.running import sandbox

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="the other systems enforce fewer limits"),
]
needs_bubblewrap = pytest.mark.skipif(not sandbox.available(), reason="bubblewrap is missing or cannot run")


@pytest.fixture
def said(graded):
    """Runs code as the answer to `waits`, and returns its feedback. The other exercises must not suffer."""

    def answer(code, **options):
        lost, result = graded(filled(waits="def waits(a, b):\n" + textwrap.indent(code, "    ")), **options)
        assert lost == {"waits"}
        return result.checks["waits-waits"]["message"]

    return answer


@pytest.mark.parametrize("sandboxed", [False, pytest.param(True, marks=needs_bubblewrap)])
def test_no_variable_gets_in_and_no_process_or_file_stays(said, monkeypatch, tmp_path, sandboxed):
    monkeypatch.setenv("COURSE_TOKEN", "secret")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    tag = uuid.uuid4().hex
    code = f"""import os, subprocess, sys
if not os.path.exists("once"):
    open("once", "w").close()
    for own in (False, True):
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)", "{tag}"], start_new_session=own)
return os.environ.get("COURSE_TOKEN", "unset") + " in " + os.path.basename(os.path.dirname(os.getcwd()))"""
    assert "unset in scratch" in said(code, sandboxed=sandboxed)
    left = [each for each in psutil.process_iter(["cmdline"]) if tag in (each.info["cmdline"] or [])]
    assert psutil.wait_procs(left, timeout=10)[1] == []
    assert list(scratch.iterdir()) == []


@pytest.mark.parametrize(
    ("code", "limits", "words"),
    [
        ("open('big', 'wb').write(bytes(2**21))", {"file_mb": 1}, "OSError"),
        ("bytes(3 * 2**30)", {}, "MemoryError"),
        (
            "import os\nfor i in range(4): open(str(i), 'wb').write(bytes(2**20))\nos.system('sleep 5')",
            {"folder_mb": 2},
            "2 MB",
        ),
        (
            "import subprocess\n[p.wait() for p in [subprocess.Popen(['sleep', '5']) for _ in range(6)]]",
            {"processes": 5},
            "5 proc",
        ),
    ],
)
def test_an_answer_that_meets_a_limit_gets_no_zero(graded, code, limits, words):
    head, body = RIGHT["waits"].split("\n")
    lost, result = graded(filled(waits="\n".join([head, textwrap.indent(code, "    "), body])), **limits)
    assert (lost, result.status, len(result.checks)) == (set(), "over a limit", 9)
    assert words in result.notes[0]


def test_a_30_mb_line_of_output_is_not_kept(grade, out, tmp_path):
    loud = "def waits(a, b):\n    print('x' * 30_000_000)\n    raise RuntimeError('y' * 30_000_000)\n\nz = waits(1, 2)"
    notebook = filled(waits=loud)
    notebook["cells"][1]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "x" * 30_000_000}]
    write(tmp_path / "in" / "student_001", notebook)
    assert grade()["student_001"]["score"] == "9"
    assert max(path.stat().st_size for step in ("autograded", "feedback") for path in (out / step).rglob("*")) < 50_000


@needs_bubblewrap
def test_bubblewrap_hides_the_network(said):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        code = f"import socket\nreturn 'reached' * (socket.socket().connect_ex({listener.getsockname()}) == 0) or 'cut off'"
        assert "'cut off'" in said(code, sandboxed=True)
        assert "'reached'" in said(code, sandboxed=False)


@needs_bubblewrap
def test_bubblewrap_hides_the_course(grade, out, tmp_path):
    other = write(tmp_path / "in" / "student_002", filled()) / NAME
    paths = [other, out / "gradebook.db", out / "submitted" / "student_002", *(out / "solutions").rglob("*.ipynb")]
    probe = f"import os\ndef waits(a, b):\n    return 'sees %d' % sum(map(os.path.exists, {list(map(str, paths))}))"
    write(tmp_path / "in" / "student_001", filled(waits=probe))
    grade()
    assert all(path.exists() for path in paths)
    assert "sees 0" in next((out / "feedback" / "student_001").rglob("*.html")).read_text(encoding="utf-8")


@needs_bubblewrap
def test_bubblewrap_hides_a_course_inside_a_library_folder_and_allows_no_writing(said, tmp_path, monkeypatch):
    library = write(tmp_path / "library", {"open.txt": b"open", "class/a.txt": b"a", "book.db": b"grades"})
    libraries = [*sandbox.libraries(), str(library)]
    monkeypatch.setattr(sandbox, "libraries", lambda: libraries)
    code = f"""import os
os.chdir({str(library)!r})
return str([os.path.getsize("open.txt"), os.listdir("class"), os.path.getsize("book.db"), os.access(".", os.W_OK)])"""
    assert "[4, [], 0, False]" in said(code, sandboxed=True, private=[library / "class", library / "book.db"])


def test_a_link_to_another_hand_in_is_not_followed(grade, tmp_path):
    (tmp_path / "other.ipynb").write_bytes(encoded(filled()))
    (tmp_path / "in" / "student_001").mkdir(parents=True)
    (tmp_path / "in" / "student_001" / NAME).symlink_to(tmp_path / "other.ipynb")
    write(tmp_path / "in" / "student_002", filled())
    assert grade()["student_001"]["status"] == "no notebook"


def test_without_bubblewrap_grading_needs_the_instructors_word(grade, out, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sandbox, "available", lambda: False)
    write(tmp_path / "in", {"a.ipynb": filled()})
    assert grade(code=2) is None and not (out / "submitted").exists()
    (line,) = capsys.readouterr().err.splitlines()
    assert "bubblewrap" in line and "--no-sandbox" in line
    assert grade("--no-sandbox")["a"]["score"] == "10"


def test_nbgrader_needs_it_too(out):
    write(out / "submitted" / "s1" / CHAPTER, filled())
    bare = {"cwd": out, "env": {"PATH": sysconfig.get_path("scripts")}}
    assert "no_sandbox = True" in run("nbgrader", "autograde", CHAPTER, code=1, **bare).stderr
    with (out / "nbgrader_config.py").open("a") as settings:
        settings.write("c.Autograde.no_sandbox = True\n")
    assert "graded" in run("nbgrader", "autograde", CHAPTER, **bare).stderr

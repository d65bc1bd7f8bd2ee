"""Every example in the manual runs, and so does every one in the released manual."""

import gzip
import re
import shlex
import shutil
import tarfile

import pytest

import batchlib as bl
from batchlib import traffic
from batchlib.cli import main, make_parser
from tests.support.course import ROOT

PAGES = {path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
with tarfile.open(ROOT / "tests/release/docs-a2e1a04.tar.xz") as archive:
    RELEASED = {f"a2e1a04/{page.name}": archive.extractfile(page).read().decode() for page in archive}
# The examples on these pages are the files of a chapter, which tests/classroom/test_private.py and tests/learner build.
CHAPTER_FILES = ("private.md", "authoring.md")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page, re.S | re.M)


def commands(page):
    """The `batchlib` commands that are meant to be typed as they stand, unlike "batchlib start [DIR]"."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("batchlib ") and "[" not in line]


@pytest.fixture
def users_files(tmp_path, monkeypatch):
    """The files that the examples speak of, in the current folder."""
    monkeypatch.chdir(tmp_path)
    rows = [
        f"{at:.3f},{100 + 37 * (i % 9)},{10 + 7 * (i % 5)}" for i, at in enumerate(traffic.poisson(5, 60).arrival_ms)
    ]
    (tmp_path / "log.csv").write_text("\n".join(["arrival_ms,input_tokens,output_tokens", *rows]))
    (tmp_path / "cost.csv").write_text("batch_size,time_ms\n1,8\n2,10\n4,14\n8,22\n")
    (tmp_path / "step.csv").write_text("fixed_ms,prefill_token_ms,decode_ms,context_token_ms\n17,0.086,0.034,0\n")
    shutil.copy(bl.recorded_load_test("light-1"), "run.csv")
    shutil.copy(ROOT / "tests/files/saved/vllm.json", "result.json")
    for scrape, name in zip(bl.recorded_scrapes("vllm-b"), ("before.prom", "after.prom"), strict=True):
        shutil.copy(scrape, name)
    access = (ROOT / "tests/files/saved/nginx_timed.log").read_bytes().replace(b"/infer", b"/embed")
    (tmp_path / "access.log.gz").write_bytes(gzip.compress(access))


@pytest.mark.parametrize(
    "name", [name for name, page in (PAGES | RELEASED).items() if blocks(page, "python") and name not in CHAPTER_FILES]
)
def test_the_examples_run(name, users_files):
    code = "\n".join(blocks((PAGES | RELEASED)[name], "python"))
    exec(code.replace(" and fit.rivals", ""), {})  # The changelog has the step for that.


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if commands(page)])
def test_the_commands_have_real_flags_and_those_on_files_run(name, users_files):
    for command in commands(PAGES[name]):
        make_parser().parse_args(command)
        if command[0] in ("plan", "counters") and not any(word.isupper() for word in command):
            assert main(command) == 0, command


@pytest.mark.parametrize("name", PAGES)
def test_links(name):
    folder = ROOT if name == "README.md" else ROOT / "docs"
    links = re.findall(r'(?:\]\(|src=")(?!http|#)([^)#"]+)', PAGES[name])
    assert [link for link in links if not (folder / link).exists()] == []

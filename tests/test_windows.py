"""What only Windows needs, as far as another system can show it. docs/learner.md says what was run under Wine."""

import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from workbook.classroom.running import kernel, sandbox
from workbook.learner import folder


def test_a_kernel_finds_condas_dlls_and_starts_one_openmp(tmp_path, monkeypatch):
    monkeypatch.setattr(
        sandbox, "sys", SimpleNamespace(platform="win32", executable=sys.executable, base_prefix="conda")
    )
    environment = sandbox.environment(tmp_path)
    assert str(Path("conda", "Library", "bin")) in environment["PATH"].split(os.pathsep)
    assert environment["MKL_THREADING_LAYER"] == "SEQUENTIAL"


def test_a_kernel_first_asks_for_the_event_loop_that_zmq_needs(monkeypatch):
    def ensure_event_loop(prefer_selector_loop=False):
        raise LookupError("selector" if prefer_selector_loop else "proactor")

    monkeypatch.setattr(kernel, "ensure_event_loop", ensure_event_loop)
    with pytest.raises(LookupError, match="selector"):
        kernel.Kernel(None, None, {})


@pytest.mark.parametrize(
    ("system", "path", "typed"),
    [("nt", r"C:\my work", r'"C:\my work"'), ("nt", r"C:\work", r"C:\work"), ("posix", "my work", "'my work'")],
)
def test_a_folder_is_quoted_as_the_terminal_needs(monkeypatch, system, path, typed):
    monkeypatch.setattr(folder, "os", SimpleNamespace(name=system))
    assert folder._quoted(Path(path)) == typed

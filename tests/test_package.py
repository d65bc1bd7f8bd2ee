"""The import rules. The layers themselves are in pyproject.toml."""

import sys

import grimp

import batchlib
from tests.support.course import ROOT, run

PACKAGES = ("batchlib", "workbook")
OPEN = ("batchlib.drawing", "batchlib.helpers")  # They are nothing but parts for others to use.
ENTRANCES = ("workbook.author.site",)  # It needs an extra, so its parent's __init__ cannot import it.


def test_the_contracts_hold():
    assert "0 broken" in run("lint-imports", "--no-cache", cwd=ROOT).stdout


def test_a_package_is_used_only_through_its_init():
    graph = grimp.build_graph(*PACKAGES, cache_dir=None)
    inner = [name for root in PACKAGES for name in graph.find_children(root) if name not in OPEN]
    reaches = [
        (importer, module)
        for package in inner
        for module in graph.find_descendants(package)
        for importer in graph.find_modules_that_directly_import(module)
        if not f"{importer}.".startswith(f"{package}.") and module not in ENTRANCES
    ]
    assert len(inner) > 20
    assert reaches == []


def test_no_file_is_marked_internal_by_its_name():
    assert [path for name in (*PACKAGES, "lessons") for path in (ROOT / name).rglob("_[a-z]*")] == []


def test_the_library_and_the_checker_need_only_numpy():
    code = """
import sys
import numpy.random
before = set(sys.modules)
import batchlib as bl, batchlib.checks
batchlib.checks.check("waits", lambda arrivals, dispatch: [dispatch - time for time in arrivals])
bl.simulate(bl.Workload(bl.recording("ray-2.61", "multi").arrival_ms), bl.SizeOrTimeout(1, 0), bl.LinearCost(1, 1))
loaded = {name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names
print(sorted(name for name in loaded if not name.startswith(("lessons_", "_"))))
"""
    others = run(sys.executable, "-c", code).stdout.splitlines()[-1]
    assert others.replace("'numpy', ", "") == "['batchlib', 'workbook']"


def test_importing_the_library_loads_only_the_subject():
    code = """
import sys, pathlib, batchlib
own = [module for name, module in sys.modules.items() if name.partition(".")[0] in ("batchlib", "workbook")]
print(sum(len(pathlib.Path(module.__file__).read_bytes().splitlines()) for module in own))
print(*(name for name in sys.modules if name.startswith("batchlib.ops.")))
"""
    lines, *tools = run(sys.executable, "-c", code).stdout.split()
    assert int(lines) <= 4500
    assert tools == []


def test_the_command_starts_without_its_heavy_libraries():
    code = "import sys, batchlib.cli; batchlib.cli.make_parser(); print(*sys.modules)"
    assert not {"pandas", "matplotlib", "nbgrader", "aiohttp"} & set(run(sys.executable, "-c", code).stdout.split())


def test_every_name_that_loads_on_first_use_is_there():
    for package in (batchlib, batchlib.tokens):
        assert all(hasattr(package, name) for name in package.__all__)
        assert not hasattr(package, "replay_to")

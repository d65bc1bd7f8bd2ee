import ast
import importlib

from batchlib.course import material
from tests.support.course import CHAPTERS, ROOT, read

FLOORS = [
    "errors _numbers _possible _table workload cost timeline summary",
    "oneshot tokens counters theory traffic published planning live files __init__",
    "checks widgets plots",
    "cli _plan_command course __main__",
]
FLOOR = {part: height for height, parts in enumerate(FLOORS) for part in parts.split()}
PUBLIC = ["", ".checks", ".counters", ".live", ".plots", ".published", ".theory", ".tokens", ".traffic", ".widgets"]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                package, *inside = f"{getattr(node, 'module', '')}.{alias.name}".strip(".").split(".")
                if package == "batchlib":
                    yield inside[0] if inside and inside[0] in FLOOR else "__init__"


def test_imports_run_downwards_only():
    upwards = [
        (path.name, part)
        for path in (ROOT / "batchlib").rglob("*.py")
        for part in imported_parts(path)
        if FLOOR[part] > FLOOR[path.relative_to(ROOT / "batchlib").parts[0].removesuffix(".py")]
    ]
    assert upwards == []


def names():
    """What users' programs, notebooks and gradebooks refer to."""
    for module in (importlib.import_module(f"batchlib{name}") for name in PUBLIC):
        yield from (f"{module.__name__}.{name}" for name in module.__all__ if hasattr(module, name))
    for chapter in CHAPTERS:
        cells = read(ROOT / material.exercises(chapter)).cells
        yield from (f"{chapter}/{cell.metadata.nbgrader.grade_id}" for cell in cells if "nbgrader" in cell.metadata)


def test_no_released_name_is_gone():
    released = (ROOT / "tests/released_names.txt").read_text(encoding="utf-8").split()
    assert set(released) - set(names()) == set()

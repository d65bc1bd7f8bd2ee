"""Python in a browser, where a few large packages come from another host, which may not answer.

The site's extension calls `fetch` before a cell that may need them. A check never waits for it.
"""

import asyncio
import importlib
from types import TracebackType
from typing import Any

from IPython.display import Markdown, clear_output, display

from workbook import lesson, showing
from workbook.course import Course

ANSWER_SECONDS, FETCH_SECONDS = 6, 120  # For the host to answer at all, and for the whole download.
MISSING = "**This cell needs {}, which could not be fetched.** {}To try again, reload the page."
STORED = "Here is what it gave when the course was built. "

_fetches: dict[str, asyncio.Future[None]] = {}


async def fetch(course: Course, addresses: dict[str, str], wait: bool) -> None:
    """Fetches each package once. `addresses` has a file of each, by which to try the host."""
    if not _fetches:
        _stand_in(course)
    for package, address in addresses.items():
        if package not in _fetches:
            _fetches[package] = asyncio.ensure_future(_load(package, address))
    if wait:
        await asyncio.gather(*(_fetches[package] for package in addresses))


async def _load(package: str, address: str) -> None:
    """If it fails, `_stand_in` says so at the cell that needs the package."""
    pyodide, page = importlib.import_module("pyodide_js"), importlib.import_module("js")
    try:
        reply = await asyncio.wait_for(page.fetch(address, method="HEAD"), ANSWER_SECONDS)
        if reply.ok:
            quiet = {"messageCallback": page.console.log, "errorCallback": page.console.warn}
            await asyncio.wait_for(pyodide.loadPackage(package, **quiet), FETCH_SECONDS)
    except Exception as error:
        page.console.warn(f"{package} was not fetched: {error!r}")


def _stand_in(course: Course) -> None:
    """Makes a cell that lacks such a package show one sentence and its stored outputs, in place of a traceback."""
    shell, running = showing.shell(), {"source": ""}

    def explain(_: Any, kind: type, error: ModuleNotFoundError, trace: TracebackType, tb_offset: Any = None) -> None:
        package = (error.name or "").partition(".")[0]
        if package not in _fetches:
            shell.showtraceback((kind, error, trace))
            return
        outputs = lesson.built_outputs(course, running["source"])
        if outputs:
            clear_output()
        display(Markdown(MISSING.format(package, STORED if outputs else "")))
        lesson.show_outputs(outputs)

    shell.events.register("pre_run_cell", lambda cell: running.update(source=cell.raw_cell))
    shell.set_custom_exc((ModuleNotFoundError,), explain)

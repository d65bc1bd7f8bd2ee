"""Writing zip files, and CSV files in which students' text stays text."""

import csv
import io
import re
import stat
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from workbook import material


def write_zip(path: Path, files: Mapping[str, str | bytes]) -> Path:
    """Text that begins with #! can be run once it is unpacked."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, data in files.items():
            info = zipfile.ZipInfo(name)  # It has a fixed date, so that the same files make the same zip.
            info.external_attr = (stat.S_IFREG | (0o755 if data[:2] == "#!" else 0o644)) << 16
            info.create_system = 3  # Unix, or the permissions are ignored.
            archive.writestr(info, data, zipfile.ZIP_DEFLATED)
    material.write_whole(path, content.getvalue())
    return path


def write_csv(path: Path, lines: Iterable[Sequence[object]], encoding: str = "utf-8-sig", escape: bool = True) -> Path:
    """`escape` keeps a spreadsheet from taking text for a formula. Excel needs the byte-order mark."""
    text = io.StringIO()
    csv.writer(text).writerows(map(_escaped, line) if escape else line for line in lines)
    material.write_whole(path, text.getvalue().encode(encoding, errors="replace"))
    return path


def _escaped(value: object) -> str:
    if isinstance(value, float | int):
        return f"{value:g}"
    # In many countries a spreadsheet splits a line at semicolons, so a cell can start after one too.
    return re.sub(r"""(?m)(^|[;\r\t])(?=[\s"]*[=+\-@])""", r"\1'", str(value or ""))

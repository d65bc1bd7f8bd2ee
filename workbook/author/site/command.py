"""The `site` command."""

import shutil
import tempfile
from pathlib import Path

from workbook.author.site import book, colab, lite, tools
from workbook.author.site.settings import COLAB, LITE, Settings
from workbook.errors import InputError

MARK = ".workbook-site"


def build_site(settings: Settings, out: Path) -> None:
    """An earlier site in `out` is replaced, once the new one is whole. Any other folder with files in it is refused."""
    out = out.resolve()
    if out.exists() and not (out / MARK).exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} holds something other than a site, and would be replaced; choose another folder")
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent) as folder:
        scratch, site = Path(folder), Path(folder, "site")
        tools.python("hatchling", "build", "--target", "wheel", "--directory", site, cwd=settings.course.root)
        (wheel,) = site.glob("*.whl")
        print("Building JupyterLite", flush=True)
        lite.build(settings, wheel, scratch / LITE, site / LITE)
        print("Building the book", flush=True)
        book.build(settings, scratch / "book", site)
        if settings.url:
            colab.build(settings, wheel, site / COLAB)
        else:
            print("There are no Colab copies, since they need the address that the site will have (--url).")
        (site / MARK).touch()
        if out.exists():
            shutil.rmtree(out)
        site.rename(out)
    print(f'The site is in {out}. To look at it, run: python3 -m http.server --bind 127.0.0.1 --directory "{out}"')

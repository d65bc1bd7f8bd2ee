"""Build the course's web site: a book, JupyterLite, and copies for Colab."""

import argparse
from pathlib import Path

from batchlib.course import COURSE
from batchlib.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, default=Path("build", "site"), metavar="FOLDER", help="default: %(default)s"
    )
    parser.add_argument("--url", default="", help="where the site will be served; without it there are no Colab copies")
    parser.add_argument("--colab-url", default="", help="the address at which Colab opens the site's colab folder")
    parser.add_argument("--no-solutions", action="store_true", help="leave out the worked solutions")
    parser.add_argument("--download", action="store_true", help="only download what a build needs")


def run(args: argparse.Namespace) -> int:
    try:
        from workbook.author.site import Settings, build_site, download
    except ModuleNotFoundError as error:
        raise InputError(f"the site needs {error.name}; run `make site` in a clone, which installs it") from None

    settings = Settings(COURSE, args.url, args.colab_url, not args.no_solutions)
    if args.download:
        download(settings)
    else:
        build_site(settings, args.out)
    return 0

"""The `batchlib` command. Its flags are public; its functions are internal."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from batchlib import _plan_command
from batchlib.errors import InputError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message} (see {self.prog} --help)\n")


def _start(args: argparse.Namespace) -> int:
    from batchlib.course import workspace

    added, kept = workspace.lay_out(args.dir)
    print(f"The course is in {args.dir}: {added} notebooks added, {kept} of yours left as they are.", flush=True)
    return 0 if args.no_lab else workspace.launch(args.dir)


def _check(args: argparse.Namespace) -> int:
    from batchlib.course.notebook import read_work
    from batchlib.course.score import score

    paths = [path for given in args.notebooks for path in _notebooks_in(given)]
    for path in paths:
        read_work(path)  # Refuse a bad path before any notebook is run.
    totals = []
    for path in paths:
        print(path, flush=True)
        scores = score(path)
        for each in scores:
            print(f"  {each.exercise:<24}{each.points:>3} / {each.max_points:<3}{each.note}".rstrip())
        earned, possible = sum(each.points for each in scores), sum(each.max_points for each in scores)
        print(f"  {'total':<24}{earned:>3} / {possible}")
        totals.append((earned, possible))
    unfinished = [path for path, (earned, possible) in zip(paths, totals, strict=True) if earned < possible]
    if len(paths) > 1:
        earned, possible = map(sum, zip(*totals, strict=True))
        print(f"\nIn all: {earned} / {possible}." + (f" Next: {unfinished[0]}" if unfinished else ""))
    return 1 if unfinished else 0


def _notebooks_in(path: Path) -> list[Path]:
    """A notebook itself, or the exercises in a work folder or any part of one."""
    if not path.is_dir():
        return [path]
    inside = path / "exercises" if (path / "exercises").is_dir() else path
    if not (found := sorted([*inside.glob("*_exercises.ipynb"), *inside.glob("[0-9]*/*_exercises.ipynb")])):
        raise InputError(f"{path} holds no exercise notebooks; `batchlib start` makes a work folder")
    return found


def _teach(args: argparse.Namespace) -> int:
    from batchlib.course.grading.command import teach

    teach(args.dir)
    return 0


def _grade(args: argparse.Namespace) -> int:
    from batchlib.course.grading.command import grade

    return 0 if grade(args.chapter, args.submissions, args.out, args.jobs, args.seed) else 1


def _demo(args: argparse.Namespace) -> int:
    from batchlib.course import workspace

    return workspace.present(open_browser=not args.no_browser)


def _fetch(args: argparse.Namespace) -> int:
    from batchlib.files.public import fetch

    print(f"The public data is in {fetch()}")
    return 0


def _measure(args: argparse.Namespace) -> int:
    from batchlib.live.measure import measure

    options = ("batch_sizes", "tokens", "device", "repeats", "threads", "random_weights", "force")
    measure(args.model, args.out, **{name: getattr(args, name) for name in options})
    return 0


def _plan(args: argparse.Namespace) -> int:
    if args.picture and (args.picture.exists() or not args.picture.parent.is_dir() or args.picture.suffix != ".png"):
        raise InputError(f"--picture needs the name of a new .png file in a folder that exists, not {args.picture}")
    plan = _plan_command.make_plan(args)
    if args.picture:
        from batchlib.plots import frontier

        frontier(plan).figure.savefig(args.picture)
    print(plan.to_json() if args.json else plan)
    return 0


def _whole_numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"expected whole numbers such as 1,2,4, not {text!r}") from None


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="batchlib", description="A workbook on request batching in model serving.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    start = commands.add_parser("start", help="copy the course to a work folder and open JupyterLab")
    start.add_argument("dir", nargs="?", type=Path, default=Path("work"), metavar="DIR", help="default: work")
    start.add_argument("--no-lab", action="store_true", help="only copy the course")
    start.set_defaults(run=_start)

    check = commands.add_parser("check", help="score exercise notebooks; exits 0 only at full marks")
    check.add_argument("notebooks", nargs="+", type=Path, metavar="NOTEBOOK", help="or a work folder, for all of them")
    check.set_defaults(run=_check)

    teach = commands.add_parser("teach", help="lay out an nbgrader course folder, never overwriting")
    teach.add_argument("dir", type=Path, metavar="DIR")
    teach.set_defaults(run=_teach)

    grade = commands.add_parser("grade", help="grade a class: grades.csv, feedback pages and a report")
    grade.add_argument("chapter", metavar="CHAPTER", help="such as 2 or 02_shared_completion")
    grade.add_argument(
        "submissions",
        type=Path,
        metavar="SUBMISSIONS",
        help="a folder of students' folders, a folder of notebooks, or a Canvas or Moodle zip",
    )
    grade.add_argument("--out", type=Path, required=True, metavar="DIR", help="run again with the same DIR to resume")
    grade.add_argument("--jobs", type=int, metavar="N", help="hand-ins at once; default: one per core, up to 8")
    grade.add_argument("--seed", metavar="S", help="your own word or number for the hidden cases; DIR remembers it")
    grade.set_defaults(run=_grade)

    demo = commands.add_parser("demo", help="show six scenes for a projector, in the browser")
    demo.add_argument("--no-browser", action="store_true", help="only print the address")
    demo.set_defaults(run=_demo)

    fetch = commands.add_parser("fetch", help="download the public data sets (1.3 MB) that the lessons use")
    fetch.set_defaults(run=_fetch)

    plan = commands.add_parser("plan", help="recommend a server's settings from a request log and a cost table")
    _plan_command.add_arguments(plan)
    plan.set_defaults(run=_plan)

    measure = commands.add_parser("measure", help="time a text or image model, and write its cost table")
    measure.add_argument("model", metavar="MODEL", help="a Hugging Face name or a local folder")
    measure.add_argument("--out", type=Path, required=True, metavar="COST.csv")
    measure.add_argument(
        "--batch-sizes", type=_whole_numbers, default="1,2,4,8,16", metavar="N,N", help="default: %(default)s"
    )
    measure.add_argument("--tokens", type=_whole_numbers, metavar="N,N", help="input lengths for text; default: 32")
    measure.add_argument("--device", default="auto", help="auto (the default), cpu, mps, cuda or cuda:N")
    measure.add_argument("--repeats", type=int, default=7, metavar="N", help="timed calls per shape; default: 7")
    measure.add_argument("--threads", type=int, metavar="N", help="CPU threads; default: torch's choice")
    measure.add_argument(
        "--random-weights",
        action="store_true",
        help="download nothing: MODEL is an architecture, such as bert or resnet, or a folder with a config.json",
    )
    measure.add_argument("--force", action="store_true", help="replace COST.csv if it exists")
    measure.set_defaults(run=_measure)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    try:
        return int(args.run(args))
    except (InputError, OSError) as error:
        print(f"batchlib: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130

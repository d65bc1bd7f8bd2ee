"""What the checker says of answers that were written without sight of it. docs/validation.md has the method.

Each line of answers.jsonl is an answer, its `fault`, the `finding` that it got, and a judge's `label` for that finding.
All of it is model-written and model-labelled. A label counts only while the finding stays the same.
"""

import argparse
import contextlib
import io
import json
import linecache
import statistics
import time
from collections import Counter
from pathlib import Path

from batchlib.checks import CheckFailed, check
from workbook.check import findings

findings.TOLERATED = ()  # Here a fault in a search should be seen.


def defined(source, name, filename):
    """As a notebook defines it, with its text at hand."""
    linecache.cache[filename] = (len(source), None, source.splitlines(keepends=True), filename)
    names = {}
    exec(compile(source, filename, "exec"), names)
    return names[name]


def checked(answer, number):
    """The failure or None, and the seconds that it took."""
    function, start = defined(answer["source"], answer["exercise"], f"<answer {number}>"), time.perf_counter()
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            check(answer["exercise"], function)
    except CheckFailed as failure:
        return failure, time.perf_counter() - start
    return None, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("answers", nargs="?", type=Path, default=Path(__file__).with_name("answers.jsonl"))
    parser.add_argument("--show", action="store_true", help="print each wrong answer's fault beside its finding")
    parser.add_argument("--full", action="store_true", help="and its code, and the whole message")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    args = parser.parse_args()

    answers = [json.loads(line) for line in args.answers.read_text(encoding="utf-8").splitlines()]
    results = [
        (number, answer, *checked(answer, number))
        for number, answer in enumerate(answers, 1)
        if not args.only or answer["exercise"] in args.only
    ]
    for number, answer, failure, seconds in results:
        if answer["right"] == bool(failure):
            print(
                f"VERDICT DIFFERS from the label on line {number}, {answer['exercise']}: {failure or answer['fault']}"
            )
        elif failure and (args.show or args.full):
            print(
                f"{number} {answer['exercise']} ({seconds:.1f} s)\n  fault: {answer['fault']}\n  found: {failure.finding}"
            )
            if args.full:
                print(f"{answer['source']}\n{'-' * 20}\n{failure}\n{'=' * 20}")
    report([(answer, failure, seconds) for _, answer, failure, seconds in results])


def report(results):
    right = [failure for answer, failure, _ in results if answer["right"]]
    failed = [(failure, seconds) for answer, failure, seconds in results if failure and not answer["right"]]
    times, heights = [seconds for _, seconds in failed], [len(str(failure).splitlines()) for failure, _ in failed]
    print(f"right answers that pass: {right.count(None)} of {len(right)}")
    print(f"wrong answers that fail: {len(failed)} of {len(results) - len(right)}")
    print(f"with a finding: {sum(bool(failure.finding) for failure, _ in failed)}")
    labels = Counter(
        answer["label"] if failure.finding == answer["finding"] else "changed, so label it again"
        for answer, failure, _ in results
        if failure and "label" in answer
    )
    for label, count in labels.most_common():
        print(f"  {label}: {count}, or {count / len(failed):.1%}")
    both = [answer["both_named"] for answer, _, _ in results if "both_named" in answer]
    print(f"with two mistakes, labelled as hearing of both: {sum(both)} of {len(both)}")
    print(f"a failing check takes {statistics.median(times):.2f} s, at worst {max(times):.1f}")
    print(f"its message has {statistics.median(heights):g} lines, at worst {max(heights)}")


if __name__ == "__main__":
    main()

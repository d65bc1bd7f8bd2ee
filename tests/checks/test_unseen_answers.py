"""The verdicts on the benchmark's answers, which were written without sight of the checker."""

import json

import pytest

from batchlib.checks import solved
from tests.support.course import ROOT

ANSWERS = list(map(json.loads, (ROOT / "benchmarks/answers.jsonl").read_text(encoding="utf-8").splitlines()))


@pytest.mark.parametrize("name", dict.fromkeys(answer["exercise"] for answer in ANSWERS))
def test_right_ones_pass_and_wrong_ones_fail(name):
    for answer in (answer for answer in ANSWERS if answer["exercise"] == name):
        names = {}
        exec(compile(answer["source"], "<answer>", "exec"), names)
        assert solved(**{name: names[name]}) == answer["right"], answer["source"]

"""Wrong answers that no named mistake describes, and the cause that each is told."""

import pytest

from batchlib.checks import CheckFailed, check
from batchlib.course import COURSE
from tests.support.mutation import worked_source

FINISH = "results.append('')"
FREED = "[block for block in reversed(leaving) if block not in in_use]"


@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [
        ("tokens_hit", "other[:end] == prompt[:end]", "prompt[:end] in other", "in the middle of an earlier prompt"),
        ("tokens_hit", "other[:end] == prompt[:end]", "True", "that no earlier prompt has"),
        ("evictions", "reversed(leaving)", "leaving", "first block is evicted before its last"),
        ("evictions", "free += ", "free = ", "'st' free, oldest first, so it evicts 's'"),
        ("admission_order", "now_ms += ", "now_ms = ", "the clock must reach its end"),
        ("evictions", FINISH, "pass", "A finish gets no entry"),
        ("evictions", FINISH, "results.append('' if leaving else None)", "finish of a refused request"),
        ("evictions", FREED, "[]", "until it is evicted"),
        ("admission_order", "now_ms += ", "now_ms = requests[chosen][0] + ", "your clock is wrong"),
        ("admission_order", "for i in left if", "for i in reversed(left) if", "equal service"),
        ("evictions", "free if block not in in_use", "free if block not in blocks[0]", "that it uses itself"),
        ("route", "min(ahead)", "max(ahead)", "the most work ahead"),
    ],
)
def test_the_cause(name, right, wrong, words):
    source = worked_source(COURSE.find(name))
    assert source.count(right) == 1
    exec(compile(source.replace(right, wrong), "<answer>", "exec"), names := {})
    with pytest.raises(CheckFailed) as failure:
        check(name, names[name])
    assert words in failure.value.finding

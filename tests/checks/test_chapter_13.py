"""Wrong engines: what each is told, and the parts that it loses."""

import re

import pytest

from batchlib import engine
from batchlib.checks import check
from tests.support.changed import changed, finding, lost_parts

RESET = "request.block_table, request.computed = [], 0"


@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [
        ("attend", "scores - scores.max(axis=1, keepdims=True)", "scores", "Very large scores"),
        ("attend", "scores.max(axis=1, keepdims=True)", "scores.max()", "Very large scores"),
        ("attend", "    scores = queries", "    keys *= 2\n    scores = queries / 2", "changes an array"),
        (
            "prepare_step",
            '        batch["seq',
            '        request.computed = stop\n        batch["seq',
            "changes a request",
        ),
        ("engine_loop", "if lacks(request) == 0", "if True", "unfinished prefill"),
        ("engine_loop", "min(lacks(request), budget)", "lacks(request)", "but token_budget is"),
        ("engine_loop", " and len(running) < max_seqs", "", "but max_seqs is"),
        ("engine_loop", "free.pop(0)", "free[0]", "handed out twice"),
        ("engine_loop", RESET, "request.block_table = []", "It counts as computed"),
        ("engine_loop", "list(range(kv_blocks))", "list(range(1, kv_blocks + 1))", "blocks go from 0"),
        (
            "engine_loop",
            "release(running[-1])",
            "release(running[-1]); waiting[0].token_ids.pop()",
            "kept on preemption",
        ),
        ("engine_loop", "waiting.insert(0, running[-1])", "waiting.append(running[-1])", "is admitted"),
        ("engine_loop", "while waiting or running", "while waiting", "short of its final_length"),
        ("caching_loop", " if block not in in_use)", ")", "handed out twice"),
        ("caching_loop", "del named[name]", "pass", "holds the last token of"),
        ("caching_loop", "len(request.token_ids) - 1", "len(request.token_ids)", "the last must run"),
    ],
)
def test_the_cause(name, right, wrong, words):
    assert words in finding(changed(name, right, wrong))


def test_the_first_wrong_token_is_shown_with_its_owner():
    said = finding(changed("caching_loop", " if block not in in_use)", ")"))
    assert re.match(r"Token \d of [A-E]'s answer is \d+, but alone it gets \d+\. In step", said), said


NAMING = "            named.update(zip(names(request, request.computed), request.block_table))\n"
APPENDING = "            if lacks(request) == 0:\n                request.token_ids.append(token)\n"
TOO_SOON = NAMING.replace("request.computed", "len(request.token_ids) if lacks(request) == 1 else 0")


@pytest.mark.parametrize(
    ("name", "right", "wrong", "lost"),
    [
        ("engine_loop", "waiting.insert(0, running[-1])", "waiting.append(running[-1])", ["preemption"]),
        ("engine_loop", "len(running) < max_seqs", "not running", ["batching", "preemption"]),
        ("caching_loop", "waiting.insert(0, running[-1])", "waiting.append(running[-1])", ["sharing"]),
        ("caching_loop", "while sum(map(short_of", "if sum(map(short_of", ["sharing"]),
        ("caching_loop", NAMING + APPENDING, APPENDING + TOO_SOON, ["hits"]),
        ("caching_loop", "if name not in named", "if name not in named or len(running) + len(free) < 6", ["sharing"]),
    ],
)
@pytest.mark.slow
def test_the_fixed_cases_decide_so_that_no_seed_is_lucky(name, right, wrong, lost):
    for seed in range(3):
        assert set(lost) <= set(lost_parts(changed(name, right, wrong), seeds=[seed]))


def test_a_second_prompt_goes_on_from_an_answer():
    assert engine.run(engine.Model.tiny(), [b"hdg"], 1).output_ids == [[ord("z")]]


@pytest.mark.parametrize(
    ("name", "right", "other"),
    [
        ("engine_loop", "free.pop(0)", "free.pop()"),
        ("caching_loop", "reversed(request.block_table)", "request.block_table"),
        ("caching_loop", NAMING, NAMING.replace("named.update(", "named = dict(").replace("\n", " | named\n")),
    ],
)
@pytest.mark.slow
def test_what_the_statement_leaves_open_is_right(name, right, other):
    for seed in range(4):
        assert check(name, changed(name, right, other), seed=seed) is None

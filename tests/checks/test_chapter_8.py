"""Wrong answers to chapter 8: the cause that each is told, and the parts that it loses."""

import pytest

from batchlib.checks import CheckFailed, check
from batchlib.course import COURSE
from tests.support.changed import changed
from tests.support.mutation import retyped


@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [
        ("kv_capacity", "free_bytes // per_token", "round(free_bytes / per_token)", "round down"),
        ("kv_capacity", "* value_bytes", "* 2", "`value_bytes`"),
        ("free_blocks_after", "more > free", "more >= free", "the last free block"),
        ("plan_step", "running + waiting", "sorted(running) + waiting", "order of their lists"),
        (
            "plan_step",
            "min(lacking, token_budget)",
            "min(lacking, max(token_budget, lacking == 1 and place < len(running)))",
            "More than the budget",
        ),
        (
            "choose_victims",
            "computed[asker] % block_size == 0",
            "(computed[asker] + 1) % block_size == 1",
            "Blocks of one token",
        ),
        (
            "choose_victims",
            "math.ceil(computed[remaining] / block_size)",
            "computed[remaining] // block_size + 1",
            "blocks are miscounted",
        ),
        (
            "choose_victims",
            "math.ceil(computed[remaining] / block_size)",
            "min(2, math.ceil(computed[remaining] / block_size))",
            "blocks are miscounted",
        ),
        ("run_engine", "> kv_tokens", "> math.inf", "Nobody is preempted"),
    ],
)
def test_the_cause(name, right, wrong, words):
    with pytest.raises(CheckFailed) as failure:
        check(name, changed(name, right, wrong))
    assert words in failure.value.finding


@pytest.mark.parametrize(
    ("right", "wrong", "lost", "kept"),
    [
        ("> kv_tokens", ">= kv_tokens", "preemption", "admission"),
        ("> kv_tokens", "> math.inf", "preemption", "admission"),
        ("> kv_tokens", "> kv_tokens - len(running) + 1", "preemption", "admission"),
        ("waiting.insert(0, running.pop())", "waiting.append(running.pop())", "preemption", "admission"),
        ("waiting.insert(0, running.pop())", "waiting.insert(-1, running.pop())", "preemption", "admission"),
        ("waiting.insert(0, running.pop())", "waiting.insert(0, running.pop(0))", "preemption", "admission"),
        (
            "waiting.insert(0, running.pop())",
            "waiting.insert(int(bool(waiting) and work[waiting[0]] > 0), running.pop())",
            "preemption",
            "admission",
        ),
        ("<= kv_tokens", "< kv_tokens + (not running)", "admission", "preemption"),
    ],
)
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_a_part_fails_only_for_its_own_behaviour(right, wrong, lost, kept, seed):
    answer = changed("run_engine", right, wrong)
    check("run_engine", answer, part=kept, seed=seed)
    with pytest.raises(CheckFailed):
        check("run_engine", answer, part=lost, seed=seed)


def test_overtaking_loses_only_admission():
    mistakes = retyped(COURSE.find("run_engine")).mistakes
    (overtakes,) = (mistake for mistake in mistakes if mistake.__name__ == "overtakes")
    check("run_engine", overtakes, part="preemption")
    with pytest.raises(CheckFailed):
        check("run_engine", overtakes, part="admission")


@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [
        ("plan_step", "min(lacking, token_budget)", "token_budget", "order of their lists"),
        ("plan_step", "token_budget -= tokens", "pass", "budget spent"),
        ("choose_victims", "needs = 1 if", "needs = 2 if", "a part-filled one too"),
        ("choose_victims", "asker += 1", "asker += 2", "preempted itself"),
        ("run_engine", "+ length[waiting[0]]", "* length[waiting[0]]", "exactly fills"),
        ("run_engine", "+ length[waiting[0]]", "* length[waiting[0]]", "several victims"),
    ],
)
def test_a_rule_that_is_kept_is_not_blamed(name, right, wrong, words):
    with pytest.raises(CheckFailed) as failure:
        check(name, changed(name, right, wrong))
    assert words not in failure.value.finding

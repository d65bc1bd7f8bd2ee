"""Wrong answers to chapter 7: the cause that each is told, and the parts that it loses."""

import pytest

from batchlib.checks import CheckFailed, check
from tests.support.changed import changed


@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [
        ("compute_bound_batch", "read_time / time_per_token", "time_per_token / read_time", "upside down"),
        ("compute_bound_batch", "bytes_per_weight / tb_per_s", "2 / tb_per_s", "`bytes_per_weight` plays no part"),
        ("static_slot_use", "(slots * steps)", "steps", "steps alone"),
        ("static_slot_use", "steps = 0", "steps, output_tokens = 0, sorted(output_tokens)", "regrouped by length"),
        ("token_metrics", "sum(gaps) / len(gaps)", "sorted(gaps)[len(gaps) // 2]", "median"),
        ("token_metrics", "max(gaps)", "max(gaps[:-1], default=0)", "last gap is left out"),
        ("token_metrics", "not gaps", "len(gaps) < 2", "Two tokens give None"),
        ("finish_steps", "busy_until.index(min(busy_until))", "len(finishes) % slots", "comes free first"),
    ],
)
def test_the_cause(name, right, wrong, words):
    with pytest.raises(CheckFailed) as failure:
        check(name, changed(name, right, wrong))
    assert words in failure.value.finding


@pytest.mark.parametrize(
    ("right", "wrong", "lost", "kept"),
    [
        ("busy_until.index(min(busy_until))", "len(finishes) % slots", "refills", "room for all"),
        ("+= tokens", "+= tokens + bool(busy_until[slot])", "refills", "room for all"),
        ("+= tokens", "+= tokens - bool(busy_until[slot])", "refills", "room for all"),
        ("[0] * slots", "[0 * output_tokens[slot] for slot in range(slots)]", "room for all", "refills"),
        ("return finishes", "return finishes + [0] * (slots - len(finishes))", "room for all", "refills"),
    ],
)
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_a_part_fails_only_for_its_own_behaviour(right, wrong, lost, kept, seed):
    answer = changed("finish_steps", right, wrong)
    check("finish_steps", answer, part=kept, seed=seed)
    with pytest.raises(CheckFailed):
        check("finish_steps", answer, part=lost, seed=seed)

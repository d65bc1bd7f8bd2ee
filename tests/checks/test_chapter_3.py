"""Chapter 3's checks, on worked solutions with one change."""

import pytest

from batchlib.course import COURSE
from tests.support.changed import changed, finding, lost_parts

BOARDS = "sum(arrival <= dispatch_ms for arrival in front)"
LEAVES = "max(ready_ms, free_ms)"


@pytest.mark.parametrize(
    ("size", "words"),
    [
        ("max(1, sum(at < dispatch_ms for at in front))", "moment of the deadline"),
        ("1 + sum(at <= dispatch_ms and at != front[0] + max_wait_ms for at in front[1:])", "moment of the deadline"),
        ("1 + sum(at <= dispatch_ms and at != free_ms for at in front[1:])", "that the server is free"),
        ("len({at for at in front if at <= dispatch_ms})", "arrive together"),
    ],
)
def test_an_answer_that_is_wrong_only_on_ties_loses_only_that_part(size, words):
    answer = changed("schedule", BOARDS, size)
    assert lost_parts(answer) == ["ties"]
    assert words in finding(answer)


def test_a_tie_that_never_lets_the_loop_end_loses_only_that_part():
    assert lost_parts(changed("schedule", "arrival <= dispatch_ms", "arrival < dispatch_ms"), seeds=[0]) == ["ties"]


def test_an_answer_that_ignores_a_busy_server_keeps_the_idle_part():
    assert "idle server" not in lost_parts(changed("schedule", LEAVES, "ready_ms"))


def test_each_fixed_case_is_in_the_part_that_it_tests():
    exercise = COURSE.find("schedule")
    part_for = exercise.objection.__globals__["part_for"]
    for part in exercise.parts:
        assert {part_for(*case) for case in part.fixed} == {part.name}


@pytest.mark.parametrize(
    ("name", "right", "wrong", "words"),
    [
        ("schedule", "(dispatch_ms, free_ms)", "(round(dispatch_ms, 2), round(free_ms, 2))", "round nothing"),
        ("schedule", "len(front) == max_batch", "True", "as the list ends"),
        ("schedule", "len(front) == max_batch", "False", "full batch waits out the timeout"),
        ("schedule", BOARDS, "len(front)", "has not arrived yet"),
        ("latency_parts", "completion_ms - dispatch_ms", "round(completion_ms - dispatch_ms, 2)", "round nothing"),
        ("latency_parts", "dispatch_ms - could_leave_ms", "dispatch_ms - free_ms", "before the request has arrived"),
        ("traced_by_hand", "15, 15, 25, 25, 33", "13, 25, 25, 25, 33", "A leaves without B"),
    ],
)
def test_a_fault_is_named(name, right, wrong, words):
    assert words in finding(changed(name, right, wrong))

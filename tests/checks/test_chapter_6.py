"""Wrong answers to chapter 6, and the parts that each one loses."""

import pytest

from tests.support.changed import changed, failed_parts, finding

FELL = "inferences < 0 or executions < 0"
RISE = 'after["nv_inference_count"] - before["nv_inference_count"]'


@pytest.mark.parametrize(
    ("right", "wrong", "part"),
    [
        (FELL, "False", "restart"),
        (FELL, "inferences < 0", "restart"),
        (FELL, "executions < 0", "restart"),
        (FELL, "inferences < 0 and executions < 0", "restart"),
        (FELL, f"executions != 0 and ({FELL})", "restart"),
        ('executions = after["nv_inference_count"],', 'executions = after["nv_inference_request_success"],', "restart"),
        (FELL, "True", "window"),
        (FELL, "inferences <= 0 or executions <= 0", "window"),
        (RISE, f'{RISE} - after["nv_cache_num_hits_per_model"]', "window"),
    ],
)
def test_a_wrong_batch_size_loses_one_part(right, wrong, part):
    assert failed_parts("mean_batch_size", right, wrong) == [part]


@pytest.mark.parametrize("wrong", [RISE.replace(" - ", " + "), 'before["nv_inference_count"]'])
def test_a_wrong_subtraction_is_not_blamed_on_a_restart(wrong):
    assert "restart" not in finding(changed("mean_batch_size", RISE, wrong))

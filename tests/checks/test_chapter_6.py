"""Wrong answers to chapter 6, and the parts that each one loses."""

import pytest

from tests.support.changed import failed_parts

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

import pandas as pd
import pytest

from batchlib import InputError, StepCost, TableCost, read_cost
from batchlib.tokens import Measured

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    "text",
    [
        "batch_size,time_ms\n1,10.9\n2,1300\n",
        "device;Time (ms);Batch Size;spread\r\ncpu;1.300,0;2;n/a\r\n\r\ncpu;10,9;1;\r\n",
        "batch_size,time_ms\n1,10.9 ms\n2,1300 ms\n",
    ],
)
def test_times_by_size(saved, text):
    assert read_cost(saved(text)) == TableCost({1: 10.9, 2: 1300})


def test_times_by_size_and_length(saved):
    cost = read_cost(saved("batch_size,tokens,time_ms\n1,32,10\n2,32,14\n1,64,20\n"))
    assert cost == TableCost({(1, 32): 10, (2, 32): 14, (1, 64): 20})


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("batch_size,time_ms\n1,10\n2,14\n\n1,10\n", "lines 2 and 5 both give a time for batch_size 1;"),
        ("batch_size,tokens,time_ms\n1,8,10\n1,9,11\n1,8,12\n", "lines 2 and 4 .* batch_size 1 and tokens 8"),
        ("batch_size,time_s\n1,10\n", "there is no column time_ms, only 'batch_size', 'time_s'"),
        ("batch_size,time_ms,Time ms\n1,10,11\n", "'time_ms', 'Time ms' are each called time_ms"),
        ("batch_size,time_ms\n0,10\n", "line 2, column 'batch_size'"),
        ("batch_size,time_ms\n1,-10\n", "line 2, column 'time_ms': '-10' is negative"),
        ("batch_size,time_ms\n1,10 ms\n2,1 s\n", "line 3, column 'time_ms'"),
        ("batch_size;time_ms\n1;10.900\n", "pass decimal="),
    ],
)
def test_a_bad_table_is_named_by_line(saved, text, words):
    with pytest.raises(InputError, match=words):
        read_cost(saved(text))


def test_decimal_settles_the_mark(saved):
    assert read_cost(saved("batch_size;time_ms\n1;10.900\n"), decimal=",")(1) == 10_900


def test_a_dataframe():
    assert read_cost(pd.DataFrame({"batch_size": [1, 2], "time_ms": [10.9, 14]})) == TableCost({1: 10.9, 2: 14})


def test_compute_times_in_ms_under_their_short_names(saved):
    header = "Batch,Concurrency,Inferences/Second,Server Compute Input (ms),Server Compute Infer (ms)"
    assert read_cost(saved(f"{header}\n1,1,200,0.1,2.9\n8,1,800,0.4,7.6")) == TableCost({1: 3, 8: 8})


def test_a_step_cost_as_format_2_saved_it(saved):
    costs = "fixed_ms,prefill_token_ms,decode_ms,context_token_ms,overhead_ms,prefill_context_ms"
    text = f"{costs},most_running,longest_prompt,longest_request,most_chunks\n0,6.23,44.2,0.0504,169,0,4,212,223,1\n"
    cost = read_cost(saved(text))
    assert (cost, cost.measured) == (StepCost(0, 6.23, 44.2, 0.0504, 169), Measured(4, 212, 223))

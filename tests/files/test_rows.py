"""Selecting rows, failed requests, and times that are not quite arrivals."""

import argparse

import numpy as np
import pytest

from batchlib import InputError, read_generation, read_vllm_log, read_workload
from batchlib.cli import log_options
from batchlib.workload import Source

pytestmark = pytest.mark.filterwarnings("error")

MIXED = "arrival_ms,worker,code,input_tokens\n0,Llama-8B,200,1\n1,llama-70B,200,2\n2,bert,404,?\n3,e5,200,4\n"
RUN = "arrival_ms,first_token_ms,completion_ms,input_tokens,output_tokens,status\n"
RUN += "5.5,10.1,20.3,3,4,ok\n0,,,7,0,rejected\n9,12,,7,2,failed\n"
ENDS = "time_s,worker,latency_ms,batch_size\n10.3,a,300,4\n10.6,b,590,4\n10.9,a,880,2\n"


@pytest.mark.parametrize(
    ("where", "tokens"),
    [
        ("code=200", [1, 2, 4]),
        ("Code=200", [1, 2, 4]),
        ("worker ~ llama", [1, 2]),
        (["worker=e5", "worker=llama-8b"], [1, 4]),
        (["worker!=bert", "worker!~70"], [1, 4]),
        (["worker~a", "input_tokens=2"], [2]),
    ],
)
def test_only_the_selected_rows_are_read(saved, where, tokens):
    work = read_workload(saved(MIXED), where=where)
    assert (work.input_tokens.tolist(), work.arrival_ms[0]) == (tokens, 0)
    assert work.source.remarks == (f"{len(tokens)} of 4 rows were selected",)


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("code=500", "no row is left with 'code=500'; that column has '200', '404'"),
        ("host=a", "no column is called 'host'.*'worker'"),
        ("code<400", "takes the sign"),
        (3, "takes the sign"),
        ("code!=200", "line 4, column 'input_tokens'"),
    ],
)
def test_a_bad_selection_is_named(saved, where, words):
    with pytest.raises(InputError, match=words):
        read_workload(saved(MIXED), where=where)


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [("status", 200, 503), ("Status", "success", "Timed out"), ("error", "", "error"), ("success", "success", "False")],
)
def test_only_a_failed_request_may_lack_its_tokens(saved, name, good, bad):
    text = f"arrival_ms,output_tokens,{name}\n0,5,{good}\n1,,{bad}\n"
    work = read_workload(saved(text))
    assert (work.output_tokens.tolist(), work.source.failed) == ([5, 0], 1)
    with pytest.raises(InputError, match="line 4, column 'output_tokens': the value is missing"):
        read_workload(saved(f"{text}2,,{good}\n"))


def test_keys_may_first_appear_far_down(saved):
    lines = ['{"arrival_ms": 0, "usage": {"completion_tokens": 3}}'] * 1200 + [
        '{"arrival_ms": 1, "error": {"code": 1}}'
    ]
    work = read_workload(saved("\n".join(lines)))
    assert (work.output_tokens[-2:].tolist(), work.source.failed) == ([3, 0], 1)


def test_a_guess_at_a_nested_key_does_not_stop_the_reading(saved):
    path = saved('{"arrival_ms": 0, "usage": {"prompt_tokens": 3}}\n{"arrival_ms": 1, "usage": null}')
    with pytest.warns(UserWarning, match="did not read 'usage.prompt_tokens': line 2"):
        assert read_workload(path).input_tokens is None


def test_a_run_keeps_its_failures(saved):
    run = read_generation(saved(RUN))
    assert (run.status.tolist(), run.output_tokens.tolist()) == (["rejected", "ok", "failed"], [0, 4, 2])
    np.testing.assert_array_equal(
        [run.first_token_ms, run.completion_ms], [[np.nan, 10.1, np.nan], [np.nan, 20.3, np.nan]]
    )


def test_a_request_without_times_or_a_status_was_rejected(saved):
    line = '{"input_toks": 5, "output_toks": 2, "queued_ts": 7, "first_token_ts": %s, "last_token_ts": %s}\n'
    assert read_vllm_log(saved(line % (8, 9) + line % ("NaN", "NaN"))).status.tolist() == ["ok", "rejected"]


@pytest.mark.parametrize(
    ("text", "keywords"),
    [
        ("time,first_token_at,end_time,TOKENS\n2026-01-01 10:00:00,2026-01-01 10:00:00.04,2026-01-01 10:00:01,1,2", {}),
        ("start_s,ttft_ms,latency_s,TOKENS\n3,40,1,1,2", {}),
        ("end_s,ttft_ms,latency_s,TOKENS\n3,40,1,1,2", {}),
        ("start_s,a,b,TOKENS\n3,0.04,1,1,2", {"ttft_column": "a", "duration_column": "b", "duration_unit": "s"}),
        ("t_s,first_token_s,took_ms,TOKENS\n3,2.04,1000,1,2", {"duration_column": "took_ms", "stamped": "end"}),
    ],
)
def test_answers_may_be_moments_or_durations(saved, text, keywords):
    run = read_generation(saved(text.replace("TOKENS", "input_tokens,output_tokens")), **keywords)
    assert (run.arrival_ms[0], run.ttft_ms[0], run.latency_ms[0]) == (0, 40, 1000)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RUN.replace("10.1", ""), "line 2, column 'first_token_ms': the value is missing"),
        (RUN.replace("10.1", "5"), "line 2.*before the arrival"),
        (RUN.replace("20.3", "9"), "line 2.*before the first token"),
        (RUN.replace("4,ok", "0,ok"), "line 2, column 'output_tokens'.*served"),
        (RUN.replace("rejected", "lost"), "line 3, column 'status': 'lost' is not one of ok, rejected"),
        (RUN.replace("completion_ms", "completion_s"), "one unit"),
        (RUN.replace("first_token_ms", "x"), "first token: it needs a column first_token_ms"),
        (RUN.replace("input_tokens", "x"), "pass input_tokens_column"),
    ],
)
def test_a_bad_run_is_named_by_its_line(saved, text, words):
    with pytest.raises(InputError, match=words):
        read_generation(saved(text))


@pytest.mark.parametrize(
    ("name", "keywords"), [("time_s", {"stamped": "end"}), ("time_s", {"duration_column": "latency_ms"}), ("end_s", {})]
)
def test_a_log_stamped_at_completion_is_moved_back(saved, name, keywords):
    work = read_workload(saved(ENDS.replace("time_s", name)), samples_column="batch_size", **keywords)
    assert (work.arrival_ms.tolist(), work.samples.tolist()) == ([0, 10, 20], [4, 4, 2])


@pytest.mark.parametrize(("name", "words"), [("latency", "pass duration_unit="), ("x", "pass duration_column=")])
def test_moving_back_needs_a_duration_and_its_unit(saved, name, words):
    with pytest.raises(InputError, match=words):
        read_workload(saved(ENDS.replace("latency_ms", name)), stamped="end")


def test_the_source_shows_what_was_passed_over(saved):
    with pytest.warns(UserWarning, match='each request is one sample.*samples_column="batch_size"'):
        work = read_workload(path := saved(ENDS))
    assert work.source == Source(str(path), None, {"time": "time_s"}, ("batch_size",), unclear_stamp=True)
    assert read_workload(path, samples_column=False).samples.tolist() == [1, 1, 1]


@pytest.mark.parametrize("tick_s", [1, 60])
def test_coarse_times_are_spread_within_their_tick(saved, tick_s):
    path = saved("time_s,samples\n" + "".join(f"{tick_s * (i // 200)},{1 + i // 200}\n" for i in range(600)))
    work = read_workload(path)
    assert "spread=False" in work.source.remarks[0] and len(set(read_workload(path, spread=False).arrival_ms)) == 3
    assert work.samples.tolist() == [1] * 200 + [2] * 200 + [3] * 200
    gaps = np.diff(work.arrival_ms)
    assert (gaps.mean(), gaps.std()) == pytest.approx((5 * tick_s, 5 * tick_s), rel=0.15)  # As in a Poisson stream.
    assert work.arrival_ms.tolist() == read_workload(path, spread=True).arrival_ms.tolist()


def test_fine_times_are_not_spread(saved):
    with pytest.warns(UserWarning, match="ignored spread=True"):
        assert read_workload(saved(RUN), spread=True).arrival_ms.tolist() == [0, 5.5, 9]


def test_a_spreadsheets_dates(saved):
    with pytest.warns(UserWarning, match="a spreadsheet's dates"):
        assert read_workload(saved("time\n46023.5\n46023.5000028935\n")).arrival_ms.tolist() == [0, 250]
    with pytest.raises(InputError, match='time_unit="serial" if'):  # These may be seconds since midnight.
        read_workload(path := saved("time\n46023.5\n46030.5\n"))
    assert read_workload(path, time_unit="serial").arrival_ms[1] == 7 * 86_400_000


def from_command(path, *flags):
    log_options.add_arguments(parser := argparse.ArgumentParser())
    return log_options.read_log(parser.parse_args(flags, argparse.Namespace(log=path)))


def test_the_command_has_flags_where_python_has_keywords(saved):
    work = from_command(saved(ENDS), "--where", "worker=a", "--stamped", "end", "--samples-column", "none")
    assert work.arrival_ms.tolist() == [0, 20]
    with pytest.raises(InputError, match=r"called 'time_unit'; pass --where \"NAME=VALUE\""):
        from_command(saved(ENDS), "--where", "time_unit=a")
    message = "where a request's spread=True or day_first=False, a server's samples_column=False; as prefix_tokens"
    flags = "where a request's --spread or --no-day-first, a server's --samples-column none; as --prefix-tokens"
    assert log_options.as_flags(message) == flags

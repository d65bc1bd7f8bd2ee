"""Rows that are not requests are refused, whatever wrote them, and where the columns leave it open the user is asked."""

from datetime import datetime, timedelta

import numpy as np
import pytest

from batchlib import InputError, read_workload

pytestmark = pytest.mark.filterwarnings("error")
RANDOM = np.random.default_rng(0)
NOISE = RANDOM.integers(10, 100, 200).tolist()
SUMS = np.cumsum(NOISE).tolist()


def table(header, row, times=range(40)):
    """`row(i)` gives the cells after the time. Times are in seconds."""
    start = datetime(2026, 1, 1)
    rows = ((f"{start + timedelta(seconds=float(at)):%Y-%m-%d %H:%M:%S.%f}", *row(i)) for i, at in enumerate(times))
    return "\n".join([header, *(",".join(map(str, cells)) for cells in rows)])


UNEVEN = np.cumsum(RANDOM.exponential(1, 40))
JITTERED = 5 * np.arange(40) + RANDOM.uniform(0, 0.05, 40)
IN_FOURS = np.repeat(np.arange(10), 4) + np.tile(np.arange(4), 10) / 500
BY_REQUEST = np.repeat(UNEVEN[:10], 4) + np.tile(np.arange(4), 10) / 10

OTHERS = {
    "nvidia-smi": table("timestamp, utilization.gpu [%], memory.used [MiB]", lambda i: (f"{NOISE[i]} %", "9 MiB"), JITTERED),
    "four GPUs": table("timestamp,index,power.draw [W]", lambda i: (i % 4, NOISE[i]), IN_FOURS),
    "idle GPU": table("timestamp,temperature.gpu", lambda i: (31,)),
    "one series": table("timestamp,value", lambda i: (NOISE[i] / 7,), JITTERED),
    "many series": table("time,__name__,instance,value", lambda i: (f"m{i % 4}", "a", NOISE[i]), IN_FOURS),
    "metrics of requests": table("time,metric,value,url", lambda i: (f"m{i % 4}", NOISE[i], "/a"), BY_REQUEST),
    "running total": table("time,served", lambda i: (SUMS[i],)),
    "running total in German": table("time,Anfragen gesamt", lambda i: (500 * i,)),
    "uneven polls": table("time,requests_total", lambda i: (SUMS[i],), UNEVEN),
    "token counters": table("time,prompt_tokens,generated_tokens", lambda i: (9 * SUMS[i], SUMS[i])),
    "named counters": table("time,vllm:prompt_tokens_total,vllm:num_requests_running", lambda i: (900 * i, 3)),
    "counts": table("time,count", lambda i: (NOISE[i],), np.cumsum(NOISE[:40])),
    "counts by path": table("time,endpoint,requests,latency_ms", lambda i: (f"/{i % 4}", 500, NOISE[i]), IN_FOURS),
    "usage": table("start_time,input_tokens,output_tokens,num_model_requests", lambda i: (9000, 700, NOISE[i])),
    "rate": table("time,qps,latency_ms", lambda i: (NOISE[i], NOISE[-i])),
    "percentiles": table("time,p50_latency_ms,p99_latency_ms", lambda i: (9, NOISE[i])),
    "unknown readings": table("time,sm,enc,pclk", lambda i: (NOISE[i], 0, NOISE[-i])),
    "events": table("time,request_id,event", lambda i: (f"r{i // 4}", "abcd"[i % 4]), BY_REQUEST),
    "tokens": table("time,req_id,text", lambda i: (i // 4, "a"), BY_REQUEST),
    "spans": table("start_time,trace_id,span_id,duration_ms", lambda i: (f"t{i // 4}", f"s{i}", NOISE[i]), BY_REQUEST),
    "JSON poll": "\n".join(f'{{"time_s": {i}, "gpu": {{"util": {NOISE[i]}}}}}' for i in range(9)),
}  # fmt: skip

# These are logs, but nothing in them says so.
UNCLEAR = {
    "numbered": table("time,n,count,request_count", lambda i: (i, i + 1, 1)),
    "sweep of lengths": table("time,input_tokens,output_tokens", lambda i: (128 * (i + 1), 10 + i)),
    "even, with ends": table("time,finish_ms", lambda i: (1000 * i + NOISE[i],)),
    "gauges beside requests": table("time,queue_depth,gpu_util,requests_in_flight", lambda i: (i % 5, NOISE[i], 7), UNEVEN),
    "size of the test": table("time,num_requests,latency_ms", lambda i: (40, NOISE[i])),
    "two runs": table("time,request_id", lambda i: (i % 20,), UNEVEN),
    "ids by client": table("time,client,request_id", lambda i: (i % 4, i // 4), UNEVEN),
    "conversations": table("time,trace_id,turn", lambda i: (i // 4, i % 4), UNEVEN),
    "name and value": table("time,name,value", lambda i: (f"a{i % 3}", NOISE[i]), UNEVEN),
}  # fmt: skip

HONEST = {
    "even": table("time", lambda i: ()),
    "even, with ids": table("time,id,Unnamed: 0,seq", lambda i: (1000 + 7 * i, i, 2 * i)),
    "even, with tokens": table("time,input_tokens,output_tokens,total_tokens", lambda i: (NOISE[i], 5, NOISE[i] + 5)),
    "even, with latency": table("time,latency_ms,bytes", lambda i: (NOISE[i], NOISE[-i])),
    "even, with its rate": table("time,target_rps,latency_ms", lambda i: (10, NOISE[i]), np.arange(40) / 10),
    "even, with speed": table("time,output_tokens,throughput", lambda i: (NOISE[i], NOISE[-i])),
    "even, with status": table("time,status,user", lambda i: (200, f"u{i % 3}")),
    "even bursts": table("time,worker,latency_ms", lambda i: (i % 4, NOISE[i]), IN_FOURS),
    "tokens so far": table("time,input_tokens,output_tokens,cumulative_tokens", lambda i: (9, NOISE[i], SUMS[i])),
    "n of an OpenAI request": table("time,prompt_tokens,n", lambda i: (NOISE[i], 1 + i % 4)),
    "a retry": table("time,request_id,state", lambda i: (min(i, 37), "ab"[i % 2]), UNEVEN),
}  # fmt: skip


@pytest.mark.parametrize("kind", OTHERS | UNCLEAR)
def test_other_rows_are_refused_unless_overruled(saved, kind):
    path = saved((OTHERS | UNCLEAR)[kind])
    with pytest.raises(InputError, match=r"its rows may not be requests: .*rows_are_requests=True"):
        read_workload(path)
    assert len(read_workload(path, rows_are_requests=True, input_tokens_column=False, output_tokens_column=False)) >= 9


@pytest.mark.parametrize("kind", HONEST)
def test_honest_logs_are_read_in_silence(saved, kind):
    assert len(read_workload(saved(HONEST[kind]))) == 40


def test_one_event_of_each_request_can_be_selected(saved):
    assert read_workload(saved(OTHERS["events"]), where="event=a").arrival_ms == pytest.approx(
        1000 * (UNEVEN[:10] - UNEVEN[0]), abs=0.01
    )


def test_one_series_of_a_poll_is_still_a_poll(saved):
    with pytest.raises(InputError, match="not be requests"):
        read_workload(saved(OTHERS["many series"]), where="__name__=m1")


def test_a_count_can_be_the_samples(saved):
    assert read_workload(saved(OTHERS["counts"]), samples_column="count").samples.tolist() == NOISE[:40]

"""Files that real tools saved, against what the server saw. saved/README.md says how they were made."""

import gzip
import json
from pathlib import Path

import numpy as np
import pytest

from batchlib import InputError, read_cost, read_generation, read_workload

pytestmark = pytest.mark.filterwarnings("error")
SAVED = Path(__file__).parent / "saved"
SEEN = json.loads((SAVED / "server_saw.json").read_text())
VLLM = json.loads((SAVED / "vllm.json").read_text())


def close(read, seen, within_ms):
    np.testing.assert_allclose(read, np.array(seen, dtype=float), rtol=0, atol=within_ms)


@pytest.mark.parametrize("name", ["vllm.json", "guidellm.json.gz", "aiperf.jsonl.gz"])
def test_a_benchmark_agrees_with_the_server(name):
    run, seen = read_generation(SAVED / name), SEEN[name.split(".")[0]]
    for times in ("arrival_ms", "ttft_ms", "latency_ms"):
        close(getattr(run, times), seen[times], 15)  # The client and the mock shared a busy core.
    assert run.output_tokens.tolist() == seen["output_tokens"]
    assert run.status.tolist() == ["ok" if tokens else "failed" for tokens in seen["output_tokens"]]
    assert run.work.input_tokens.min() > 10  # The failed request has its prompt too.
    work = read_workload(SAVED / name)
    assert (work.arrival_ms.tolist(), work.source.failed) == (run.arrival_ms.tolist(), 1)


def test_vllms_own_means_come_back_with_or_without_its_latencies(saved):
    for report in (VLLM, {name: value for name, value in VLLM.items() if name != "latencies"}):
        summary = read_generation(saved(json.dumps(report, indent=1))).summary()
        assert (summary.mean_ttft_ms, summary.mean_tpot_ms) == pytest.approx(
            (VLLM["mean_ttft_ms"], VLLM["mean_tpot_ms"])
        )


def test_sglangs_closed_loop_is_rebuilt():
    with pytest.warns(UserWarning, match="no arrival times.*by 2 clients"):
        run = read_generation(SAVED / "sglang_clients.jsonl")
    close(run.arrival_ms, SEEN["sglang"]["arrival_ms"], 25)
    # SGLang also waits for the stream to close.
    assert run.summary().mean_latency_ms == pytest.approx(161.695, abs=0.05)


@pytest.mark.parametrize("name", ["invented_vllm_bench_detailed.json", "invented_aiperf_export.jsonl"])
def test_older_layouts(name):
    run = read_generation(SAVED / name)
    assert (run.arrival_ms.tolist(), run.work.input_tokens.tolist()) == ([0, 250, 1000], [100, 200, 50])
    assert (run.ttft_ms.tolist(), run.latency_ms.tolist()) == ([40, 60, 30], [60, 72, 61])


def test_aiperfs_units_are_read(saved):
    text = (SAVED / "invented_aiperf_export.jsonl").read_text().replace('"ms"', '"us"')
    assert read_generation(saved(text)).ttft_ms == pytest.approx([0.04, 0.06, 0.03])


def old_guidellm(saved, answered=1):
    """The layout of 0.2 and 0.3."""
    request = {"prompt_tokens": 9, "output_tokens": 2, "start_time": 1.7e9, "request_latency": 0.5}
    cut_off = request | {"start_time": 1.7e9 + 1, "error": "cancelled", "time_to_first_token_ms": None}
    requests = {"successful": [request | {"time_to_first_token_ms": 40}], "errored": [], "incomplete": [cut_off]}
    return saved(json.dumps({"benchmarks": [{"requests": requests, "request_totals": {"successful": answered}}]}))


def test_guidellms_sample_of_a_run_is_not_taken_for_all_of_it(saved):
    run = read_generation(old_guidellm(saved))
    assert (run.status.tolist(), run.ttft_ms[0], run.latency_ms[0]) == (["ok", "cancelled"], 40, 500)
    with pytest.raises(InputError, match=r"only 1 of a run's 300 .*save them all"):
        read_workload(old_guidellm(saved, answered=300))


def test_runs_are_joined_only_if_they_follow_each_other(saved):
    later = VLLM | {"start_times": [start + 60 for start in VLLM["start_times"]]}
    with pytest.warns(UserWarning, match='2 runs, which were read as one.*where="run=1"'):
        assert len(read_workload(saved(f"{json.dumps(VLLM)}\n{json.dumps(later)}"))) == 12
    path = saved(f"{json.dumps(VLLM)}\n{json.dumps(VLLM | {'input_lens': [7] * 6})}")
    with pytest.raises(InputError, match="2 runs, whose times overlap"):
        read_workload(path)
    assert read_workload(path, where="run=2").input_tokens.tolist() == [7] * 6


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (json.dumps({name: value for name, value in VLLM.items() if not isinstance(value, list)}), "--save-detailed"),
        (json.dumps(VLLM | {"ttfts": [1]}), "6 input_lens, but 1 ttfts"),
        (json.dumps({"benchmarks": [3]}), "not laid out"),
        ((SAVED / "sglang_rate.jsonl").read_text(), "no arrival times.*--save-detailed"),
        ((SAVED / "locust_history.csv").read_text(), "a row is a second's summary"),
        ((SAVED / "locust_stats.csv").read_text(), "Locust's summary"),
        ('{\n"start_time": "2026-01-01 10:00", "request_latency": {"avg": 3}}', "--export-level records"),
        ('{"data": {"resultType": "matrix", "result": [{"values": [[1, "2"]]}]}}', "Prometheus"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_without_arrivals_says_how_to_get_them(saved, text, words):
    with pytest.raises(InputError, match=words):
        read_workload(saved(text))


def test_k6_has_one_request_among_each_requests_metrics():
    close(read_workload(SAVED / "k6.json.gz").arrival_ms, SEEN["k6"]["arrival_ms"], 2)
    with pytest.warns(UserWarning, match="end times|whole seconds"):
        assert len(read_workload(SAVED / "k6.csv")) == 4
        assert read_workload(SAVED / "invented_k6_metrics.csv").arrival_ms.tolist() == [0, 1000, 2000, 3000]
    with pytest.warns(UserWarning, match="end times"):  # The value of another metric is no duration.
        assert "duration" not in read_workload(SAVED / "k6.json.gz", where="metric=http_reqs").source.columns


def test_nginxs_times_are_moved_back_to_the_arrivals():
    work = read_workload(SAVED / "nginx.jsonl", where="path=/infer")
    close(work.arrival_ms, SEEN["nginx"]["arrival_ms"], 8)
    assert (work.source.format, work.source.failed) == ("nginx", 1)
    with pytest.warns(UserWarning, match="left out health checks and scrapes, 1 of 4"):
        assert read_workload(SAVED / "invented_nginx_end_stamped.jsonl").arrival_ms.tolist() == [0, 10, 20]


@pytest.mark.parametrize("name", ["nginx_timed.log", "nginx_labelled.log"])
def test_a_trailing_request_time_is_used(saved, name):
    work = read_workload(saved(gzip.compress((SAVED / name).read_bytes())), where="method=POST")
    assert work.arrival_ms.tolist() == [0, 202, 292]  # 33 - 2.404, 32 - 1.202 and 31 - 0.112 seconds.


def test_the_combined_format_warns_of_what_it_lacks(saved):
    with pytest.warns(UserWarning, match="end times"):
        assert read_workload(SAVED / "invented_nginx_combined.log").arrival_ms.tolist() == [0, 1000, 3000]
    with pytest.raises(InputError, match="line 3 is not a request"):
        read_workload(saved((SAVED / "invented_nginx_combined.log").read_text()[:-60]))


def test_jmeters_sub_results_and_transactions_are_not_requests(saved):
    rows = [
        "0,30,infer,200,OK,true",
        "0,9,infer-0,302,Found,true",
        "10,20,infer-1,200,OK,true",
        "50,9,step-2,0,No,false",
    ]
    rows += ['0,60,visit,200,"Number of samples in transaction : 2, number of failing samples : 1",false']
    text = "timeStamp,elapsed,label,responseCode,responseMessage,success\n"
    path = saved(
        text + "\n".join(f"{1_767_225_600_000 + int(row.split(',')[0])},{row.split(',', 1)[1]}" for row in rows)
    )
    with pytest.warns(UserWarning, match="sub-results and transactions, 3 of 5"):
        work = read_workload(path)
    assert (work.arrival_ms.tolist(), work.source.failed) == ([0, 50], 1)
    assert len(read_workload(path, rows_are_requests=True)) == 5


def test_perf_analyzer_gives_the_models_cost(saved):
    with pytest.warns(UserWarning, match="took the batch sizes to be 1, 2, 4, 8|repeat of the header"):
        cost = read_cost(SAVED / "perf_analyzer.csv")
    close([cost(size) for size in (1, 2, 4, 8)], [25, 30, 40, 60], 2.5)
    header, alone, two_clients = (SAVED / "perf_analyzer.csv").read_text().splitlines()[:3]
    with pytest.raises(InputError, match=r"only batches of 1, at 26\.7 ms.*-b SIZE"):
        read_cost(saved(f"{header}\n{alone}\n{two_clients}"))
    with pytest.raises(InputError, match="no row at concurrency 1"):
        read_cost(saved(f"{header}\n{two_clients}"))


def test_model_analyzer_gives_a_cost_at_concurrency_one(saved):
    header = "Model,Batch,Concurrency,Model Config Path,Max Batch Size,Throughput (infer/sec),p99 Latency (ms)"
    rows = ["m,1,1,m_config_0,8,100,12", "m,4,1,m_config_0,8,250,19", "m,4,8,m_config_0,8,400,90"]
    with pytest.warns(UserWarning, match="round trip.*--inference-output-fields"):
        assert read_cost(saved("\n".join([header, *rows]))).time_ms == {1: 10, 4: 16}
    timed = [f"{header},Server Compute Infer time (ms)", *(f"{row},{7 + 6 * at}" for at, row in enumerate(rows))]
    assert read_cost(saved("\n".join(timed))).time_ms == {1: 7, 4: 13}
    for more, words in (("n,2,1,c,8,9,9,9", "several models"), ("m,4,1,c,8,9,9,30", "13 to 30 ms for a batch of 4")):
        with pytest.raises(InputError, match=words):
            read_cost(saved("\n".join([*timed, more])))


def test_a_run_with_units_in_only_some_columns(tmp_path):
    (path := tmp_path / "run.csv").write_text(
        "arrival_ms,first_token_ms,completion_ms,input_tokens,output_tokens\n0 ms,40,60,5,3\n10 ms,70,95,5,3\n"
    )
    assert read_generation(path).ttft_ms.tolist() == [40, 60]

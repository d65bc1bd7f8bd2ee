"""The recorder's own logic. No test here needs Triton or Ray."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import batchlib as bl
from batchlib.ops.files import recordings
from recorder import on_triton, options, report, store, triton_config, triton_server
from recorder.__main__ import main
from recorder.experiment import Outcome, Result, ServerError, Settings

SHIPPED = sorted(path for server in ("ray", "triton") for path in recordings.FOLDER.glob(f"{server}-*/*.csv"))
SIX = recordings.FOLDER / "triton-2.51" / "six_requests_wait.csv"
ONE = Result("triton", "2.51.0", Settings(), [Outcome(0, "ok", 1, 201)], {"before": "1\n", "after": "2\n"})


def planned(*arguments):
    return options.experiment(options.parser().parse_args(["triton", "--venv=v", "--out=o.csv", *map(str, arguments)]))


def outcomes(run):
    rows = zip(run.arrival_ms, run.status, run.dispatch_ms, run.completion_ms, strict=True)
    return [Outcome(*row) if row[1] == "ok" else Outcome(*row[:2]) for row in rows]


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_every_shipped_recording_can_be_planned_and_written_again(path):
    run, experiment = recordings.load(path), planned("--like", path)
    assert experiment.settings.entry() == recordings.settings(path)
    assert experiment.work.arrival_ms.tolist() == sorted(run.arrival_ms)
    assert experiment.work.samples.sum() == run.samples.sum()
    assert experiment.failing == set(np.flatnonzero(run.status == "failed"))
    assert store.table(run.samples.tolist(), outcomes(run)) == path.read_text()


def test_options_override_a_recordings_settings():
    assert planned("--like", SIX, "--max-wait-ms=0", "--instances=2").settings == Settings(instances=2)


def test_a_random_trace_depends_on_its_seed():
    one, again, other = (planned("--seed", seed, "--max-samples=3").work for seed in (0, 0, 1))
    assert one.arrival_ms.tolist() == again.arrival_ms.tolist() != other.arrival_ms.tolist()
    assert one.samples.tolist() == again.samples.tolist()
    assert (len(one), set(one.samples)) == (40, {1, 2, 3})


def test_a_users_log_config_and_cost(tmp_path):
    (tmp_path / "log.csv").write_text("arrival_ms,samples\n30,2\n10,1\n")
    (tmp_path / "lines").write_text("max_batch_size: 8 # no line end", encoding="utf-8-sig")
    experiment = planned("--trace", tmp_path / "log.csv", "--config", tmp_path / "lines", "--fixed-ms=7")
    assert (experiment.work.arrival_ms.tolist(), experiment.work.samples.tolist()) == ([0, 20], [1, 2])
    text = triton_config.pbtxt(experiment.settings, experiment.config)
    assert text.startswith("max_batch_size: 8 # no line end\n") and "dynamic_batching" not in text
    assert '"fixed_ms" value { string_value: "7.0" }' in text


def test_settings_reach_triton_in_microseconds_and_come_back():
    settings = Settings(8, 1.5, 3, 6, 2, [2, 4], 5, 125, "DELAY")
    text = triton_config.pbtxt(settings)
    for part in ("max_batch_size: 8", "count: 3", "delay_microseconds: 1500\n", "[2, 4]", "max_queue_size: 5"):
        assert part in text
    assert "timeout_microseconds: 125000\n" in text and "DELAY" in text
    assert "queue_policy" not in triton_config.pbtxt(Settings())

    policy = {"timeout_action": "DELAY", "default_timeout_microseconds": 125000, "max_queue_size": 5}
    batching = {"preferred_batch_size": [2, 4], "max_queue_delay_microseconds": 1500, "default_queue_policy": policy}
    config = {"max_batch_size": 8, "instance_group": [{"count": 1}, {"count": 2}]}
    assert triton_config.loaded(config | {"dynamic_batching": batching}, Settings(4, 0, 1, 6, 2)) == settings
    defaults = {"preferred_batch_size": [8], "max_queue_delay_microseconds": 0}
    assert triton_config.loaded(config | {"dynamic_batching": defaults}, Settings()) == Settings(8, 0, 3)
    with pytest.raises(bl.InputError, match="dynamic_batching"):
        triton_config.loaded(config, Settings())


def test_triton_is_told_to_listen_on_loopback_only():
    addresses = {f"--{service}-address=127.0.0.1" for service in ("http", "metrics")}
    closed = {f"--allow-{service}=false" for service in ("grpc", "sagemaker", "vertex-ai")}
    assert addresses | closed <= set(triton_server.flags(Path("folder"), 1, 2))


def test_the_cause_of_a_failed_start_is_not_the_missing_gpu():
    log = 'E1 server.cc:241] "CudaDriverHelper has not been initialized."\nE1 model.cc:1] "no field x"\nerror: gave up'
    assert triton_server.cause(log) == "no field x"
    assert triton_server.cause("libc.so: not found\n") == "libc.so: not found"


def test_tritons_traces_and_replies():
    stamps = [{"name": "REQUEST_START", "ns": 1}, {"name": "QUEUE_START", "ns": 2}]
    assert on_triton.queue_times([{"id": 9, "timestamps": stamps}, {"id": 9, "request_id": "0"}]) == {"0": 2}
    answer = json.dumps({"outputs": [{"data": [3_000_000, 5_000_000] * 2}]})
    assert on_triton.outcome(2_000_000, (200, answer), 1_000_000) == Outcome(1, "ok", 2, 4)
    assert on_triton.outcome(0, (503, "Exceeds maximum queue size"), 0) == Outcome(0, "rejected")
    assert on_triton.outcome(0, (500, "RuntimeError: failed on purpose"), 0) == Outcome(0, "failed")
    with pytest.raises(ServerError, match="500: out of memory"):
        on_triton.outcome(0, (500, "out of\nmemory"), 0)


def test_saving_keeps_other_entries_and_replaces_only_when_asked(tmp_path):
    path, changed = tmp_path / "new" / "v1.5.csv", replace(ONE, settings=Settings(9), scrapes={"after": "3\n"})
    store.save(path.with_stem("other"), [1], ONE, scrapes=False, overwrite=False)
    store.save(path, [1], ONE, scrapes=True, overwrite=False)
    with pytest.raises(bl.InputError, match="--overwrite"):
        store.save(path, [1], changed, scrapes=False, overwrite=False)
    assert recordings.settings(path)["max_batch"] == 4

    store.save(path, [1], changed, scrapes=False, overwrite=True)
    assert [recordings.settings(each)["max_batch"] for each in (path, path.with_stem("other"))] == [9, 4]
    assert {file.name: file.read_text() for file in path.parent.glob("*.prom")} == {"v1.5.after.prom": "3\n"}


@pytest.mark.parametrize(
    ("name", "content"),
    [("a.before.prom", ""), ("settings.json", '{"a": {"max_batch": 1}}'), ("settings.json", '{"editor.tabSize": 4}')],
)
def test_no_other_file_is_written_over(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(bl.InputError):
        store.check_free(tmp_path / "a.csv", overwrite=False)


def test_agreement_and_noise():
    # The simulator runs the first two together: 0 to 250 ms.
    run = bl.Timeline([0, 0, 1000], [0, 200, 1000], [200, 400, 1200])
    assert report.agreement(run, replace(ONE, server="ray", version="2.61.0")).startswith(
        "Mean latency: 266.7 ms real, 233.3 ms simulated (-12.5%). 1 of 3 real batches (33%)"
    )
    assert "noisy" not in report.noise(run, bl.Workload([0, 0, 999]), Settings())
    assert "noisy" in report.noise(run, bl.Workload([0, 0, 990]), Settings())
    assert "noisy" in report.noise(run, bl.Workload([0, 0, 1000]), Settings(fixed_ms=140))


def test_the_command_saves_and_reports_what_a_server_returns(tmp_path, monkeypatch, capsys):
    real = replace(ONE, settings=Settings(max_wait_ms=150), outcomes=outcomes(recordings.load(SIX)))
    monkeypatch.setattr(on_triton, "record", lambda *_: real)
    command = ["triton", "--venv=v", f"--like={SIX}", f"--out={tmp_path / 'a.csv'}"]
    assert main(command) == 0
    assert "2 of 2 real batches" in capsys.readouterr().out
    assert (tmp_path / "a.csv").read_text() == SIX.read_text()
    monkeypatch.delattr(on_triton, "record")  # A second run must be refused before it reaches the server.
    assert main(command) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("triton --seed 1", "not a virtual environment"),
        ("triton --seed 1 --max-wait-ms nan", "max_wait_ms must be finite"),
        ("triton --seed 1 --requests 0", "no requests"),
        ("triton --seed 1 --preferred-batch-size 9", "above max_batch"),
        ("triton --seed 1 --timeout-action DELAY", "needs queue_timeout_ms"),
        ("triton --seed 1 --config c --instances 2", "--instances cannot go with --config"),
        ("triton --seed 1 --config missing", "missing"),
        ("triton --like missing.csv", "missing.csv"),
        ("triton --like log.csv", "try --trace"),
        ("triton --seed 1 --out a.txt", "must name a .csv"),
        ("ray --seed 1 --scrapes", "Triton only"),
        ("ray --seed 1 --max-queue-size 2", "Triton only"),
    ],
)
def test_bad_input_gives_one_line_and_writes_nothing(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("log.csv").write_text("arrival_ms\n0\n")
    assert main(["--venv=v", "--out=a.csv", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert [file.name for file in tmp_path.iterdir()] == ["log.csv"]

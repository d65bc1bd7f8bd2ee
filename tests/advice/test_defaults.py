"""With no option given, advice is right or withheld."""

import re
from dataclasses import replace

import numpy as np
import pytest

import batchlib as bl
from batchlib import tokens, traffic
from benchmarks import unseen_servers

COST, STEP = bl.TableCost({1: 8, 2: 10, 4: 14, 8: 22}), bl.StepCost(17, 0.086, 0.034, 0.00014)
CHATS = traffic.poisson(9, 150, input_tokens=traffic.lengths(150, 800), output_tokens=traffic.lengths(150, 60, seed=1))


def test_prefixes_are_cached_unless_you_say_otherwise():
    twins = bl.Workload([0, 1000], None, [600, 600], [2, 2], [[0], [0]], 512)
    cached = [bl.generate(twins, policy, STEP).cached_tokens[1] for policy in (bl.Continuous(), tokens.Reserving())]
    assert cached == [512, 0] and bl.generate(twins, bl.Continuous(prefix_caching=False), STEP).hit_rate == 0


@pytest.mark.parametrize("rate_per_s", [250, 300, 600, 650])
def test_a_plan_meets_its_target_with_a_fifth_more_traffic(rate_per_s):
    work = traffic.poisson(rate_per_s, 600)
    plan = bl.plan(work, COST, 80)
    faster = traffic.rescale(work, 1.2 * plan.rate_per_s)
    run = bl.simulate(faster, bl.TritonBatcher(plan.max_batch, plan.max_wait_ms), COST, plan.instances)
    assert run.summary().p99_ms == pytest.approx(plan.percentiles["p99"]["with_headroom_ms"])
    assert run.summary().p99_ms <= 80 and plan.headroom >= 0.2


def test_another_margin_can_be_asked_for():
    work = traffic.even(320, 300)
    assert [bl.plan(work, COST, 100, headroom=share).instances for share in (0, 0.2, 2)] == [1, 2, 3]
    with pytest.raises(bl.InputError, match=r"as in 0\.2 for a fifth more"):
        bl.plan(work, COST, 100, headroom=20)


def test_no_flag_cuts_an_answer_short_or_stops_a_server_from_starting():
    plan = bl.plan_vllm(CHATS, STEP, 2588, tpot_ms=60)
    assert set(re.findall(r"--[a-z-]+", plan.config)) == {
        "--max-num-seqs",
        "--max-num-batched-tokens",
        "--enable-chunked-prefill",
    }
    assert plan.max_num_batched_tokens >= 4096


def measured(most_running=64, longest_prompt=10**5):
    return replace(STEP, measured=tokens.Measured(most_running, longest_prompt, 10**6, 2048))


def test_a_plan_stays_within_what_was_measured():
    few = bl.plan_vllm(CHATS, measured(most_running=4), 2588, ttft_ms=2000)
    assert (few.max_num_seqs, few.max_num_batched_tokens) == (4, 2048) and "run the probe" in repr(few).replace(
        "\n", " "
    )
    assert few.replicas > bl.plan_vllm(CHATS, measured(), 2588, ttft_ms=2000).replicas
    short = bl.plan_vllm(CHATS, measured(longest_prompt=128), 2588, ttft_ms=2000)
    assert (short.feasible, short.reason) == (False, "unmeasured") and "only up to 128" in short.verdict


def test_a_line_is_not_trusted_at_a_budget_that_it_never_saw():
    assert "--min-token-budget" in bl.plan_vllm(CHATS, measured(), 2588, tpot_ms=24, max_replicas=2).verdict
    with pytest.raises(bl.InputError, match="for less, fit a probe"):
        bl.plan_vllm(CHATS, measured(), 2588, tpot_ms=24, min_token_budget=256)


def test_a_log_of_several_models(tmp_path):
    (log := tmp_path / "log.csv").write_text("arrival_ms,model_id\n0,big\n1,small\n5,big\n")
    with pytest.raises(bl.InputError, match='pass where="model_id=NAME"'):
        bl.read_workload(log)
    assert [len(bl.read_workload(log, where=where)) for where in ("model_id=big", "model_id~")] == [2, 3]


def test_local_times_across_a_change_of_the_clocks(tmp_path):
    hours = ("01:30", "02:00", "02:30", "02:00", "02:30", "03:00")
    (log := tmp_path / "log.csv").write_text("time\n" + "".join(f"2024-10-27 {hour}:00.5\n" for hour in hours))
    with pytest.raises(bl.InputError, match=r"changed their clocks on 2024-10-27.*time_zone="):
        bl.read_workload(log)
    assert np.diff(bl.read_workload(log, time_zone="Europe/Berlin").arrival_ms).tolist() == [1_800_000] * 5
    with pytest.raises(bl.InputError, match="there is no time zone"):
        bl.read_workload(log, time_zone="Berlin")


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 5])
def test_the_three_commands_on_a_server_that_they_have_not_seen(seed):
    """Server 5 is overloaded on two replicas, which must not make the search distrust three or four."""
    result = unseen_servers.trial(seed)
    assert result["share_at_peak"] <= 1 and result["needed"] <= result["replicas"] <= result["needed"] + 1

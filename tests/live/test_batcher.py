import asyncio
import math
import threading

import numpy as np
import pandas as pd
import pytest

import batchlib as bl
from batchlib import traffic
from batchlib.live import Batcher, Rejected, TimedOut
from tests.support.policies import shortest_first, size_or_timeout


@pytest.fixture
def model(loop):
    """Doubles its items in 10 ms, raises any that is an exception, and keeps each batch with its start."""

    def double(items):
        double.batches.append((round(1000 * loop.time(), 6), list(items)))
        loop.spend(10)
        for item in items:
            if isinstance(item, BaseException):
                raise item
        return [2 * item for item in items]

    double.batches = []
    return double


def answers(loop, function, items, max_batch=4):
    async def main():
        async with Batcher(function, max_batch, 5) as batcher:
            return await asyncio.gather(*map(batcher.submit, items), return_exceptions=True)

    return loop.run_until_complete(main())


def test_each_caller_gets_its_own_result(loop, model):
    assert answers(loop, model, [3, 1, 3, 2, 5]) == [6, 2, 6, 4, 10]
    assert model.batches == [(0, [3, 1, 3, 2]), (10, [5])]


def test_a_bad_request_fails_alone(loop, model):
    bad = KeyError("bad")
    assert answers(loop, model, [1, bad, 3, 4], max_batch=3) == [2, bad, 6, 8]
    assert [items for _, items in model.batches] == [[1, bad, 3], [1], [bad], [3], [4]]


@pytest.mark.parametrize("kind", [StopIteration, asyncio.CancelledError, SystemExit])
def test_errors_that_a_future_cannot_carry(loop, model, kind):
    good, bad = answers(loop, model, [1, kind()])
    assert good == 2
    assert isinstance(bad, RuntimeError) and kind.__name__ in str(bad)


@pytest.mark.parametrize("length", [0, 1, 3])
def test_a_wrong_length_fails_that_batch_only(loop, length):
    *failed, later = answers(loop, lambda items: [0] * length if len(items) == 2 else items, "abc", max_batch=2)
    results = "1 result" if length == 1 else f"{length} results"
    assert [str(error) for error in failed] == [f"the function returned {results} for 2 items"] * 2
    assert later == "c"


@pytest.mark.parametrize(
    "result", [None, "ab", b"ab", {"a": 1, "b": 2}, {1, 2}, ([1, 2], [3, 4]), pd.DataFrame({"a": [1, 2], "b": [3, 4]})]
)
def test_a_result_that_is_no_list(loop, result):
    assert [type(error) for error in answers(loop, lambda items: result, [1, 2])] == [TypeError] * 2


@pytest.mark.parametrize("kind", [list, iter, np.array, pd.Series])
def test_results_in_order_of_any_kind(loop, kind):
    assert answers(loop, lambda items: kind([2 * item for item in items]), [3, 1, 2]) == [6, 2, 4]


@pytest.mark.parametrize("kind", [list, iter, np.array])
def test_columns_never_reach_a_caller(loop, kind):
    got = answers(loop, lambda items: kind([items, [10 * item for item in items]]), [1, 2, 3, 4], max_batch=2)
    assert [str(error) for error in got] == ["the function returned 2 results for 1 item"] * 4


def test_rows_that_look_like_columns_are_retried_only_once(loop):
    sizes = []

    def model(items):
        sizes.append(len(items))
        return [[item, 10 * item] for item in items]

    assert answers(loop, model, [1, 2, 3, 4], max_batch=2) == [[1, 10], [2, 20], [3, 30], [4, 40]]
    assert sizes == [2, 1, 1, 2]


def test_the_function_may_use_up_its_list(loop):
    assert answers(loop, lambda items: (items.pop(0) for _ in range(len(items))), [1, 2]) == [1, 2]


@pytest.mark.parametrize(("cancel_ms", "batches"), [(3, [(7, [2])]), (8, [(5, [1, 2])])], ids=["waiting", "running"])
def test_cancelling_one_leaves_the_others(loop, model, cancel_ms, batches):
    async def main():
        async with Batcher(model, 4, 5) as batcher:
            first = asyncio.create_task(batcher.submit(1))
            loop.call_at(cancel_ms / 1000, first.cancel)
            await asyncio.sleep(0.002)
            assert await batcher.submit(2) == 4
            assert first.cancelled() and model.batches == batches
            assert await batcher.submit(3) == 6

    loop.run_until_complete(main())


def test_a_cancelled_request_does_not_fill_a_batch(loop, model):
    async def main():
        async with Batcher(model, 2, 5) as batcher:
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(batcher.submit(1), 0.001)
            await batcher.submit(2)

    loop.run_until_complete(main())
    assert model.batches == [(6, [2])]


@pytest.mark.parametrize("settle_ms", [None, 1, 25], ids=["unstarted", "running", "waiting"])
def test_closing_answers_everyone_without_waiting_out_the_timer(loop, model, settle_ms):
    async def main():
        async with Batcher(model, 2, 60_000) as batcher:
            callers = [asyncio.create_task(batcher.submit(item)) for item in range(5)]
            if settle_ms:
                await asyncio.sleep(settle_ms / 1000)
        assert [caller.result() for caller in callers] == [0, 2, 4, 6, 8]
        assert loop.time() < 0.04
        with pytest.raises(RuntimeError, match="closed"):
            await batcher.submit(5)
        await batcher.close()

    loop.run_until_complete(main())


def test_an_interrupted_close_loses_nothing(loop, model):
    async def main():
        batcher = Batcher(model, 1, 0)
        callers = asyncio.gather(*map(batcher.submit, range(3)))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(batcher.close(), 0.001)
        assert await callers == [0, 2, 4]
        await batcher.close()

    loop.run_until_complete(main())


def test_the_event_loop_runs_while_the_model_does():
    released = threading.Event()

    async def main():
        loop = asyncio.get_running_loop()

        def blocked(items):
            loop.call_soon_threadsafe(released.set)
            return [released.wait(60)]

        async with Batcher(blocked, 1, 0) as batcher:
            return await batcher.submit(None)

    assert asyncio.run(main())


@pytest.mark.parametrize("arguments", [(list, 0, 1), (list, 1.5, 1), (list, 1, -1), (None, 1, 1), (list,), (list, 1)])
def test_bad_arguments(arguments):
    with pytest.raises(bl.InputError):
        Batcher(*arguments)


def sent(loop, batcher, arrivals_ms):
    """Each request's result or error, when request i is sent at `arrivals_ms[i]`."""

    async def call(request):
        await asyncio.sleep(arrivals_ms[request] / 1000)
        return await batcher.submit(request)

    async def main():
        async with batcher:
            return await asyncio.gather(*map(call, range(len(arrivals_ms))), return_exceptions=True)

    return loop.run_until_complete(main())


@pytest.mark.parametrize(
    "limits", [{}, {"queue_limit": 6}, {"queue_timeout_ms": 17}, {"queue_limit": 9, "queue_timeout_ms": 25}]
)
def test_under_overload_it_does_what_the_simulator_does(loop, limits):
    computed = []

    async def model(items):
        computed.extend(items)
        await asyncio.sleep((6 + 2 * len(items)) / 1000)
        return items

    work, policy = traffic.bursty(330, 300, 1.2, seed=3), size_or_timeout(4, 6)
    batcher = Batcher(model, policy=policy, **limits)
    results = sent(loop, batcher, work.arrival_ms)
    live, simulated = batcher.timeline(), bl.simulate(work, policy, bl.LinearCost(6, 2), **limits)
    assert live.status.tolist() == simulated.status.tolist()
    assert live.completion_ms == pytest.approx(simulated.completion_ms, nan_ok=True)
    assert [
        {int: "ok", Rejected: "rejected", TimedOut: "timed_out"}[type(result)] for result in results
    ] == live.status.tolist()
    assert computed == simulated.served.nonzero()[0].tolist()
    assert simulated.served.all() == (not limits)


def test_a_retry_is_not_computed_past_its_deadline(loop, model):
    async def main():
        async with Batcher(model, 3, 0, queue_timeout_ms=25) as batcher:
            return await asyncio.gather(*map(batcher.submit, [1, KeyError(), 3]), return_exceptions=True)

    assert [type(result) for result in loop.run_until_complete(main())] == [int, KeyError, TimedOut]


@pytest.mark.parametrize("kind", [KeyError, asyncio.CancelledError, SystemExit, BaseException])
def test_an_async_functions_bad_request_fails_alone(loop, kind):
    async def model(items):
        if None in items:
            raise kind()
        return items

    good, bad = answers(loop, model, [1, None])
    assert good == 1
    assert kind.__name__ in repr(bad)


@pytest.mark.parametrize("kind", [asyncio.CancelledError, SystemExit, BaseException])
def test_whatever_a_policy_raises_reaches_the_callers(loop, model, kind):
    def policy(now_ms, waiting):
        if now_ms < 5:
            raise kind()
        return waiting

    first, second = sent(loop, Batcher(model, policy=policy), [0, 9])
    assert (str(first), second) == (f"the batcher raised {kind.__name__}()", 2)


@pytest.mark.parametrize("kind", [asyncio.CancelledError, KeyboardInterrupt])
def test_a_worker_that_is_stopped_answers_the_running_and_the_waiting(loop, kind):
    workers = []

    async def model(items):
        workers.append(asyncio.current_task())
        if items == [0] and kind is KeyboardInterrupt:
            raise KeyboardInterrupt
        if items == [0]:
            workers[0].cancel()
        await asyncio.sleep(0.001)
        return items

    async def main():
        async with Batcher(model, 1, 0) as batcher:
            stopped = await asyncio.gather(*map(batcher.submit, range(2)), return_exceptions=True)
            await asyncio.gather(workers[0], return_exceptions=True)
            return [*map(str, stopped), await batcher.submit(2)]

    task = loop.create_task(main())
    if kind is KeyboardInterrupt:  # It still stops the loop, which a notebook then starts again.
        with pytest.raises(KeyboardInterrupt):
            loop.run_until_complete(task)
    assert loop.run_until_complete(task) == [f"the batcher raised {kind.__name__}()"] * 2 + [2]


def test_it_remembers_only_its_history(loop, model):
    batcher = Batcher(model, 1, 0, history=5)
    assert len(batcher.timeline()) == 0
    sent(loop, batcher, range(0, 2000, 20))
    assert batcher.timeline().arrival_ms == pytest.approx([1900, 1920, 1940, 1960, 1980])


def test_a_policy_sees_lengths(loop, model):
    async def main():
        async with Batcher(model, policy=shortest_first) as batcher:
            await asyncio.gather(*(batcher.submit(item, input_tokens=item) for item in [9, 1, 7, 2, 3]))

    loop.run_until_complete(main())
    assert [items for _, items in model.batches] == [[1, 2, 3, 7], [9]]


def test_a_broken_policy_fails_those_who_wait_and_no_others(loop, model):
    batcher = Batcher(model, policy=lambda now_ms, waiting: waiting if now_ms > 5 else None)
    first, second = sent(loop, batcher, [0, 9])
    assert ("the policy returned None" in str(first), second) == (True, 2)
    assert batcher.timeline().status.tolist() == ["failed", "ok"]


def test_closing_ends_a_wait_that_would_never_end(loop, model):
    async def main():
        async with Batcher(model, policy=lambda now_ms, waiting: bl.WaitUntil(math.inf)) as batcher:
            caller = asyncio.create_task(batcher.submit(1))
            await asyncio.sleep(1)
        await caller

    with pytest.raises(bl.InputError, match="never sends request 0"):
        loop.run_until_complete(main())

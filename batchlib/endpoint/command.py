"""`batchlib replay`, which load-tests an endpoint and writes the run."""

import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from tqdm import tqdm

from batchlib import traffic
from batchlib.endpoint import loads
from batchlib.endpoint.address import Endpoint
from batchlib.endpoint.client import Client
from batchlib.endpoint.stream import Exchange
from batchlib.errors import InputError
from batchlib.numeric import count, number, several
from batchlib.own_loop import on_own_loop
from batchlib.saving import check_target, save
from batchlib.summary import percentile
from batchlib.table import Table, figure_of
from batchlib.workload import Workload, select

LONGEST_PROMPT = 2_000_000
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


def replay_to(
    url: str,
    log: Workload | None,
    out: Path,
    *,
    rate_per_s: float | None,
    requests: int | None,
    model: str | None,
    timeout_s: float,
    force: bool,
) -> None:
    endpoint, timeout_s = Endpoint.at(url), number("--timeout-s", timeout_s, positive=True)
    if log is None and (rate_per_s is not None or requests is not None):
        raise InputError("--rate and --requests need a log; the probe sets its own pace")
    check_target(out, force)
    work = None if log is None else _to_send(log, rate_per_s, requests)
    if work is None:
        print(f"Probing {endpoint.name}. This takes up to a few minutes.", flush=True)
    else:
        span_s = figure_of(work.arrival_ms[-1] / 1000)
        print(f"Sending {several(len(work), 'request')} over {span_s} s to {endpoint.name}.", flush=True)

    bar = tqdm(desc="Answered", total=work and len(work), unit=" requests", leave=False, mininterval=0.5)
    with _one_interruption(), bar:
        client = Client(endpoint, model, timeout_s, bar.update)
        try:
            on_own_loop(loads.probe(client) if work is None else loads.open_loop(client, work))
            bar.close()
            _keep(client, out)
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        except KeyboardInterrupt:
            bar.close()
            _keep(client, out)
            raise
    if not any(each.status == "ok" for each in client.exchanges):
        raise InputError(f"no request was answered: {client.exchanges[0].cause}")


@contextmanager
def _one_interruption() -> Iterator[None]:
    """The first signal to stop acts as Ctrl-C does, and sets the exit status. Later ones cannot cut the saving short."""
    received: list[int] = []

    def interrupt(signal_number: int, _: object) -> None:
        if not received:
            received.append(signal_number)
            raise KeyboardInterrupt

    heeded = [each for each in STOP_SIGNALS if signal.getsignal(each) != signal.SIG_IGN]  # nohup ignores SIGHUP.
    handlers = {each: signal.signal(each, interrupt) for each in heeded}
    try:
        yield
    except KeyboardInterrupt:
        if received:
            raise SystemExit(128 + received[0]) from None
        raise
    finally:
        for each, handler in handlers.items():
            signal.signal(each, handler)


def _to_send(log: Workload, rate_per_s: float | None, requests: int | None) -> Workload:
    if log.input_tokens is None or log.output_tokens is None:
        raise InputError("replaying needs a log with input and output token counts")
    rows = np.flatnonzero((log.input_tokens > 0) & (log.output_tokens > 0))
    if not len(rows):
        raise InputError("no request in this log has both input and output tokens")
    if empty := len(log) - len(rows):
        print(f"Leaving out {several(empty, 'request')} with no input or no output.")
    rows = rows[: None if requests is None else count("--requests", requests)]
    if (longest := int(log.input_tokens[rows].max())) > LONGEST_PROMPT:
        raise InputError(f"a prompt has {longest:,} tokens, and the limit is {LONGEST_PROMPT:,}")
    if log.prefix_ids:
        print("The log's prefixes are not sent: every prompt is new to the server.")
    work = select(log, rows, log.arrival_ms[rows] - log.arrival_ms[rows[0]])
    return work if rate_per_s is None else traffic.rescale(work, number("--rate", rate_per_s, positive=True))


def _keep(client: Client, out: Path) -> None:
    if not (exchanges := client.exchanges):
        return
    save(out, _as_csv(exchanges))
    if times := [_times_ms(each) for each in exchanges if each.status == "ok"]:
        columns = [each[np.isfinite(each)] for each in np.array(times).T]
        rows = [
            (name, float(each.mean()), percentile(each, 50), percentile(each, 90), percentile(each, 99))
            for name, each in zip(("TTFT", "TPOT", "latency"), columns, strict=True)
            if len(each)
        ]
        print(Table(("ms", "mean", "p50", "p90", "p99"), rows))
    print(f"{len(times):,} of {several(len(exchanges), 'request')} answered. The run is in {out}")
    for doubt in _doubts(client):
        print(f"Warning: {doubt}")


def _times_ms(each: Exchange) -> tuple[float, float, float]:
    assert each.first_token_ms is not None and each.completion_ms is not None
    tpot_ms = (each.completion_ms - each.first_token_ms) / ((each.output_tokens - 1) or np.nan)
    return each.first_token_ms - each.arrival_ms, tpot_ms, each.completion_ms - each.arrival_ms


def _as_csv(exchanges: list[Exchange]) -> str:
    lines = ["arrival_ms,first_token_ms,completion_ms,input_tokens,output_tokens,status"]
    origin_ms = exchanges[0].arrival_ms
    for each in exchanges:
        answer = (each.first_token_ms, each.completion_ms) if each.status == "ok" else (None, None)
        times = ["" if time_ms is None else f"{time_ms - origin_ms:.2f}" for time_ms in (each.arrival_ms, *answer)]
        lines.append(f"{','.join(times)},{each.input_tokens},{each.output_tokens},{each.status}")
    return "\n".join(lines) + "\n"


def _doubts(client: Client) -> list[str]:
    causes = Counter(each.cause for each in client.exchanges if each.status == "failed")
    doubts = [f"{times:,} failed: {cause}" for cause, times in causes.most_common(5)]
    if len(causes) > 5:
        doubts.append(f"{sum(times for _, times in causes.most_common()[5:]):,} more failed in other ways.")
    if cancelled := sum(each.status == "cancelled" for each in client.exchanges):
        doubts.append(f"{cancelled:,} had not ended when you interrupted, and those are marked as cancelled.")
    if client.late_ms or client.stalls_ms:
        late = f", and sent {several(len(client.late_ms), 'request')} late" if client.late_ms else ""
        doubts.append(
            f"this client fell behind by up to {max(client.late_ms + client.stalls_ms):,.0f} ms{late}. Such delays are "
            "not the server's. If they are large beside the times above, use a quieter machine or a lower rate."
        )
    served = [each for each in client.exchanges if each.status == "ok"]
    if short := sum(each.output_tokens < each.asked_tokens for each in served):
        doubts.append(f"{short:,} ended sooner than asked, so the load was lighter. The server may lack ignore_eos.")
    if guessed := sum(each.counted_tokens is None and each.finish_reason != "length" for each in served):
        doubts.append(
            f"{guessed:,} came with no count of tokens, so each chunk was taken as one, which may be too few."
        )
    return doubts

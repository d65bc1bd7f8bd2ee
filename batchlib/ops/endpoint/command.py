"""`batchlib replay`, which load-tests an endpoint and writes the run."""

import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from tqdm import tqdm

from batchlib.errors import InputError
from batchlib.helpers.numeric import count, number, several
from batchlib.helpers.own_loop import on_own_loop
from batchlib.helpers.saving import check_target, write_whole
from batchlib.helpers.table import Table, figure_of
from batchlib.ops.demand import as_demand
from batchlib.ops.endpoint import loads
from batchlib.ops.endpoint.address import Endpoint
from batchlib.ops.endpoint.client import Client, Hopeless
from batchlib.ops.endpoint.stream import Exchange
from batchlib.summary import percentile
from batchlib.workload import Workload, select

LONGEST_PROMPT = 2_000_000
STOP_SIGNALS = [stop for stop in signal.Signals if stop.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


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
    endpoint, timeout_s = Endpoint(url), number("--timeout-s", timeout_s, positive=True)
    if log is None and (rate_per_s is not None or requests is not None):
        raise InputError("--rate and --requests need a log; the probe sets its own pace")
    check_target(out, force)
    if log is None:
        work = None
        print(f"Probing {endpoint.name}. This takes up to a few minutes.", flush=True)
    else:
        work = _to_send(log, rate_per_s, requests)
        span_s = figure_of(work.arrival_ms[-1] / 1000)
        print(f"Sending {several(len(work), 'request')} over {span_s} s to {endpoint.name}.", flush=True)

    bar = tqdm(desc="Answered", total=work and len(work), unit=" requests", leave=False, mininterval=0.5)
    with _one_interruption(), bar:
        client = Client(endpoint, model, timeout_s, bar.update)
        try:
            on_own_loop(loads.probe(client) if work is None else loads.open_loop(client, work))
            bar.close()
            _save_and_report(client, out)
        except ExceptionGroup as group:
            if client.answered and isinstance(group.exceptions[0], Hopeless):
                bar.close()
                _save_and_report(client, out)
            raise group.exceptions[0] from None
        except KeyboardInterrupt:
            bar.close()
            _save_and_report(client, out)
            raise
    if not any(exchange.status == "ok" for exchange in client.exchanges):
        raise InputError(f"no request was answered: {client.exchanges[0].cause}")


@contextmanager
def _one_interruption() -> Iterator[None]:
    """The first signal to stop acts as Ctrl-C does, and sets the exit status. Later ones cannot cut the saving short."""
    received: list[int] = []

    def interrupt(signal_number: int, _: object) -> None:
        if not received:
            received.append(signal_number)
            raise KeyboardInterrupt

    heeded = [stop for stop in STOP_SIGNALS if signal.getsignal(stop) != signal.SIG_IGN]  # nohup ignores SIGHUP.
    handlers = {stop: signal.signal(stop, interrupt) for stop in heeded}
    try:
        yield
    except KeyboardInterrupt:
        if received:
            raise SystemExit(128 + received[0]) from None
        raise
    finally:
        for stop, handler in handlers.items():
            signal.signal(stop, handler)


def _to_send(log: Workload, rate_per_s: float | None, requests: int | None) -> Workload:
    if log.input_tokens is None or log.output_tokens is None:
        raise InputError("replaying needs a log with input and output token counts")
    rows = np.flatnonzero((log.input_tokens > 0) & (log.output_tokens > 0))
    if not len(rows):
        raise InputError("no request in this log has both input and output tokens")
    if len(rows) < len(log):
        print(f"Leaving out {several(len(log) - len(rows), 'request')} with no input or no output.")
    rows = rows[: None if requests is None else count("--requests", requests)]
    longest = log.input_tokens[rows].max()
    if longest > LONGEST_PROMPT:
        raise InputError(f"a prompt has {longest:,} tokens, and the limit is {LONGEST_PROMPT:,}")
    if log.prefix_ids:
        print("The log's prefixes are not sent: every prompt is new to the server.")
    work = select(log, rows, log.arrival_ms[rows] - log.arrival_ms[rows[0]])
    return as_demand(work, log.source, rate_per_s)


def _save_and_report(client: Client, out: Path) -> None:
    if not client.exchanges:
        return
    write_whole(out, _as_csv(client.exchanges).encode())
    served = [sent for sent in client.exchanges if sent.status == "ok"]
    if served:
        print(_summary(served))
    print(f"{len(served):,} of {several(len(client.exchanges), 'request')} answered. The run is in {out}")
    for warning in _warnings(client, served):
        print(f"Warning: {warning}")


def _as_csv(exchanges: list[Exchange]) -> str:
    is_probe = exchanges[0].wave is not None
    lines = ["arrival_ms,first_token_ms,completion_ms,input_tokens,output_tokens,status" + ",probe_wave" * is_probe]
    for sent in exchanges:
        times_ms = (sent.arrival_ms, sent.first_token_ms, sent.completion_ms)
        arrival, first, last = (f"{time_ms - exchanges[0].arrival_ms:.2f}" for time_ms in times_ms)
        if sent.status != "ok":
            first = last = ""
        wave = f",{sent.wave}" if is_probe else ""
        lines.append(f"{arrival},{first},{last},{sent.input_tokens},{sent.output_tokens},{sent.status}{wave}")
    return "\n".join(lines) + "\n"


def _summary(served: list[Exchange]) -> Table:
    ttft = np.array([sent.first_token_ms - sent.arrival_ms for sent in served])
    latency = np.array([sent.completion_ms - sent.arrival_ms for sent in served])
    gaps = np.array([sent.output_tokens - 1 for sent in served])
    metrics = {"TTFT": ttft, "TPOT": (latency - ttft)[gaps > 0] / gaps[gaps > 0], "latency": latency}
    rows = [
        (name, float(times.mean()), *(percentile(times, percent) for percent in (50, 90, 99)))
        for name, times in metrics.items()
        if len(times)
    ]
    return Table(("ms", "mean", "p50", "p90", "p99"), rows)


def _warnings(client: Client, served: list[Exchange]) -> Iterator[str]:
    causes = Counter(sent.cause for sent in client.exchanges if sent.status == "failed").most_common()
    for cause, times in causes[:5]:
        yield f"{times:,} failed: {cause}"
    if causes[5:]:
        yield f"{sum(times for _, times in causes[5:]):,} more failed in other ways."
    if cancelled := sum(sent.status == "cancelled" for sent in client.exchanges):
        yield f"{cancelled:,} had not ended when the run stopped, and those are marked as cancelled."
    if client.late_ms or client.stalls_ms:
        late = f", and sent {several(len(client.late_ms), 'request')} late" if client.late_ms else ""
        yield (
            f"this client fell behind by up to {max(client.late_ms + client.stalls_ms):,.0f} ms{late}. Such delays are "
            "not the server's. If they are large beside the times above, use a quieter machine or a lower rate."
        )
    if short := sum(sent.output_tokens < sent.asked_tokens for sent in served):
        yield f"{short:,} ended sooner than asked, so the load was lighter. The server may lack ignore_eos."
    if guessed := sum(sent.counted_tokens is None and sent.finish_reason != "length" for sent in served):
        yield f"{guessed:,} came with no count of tokens, so each chunk was taken as one, which may be too few."

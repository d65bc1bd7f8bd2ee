"""The lessons' widgets. Each function returns an ipywidgets box, which static viewers show as a picture."""

from batchlib.widgets import _calculator, _counters, _demo, _load, _padding, _timelines, _tokens
from batchlib.widgets._panel import Panel

__all__ = [
    "buckets",
    "calculator",
    "demo",
    "kv_blocks",
    "load_and_latency",
    "one_batch",
    "scrape",
    "slots",
    "token_budget",
    "two_policies",
]


def calculator() -> Panel:
    """Capacity and latency against batch size, for a model that takes 40 ms on one request."""
    return Panel(_calculator.Calculator())


def one_batch() -> Panel:
    """Three arrivals and a dispatch that can be moved, even to where no server could put them."""
    return Panel(_timelines.OneBatch())


def two_policies() -> Panel:
    """The six requests on a server that never waits, above the same requests under your settings."""
    return Panel(_timelines.TwoPolicies())


def load_and_latency() -> Panel:
    """Poisson and bursty arrivals at the same mean rate, on a server with the toy cost."""
    return Panel(_load.LoadAndLatency())


def buckets() -> Panel:
    """Sixteen inputs as one padded batch, and cut by two boundaries that can be moved."""
    return Panel(_padding.Rectangles())


def scrape() -> Panel:
    """The six requests beside the counters that Triton would publish for them."""
    return Panel(_counters.Scrape())


def slots() -> Panel:
    """Static and continuous batching on the same requests, step by step, with a play button."""
    return Panel(_tokens.Slots())


def kv_blocks() -> Panel:
    """A small KV cache filling up until a request is preempted, with a play button."""
    return Panel(_tokens.Blocks())


def token_budget() -> Panel:
    """What the token budget does to a running stream's stalls, and to a newcomer's first token."""
    return Panel(_tokens.Budget())


def demo() -> _demo.Show:
    """Six of the widgets as scenes for a projector, each behind a question for the room."""
    return _demo.Show()

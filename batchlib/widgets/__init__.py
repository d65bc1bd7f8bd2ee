"""The lessons' widgets. Each function returns an ipywidgets box, which static viewers show as a picture."""

from batchlib.widgets import _calculator, _counters, _load, _padding, _timelines
from batchlib.widgets._panel import Panel

__all__ = ["buckets", "calculator", "load_and_latency", "one_batch", "scrape", "two_policies"]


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

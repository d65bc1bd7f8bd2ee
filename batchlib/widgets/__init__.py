"""The lessons' widgets. Each function returns an ipywidgets box, which static viewers show as a picture."""

from batchlib.widgets import _calculator, _timelines
from batchlib.widgets._panel import Panel

__all__ = ["calculator", "one_batch", "two_policies"]


def calculator() -> Panel:
    """Capacity and latency against batch size, for a model that takes 40 ms on one request."""
    return Panel(_calculator.Calculator())


def one_batch() -> Panel:
    """Three arrivals and a dispatch that can be moved, even to where no server could put them."""
    return Panel(_timelines.OneBatch())


def two_policies() -> Panel:
    """The six requests on a server that never waits, above the same requests under your settings."""
    return Panel(_timelines.TwoPolicies())

"""Phrases that both planners use."""

from batchlib.helpers.table import figure_of, in_full
from batchlib.ops.planning.criteria import MAX_HEADROOM, MAX_LOAD, Percentile

OVERLOADED = f"With its headroom, the load exceeds the capacity, or leaves under {1 - MAX_LOAD:.0%} spare."
SAME_TRAFFIC = "Future traffic is like this log."


def ms(value: float) -> str:
    return f"{figure_of(value)} ms"


def with_headroom(times: Percentile, peak: float) -> str:
    faster = f", and {ms(times['with_headroom_ms'])} with {peak - 1:.0%} more traffic" if peak > 1 else ""
    return ms(times["ms"]) + faster


def more_traffic(share: float) -> str:
    return f"{'at least' if share >= MAX_HEADROOM else 'about'} {share:.0%} more traffic"


def money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 1 else in_full(amount, digits=3)

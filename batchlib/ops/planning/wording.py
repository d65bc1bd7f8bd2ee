"""Phrases that both planners use."""

from batchlib.helpers.table import figure_of, in_full
from batchlib.ops.planning.criteria import MAX_HEADROOM, MAX_LOAD, Interval

OVERLOADED = f"The load exceeds the capacity, or leaves under {1 - MAX_LOAD:.0%} spare."
SAME_TRAFFIC = "Future traffic is like this log."


def ms(value: float) -> str:
    return f"{figure_of(value)} ms"


def probably(interval: Interval) -> str:
    return f"{ms(interval['ms'])}, probably {ms(interval['low_ms'])} to {ms(interval['high_ms'])}"


def more_traffic(share: float) -> str:
    return f"{'at least' if share >= MAX_HEADROOM else 'about'} {share:.0%} more traffic"


def money(amount: float) -> str:
    return f"{amount:,.2f}" if amount >= 1 else in_full(amount, digits=3)

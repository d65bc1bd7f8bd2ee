"""Finding out why a tuner is wrong, by asking it about other targets and clients."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from .given import Client
from .settings import SETTINGS, WAITS_MS, Setting, best_p95, fresh_p95, judge, run, valid

Ask = Callable[[Client], Setting | None]

NEAR = 1.05
LOOSE_MS = 100_000
PHOTOS, SEARCH, STEEP, FLOOD = (
    Client(kind, 0, 1, LOOSE_MS, NEAR) for kind in ("photos", "search", "steep photos", "flood")
)
SLOW_PHOTOS = replace(PHOTOS, slower=8)
AT_ONCE = replace(PHOTOS, listed_ms=tuple(200 * (at // 8) for at in range(40)))  # Large caps win with any timeout.
OTHER_MEASURES: dict[str, Callable[..., float]] = {
    "mean latency": np.mean,
    "median latency": np.median,
    "p99 or worst latency": lambda latencies_ms: np.percentile(latencies_ms, 99),
    "very lowest latency": np.min,
}


def examine(ask: Ask, setting: Setting | None, client: Client) -> str | None:
    if is_swapped(ask):
        return "Your pair is the wrong way round: the cap comes first, and then the timeout."
    if setting is None:
        return gives_up(ask, client)
    if not valid(*setting):
        return invalid(*setting)
    if ask(replace(client, target_ms=-1)) is not None:
        cause = "You return a setting even for a negative target, so the target never rules one out."
        choice = best_p95(client) <= client.target_ms and poor_choice(ask, setting, client)
        return f"{cause} {choice}" if choice else cause
    if fresh_p95(client, *setting) <= client.target_ms:
        return settles(ask, setting, client) or poor_choice(ask, setting, client)
    return accepts_a_miss(ask, setting, client)


def shown(setting: Setting) -> str:
    return f"({setting[0]:g}, {setting[1]:g})"


def is_swapped(ask: Ask) -> bool:
    """Single requests are best served with no wait, so there the 0 shows which value is the timeout."""
    pair = ask(SEARCH)
    return pair is not None and pair[0] == 0 and valid(pair[1], 0)


def invalid(cap: float, wait_ms: float) -> str:
    if valid(cap, 0):
        return f"The second value that you return, {wait_ms:g}, cannot be a timeout."
    return f"The first value that you return, {cap:g}, cannot be a cap, which is a whole number from 1 to 16."


def gives_up(ask: Ask, client: Client) -> str | None:
    favourite = ask(replace(client, target_ms=LOOSE_MS))
    if favourite is None:
        return f"You return None for this log even with a target of {LOOSE_MS:,} ms, which every setting meets."
    if not valid(*favourite):
        return invalid(*favourite)
    if turn := turns_at(ask, favourite, client):
        return turn
    p95_ms = fresh_p95(client, *favourite)
    if p95_ms > client.target_ms:
        why = poor_choice(ask, favourite, client)
        return why and f"With a looser target you return {shown(favourite)}. {why}"
    if p95_ms == client.target_ms and ask(replace(client, target_ms=p95_ms + 0.001)):
        return f"You refuse a p95 that equals the target: {shown(favourite)} has exactly {p95_ms:g} ms, which meets it."
    return (
        f"Your search finds {shown(favourite)} when the target is looser, and its p95 of {p95_ms:.1f} ms meets this "
        "target too. So your test for None does not compare that setting's p95 with the target itself, with no margin."
    )


def accepts_a_miss(ask: Ask, setting: Setting, client: Client) -> str | None:
    p95_ms = run(client, setting, "log").summary().p95_ms
    if p95_ms <= client.target_ms:
        return None
    return turns_at(ask, setting, client) or (
        f"You accept {shown(setting)}, whose p95 on the log itself is {p95_ms:.1f} ms. So what you compare with the "
        f"target of {client.target_ms:g} ms is not the p95 latency of the setting that you return."
    )


def turns_at(ask: Ask, setting: Setting, client: Client) -> str | None:
    """Whether the answer changes to None just where the target passes some other measure of this setting."""
    on_log = run(client, setting, "log")
    p95_ms = on_log.summary().p95_ms
    for name, measure in OTHER_MEASURES.items():
        value_ms = float(measure(on_log.latency_ms))
        if (value_ms <= client.target_ms) == (p95_ms <= client.target_ms):
            continue
        if turns(ask, client, value_ms, 0.01) and turns_in_a_flood(ask, measure):
            return (
                f"Your verdict turns at a target of {value_ms:.1f} ms, which is the {name} of {shown(setting)}. "
                f"The target is for the p95, which is {p95_ms:.1f} ms."
            )
    return None


def turns(ask: Ask, client: Client, target_ms: float, within_ms: float) -> bool:
    below, above = (replace(client, target_ms=target_ms + step) for step in (-within_ms, within_ms))
    return ask(below) is None and ask(above) is not None


def turns_in_a_flood(ask: Ask, measure: Callable[..., float]) -> bool:
    """In clumps, many requests have the same latency, so a measure can fit by chance. In a flood they all differ."""
    setting = ask(FLOOD)
    if setting is None or not valid(*setting):
        return False
    return turns(ask, FLOOD, float(measure(run(FLOOD, setting, "log").latency_ms)), 3)


def picks_the_worst(ask: Ask) -> str | None:
    for client in (SEARCH, PHOTOS):
        setting = ask(client)
        if setting is None or not valid(*setting) or fresh_p95(client, *setting) < 2 * best_p95(client):
            return None
    return "Your choice has over twice the lowest p95, for single requests and for clumps alike."


def settles(ask: Ask, setting: Setting, client: Client) -> str | None:
    tight = replace(client, target_ms=NEAR * best_p95(client))
    other = ask(tight)
    if other is None or judge(other, tight)[0] or fresh_p95(client, *other) >= fresh_p95(client, *setting):
        return None
    return (
        f"You settle for {shown(setting)}, which only meets the target. With a tighter target your search finds a lower "
        "p95, and the lowest is wanted whatever the target."
    )


def poor_choice(ask: Ask, setting: Setting, client: Client) -> str | None:
    """Which of the two numbers holds the setting back."""
    cap, wait_ms = setting
    p95_ms, enough_ms = fresh_p95(client, *setting), min(NEAR * best_p95(client), client.target_ms)
    if cause := picks_the_worst(ask) or best_by_another_measure(ask, setting, client):
        return cause
    good_waits_ms = [each for each in WAITS_MS if fresh_p95(client, cap, each) <= enough_ms]
    if good_waits_ms and wait_ms < min(good_waits_ms):
        return (
            f"Your timeout of {wait_ms:g} ms ends before a clump has all arrived, so the rest wait behind its first "
            f"batch. A longer one, with your cap, brings the p95 down from {p95_ms:.1f} ms."
        )
    if good_waits_ms == [0]:
        return f"You wait {wait_ms:g} ms where nobody more will come in time. Only a timeout of 0 is good enough here."
    if good_waits_ms:
        return (
            f"Your timeout of {wait_ms:g} ms holds requests after everyone who will join them has come. A shorter "
            f"one, with your cap, brings the p95 down from {p95_ms:.1f} ms."
        )
    good_caps = [each for each, wait in SETTINGS if fresh_p95(client, each, wait) <= enough_ms]
    if not good_caps:
        return None
    if cap < min(good_caps) <= (ask(AT_ONCE) or setting)[0]:
        return "You try caps that hold a whole clump, but no timeout that just gathers one here. Try more, up to 24 ms."
    others = (ask(each) for each in (PHOTOS, STEEP))
    always = ", and you pick it for other models too" if all(each and each[0] == cap for each in others) else ""
    if cap < min(good_caps):
        return f"Your cap of {cap:g} is too small here{always}: it splits the clumps, and no choice of timeout makes up for that."
    return (
        f"Your cap of {cap:g} is too large here{always}: on this model, one large batch is slower than several small."
    )


def best_by_another_measure(ask: Ask, setting: Setting, client: Client) -> str | None:
    """Said only of a tuner that finds the best setting wherever the measures agree, so its search is wide enough."""
    if client.kind == "search" and run(client, setting).busy_ms < run(client, (1, 0)).busy_ms:
        return "You hold single requests until they share batches. That saves busy time, but the lowest p95 is wanted."
    if client.kind not in ("quiet photos", "uneven search"):
        return None
    if any(judge(ask(each), each)[0] for each in (PHOTOS, SLOW_PHOTOS, SEARCH)):
        return None
    name = "mean latency" if client.kind == "quiet photos" else "p99 or worst latency"
    best = min(SETTINGS, key=lambda each: fresh_p95(client, *each))
    yours_ms, theirs_ms = (OTHER_MEASURES[name](run(client, each, "log").latency_ms) for each in (setting, best))
    if yours_ms >= theirs_ms:
        return None
    return f"Your search gives up a lower p95 for a lower {name}, so it ranks settings by the wrong measure."

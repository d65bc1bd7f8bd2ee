"""An animation in Chromium. What the page shows at each step is compared with the run's own columns."""

import re
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import batchlib as bl
from batchlib import plots, tokens, traffic
from batchlib.drawing.style import LOOKS
from tests.support.course import ROOT, run

COST, TEN_MS = bl.LinearCost(6, 2), bl.StepCost(10, 0, 0, 0)
SIX = bl.simulate(bl.Workload([0, 2, 4, 6, 25, 27]), bl.SizeOrTimeout(2, 3), COST)
CHATS = bl.Workload([0, 0, 5, 31], input_tokens=[6] * 4, output_tokens=[9, 9, 9, 1])
PREEMPTING = bl.generate(CHATS, bl.Continuous(3, kv_blocks=7, block_size=4), TEN_MS)
RUNS = {
    "six": SIX,
    "one": bl.Timeline([1e6], [1e6], [1e6 + 0.5]),
    "refusals": bl.simulate(traffic.poisson(900, 40), bl.SizeOrTimeout(4, 3), COST, instances=2, queue_limit=5),
    "real": bl.recording("triton-2.51", "rand1_w6"),
    "preempting": PREEMPTING,
    "static": bl.generate(CHATS, tokens.Static(2), TEN_MS),
    "replicas": bl.generate(CHATS, bl.Continuous(1), TEN_MS, replicas=2),
    "no steps": tokens.Generation(CHATS, [20, 30, 50, 60], [100, 110, 90, 60]),
}
# The box that each request is in, and its colour. The axis is read as a reader would, from its first two ticks.
SEEN = """() => {
    const middle = node => { const box = node.getBoundingClientRect(); return box.x + box.width / 2; };
    const zones = [...document.querySelectorAll(".zone")].map(zone => zone.getBoundingClientRect());
    const chips = [...document.querySelectorAll(".chip rect")];
    const colour = chip => document.querySelector(getComputedStyle(chip).fill.match(/#[a-z-]+/) + " rect")?.getAttribute("fill");
    return {
        zones: chips.map(chip => zones.findIndex(zone => zone.left < middle(chip) && middle(chip) < zone.right)),
        colours: chips.map(chip => colour(chip) ?? null),
        captions: [...document.querySelectorAll(".caption")].filter(each => getComputedStyle(each).visibility == "visible")
            .map(each => each.textContent),
        ticks: [...document.querySelectorAll("text[text-anchor=middle]")].map(tick => [middle(tick), tick.textContent]),
        now: middle(document.querySelector("#now path")),
    };
}"""


def opened(page, tmp_path, played):
    plots.animate(played, "A <b>title</b> & $more").save(tmp_path / "run.svg")
    page.goto((tmp_path / "run.svg").as_uri())


def moments(played):
    times = [played.arrival_ms, played.dispatch_ms, played.completion_ms]
    if isinstance(played, tokens.Generation):
        times += [played.steps.start_ms, played.steps.end_ms] if played.has_steps else [played.first_token_ms]
    return np.unique([time for time in np.hstack(times) if np.isfinite(time)])


def is_running(played, now):
    if isinstance(played, tokens.Generation) and played.has_steps:
        steps = played.steps
        current = (steps.start_ms[steps.step] <= now) & (now < steps.end_ms[steps.step])
        return np.isin(np.arange(len(played)), steps.request[current])
    return np.fmin(played.dispatch_ms, getattr(played, "first_token_ms", np.nan)) <= now


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_each_step_shows_the_runs_own_times(name, page, tmp_path):
    played = RUNS[name]
    page.emulate_media(reduced_motion="reduce")
    opened(page, tmp_path, played)
    for now in moments(played):
        page.locator("#step").press("Enter")
        seen = page.evaluate(SEEN)
        is_done = np.fmax(played.arrival_ms, played.completion_ms) <= now
        zones = np.select([is_done, is_running(played, now), played.arrival_ms <= now], [2, 1, 0], -1)
        assert seen["zones"] == zones.tolist(), now
        (caption,) = seen["captions"]
        assert float(caption.partition(" ms")[0].replace(",", "")) == pytest.approx(now, abs=0.05, rel=1e-3)
        (left, first), (right, last) = seen["ticks"][0], seen["ticks"][-1]
        first, last = (float(text.replace(",", "")) for text in (first, last))
        assert seen["now"] == pytest.approx(left + (right - left) * (now - first) / (last - first), abs=1.5)
        if name == "six":
            waited = now - played.arrival_ms < played.capacity_wait_ms
            looks = np.select(
                [zones == 1, (zones == 0) & waited, zones == 0], ["service", "capacity wait", "fill wait"], ""
            )
            assert seen["colours"] == [LOOKS[look]["facecolor"] if look else None for look in looks]


@pytest.mark.slow
@pytest.mark.parametrize("wish", ["reduce", "no-preference"])
def test_it_moves_unless_asked_not_to_and_can_be_paused(wish, page, tmp_path):
    def moves():
        before = page.evaluate(SEEN)["now"]
        page.wait_for_timeout(900)
        return page.evaluate(SEEN)["now"] != before

    page.emulate_media(reduced_motion=wish)
    opened(page, tmp_path, SIX)
    if wish == "reduce":
        assert page.evaluate(SEEN)["zones"] == [2] * 6 and not moves()
        page.locator("#step").click()
        page.get_by_role("button", name="Play").click()
    page.wait_for_timeout(700)
    assert moves()
    page.get_by_role("button", name="Pause").click()
    assert not moves()
    page.locator("#step").click()
    caption = page.evaluate(SEEN)["captions"]
    page.locator("#step").click()
    page.locator("#back").click()
    assert page.evaluate(SEEN)["captions"] == caption == [page.locator("#said").text_content()]


def test_it_is_one_file_and_a_title_stays_text():
    svg = plots.animate(PREEMPTING, "</text><script>$x & y").svg
    texts = [node.text for node in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]
    assert "</text><script>$x & y" in texts and "30 ms: C is preempted" in texts
    assert set(re.findall(r"https?://[\w.]+", svg)) == {"http://www.w3.org"}


def test_it_needs_no_matplotlib():
    code = "import sys, batchlib as bl; from batchlib import plots; plots.animate(bl.Timeline([0], [0], [0]))"
    assert run(sys.executable, "-c", f"{code}; print('matplotlib' in sys.modules)").stdout == "False\n"


@pytest.mark.parametrize(
    ("given", "cause"),
    [([1, 2], "not a list"), (bl.simulate(traffic.even(50, 401), bl.SizeOrTimeout(4, 0), COST), "1 to 400 requests")],
)
def test_what_cannot_be_played(given, cause):
    with pytest.raises(bl.InputError, match=cause):
        plots.animate(given)


def test_the_readmes_animation_is_what_the_library_makes():
    """To make it afresh, save this animation over it."""
    played = bl.simulate(bl.Workload([0, 2, 4, 6, 9, 12, 36, 38]), bl.SizeOrTimeout(4, 8), COST)
    animation = plots.animate(played, "Batches of up to 4, which wait for up to 8 ms")
    assert (ROOT / "docs/images/batching.svg").read_text(encoding="utf-8") == animation.svg

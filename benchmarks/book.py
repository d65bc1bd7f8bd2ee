"""The book in Chromium, from a host that compresses nothing. Run `make site` first.

The peer for a slider is the real widget, whose redraw is timed here without the trip to a kernel and back.
"""

import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(ROOT := Path(__file__).parents[1]))
from batchlib import widgets
from tests.support.browser import chromium
from tests.support.site import hosting, offline_page

SITE = ROOT / "build" / "site"
LOADED = "[...performance.getEntriesByType('navigation'), ...performance.getEntriesByType('resource')]"
USABLE = """async () => {
    while (document.querySelector(".deck input")?.disabled ?? true) await new Promise(requestAnimationFrame);
    return performance.now();
}"""
MOVE = """async (slider, index) => {
    const start = performance.now();
    slider.value = index;
    slider.dispatchEvent(new Event("input"));
    await slider.closest(".deck").querySelector("img").decode();
    await new Promise(requestAnimationFrame);
    return performance.now() - start;
}"""


def peer_ms(panel):
    start = time.perf_counter()
    panel.move()
    return 1000 * (time.perf_counter() - start)


with hosting(SITE) as address, chromium() as browser:
    weights, moves_ms, peers_ms, usable_ms, calculator = {}, [], [], [], widgets.calculator()
    for path in [SITE / "index.html", *sorted(SITE.glob("notebooks/*.html"))]:
        page = offline_page(browser, [], viewport={"width": 1280, "height": 800})
        page.goto(address + path.relative_to(SITE).as_posix(), wait_until="networkidle")
        weights[path.stem] = page.evaluate(f"{LOADED}.reduce((sum, each) => sum + each.encodedBodySize, 0)")
        for slider in page.locator(".deck:has(img) input").all():
            slider.scroll_into_view_if_needed()
            slider.hover()
            slider.click(trial=True)
            page.wait_for_timeout(1000)
            for index in range(int(slider.get_attribute("max")) + 1):
                moves_ms.append(slider.evaluate(MOVE, index))
                peers_ms.append(peer_ms(calculator))
        page.context.close()
    for _ in range(5):
        page = offline_page(browser, [])
        page.goto(address, wait_until="commit")
        usable_ms.append(page.evaluate(USABLE))
        page.context.close()

heaviest, median_ms = max(weights, key=weights.get), statistics.median(moves_ms)
print(
    f"First load: {min(weights.values()) / 1e6:.2f} to {weights[heaviest] / 1e6:.2f} MB, for {heaviest} (target 1 MB)"
)
print(f"The front page's sliders work after at most {max(usable_ms):.0f} ms, in five loads (target 1,000)")
print(f"{len(moves_ms)} moves: median {median_ms:.0f} ms, worst {max(moves_ms):.0f} ms (target 50)")
print(f"The median is {median_ms / statistics.median(peers_ms):.2f} of the calculator's own redraw")

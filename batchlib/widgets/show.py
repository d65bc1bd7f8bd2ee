"""The lessons' scenes, arranged for a projector of 1280 by 720."""

import asyncio
import itertools
from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets as ui

from batchlib.drawing.animation import animate
from batchlib.widgets.acts import ACTS, Act
from batchlib.widgets.panel import Panel
from batchlib.widgets.scene import STEP, Values

# At this scale the picture is 1,224 by 414 pixels on the page, and type of 10 points is 20 pixels high.
PX_PER_IN = 144
SIZE_IN, DPI = (8.5, 2.875), 216

STYLE = """<style>
body, .jp-Notebook, .jp-Cell, .jp-OutputArea-output, #rendered_cells { padding: 0 !important; margin: 0 !important; }
.show { --jp-widgets-font-size: 19px; --jp-widgets-inline-height: 32px; padding: 4px 24px; }
.show .widget-box, .show .widget-html { max-width: none !important; }
.show .widget-slider { width: 404px !important; }
.show .step-holder { width: 408px !important; }
.show .widget-slider .widget-label { width: 145px !important; }
.show .widget-readout { min-width: 100px; max-width: 100px; }
.show .widget-toggle-button { width: auto; padding: 0 20px; }
.show button:focus-visible { outline: 3px solid #0072B2 !important; outline-offset: -3px; }
.show p { margin: 0; line-height: 1.3; }
.show p[role=status] { min-height: 2.6em !important; font-size: 20px !important; line-height: 1.3 !important; }
.show .asking { font-size: 36px; margin: 70px 90px 0; }
.show .asking p { margin-bottom: 28px; }
.show .asked { font-size: 20px; }
.show .ballot { --jp-widgets-font-size: 28px; --jp-widgets-inline-height: 44px; margin: 0 90px; gap: 24px; }
.show .ballot .widget-text { width: auto; }
.show .ballot .widget-label { width: auto; }
.show .ballot input { width: 100px; flex: none; }
.show .reveal { align-self: center; width: 200px; height: 48px; margin-top: 44px; font-size: 28px; }
.show .verdict { display: flex; justify-content: space-between; align-items: center; height: 40px; white-space: nowrap; }
.show .answer { font-size: 26px; }
.show .answer.moved { font-size: 22px; color: #595959; }
.show .vote { font-size: 19px; }
.show .lost {
  position: fixed; inset: 0; z-index: 9; padding-top: 40vh; text-align: center; font-size: 36px; background: #FFFFFFE6;
  visibility: hidden; animation: lost 0s 15s forwards;
}
@keyframes lost { to { visibility: visible; } }
.show object { width: 1224px !important; height: 410px; }
.show .note { font-size: 18px; margin-left: 10px; }
</style>"""


class Show(ui.VBox):  # type: ignore[misc]
    """Each scene opens on its question, and Reveal always shows it with the question's numbers."""

    def __init__(self) -> None:
        self.tabs = ui.ToggleButtons(options=list(ACTS))
        self.words = ui.HTML()
        self.verdict = ui.HTML()
        self.ballots = {name: Ballot(act) for name, act in ACTS.items()}
        self.reveal = ui.Button(description="Reveal", button_style="primary").add_class("reveal")
        self.panels: dict[str, Panel] = {}  # Each is built when it is first revealed.
        self.pulse = ui.HTML(layout={"height": "0", "margin": "0"})
        self._top = (ui.HTML(STYLE, layout={"display": "none"}), self.pulse, self.tabs, self.words)
        super().__init__()
        self.add_class("show")
        self.tabs.observe(self._ask, "value")
        self.reveal.on_click(self._answer)
        for ballot in self.ballots.values():
            for box in ballot.hands.values():
                box.observe(self._show_verdict, "value")  # The last digit can arrive after a quick press of Reveal.
        self._ask()

    async def beat(self) -> None:
        """Keeps renewing a notice that shows itself after 15 seconds. So it shows only if the page loses its kernel."""
        for count in itertools.count():
            self.pulse.value = f'<div class="lost" id="beat-{count}">The demo has lost Python. Reload the page.</div>'
            await asyncio.sleep(3)

    def _ask(self, change: object = None) -> None:
        for panel in self.panels.values():
            panel.pause()
        name = self.tabs.value
        self.children = (*self._top, self.ballots[name], self.reveal)
        self.words.value = _question(ACTS[name], "asking")

    def _answer(self, button: object = None) -> None:
        name = self.tabs.value
        if name not in self.panels:
            self.panels[name] = _panel(ACTS[name])
            self.panels[name].on_redraw = self._show_verdict
        panel = self.panels[name]
        panel.move(**panel.start)
        self.words.value = _question(ACTS[name], "asked")
        self.children = (*self._top, self.verdict, panel)

    def _show_verdict(self, change: object = None) -> None:
        """Shows the answer beside the vote, and says so if the sliders have left the question's numbers."""
        name = self.tabs.value
        if name not in self.panels:
            return
        act, panel = ACTS[name], self.panels[name]
        panel.children = (*panel.children[:2], panel.image, panel.sentence)  # A move ends an animation.
        if all(panel.values[slider] == panel.start[slider] for slider in panel.start.keys() - {STEP}):
            answer = f'<span class="answer"><b>{escape(act.answer)}.</b> {escape(act.why)}</span>'
        else:
            answer = (
                f'<span class="answer moved">For the question’s numbers, not those below: {escape(act.answer)}.</span>'
            )
        self.verdict.value = f'<p class="verdict">{answer}<span class="vote">{self.ballots[name].tally()}</span></p>'


class Ballot(ui.HBox):  # type: ignore[misc]
    """A box for each choice, to type its number of hands into."""

    def __init__(self, act: Act) -> None:
        self.answer = act.answer
        self.hands = {choice: ui.Text(description=choice, placeholder="0") for choice in act.choices}
        super().__init__([ui.Label("Hands for"), *self.hands.values()])
        self.add_class("ballot")

    def tally(self) -> str:
        """The vote as HTML, or nothing if none was taken."""
        if not any(box.value for box in self.hands.values()):
            return ""
        counts = []
        for choice, box in self.hands.items():
            count = escape(f"{box.value.strip()[:4] or 0} for {choice.lower()}")
            counts.append(f"<b>{count}</b>" if choice == self.answer else count)
        return f"Hands: {', '.join(counts)}"


def _question(act: Act, style: str) -> str:
    return f'<div class="{style}"><p>{escape(act.setting)}</p><p><b>{escape(act.question)}</b></p></div>'


def _watch_button(panel: Panel, played: Callable[[Values], Any]) -> Any:
    """Swaps the picture for an animation of the same settings, and back."""
    button, screen = ui.Button(description="Watch it", layout={"width": "auto"}), ui.HTML()

    def press(_: object) -> None:
        panel.pause()
        screen.value = animate(played(panel.values), width=900)._repr_html_()
        shown = screen if panel.image in panel.children else panel.image
        panel.children = (*panel.children[:2], shown, panel.sentence)

    button.on_click(press)
    return button


def _panel(act: Act) -> Panel:
    scene = act.scene(SIZE_IN, DPI, grid=False)  # At this size a grid would cross the labels.
    panel = Panel(scene, act.only, PX_PER_IN, act.numbers)
    added = [panel.button(preset) for preset in act.presets]
    if act.boundaries:
        room = ui.Button(description="The room’s boundaries", layout={"width": "auto"})
        room.on_click(lambda _: panel.move(**{name: panel.by_hand[name] for name in act.boundaries}))
        added.append(room)
    if act.played:
        added.append(_watch_button(panel, act.played))
    *before, reset = panel.button_row.children
    note = ui.HTML(f'<span class="note">{escape(act.note)}</span>')
    panel.button_row.children = (*before, *added, reset, note)
    return panel
